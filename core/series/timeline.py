"""From observations with gaps and uneven, repeated or descending times to evenly spaced values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.core.series.clock import Clock, moment_on, time_index
from tipwatch.core.series.direction import counts_backward
from tipwatch.core.series.grid import choose_grid, points_in_gaps, unobserved_points
from tipwatch.core.series.values import as_numbers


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
    clock: Clock
    elapsed: np.ndarray  # each observation's time since the first, in the clock's unit

    @property
    def unobserved(self) -> np.ndarray:
        """The grid's points with no observation within a step: those in gaps, and where sampling is sparse."""
        return unobserved_points(self.at, self.observed, len(self.index))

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


def lay_out(
    data: pd.Series | pd.DataFrame, *, transition: Any = None, direction: str | None = None, causal: bool = False
) -> Timeline:
    """Put the observations up to `transition` in order of time, and choose their grid."""
    observed = as_numbers(data).T if data.ndim == 2 else as_numbers(data)[None]
    empty = np.isnan(observed).all(axis=1)
    if empty.any() and not empty.all():
        kind = data.columns.name or "column"
        raise InputError(f"The {kind} {data.columns[empty].tolist()[0]!r} has no values; fill it in, or leave it out.")
    if empty.any() or not observed.size:
        raise InputError("The series has no values; check that the right column and rows were chosen.")
    notes = list(data.attrs.get("notes", ()))
    index = time_index(data.index)
    backward = counts_backward(index, data.attrs.get("direction") if direction is None else direction, notes)
    if not index.is_unique:
        _check_one_series(index, observed[0])
    rows = _in_order(index, backward, notes)
    if transition is not None:
        transition = moment_on(index, transition)
        rows = _up_to(transition, index, rows, backward, notes)
    valued = _with_values(observed, rows, notes)
    rows, dropped = rows[valued], np.diff(valued) > 1
    if len(rows) < len(index) or (rows[1:] < rows[:-1]).any():
        index, observed = index[rows], observed[:, rows]

    clock = Clock.fitting(index, backward)
    elapsed = clock.numbers(index)
    if clock.working_week:
        notes.append(
            f"The dates keep to {sum(clock.working_week)} days of the week; the others were not taken as gaps."
        )
    at, grid, on_grid = choose_grid(elapsed, causal, clock.whole_steps, notes)
    if not on_grid or len(grid) > len(at):
        index = clock.times(grid)
    filled = points_in_gaps(at, observed, dropped, len(grid), on_grid=on_grid, causal=causal)
    if filled.any():
        how = "with the last value before them" if causal else "by linear interpolation"
        notes.append(f"{filled.sum():,} of {len(grid):,} points were missing; these gaps were filled {how}.")
    return Timeline(observed, rows, at, index, filled, on_grid, causal, transition, tuple(notes), clock, elapsed)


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
    """Which of the rows have a value, from when every variable has begun until the first one ends."""
    if not np.isnan(observed).any():
        return np.arange(len(rows))
    seen = ~np.isnan(observed[:, rows])
    start, stop = seen.argmax(axis=1).max(), len(rows) - seen[:, ::-1].argmax(axis=1).max()
    if start >= stop or not seen[:, start:stop].any(axis=1).all():
        raise InputError("No stretch of time has values to analyse; check the columns and the transition.")
    if stop - start < len(rows):
        notes.append(
            f"Missing values at the ends were left out: {start:,} at the start, {len(rows) - stop:,} at the end."
        )
    return start + np.flatnonzero(seen[:, start:stop].any(axis=0))
