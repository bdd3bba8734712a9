"""A population on a changing network, and its payoffs."""

from typing import Annotated

import numpy as np
from numba import uint64

from tipwatch.abm.evolution.changing.network import ChangingNetwork
from tipwatch.abm.evolution.population import Population
from tipwatch.abm.evolution.randomness import Random
from tipwatch.core.structs import Bools, Floats, Indices, Integers, Struct, array, inlined, kernel


class Envelope(Struct):
    """A bound on each node's fitness; see role_models.py."""

    tree: Floats  # of sums. Node x's bound is leaf `len(tree) / 2 + x`.
    limits: Floats  # the payoff up to which that bound holds


class State(Population):
    """What a rule sees, and the arrays behind it. Payoffs are read from whole-number tallies, so they never drift."""

    rng: Random
    step: int
    network: ChangingNetwork
    playing: Annotated[np.ndarray, array(np.int16)]
    census: Integers
    vanished: Integers  # by strategy, the update in which its last player last went
    committed: Bools
    tally: Indices  # at `node * strategies + s`, the node's neighbours who play s
    spans: Floats  # `reach`, to write to
    matrix: Floats  # row after row
    averaged: bool
    self_play: bool
    linear: bool
    mutation: float
    p: float
    q: float
    rate: float
    rule: int  # its address, or 0 for newcomers
    by_fitness: bool
    envelope: Envelope
    # Room to work in, with a place for each node and one more.
    nodes: Indices
    marks: Bools


@inlined
def earnings(state: State, node: int) -> float:
    strategies, node = uint64(len(state.census)), uint64(node)
    own = uint64(state.playing[node])
    row, tally = own * strategies, node * strategies
    total = state.tally[tally] * state.matrix[row] + state.tally[tally + uint64(1)] * state.matrix[row + uint64(1)]
    if strategies > uint64(2):
        for other in range(uint64(2), strategies):
            total += state.tally[tally + other] * state.matrix[row + other]
    if state.self_play:
        total += state.matrix[row + own]
    return total / max(state.network.degree(node) + state.self_play, 1) if state.averaged else total


@kernel
def earn(state: State, node: int) -> float:
    return earnings(state, node)


@inlined
def count_neighbour(state: State, node: int, strategy: int, change: int) -> None:
    """Note that the node has gained (1) or lost (−1) a neighbour of this strategy."""
    state.tally[uint64(node * len(state.census) + strategy)] += change
