"""Features of the last rows for an autoregression. Each starts with a constant and the levels themselves."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Polynomial:
    """All products of up to `degree` of the levels in the last `reads` rows."""

    reads: int
    degree: int

    def __call__(self, levels: np.ndarray, changes: np.ndarray | None = None) -> np.ndarray:
        states = levels.reshape(len(levels), -1)
        blocks = [np.ones((len(states), 1)), states]
        for lower, factor in _products(states.shape[1], self.degree):
            blocks.append(blocks[-1][:, lower] * states[:, factor])
        return np.concatenate(blocks, axis=1)

    def size(self, columns: int) -> int:
        return math.comb(self.reads * columns + self.degree, self.degree)


@dataclass(frozen=True)
class Multiquadric:
    """√(r² + width²), for the distance r of the last `reads` rows from each centre.

    Wide ones fit smooth dynamics very closely, and narrow ones follow a kink.
    """

    reads: int
    centres: np.ndarray
    width: float

    def __call__(self, levels: np.ndarray, changes: np.ndarray | None = None) -> np.ndarray:
        states = levels.reshape(len(levels), -1)
        squares = ((states * states).sum(axis=1)[:, None] - 2 * states @ self.centres.T) + (self.centres**2).sum(axis=1)
        scale = self.width**2 * states.shape[1]
        return np.concatenate([np.ones((len(states), 1)), states, np.sqrt(1 + squares / scale) - 1], axis=1)

    def size(self, columns: int) -> int:
        return 1 + self.reads * columns + len(self.centres)


type Basis = Polynomial | Multiquadric


def basis_from(plain: dict[str, Any]) -> Basis:
    if "degree" in plain:
        return Polynomial(**plain)
    return Multiquadric(plain["reads"], np.array(plain["centres"]), plain["width"])


def spread_out(states: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` states, each the furthest from those before it, so that rare excursions get centres too."""
    squares, nearest, chosen = (states * states).sum(axis=1), np.full(len(states), np.inf), [0]
    for _ in range(count - 1):
        nearest = np.minimum(nearest, squares - 2 * states @ states[chosen[-1]] + squares[chosen[-1]])
        if nearest.max() < 1e-10:
            break
        chosen.append(int(nearest.argmax()))
    return states[chosen]


@functools.cache
def _products(variables: int, degree: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each degree from 2 on, each of its terms as a term of the degree below and one more factor."""
    steps = []
    below: dict[tuple[int, ...], int] = {(variable,): variable for variable in range(variables)}
    for power in range(2, degree + 1):
        terms = list(itertools.combinations_with_replacement(range(variables), power))
        steps.append((np.array([below[term[:-1]] for term in terms]), np.array([term[-1] for term in terms])))
        below = {term: place for place, term in enumerate(terms)}
    return steps
