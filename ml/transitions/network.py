"""The network: its layers, its loss, and where its weights are kept."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tipwatch.ml import saving
from tipwatch.ml.training import predict
from tipwatch.ml.transitions.features import SHAPE
from tipwatch.ml.transitions.polynomials import KINDS

WEIGHTS = Path(__file__).with_name("detector.keras")
BASE_RATE = 0.25
"""The share of training series that approach a transition, and so the risk of a series that shows nothing."""


def build() -> Any:
    """Read each view with the same layers, then weigh the views together. The outputs are KINDS and no transition."""
    from tipwatch.ml.backend import keras

    features = keras.Input(SHAPE)
    views = features
    for units in (128, 96, 48):
        views = keras.layers.Dense(units, "silu")(views)
    whole = keras.layers.Flatten()(views)
    for units in (192, 96):
        whole = keras.layers.Dense(units, "silu")(whole)
    return keras.Model(features, keras.layers.Dense(len(KINDS) + 1, "softmax")(whole))


def loss(allowed: Any, predicted: Any) -> Any:
    """Log loss on whether a transition is coming, plus half that on its kind where `allowed` names just one."""
    from tipwatch.ml.backend import keras

    ops = keras.ops
    coming = 1 - allowed[:, -1]
    whether = coming * ops.sum(predicted[:, :-1], -1) + (1 - coming) * predicted[:, -1]
    return -(ops.log(whether + 1e-9) + ops.log(ops.sum(allowed * predicted, -1) + 1e-9)) / 2


def outcomes(features: np.ndarray) -> np.ndarray:
    """The shipped network's probabilities (series, outcome) of each of KINDS and, last, of no transition."""
    return predict(_shipped(), features).astype(float)


@cache
def _shipped() -> Any:
    return saving.read(WEIGHTS).model
