"""Attention for a CPU, which never holds a whole table of weights, and so stays in the cache. Single precision."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

type Gradients = Callable[[np.ndarray], tuple[np.ndarray, ...]]

PAIRS_AT_ONCE = 2**16


def attention(queries: np.ndarray, keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, Gradients]:
    """softmax(queries · keys) · values, all by (sequence, step, unit), and the function for their gradients."""
    (count, asking, _), steps = queries.shape, keys.shape[1]
    rows, sequences = max(1, PAIRS_AT_ONCE // steps), max(1, PAIRS_AT_ONCE // (asking * steps))
    blocks = list(itertools.product(_slices(count, sequences), _slices(asking, rows)))
    # A product with a column of ones sums or subtracts along the way, which saves a pass over the weights.
    by_key, by_value = (np.ascontiguousarray(_beside(each, 1).swapaxes(1, 2)) for each in (keys, values))
    sums, highest = np.empty((count, asking, by_value.shape[1]), np.float32), np.empty((count, asking, 1), np.float32)
    for some, part in blocks:
        scores = queries[some, part] @ by_key[some, :-1]
        highest[some, part] = scores.max(axis=2, keepdims=True)
        scores -= highest[some, part]
        sums[some, part] = np.exp(scores, out=scores) @ by_value[some].swapaxes(1, 2)
    output = sums[..., :-1] / sums[..., -1:]

    def gradients(of_output: np.ndarray) -> tuple[np.ndarray, ...]:
        normalised = _beside(queries, -highest - np.log(sums[..., -1:]))
        centred = _beside(of_output, -(of_output * output).sum(axis=2, keepdims=True))
        of_queries, of_keys, of_values = (np.zeros_like(each) for each in (queries, keys, values))
        for some, part in blocks:
            weights = normalised[some, part] @ by_key[some]
            np.exp(weights, out=weights)
            of_values[some] += weights.swapaxes(1, 2) @ of_output[some, part]
            weights *= centred[some, part] @ by_value[some]
            of_queries[some, part] = weights @ keys[some]
            of_keys[some] += weights.swapaxes(1, 2) @ queries[some, part]
        return of_queries, of_keys, of_values

    return output, gradients


def _slices(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def _beside(values: np.ndarray, column: Any) -> np.ndarray:
    return np.concatenate([values, np.broadcast_to(np.float32(column), (*values.shape[:-1], 1))], axis=-1)
