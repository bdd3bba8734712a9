"""Exponential smoothing (ETS) as a forecasting method: of a table's values, or of their logarithms."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tipwatch.ml.forecast.methods.protocol import Entrant, Trial
from tipwatch.ml.forecast.methods.seasons import Season
from tipwatch.ml.forecast.methods.smoother import USUAL_MEMORY, Smoother


@dataclass(frozen=True)
class Ets:
    """A Smoother for each column, or None for one that is not forecast. With `logs` they smooth the logarithms."""

    smoothers: list[Smoother | None]
    logs: bool

    @classmethod
    def fit(cls, values: np.ndarray, *, logs: bool, columns: np.ndarray) -> Ets:
        pairs = zip(cls([], logs)._transformed(values).T, columns, strict=True)
        return cls([Smoother.fit(series) if wanted else None for series, wanted in pairs], logs)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Ets:
        smoothers = [
            one and Smoother(np.array(one["models"]), np.array(one["weights"]), Season(*one["season"]))
            for one in plain["smoothers"]
        ]
        return cls(smoothers, plain["logs"])

    def plain(self) -> dict[str, Any]:
        return {"smoothers": [one and vars(one) for one in self.smoothers], "logs": self.logs}

    def predict(self, values: np.ndarray, first: int) -> np.ndarray:
        return self._by_column(Smoother.predict, (len(values) - first,), values, first)

    def forecast(self, values: np.ndarray, starts: np.ndarray, steps: int) -> np.ndarray:
        return self._by_column(Smoother.forecast, (len(starts), steps), values, starts, steps)

    def simulate(
        self, values: np.ndarray, steps: int, *, paths: int, unseen: int, rng: np.random.Generator
    ) -> np.ndarray:
        return self._by_column(Smoother.simulate, (paths, steps), values, steps, paths, rng)

    def _by_column(self, call: Any, shape: tuple[int, ...], values: np.ndarray, *arguments: Any) -> np.ndarray:
        pairs = zip(self.smoothers, self._transformed(values).T, strict=True)
        with np.errstate(over="ignore", invalid="ignore"):
            columns = [call(one, series, *arguments) if one else np.full(shape, np.nan) for one, series in pairs]
            return np.exp(np.stack(columns, axis=-1)) if self.logs else np.stack(columns, axis=-1)

    def _transformed(self, values: np.ndarray) -> np.ndarray:
        return np.log(np.where(values > 0, values, np.nan)) if self.logs else values


def ets_entrants(trial: Trial, *, logs: bool) -> dict[str, Entrant]:
    """ETS, and if `logs` allows it, ETS of the logarithms of the positive columns."""
    values, early = trial.values, trial.values[: trial.split]
    every, positive = np.ones(values.shape[1], bool), (values > 0).all(axis=0) & (trial.scaling.level_sd > 0)
    plain = Ets.fit(values, logs=False, columns=every)
    entrants = {"ETS": Entrant(Ets.fit(early, logs=False, columns=every), plain)}
    if logs and positive.any():
        logged, evidence = Ets.fit(values, logs=True, columns=positive), np.full(len(every), -np.inf)
        for column in np.flatnonzero(positive):
            series = values[-USUAL_MEMORY:, column]
            own, other = logged.smoothers[column], plain.smoothers[column]
            assert own
            assert other
            gain = own.updated(np.log(series)).evidence - np.log(series[1:]).sum() - other.updated(series).evidence
            evidence[column] = np.clip(gain / 2 - 1, -20, 2)
        entrants["ETS in logs"] = Entrant(Ets.fit(early, logs=True, columns=positive), logged, evidence)
    return entrants
