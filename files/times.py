"""Finding and parsing a table's column of times."""

import numpy as np
import pandas as pd

from tipwatch.files import values
from tipwatch.files.tables import Table, whole_if_possible

# These names are a time whatever the column holds. The words below may also name a measurement ("reaction time").
TIME_NAMES = {"time", "t", "date", "datetime", "timestamp", "year", "day", "doy", "step", "round", "generation", "tick"}
TIME_WORDS = TIME_NAMES | {
    *("years", "yr", "yrs", "month", "months", "week", "weeks", "days", "hour", "hours", "minute", "minutes", "second"),
    *("seconds", "steps", "period", "age", "bp", "ka", "kyr", "depth", "iteration", "epoch", "frame", "beat"),
}
# How many of each a year has, the finest first.
YEAR_PARTS = {"doy": 365, "day of year": 365, "week": 52, "quarter": 4}
COUNTER_NAMES = {"", "index", "id", "row", "n", "no", "nr", "number", "obs", "column 1", "unnamed 0", "level 0", "1"}


def read_times(
    table: Table, asked: str | None, free: list[str], *, needs_value: bool, several: bool
) -> tuple[pd.Series | None, list[str]]:
    """The times and the names of the columns that they came from, which are among the `free` ones unless `asked`."""
    if asked is not None:
        if str(asked).lower() == "none" and asked not in table.names:
            return None, []
        names = [table.find(asked, "time column")]
    else:
        names = _date_parts(table, free) or _best_column(table, free, needs_value, several)
        if not names:
            table.notes.append("No time column was found, so the rows were taken as evenly spaced, earliest first.")
            return None, []
        if _plain(names[0]) not in TIME_NAMES or len(names) > 1:
            table.notes.append(f"The time was taken from the column {' and '.join(map(repr, names))}.")
    return _parse(table, names), names


def _parse(table: Table, names: list[str]) -> pd.Series:
    if table.kind(names[0]) in ("date", "text"):
        dates = table.dates(names[0])
        return dates if len(names) == 1 else (dates + table.dates(names[1])).rename(names[0])
    if len(names) == 1:
        return values.packed_dates(whole_if_possible(table.numbers(names[0])))
    parts = {"day": 1} | {_plain(name): _counted(table, name) for name in names}
    if "quarter" in parts:
        parts["month"] = 3 * parts.pop("quarter") - 2
    if "month" in parts:
        return pd.to_datetime(pd.DataFrame(parts), errors="coerce").rename("date")
    year, part = (table.numbers(name).map("{:.0f}".format) for name in names)
    text, form = (year + " " + part + " 1", "%G %V %u") if "week" in parts else (year + " " + part, "%Y %j")
    return pd.to_datetime(text, format=form, errors="coerce").rename("date")


def _plain(name: str) -> str:
    return " ".join(values.words(name))


def _counted(table: Table, name: str) -> pd.Series:
    """A part of a date as numbers, which for a month may be written as its name."""
    if table.kind(name) == "number":
        return table.numbers(name)
    return pd.to_datetime(table.columns[name].str[:3], format="%b", errors="coerce").dt.month


def _date_parts(table: Table, free: list[str]) -> list[str]:
    """Columns that make a time only together: a date and a time of day, or a year and its parts."""
    dated = [name for name in free if table.kind(name) == "date"]
    clocks = [n for n in dated if table.columns[n].iloc[:50].astype(str).str.fullmatch(values.CLOCK).all()]
    if len(dated) == 2 and len(clocks) == 1:
        return sorted(dated, key=clocks.__contains__)
    parts = {
        _plain(name): name
        for name in free
        if table.kind(name) == "number" or (_plain(name) == "month" and _counted(table, name).notna().any())
    }
    if dated or "year" not in parts:
        return []
    if "month" in parts:
        return [parts[part] for part in ("year", "month", "day", "hour", "minute") if part in parts]
    for part, in_year in YEAR_PARTS.items():
        # Seasons, which leave part of each year out, are separate series.
        if part in parts and table.columns[parts["year"]].nunique() > 1:
            numbers = table.numbers(parts[part])
            if numbers.min() <= 1 + 0.02 * in_year and 0.98 * in_year <= numbers.max() <= in_year + 1:
                return [parts["year"], parts[part]]
    return []


def _best_column(table: Table, free: list[str], needs_value: bool, several: bool) -> list[str]:
    numeric = [name for name in free if table.kind(name) == "number"]
    named = [name for name in free if table.kind(name) == "date" or (name in numeric and is_time_like(table, name))]
    # A column called "date" that holds something else is an error to report, not a column to pass over.
    named = named or [name for name in free if table.kind(name) == "text" and name.lower() in TIME_NAMES]
    if named:
        return [max(named, key=lambda name: (table.columns[name].nunique(), table.kind(name) == "date"))]
    if needs_value and len(numeric) < 2:
        return [name for name in numeric if len(free) > 1 and _even_share(_steps(table, name)) == 1]
    even = [name for name in numeric[:5] if _even_share(_steps(table, name)) > 0.8]
    if even:
        return [min(even, key=lambda name: is_row_counter(table, name))]
    # A first column that only ever moves one way is an uneven time, unless it could be one of several variables.
    first = table.names[0]
    if first in numeric and not (several and needs_value and table.has_header):
        steps = _steps(table, first)
        if len(steps) and ((steps >= 0).all() or (steps <= 0).all()) and np.mean(steps != 0) > 0.3:
            return [first]
    return []


def is_time_like(table: Table, name: str) -> bool:
    """Whether a column of numbers is named like a time and, if the name leaves doubt, runs like one."""
    words = values.words(name)
    if " ".join(words) in TIME_NAMES and name != "T":
        return True
    if not TIME_WORDS & set(words):
        return False
    steps = _steps(table, name)
    return bool(len(steps) and steps.any() and max(np.mean(steps >= 0), np.mean(steps <= 0)) >= 0.9)


def is_row_counter(table: Table, name: str) -> bool:
    """Whether a column only numbers the rows."""
    return _plain(name) in COUNTER_NAMES and bool(np.mean(_steps(table, name) >= 1) == 1)


def _steps(table: Table, name: str) -> np.ndarray:
    """The column's differences, over the cells that are numbers."""
    column = table.parsed(name)
    return np.diff(pd.to_numeric(column, errors="coerce").dropna().to_numpy(float))


def _even_share(steps: np.ndarray) -> float:
    usual = np.median(steps) if len(steps) else 0
    return float(np.mean(np.abs(steps - usual) < 0.02 * abs(usual))) if usual else 0.0
