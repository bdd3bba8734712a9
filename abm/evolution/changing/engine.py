"""The updates of a population on a changing network."""

import numpy as np
from numba import int64, uint64

from tipwatch.abm.evolution.changing.network import largest_component, reserve
from tipwatch.abm.evolution.changing.role_models import draw_by_fitness, watch_payoff
from tipwatch.abm.evolution.changing.state import State, count_neighbour, earnings
from tipwatch.abm.evolution.rule import decide
from tipwatch.core.streams import next_uniform
from tipwatch.core.structs import call, inlined, kernel, prefetch

AHEAD = 8
STRUCTURE = ("mean_degree", "largest_component", "mixed_links", "mean_payoff")


@kernel
def play(state: State, until: int) -> None:
    """Play until so many updates are done, or the network needs more room."""
    rng = state.rng
    while state.step < until and state.network.has_room():
        state.step += 1
        if state.rate > 0 and rng.random() < state.rate:
            _switch_partner(state, int(rng.random() * state.n))
        elif state.rule:
            _follow_rule(state)
        else:
            mutates = state.mutation > 0 and rng.random() < state.mutation
            admit_newcomer(state, int(rng.random() * len(state.census)) if mutates else -1)


@kernel
def admit_newcomer(state: State, strategy: int) -> None:
    """With this strategy, or with its role model's for −1. It takes the leaver's place in the arrays."""
    network, partners = state.network, state.nodes
    model, leaver = draw_by_fitness(state), int(state.rng.random() * state.n)
    if state.committed[uint64(leaver)]:
        return
    old, new = state.playing[uint64(leaver)], state.playing[uint64(model)] if strategy < 0 else strategy

    stream, lot = next_uniform(state.rng.stream)
    partners[0], count = model, int64((lot < state.p) & (model != leaver))
    for slot in range(*network.sweep(model)):
        stream, lot = next_uniform(stream)
        other = partners[uint64(count)] = network.others[slot]
        count += (lot < state.q) & (other != leaver)
    state.rng.stream = stream

    for slot in range(*network.sweep(leaver)):
        other = int64(network.others[slot])
        network.degrees[other] -= 1
        count_neighbour(state, other, old, -1)
        watch_payoff(state, other)
    network.replace(leaver)
    _set_strategy(state, leaver, new)
    for each in range(len(state.census)):
        state.tally[uint64(leaver * len(state.census) + each)] = 0
    reserve(network, leaver, count)
    for index in range(count):
        # In a dense network each block's end is far from the last.
        ahead = network.stops[partners[uint64(min(index + AHEAD, count - 1))]]
        prefetch(network.others, ahead)
        prefetch(network.stamps, ahead)
        _link(state, leaver, int64(partners[uint64(index)]))
    watch_payoff(state, leaver)


@inlined
def _link(state: State, node: int, other: int) -> None:
    """The caller watches the first node's payoff."""
    state.network.link(node, other)
    count_neighbour(state, node, state.playing[uint64(other)], 1)
    count_neighbour(state, other, state.playing[uint64(node)], 1)
    watch_payoff(state, other)


@kernel
def _switch_partner(state: State, node: int) -> None:
    network, strategies = state.network, len(state.census)
    if not network.degree(node):
        return
    partner, row = _random_neighbour(state, node), state.playing[node] * strategies
    could_earn_more = False
    for other in range(strategies):
        could_earn_more |= state.matrix[row + other] > state.matrix[row + state.playing[partner]]
    if not could_earn_more:
        return
    chosen = _random_neighbour(state, partner)
    if chosen == node or network.find(node, chosen) >= 0:
        return
    network.cut(node, partner)
    count_neighbour(state, node, state.playing[partner], -1)
    count_neighbour(state, partner, state.playing[node], -1)
    _link(state, node, chosen)
    watch_payoff(state, node)
    watch_payoff(state, partner)
    if not state.averaged:
        state.spans[partner] -= 1
        state.spans[chosen] += 1


@inlined
def _random_neighbour(state: State, node: int) -> int:
    start, _ = state.network.sweep(node)
    return int64(state.network.others[start + uint64(state.rng.random() * state.network.degree(node))])


@inlined
def _follow_rule(state: State) -> None:
    rng = state.rng
    if state.mutation > 0 and rng.random() < state.mutation:
        node, new = int(rng.random() * state.n), int(rng.random() * len(state.census))
    elif state.by_fitness:
        parent = draw_by_fitness(state)
        node, new = call(state.rule, parent, state, rng), int64(state.playing[parent])
    else:
        node = int(rng.random() * state.n)
        new = decide(state.rule, node, state, rng)
    if new != state.playing[node] and not state.committed[node]:
        switch(state, node, new)


@kernel
def switch(state: State, node: int, new: int) -> None:
    old = state.playing[node]
    _set_strategy(state, node, new)
    for slot in range(*state.network.sweep(node)):
        other = int64(state.network.others[slot])
        count_neighbour(state, other, old, -1)
        count_neighbour(state, other, new, 1)
        watch_payoff(state, other)
    watch_payoff(state, node)


@inlined
def _set_strategy(state: State, node: int, new: int) -> None:
    old, state.playing[uint64(node)] = uint64(state.playing[uint64(node)]), new
    state.census[uint64(new)] += 1
    state.census[old] -= 1
    if not state.census[old]:
        state.vanished[old] = state.step


@kernel
def write_payoffs(state: State, first: int, payoffs: np.ndarray) -> None:
    for index in range(len(payoffs)):
        payoffs[index] = earnings(state, first + index)


@kernel
def measure(state: State, row: np.ndarray) -> None:
    """Write the STRUCTURE."""
    network, alike, earned = state.network, 0, 0.0
    for node in range(state.n):
        alike += state.tally[uint64(node * len(state.census) + state.playing[node])]
        earned += earnings(state, node)
    row[0], row[1] = 2 * network.links / state.n, largest_component(network, state.nodes, state.marks)
    row[2], row[3] = network.links - alike // 2, earned / state.n


@kernel
def record(state: State, start: int, every: int, first: int, counts: np.ndarray, structure: np.ndarray) -> int:
    """Write the rows from `first` on, each `every` updates after `start`. Return the first that found no room."""
    for row in range(first, len(counts)):
        due = start + every * (row + 1)
        play(state, due)
        if state.step < due:
            return row
        for strategy in range(len(state.census)):
            counts[row, strategy] = state.census[strategy]
        measure(state, structure[row])
    return len(counts)
