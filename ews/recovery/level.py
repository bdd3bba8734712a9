"""The level that a series fluctuates about: a smooth trend, steps, and seasons that may grow.

Whatever of these is left in the residuals passes for memory. Each is chosen by generalised least squares against
autoregressive noise of changing size, so that slow noise is not in turn taken for a trend.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from tipwatch.ews.recovery.seasons import strongest_wave
from tipwatch.ews.recovery.whitening import Noise, unexplained

LEAST_DEGREE, FIRST_DEGREE, MOST_DEGREE = 2, 5, 24
# A term too faint to be chosen still leaves memory behind, so the trend gets this many more than it asks for.
SPARE_DEGREES = 2
MOST_STEPS, MOST_SEASONS, MOST_AMPLITUDE_DEGREE = 3, 8, 5
# The deviance that each must save, beside a term in log n for the search.
STEP_COST, SEASON_COST, HARMONIC_COST = 3, 12, 12
# A season keeps its phase, so its line stands this far above the next frequencies. A cycle that rings is broader.
LEAST_PROMINENCE = 7


class Season(NamedTuple):
    """A sinusoid of `frequency` radians a step, whose amplitude and phase follow a polynomial of `degree`."""

    frequency: float
    degree: int = 1


@dataclass(frozen=True)
class Level:
    """The terms of the level, the residuals about it, and their noise. `times` count usual steps from the first."""

    times: np.ndarray
    values: np.ndarray
    polynomials: np.ndarray  # (degree, point), up to the highest degree allowed
    degree: int
    steps: tuple[int, ...]
    seasons: tuple[Season, ...]
    residuals: np.ndarray
    noise: Noise

    @classmethod
    def fitted(cls, times: np.ndarray, values: np.ndarray) -> Level:
        """Seasons come first, lest a supple trend take them. The trend is then cut down from the most supple."""
        n, most = len(times), min(MOST_DEGREE, len(times) // 12 + 2)
        polynomials = np.ascontiguousarray(legvander(2 * times / times[-1] - 1, most).T)
        white = Noise(np.zeros(1), np.ones(n), 1.0)
        level = cls(times, values - values.mean(), polynomials, min(most, FIRST_DEGREE), (), (), values, white)
        level = level._refitted()._refitted()._with_seasons()._refitted(degree=most)._with_trend()
        seasonal = level._with_seasons()
        return level if seasonal is level else seasonal._with_trend()

    def leverage(self) -> np.ndarray:
        """How much of each point the trend takes up."""
        return (_orthonormal(self.polynomials[: self.degree + 1]) ** 2).sum(axis=0)

    def _other_terms(self) -> list[np.ndarray]:
        terms = [1.0 * (np.arange(len(self.times)) >= step) for step in self.steps]
        return terms + [wave for season in self.seasons for wave in self._waves(season)]

    def _waves(self, season: Season) -> np.ndarray:
        angles = season.frequency * self.times
        waves = self.polynomials[: season.degree + 1, None] * np.array([np.cos(angles), np.sin(angles)])
        return waves.reshape(-1, len(angles))

    def _refitted(self, **changes: Any) -> Level:
        level = replace(self, **changes)
        terms = np.vstack([level.polynomials[: level.degree + 1], *level._other_terms()])
        whitened = level.noise.whiten(terms)
        inverse, residuals = np.linalg.inv(_products(whitened)), level.values
        for _ in range(2):  # the second pass mends the rounding of the first, which matters if the noise is faint
            residuals = residuals - inverse @ (whitened @ level.noise.whiten(residuals)) @ terms
        return replace(level, residuals=residuals, noise=Noise.fitted(residuals, level.noise.scale, level.degree + 1))

    def _saves(self, other: Level, *, drifting: bool = False) -> float:
        """How much less deviance it leaves than the other. Both get one scale, whose own errors would blur this."""
        mine, theirs = (unexplained(each.residuals, self.noise.scale, drifting=drifting) for each in (self, other))
        return len(self.times) * float(np.log(theirs / mine))

    def _with_trend(self) -> Level:
        level = self
        for _ in range(MOST_STEPS + 2):
            degree, step = level._best_trend()
            if degree == level.degree and step is None:
                break
            level = level._refitted(degree=degree, steps=level.steps + (() if step is None else (step,)))
        for step in level.steps:
            without = level._refitted(steps=tuple(other for other in level.steps if other != step))
            if level._saves(without, drifting=True) < 2 * np.log(len(self.times)) + STEP_COST:
                level = without
        return level

    def _best_trend(self) -> tuple[int, int | None]:
        """The degree, and any further step, of the least penalised deviance. All pairs are scored at once."""
        noise, others, n = self.noise, self._other_terms(), len(self.times)
        basis = _orthonormal(noise.whiten(np.vstack([*others, self.polynomials])))
        shocks = noise.whiten(self.values)
        sizes = basis @ shocks
        sizes += basis @ (shocks - sizes @ basis)
        first, penalty = len(others) + LEAST_DEGREE, np.log(n)
        # Sums from the highest degree down keep a steep trend's large terms out of the small ones.
        dropped = np.r_[np.cumsum(sizes[:0:-1] ** 2)[::-1], 0]
        costs = (dropped + penalty * np.arange(len(sizes)))[first:]
        degree, step = int(costs.argmin()), None
        if len(self.steps) < MOST_STEPS:
            overlaps, lengths = noise.whiten_steps(basis), noise.step_sizes()
            left = noise.whiten_steps(shocks - sizes @ basis)
            pulls = np.cumsum(np.vstack([left, (sizes[:, None] * overlaps)[:0:-1]]), axis=0)[::-1]
            gains = pulls**2 / np.maximum(lengths - np.cumsum(overlaps**2, axis=0), 1e-6 * lengths)
            stepped = costs[:, None] - gains[first:, len(noise.lags) :] + 2 * penalty + STEP_COST
            if stepped.min() < costs.min():
                degree, step = divmod(int(stepped.argmin()), stepped.shape[1])
                step += len(noise.lags)
        return min(LEAST_DEGREE + degree + SPARE_DEGREES, len(self.polynomials) - 1), step

    def _with_seasons(self) -> Level:
        level, n = self, len(self.times)
        while len(level.seasons) < MOST_SEASONS and len(level._other_terms()) < n / 4:
            frequency, prominence = strongest_wave(self.times, level.residuals / level.noise.scale, level.degree)
            harmonic = any(self._is_harmonic(frequency, season) for season in level.seasons)
            cost = HARMONIC_COST if harmonic else 2 * np.log(n) + SEASON_COST
            if prominence < LEAST_PROMINENCE:
                break
            # The present noise has learnt the wave, and would hide its size.
            white = level.noise._replace(lags=np.zeros(1), opening=1.0)
            seasonal = level._refitted(seasons=(*level.seasons, Season(frequency)), noise=white)._refitted()
            if seasonal._saves(level) < cost:
                break
            for degree in range(2, min(MOST_AMPLITUDE_DEGREE + 1, len(self.polynomials))):
                supple = seasonal._refitted(seasons=(*level.seasons, Season(frequency, degree)))
                if supple._saves(seasonal) < np.log(n):
                    break
                seasonal = supple
            level = seasonal
        return level

    def _is_harmonic(self, frequency: float, season: Season) -> bool:
        multiple = round(frequency / season.frequency)
        return multiple > 1 and abs(frequency - multiple * season.frequency) < 2 * np.pi / self.times[-1]


def _products(rows: np.ndarray) -> np.ndarray:
    """The rows' inner products, nudged so that dependent rows can be solved for."""
    products = rows @ rows.T
    return products + np.diag(1e-11 * products.diagonal() + 1e-300)


def _orthonormal(rows: np.ndarray) -> np.ndarray:
    """Gram and Schmidt's basis of the rows."""
    return np.linalg.inv(np.linalg.cholesky(_products(rows))) @ rows
