"""Birth-death: a node drawn by fitness from the whole population replaces a uniform neighbour.

A binary tree sums two things over the nodes: fitness, and fitness times the share of neighbours that play the other
strategy. Their ratio is the chance that a step changes something, so idle steps are drawn and not played. Node x is
leaf n + x, and each sum is recomputed from its two children, so rounding errors do not pile up.
"""

import numpy as np
from numba import int64, uint64

from tipwatch.abm.evolution.population import (
    Population,
    extend_reach,
    geometric,
    inlined,
    is_frozen,
    kernel,
    neighbour,
    switch,
)
from tipwatch.abm.evolution.tables import Tables
from tipwatch.abm.networks import Adjacency
from tipwatch.core.streams import next_below, next_uniform

ALL, CHANGING = 0, 1
# Far below any fitness that the tables allow. It makes the parent uniform when every fitness is 0.
TRACE = 1e-300


@kernel
def play_birth_death(population: Population, graph: Adjacency, tables: Tables, until: int) -> None:
    """Play until that step, or until the run freezes."""
    status, tree = population.status[0], population.tree
    if status.weighed_stage != status.stage:
        _weigh_everyone(population, graph, tables)
    while not is_frozen(population, tables.mutation):
        if status.due == 0:
            status.stream, uniform = next_uniform(status.stream)
            status.due = status.step + geometric(uniform, tree[1, CHANGING] / tree[1, ALL])
        status.step = min(status.due, until)
        if status.due > until:
            return
        status.due = 0
        victim = _draw_victim(population, graph)
        switch(population, graph, victim)
        extend_reach(population, graph, victim)
        reweigh_around(population, graph, tables, victim)


@inlined
def _draw_victim(population: Population, graph: Adjacency) -> int:
    status, tree, n = population.status[0], population.tree, len(population.situation)
    status.stream, uniform = next_uniform(status.stream)
    left, branch = uniform * tree[1, CHANGING], 1
    while branch < n:
        branch *= 2
        if left >= tree[branch, CHANGING] and tree[branch + 1, CHANGING] > 0:
            left -= tree[branch, CHANGING]
            branch += 1
    parent = branch - n
    status.stream, skip = next_below(status.stream, _rivals(population, graph, parent))
    slot = graph.starts[parent] - 1
    while skip >= 0:
        slot += 1
        skip -= (population.situation[neighbour(graph, slot)] ^ population.situation[parent]) & 1
    return neighbour(graph, slot)


@kernel
def reweigh_around(population: Population, graph: Adjacency, tables: Tables, node: int) -> None:
    """Bring the tree up to date after this node has switched."""
    if population.status[0].weighed_stage == population.status[0].stage:
        reweigh(population, graph, tables, np.int64(node))
        for slot in range(graph.starts[node], graph.starts[uint64(node) + uint64(1)]):
            reweigh(population, graph, tables, np.int64(neighbour(graph, slot)))


@inlined
def reweigh(population: Population, graph: Adjacency, tables: Tables, node: int) -> None:
    _set_leaf(population, graph, tables, node)
    branch = (len(population.situation) + node) >> 1
    while branch:
        _sum_children(population.tree, branch)
        branch >>= 1


@inlined
def _weigh_everyone(population: Population, graph: Adjacency, tables: Tables) -> None:
    for node in range(len(population.situation)):
        _set_leaf(population, graph, tables, node)
    for branch in range(len(population.situation) - 1, 0, -1):
        _sum_children(population.tree, branch)
    population.status[0].weighed_stage = population.status[0].stage


@inlined
def _set_leaf(population: Population, graph: Adjacency, tables: Tables, node: int) -> None:
    fitness = tables.situations[population.status[0].stage, population.situation[node]].fitness + TRACE
    leaf, degree = len(population.situation) + node, graph.starts[node + 1] - graph.starts[node]
    population.tree[leaf, ALL] = fitness
    population.tree[leaf, CHANGING] = fitness * _rivals(population, graph, node) / degree


@inlined
def _sum_children(tree: np.ndarray, branch: int) -> None:
    for column in (ALL, CHANGING):
        tree[uint64(branch), column] = tree[uint64(2 * branch), column] + tree[uint64(2 * branch + 1), column]


@inlined
def _rivals(population: Population, graph: Adjacency, node: int) -> int:
    defecting = int64(population.situation[node] - population.calm[node]) >> 1
    return graph.starts[node + 1] - graph.starts[node] - defecting if population.situation[node] & 1 else defecting
