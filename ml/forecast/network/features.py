"""A trained network's forward pass in NumPy.

A closed loop calls the network once a step. Keras takes about a millisecond a call, and compiling the loop takes
seconds, while this takes a tenth of a millisecond from the first call on. The tests hold it to Keras.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tipwatch.ml.forecast.scaling import LARGEST_INPUT


def windows_of(levels: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """The network's input (history, row, column, level and change), which starts at a history's second row."""
    return np.stack([levels[:, 1:], changes], axis=-1).clip(-LARGEST_INPUT, LARGEST_INPUT)


class Memory:
    """The GRU's last state, from the levels (history, row, column) of a window."""

    def __init__(self, network: Any) -> None:
        _, rows, columns, _ = network.input_shape
        by_kind: dict[str, list[Any]] = {"Rescaling": [], "Conv2D": [], "Dense": []}
        for layer in network.layers:
            by_kind.get(type(layer).__name__, []).append(layer)
        self.scale = by_kind["Rescaling"][0].scale if by_kind["Rescaling"] else 1.0
        *self.dense, output = (layer.get_weights() for layer in by_kind["Dense"])
        self.output_layer = np.vstack(output).astype(float) / self.scale
        self.convolution = None
        if by_kind["Conv2D"]:
            kernel, bias = by_kind["Conv2D"][0].get_weights()
            self.convolution = kernel.reshape(-1, len(bias)), bias, _patches(rows, columns, *kernel.shape[:2])
            (self.attention,) = self.dense.pop(0)
        kernel, recurrent, (bias, recurrent_bias) = network.get_layer("memory").get_weights()
        self.width = width = len(recurrent)
        # A gate's sigmoid(x) is (1 + tanh(x / 2)) / 2, and the halves are put into the weights.
        halved = np.r_[np.full(2 * width, 0.5), np.ones(width)].astype("f4")
        self.gru = kernel * halved, bias * halved, recurrent / 2, recurrent_bias / 2

    def __call__(self, levels: np.ndarray) -> np.ndarray:
        count, rows, _ = levels.shape
        features = (levels * self.scale).astype("f4")
        if self.convolution:
            kernel, bias, patches = self.convolution
            padded = np.concatenate([features.reshape(count, -1), np.zeros((count, 1), "f4")], axis=1)
            features = np.tanh(padded[:, patches].reshape(-1, len(kernel)) @ kernel + bias).reshape(count, rows, -1)
            scores = features @ self.attention
            odds = np.exp(scores - scores.max(axis=1, keepdims=True))
            features = features * (odds * (rows / odds.sum(axis=1, keepdims=True)))
        features = features.transpose(1, 0, 2).reshape(rows * count, -1)
        for kernel, bias in self.dense:
            features = np.tanh(features @ kernel + bias)
        kernel, bias, recurrent, recurrent_bias = self.gru
        inputs, width = (features @ kernel + bias).reshape(rows, count, -1), self.width
        state = np.zeros((count, width), "f4")
        for gate_input, new_input in zip(inputs[..., : 2 * width], inputs[..., 2 * width :], strict=True):
            carried = state @ recurrent + recurrent_bias
            gates = np.tanh(gate_input + carried[:, : 2 * width]) + 1
            new = np.tanh(new_input + gates[:, width:] * carried[:, 2 * width :])
            state = new + gates[:, :width] * (state - new) * 0.5
        return state


@dataclass(frozen=True)
class NetworkFeatures:
    """What an output layer weighs: the network's memory, if it is given, then the window itself, then a constant."""

    reads: int
    memory: Memory | None

    def __call__(self, levels: np.ndarray, changes: np.ndarray) -> np.ndarray:
        windows = windows_of(levels, changes)
        parts = [windows.reshape(len(windows), -1), np.ones((len(windows), 1))]
        return np.concatenate([self.memory(windows[..., 0]), *parts] if self.memory else parts, axis=1)


def _patches(rows: int, columns: int, height: int, breadth: int) -> np.ndarray:
    """For each place of a window, the places that the convolution reads. The place after the last is its padding."""
    places = np.arange(rows * columns).reshape(rows, columns)
    margins = [((size - 1) // 2, size // 2) for size in (height, breadth)]
    padded = np.pad(places, margins, constant_values=places.size)
    return np.lib.stride_tricks.sliding_window_view(padded, (height, breadth)).ravel()
