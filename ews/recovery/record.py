"""The recovery of a record as it was observed: at its own times, with nothing interpolated."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tipwatch.core.series.timeline import Timeline
from tipwatch.ews.detrending.smoothers import polynomial_trend
from tipwatch.ews.recovery.rate import detectable_fall, rate_course
from tipwatch.ews.recovery.scale import local_scale
from tipwatch.ews.recovery.slowing import FEWEST_POINTS, Slowing, slowing_test
from tipwatch.ews.recovery.whitening import unexplained
from tipwatch.ews.significance.surrogates import SMOOTH, shared_stretches

# Of several variables, one principal component is kept for each so many points. With more, the mix fits chance.
POINTS_PER_COMPONENT, FEWEST_COMPONENTS = 100, 3
# The past of a noisy series leaves a thousand times this share of its fourth differences unexplained.
REGULAR = 1e-6
# A lone value is an outlier if it strays this many times as far as the values within REACH points of it.
OUTLYING, REACH = 6, 25


def untestable(values: np.ndarray) -> str | None:
    """Why the recovery of these values cannot be tested, or None if it can."""
    if len(values) < FEWEST_POINTS:
        return f"a recovery rate needs {FEWEST_POINTS} values that vary, and the series has {len(values)}"
    roughness = np.diff(values, 4)
    if np.abs(roughness).max() <= 1e-12 * np.abs(values).max() or roughness.std() <= SMOOTH * _scatter(values):
        return "the series is smooth, so it has no shocks to recover from"
    if unexplained(roughness, np.ones(len(roughness)), drifting=False) <= REGULAR * (roughness @ roughness):
        return "the series repeats itself exactly, so it has no shocks to recover from"
    return None


def free_values(at: np.ndarray, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The times and (variable, time) values outside gaps and frozen stretches. Those at one time are averaged."""
    free = ~(shared_stretches(observed, len(at) // 4) | np.isnan(observed)).all(axis=0)
    at, observed = at[free], observed[:, free]
    if not len(at) or (np.diff(at).all() and not np.isnan(observed).any()):
        return at, observed
    table = pd.DataFrame(observed.T, at).groupby(level=0).mean().interpolate("index", limit_direction="both")
    return table.index.to_numpy(), table.fillna(0).to_numpy().T


def without_outliers(at: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The series less its lone wild values, such as typing errors, one of which would outweigh all the rest."""
    if len(values) < FEWEST_POINTS:
        return at, values
    padded = np.pad(values, 2, mode="reflect")
    strays = (values - np.median([padded[:-4], padded[1:-3], padded[3:-1], padded[4:]], axis=0)) ** 2
    if np.median(strays) == 0:  # rare events, which are all that such a series has
        return at, values
    around, kept = np.r_[np.ones(REACH), 0, np.ones(REACH)], np.ones(len(values), bool)
    for _ in range(2):  # one outlier may hide a smaller one
        sums, counts = (np.convolve(each, around)[REACH:-REACH] for each in (strays * kept, kept))
        kept &= strays * counts <= OUTLYING**2 * sums
    return at[kept], values[kept]


def in_usual_steps(at: np.ndarray) -> tuple[np.ndarray, float]:
    """The times since the first, counted in their median step, and that step."""
    usual = float(np.quantile(np.diff(at), 0.5, method="lower"))
    return ((at - at[0]) / usual).round(6), usual


@dataclass(frozen=True)
class Recovery:
    """The test and the estimates for one timeline. Each is worked out when it is first asked for."""

    timeline: Timeline

    @cached_property
    def _free(self) -> tuple[np.ndarray, np.ndarray]:
        at, observed = free_values(self.timeline.at, self.timeline.observed)
        single = len(observed) == 1 or len(at) < FEWEST_POINTS
        return without_outliers(at, observed[0] if single else _slowest_mode(observed))

    @cached_property
    def obstacle(self) -> str | None:
        """Why there is no test, or None if there is one."""
        return untestable(self._free[1])

    @cached_property
    def slowing(self) -> Slowing:
        """The fitted test, for a series without an obstacle."""
        at, values = self._free
        return slowing_test(in_usual_steps(at)[0], values)

    @property
    def p_value(self) -> float:
        """The chance of as much evidence of slowing if the rate is steady."""
        return np.nan if self.obstacle else math.erfc(self.slowing.z / math.sqrt(2)) / 2

    @cached_property
    def detectable_fall(self) -> float:
        """The share by which the rate must fall to give a warning four times in five."""
        return np.nan if self.obstacle else detectable_fall(self.slowing)

    @property
    def span(self) -> tuple[float, float]:
        """The first and last time that was tested, in the clock's unit."""
        first, last = np.interp(self._free[0][[0, -1]], self.timeline.at, self.timeline.elapsed)
        return float(first), float(last)

    @cached_property
    def rate(self) -> pd.DataFrame:
        """The rate with its interval at each time of the grid; NaN outside the stretch that was tested."""
        timeline, at = self.timeline, self._free[0]
        grid, rates = np.arange(len(timeline.index)), np.full((3, len(timeline.index)), np.nan)
        if not self.obstacle:
            usual, inside = in_usual_steps(at)[1], (grid >= at[0] - 2) & (grid <= at[-1] + 2)
            step = usual * timeline.clock.duration(*self.span) / (at[-1] - at[0])
            rates[:, inside] = rate_course(self.slowing, (grid[inside] - at[0]) / usual) / step
        return pd.DataFrame(rates.T, timeline.index, ["rate", "rate_low", "rate_high"])


def _scatter(values: np.ndarray) -> float:
    return float((values - polynomial_trend(values, 5)).std())


def _slowest_mode(observed: np.ndarray) -> np.ndarray:
    """The mix of the variables with the most memory, whatever their units: their first autocorrelation factor.

    The choice would be the same if time ran backward, so it favours neither a rise in the memory nor a fall.
    """
    centred = observed - observed.mean(axis=1, keepdims=True)
    residuals = centred - polynomial_trend(centred, 5)
    sizes = residuals.std(axis=1)
    moving = sizes > 1e-12 * np.abs(observed).max(axis=1)
    if not moving.any():
        return observed[0]
    standard = residuals[moving] / sizes[moving, None]
    # A loud stretch would choose the mix by its own chance memory, which would then pass for a trend.
    standard /= local_scale(np.linalg.norm(standard, axis=0))
    axes, spreads, components = np.linalg.svd(standard, full_matrices=False)
    most = max(observed.shape[1] // POINTS_PER_COMPONENT, FEWEST_COMPONENTS)
    kept = min(most, np.count_nonzero(spreads > 1e-6 * spreads[0]))
    lagged = components[:kept, 1:] @ components[:kept, :-1].T
    memories, mixes = np.linalg.eigh(lagged + lagged.T)
    return axes[:, :kept] @ (mixes[:, np.abs(memories).argmax()] / spreads[:kept]) / sizes[moving] @ centred[moving]
