"""Tables of numbers at even times, which exponents and forecasts both need."""

from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError

# Times printed with few digits, such as months as 1990.08 and 1990.17, stray this share of a step from an even grid.
ROUNDING = 0.1
DAY = pd.Timedelta(days=1)


def as_table(data: Any) -> pd.DataFrame:
    """A DataFrame, Series or array as a table of finite floats whose index rises in even steps."""
    if not isinstance(data, pd.DataFrame | pd.Series) and np.ndim(data) not in (1, 2):
        raise InputError(f"Cannot use a {type(data).__name__} as a series; give a DataFrame with a row for each time.")
    table = pd.DataFrame(data)
    if table.empty:
        raise InputError("The table is empty; give a row for each time and a column for each variable.")
    if table.columns.has_duplicates:
        raise InputError(f"Two columns are called {table.columns[table.columns.duplicated()][0]!r}; rename one.")
    for name, dtype in table.infer_objects().dtypes.items():
        if dtype.kind not in "biuf":
            raise InputError(f"Column {name!r} does not hold numbers; drop it, or make it the index if it is the time.")
    table = table.astype(float)
    table.attrs = dict(getattr(data, "attrs", {}))
    missing = np.argwhere(~np.isfinite(table.to_numpy()))
    if len(missing):
        row, column = missing[0]
        raise InputError(
            f"Column {table.columns[column]!r} has a gap (a missing or infinite value) at {table.index[row]}, "
            f"{len(missing):,} in the table in all; fill the gaps, or keep a stretch without any."
        )
    _check_even(table.index)
    return table


def time_step(index: pd.Index) -> float:
    """The mean time between rows, in days for dates."""
    times = _as_numbers(index)
    return float(times[-1] - times[0]) / max(1, len(times) - 1)


def following_times(index: pd.Index, steps: int) -> pd.Index:
    """The `steps` times after the last of `index`, in its own type."""
    ahead = np.arange(1, steps + 1)
    if isinstance(index, pd.PeriodIndex):
        return pd.PeriodIndex(index[-1] + ahead * int(index.asi8[-1] - index.asi8[-2]) // index.freq.n, name=index.name)
    if isinstance(index, pd.DatetimeIndex) and (rule := _calendar_rule(index)):
        return pd.date_range(index[-1], periods=steps + 1, freq=rule, name=index.name)[1:]
    step = (index[-1] - index[0]) / (len(index) - 1)
    if index.dtype.kind in "iu" and float(step).is_integer():
        step = int(step)
    times = pd.Index(index[-1] + step * ahead, name=index.name)
    # Dropping the rounding error lets 200.1 + 0.1 line up with a table's own 200.2.
    return times.round(9 - int(np.floor(np.log10(step)))) if times.dtype.kind == "f" else times


def _calendar_rule(index: pd.DatetimeIndex) -> Any:
    """The rule of dates that are even in months, years or working days, though not in seconds."""
    months = np.diff(index.year * 12 + index.month)
    if len(index) > 1 and months.min() == months.max() > 0 and index.day.min() == index.day.max() <= 28:
        return pd.DateOffset(months=int(months[0]))
    return index.freq or pd.DatetimeIndex(index, freq="infer").freq


def _as_numbers(index: pd.Index) -> np.ndarray:
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if index.dtype.kind in "mM":
        return np.asarray((index - index[0]) / DAY, float)
    if index.dtype.kind not in "iuf":
        raise InputError("The index holds neither numbers nor dates; index the rows of one series by their time.")
    return index.to_numpy(float)


def _check_even(index: pd.Index) -> None:
    times = _as_numbers(index)
    if not np.isfinite(times).all():
        raise InputError(f"Row {np.isfinite(times).argmin() + 1:,} has no time; give it one, or drop it.")
    steps = np.diff(times)
    if len(steps) and steps.max() <= 0 > steps.min():
        raise InputError("The times run backwards; sort the rows from oldest to newest, and negate ages such as BP.")
    if (steps <= 0).any():
        row = (steps <= 0).argmax()
        raise InputError(
            f"The time goes from {index[row]} to {index[row + 1]}; give one series, sorted, with each time once."
        )
    strays = np.abs(times - np.linspace(times[0], times[-1], len(times))) > ROUNDING * time_step(index)
    if strays.any() and not (isinstance(index, pd.DatetimeIndex) and _calendar_rule(index)):
        usual = np.median(steps)
        row = np.abs(steps - usual).argmax()
        raise InputError(
            f"The times are uneven or have a gap: {index[row]} to {index[row + 1]} is {steps[row] / usual:.3g} usual "
            "steps. Resample the series to even times, or keep an even stretch."
        )
