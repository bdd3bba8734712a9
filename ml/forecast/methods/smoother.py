"""Exponential smoothing (ETS) of one column: a level, a slope, a part that fades, and a season.

Rather than fit one model, it averages a grid of them by how well each predicted the series a step at a time. So a
doubt about the trend widens the band, where a single choice would hide it.
"""

import itertools
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tipwatch.ml.forecast.methods.kalman import kalman_filter
from tipwatch.ml.forecast.methods.seasons import LONGEST_PERIOD, Season, find_season

USUAL_MEMORY, LONGEST_MEMORY = 500, 3 * LONGEST_PERIOD
MOST_KEPT, UNKNOWN_LEVEL = 24, 1e6
SEASON_GAINS = (0, 0.05, 0.2)
# How fast old errors may be forgotten in the estimate of the noise.
DISCOUNTS = (1, 0.98, 0.95, 0.9)
# A model's columns: the gains of the level, slope, fading part and season, the share of the fading part that stays,
# and the prior variances of the slope and the season.
ALPHA, BETA, DELTA, GAMMA, PHI, SLOPE_PRIOR, SEASON_PRIOR = range(7)


class Filtered(NamedTuple):
    """By model: the states at the starts, their last covariances, and each row's prediction, variance and error."""

    states: np.ndarray
    covariances: np.ndarray
    predictions: np.ndarray
    variances: np.ndarray
    errors: np.ndarray

    def log_likelihoods(self) -> np.ndarray:
        """Of all rows but the first, with the noise's variance at its best value."""
        squares = np.mean(self.errors[:, 1:] ** 2, axis=1) + 1e-300
        return -((self.errors.shape[1] - 1) * np.log(squares) + np.log(self.variances[:, 1:]).sum(axis=1)) / 2


@dataclass(frozen=True)
class Smoother:
    """The models of one column, with their weights, and the log-likelihood of their average."""

    models: np.ndarray
    weights: np.ndarray
    season: Season = Season(1, 0)  # noqa: RUF009 (a tuple)
    evidence: float = 0.0

    @classmethod
    def fit(cls, series: np.ndarray) -> Smoother:
        recent = series[-USUAL_MEMORY:]
        plain = cls(*_grid()).updated(recent)
        if (season := find_season(series := series[-LONGEST_MEMORY:])) is None:
            return plain
        waves = season.waves(len(series))
        amplitudes = np.linalg.lstsq(np.diff(waves, axis=0), np.diff(series), rcond=1e-6)[0]
        adjusted = (series - waves @ amplitudes)[-USUAL_MEMORY:]
        shapes = cls(*_grid()).updated(adjusted)
        models = np.repeat(shapes.models, len(SEASON_GAINS), axis=0)
        models[:, GAMMA] = np.resize(SEASON_GAINS, len(models))
        models[:, SEASON_PRIOR] = min(np.mean(amplitudes**2) / (np.diff(adjusted).var() / 2 + 1e-300), UNKNOWN_LEVEL)
        seasonal = cls(models, np.full(len(models), 1 / len(models)), season)
        compared = series[-seasonal.memory :]
        seasonal = seasonal.updated(compared)
        # The period was searched for, which costs as much as a fitted number.
        return seasonal if seasonal.evidence > plain.updated(compared).evidence + np.log(len(series)) else plain

    @property
    def memory(self) -> int:
        """The rows before a forecast that it reads."""
        return max(USUAL_MEMORY, int(3 * self.season.period))

    def updated(self, series: np.ndarray) -> Smoother:
        """The likeliest models given the series, with their posterior weights."""
        scores = np.nan_to_num(np.log(self.weights) + self.filter(series).log_likelihoods(), nan=-np.inf)
        best = np.argsort(-scores)[:MOST_KEPT]
        odds = np.exp(scores[best] - scores.max())
        best, odds = best[odds > 1e-3], odds[odds > 1e-3]
        evidence = float(np.logaddexp.reduce(scores))
        return replace(self, models=self.models[best], weights=odds / odds.sum(), evidence=evidence)

    def filter(self, series: np.ndarray, starts: np.ndarray | None = None) -> Filtered:
        """Run the models through the series. By default the states kept are those after its end."""
        own, cross, partner, observed, gains = self._system()
        count, size = own.shape
        starts = np.array([len(series)]) if starts is None else starts
        slots = np.full(len(series) + 1, len(starts))
        slots[starts] = np.arange(len(starts))
        prior = np.repeat(self.models[:, [SEASON_PRIOR]], size, axis=1)
        prior[:, 0], prior[:, 1] = UNKNOWN_LEVEL, self.models[:, SLOPE_PRIOR]
        prior[:, 2] = self.models[:, DELTA] ** 2 / (1 - self.models[:, PHI] ** 2)
        states, covariances = np.zeros((count, len(starts) + 1, size)), prior[..., None] * np.eye(size)
        predictions, variances = np.empty((2, count, len(series)))
        centred, work = series - series[0], np.empty((size + 3, size))
        kalman_filter(
            centred, own, cross, partner, observed, gains, slots, states, covariances, predictions, variances, work
        )
        states[..., 0] += series[0]
        errors = (centred - predictions) / np.sqrt(variances)
        return Filtered(states[:, slots[starts]], covariances, predictions + series[0], variances, errors)

    def predict(self, series: np.ndarray, first: int) -> np.ndarray:
        skipped = max(0, first - self.memory)
        return self.weights @ self.filter(series[skipped:]).predictions[:, first - skipped :]

    def forecast(self, series: np.ndarray, starts: np.ndarray, steps: int) -> np.ndarray:
        skipped = max(0, starts.min() - self.memory)
        states = self.filter(series[skipped : starts.max()], starts - skipped).states
        own, cross, partner, observed, _ = self._system()
        paths = np.empty((len(starts), steps))
        for step in range(steps):
            paths[:, step] = self.weights @ (states @ observed)
            states = own[:, None] * states + cross * states[..., partner]
        return paths

    def simulate(self, series: np.ndarray, steps: int, paths: int, rng: np.random.Generator) -> np.ndarray:
        filtered = self.filter(series[-self.memory :])
        if not np.isfinite(filtered.errors).all():
            return np.full((paths, steps), np.nan)
        own, cross, partner, observed, gains = self._system()
        chosen = rng.choice(len(self.weights), paths, p=self.weights)
        noise = _Noise.of(filtered.errors[self.weights.argmax(), 1:])
        sizes = np.sqrt(np.mean(filtered.errors[:, 1:] ** 2, axis=1)) + 1e-300
        deviations = noise.deviations(paths, rng) * (sizes / sizes[self.weights.argmax()])[chosen]
        spreads, axes = np.linalg.eigh(filtered.covariances)
        doubts = (axes * np.sqrt(spreads.clip(0))[:, None])[chosen] @ rng.normal(size=(paths, len(observed), 1))
        states = filtered.states[chosen, 0] + deviations[:, None] * doubts[..., 0]
        futures, own, gains = deviations[:, None] * rng.choice(noise.shapes, (paths, steps)), own[chosen], gains[chosen]
        for step in range(steps):
            expected = states @ observed
            states = own * states + cross * states[:, partner] + gains * futures[:, [step]]
            futures[:, step] += expected
        return futures

    def _system(self) -> tuple[np.ndarray, ...]:
        """The matrices of `kalman_filter`. The states are the level, slope, fading part, and two for each harmonic."""
        period, harmonics = self.season
        turns = np.repeat(2 * np.pi * np.arange(1, harmonics + 1) / period, 2)
        first, signs = np.resize([1.0, 0.0], len(turns)), np.resize([1, -1], len(turns))
        own = np.tile(np.r_[1, 1, 0, np.cos(turns)], (len(self.models), 1))
        own[:, 2] = self.models[:, PHI]
        # An error moves the season's value for this phase, which the harmonics then carry a step further.
        carried = np.where(first, np.cos(turns), -np.sin(turns)) * 2 / period
        gains = np.column_stack([self.models[:, [ALPHA, BETA, DELTA]], self.models[:, [GAMMA]] * carried])
        partner = np.r_[1, 1, 2, 3 + np.arange(len(turns)) + signs]
        cross, observed = np.r_[1, 0, 0, signs * np.sin(turns)], np.r_[1, 0, 1, first]
        return own, cross, partner, observed, np.ascontiguousarray(gains)


