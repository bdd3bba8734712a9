"""What a forecasting method offers, and the backtest that compares methods."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from tipwatch.ml.forecast.scaling import ROUNDING, Scaling, inverse

MOST_STARTS, MOST_STEPS = 32, 100
# A forecast that is lost, or further off than this many deviations, counts as that far off.
WORST_ERROR = 10


class Method(Protocol):
    """A fitted method. `values` is a table (row, column), and whatever cannot be forecast from it is NaN."""

    def predict(self, values: np.ndarray, first: int) -> np.ndarray:
        """Each row from `first` on, from the rows before it."""

    def forecast(self, values: np.ndarray, starts: np.ndarray, steps: int) -> np.ndarray:
        """The rows (start, step, column) from each start on, from the rows before that start."""

    def simulate(
        self, values: np.ndarray, steps: int, *, paths: int, unseen: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Futures (path, step, column) drawn after `values`, whose last `unseen` rows were not trained on."""

    def plain(self) -> dict[str, Any]:
        """Itself, in the types of a model file."""


class Entrant(NamedTuple):
    """A method as fitted without the held-out rows and with them, and by column the log of its prior odds."""

    early: Method
    final: Method
    prior: np.ndarray | float = 0.0


@dataclass(frozen=True)
class Trial:
    """A training table whose rows from `split` on are held out, to be forecast from many starts."""

    values: np.ndarray
    split: int
    scaling: Scaling

    @property
    def held_out(self) -> int:
        return len(self.values) - self.split

    @property
    def steps(self) -> int:
        return min(MOST_STEPS, self.held_out // 2)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.unique(np.linspace(self.split, len(self.values) - 1 - self.steps // 2, MOST_STARTS).astype(int))

    def loss(self, method: Method) -> np.ndarray:
        """By column, the log of the method's error."""
        return self.loss_of(self.scaling.bounded(method.forecast(self.values, self.starts, self.steps)), self.starts)

    def loss_of(self, paths: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The log of the mean absolute error of `paths` (…, start, step, column), averaged over the steps.

        Step h has the weight 1/h, so each doubling of the horizon counts alike.
        """
        steps = np.arange(paths.shape[-2])
        rows = starts[:, None] + steps
        known = (rows < len(self.values))[..., None]
        with np.errstate(over="ignore", invalid="ignore"):
            errors = np.abs(paths - self.values.take(rows, axis=0, mode="clip")) * inverse(self.scaling.level_sd)
        means = (np.fmin(errors, WORST_ERROR) * known).sum(axis=-3) / known.sum(axis=0)
        return np.average(np.log(means + ROUNDING), axis=-2, weights=1 / (1 + steps))
