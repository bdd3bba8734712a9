"""A trained network with its output layers, as a forecasting method."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from tipwatch.ml.forecast.methods.regression import Regression, simulate_regressions
from tipwatch.ml.forecast.network.features import Memory, NetworkFeatures
from tipwatch.ml.forecast.scaling import Scaling


class Readout(NamedTuple):
    """An output layer: a row of `weights` for each of the `NetworkFeatures`, and its errors on held-out rows."""

    weights: np.ndarray
    residuals: np.ndarray


class Body(NamedTuple):
    """All of a network but its output layer."""

    features: NetworkFeatures
    scaling: Scaling
    largest_change: float
    trained_rows: int

    @classmethod
    def of(cls, network: Any, scaling: Scaling, largest_change: float, trained_rows: int) -> Self:
        return cls(NetworkFeatures(network.input_shape[1] + 1, Memory(network)), scaling, largest_change, trained_rows)

    @property
    def width(self) -> int:
        return self.features.memory.width if self.features.memory else 0

    def with_readout(self, readout: Readout) -> Regression:
        features, weights = self.features, readout.weights
        if not weights[..., : self.width, :].any():
            features, weights = NetworkFeatures(features.reads, None), weights[..., self.width :, :]
        return Regression(features, self.scaling, weights, readout.residuals, self.largest_change, self.trained_rows)


@dataclass(frozen=True)
class Network:
    """Its two readouts differ because the most accurate one step ahead often amplifies its errors when fed them.

    `linear` is the closed loop's readout without the network, if one was solved.
    """

    body: Body
    one_step: Readout
    closed_loop: Readout
    linear: Readout | None = None

    def predict(self, values: np.ndarray, first: int) -> np.ndarray:
        return self.body.with_readout(self.one_step).predict(values, first)

    def forecast(self, values: np.ndarray, starts: np.ndarray, steps: int) -> np.ndarray:
        return self.body.with_readout(self.closed_loop).forecast(values, starts, steps)

    def simulate(
        self, values: np.ndarray, steps: int, *, paths: int, unseen: int, rng: np.random.Generator
    ) -> np.ndarray:
        # A network and a line that agree on the training table part ways outside it, and the band must then hold both.
        models = [self.body.with_readout(readout) for readout in (self.closed_loop, self.linear) if readout]
        return simulate_regressions(models, values, steps, paths=paths, unseen=unseen, rng=rng)

    def plain(self) -> dict[str, Any]:
        return {}

    def uses_memory(self, steps: int) -> bool:
        return bool((self.closed_loop if steps > 1 else self.one_step).weights[: self.body.width].any())


def parts_of(body: Body, readouts: dict[str, list[Readout]]) -> dict[str, Network]:
    """The method of each part, from its readouts for one step and for the closed loop."""
    linear = readouts["linear"][1] if "linear" in readouts else None
    return {part: Network(body, near, far, linear) for part, (near, far) in readouts.items()}
