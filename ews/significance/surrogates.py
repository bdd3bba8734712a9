"""Surrogates: series with the data's trend, noise, gaps and quirks, in which the noise never changes its character."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tipwatch.core.compiling import compiled
from tipwatch.core.series.timeline import Timeline
from tipwatch.ews.detrending.detrender import Detrender
from tipwatch.ews.detrending.smoothers import polynomial_trend
from tipwatch.ews.significance.noise import Autoregression, RandomPhases, UnevenAutoregression

NULLS = ("ar", "fourier")
MOST_GAPS_FOR_FOURIER = 0.05
FEWEST_FREE_POINTS = 15
LEAST_DEGREE, MOST_DEGREE, MOST_FOR_DEGREE = 4, 30, 20_000
# Fourth differences this small beside the residuals are far below even a long random walk's.
SMOOTH = 0.003


@dataclass(frozen=True)
class Surrogates:
    """Whatever was done to the data on its way to the grid is done to these too, so it cannot pass for a signal."""

    timeline: Timeline
    trend: np.ndarray  # (variable, observation)
    noise: Autoregression | UnevenAutoregression | RandomPhases
    stuck: np.ndarray  # (variable, observation): constant stretches, which surrogates share
    quantum: float  # the spacing of discrete data, such as counts; 0 for continuous data

    @classmethod
    def fitted(cls, timeline: Timeline, detrender: Detrender, null: str, stuck: np.ndarray) -> Self:
        """Fit the null model to the observations."""
        grid = np.arange(len(timeline.index))
        trend = np.array([np.interp(timeline.at, grid, row) for row in _trend(timeline.values(), detrender)])
        scatter = timeline.observed - trend
        scatter[stuck] = np.nan
        noise: Autoregression | UnevenAutoregression | RandomPhases
        if timeline.on_grid:
            on_grid = np.full((len(scatter), len(grid)), np.nan)
            on_grid[:, timeline.at.astype(int)] = scatter
            on_grid[np.isnan(on_grid).all(axis=1)] = 0.0
            noise = (RandomPhases if null == "fourier" else Autoregression).fitted(on_grid)
        else:
            scatter[np.isnan(scatter).all(axis=1)] = 0.0
            noise = UnevenAutoregression.fitted(scatter, timeline.at)
        return cls(timeline, trend, noise, stuck, _quantum(timeline.observed))

    def draw(self, seed: int, part: slice) -> np.ndarray:
        """Surrogates `part` on the grid, as (surrogate, variable, time). Each has its own random stream."""
        noise = self.noise.draw(seed, part)
        if self.timeline.on_grid and noise.shape[-1] > len(self.timeline.at):
            noise = noise[..., self.timeline.at.astype(int)]
        observed = self.trend + noise
        if self.quantum:
            lowest, highest = np.nanmin(self.timeline.observed), np.nanmax(self.timeline.observed)
            observed = lowest + self.quantum * np.round((observed.clip(lowest, highest) - lowest) / self.quantum)
        np.copyto(observed, self.timeline.observed, where=self.stuck)
        return self.timeline.resample(observed)


def suits_fourier(timeline: Timeline) -> bool:
    """Whether the spectrum of the observations is that of the process, as it is not with uneven times or many gaps."""
    seen = (~np.isnan(timeline.observed)).sum(axis=1).min()
    return timeline.on_grid and bool(seen >= (1 - MOST_GAPS_FOR_FOURIER) * len(timeline.index))


def why_no_noise(timeline: Timeline, stuck: np.ndarray, residuals: np.ndarray) -> str | None:
    """Why the series has no noise for surrogates to imitate, or None if it has."""
    if (~stuck & ~np.isnan(timeline.observed)).sum(axis=1).max() < FEWEST_FREE_POINTS:
        return "the series is constant nearly throughout, so there is no noise to test against"
    roughness = np.nanstd(np.diff(residuals, n=4), axis=-1)
    if (roughness <= SMOOTH * np.nanstd(residuals, axis=-1)).all():
        return "the series is smooth, so what detrending leaves is the shape of its trend, not noise"
    return None


def shared_stretches(observed: np.ndarray, window: int) -> np.ndarray:
    """The constant stretches that surrogates keep. Agents of a few states rest by nature, so only all at once count."""
    if len(observed) == 1 or not _quantum(observed):
        return stuck_stretches(observed, window)
    moves = np.cumsum((np.diff(observed, prepend=np.nan) != 0).any(axis=0))
    return np.repeat(stuck_stretches(moves[None].astype(float), window), len(observed), axis=0)


def stuck_stretches(observed: np.ndarray, window: int) -> np.ndarray:
    """Runs of one value that fill a window, or that are far too long for chance, given how often values repeat."""
    stuck = np.zeros(observed.shape, bool)
    for marks, row in zip(stuck, observed, strict=True):
        seen = ~np.isnan(row)
        n, starts = seen.sum(), np.flatnonzero(np.diff(row[seen], prepend=np.nan) != 0)
        if len(starts) < n:
            lengths = np.diff(starts, append=n)
            repeat_chance_elsewhere = (n - len(starts) - lengths + 2) / (n - lengths + 2)
            unlikely = len(starts) * repeat_chance_elsewhere ** (lengths - 1) < 0.001
            marks[seen] = np.repeat((lengths >= max(window, 10)) | (unlikely & (lengths > 2)), lengths)
    return stuck


def _trend(values: np.ndarray, detrender: Detrender) -> np.ndarray:
    if detrender.method == "none":
        return np.broadcast_to(values.mean(axis=1, keepdims=True), values.shape)
    if detrender.method == "linear" and not detrender.causal:
        return values - detrender.residuals(values)
    # A smoother misses a steep or curved trend at the ends, and what it misses looks like rising variance. Taking
    # out a polynomial first gives the surrogates that steepness, so that the detrender misses theirs too.
    if detrender.method in ("difference", "linear") or detrender.causal:
        detrender = replace(detrender, method="gaussian", bandwidth=max(detrender.bandwidth, 10), causal=False)
    centred = values - values.mean(axis=1, keepdims=True)
    return values - detrender.residuals(np.array([row - polynomial_trend(row, _degree(row)) for row in centred]))


def _degree(row: np.ndarray) -> int:
    """The degree of polynomial that the series asks for, by BIC beside two lags, which stand in for slow noise."""
    row = row[:: 1 + len(row) // MOST_FOR_DEGREE]
    n = len(row) - 2
    most = max(LEAST_DEGREE, min(MOST_DEGREE, n // 8))
    powers = np.polynomial.legendre.legvander(np.linspace(-1, 1, n), most)
    left = _unexplained(np.array([row[1:-1], row[:-2], *powers.T, row[2:]]))[2 + LEAST_DEGREE :]
    if not len(left) or not left.all():
        return LEAST_DEGREE
    return LEAST_DEGREE + int(np.argmin(n * np.log(left) + np.log(n) * np.arange(len(left))))


@compiled(fastmath={"reassoc"})
def _unexplained(rows: np.ndarray) -> np.ndarray:
    """The squared error of the last row's regression on the first 1, 2, 3 … rows, which are overwritten.

    LAPACK's QR gives the same, but wakes threads that then spin beside those that draw the surrogates.
    """
    left = np.empty(len(rows) - 1)
    for number, basis in enumerate(rows[:-1]):
        size = max((basis * basis).sum(), 1e-300)
        for later in rows[number + 1 :]:
            later -= (later * basis).sum() / size * basis
        left[number] = (rows[-1] * rows[-1]).sum()
    return left


def _quantum(observed: np.ndarray) -> float:
    levels = np.unique(observed[~np.isnan(observed)])
    if not 1 < len(levels) <= observed.size / 2:
        return 0.0
    steps = np.diff(levels) / np.diff(levels).min()
    return float(np.diff(levels).min()) if np.abs(steps - steps.round()).max() < 1e-3 else 0.0
