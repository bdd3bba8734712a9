"""The two simplest methods: repeating the last value, and a vector autoregression."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tipwatch.ml.forecast.scaling import Scaling, histories_of

REMEMBERED_CHANGES = 200


@dataclass(frozen=True)
class LastValue:
    """A random walk."""

    def predict(self, values: np.ndarray, first: int) -> np.ndarray:
        return values[first - 1 : -1]

    def forecast(self, values: np.ndarray, starts: np.ndarray, steps: int) -> np.ndarray:
        return np.repeat(values[starts - 1, None], steps, axis=1)

    def simulate(
        self, values: np.ndarray, steps: int, *, paths: int, unseen: int, rng: np.random.Generator
    ) -> np.ndarray:
        changes = np.diff(values[-REMEMBERED_CHANGES:], axis=0)
        return values[-1] + rng.choice(np.vstack([changes, -changes]), (paths, steps)).cumsum(axis=1)

    def plain(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class Var:
    """`weights` apply to standardised values, and have a row for each lag and column, oldest first, then the bias."""

    weights: np.ndarray
    scaling: Scaling

    @classmethod
    def fit(cls, values: np.ndarray, scaling: Scaling, *, split: int, longest: int) -> Var:
        """The order, up to `longest`, that best predicts the rows from `split` on, refitted on all rows."""

        def fitted(order: int, rows: np.ndarray) -> Var:
            levels = scaling.levels(rows)
            lagged = histories_of(levels[:-1], order).reshape(len(levels) - order, -1)
            design = np.column_stack([lagged, np.ones(len(lagged))])
            return cls(np.linalg.lstsq(design, levels[order:], rcond=1e-15)[0], scaling)

        def error(order: int) -> float:
            return scaling.scaled_errors(fitted(order, values[:split]).predict(values, split), values[split:]).mean()

        orders = range(1, max(1, min(longest, (split - 2) // (values.shape[1] + 1))) + 1)
        return fitted(min(orders, key=error), values)

    def predict(self, values: np.ndarray, first: int) -> np.ndarray:
        return self.forecast(values, np.arange(first, len(values)), 1)[:, 0]

    def forecast(self, values: np.ndarray, starts: np.ndarray, steps: int) -> np.ndarray:
        order = (len(self.weights) - 1) // values.shape[1]
        levels = np.empty((len(starts), order + steps, values.shape[1]))
        levels[:, :order] = self.scaling.levels(histories_of(values, order)[starts - order])
        with np.errstate(over="ignore", invalid="ignore"):
            for step in range(steps):
                lagged = levels[:, step : order + step].reshape(len(levels), -1)
                levels[:, order + step] = lagged @ self.weights[:-1] + self.weights[-1]
            return levels[:, order:] * self.scaling.level_sd + self.scaling.level_mean
