"""Named columns of text, parsed on demand, so that a fault in an unused column does no harm."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from tipwatch.core.errors import InputError
from tipwatch.core.series.names import squashed
from tipwatch.files.refusals import Cure, ReadingError, counted, listed
from tipwatch.files.source.opening import Source
from tipwatch.files.values.dates import to_dates
from tipwatch.files.values.numbers import decimal_mark, finite, to_numbers, whole_if_possible
from tipwatch.files.values.spellings import Kind, column_kind, is_gap, spread

KEPT_AS_TEXT = r"0\d+|\d{16,}"  # codes such as 007, and numbers too long for a float


@dataclass
class Table:
    """Columns indexed by line, with what the file's layout says about them."""

    columns: pd.DataFrame
    source: Source
    has_header: bool = True
    delimiter: str | None = None
    codes: Sequence[float] = ()  # that the file declares for a missing value
    time: str | None = None
    keys: Sequence[str] = ()  # may tell series apart
    labels: Sequence[str] = ()  # are neither the time nor values
    faults: dict[str, str] = field(default_factory=dict, init=False)  # why `parsed` left a column as text

    def __post_init__(self) -> None:
        self._kinds: dict[str, Kind] = {}
        self._numbers: dict[str, pd.Series] = {}

    @classmethod
    def of(cls, columns: pd.DataFrame, names: Sequence[str], source: Source, *, delimiter: str | None = None) -> Self:
        """With each column under a name of its own: "x [2]" for a second "x", and its number if it has none."""
        seen: Counter[str] = Counter()
        distinct = []
        for position, given in enumerate(names, 1):
            name = " ".join(given.split()) or (f"column {position}" if any(names) else str(position))
            seen[name] += 1
            distinct.append(name if seen[name] == 1 else f"{name} [{seen[name]}]")
        return cls(columns.set_axis(distinct, axis=1), source, any(names), delimiter)

    @property
    def names(self) -> list[str]:
        """The columns' names."""
        return self.columns.columns.tolist()

    def note(self, note: str) -> None:
        """Say what was assumed."""
        self.source.record.note(note)

    def matches(self, wanted: object) -> list[str]:
        """The columns that a user may mean: by name in any case or spacing, by its part after a dot, or by number."""
        names, plain = self.names, squashed(wanted)
        return (
            [name for name in names if name == str(wanted)]
            or [name for name in names if squashed(name) == plain]
            or [name for name in names if any(squashed(name[dot.end() :]) == plain for dot in re.finditer(r"\.", name))]
            or [name for position, name in enumerate(names, 1) if str(position) == str(wanted)]
        )

    def find(self, wanted: object, option: str = "column") -> str:
        """The one column that a user means, given as this option."""
        if len(found := self.matches(wanted)) != 1:
            close = found or difflib.get_close_matches(str(wanted), self.names, n=1)
            hint = f" Did you mean {' or '.join(map(repr, close[:4]))}?" if close else ""
            role = "column" if option in ("column", "where") else f"{option} column"
            raise InputError(f"There is no {role} {wanted!r}; choose from {listed(self.names)}.{hint}")
        if (second := f"{found[0]} [2]") in self.columns:
            self.note(f"Several columns are called {found[0]!r}. This is the first; the next is {second!r}.")
        return found[0]

    def is_text(self, name: str) -> bool:
        """Whether a column has yet to be parsed."""
        return self.columns[name].dtype.kind == "O"

    def kind(self, name: str) -> Kind:
        """What most of a column's cells are."""
        if name not in self._kinds:
            column = self.columns[name]
            if not self.is_text(name):
                self._kinds[name] = "date" if column.dtype.kind in "Mm" else "number"
            elif (kind := column_kind(self._sample(name))) != "empty":
                self._kinds[name] = kind
            else:
                self._kinds[name] = column_kind(column[~is_gap(column)].iloc[:200].tolist())
        return self._kinds[name]

    def numbers(self, name: str) -> pd.Series:
        """The column as floats, or an error that names the first cell that is not one. Codes are still in it."""
        if name not in self._numbers:
            column, decimal = self.columns[name], self.source.options.decimal
            if self.kind(name) == "date" and not self.is_text(name):
                raise ReadingError(f"The column {name!r} holds dates", Cure("choose a column of numbers"))
            if not self.is_text(name):
                self._numbers[name] = finite(column.astype(float))
            else:
                # A cell's true numbers come with a point, whatever mark the spreadsheet shows.
                decimal = "." if self.source.is_workbook and not column.str.contains(",").any() else decimal
                usual = None if decimal else self._usual_mark
                self._numbers[name] = to_numbers(column, decimal=decimal, usual=usual, delimiter=self.delimiter)
        return self._numbers[name]

    @property
    def known_codes(self) -> list[float]:
        """The numbers that the user or the file gives for a missing value."""
        options = self.source.options
        return [*options.missing_numbers, *(() if options.only_given_codes else self.codes)]

    def without_codes(self, numbers: pd.Series, codes: Sequence[float]) -> pd.Series:
        """With gaps where the codes were, and a note of it."""
        if not codes or not (coded := np.isin(numbers, codes)).any():
            return numbers
        met = " or ".join(f"{code:g}" for code in numbers[coded].unique())
        self.note(f"In {numbers.name!r}, {met} was taken as a code for missing ({counted(int(coded.sum()), 'value')}).")
        return numbers.mask(coded)

    def dates(self, name: str) -> pd.Series:
        """The column as dates, or an error that names the first cell that is not one."""
        column = self.columns[name]
        return to_dates(column, dayfirst=self.source.options.dayfirst) if self.is_text(name) else column

    def parsed(self, name: str) -> pd.Series:
        """The column as numbers or dates if all of it is, else as it stands."""
        column = self.columns[name]
        if not self.is_text(name):
            return column
        try:
            if self.kind(name) == "date":
                return self.dates(name)
            if self.kind(name) != "text":
                numbers = whole_if_possible(self.numbers(name))
                if not self._holds_codes(name, numbers):
                    return numbers
        except InputError as error:
            self.faults[name] = str(error)
        return column.mask(column == "")

    def _holds_codes(self, name: str, numbers: pd.Series) -> bool:
        if any("." in cell for cell in self._sample(name)):
            return False
        column = self.columns[name]
        suspects = column[column.str.startswith("0").to_numpy(bool) | (numbers.to_numpy() >= 1e15)]
        return bool(suspects.str.fullmatch(KEPT_AS_TEXT).any())

    def _sample(self, name: str) -> list[str]:
        return pa.array(self.columns[name]).filter(pa.array(spread(len(self.columns)))).to_pylist()

    @cached_property
    def _usual_mark(self) -> str | None:
        return decimal_mark(cell for name in self.names[:60] if self.is_text(name) for cell in self._sample(name))
