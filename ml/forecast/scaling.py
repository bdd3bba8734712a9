"""Between a table's values and what a regression or a network reads and predicts.

It reads standardised levels and changes, and predicts the next change. A change may be taken in logs, which makes it
a per-capita growth rate.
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
# Logs must raise the log-likelihood of held-out rows by this much.
EVIDENCE_FOR_LOGS = 3


class Scaling(NamedTuple):
    """For each column: whether its changes are in logs, whether it stops at 0, its limit, means and deviations."""

    logged: np.ndarray
    floored: np.ndarray
    upper: np.ndarray
    level_mean: np.ndarray
    level_sd: np.ndarray
    change_mean: np.ndarray
    change_sd: np.ndarray

    @classmethod
    def learn(
        cls,
        values: np.ndarray,
        *,
        logged: np.ndarray | bool = False,
        floored: np.ndarray | bool = False,
        upper: np.ndarray | float = NO_LIMIT,
    ) -> Self:
        """The scaling of a training table. Each option applies to those columns whose values allow it."""
        logged, floored = logged & (values > 0).all(axis=0), floored & (values >= 0).all(axis=0)
        limits = np.where((values <= upper).all(axis=0), upper, NO_LIMIT)
        states = logs_where(logged, values)
        changes = np.diff(states, axis=0)
        level_sd, change_sd = _deviation(values, beside=values), _deviation(changes, beside=states)
        return cls(logged, floored, limits, values.mean(axis=0), level_sd, changes.mean(axis=0), change_sd)

    @property
    def ceiling(self) -> np.ndarray:
        """Each column's upper limit, or infinity."""
        return np.where(self.upper < NO_LIMIT, self.upper, np.inf)

    def levels(self, values: np.ndarray) -> np.ndarray:
        """The values in training deviations from the training mean."""
        with np.errstate(over="ignore", invalid="ignore"):
            return (values - self.level_mean) * inverse(self.level_sd)

    def changes(self, histories: np.ndarray) -> np.ndarray:
        """The standardised change from each row to the next. One in logs to or from 0 counts as average."""
        with np.errstate(over="ignore", invalid="ignore"):
            changes = np.diff(logs_where(self.logged, histories), axis=-2)
            return np.where(np.isfinite(changes), (changes - self.change_mean) * inverse(self.change_sd), 0)

    def advance(self, values: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """The values after one standardised change, whatever the bounds."""
        with np.errstate(over="ignore", invalid="ignore"):
            return shifted(self.logged, values, changes * self.change_sd + self.change_mean)

    def bounded(self, values: np.ndarray) -> np.ndarray:
        """The values, held within each column's bounds."""
        return values.clip(np.where(self.floored, 0, -np.inf), self.ceiling)

    def scaled_errors(self, predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Each row's mean absolute error in training deviations, over the columns that varied. A failure is inf."""
        with np.errstate(over="ignore", invalid="ignore"):
            errors = (np.abs(predicted - truth) * inverse(self.level_sd))[..., self.level_sd > 0].mean(axis=-1)
        return np.where(errors < 1e100, errors, np.inf)


def logs_predict_better(values: np.ndarray) -> np.ndarray:
    """For each column, whether a simple rule from the first half of the rows predicts the rest clearly better in logs.

    The rule is a steady change, or one that is linear in the levels, whichever does better. Counts are left out of
    logs, because they may reach 0 later.
    """
    half, misfit = len(values) // 2, []
    for logged in (False, (values != values.round()).any(axis=0)):
        scaling = Scaling.learn(values, logged=logged)
        design = np.column_stack([scaling.levels(values[:-1]), np.ones(len(values) - 1)])
        changes = scaling.changes(values)
        errors = (changes - design @ np.linalg.lstsq(design[:half], changes[:half], rcond=1e-8)[0])[half:]
        # An error in logs is a share of the value, so the typical value turns it back into the column's units.
        size = np.where(scaling.logged, logs_where(scaling.logged, values[half + 1 :]).mean(axis=0), 0)
        spread = np.minimum(errors.std(axis=0), changes[half:].std(axis=0))
        misfit.append(np.log(np.maximum(spread, ROUNDING) * scaling.change_sd + 1e-300) + size)
    return scaling.logged & ((len(values) - half) * (misfit[0] - misfit[1]) > EVIDENCE_FOR_LOGS)


def inverse(deviation: np.ndarray) -> np.ndarray:
    """1/deviation, and 0 for a column that never varied, which therefore plays no part."""
    return np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)


def histories_of(values: np.ndarray, rows: int) -> np.ndarray:
    """Every stretch of `rows` rows, as a view (stretch, row, column)."""
    return np.lib.stride_tricks.sliding_window_view(values, rows, axis=0).transpose(0, 2, 1)


def logs_where(logged: np.ndarray, values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(logged, np.log(values), values)


def shifted(logged: np.ndarray, values: np.ndarray, by: np.ndarray) -> np.ndarray:
    """The values after a change, which is in logs for the `logged` columns."""
    return np.where(logged, values * np.exp(by * logged), values + by)


def _deviation(values: np.ndarray, *, beside: np.ndarray) -> np.ndarray:
    deviation = values.std(axis=0)
    return np.where(deviation > ROUNDING * np.abs(beside).max(axis=0), deviation, 0)
