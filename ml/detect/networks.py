"""The Keras models of the detectors."""

from typing import Any

import numpy as np

from tipwatch.ml.detect.windows import WINDOW

# The paper's "dense input layer with 500 neurons" can take the window whole, or one round at a time.
INPUT_SHAPES = {"lstm": (1, WINDOW), "lstm_steps": (WINDOW, 1)}


def paper_network(kind: str) -> Any:
    """Dense(500, ReLU), LSTM(100), dropout 0.2 and one sigmoid unit, on a window of residuals."""
    from tipwatch.ml.backend import keras

    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input((WINDOW,)),
            layers.Reshape(INPUT_SHAPES[kind]),
            layers.Dense(500, activation="relu"),
            layers.LSTM(100, unroll=kind == "lstm"),
            layers.Dropout(0.2),
            layers.Dense(1, activation="sigmoid"),
        ]
    )


def logistic_network(weights: np.ndarray, bias: np.ndarray) -> Any:
    """A logistic regression on features, in the form that the model file holds."""
    from tipwatch.ml.backend import keras

    model = keras.Sequential(
        [keras.Input((len(weights),), dtype="float64"), keras.layers.Dense(1, activation="sigmoid", dtype="float64")]
    )
    model.set_weights([weights, bias])
    return model
