"""The even grid that a series goes onto, and which of its points lie in gaps. Uneven times are not gaps."""

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.core.series.spacing import JITTER

MOST_FILLED = 0.5
# In causal mode only the first steps may set the spacing, so later ones may be this many times as long.
CAUSAL_STEPS, MOST_POINTS_PER_VALUE = 20, 50
# Among uneven times, a gap is a step this many times as long as the median of the steps on either side.
GAP_RATIO, STEPS_EACH_SIDE = 10, 9


def choose_grid(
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
    mostly_between = not causal and len(steps) < (1 - MOST_FILLED) * multiples.sum() and _thins_out(multiples)
    if jitter <= JITTER and np.count_nonzero(multiples) == len(steps) - repeated and not mostly_between:
        at = np.concatenate([[0], np.cumsum(multiples)])
        if _thins_out(multiples):
            notes.append(_uneven_in_words(elapsed, causal, len(_grid_points(at))))
        if jitter > 0.01:
            notes.append(f"The time steps are slightly uneven, by up to {jitter:.0%}; they were taken as even.")
        return at, np.interp(_grid_points(at), at, elapsed), not repeated
    step = moves[~_are_gaps(moves, causal)].mean()
    if whole_steps:
        step = max(1, round(step))
    elif not causal:
        step = elapsed[-1] / round(elapsed[-1] / step)
    grid = _grid_points(elapsed / step) * step
    notes.append(_uneven_in_words(elapsed, causal, len(grid)))
    return elapsed / step, grid, False


def _uneven_in_words(elapsed: np.ndarray, causal: bool, points: int) -> str:
    moves = np.diff(np.unique(elapsed))
    return (
        f"The {len(elapsed):,} times are uneven (the longest step is {moves.max() / moves.min():,.1f} times the "
        f"shortest), so for the indicators the series was {'carried forward' if causal else 'interpolated'} onto "
        f"{points:,} evenly spaced times."
    )


def points_in_gaps(
    at: np.ndarray, observed: np.ndarray, dropped: np.ndarray, points: int, *, on_grid: bool, causal: bool
) -> np.ndarray:
    """Which of the grid's points stand for missing values. `dropped` marks the steps that span an empty row."""
    if on_grid and len(at) == points and not np.isnan(observed).any():
        return np.zeros(points, bool)
    steps = np.diff(at)
    gaps = dropped.copy()
    if np.abs(at - at.round()).max() < 1e-9 and not _thins_out(steps):
        gaps[:] = True
    else:
        gaps[steps > 0] |= _are_gaps(steps[steps > 0], causal)
    filled = np.zeros(points, bool)
    for seen in _patterns(observed):
        in_gap = np.append(gaps | ~seen[:-1] | ~seen[1:], False)[np.searchsorted(at, np.arange(points), "right") - 1]
        missing = in_gap & _far_from(at[seen], points)
        _check_filled(missing.sum(), points)
        filled |= missing
    return filled


def unobserved_points(at: np.ndarray, observed: np.ndarray, points: int) -> np.ndarray:
    """Which of the grid's points have, for some variable, no observation within a step."""
    return np.any([_far_from(at[seen], points) for seen in _patterns(observed)], axis=0)


def _patterns(observed: np.ndarray) -> np.ndarray:
    return np.unique(~np.isnan(observed), axis=0) if len(observed) > 1 else ~np.isnan(observed)


def _far_from(at: np.ndarray, points: int) -> np.ndarray:
    far = np.ones(points + 1, bool)
    far[np.floor(at + 1e-6).astype(int)] = far[np.ceil(at - 1e-6).astype(int)] = False
    return far[:points]


def _thins_out(multiples: np.ndarray) -> bool:
    """Whether the shortest step is given up for a long stretch, whereas gaps come and go."""
    bounds = np.r_[0, np.flatnonzero(multiples == 1), len(multiples)]
    spans = np.diff(np.r_[0, np.cumsum(multiples)][bounds])
    return bool(((np.diff(bounds) > STEPS_EACH_SIDE) & (spans > spans.sum() / 5)).any())


def _are_gaps(steps: np.ndarray, causal: bool) -> np.ndarray:
    def usual_before(ordered: np.ndarray) -> np.ndarray:
        return pd.Series(ordered).rolling(STEPS_EACH_SIDE, min_periods=1).median().shift().to_numpy()

    usual = usual_before(steps) if causal else np.fmax(usual_before(steps), usual_before(steps[::-1])[::-1])
    return steps > GAP_RATIO * usual


def _grid_points(at: np.ndarray) -> np.ndarray:
    points = int(at[-1] + 1e-6) + 1
    if points > MOST_POINTS_PER_VALUE * len(at):
        _check_filled(points - len(at), points)
    return np.arange(points, dtype=float)


def _check_filled(missing: int, points: int) -> None:
    if missing > MOST_FILLED * points:
        raise InputError(
            f"Gaps make up {missing / points:.0%} of the series, too much to fill; analyse the stretches between "
            "long gaps one by one, or average over longer steps."
        )
