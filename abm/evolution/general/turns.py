"""Turns of the Fermi rule, drawn ahead.

Whose turn it is and whom they look at does not depend on the state. Drawn ahead, the turns' reads of memory overlap,
and a mispredicted branch does not wait for a draw.

A node copies if the advantage exceeds logit(u)/β for a uniform u. The first 8 bits of u, its bin, bound that from both
sides, so the rest of u and the exponential are needed only when the advantage lies between the bounds.
"""

import math

import numpy as np
from numba import int64, uint32, uint64

from tipwatch.abm.evolution.general.state import State
from tipwatch.core.streams import INCREMENT, next_bits, next_uniform
from tipwatch.core.structs import inlined, kernel

AHEAD = 256
NODE, MODEL, BIN, SPARE = range(4)
BINS = 256
LOGITS = np.concatenate([[-np.inf], np.log(np.arange(1, BINS) / np.arange(BINS - 1, 0, -1)), [np.inf]])
# Smaller graphs stay in the processor's cache, and need nothing fetched ahead.
LARGE = 30_000


@kernel
def draw_turns(state: State, until: int) -> int:
    """One draw names the node; what the product leaves names the neighbour, and its lowest bits the bin of u."""
    count = uint64(min(AHEAD, until - state.step))
    stream, turns, half, n = state.rng.stream, state.turns, uint64(32), uint64(uint32(state.n))
    nodes, models, bins, spare = turns[NODE], turns[MODEL], turns[BIN], turns[SPARE]
    starts, others, degree = state.models.starts, state.models.others, uint64(uint32(state.regular))
    aliases = state.aliases.ravel()
    for turn in range(count):
        bits = next_bits(stream + uint64(turn) * INCREMENT)[1]
        product = (bits >> half) * n + ((uint64(uint32(bits)) * n) >> half)
        nodes[turn], spare[turn], bins[turn] = product >> half, product, bits & uint64(BINS - 1)
    if len(aliases) and degree:
        for turn in range(count):
            place = spare[turn] * degree
            models[turn] = _alias(aliases, nodes[turn] * degree + (place >> half), uint32(place))
    elif len(aliases):
        for turn in range(count):
            models[turn] = _alias(aliases, *_slot(starts, nodes[turn], spare[turn]))
    elif degree:
        for turn in range(count):
            models[turn] = others[nodes[turn] * degree + ((spare[turn] * degree) >> half)]
    else:
        for turn in range(count):
            models[turn] = others[_slot(starts, nodes[turn], spare[turn])[0]]
    return count


@inlined
def _alias(aliases: np.ndarray, slot: int, lot: int) -> int:
    return aliases[uint64(3) * slot + uint64(1) + uint64(lot >= aliases[uint64(3) * slot])]


@inlined
def _slot(starts: np.ndarray, node: int, bits: int) -> tuple[int, int]:
    """A random one of the node's slots, and the bits that are left."""
    place = uint64(bits) * uint64(uint32(starts[uint64(node) + uint64(1)] - starts[node]))
    return starts[node] + (place >> uint64(32)), uint32(place)


@inlined
def move_on(state: State, played: int) -> None:
    """The stream is a counter, and moves on by the turns played alone."""
    state.rng.stream += uint64(played) * INCREMENT
    state.step += int64(played)


@inlined
def copies_after_all(state: State, turn: int, advantage: float) -> bool:
    """The whole comparison, for which the rest of u is drawn."""
    rest = next_uniform(~(state.rng.stream + uint64(turn) * INCREMENT))[1]
    return (state.turns[BIN, turn] + rest) * (1 + math.exp(-state.selection * advantage)) < BINS


@kernel
def fill_aliases(starts: np.ndarray, others: np.ndarray, weights: np.ndarray, aliases: np.ndarray) -> None:
    """Walker's table for each node: a random slot gives its own neighbour below a threshold, and otherwise another."""
    left, queue = np.empty(len(weights)), np.empty(len(weights), np.uint32)
    for node in range(len(starts) - 1):
        start, stop, total = int64(starts[node]), int64(starts[node + 1]), 0.0
        for slot in range(start, stop):
            total += weights[slot]
        light, heavy = start, stop  # The light slots are queue[start:light], and the heavy ones queue[heavy:stop].
        for slot in range(start, stop):
            left[slot] = weights[slot] / total * (stop - start)
            aliases[slot, 0], aliases[slot, 1], aliases[slot, 2] = 0, others[slot], others[slot]
            if left[slot] < 1:
                queue[light], light = slot, light + 1
            else:
                queue[heavy - 1], heavy = slot, heavy - 1
        while light > start and heavy < stop:
            short, donor = queue[light - 1], queue[heavy]
            aliases[short, 0], aliases[short, 2] = int64(left[short] * 2.0**32), others[donor]
            left[donor] -= 1 - left[short]
            if left[donor] < 1:
                queue[light - 1], heavy = donor, heavy + 1
            else:
                light -= 1
