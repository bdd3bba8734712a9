"""Weighing methods by a backtest, and forecasting with their weighted mean."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tipwatch.ml.forecast.identities import Identities
from tipwatch.ml.forecast.methods.baselines import LastValue
from tipwatch.ml.forecast.methods.protocol import Entrant, Method, Trial

# Forecasts from neighbouring starts share most of their errors, so this many held-out rows count as one test.
ROWS_A_TEST, MOST_TESTS = 5, 60
LEAST_WEIGHT = 0.05


@dataclass(frozen=True)
class Blend:
    """Methods by name, and their `weights` (method, column).

    Where a method has no forecast, the others share its weight. If none can even start, as when a series has left
    all that they were fitted on, ETS stands in. Columns are weighed apart, so a forecast is then moved to the nearest
    values that keep the `identities`.
    """

    methods: Mapping[str, Method]
    weights: np.ndarray
    identities: Identities | None = None

    def predict(self, values: np.ndarray, first: int) -> np.ndarray:
        return self._mean(lambda method: method.predict(values, first)[:, None])[:, 0]

    def forecast(self, values: np.ndarray, starts: np.ndarray, steps: int) -> np.ndarray:
        return self._mean(lambda method: method.forecast(values, starts, steps))

    def simulate(
        self, values: np.ndarray, steps: int, *, paths: int, unseen: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Each method gives its share of the paths, so the band widens where the methods disagree."""
        # That the last value forecast well does not make a series a random walk. ETS draws one as far as it is likely.
        drawn = {
            name: self.methods.get("ETS", one) if name == "last value" else one for name, one in self.methods.items()
        }
        weights, futures = Blend(drawn, self.weights)._called(
            lambda one: one.simulate(values, steps, paths=paths, unseen=unseen, rng=rng)
        )
        shares = weights[:, None] * np.isfinite(futures[:, :, 0])
        followed = (shares.cumsum(axis=0) > shares.sum(axis=0) * (np.arange(paths)[:, None] + 0.5) / paths).argmax(0)
        return np.take_along_axis(futures, followed[None, :, None], axis=0)[0]

    def plain(self) -> dict[str, Any]:
        return {name: [type(method).__name__, method.plain()] for name, method in self.methods.items()}

    def _mean(self, call: Callable[[Method], np.ndarray]) -> np.ndarray:
        weights, paths = self._called(call)
        shares = weights[:, None, None] * np.isfinite(paths)
        with np.errstate(invalid="ignore", over="ignore"):
            mean = (np.where(shares > 0, paths, 0) * (shares / shares.sum(axis=0))).sum(axis=0)
            return mean if self.identities is None else self.identities.restored(mean)

    def _called(self, call: Callable[[Method], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the paths (method, path, step, column) of the methods that have a say."""
        used = self.weights.any(axis=1)
        weights = self.weights[used]
        paths = np.stack([call(method) for method, wanted in zip(self.methods.values(), used, strict=True) if wanted])
        stuck = ~(np.isfinite(paths[:, :, 0]) & (weights[:, None] > 0)).any(axis=0)
        if stuck.any():
            spare = np.where(stuck[:, None], call(self.methods.get("ETS", LastValue())), np.nan)
            return np.vstack([weights, np.ones(len(weights.T))]), np.concatenate([paths, spare[None]])
        return weights, paths


def weigh(trial: Trial, entrants: Mapping[str, Entrant]) -> tuple[np.ndarray, np.ndarray]:
    """The weights (method, column), and the backtest's errors that gave them.

    The odds fall with a power of the error, as a likelihood does. So a clear winner stands alone, and methods that
    the held-out rows cannot tell apart are blended.
    """
    losses = np.array([trial.loss(entrant.early) for entrant in entrants.values()])
    priors = np.array([np.broadcast_to(entrant.prior, losses.shape[1]) for entrant in entrants.values()])
    scores = priors - min(MOST_TESTS, trial.held_out / ROWS_A_TEST) * losses
    odds = np.exp(scores - scores.max(axis=0))
    odds[odds < LEAST_WEIGHT * odds.sum(axis=0)] = 0
    return odds / odds.sum(axis=0), np.where(np.isfinite(priors), np.exp(losses), np.nan)
