"""The state-space model's parameters, and their fit by restricted maximum likelihood."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tipwatch.ews.recovery.kalman import innovations
from tipwatch.ews.recovery.level import Level
from tipwatch.ews.recovery.scale import growth_of, local_scale

# The parameters are constant within each of this many equal stretches of time.
BLOCKS = 32
PLACES = (np.arange(BLOCKS) + 0.5) / BLOCKS - 0.5
# SIZE is the log variance of the innovations, and ERROR the share of it that is measurement error. ERROR_TREND is how
# far that share follows the local scale. MEMORY is followed by the coefficients of its change over time.
SIZE, SIZE_TREND, ERROR, ERROR_TREND, ANGLE, ANGLE_TREND, MEMORY, SLOPE = range(8)
MOST_SHAPES = 4
LOWEST = np.array([-20, -20, 0, 0, 0, -2, -1.05, *[-3] * MOST_SHAPES])
HIGHEST = np.array([20, 20, 0.95, 1.2, np.pi, 2, 1.05, *[3] * MOST_SHAPES])
BEND = 0.05
NUDGE, SETTLED, MOST_ROUNDS = 1e-6, 0.01, 25

type Course = Callable[[np.ndarray, np.ndarray], np.ndarray]


def polynomial_course(parameters: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The memory at `places` from -½ to ½, as (place, set of parameters)."""
    return shapes(places) @ parameters[MEMORY:]


def shapes(places: np.ndarray) -> np.ndarray:
    """The Legendre polynomials that the memory is made of, scaled so that SLOPE is its change from start to end."""
    return _BLOCK_SHAPES if places is PLACES else np.polynomial.legendre.legvander(2 * places, MOST_SHAPES) * _HALVED


_HALVED = np.r_[1, np.full(MOST_SHAPES, 0.5)]
_BLOCK_SHAPES = np.polynomial.legendre.legvander(2 * PLACES, MOST_SHAPES) * _HALVED


class Fit(NamedTuple):
    """Parameters, and at them the deviance, the standardised innovations, and what the `free` ones' errors need."""

    parameters: np.ndarray
    free: tuple[int, ...]
    deviance: float
    shocks: np.ndarray
    score: np.ndarray
    information: np.ndarray
    terms: np.ndarray  # (point, free parameter): each point's part of the score

    def movable(self) -> np.ndarray:
        """Which free parameters are not pressed against a bound."""
        at = self.parameters[list(self.free)]
        low, high = LOWEST[list(self.free)], HIGHEST[list(self.free)]
        return ~((at <= low) & (self.score <= 0) | (at >= high) & (self.score >= 0))

    def covariance(self) -> np.ndarray:
        """Of the free parameters, if the model is right."""
        moving = self.movable()
        return np.linalg.inv(self.information * np.outer(moving, moving) + np.diag(1e-3 + 1e12 * ~moving))


