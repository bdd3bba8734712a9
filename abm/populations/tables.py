"""Tables of numbers at even times, which exponents and forecasts both need."""

from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.core.series.clock import Clock, time_index
from tipwatch.core.series.direction import counts_backward

# Times printed with few digits, such as months as 1990.08 and 1990.17, stray this share of a step from an even grid.
ROUNDING = 0.1
CURE = "keep an even stretch without gaps, or interpolate (ews.regularize, or --interpolate)."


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
    if not isinstance(table.index, pd.PeriodIndex):
        table.index = time_index(table.index)
    table.attrs = dict(getattr(data, "attrs", {}))
    missing = np.argwhere(~np.isfinite(table.to_numpy()))
    if len(missing):
        row, column = missing[0]
        raise InputError(
            f"Column {table.columns[column]!r} has a gap (a missing or infinite value) at {table.index[row]}, "
            f"{len(missing):,} in all; {CURE}"
        )
    _check_even(table.index)
    return table


def steps_from(known: pd.Index, index: pd.Index) -> np.ndarray:
    """How many steps of the even index `known` each time of `index` lies after its last."""
    clock, times = _clock(known)
    return (clock.numbers(time_index(index)) - times[-1]) / (times[-1] / (len(times) - 1))


def following_times(index: pd.Index, steps: int) -> pd.Index:
    """The `steps` times after the last of an even `index`."""
    clock, times = _clock(index)
    step = times[-1] / (len(times) - 1)
    later = clock.times(times[-1] + step * np.arange(1, steps + 1))
    if isinstance(index, pd.PeriodIndex):
        return later.to_period(index.freq)
    if index.dtype.kind == "f":
        # Dropping the rounding error lets 200.1 + 0.1 line up with a table's own 200.2.
        return later.round(9 - int(np.floor(np.log10(step))))
    return later


def _clock(index: pd.Index) -> tuple[Clock, np.ndarray]:
    clock = Clock.fitting(time_index(index), backward=False)
    return clock, clock.numbers(time_index(index))


def _check_even(index: pd.Index) -> None:
    times = _clock(index)[1]
    steps = np.diff(times)
    if not len(steps):
        return
    if steps.max() <= 0 > steps.min() or counts_backward(time_index(index), None, []):
        raise InputError("The times run backwards; sort the rows from oldest to newest, and negate ages such as BP.")
    if (steps <= 0).any():
        row = (steps <= 0).argmax()
        raise InputError(
            f"The times repeat or are out of order ({index[row]}, then {index[row + 1]}); give one sorted series with "
            "each time once, or average the repeats (ews.regularize, or --interpolate)."
        )
    if np.abs(times / steps.mean() - np.arange(len(times))).max() > ROUNDING:
        usual = np.median(steps)
        row = np.abs(steps - usual).argmax()
        raise InputError(
            f"The times are uneven or have a gap: {index[row]} to {index[row + 1]} is {steps[row] / usual:.3g} usual "
            f"steps; {CURE}"
        )
