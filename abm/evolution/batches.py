"""What goes into and comes out of a batch of runs, on either path."""

from typing import NamedTuple, Self

import numpy as np

FEATURES = ("C", "D", "CC", "CD", "DD")
# A continuation never shares the stream of the run that it continues, even under the same seed.
RUN_STREAM, CONTINUATION_STREAM, START_STREAM, INTERACTION_STREAM = range(4)
NEVER = 2**62 + 1
# Between two calls, Ctrl-C is heard.
UPDATES_A_CALL = 2**18
# The generations between two counts of the nodes whose fitness is at its floor.
LOOK_EVERY = 8


class Openings(NamedTuple):
    """Starting states, as their departures from strategy 0.

    In opening i the nodes `nodes[bounds[i]:bounds[i + 1]]` play the `strategies` beside them, `drawn` random nodes play
    strategy 1, and `steps[i]` updates are already done, which a schedule needs to know.
    """

    bounds: np.ndarray
    nodes: np.ndarray
    strategies: np.ndarray
    drawn: int
    steps: np.ndarray

    @classmethod
    def of_states(cls, states: np.ndarray, steps: int | np.ndarray = 0) -> Self:
        """One opening for each row of `states` (state, node)."""
        rows, nodes = np.nonzero(states)
        bounds = np.searchsorted(rows, np.arange(len(states) + 1))
        done = np.full(len(states), steps, np.int64)
        return cls(bounds, nodes.astype(np.int32), states[rows, nodes].astype(np.int16), 0, done)

    @classmethod
    def of_nodes(cls, positions: np.ndarray) -> Self:
        """One opening for each node, in which it alone plays strategy 1."""
        count = len(positions)
        return cls(
            np.arange(count + 1), np.array(positions, np.int32), np.ones(count, np.int16), 0, np.zeros(count, int)
        )

    @classmethod
    def of_invaders(cls, positions: np.ndarray, drawn: int = 0) -> Self:
        """One opening, in which these nodes, or so many random ones, play strategy 1."""
        return cls.of_nodes(positions)._replace(
            bounds=np.array([0, len(positions)]), drawn=drawn, steps=np.zeros(1, int)
        )


class Batch(NamedTuple):
    """Runs to play. Each has a number, which names its stream, a row of the stack of graphs, and an opening."""

    seed: int
    purpose: int
    number: np.ndarray
    graph: np.ndarray
    opening: np.ndarray
    length: np.ndarray  # the most updates that it plays
    record_every: int = 1
    watches_floor: bool = False

    @classmethod
    def of_one(cls, seed: int, number: int) -> Self:
        only = np.zeros(1, np.int64)
        return cls(seed, RUN_STREAM, only + number, only, only, only)


class Bounds(NamedTuple):
    """A run is over once the count of `strategy` is at or below `low`, or at or above `high`.

    With `by_generation`, only `low` counts, and only after whole generations.
    """

    strategy: int = 1
    low: int = -1
    high: int = NEVER
    by_generation: bool = False


class Results(NamedTuple):
    counts: np.ndarray  # (run, row, feature)
    steps: np.ndarray  # the clock at the end
    count: np.ndarray  # type: ignore[assignment]  # that of the bounds' strategy at the end
    ended: np.ndarray  # whether nothing can change any more
    floored: np.ndarray  # the mean share of nodes whose fitness was at its floor
    states: np.ndarray  # (run, node) at the end, or (run, 0) if not wanted
