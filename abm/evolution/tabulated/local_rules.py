"""Death-birth, imitation and Fermi: a uniform node looks at its neighbours, and may switch.

Each turn is one draw, which names the node and a lot. The node switches if the lot falls below its chance of
switching. Two shortcuts leave that distribution as it is:

- The table bounds the chance from the node's own situation, so only a lot between the bounds reads the neighbours.
- While an invasion is small, turns outside its reach change nothing, so their number is drawn and not played.
"""

import numpy as np
from numba import int64, uint64

from tipwatch.abm.evolution.rules import FERMI, IMITATION
from tipwatch.abm.evolution.tabulated.state import (
    AHEAD,
    State,
    extend_reach,
    inlined,
    is_over,
    kernel,
    neighbour,
    switch,
)
from tipwatch.abm.evolution.tabulated.tables import CERTAIN, Tables
from tipwatch.abm.networks import Adjacency
from tipwatch.core.streams import INCREMENT, geometric, next_bits, next_uniform


@inlined
def play_locally(state: State, graph: Adjacency, tables: Tables, until: int) -> None:
    """Play until that step, or until the run is over."""
    status, n = state.status[0], len(state.situation)
    while status.reach < n:
        if status.due == 0:
            status.stream, uniform = next_uniform(status.stream)
            status.due = status.step + geometric(uniform, status.reach / n)
        status.step = min(status.due, until)
        if status.due > until:
            return
        status.due = 0
        status.stream, bits = next_bits(status.stream)
        index, lot = _split(bits, status.reach)
        node = uint64(state.reached[index])
        if _switches(state.situation, graph, tables.situations[status.stage], tables.rule, node, lot):
            switch(state, graph, node)
            extend_reach(state, graph, node)
        if status.step == until or is_over(state):
            return
    _play_every_turn(state, graph, tables, until)


@kernel
def _play_every_turn(state: State, graph: Adjacency, tables: Tables, until: int) -> None:
    """Turns are drawn ahead, in vector registers, so that a mispredicted branch does not wait for the next draw."""
    status, situation, n = state.status[0], state.situation, len(state.situation)
    table, nodes, lots = tables.situations[status.stage], status.nodes, status.lots
    while status.step < until and not is_over(state):
        stream, drawn, played = status.stream, uint64(min(AHEAD, until - status.step)), uint64(0)
        for turn in range(drawn):
            nodes[turn], lots[turn] = _split(next_bits(stream + uint64(turn) * INCREMENT)[1], n)
        while played < drawn:
            node, lot = uint64(nodes[played]), lots[played]
            played += uint64(1)
            if _switches(situation, graph, table, tables.rule, node, lot):
                switch(state, graph, node)
                if is_over(state):
                    break
        # The stream is a counter, and moves on by the turns played alone.
        status.stream += played * INCREMENT
        status.step += int64(played)


@inlined
def _split(bits: np.uint64, choices: int) -> tuple[int, int]:
    """A uniform choice, and a uniform lot below CERTAIN: the upper and lower word of the product bits × choices."""
    count, half = uint64(np.uint32(choices)), uint64(32)
    carry = (uint64(np.uint32(bits)) * count) >> half
    return ((bits >> half) * count + carry) >> half, int64((bits * count) >> uint64(2))


@inlined
def _switches(situation: np.ndarray, graph: Adjacency, table: np.ndarray, rule: int, node: int, lot: int) -> bool:
    own = situation[node]
    if lot >= table[own].at_most:
        return False
    if lot < table[own].surely:
        return True
    start, stop = uint64(graph.starts[node]), uint64(graph.starts[node + uint64(1)])
    fitness, rivals, slot = table[own].fitness, 0.0, start
    if rule == FERMI:
        # 1/(1 + exp(−β·advantage)) is a ratio of tabulated exponentials.
        total, scale = float(int64(stop - start)), fitness
        while slot < stop:
            other = situation[neighbour(graph, slot)]
            rivals += ((other ^ own) & 1) * (1 - fitness / (fitness + table[other].fitness))
            slot += uint64(1)
    else:
        total = fitness if rule == IMITATION else 0.0
        while slot < stop:
            other = situation[neighbour(graph, slot)]
            total += table[other].fitness
            rivals += ((other ^ own) & 1) * table[other].fitness
            slot += uint64(1)
        scale = total
    if 1e-250 < scale < 1e250:
        return lot * total < rivals * CERTAIN
    return lot < _chance_from_logarithms(situation, graph, table, rule, node) * CERTAIN


@kernel
def _chance_from_logarithms(situation: np.ndarray, graph: Adjacency, table: np.ndarray, rule: int, node: int) -> float:
    """The chance of switching where fitness overflows or vanishes. Competitors that are all at 0 count alike."""
    own = situation[node]
    start, stop = graph.starts[node], graph.starts[node + uint64(1)]
    best, rivals, total = -np.inf, 0.0, 0.0
    for slot in range(start, stop + (rule == IMITATION)):
        best = max(best, table[situation[neighbour(graph, slot)] if slot < stop else own].log_fitness)
    for slot in range(start, stop + (rule == IMITATION)):
        other = situation[neighbour(graph, slot)] if slot < stop else own
        if rule == FERMI:
            share = 1 / (1 + np.exp(table[own].log_fitness - table[other].log_fitness))
        else:
            share = 1.0 if table[other].log_fitness == best else np.exp(table[other].log_fitness - best)
        total += 1.0 if rule == FERMI else share
        rivals += ((other ^ own) & 1) * share
    return rivals / total
