"""Between a table's values and what a network reads and predicts.

A window holds each row's level and its change from the row before, both standardised; the target is the next change.
The change of a density is taken in logs: it is then the per-capita growth, and no forecast can make it negative.
"""

import sys
from typing import NamedTuple, Self

import numpy as np

# Variation below this share of a column's size is rounding error.
ROUNDING = 1e-12
# Inputs stop at this many deviations, so that lasting growth cannot overflow single precision.
LARGEST_INPUT = 1e6
# Stands for infinity, which a model file's JSON cannot hold.
NO_LIMIT = sys.float_info.max


class Coding(NamedTuple):
    """For each column: whether its changes are in logs, whether it stops at 0, its limit, means and deviations."""

    logged: np.ndarray
    floored: np.ndarray
    upper: np.ndarray
    level_mean: np.ndarray
    level_sd: np.ndarray
    change_mean: np.ndarray
    change_sd: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray, *, densities: bool, upper: float = NO_LIMIT) -> Self:
        """The coding of a training table. Counts are left out of logs, because they may reach 0 later."""
        logged = densities & (values > 0).all(axis=0) & (values != values.round()).any(axis=0)
        floored = densities & (values >= 0).all(axis=0) & ~logged
        limits = np.where((logged | floored) & (values <= upper).all(axis=0), upper, NO_LIMIT)
        states = _logs_where(logged, values)
        changes = np.diff(states, axis=0)
        level_sd, change_sd = _deviation(values, beside=values), _deviation(changes, beside=states)
        return cls(logged, floored, limits, values.mean(axis=0), level_sd, changes.mean(axis=0), change_sd)

    @property
    def ceiling(self) -> np.ndarray:
        """Each column's upper limit, or infinity."""
        return np.where(self.upper < NO_LIMIT, self.upper, np.inf)

    def windows(self, histories: np.ndarray) -> np.ndarray:
        """Histories (…, row, column) as inputs (…, row − 1, column, level and change)."""
        with np.errstate(over="ignore", invalid="ignore"):
            levels = (histories[..., 1:, :] - self.level_mean) * inverse(self.level_sd)
        return np.stack([levels, self.changes(histories)], axis=-1).clip(-LARGEST_INPUT, LARGEST_INPUT).astype("f4")

    def changes(self, histories: np.ndarray) -> np.ndarray:
        """The standardised change from each row to the next. One to or from a density of 0 counts as average."""
        with np.errstate(over="ignore", invalid="ignore"):
            changes = np.diff(_logs_where(self.logged, histories), axis=-2)
            return np.where(np.isfinite(changes), (changes - self.change_mean) * inverse(self.change_sd), 0)

    def advance(self, values: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """The values after standardised `changes` (…, step, column) are applied in turn to `values` (…, column)."""
        with np.errstate(over="ignore", invalid="ignore"):
            total = np.cumsum(changes * self.change_sd + self.change_mean, axis=-2)
            later = np.where(self.logged, values[..., None, :] * np.exp(total), values[..., None, :] + total)
        return later.clip(np.where(self.floored, 0, -np.inf), self.ceiling)

    def scaled_errors(self, predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Each row's mean absolute error in training deviations, over the columns that varied. A failure is inf."""
        with np.errstate(over="ignore", invalid="ignore"):
            errors = (np.abs(predicted - truth) * inverse(self.level_sd))[..., self.level_sd > 0].mean(axis=-1)
        return np.where(errors < 1e100, errors, np.inf)


def inverse(deviation: np.ndarray) -> np.ndarray:
    """1/deviation, and 0 for a column that never varied, which therefore plays no part."""
    return np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)


def histories_of(values: np.ndarray, rows: int) -> np.ndarray:
    """Every stretch of `rows` rows, as a view (stretch, row, column)."""
    return np.lib.stride_tricks.sliding_window_view(values, rows, axis=0).transpose(0, 2, 1)


def _logs_where(logged: np.ndarray, values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(logged, np.log(values), values)


def _deviation(values: np.ndarray, *, beside: np.ndarray) -> np.ndarray:
    deviation = values.std(axis=0)
    return np.where(deviation > ROUNDING * np.abs(beside).max(axis=0), deviation, 0)
