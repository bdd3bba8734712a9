"""What a trained forecaster holds, and its form in a model file."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tipwatch.ml import saving
from tipwatch.ml.forecast.blend import Blend
from tipwatch.ml.forecast.identities import Identities
from tipwatch.ml.forecast.methods.baselines import LastValue, Var
from tipwatch.ml.forecast.methods.protocol import Method
from tipwatch.ml.forecast.network.method import Body, Network, Readout, parts_of
from tipwatch.ml.forecast.scaling import Scaling

NETWORK = "network"


class Fitted(NamedTuple):
    """What training yields.

    Attributes:
        parts: The network with each of its output layers, if there is a network.
        errors: The blend's one-step errors on the held-out rows.
        backtest_errors: Each method's error there, by column.
        reads: The rows that a forecast needs: the window, and one before it for the first change.
        tail: The end of the training table, which had `length` rows.
        history: The network's losses by epoch.
    """

    blend: Blend
    parts: dict[str, Network]
    var: Var
    scaling: Scaling
    errors: np.ndarray
    backtest_errors: np.ndarray
    reads: int
    length: int
    tail: pd.DataFrame
    history: pd.DataFrame | None

    @property
    def network_only(self) -> bool:
        return list(self.blend.methods) == [NETWORK]

    def plain(self) -> dict[str, Any]:
        """Everything but the network, in the types of a model file."""
        index = self.tail.index
        return {
            "methods": self.blend.plain(),
            "weights": self.blend.weights,
            "identities": self.blend.identities and self.blend.identities.directions,
            "errors": self.errors,
            "backtest_errors": [[None if np.isnan(one) else one for one in row] for row in self.backtest_errors],
            "coding": self.scaling,
            "readouts": {name: [part.one_step, part.closed_loop] for name, part in self.parts.items()},
            "var": self.var.weights,
            "largest_change": self.parts["network"].body.largest_change if self.parts else None,
            "reads": self.reads,
            "length": self.length,
            "values": self.tail.to_numpy(),
            "columns": self.tail.columns,
            "times": [index if index.dtype.kind in "iuf" else index.astype(str), str(index.dtype), index.name],
            "history": None if self.history is None else saving.plain_history(self.history),
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any], network: Any) -> Fitted:
        """The inverse of `plain`."""
        scaling, parts = Scaling(*map(np.array, plain["coding"])), {}
        if network is not None:
            readouts = {part: [Readout(*map(np.array, one)) for one in two] for part, two in plain["readouts"].items()}
            parts = parts_of(Body.of(network, scaling, plain["largest_change"], plain["length"]), readouts)
        methods = {
            name: parts["combined"] if name == NETWORK else _method(*saved) for name, saved in plain["methods"].items()
        }
        identities = plain["identities"] and Identities(np.array(plain["identities"]), scaling)
        times, dtype, name = plain["times"]
        columns = pd.Index([tuple(label) if isinstance(label, list) else label for label in plain["columns"]])
        return cls(
            blend=Blend(methods, np.array(plain["weights"]), identities),
            parts=parts,
            var=Var(np.array(plain["var"]), scaling),
            scaling=scaling,
            errors=np.array(plain["errors"]),
            backtest_errors=np.array(plain["backtest_errors"], float),
            reads=plain["reads"],
            length=plain["length"],
            tail=pd.DataFrame(plain["values"], index=pd.Index(times, dtype=dtype, name=name), columns=columns),
            history=plain["history"] and saving.history_from(plain["history"]),
        )


def from_format_1(plain: dict[str, Any], window: int) -> dict[str, Any]:
    """Format 1 held a network alone, with the bounds that were assumed of its table."""
    scaling, (one_step, _) = Scaling(*map(np.array, plain["coding"])), plain["readouts"]["combined"]
    columns = len(plain["columns"])
    return plain | {
        "reads": window + 1,
        "identities": None,
        "methods": {NETWORK: []},
        "weights": np.ones((1, columns)),
        "errors": np.array(one_step[1]) * scaling.change_sd,
        "backtest_errors": np.full((1, columns), np.nan),
    }


def _method(kind: str, plain: dict[str, Any]) -> Method:
    from tipwatch.ml.forecast.methods.autoregression import regression_from
    from tipwatch.ml.forecast.methods.denoising import Denoised
    from tipwatch.ml.forecast.methods.ets import Ets

    readers: dict[str, Any] = {"Ets": Ets.from_plain, "Regression": regression_from, "Denoised": Denoised.from_plain}
    return LastValue() if kind == "LastValue" else readers[kind](plain)
