"""Whose turn it is: a random node's, everyone's at once, or that of a node drawn by fitness."""

import math

from numba import int64, uint64

from tipwatch.abm.evolution.dynamics import TOO_WIDE, WIDEST
from tipwatch.abm.evolution.general.state import State, note_switch, slots
from tipwatch.abm.evolution.rule import decide
from tipwatch.core.errors import InputError
from tipwatch.core.structs import call, inlined, kernel, perform

# Far below any fitness that is allowed. It makes the parent uniform when every fitness is 0.
TRACE = 1e-300
LEAST, MOST = math.exp(-WIDEST), math.exp(WIDEST)


@kernel
def refresh(state: State) -> None:
    """Work out the tallies afresh."""
    for node in range(state.n):
        for strategy in range(state.tally.shape[1]):
            state.tally[node, strategy] = state.blank[node] if strategy == 0 else 0.0
    for node in range(state.n):
        if state.playing[node]:
            perform(state.move, state, node, 0, state.playing[node])


@kernel
def switch(state: State, node: int, new: int) -> None:
    old = state.playing[uint64(node)]
    perform(state.move, state, node, old, new)
    note_switch(state, node, old, new)


@kernel
def play_in_turn(state: State, until: int) -> None:
    rng, step = state.rng, state.step
    while step < until and not state.over:
        node = int(rng.random() * state.n)
        step += 1
        if not state.committed[uint64(node)]:
            new = decide(state.rule, node, state, rng)
            if new != state.playing[uint64(node)]:
                perform(state.switch, state, node, new)
    state.step = step


@kernel
def play_at_once(state: State, until: int) -> None:
    """All nodes update when the clock reaches a multiple of n, each from the old state."""
    rng, n = state.rng, state.n
    while not state.over:
        due = (state.step // n + 1) * n
        state.step = min(due, until)
        if due > until:
            return
        for node in range(n):
            if state.committed[node]:
                state.upcoming[node] = state.playing[node]
            elif state.mutation > 0 and rng.random() < state.mutation:
                state.upcoming[node] = int(rng.random() * len(state.census))
            else:
                state.upcoming[node] = decide(state.rule, node, state, rng)
        for node in range(n):
            if state.upcoming[node] != state.playing[node]:
                perform(state.switch, state, node, state.upcoming[node])


@kernel
def play_by_fitness(state: State, until: int) -> None:
    """A binary tree sums the fitness. Node x is leaf n + x."""
    tree, n = state.tree, state.n
    while state.step < until and not state.over:
        state.step += 1
        left, branch = state.rng.random() * tree[1], uint64(1)
        while branch < uint64(n):
            branch += branch
            goes_right = left >= tree[branch]
            left -= goes_right * tree[branch]
            branch += uint64(goes_right)
        parent = int64(branch) - n
        victim = call(state.rule, parent, state, state.rng)
        if state.playing[victim] != state.playing[parent] and not state.committed[victim]:
            perform(state.switch, state, victim, state.playing[parent])


@kernel
def refresh_tree(state: State) -> None:
    refresh(state)
    for node in range(state.n):
        _set_leaf(state, node)
    for branch in range(state.n - 1, 0, -1):
        state.tree[branch] = state.tree[2 * branch] + state.tree[2 * branch + 1]


@kernel
def switch_in_tree(state: State, node: int, new: int) -> None:
    switch(state, node, new)
    _reweigh_payees(state, node)
    if len(state.members):
        for slot in range(*slots(state.earning, node)):
            _reweigh_payees(state, int64(state.earning.others[slot]))


@kernel
def _reweigh_payees(state: State, node: int) -> None:
    """The node and those that earn from it. Each sum is made anew, so that rounding errors do not pile up."""
    start, stop = slots(state.paying, node)
    for slot in range(start, stop + uint64(1)):
        payee = int64(state.paying.others[slot]) if slot < stop else node
        _set_leaf(state, payee)
        branch = (state.n + payee) >> 1
        while branch:
            state.tree[uint64(branch)] = state.tree[uint64(2 * branch)] + state.tree[uint64(2 * branch + 1)]
            branch >>= 1


@inlined
def _set_leaf(state: State, node: int) -> None:
    fitness = state.fitness[node]
    if state.exponential and not LEAST < fitness < MOST:
        raise InputError(TOO_WIDE)
    state.tree[state.n + node] = fitness + TRACE
