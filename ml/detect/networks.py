"""The paper's network, and a cheaper way to compute it round by round."""

from typing import Any

import numpy as np
from scipy import sparse

from tipwatch.ml.backend import keras, with_gradient
from tipwatch.ml.classify import recurrence
from tipwatch.ml.classify.attention import Gradients
from tipwatch.ml.detect.windows import WINDOW

layers, ops = keras.layers, keras.ops
# The paper's "dense input layer with 500 neurons" can take the window whole, or one round at a time.
INPUT_SHAPES = {"lstm": (1, WINDOW), "lstm_steps": (WINDOW, 1)}


def paper_network(kind: str) -> Any:
    """Dense(500, ReLU), LSTM(100), dropout 0.2 and one sigmoid unit, on a window of residuals."""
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


def tabulated(network: Any) -> Any:
    """A model with the weights, answers and gradients of a scaled "lstm_steps", which is far cheaper on a CPU."""
    scaling, paper = network.layers[1:]
    _, dense, lstm, dropout, output = paper.layers
    window = keras.Input((WINDOW,))
    return keras.Model(window, output(dropout(_TabulatedLSTM(dense, lstm)(scaling(window)))))


class _TabulatedLSTM(keras.layers.Layer):
    """lstm(dense(x)) for one number a round.

    Five sixths of the arithmetic go into multiplying the 500 ReLUs by the LSTM's input kernel. That product is a
    piecewise linear function of the one number, with a knot where each ReLU switches, so it is tabulated once a batch.
    """

    def __init__(self, dense: Any, lstm: Any) -> None:
        super().__init__()
        self.dense, self.lstm, self.built = dense, lstm, True

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape[0], self.lstm.units

    def call(self, window: Any) -> Any:
        gain, offset = self.dense.kernel[0], self.dense.bias
        kernel, recurrent_kernel, bias = map(ops.convert_to_tensor, self.lstm.cell.weights)
        knots = ops.stop_gradient(-offset / ops.where(gain == 0, 1e-30, gain))
        order, falling = ops.argsort(knots), ops.cast(gain < 0, gain.dtype)[:, None]

        def by_piece(coefficient: Any) -> Any:
            # Left of all knots the falling ReLUs are on. Passing its knot turns one off, and a rising one on.
            terms = coefficient[:, None] * kernel
            changes = ops.take(terms * (1 - 2 * falling), order, axis=0)
            return ops.cumsum(ops.concatenate([ops.sum(terms * falling, axis=0, keepdims=True), changes]), axis=0)

        table = ops.concatenate([by_piece(gain), by_piece(offset) + bias])
        output = with_gradient(_last_output, constants=2)(window, ops.take(knots, order), table, recurrent_kernel)
        return ops.reshape(output, (-1, self.lstm.units))


def _last_output(
    windows: np.ndarray, knots: np.ndarray, table: np.ndarray, recurrent_kernel: np.ndarray
) -> tuple[np.ndarray, Gradients]:
    """The table holds each piece's slopes and then its intercepts, so a round's input has just two entries."""
    values = windows.T.ravel()
    entries, columns = np.stack([values, np.ones_like(values)], axis=1), knots.searchsorted(values)[:, None]
    places = (columns + np.array([0, len(table) // 2])).ravel(), 2 * np.arange(len(values) + 1)
    inputs = sparse.csr_array((entries.ravel(), *places), shape=(len(values), len(table)))
    outputs, gradients = recurrence.lstm(inputs, table, recurrent_kernel, steps=WINDOW)
    return outputs[-1:].copy(), lambda of_last: gradients(of_last)[1:]
