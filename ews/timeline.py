"""From observations with gaps and uneven, repeated or descending times to evenly spaced values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.ews.clock import Clock, counts_backward, moment_on, time_index

# Steps within a tenth of each other are even: months, or times that were rounded.
JITTER = 0.1
MOST_FILLED = 0.5
# In causal mode only the first steps may set the spacing.
CAUSAL_STEPS = 20


@dataclass(frozen=True)
class Timeline:
    """Observations, as (variable, observation) with NaN where one is missing, and the even grid that they go onto."""

    observed: np.ndarray
    rows: np.ndarray  # each observation's position in the user's data
    at: np.ndarray  # each observation's time, in steps of the grid
    index: pd.Index  # the grid's times
    filled: np.ndarray  # the grid's points that lie in a gap
    on_grid: bool  # each observation has a point of the grid to itself
    causal: bool
    transition: Any
    notes: tuple[str, ...]

    @property
    def complete(self) -> bool:
        """Whether the observations are the grid's values as they stand."""
        return self.on_grid and len(self.at) == len(self.index) and not np.isnan(self.observed).any()

    def values(self) -> np.ndarray:
        """The data on the grid, as (variable, time)."""
        return self.resample(self.observed[None])[0]

    def resample(self, batch: np.ndarray) -> np.ndarray:
        """Put (series, variable, observation) onto the grid, with the data's own gaps and repeats."""
        if self.complete:
            return batch
        grid = np.arange(len(self.index))
        even = np.empty((*batch.shape[:2], len(grid)))
        for variable, seen in enumerate(~np.isnan(self.observed)):
            at, starts, repeats = np.unique(self.at[seen], return_index=True, return_counts=True)
            means = np.add.reduceat(batch[:, variable, seen], starts, axis=1) / repeats
            left = np.maximum(np.searchsorted(at, grid + 1e-9) - 1, 0)
            even[:, variable] = means[:, left]
            if not self.causal:
                share = np.interp(grid, at, np.arange(len(at))) - left
                even[:, variable] += share * (means[:, np.minimum(left + 1, len(at) - 1)] - means[:, left])
        return even


def as_pandas(data: Any) -> pd.Series | pd.DataFrame:
    """A list, dict, array or xarray object as a Series or a DataFrame."""
    if hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if isinstance(data, pd.Series | pd.DataFrame):
        return data
    if isinstance(data, dict):
        return pd.Series(data)
    if np.ndim(data) not in (1, 2):
        raise InputError(f"Cannot read a {type(data).__name__} as a series; give a list, an array or a pandas Series.")
    return pd.Series(data) if np.ndim(data) == 1 else pd.DataFrame(data)


def as_series(data: Any) -> pd.Series:
    """One series; a table of one column counts as one."""
    data = as_pandas(data)
    if isinstance(data, pd.Series):
        return data
    if data.shape[1] != 1:
        raise InputError(
            f"The table has {data.shape[1]:,} columns; select one, or use ews.analyze_many or ews.analyze_together."
        )
    return data.iloc[:, 0]


