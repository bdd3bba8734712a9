"""The state of one run, and the bookkeeping that every switch shares."""

from typing import Annotated

import numpy as np
from numba import uint64

from tipwatch.abm.evolution.population import Population
from tipwatch.abm.evolution.randomness import Random
from tipwatch.core.structs import Bools, Floats, Indices, Integers, Struct, Table, array, inlined

Strategies = Annotated[np.ndarray, array(np.int16)]


class Links(Struct):
    """Node x is joined to `others[starts[x]:starts[x + 1]]`. `weights` lies beside `others`, or is empty."""

    starts: Indices
    others: Indices
    weights: Floats


class State(Population):
    """A Population with all that the engine keeps from a rule's sight."""

    rng: Random
    playing: Strategies  # `strategy`, to write to
    census: Integers  # likewise `counts`
    committed: Bools
    # Addresses: rule(node, population, rng), play(state, until), switch(state, node, strategy), refresh(state), and
    # move(state, node, old, new), which keeps the game's tallies.
    rule: int
    play: int
    switch: int
    refresh: int
    move: int

    step: int
    next_mutation: int  # the step of the next mutation, or 0 if that is not drawn yet
    synchronous: bool
    keeps_time: bool  # whether the clock runs on in a run that is over, which its owner may revive
    # A run is over once `focal` is at or beyond a bound, or some strategy has `everyone`, which may be out of reach.
    over: bool
    focal: int
    low: int
    high: int
    everyone: int
    low_by_generation: int  # a bound that a batch tests after whole generations, or -1

    stage: int
    stage_ends: Integers
    stages: Table  # selection, mutation, span and the game's numbers
    mutation: float
    numbers: Floats

    # In the graph for play, the arcs into a node, from which it earns, and those out of it.
    earning: Links
    paying: Links
    self_play: float
    divisor: Floats  # of a node's payoff
    tally: Table  # by node and strategy; see payoffs.py
    blank: Floats  # the tally of strategy 0 when all play it
    stake: Floats  # in public goods, what a node pays into each group
    portion: Floats  # and 1 over the size of its own group
    members: Integers  # room for a group's counts
    questions: Integers  # digests of what a payoff function in Python was asked
    answers: Floats

    # An invasion's links by their number of defectors. `reverse` has the arcs that `others` lacks on a directed graph.
    counts_links: bool
    links: Integers
    reverse: Links

    upcoming: Strategies  # synchronous updating's next generation
    tree: Floats  # birth-death's sums

    # The Fermi rule's shortcuts; see fermi.py.
    models: Links
    aliases: Annotated[np.ndarray, array(np.uint32, 2)]
    regular: int
    turns: Annotated[np.ndarray, array(np.uint32, 2)]
    bars: Integers
    words: Integers
    scale: float
    # The game's numbers times `scale`, and as words. A `given` table is transposed: what the partner earns.
    scaled: Floats
    scaled_given: Floats
    whole: Integers
    whole_given: Integers
    heaviest: float
    symmetric: bool


@inlined
def slots(links: Links, node: int) -> tuple[int, int]:
    return uint64(links.starts[uint64(node)]), uint64(links.starts[uint64(node) + uint64(1)])


@inlined
def weight(links: Links, slot: int) -> float:
    return links.weights[slot] if len(links.weights) else 1.0


@inlined
def note_switch(state: State, node: int, old: int, new: int) -> None:
    """Write a node's new strategy, and keep the counts."""
    state.playing[uint64(node)] = new
    state.census[uint64(old)] -= 1
    state.census[uint64(new)] += 1
    check_over(state, new)
    if state.counts_links:
        for slot in range(state.starts[node], state.stops[node]):
            _move_link(state, state.playing[state.others[slot]], old, new)
        if len(state.reverse.others):
            for slot in range(*slots(state.reverse, node)):
                _move_link(state, state.playing[state.reverse.others[slot]], old, new)


@inlined
def check_over(state: State, strategy: int) -> None:
    count = state.census[uint64(state.focal)]
    state.over = (count <= state.low) | (count >= state.high) | (state.census[uint64(strategy)] == state.everyone)


@inlined
def _move_link(state: State, other: int, old: int, new: int) -> None:
    state.links[other + old] -= 1
    state.links[other + new] += 1
