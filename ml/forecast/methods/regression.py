"""A regression of the next change on features of the last rows. Polynomials, kernels and networks are all this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from tipwatch.ml.forecast.methods.closed_loop import closed_loop, runs_away
from tipwatch.ml.forecast.methods.shocks import draw_shocks
from tipwatch.ml.forecast.scaling import Scaling, histories_of

MOST_RESIDUALS = 5000
ROWS_A_CALL = 2048


class Features(Protocol):
    """Features (history, feature) of `reads` rows of standardised levels and of the changes between them."""

    @property
    def reads(self) -> int: ...

    def __call__(self, levels: np.ndarray, changes: np.ndarray) -> np.ndarray: ...


def features_of(features: Features, scaling: Scaling, histories: np.ndarray) -> np.ndarray:
    """The features of each of `histories` (history, row, column)."""
    parts = np.array_split(histories, 1 + len(histories) // ROWS_A_CALL)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.concatenate([features(scaling.levels(part), scaling.changes(part)) for part in parts])


@dataclass(frozen=True)
class Regression:
    """A fitted regression.

    Attributes:
        weights: (feature, column), or one such matrix for each path of a trial.
        residuals: The standardised one-step errors on held-out rows.
        largest_change: The largest standardised change in training.
        trusted: The lowest and highest value of each column beyond which a path counts as lost, if there are any.
    """

    features: Features
    scaling: Scaling
    weights: np.ndarray
    residuals: np.ndarray
    largest_change: float
    trained_rows: int
    trusted: np.ndarray | None = None

    def predict(self, values: np.ndarray, first: int) -> np.ndarray:
        reads, predicted = self.features.reads, np.full(values.shape, np.nan)
        if (start := max(first, reads)) < len(values):
            histories = histories_of(values[start - reads : -1], reads)
            rows = self.scaling.advance(histories[:, -1], self.next_changes(histories))
            predicted[start:] = np.where(self._unusable(histories)[:, None], np.nan, rows)
        return predicted[first:]

    def forecast(self, values: np.ndarray, starts: np.ndarray, steps: int) -> np.ndarray:
        return self.paths(self.histories(values, starts), steps)

    def simulate(
        self, values: np.ndarray, steps: int, *, paths: int, unseen: int, rng: np.random.Generator
    ) -> np.ndarray:
        futures = simulate_regressions([self], values, steps, paths=paths, unseen=unseen, rng=rng)
        return self.without_lost(futures, values, rng)

    def plain(self) -> dict[str, Any]:
        return {**vars(self), "features": vars(self.features)}

    def histories(self, values: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The rows that it reads before each start, NaN where there are too few."""
        rows = starts[:, None] + np.arange(-self.features.reads, 0)
        return np.where(rows[..., None] < 0, np.nan, values[rows.clip(0)])

    def next_changes(self, histories: np.ndarray) -> np.ndarray:
        parts = np.array_split(histories, 1 + len(histories) // ROWS_A_CALL)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.concatenate([features_of(self.features, self.scaling, part) @ self.weights for part in parts])

    def paths(self, histories: np.ndarray, steps: int, shocks: np.ndarray | None = None) -> np.ndarray:
        """The closed loop (path, step, column) after each history, NaN from where it runs away."""

        def rule(levels: np.ndarray, changes: np.ndarray) -> np.ndarray:
            features = self.features(levels, changes)
            return features @ self.weights if self.weights.ndim == 2 else (features[:, None] @ self.weights)[:, 0]

        paths = closed_loop(rule, self.scaling, histories, steps, shocks)
        lost = runs_away(self.scaling, histories, paths, self.largest_change) | self._untrusted(paths)
        lost[:, 0] |= self._unusable(histories)
        paths[np.logical_or.accumulate(lost, axis=1)] = np.nan
        return paths

    def without_lost(self, futures: np.ndarray, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Noise can knock a path off an attractor. All that is known of it then is where the series tends to be."""
        if self.trusted is not None:
            lost = np.isnan(futures).any(axis=-1) & np.isfinite(futures[:, :1]).all(axis=-1)
            futures[lost] = rng.choice(values[-MOST_RESIDUALS:], lost.sum())
        return futures

    def latest_errors(self, values: np.ndarray, unseen: int) -> np.ndarray:
        """The held-out errors, of which those on the last `unseen` rows replace the oldest."""
        # Their mean is gone from the final weights, which were solved with the held-out rows too.
        errors, reads = self.residuals - self.residuals.mean(axis=0), self.features.reads
        values = values[-min(unseen, len(errors)) - reads :]
        if len(values) <= reads:
            return errors
        expected = self.next_changes(histories_of(values[:-1], reads))
        return np.vstack([errors, self.scaling.changes(values)[reads - 1 :] - expected])[-len(errors) :]

    def _untrusted(self, rows: np.ndarray) -> np.ndarray:
        low, high = (-np.inf, np.inf) if self.trusted is None else self.trusted
        return ((rows < low) | (rows > high)).any(axis=-1)

    def _unusable(self, histories: np.ndarray) -> np.ndarray:
        return (self._untrusted(histories) | ((histories < 0) & self.scaling.logged).any(axis=-1)).any(axis=-1)


def simulate_regressions(
    models: Sequence[Regression], values: np.ndarray, steps: int, *, paths: int, unseen: int, rng: np.random.Generator
) -> np.ndarray:
    """Futures disturbed by the latest errors. Each follows one of the models, more often one that erred less."""
    errors = np.nan_to_num([model.latest_errors(values, unseen) for model in models])
    with np.errstate(over="ignore", invalid="ignore"):
        skill = 1 / (np.mean(errors**2, axis=(1, 2)).clip(1e-300, 1e300))
        followed = np.searchsorted(np.cumsum(skill / skill.sum()), (np.arange(paths) + 0.5) / paths)
        shocks = draw_shocks(errors, followed, steps, models[0].trained_rows, rng)
    futures = np.empty_like(shocks)
    for number in np.unique(followed):
        model, own = models[number], followed == number
        futures[own] = model.paths(model.histories(values, np.full(own.sum(), len(values))), steps, shocks[own])
    return futures
