"""Reading a whole table."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from tipwatch.files.layouts.registry import open_table
from tipwatch.files.source.opening import Source
from tipwatch.files.source.options import Options
from tipwatch.files.tables.table import Table
from tipwatch.files.values import codes


def read_table(
    path: str | Path,
    *,
    layout: str | None = None,
    member: str | None = None,
    sheet: str | None = None,
    table: int | str | None = None,
    header: int | None = None,
    names: Sequence[str] | None = None,
    skip: int | None = None,
    skip_lines: Iterable[int] | str | None = None,
    comment: str | None = None,
    delimiter: str | None = None,
    pad: bool = False,
    missing: Iterable[float | str] | float | str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """A table as people save it, with its numbers and dates parsed and every other column left as text.

    Comments, titles and footers are left out. Without a header the columns are named "1", "2" and so on. A column of
    codes such as 007 stays text. So does one that is ambiguous or has a bad cell, and `attrs["notes"]` says why.
    `attrs["reading"]` says how the file was read. Each option overrides what would be found; lines count from 1.

    Args:
        path: A CSV, TSV or text file, a workbook (xlsx, xls, xlsb, ods) or a Parquet file, perhaps zipped or gzipped.
        layout: One of `TABLE_OPTIONS["layout"].choices`.
        member: The file in a zip archive, if there are several.
        sheet: The workbook's sheet, if several hold data.
        table: The table's number or name, if the sheet or file holds several.
        header: The line that names the columns, or False if none does.
        names: The columns' names, in place of any that the file gives.
        skip: How many lines to leave out at the top.
        skip_lines: Other lines to leave out, as [22, 40] or "22,40-45".
        comment: What starts a comment, in place of #, % and //; or "none".
        delimiter: One character, "tab" or "space".
        pad: Take the fields that a short row lacks as gaps at its end.
        missing: Numbers or words that stand for a missing value. With "none" among them, no other number does.
        decimal: "." or ",", where the numbers do not show which.
        dayfirst: Whether 01/02/2024 is the first of February, where the dates do not show it.
        encoding: The text's encoding, if not UTF-8.

    Raises:
        ReadingError: If the file can be read in more than one way. It names the option that settles it.
    """
    options = {name: value for name, value in locals().items() if name != "path"}
    source = Source(path, Options(**options))
    with source.refusing():
        parsed = _as_frame(open_table(source)[0])
    parsed.attrs = {"notes": source.record.notes, "reading": source.record.summary(source.name)}
    return parsed


def _as_frame(table: Table) -> pd.DataFrame:
    columns = {name: _parsed(table, name).array for name in table.names}
    for fault in table.faults.values():
        table.note(f"{fault} The column was left as text.")
    return pd.DataFrame(columns, copy=False)


def _parsed(table: Table, name: str) -> pd.Series:
    column = table.parsed(name)
    if column.dtype.kind not in "if":
        return column
    column = table.without_codes(column, table.known_codes)
    sure, suspected = ([], []) if table.source.options.only_given_codes else codes.undeclared(column.to_numpy(float))
    if sure or suspected:
        spelt = " and ".join(f"{code:g}" for code in sure + suspected)
        table.note(f"In {name!r}, {spelt} may be a code for missing, but was kept as a value.")
    return column
