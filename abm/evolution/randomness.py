"""The `rng` that an update rule is handed."""

import math
from typing import Any

import numpy as np

from tipwatch.core.streams import next_uniform
from tipwatch.core.structs import Integers, Struct, inlined


class Random(Struct):
    """A run's random numbers, for compiled code.

    The exact chain follows every way that `chance`, `integers`, `choice` and `weighted` can go, and so knows the
    probabilities of any rule that draws through these alone.
    """

    stream: np.uint64
    # While tracing, choice number d takes the branch `path[d]` out of `options[d]`.
    tracing: bool
    untraceable: bool
    depth: int
    likelihood: float
    path: Integers
    options: Integers

    def random(self) -> float:
        """A number in [0, 1)."""
        self.untraceable = True
        return _uniform(self)

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        """A normal deviate."""
        return loc + scale * math.sqrt(-2 * math.log1p(-self.random())) * math.cos(math.tau * self.random())

    def chance(self, probability: float) -> bool:
        """True with this probability."""
        if self.tracing:
            happens, clipped = _branch(self, 2) == 1, min(max(probability, 0.0), 1.0)
            self.likelihood *= clipped if happens else 1 - clipped
            return happens
        return _uniform(self) < probability

    def integers(self, low: int, high: Any = None) -> int:
        """A whole number below `low`, or from `low` up to but not including `high`."""
        start, count = (0, low) if high is None else (low, high - low)
        if count <= 0:
            raise ValueError("rng.integers or rng.choice has nothing to choose from")
        if self.tracing:
            self.likelihood /= count
            return start + _branch(self, count)
        return start + int(_uniform(self) * count)

    def choice(self, items: np.ndarray) -> Any:
        """One of the items."""
        return items[self.integers(len(items))]

    def weighted(self, weights: np.ndarray) -> int:
        """A position in `weights`, drawn in proportion to them."""
        total = 0.0
        for index in range(len(weights)):
            total += weights[index] if weights[index] >= 0 else math.nan
        if not 0 < total < math.inf:
            raise ValueError("rng.weighted needs finite weights of 0 or more, some of them above 0")
        if self.tracing:
            chosen = _branch(self, len(weights))
            self.likelihood *= weights[chosen] / total
            return chosen
        # The same sums in the same order, so the last exceeds the lot.
        lot, passed, chosen = _uniform(self) * total, 0.0, 0
        for index in range(len(weights) - 1):
            passed += weights[index]
            chosen += passed <= lot
        return chosen


@inlined
def _uniform(rng: Random) -> float:
    rng.stream, uniform = next_uniform(rng.stream)
    return uniform


@inlined
def _branch(rng: Random, options: int) -> int:
    if rng.depth == len(rng.path):
        rng.tracing, rng.untraceable = False, True
        return 0
    rng.options[rng.depth] = options
    rng.depth += 1
    return rng.path[rng.depth - 1]
