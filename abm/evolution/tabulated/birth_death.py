"""Birth-death: a node drawn by fitness from the whole population replaces a uniform neighbour.

A binary tree sums two things over the nodes: fitness, and fitness times the share of neighbours that play the other
strategy. Their ratio is the chance that a step changes something, so idle steps are drawn and not played. Node x is
leaf n + x, and each sum is recomputed from its two children, so rounding errors do not pile up.
"""

import numpy as np
from numba import int64, uint64

from tipwatch.abm.evolution.tabulated.state import (
    State,
    extend_reach,
    inlined,
    is_over,
    kernel,
    neighbour,
    switch,
)
from tipwatch.abm.evolution.tabulated.tables import Tables
from tipwatch.abm.networks import Adjacency
from tipwatch.core.streams import geometric, next_below, next_uniform

ALL, CHANGING = 0, 1
# Far below any fitness that the tables allow. It makes the parent uniform when every fitness is 0.
TRACE = 1e-300


@kernel
def play_birth_death(state: State, graph: Adjacency, tables: Tables, until: int) -> None:
    """Play until that step, or until the run is over."""
    status, tree = state.status[0], state.tree
    if status.weighed_stage != status.stage:
        _weigh_everyone(state, graph, tables)
    while not is_over(state):
        if status.due == 0:
            status.stream, uniform = next_uniform(status.stream)
            status.due = status.step + geometric(uniform, tree[1, CHANGING] / tree[1, ALL])
        status.step = min(status.due, until)
        if status.due > until:
            return
        status.due = 0
        victim = _draw_victim(state, graph)
        switch(state, graph, victim)
        extend_reach(state, graph, victim)
        reweigh_around(state, graph, tables, victim)


@inlined
def _draw_victim(state: State, graph: Adjacency) -> int:
    status, tree, n = state.status[0], state.tree, len(state.situation)
    status.stream, uniform = next_uniform(status.stream)
    left, branch = uniform * tree[1, CHANGING], 1
    while branch < n:
        branch *= 2
        if left >= tree[branch, CHANGING] and tree[branch + 1, CHANGING] > 0:
            left -= tree[branch, CHANGING]
            branch += 1
    parent = branch - n
    status.stream, skip = next_below(status.stream, _rivals(state, graph, parent))
    slot = graph.starts[parent] - 1
    while skip >= 0:
        slot += 1
        skip -= (state.situation[neighbour(graph, slot)] ^ state.situation[parent]) & 1
    return neighbour(graph, slot)


@kernel
def reweigh_around(state: State, graph: Adjacency, tables: Tables, node: int) -> None:
    """Bring the tree up to date after this node has switched."""
    if state.status[0].weighed_stage == state.status[0].stage:
        reweigh(state, graph, tables, np.int64(node))
        for slot in range(graph.starts[node], graph.starts[uint64(node) + uint64(1)]):
            reweigh(state, graph, tables, np.int64(neighbour(graph, slot)))


@inlined
def reweigh(state: State, graph: Adjacency, tables: Tables, node: int) -> None:
    _set_leaf(state, graph, tables, node)
    branch = (len(state.situation) + node) >> 1
    while branch:
        _sum_children(state.tree, branch)
        branch >>= 1


@inlined
def _weigh_everyone(state: State, graph: Adjacency, tables: Tables) -> None:
    for node in range(len(state.situation)):
        _set_leaf(state, graph, tables, node)
    for branch in range(len(state.situation) - 1, 0, -1):
        _sum_children(state.tree, branch)
    state.status[0].weighed_stage = state.status[0].stage


@inlined
def _set_leaf(state: State, graph: Adjacency, tables: Tables, node: int) -> None:
    fitness = tables.situations[state.status[0].stage, state.situation[node]].fitness + TRACE
    leaf, degree = len(state.situation) + node, graph.starts[node + 1] - graph.starts[node]
    state.tree[leaf, ALL] = fitness
    state.tree[leaf, CHANGING] = fitness * _rivals(state, graph, node) / degree


@inlined
def _sum_children(tree: np.ndarray, branch: int) -> None:
    for column in (ALL, CHANGING):
        tree[uint64(branch), column] = tree[uint64(2 * branch), column] + tree[uint64(2 * branch + 1), column]


@inlined
def _rivals(state: State, graph: Adjacency, node: int) -> int:
    defecting = int64(state.situation[node] - state.baseline[node]) >> 1
    return graph.starts[node + 1] - graph.starts[node] - defecting if state.situation[node] & 1 else defecting