class _Noise(NamedTuple):
    """The present variance of the errors, its degrees of freedom, and the errors in their own time's deviations."""

    variance: float
    freedom: float
    shapes: np.ndarray

    @classmethod
    def of(cls, errors: np.ndarray) -> _Noise:
        squares, count, options = errors**2 + 1e-300, len(errors), []
        for discount in DISCOUNTS:
            # Each variance is that of the errors before it, after three that are taken to be average.
            fading = discount ** np.arange(count + 3, dtype=float)
            sums = np.convolve(np.r_[np.full(3, squares.mean()), squares], fading)[2 : count + 3]
            variances = sums / fading.cumsum()[2:]
            misfit = np.sum(squares / variances[:-1] + np.log(variances[:-1])) + 4 * (discount < 1)
            shapes = errors / np.sqrt(variances[1:]) if discount < 1 else errors
            shapes = (shapes - shapes.mean()) / (shapes.std() + 1e-300)
            options.append((misfit, cls(variances[-1], fading.sum() ** 2 / (fading @ fading), shapes)))
        return min(options, key=lambda option: option[0])[1]

    def deviations(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.sqrt(self.variance * self.freedom / rng.chisquare(self.freedom, count))


def _grid() -> tuple[np.ndarray, np.ndarray]:
    """The models without a season, and prior weights that are shared out between their families."""

    def damped(alpha: float, beta: float, phi: float) -> tuple[float, float, float, float]:
        # A damped trend moves the level for good, less a part that fades.
        lasting = alpha * beta * phi / (1 - phi)
        return alpha + lasting, 0, -lasting * phi, phi

    any_slope, some_slope = {0: 0.6, 0.02: 0.2, 1: 0.15, 1e5: 0.05}, {1: 0.8, 1e5: 0.2}
    product = itertools.product
    families: list[tuple[float, list[Any], dict[Any, float]]] = [
        (0.15, [(0, 0, 0, 0)], any_slope),
        (0.2, [(1, 0, 0, 0)], any_slope),
        (0.2, [(alpha, 0, 0, 0) for alpha in (0.04, 0.1, 0.18, 0.3, 0.45, 0.62, 0.8, 1.25)], any_slope),
        (0.1, [(a, a * b, 0, 0) for a, b in product((0.1, 0.3, 0.6, 1), (0.02, 0.08, 0.3, 0.9))], some_slope),
        (0.2, [damped(*one) for one in product((0.25, 0.55, 1), (0.1, 0.35, 0.9), (0.6, 0.85, 0.95))], any_slope),
        # These return to a level, or to a line, as an AR(1) does.
        (0.15, [(a, 0, (p - a) * d, p) for a, d, p in product((0, 0.1), (0.5, 1), (0.3, 0.55, 0.75, 0.9))], any_slope),
    ]
    rows = [
        (alpha, beta, delta, 0, phi, slope, 0, share * chance / len(shapes))
        for share, shapes, slopes in families
        for (alpha, beta, delta, phi), (slope, chance) in product(shapes, slopes.items())
    ]
    return np.array(rows)[:, :-1], np.array(rows)[:, -1]
