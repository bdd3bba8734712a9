"""Stand-ins for the LSTM and attention layers of our networks, with their weights and answers, for a CPU."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tipwatch.ml.backend import has_shortcuts, keras, with_gradient
from tipwatch.ml.classify.attention import Gradients, attention
from tipwatch.ml.classify.recurrence import lstm

layers, ops = keras.layers, keras.ops
# On shorter windows the stand-ins do not repay their first compilation.
FEWEST_STEPS = 25


def for_windows(steps: int) -> Callable[[Any], Any] | None:
    """`with_stand_ins`, where it pays (benchmarks/speed_long_windows.py)."""
    return with_stand_ins if steps >= FEWEST_STEPS and has_shortcuts() else None


def with_stand_ins(network: Any) -> Any:
    """A model that shares all of this one's weights, and is cheaper to train and to ask."""

    def replaced(layer: Any) -> Any:
        stand_in = {layers.LSTM: _LSTM, layers.MultiHeadAttention: _Attention}.get(type(layer))
        return layer if stand_in is None else stand_in(layer)

    return keras.models.clone_model(network, clone_function=replaced, recursive=True)


class _StandIn(keras.layers.Layer):
    def __init__(self, original: Any) -> None:
        super().__init__()
        self.original, self.built = original, True


class _LSTM(_StandIn):
    def compute_output_spec(self, sequence: Any) -> Any:
        return self.original.compute_output_spec(sequence)

    def call(self, sequence: Any) -> Any:
        kernel, recurrent_kernel, bias = self.original.cell.weights
        by_step = ops.transpose(ops.concatenate([sequence, ops.ones_like(sequence[..., :1])], axis=2), (1, 0, 2))
        outputs = with_gradient(self._run)(by_step, ops.concatenate([kernel, bias[None]]), recurrent_kernel)
        if self.original.return_sequences:
            return ops.transpose(ops.reshape(outputs, (sequence.shape[1], -1, self.original.units)), (1, 0, 2))
        return ops.reshape(outputs, (-1, self.original.units))

    def _run(self, by_step: np.ndarray, *weights: np.ndarray) -> tuple[np.ndarray, Gradients]:
        outputs, gradients = lstm(by_step.reshape(-1, by_step.shape[2]), *weights, steps=len(by_step))
        return outputs if self.original.return_sequences else outputs[-1:], gradients


class _Attention(_StandIn):
    def compute_output_spec(self, asking: Any, sequence: Any) -> Any:
        return keras.KerasTensor(asking.shape)

    def call(self, asking: Any, sequence: Any) -> Any:
        layer, heads, units = self.original, self.original.num_heads, self.original.key_dim
        queries = layer.query_dense(asking) / math.sqrt(units)
        by_head = [
            ops.reshape(ops.transpose(each, (0, 2, 1, 3)), (-1, each.shape[1], units))
            for each in (queries, layer.key_dense(sequence), layer.value_dense(sequence))
        ]
        attended = ops.reshape(with_gradient(attention)(*by_head), (-1, heads, asking.shape[1], units))
        return layer.output_dense(ops.transpose(attended, (0, 2, 1, 3)))