@dataclass(frozen=True)
class Fluctuations:
    """The residuals about the level, with the local `scale` of their shocks, at `times` that count usual steps."""

    times: np.ndarray
    residuals: np.ndarray
    scale: np.ndarray
    leverage: np.ndarray
    course: Course = polynomial_course

    @classmethod
    def about(cls, level: Level) -> Self:
        """What the level leaves."""
        return cls(level.times, level.residuals, level.noise.scale, level.leverage())

    @cached_property
    def steps(self) -> np.ndarray:
        """The time that leads up to each point."""
        return np.diff(self.times, prepend=-1)

    @cached_property
    def whole_steps(self) -> bool:
        """Whether the times lie on a grid."""
        return bool((self.times % 1 == 0).all())

    @cached_property
    def growth(self) -> float:
        """The change in the log variance of the shocks from start to end, along its straight line."""
        return growth_of(self.scale)

    @cached_property
    def _blocks(self) -> np.ndarray:
        return np.minimum((self.times * (BLOCKS / self.times[-1])).astype(np.int64), BLOCKS - 1)

    @cached_property
    def _by_block(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The least variance of the shocks over each block's, the trend's leverage in it, and its mean step."""
        counts = np.bincount(self._blocks, minlength=BLOCKS)
        variance = np.interp(PLACES, self.times / self.times[-1] - 0.5, self.scale) ** 2
        leverage, spans = (np.bincount(self._blocks, each, BLOCKS) for each in (self.leverage, self.steps))
        return (variance.min() / variance)[:, None], leverage, (spans / np.maximum(counts, 1))[:, None]

    def rescaled(self, shocks: np.ndarray) -> Self:
        """With the scale that leaves these innovations at a steady size."""
        return replace(self, scale=self.scale * local_scale(shocks))

    def fit(self, start: np.ndarray, free: Sequence[int]) -> Fit:
        """The best values of the `free` parameters, by Fisher scoring within their bounds."""
        free = tuple(free)
        best, moved, stride = self.at(start, free), list(free), 1.0
        for _ in range(MOST_ROUNDS):
            move = best.covariance() @ best.score
            if stride * (move @ best.score) < SETTLED:
                break
            trial = best.parameters.copy()
            trial[moved] += stride * move
            found = self.at(trial.clip(LOWEST, HIGHEST), free)
            best, stride = (found, min(1, 2 * stride)) if found.deviance < best.deviance else (best, stride / 3)
        return best

    def at(self, parameters: np.ndarray, free: tuple[int, ...]) -> Fit:
        """The fit as it stands at these parameters."""
        sets = np.repeat(parameters[:, None], 1 + len(free), axis=1)
        sets[free, range(1, 1 + len(free))] += NUDGE
        model = self._model(sets)
        misses, spreads = innovations(self.residuals / self.scale, self.steps, self._blocks, model, self.whole_steps)
        root = np.sqrt(spreads[:, :1])
        shocks = misses[:, :1] / root
        shifts = (misses[:, :1] - misses[:, 1:]) / (root * NUDGE)
        widenings = (spreads[:, 1:] - spreads[:, :1]) / (spreads[:, :1] * NUDGE)
        terms = shocks * shifts + (shocks**2 - 1) / 2 * widenings
        restored = self._taken_by_trend(model)
        deviance = 2 * (np.log(root).sum() - restored[0]) + shocks[:, 0] @ shocks[:, 0]
        score = np.ones(len(terms)) @ terms + (restored[1:] - restored[0]) / NUDGE
        information = shifts.T @ shifts + widenings.T @ widenings / 2
        return Fit(parameters, free, deviance, shocks[:, 0], score, information, terms)

    def possible(self, memory: np.ndarray) -> np.ndarray:
        """Between whole steps a memory must be positive, so there it bends toward zero and never crosses."""
        return memory if self.whole_steps else (memory + np.hypot(memory, BEND)) / 2

    def _model(self, sets: np.ndarray) -> np.ndarray:
        memory = self.possible(self.course(sets, PLACES))
        size = np.exp(sets[SIZE] + PLACES[:, None] * sets[SIZE_TREND])
        squared = np.minimum(memory**2, 1)
        share = self._error_share(sets, squared)
        shock = size * (1 - share) * (1 - squared * share)
        return np.array([memory, sets[ANGLE] + PLACES[:, None] * sets[ANGLE_TREND], shock, size * share])

    def _error_share(self, sets: np.ndarray, squared_memory: np.ndarray) -> np.ndarray:
        """The share of error falls as the noise grows, if the process makes it grow, or shrinks, if the errors do."""
        if not sets[ERROR_TREND].any():
            return sets[ERROR]
        quietness = self._by_block[0] ** sets[ERROR_TREND]
        if self.growth > 0:
            falling = sets[ERROR] / (sets[ERROR] + (1 - sets[ERROR]) / quietness**2)
            return np.maximum(falling, sets[ERROR] * self._by_block[0] ** HIGHEST[ERROR_TREND])  # as steady errors do
        process = (1 - sets[ERROR]) * (1 - squared_memory * sets[ERROR]) * quietness
        root = np.sqrt((1 - squared_memory) ** 2 + 4 * squared_memory * process)
        return 2 * (1 - process) / (1 + squared_memory + root)

    def _taken_by_trend(self, model: np.ndarray) -> np.ndarray:
        """The restricted likelihood's extra term: half the log power at the slow frequencies that the trend took."""
        memory, angle, shock, error = model
        _, leverage, step = self._by_block
        slow = np.pi * leverage.sum() / (np.sqrt(3) * self.times[-1])
        distance = (1 - memory) ** 2 + np.abs(memory) * slow**2 + 2 * memory * (1 - np.cos(angle))
        return leverage @ np.log(shock / np.abs(distance) + error * step) / 2
