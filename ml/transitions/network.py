"""The network: its layers, its loss, and where its weights are kept."""

import io
import json
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tipwatch.ml.transitions.features import SHAPE
from tipwatch.ml.transitions.polynomials import KINDS

WEIGHTS = Path(__file__).with_name("detector.keras")
VIEW_UNITS, WHOLE_UNITS = (128, 96, 48), (192, 96)
BASE_RATE = 0.25
"""The share of training series that approach a transition, and so the risk of a series that shows nothing."""


def build() -> Any:
    """Read each view with the same layers, then weigh the views together. The outputs are KINDS and no transition."""
    from tipwatch.ml.backend import keras

    features = keras.Input(SHAPE)
    views = features
    for units in VIEW_UNITS:
        views = keras.layers.Dense(units, "silu")(views)
    whole = keras.layers.Flatten()(views)
    for units in WHOLE_UNITS:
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
    """The shipped network's probabilities (series, outcome) of each of KINDS and, last, of no transition.

    Six products of matrices in NumPy spare every first call the several seconds that TensorFlow takes to import.
    """
    (mean, variance), *hidden, last = _shipped()
    values = (features - mean) / np.sqrt(variance)
    for number, (kernel, bias) in enumerate(hidden):
        values = (values.reshape(len(values), -1) if number == len(VIEW_UNITS) else values) @ kernel + bias
        values *= (1 + np.tanh(values / 2)) / 2  # SiLU
    scores = values @ last[0] + last[1]
    chances = np.exp(scores - scores.max(axis=1, keepdims=True))
    return chances / chances.sum(axis=1, keepdims=True)


@cache
def _shipped() -> list[tuple[np.ndarray, np.ndarray]]:
    """The mean and variance of the features, and then the kernel and bias of each dense layer, from the Keras file."""
    import h5py

    with zipfile.ZipFile(WEIGHTS) as archive, h5py.File(io.BytesIO(archive.read("model.weights.h5"))) as file:
        scaling = json.loads(archive.read("config.json"))["config"]["layers"][1]["config"]
        inner = file["layers/functional/layers"]
        dense = [(inner[name]["vars/0"], inner[name]["vars/1"]) for name in sorted(inner) if name.startswith("dense")]
        return [(np.array(a, float), np.array(b, float)) for a, b in [(scaling["mean"], scaling["variance"]), *dense]]
