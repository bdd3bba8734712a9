"""The state of one run, and the one way in which it changes: a node switches strategy.

Indices are unsigned in the hot paths, which spares numba's test for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, njit, uint64

from tipwatch.abm.networks import Adjacency
from tipwatch.core.compiling import compiled

# A call between compiled functions would otherwise count references to every array that it is handed.
kernel = compiled(error_model="numpy", _nrt=False)
inlined = njit(error_model="numpy", _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)

# The turns that the local rules draw at once.
AHEAD = 256

STATUS = np.dtype(
    [
        ("stream", "u8"),
        ("step", "i8"),
        ("due", "i8"),  # the next step that may change something, or 0 if that is not drawn yet
        ("next_mutation", "i8"),  # likewise
        ("stage", "i8"),
        ("weighed_stage", "i8"),  # the stage whose fitness the birth-death tree holds, or -1
        ("reach", "i8"),  # the length of `reached`, or n once every node counts as reached
        ("low", "i8"),  # the run is over once D is at or below this, or at or above `high`
        ("high", "i8"),
        ("D", "i8"),
        ("CD", "i8"),
        ("DD", "i8"),
        ("nodes", "u4", AHEAD),  # room for those turns
        ("lots", "i8", AHEAD),
    ],
    align=True,
)

# Drawing the wait for a turn among the reached nodes pays while they are fewer than one in this many.
SPARSE = 8
# Neighbours are updated in whole blocks, adding 0 beyond the last, so the processor guesses the loop's end better.
BLOCK = 4


class State(NamedTuple):
    status: np.ndarray  # one STATUS
    situation: np.ndarray  # by node; see tables.py. Its lowest bit says whether the node defects.
    baseline: np.ndarray  # each node's situation when all cooperate
    reached: np.ndarray  # the nodes that have ever defected or had a defecting neighbour; no other can switch
    is_reached: np.ndarray
    tree: Any  # birth-death's sums, or None, which spares compiling that rule; see birth_death.py


def new_state(n: int, *, with_tree: bool) -> State:
    """Room for a run on n nodes. `settle` must be called next."""
    tree = np.zeros((2 * n, 2)) if with_tree else None
    nodes = (np.zeros(n, np.uint32) for _ in range(3))
    return State(np.zeros(1, STATUS), *nodes, np.zeros(n, np.bool_), tree)  # type: ignore[call-arg]


@kernel
def settle(state: State, graph: Adjacency, first: np.ndarray) -> None:
    """Move onto a graph. `clear` must be called next."""
    for node in range(len(state.baseline)):
        state.baseline[node] = first[graph.starts[node + 1] - graph.starts[node]]
    state.status[0].reach = len(state.baseline)


@kernel
def clear(state: State) -> None:
    """Make everyone cooperate, at a cost that follows the last invasion's reach."""
    status, n = state.status[0], len(state.baseline)
    for index in range(status.reach):
        node = uint64(index if status.reach == n else state.reached[index])
        state.situation[node] = state.baseline[node]
        state.is_reached[node] = False
    status.reach = status.D = status.CD = status.DD = 0


@inlined
def switch(state: State, graph: Adjacency, node: int) -> None:
    """Switch a node's strategy, and keep the counts and its neighbours' situations right."""
    status, situation = state.status[0], state.situation
    start, stop = uint64(graph.starts[node]), uint64(graph.starts[node + uint64(1)])
    change = 1 - 2 * int64(situation[node] & 1)
    defecting = int64(situation[node] - state.baseline[node]) >> 1
    situation[node] ^= 1
    status.D += change
    status.DD += change * defecting
    status.CD += change * (int64(stop - start) - 2 * defecting)
    slot, last = start, uint64(len(graph.neighbours) - 1)
    while slot < stop:
        for _ in range(BLOCK):
            situation[neighbour(graph, min(slot, last))] += 2 * change * (slot < stop)
            slot += uint64(1)


@inlined
def extend_reach(state: State, graph: Adjacency, node: int) -> None:
    """Count a node that has switched, and its neighbours, as reached."""
    status, n = state.status[0], len(state.situation)
    if status.reach < n:
        _reach(state, node)
        for slot in range(graph.starts[node], graph.starts[node + uint64(1)]):
            _reach(state, neighbour(graph, slot))
        if status.reach * SPARSE > n:
            status.reach = n


@inlined
def neighbour(graph: Adjacency, slot: int) -> int:
    return uint64(np.uint32(graph.neighbours[uint64(slot)]))


@inlined
def _reach(state: State, node: int) -> None:
    if not state.is_reached[node]:
        state.is_reached[node] = True
        state.reached[state.status[0].reach] = node
        state.status[0].reach += 1


@inlined
def is_over(state: State) -> bool:
    status = state.status[0]
    return status.low >= status.D or status.high <= status.D


@inlined
def write_counts(state: State, graph: Adjacency, counts: np.ndarray) -> None:
    """Write the five FEATURES."""
    status = state.status[0]
    counts[0], counts[1] = len(state.situation) - status.D, status.D
    counts[2], counts[3], counts[4] = len(graph.neighbours) // 2 - status.CD - status.DD, status.CD, status.DD
