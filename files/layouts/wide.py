"""Wide tables, such as the World Bank's: a series a row, with its labels first and then a column for each time."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from tipwatch.core.series.names import time_rank
from tipwatch.files.refusals import Cure, ReadingError
from tipwatch.files.source.cells import Row
from tipwatch.files.source.opening import Source
from tipwatch.files.tables import plain
from tipwatch.files.tables.table import Table
from tipwatch.files.values.dates import to_dates
from tipwatch.files.values.numbers import whole_if_possible
from tipwatch.files.values.spellings import cell_kind, month_number

YEAR = re.compile(r"(?:X|F|Y|YR)?(1[5-9]\d\d|2[01]\d\d)(?: \[YR\d{4}\])?")
NUMBERED = re.compile(r"(\D*?)[ _.]?(-?\d+(?:\.\d+)?)")
FEWEST_TIMES = 3


def recognises(source: Source) -> bool:
    """A header in which labels are followed by years, dates or names such as round1, in order."""
    return source.options.header not in (False, 0) and not source.options.names and _header(source) is not None


def read(source: Source) -> Table:
    """The table as it stands."""
    cells = source.cells
    at = _header(source)
    if at is None:
        at = next(at for at, row in enumerate(cells.head) if len(row.filled) >= len(cells.head[-1].filled) / 2)
    header = cells.head[at]
    # R writes no name above its row names.
    if cells.delimiter and at + 1 < len(cells.head) and len(cells.head[at + 1].cells) == header.width + 1:
        header = Row(header.line, ["", *header.cells], header.width + 1)
    return plain.read(source, cells[at + 1 :], header)


def lengthen(table: Table, _: Sequence[str]) -> Table:
    """A row for each series and time, with the numbers in the column "value"."""
    stem, times = _times(table.names, any_numbers=True)
    labels = [name for name in table.names if name not in times]
    if not times:
        cause = f"No columns of {table.source.name} are named by times, such as 1990 or round1"
        raise ReadingError(
            cause, Cure("give the header's line", "header", 1), Cure("name them", "names", ["id", "1", "2"])
        )
    if any(_is_time_column(table, name) for name in labels):
        table.source.record.layout = "plain"
        return table  # each column is then a series, as of one year's days
    spelt = pd.Series(list(times.values()), np.full(len(times), table.columns.index[0] - 1), "str", "header")
    dayfirst = table.source.options.dayfirst
    parsed = to_dates(spelt, dayfirst=dayfirst) if stem == "date" else whole_if_possible(spelt.astype(float))
    rows, count = len(table.columns), len(times)
    by_row = np.arange(rows * count).reshape(count, rows).T.ravel()
    keys = table.columns[labels] if labels else pd.DataFrame({"row": np.arange(1, rows + 1)}, table.columns.index)
    keys = keys.rename(columns={stem: "series", "value": "label"})
    columns = keys.iloc[np.repeat(np.arange(rows), count)].assign(
        **{stem: np.tile(parsed.to_numpy(), rows)},
        value=pd.concat([table.columns[name] for name in times]).array.take(by_row),
    )
    table.source.record.facts["series"] = f"a series a row, over {count:,} times"
    return replace(table, columns=columns, time=stem, keys=list(keys), labels=list(keys))


def _header(source: Source) -> int | None:
    head = source.cells.head[: 1 if source.options.header else 30]
    for at, (row, below) in enumerate(pairwise(source.cells.head[: len(head) + 1])):
        _, times = _times(row.cells, any_numbers=False)
        labels = [cell for cell in row.cells if cell not in times]
        if len(times) >= FEWEST_TIMES and all(cell_kind(cell) in ("text", "empty") for cell in labels):
            # A row of data may hold some years or dates too, but then the next one does as well.
            return at if 2 * len(_times(below.cells, any_numbers=False)[1]) <= len(times) else None
        if sum(cell_kind(cell) == "number" for cell in row.cells) >= FEWEST_TIMES:
            break
    return None


def _times(names: list[str], *, any_numbers: bool) -> tuple[str, dict[str, str]]:
    """What the times are called, and each name that is one, with the time as it is spelt."""
    years = {name: found[1] for name in names if (found := YEAR.fullmatch(name))}
    dates = {name: name for name in names if cell_kind(name) == "date"}
    numbered = {name: found for name in names if (found := NUMBERED.fullmatch(name))}
    stems = {found[1] for found in numbered.values()}
    if len(dates) > len(years):
        return "date", dates
    if years and len(years) >= len(numbered):
        order = pd.Index(map(int, years.values()))
        return "year", years if order.is_monotonic_increasing or order.is_monotonic_decreasing else {}
    stem = stems.pop().strip() if len(stems) == 1 else None
    if stem is None or not (
        any_numbers or (time_rank(stem) == 3 and not any(map(time_rank, set(names) - set(numbered))))
    ):
        return "", {}
    return stem if time_rank(stem) else "step", {name: found[2] for name, found in numbered.items()}


def _is_time_column(table: Table, name: str) -> bool:
    if table.kind(name) == "text":
        return all(map(month_number, table.columns[name].iloc[:12]))
    return time_rank(name) == 3 and table.columns[name].is_unique and len(table.columns) > 1