def as_numbers(data: Any) -> np.ndarray:
    """Floats, with NaN for a missing value."""
    kinds = {dtype.kind for dtype in data.dtypes} if isinstance(data, pd.DataFrame) else {data.dtype.kind}
    try:
        if kinds & set("Mmc"):
            raise ValueError("they are dates or complex numbers")
        numbers = _unmasked(data) if isinstance(data, np.ndarray) else data.to_numpy(float, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise InputError(f"The values are not all numbers ({error}); give numbers, with NaN for a gap.") from None
    largest = np.fmax.reduce(np.abs(numbers), axis=None, initial=0)
    if largest == np.inf:
        raise InputError("The series holds an infinite value; correct it, or mark it as missing with NaN.")
    if largest and not 1e-60 < largest < 1e60:
        raise InputError(f"Fourth powers of values around {largest:.0e} cannot be computed; change their unit.")
    return numbers


def _unmasked(array: np.ndarray) -> np.ndarray:
    """A masked value, as NetCDF readers give, is a gap; under the mask lies a code such as -999."""
    return np.asarray(np.ma.filled(array.astype(float, copy=False), np.nan))


def lay_out(
    data: pd.Series | pd.DataFrame, *, transition: Any = None, direction: str | None = None, causal: bool = False
) -> Timeline:
    """Put the observations up to `transition` in order of time, and choose their grid."""
    observed = as_numbers(data).T if data.ndim == 2 else as_numbers(data)[None]
    if np.isnan(observed).all(axis=1).any() or not observed.size:
        raise InputError("The series has no values; check that the right column and rows were chosen.")
    notes = list(data.attrs.get("notes", ()))
    index = time_index(data.index)
    backward = counts_backward(index, direction, notes)
    if not index.is_unique:
        _check_one_series(index, observed[0])
    rows = _in_order(index, backward, notes)
    if transition is not None:
        transition = moment_on(index, transition)
        rows = _up_to(transition, index, rows, backward, notes)
    rows = _with_values(observed, rows, notes)
    if len(rows) < len(index) or (rows[1:] < rows[:-1]).any():
        index, observed = index[rows], observed[:, rows]

    clock = Clock.fitting(index, backward)
    elapsed = clock.numbers(index)
    if clock.working_week:
        notes.append(
            f"The dates keep to {sum(clock.working_week)} days of the week; the others were not taken as gaps."
        )
    at, grid, on_grid = _choose_grid(elapsed, causal, clock.whole_steps, notes)
    if not on_grid or len(grid) > len(at):
        index = clock.times(grid)
    filled = _in_gaps(at, observed, len(grid), on_grid)
    if filled.any():
        how = "with the last value before them" if causal else "by linear interpolation"
        notes.append(f"{filled.sum():,} of {len(grid):,} points were missing; these gaps were filled {how}.")
    return Timeline(observed, rows, at, index, filled, on_grid, causal, transition, tuple(notes))


def _check_one_series(index: pd.Index, values: np.ndarray) -> None:
    """Rounded times repeat irregularly and in order. Stacked series start again, repeat in step, or alternate."""
    repeats = index.value_counts()
    if index.is_monotonic_increasing or index.is_monotonic_decreasing:
        usual, again = repeats.mode().max(), index.duplicated()
        within, across = (pd.Series(np.abs(jumps)) for jumps in (np.diff(values)[again[1:]], np.diff(values[~again])))
        alternating = len(within) >= 20 and within.median() > 2 * across.median()
        stacked = alternating or (usual > 1 and (repeats == usual).mean() > 0.95)
    else:
        stacked = (repeats > 1).mean() > 0.05
    if stacked:
        raise InputError(
            f"Times are repeated ({repeats.index[0]} appears {repeats.iloc[0]:,} times), as when a table holds several "
            "series; name the column that tells them apart as the group, or average each time's values first."
        )


def _in_order(index: pd.Index, backward: bool, notes: list[str]) -> np.ndarray:
    ordered = index.is_monotonic_decreasing if backward else index.is_monotonic_increasing
    if ordered:
        return np.arange(len(index))
    drops = np.flatnonzero(index[1:] < index[:-1])
    if index.dtype.kind != "M" and len(drops) == 1 < len(index) - 1 and index[-1] < index[0]:
        raise InputError(
            f"The time starts again, from {index[drops[0]]} to {index[drops[0] + 1]}, as a day of the year or "
            "a time of day does; give full dates, or sort the rows if they are only out of order."
        )
    notes.append("The rows were not in order of time (descending or shuffled), so they were sorted, earliest first.")
    rows = index.argsort(kind="stable")
    return rows[::-1] if backward else rows


def _up_to(transition: Any, index: pd.Index, rows: np.ndarray, backward: bool, notes: list[str]) -> np.ndarray:
    first, last = index[rows[0]], index[rows[-1]]
    kept = rows[np.asarray(index >= transition if backward else index <= transition)[rows]]
    if len(kept) < 2:
        raise InputError(
            f"The transition {transition} leaves nothing to analyse, for the series runs from {first} to "
            f"{last}; give a time well after its start."
        )
    if len(kept) == len(rows) and transition != last:
        notes.append(f"The series ends at {last}, before the transition at {transition}; all of it was used.")
    return kept


def _with_values(observed: np.ndarray, rows: np.ndarray, notes: list[str]) -> np.ndarray:
    """The rows that have a value, from when every variable has begun until the first one ends."""
    if not np.isnan(observed).any():
        return rows
    seen = ~np.isnan(observed[:, rows])
    start, stop = seen.argmax(axis=1).max(), len(rows) - seen[:, ::-1].argmax(axis=1).max()
    if start >= stop or not seen[:, start:stop].any(axis=1).all():
        raise InputError("No stretch of time has values to analyse; check the columns and the transition.")
    if stop - start < len(rows):
        notes.append(
            f"Missing values at the ends were left out: {start:,} at the start, {len(rows) - stop:,} at the end."
        )
    return rows[start:stop][seen[:, start:stop].any(axis=0)]


def _choose_grid(
    elapsed: np.ndarray, causal: bool, whole_steps: bool, notes: list[str]
) -> tuple[np.ndarray, np.ndarray, bool]:
    """The observations' times in grid steps, the grid's times, and whether each observation has its own point."""
    steps = np.diff(elapsed)
    if not len(steps) or (steps[0] > 0 and np.abs(steps - steps[0]).max() <= 1e-6 * steps[0]):
        return np.arange(len(elapsed), dtype=float), elapsed, True
    repeated = int((steps == 0).sum())
    if repeated:
        notes.append(
            f"{repeated:,} values had the same time as another; the values at each repeated time were averaged."
        )
    moves = steps[steps > 0][: CAUSAL_STEPS if causal else None]
    usual = np.quantile(moves, 0.5, method="lower")
    multiples = np.round(steps / usual)
    step = usual if causal else elapsed[-1] / multiples.sum()
    jitter = np.abs(steps / step - multiples).max()
    if jitter <= JITTER and np.count_nonzero(multiples) == len(steps) - repeated:
        at = np.concatenate([[0], np.cumsum(multiples)])
        if jitter > 0.01:
            notes.append(f"The time steps are slightly uneven, by up to {jitter:.0%}; they were taken as even.")
        return at, np.interp(_grid_points(at), at, elapsed), not repeated
    step = moves[moves <= 10 * usual].mean()
    if whole_steps:
        step = max(1, round(step))
    elif not causal:
        step = elapsed[-1] / round(elapsed[-1] / step)
    grid = _grid_points(elapsed / step) * step
    notes.append(
        f"The times are uneven (the longest step is {moves.max() / moves.min():,.1f} times the shortest), so "
        f"the series was {'carried forward' if causal else 'interpolated'} onto {len(grid):,} evenly spaced times."
    )
    return elapsed / step, grid, False


def _grid_points(at: np.ndarray) -> np.ndarray:
    points = int(at[-1] + 1e-6) + 1
    _check_filled(points - len(at), points)
    return np.arange(points, dtype=float)


def _in_gaps(at: np.ndarray, observed: np.ndarray, points: int, on_grid: bool) -> np.ndarray:
    filled = np.zeros(points, bool)
    if on_grid and len(at) == points and not np.isnan(observed).any():
        return filled
    for seen in np.unique(~np.isnan(observed), axis=0) if len(observed) > 1 else ~np.isnan(observed):
        empty = np.ones(points + 1, bool)
        empty[np.floor(at[seen] + 1e-6).astype(int)] = empty[np.ceil(at[seen] - 1e-6).astype(int)] = False
        _check_filled(empty[:points].sum(), points)
        filled |= empty[:points]
    return filled


def _check_filled(missing: int, points: int) -> None:
    if missing > MOST_FILLED * points:
        raise InputError(
            f"Gaps make up {missing / points:.0%} of the series, too much to fill; analyse the stretches between "
            "long gaps one by one, or average over longer steps."
        )
