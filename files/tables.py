"""The one reader of users' tables: CSV, TSV, text columns, xlsx and Parquet."""

import difflib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.files import values
from tipwatch.files.cells import SPREADSHEETS, TEXT, Cells, existing, read_cells, reading, suffix
from tipwatch.files.layout import find_header, kind_of, line_up, spread, without_footer

PARQUET = (".parquet", ".pq")
MOST_CELLS = 200_000_000


def read_table(
    path: str | Path,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """A table as people save it, with its numbers and dates parsed and every other column left as text.

    The delimiter and the header are found, and comments, titles and footers are left out. Without a header the columns
    are named "1", "2" and so on. A column of codes such as 007 stays text. So does one that is ambiguous or has a bad
    cell, and `attrs["notes"]` says why.

    Args:
        path: A CSV, TSV or text file (gzipped or not), an xlsx workbook or a Parquet file.
        sheet: The workbook's sheet, if several hold data.
        decimal: "." or ",", where the numbers do not show which.
        dayfirst: Whether 01/02/2024 is the first of February, where the dates do not show it.
        encoding: The text's encoding, if not UTF-8.
    """
    table = open_table(path, sheet=sheet, decimal=decimal, dayfirst=dayfirst, encoding=encoding)
    parsed = pd.DataFrame({name: table.parsed(name) for name in table.names}).reset_index(drop=True)
    parsed.attrs["notes"] = table.notes + [f"{fault} The column was left as text." for fault in table.faults.values()]
    return parsed


@dataclass
class Table:
    """Named columns, indexed by line, that are parsed on demand, so a fault in an unused column does no harm."""

    columns: pd.DataFrame
    has_header: bool = True
    decimal: str | None = None
    dayfirst: bool | None = None
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._sample = spread(self.columns)
        self._usual_mark = values.decimal_mark(self._sample[name] for name in self.names if self._is_text(name))
        self._kinds: dict[str, str] = {}
        self.faults: dict[str, str] = {}  # why `parsed` left a column of numbers or dates as text

    @property
    def names(self) -> list[str]:
        """The columns' names."""
        return list(self.columns)

    def find(self, wanted: object, role: str = "column") -> str:
        """The column that a user means: by its name, in any case or spacing."""
        alike = [name for name in self.names if values.squashed(name) == values.squashed(wanted)]
        if str(wanted) in self.names or len(alike) == 1:
            name = str(wanted) if str(wanted) in self.names else alike[0]
            if f"{name} [2]" in self.names:
                raise InputError(f"Several columns are called {name!r}; rename them so that each has its own name.")
            return name
        close = difflib.get_close_matches(str(wanted), self.names, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise InputError(f"There is no {role} {wanted!r}; choose from {listed(self.names)}.{hint}")

    def kind(self, name: str) -> str:
        """What most of a column's cells are: "number", "date", "text" or "empty"."""
        if name not in self._kinds:
            if self._is_text(name):
                kind = kind_of(self._sample[name])
                self._kinds[name] = kind_of(self.columns[name]) if kind == "empty" else kind
            else:
                self._kinds[name] = "date" if self.columns[name].dtype.kind in "Mm" else "number"
        return self._kinds[name]

    def numbers(self, name: str) -> pd.Series:
        """The column as floats, or an error that names the first cell that is not one."""
        column = self.columns[name]
        if self._is_text(name):
            return values.to_numbers(column, decimal=self.decimal, usual=self._usual_mark, delimiter=self.delimiter)
        if self.kind(name) == "date":
            raise InputError(f"The column {name!r} holds dates; choose a column of numbers.")
        numbers = column.astype(float)
        if (endless := np.isinf(numbers)).any():
            raise values.cell_error(numbers, endless, "is infinite; correct it, or leave the cell empty")
        return numbers

    def dates(self, name: str) -> pd.Series:
        """The column as dates, or an error that names the first cell that is not one."""
        column = self.columns[name]
        return values.to_dates(column, dayfirst=self.dayfirst) if self._is_text(name) else column

    def parsed(self, name: str) -> pd.Series:
        """The column as numbers or dates if all of it is, else as it stands."""
        column = self.columns[name]
        if not self._is_text(name):
            return column
        try:
            if self.kind(name) == "date":
                return self.dates(name)
            if self.kind(name) != "text" and not column.str.fullmatch(r"0\d+|\d{16,}").any():
                return whole_if_possible(self.numbers(name))
        except InputError as error:
            self.faults[name] = str(error)
        return column.astype(object).mask(column == "")

    def _is_text(self, name: str) -> bool:
        return self.columns[name].dtype.kind == "O"


def open_table(
    path: str | Path, *, sheet: str | None, decimal: str | None, dayfirst: bool | None, encoding: str | None
) -> Table:
    """Read a file as far as named columns."""
    path = existing(path)
    if decimal is not None:
        checks.choice("decimal mark", decimal, (".", ","))
    if suffix(path) in PARQUET:
        return Table(read_parquet(path), decimal=decimal, dayfirst=dayfirst)
    cells = read_cells(path, sheet=sheet, encoding=encoding, comma_numbers=decimal != ".")
    if len(cells.rows) <= 2 and cells.rows.shape[1] > 20 and values.is_number(cells.rows.iloc[0, 1:]).all():
        cells = Cells(cells.rows.T.reset_index(drop=True).rename(lambda position: position + 1), cells.delimiter)
    start, header = find_header(cells.rows)
    notes: list[str] = []
    body = without_footer(cells.rows.iloc[start:], header, notes)
    if body.empty:
        raise InputError(f"{path.name} has a header but no data; give a file with rows under it.")
    body, names = line_up(body, header, cells)
    if body.shape[1] == 1 and (np.diff(body.index) == 1).sum() > len(body) / 10:
        # In a single column, an empty line is an empty cell, unless the whole file is double-spaced.
        body = body.reindex(range(body.index[0], body.index[-1] + 1), fill_value="").drop(
            cells.skipped, errors="ignore"
        )
    body = body.set_axis(_distinct(names or [""] * body.shape[1]), axis=1)
    if suffix(path) in SPREADSHEETS:
        # A cell's true numbers come with a point, whatever mark the spreadsheet shows.
        decimal = None if body.apply(lambda column: column.str.fullmatch(r"-?\d+,\d+")).any(axis=None) else "."
    return Table(body, names is not None, decimal, dayfirst, cells.delimiter, notes)


def read_parquet(path: Path) -> pd.DataFrame:
    """A Parquet table with its index as columns, anything but numbers and dates as text, and rows counted from 1."""
    from pyarrow import parquet

    with reading(path, "Parquet"):
        size = parquet.read_metadata(path)
        if size.num_rows * size.num_columns > MOST_CELLS:
            raise InputError(f"{path.name} holds over {MOST_CELLS:,} cells; save only the part that you need.")
        table = pd.read_parquet(path)
    if table.empty:
        raise InputError(f"{path.name} is empty; give a file with data in it.")
    if any(table.index.names) or not table.index.equals(pd.RangeIndex(len(table))):
        table = table.reset_index(allow_duplicates=True)
    table = table.set_axis(_distinct(list(map(str, table))), axis=1).set_axis(range(1, len(table) + 1))
    for name, kind in table.dtypes.items():
        if kind.kind not in "biufMm":
            table[name] = table[name].astype(TEXT).fillna("").str.strip()
        elif isinstance(kind, pd.ArrowDtype) and kind.kind in "Mm":
            table[name] = pd.DatetimeIndex(table[name]) if kind.kind == "M" else pd.TimedeltaIndex(table[name])
    return table


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for position, given in enumerate(names):
        name = " ".join(given.split()) or (str(position + 1) if not any(names) else f"column {position + 1}")
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} [{seen[name]}]")
    return distinct


def whole_if_possible(numbers: pd.Series) -> pd.Series:
    """Integers, if that loses nothing."""
    return numbers.astype(np.int64) if ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all() else numbers


def listed(names: list[str]) -> str:
    """Names for a message, cut short if there are many."""
    return ", ".join(map(repr, names[:12])) + (f" and {len(names) - 12:,} more" if len(names) > 12 else "")
