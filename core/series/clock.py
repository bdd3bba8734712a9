"""Reading an index as time: its kind, its unit, and a moment on it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from tipwatch.core import checks
from tipwatch.core.errors import InputError

# So many days in a row, never on one or two days of the week, follow a working week.
FEWEST_WORKING_DAYS = 14


def time_index(index: pd.Index) -> pd.Index:
    """The index as numbers, dates or durations."""
    if isinstance(index, pd.MultiIndex):
        raise InputError(
            f"The index has several levels ({', '.join(map(str, index.names))}), so this is not one series; "
            "select one, or use ews.analyze_many or ews.analyze_together."
        )
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if index.dtype.kind not in "iufMm":
        plain = pd.Index(index.tolist(), name=index.name)
        try:
            index = plain if plain.dtype.kind in "iufMm" else pd.to_datetime(plain, format="ISO8601")
        except ValueError, TypeError:
            raise InputError(
                f"The index holds labels such as {index[0]!r}, not times; index by numbers or dates."
            ) from None
    if index.hasnans or (index.dtype.kind == "f" and not np.isfinite(index).all()):
        raise InputError("Some values have no time; give them one, or drop them.")
    return index


def moment_on(index: pd.Index, moment: Any) -> Any:
    """A user's number, date or text as a value that compares with the index."""
    kind = index.dtype.kind
    try:
        if kind in "iuf":
            number = checks.number("transition", float(moment) if isinstance(moment, str) else moment)
            return int(number) if number.is_integer() else number
        if isinstance(moment, int | float | np.integer | np.floating) and not isinstance(moment, np.timedelta64):
            raise ValueError
        if kind == "m":
            return pd.Timedelta(moment)
        date = pd.to_datetime(moment.start_time if isinstance(moment, pd.Period) else moment, format="ISO8601")
        if pd.isna(date):
            raise ValueError
        return date.tz_convert(index.tz) if date.tz else date.tz_localize(index.tz)
    except ValueError, TypeError:
        wanted = {"M": "a date such as 2019-07-20", "m": "a duration such as '90min'"}.get(kind, "a number")
        raise InputError(
            f"The transition {moment!r} is not a time of this series, which has times like {index[0]}; give {wanted}."
        ) from None


@dataclass(frozen=True)
class Clock:
    """Turns times into numbers that grow toward the present, and back. Months and working days are even steps."""

    origin: Any
    unit: str
    name: Any
    working_week: tuple[bool, ...] = ()  # from Monday

    @classmethod
    def fitting(cls, index: pd.Index, backward: bool) -> Self:
        """The clock for an index that is in order of time."""
        unit = "backward" if backward else "number"
        if isinstance(index, pd.DatetimeIndex):
            wall = index.tz_localize(None)
            if len(index) > 1 and (wall - wall.normalize()).nunique() == 1:
                unit = _calendar_unit(wall)
                if unit == "day" and (week := _working_week(wall)):
                    return cls(index[0], "working_day", index.name, week)
            else:
                unit = "second"
        elif isinstance(index, pd.TimedeltaIndex):
            unit = "second"
        return cls(index[0], unit, index.name)

    @property
    def whole_steps(self) -> bool:
        """Whether a fraction of the unit names no time."""
        return self.unit in ("month", "month_end", "working_day")

    @property
    def duration_unit(self) -> str:
        """The name of the unit of `duration`."""
        if self.unit not in ("number", "backward"):
            return "day"
        return "unit of time" if self.name is None else f"unit of {self.name}"

    def duration(self, start: float, end: float) -> float:
        """The time between two of the clock's numbers, in the index's own units, or in days for dates and durations."""
        if self.duration_unit != "day":
            return end - start
        first, last = self.times(np.array([start, end]))
        return (last - first) / pd.Timedelta(days=1)

    def numbers(self, index: pd.Index) -> np.ndarray:
        """How long after the origin each time is."""
        if self.unit.startswith("month"):
            elapsed = (index.year - self.origin.year) * 12 + index.month - self.origin.month
        elif self.unit == "working_day":
            elapsed = np.busday_count(self.origin.date(), index.date.astype("M8[D]"), self.working_week)
        elif self.unit == "day":
            elapsed = (index.tz_localize(None) - self.origin.tz_localize(None)).days
        elif self.unit == "second":
            elapsed = (index - self.origin) / pd.Timedelta(seconds=1)
        else:
            elapsed = self.origin - index.to_numpy() if self.unit == "backward" else index.to_numpy() - self.origin
        return np.asarray(elapsed, dtype=float)

    def times(self, numbers: np.ndarray) -> pd.Index:
        """The inverse of `numbers`."""
        if self.unit.startswith("month"):
            end = pd.offsets.MonthEnd(0) if self.unit == "month_end" else pd.DateOffset(0)
            times = [self.origin + pd.DateOffset(months=round(number)) + end for number in numbers]
        elif self.unit.endswith("day"):
            if self.working_week:
                first = np.datetime64(self.origin.date())
                days = np.busday_offset(first, numbers.round().astype(int), weekmask=self.working_week)
                numbers = (days - first).astype(float)
            wall = self.origin.tz_localize(None) + pd.to_timedelta((numbers * 86400).round().astype("m8[s]"))
            times = wall.tz_localize(self.origin.tz, ambiguous=False, nonexistent="shift_forward")
        elif self.unit == "second":
            times = self.origin + pd.to_timedelta(numbers, unit="s")
        else:
            if isinstance(self.origin, int | np.integer) and (numbers == numbers.round()).all():
                numbers = numbers.astype(np.int64)
            times = self.origin - numbers if self.unit == "backward" else self.origin + numbers
        return pd.Index(times, name=self.name)


def _calendar_unit(dates: pd.DatetimeIndex) -> str:
    days_left = (dates.days_in_month - dates.day).max()
    if dates.day.nunique() == 1 and days_left:
        return "month"
    # A month's last working day counts as its end.
    once_a_month = (12 * dates.year + dates.month).nunique() == dates.nunique()
    return "month_end" if days_left <= 3 and once_a_month else "day"


def _working_week(dates: pd.DatetimeIndex) -> tuple[bool, ...]:
    """The five or six days of the week that daily dates keep to, or nothing if they do not."""
    days, week = dates.unique(), tuple(np.isin(range(7), dates.day_of_week).tolist())
    daily = len(days) >= FEWEST_WORKING_DAYS and np.mean(np.diff(days) == np.timedelta64(1, "D")) > 0.5
    return week if daily and sum(week) in (5, 6) else ()
