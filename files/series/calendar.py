"""Times that are spread over columns: a date and a time of day, or a year and its parts."""

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.core.series.names import squashed
from tipwatch.files.tables.table import Table
from tipwatch.files.values.dates import from_parts
from tipwatch.files.values.spellings import CLOCK, cell_error, month_number

PARTS = {
    **dict.fromkeys(("year", "yr", "yyyy", "yy"), "year"),
    **dict.fromkeys(("month", "mo", "mon", "mm"), "month"),
    **dict.fromkeys(("day", "dd", "dy"), "day"),
    **dict.fromkeys(("doy", "dayofyear", "yday", "jday", "julianday"), "doy"),
    **dict.fromkeys(("hour", "hr", "hh"), "hour"),
    **dict.fromkeys(("minute", "mn"), "minute"),
    **{part: part for part in ("week", "quarter", "second")},
}
FROM_YEAR_DOWN = ("year", "month", "day", "hour", "minute", "second")
IN_A_YEAR = {"doy": 365, "week": 52, "quarter": 4}  # the finest first
IN_SECONDS = {"hour": 3600, "minute": 60, "second": 1}


def part_of_date(name: str) -> str | None:
    """Which part of a date a column of this name holds."""
    return PARTS.get(squashed(name))


def find_parts(table: Table, free: list[str]) -> dict[str, str]:
    """The columns that make a time only together, by the part that each holds."""
    dated = [name for name in free if table.kind(name) == "date"]
    clocks = [name for name in dated if table.columns[name].iloc[:50].astype(str).str.fullmatch(CLOCK).all()]
    if len(dated) == 2 and len(clocks) == 1:
        return dict(zip(("date", "clock"), sorted(dated, key=clocks.__contains__), strict=True))
    if dated:
        return {}
    if not table.has_header:
        return _unnamed_parts(table, free)
    parts = {part: name for name in reversed(free) if (part := part_of_date(name)) and _can_hold(table, name, part)}
    if "year" not in parts:
        return {}
    if "hour" in parts and (minutes := [name for name in free[free.index(parts["hour"]) :] if name in ("mm", "min")]):
        parts.setdefault("minute", minutes[0])
    if "month" in parts:
        count = next((count for count, part in enumerate(FROM_YEAR_DOWN) if part not in parts), len(FROM_YEAR_DOWN))
        whole = {part: parts[part] for part in FROM_YEAR_DOWN[:count]}
        return {"year": parts["year"], "doy": parts["doy"]} if count == 2 and "doy" in parts else whole
    if "day" in parts:
        parts.setdefault("doy", parts["day"])
    for part, in_year in IN_A_YEAR.items():
        # Seasons, which leave part of each year out, are separate series.
        if part in parts and table.columns[parts["year"]].nunique() > 1:
            numbers = table.numbers(parts[part])
            if numbers.min() <= 1 + 0.02 * in_year and 0.98 * in_year <= numbers.max() <= in_year + 1:
                return {"year": parts["year"], part: parts[part]}
    return {}


def as_parts(table: Table, names: list[str]) -> dict[str, str]:
    """The part that each of these columns holds: by its kind or its name, or else from the year down."""
    if table.kind(names[0]) == "date":
        return dict(zip(("date", "clock"), names, strict=False))
    parts = [part_of_date(name) or part for name, part in zip(names, FROM_YEAR_DOWN, strict=False)]
    parts = ["doy" if part == "day" and "month" not in parts else part for part in parts]
    parts = ["minute" if part == "month" and "hour" in parts[:at] else part for at, part in enumerate(parts)]
    if "year" not in parts or len(set(parts)) < len(names):
        raise InputError("Several time columns must be a date and a time of day, or a year and its parts.")
    return dict(zip(parts, names, strict=True))


def assemble(table: Table, parts: dict[str, str]) -> pd.Series:
    """The dates that these columns make."""
    if "date" in parts:
        return (table.dates(parts["date"]) + table.dates(parts["clock"])).rename(parts["date"])
    numbers = {part: _counted(table, name) for part, name in parts.items()}
    year = numbers["year"]
    month = 3 * numbers["quarter"] - 2 if "quarter" in numbers else numbers.get("month", 1)
    dates = pd.Series(from_parts(year, month, numbers.get("day", 1)), table.columns.index, name="date")
    if "week" in numbers:
        # An ISO year's first week is the one that holds 4 January.
        dates += pd.to_timedelta(3 - (dates.dt.day_of_week.to_numpy() + 3) % 7 + 7 * (numbers["week"] - 1), unit="D")
    if "doy" in numbers:
        dates += pd.to_timedelta(numbers["doy"] - 1, unit="D")
    for part in IN_SECONDS.keys() & numbers.keys():
        dates += pd.to_timedelta(numbers[part] * IN_SECONDS[part], unit="s")
    if (wrong := dates.isna().to_numpy() & ~np.isnan(list(numbers.values())).any(axis=0)).any():
        spelt = table.columns[list(parts.values())][wrong].iloc[:1].astype(str).agg("-".join, axis=1)
        raise cell_error(spelt.rename(" and ".join(parts.values())), np.ones(1), "is not a date")
    return dates.dt.as_unit("us")


def _counted(table: Table, name: str) -> np.ndarray:
    """A part of a date as numbers, which for a month may be written as its name."""
    if table.kind(name) == "number":
        return table.numbers(name).to_numpy()
    column = table.columns[name]
    return column.map({cell: month_number(cell) for cell in column.unique()}).to_numpy(float, na_value=np.nan)


def _can_hold(table: Table, name: str, part: str) -> bool:
    """Under "mm" may lie rainfall, and under "month" a count of months."""
    if part != "month":
        return table.kind(name) == "number"
    months = pd.to_numeric(table.columns[name].iloc[:1000], errors="coerce")
    if table.kind(name) == "text":
        return bool(month_number(table.columns[name].iloc[0]))
    return bool(months.isin(range(1, 13)).mean() > 0.9)


def _unnamed_parts(table: Table, free: list[str]) -> dict[str, str]:
    """Without a header, the first columns are a year, a month and perhaps a day if they count through the calendar."""
    names = table.names[: min(3, len(table.names) - 1)]
    if len(names) < 2 or not set(names[:2]) <= set(free) or any(table.kind(name) != "number" for name in names[:2]):
        return {}
    year, month, *day = (pd.to_numeric(table.columns[name].iloc[:2000], errors="coerce").to_numpy() for name in names)
    if not ((year >= 1000) & (year <= 2200)).all() or len(set(year)) == len(year):
        return {}
    for count, days in enumerate([1, *day], 2):
        dates = from_parts(year, month, days)
        if not np.isnat(dates).any() and (dates[1:] > dates[:-1]).all() and (count == 3 or month.max() == 12):
            return dict(zip(FROM_YEAR_DOWN, names[:count], strict=False))
    return {}
