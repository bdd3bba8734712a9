"""Drawing a node from everyone by fitness, when each update changes the payoffs of many.

A tree sums an upper bound on each fitness. A node is drawn by its bound and kept with probability fitness/bound, which
is exact whatever the bounds are. Each has headroom, so most changes of a payoff need no change in the tree.
"""

import math

from numba import int64, uint64

from tipwatch.abm.evolution.changing.state import State, earnings
from tipwatch.core.structs import inlined, kernel

# Stored runs replay only while these two stay as they are.
HEADROOM = 1.3
# A bound this many times its fitness is lowered, once it has caused a rejection.
LOOSE = 1.7


@inlined
def draw_by_fitness(state: State) -> int:
    """Any node alike if all are at the fitness floor."""
    tree = state.envelope.tree
    leaves = uint64(len(tree) // 2)
    while True:
        if not 1e-100 < tree[1] < 1e100 and state.exponential:
            bound_all(state)
        if tree[1] == 0:
            return int(state.rng.random() * state.n)
        lot, branch = state.rng.random() * tree[1], uint64(1)
        while branch < leaves:
            branch += branch
            goes_right = lot >= tree[branch]
            lot -= goes_right * tree[branch]
            branch += uint64(goes_right)
        # What is left of the lot is uniform below the leaf's bound. Rounding may lead to an empty leaf.
        node = int64(branch - leaves)
        if node < state.n:
            fitness = state.fitness[node]
            if lot < fitness:
                return node
            if LOOSE * fitness < tree[branch]:
                _rebound(state, node)


@inlined
def watch_payoff(state: State, node: int) -> None:
    """To be called whenever the node's payoff may have changed."""
    if state.by_fitness and earnings(state, node) > state.envelope.limits[uint64(node)]:
        _rebound(state, node)


@kernel
def bound_all(state: State) -> None:
    """Start afresh, with exponential fitness relative to the fittest node's."""
    tree, most = state.envelope.tree, -math.inf
    for node in range(state.n):
        most = max(most, earnings(state, node))
    state.shift = most
    for node in range(state.n):
        _set_leaf(state, node)
    for branch in range(len(tree) // 2 - 1, 0, -1):
        tree[branch] = tree[2 * branch] + tree[2 * branch + 1]


@kernel
def _rebound(state: State, node: int) -> None:
    """Each sum is made anew, so that rounding errors do not pile up."""
    tree = state.envelope.tree
    _set_leaf(state, node)
    branch = (len(tree) // 2 + node) >> 1
    while branch:
        tree[uint64(branch)] = tree[uint64(2 * branch)] + tree[uint64(2 * branch + 1)]
        branch >>= 1


@inlined
def _set_leaf(state: State, node: int) -> None:
    envelope, fitness, payoff = state.envelope, state.fitness[node], state.payoff[node]
    if state.exponential or state.linear:
        room = math.log(HEADROOM) if state.exponential else (HEADROOM - 1) * fitness
        bound, limit = HEADROOM * fitness, payoff + room / state.selection
    else:
        bound, limit = fitness, -math.inf  # A user's fitness need not rise with the payoff.
    envelope.tree[len(envelope.tree) // 2 + node], envelope.limits[node] = bound, limit
