"""What a trained forecaster holds."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tipwatch.ml import saving, training
from tipwatch.ml.forecast.coding import Coding
from tipwatch.ml.forecast.networks import regressor_model
from tipwatch.ml.forecast.readouts import Readout, Readouts, apply
from tipwatch.ml.forecast.rollout import Rollout


class Fitted(NamedTuple):
    """What training yields. `tail` ends the training table of `length` rows, and `history` is the losses by epoch."""

    network: Any
    regressors: Any
    rollout: Rollout
    coding: Coding
    readouts: dict[str, Readouts]
    var: np.ndarray
    largest_change: float
    length: int
    tail: pd.DataFrame
    history: pd.DataFrame

    @property
    def reads(self) -> int:
        """The rows that a prediction needs: the window, and one before it for the first change."""
        return self.network.input_shape[1] + 1

    def next_changes(self, histories: np.ndarray, readouts: Iterable[Readout]) -> list[np.ndarray]:
        """The standardised change (history, column) that each readout expects after each history."""
        regressors = training.predict(self.regressors, self.coding.windows(histories))
        return [apply(readout.weights, regressors) for readout in readouts]

    def next_rows(self, histories: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """The row that follows each history by its standardised change."""
        return self.coding.advance(histories[:, -1], changes[:, None])[:, 0]

    def plain(self) -> dict[str, Any]:
        """Everything but the networks, in the types of a model file."""
        index = self.tail.index
        return {
            "coding": self.coding,
            "readouts": self.readouts,
            "var": self.var,
            "largest_change": self.largest_change,
            "length": self.length,
            "values": self.tail.to_numpy(),
            "columns": self.tail.columns,
            "times": [index if index.dtype.kind in "iuf" else index.astype(str), str(index.dtype), index.name],
            "history": saving.plain_history(self.history),
        }

    @classmethod
    def from_plain(cls, network: Any, plain: dict[str, Any]) -> Fitted:
        """The inverse of `plain`."""
        coding, regressors = Coding(*map(np.array, plain["coding"])), regressor_model(network)
        readouts = {
            part: Readouts(*(Readout(*map(np.array, one)) for one in pair)) for part, pair in plain["readouts"].items()
        }
        times, dtype, name = plain["times"]
        columns = pd.Index([tuple(label) if isinstance(label, list) else label for label in plain["columns"]])
        tail = pd.DataFrame(plain["values"], index=pd.Index(times, dtype=dtype, name=name), columns=columns)
        history = saving.history_from(plain["history"])
        var, rollout = np.array(plain["var"]), Rollout(regressors, coding)
        sizes = plain["largest_change"], plain["length"]
        return cls(network, regressors, rollout, coding, readouts, var, *sizes, tail, history)
