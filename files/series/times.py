"""Finding and parsing a table's times."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.core.series.names import TIME_WORDS, squashed, time_rank, words
from tipwatch.core.series.spacing import even_share
from tipwatch.files.refusals import Cure, ReadingError, listed
from tipwatch.files.series.calendar import as_parts, assemble, find_parts, part_of_date
from tipwatch.files.tables.table import Table
from tipwatch.files.values import codes
from tipwatch.files.values.dates import from_serial, packed_dates
from tipwatch.files.values.numbers import whole_if_possible
from tipwatch.files.values.spellings import cell_error

CERTAIN, DEPTH = 3, 1  # of `time_rank`
COUNTER_NAMES = {"", "index", "id", "row", "n", "no", "nr", "number", "obs", "column1", "unnamed0", "level0", "1"}
SERIAL_DAYS = (10_000, 80_000)  # 1927 to 2119
JUDGED_ROWS = 2000


def time_columns(table: Table, asked: str | Sequence[str] | None, free: list[str], *, spare: bool) -> list[str]:
    """The columns that hold the time, which are among the `free` ones unless `asked`.

    `spare` says that a column of numbers may be taken for the time although its name does not say so.
    """
    if asked is None:
        return [table.time] if table.time in free else _found(table, free, spare)
    if isinstance(asked, str | int):
        if str(asked).lower() == "none" and asked not in table.names:
            return []
        asked = [asked] if table.matches(asked) else str(asked).split("+")
    return [table.find(name, "time") for name in asked]


def parse_times(table: Table, names: list[str], *, serial_dates: bool | None) -> pd.Series:
    """The times in these columns."""
    if len(names) > 1:
        return assemble(table, as_parts(table, names))
    if table.kind(name := names[0]) in ("date", "text"):
        return table.dates(name)
    numbers = table.columns[name] if table.columns[name].dtype.kind == "i" else table.numbers(name)
    # Among times, -1 is a code only where it stands far from the rest.
    if table.known_codes:
        apart = [code for found in codes.undeclared(numbers.to_numpy(float)) for code in found if abs(code) > 9]
        numbers = table.without_codes(numbers, [code for code in table.known_codes if code in apart])
    if serial_dates:
        return from_serial(numbers)
    if (
        serial_dates is None
        and {"date", "datetime"} & set(words(name))
        and numbers.dropna().between(*SERIAL_DAYS).all()
    ):
        cures = Cure("say that it is", "serial_dates", True), Cure("keep the numbers", "serial_dates", False)
        raise cell_error(table.columns[name], numbers.notna(), "may be a spreadsheet's serial date", *cures)
    return packed_dates(whole_if_possible(numbers))


def candidates(table: Table, free: list[str]) -> list[str]:
    """The columns of dates, and those that are named like a time and, if the name leaves doubt, run like one."""
    return [name for name in free if table.kind(name) == "date" or is_time_like(table, name)]


def is_time_like(table: Table, name: str) -> bool:
    """Whether a column of numbers is named like a time and, if the name leaves doubt, runs like one."""
    rank = time_rank(name)
    return bool(rank) and table.kind(name) == "number" and (rank == CERTAIN or _one_way(table, name) >= 0.8)


def is_row_counter(table: Table, name: str) -> bool:
    """Whether a column only numbers the rows."""
    return squashed(name) in COUNTER_NAMES and bool((np.diff(_leading(table, name)) >= 1).all())


def _found(table: Table, free: list[str], spare: bool) -> list[str]:
    free = [name for name in free if name not in table.labels]
    if parts := find_parts(table, free):
        return list(parts.values())
    # A column called "date" that holds something else is an error to report, not a column to pass over.
    named = candidates(table, free) or [n for n in free if table.kind(n) == "text" and time_rank(n) == CERTAIN][:1]
    if not named:
        return _unnamed(table, [name for name in free if table.kind(name) == "number"], len(free), spare)
    depths = [name for name in named if time_rank(name) == DEPTH and table.kind(name) == "number"]
    if depths == named:
        # A core's ages may go by a name that says nothing, such as that of the chronology.
        steady = (name for name in free if name not in named and table.kind(name) == "number" and spare)
        named = [*(name for name in steady if _one_way(table, name) == 1 and not is_row_counter(table, name)), *named]
    else:
        named = [name for name in named if name not in depths]
    if len(named) > 1:
        named = _distinct_clocks(table, named) if not depths or depths[0] not in named else named
    if len(named) > 1:
        cause = f"The time may be in any of the columns {listed(named)}"
        raise ReadingError(cause, Cure("choose one", "time", named[0]), choices=named)
    return named


def _distinct_clocks(table: Table, named: list[str]) -> list[str]:
    """The candidates, less those that never change, that are a coarser part of the calendar, or that tell the same."""
    # Tables side by side each have their own times, under the same name.
    first: dict[str, str] = {}
    twins = [(first.setdefault(squashed(re.sub(r" \[\d+\]$|\.\d$", "", name)), name), name) for name in named]
    if any(not table.columns[name].equals(table.columns[twin]) for name, twin in twins if name != twin):
        return named
    distinct = {name: table.columns[name].nunique() for name in named}
    named = [name for name in named if distinct[name] > 1] or named[:1]
    one_way = {name: _one_way(table, name) == 1 for name in named}
    finest = max(named, key=lambda name: (distinct[name], one_way[name]))

    def is_coarser(name: str) -> bool:
        is_part = table.kind(name) == "number" and part_of_date(name) is not None
        return is_part and (distinct[name], one_way[name]) < (distinct[finest], one_way[finest])

    named = sorted((name for name in named if not is_coarser(name)), key=lambda name: table.kind(name) != "date")
    return [
        name for at, name in enumerate(named) if not any(_tell_the_same(table, name, other) for other in named[:at])
    ]


def _tell_the_same(table: Table, name: str, other: str) -> bool:
    """Whether two columns differ only in their unit and origin, to within a fraction of a step."""
    try:
        both = np.array([_as_floats(table, column) for column in (name, other)])
    except InputError:
        return False
    first, second = both[:, ~np.isnan(both).any(axis=0)]
    if len(distinct := np.unique(second)) < 3 or not np.ptp(first):
        return False
    if table.kind(name) == "date" == table.kind(other) or TIME_WORDS & set(words(name)) & set(words(other)):
        # Two ages, or two dates, are rivals unless they are equal but for a unit such as ka.
        ratio = np.ptp(second) / np.ptp(first)
        same = parse_times(table, [name], serial_dates=False).equals(parse_times(table, [other], serial_dates=False))
        return same or (bool(np.isclose(abs(np.log10(ratio)), 3)) and np.allclose(first * ratio, second))
    line = np.polynomial.Polynomial.fit(first, second, 1)
    return bool(np.abs(line(first) - second).max() < 0.2 * np.median(np.diff(distinct)))


def _as_floats(table: Table, name: str) -> np.ndarray:
    times = parse_times(table, [name], serial_dates=False)
    return ((times - times.min()).dt.total_seconds() if times.dtype.kind in "Mm" else times).to_numpy(float)


def _unnamed(table: Table, numeric: list[str], free: int, spare: bool) -> list[str]:
    """A column that moves in even steps, or else a first column that only ever moves one way."""
    if len(numeric) < 2 and not spare:
        return [name for name in numeric if free > 1 and even_share(_leading(table, name)) == 1]
    if even := [name for name in numeric[:5] if even_share(_leading(table, name)) > 0.8]:
        return [min(even, key=lambda name: is_row_counter(table, name))]
    first = table.names[0]
    moving = first in numeric and np.mean(np.diff(_leading(table, first), append=np.inf) != 0) > 0.3
    return [first] if moving and (spare or not table.has_header) and _one_way(table, first) == 1 else []


def _leading(table: Table, name: str) -> np.ndarray:
    """The column's first numbers or dates, by which its course is judged."""
    column = table.columns[name].iloc[:JUDGED_ROWS]
    if table.kind(name) == "date":
        try:
            return _as_floats(table, name)[:JUDGED_ROWS]
        except InputError:
            return np.empty(0)
    try:
        return table.numbers(name).iloc[:JUDGED_ROWS].dropna().to_numpy()
    except InputError:
        return pd.to_numeric(column, errors="coerce").dropna().to_numpy(float)


def _one_way(table: Table, name: str) -> float:
    """The share of a column's moves that go the commoner way."""
    moves = np.sign(np.diff(_leading(table, name)))
    up, down = int(np.sum(moves > 0)), int(np.sum(moves < 0))
    return max(up, down) / max(1, up + down)
