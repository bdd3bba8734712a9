"""The Fermi rule, one node at a time, with shortcuts that leave its distribution as it is.

- Whose turn it is and whom they look at does not depend on the state, so turns are drawn ahead. Their reads of memory
  then overlap, and a mispredicted branch does not wait for a draw.
- A node copies if the advantage exceeds logit(u)/β for a uniform u. The first 8 bits of u bound that by two `bars`, so
  the rest of u and the exponential are needed only when the advantage lies between them.
- In a matrix game each node's payoff is kept as a whole number, with its strategy in the low bits of the same word.
  Adding and removing whole numbers is exact, and a turn that changes nothing costs two reads and one branch.
"""

import math

import numpy as np
from numba import int64, uint32, uint64

from tipwatch.abm.evolution.general.payoffs import pay_into_pots, public_goods_payoff
from tipwatch.abm.evolution.general.state import State, note_switch, slots, weight
from tipwatch.core.streams import INCREMENT, next_bits, next_uniform
from tipwatch.core.structs import inlined, kernel, prefetch

AHEAD = 256
NODE, MODEL, BIN, SPARE = range(4)
BINS = 256
LOGITS = np.concatenate([[-np.inf], np.log(np.arange(1, BINS) / np.arange(BINS - 1, 0, -1)), [np.inf]])
STRATEGY_BITS = 8
STRATEGY = 2**STRATEGY_BITS - 1
BEYOND = 2.0**61
# Smaller graphs stay in the processor's cache.
LARGE = 30_000


@inlined
def _draw_turns(state: State, count: int) -> None:
    """One draw names the node; what the product leaves names the neighbour, and its lowest bits the bin of u."""
    stream, turns, half, n = state.rng.stream, state.turns, uint64(32), uint64(uint32(state.n))
    nodes, models, bins, spare = turns[NODE], turns[MODEL], turns[BIN], turns[SPARE]
    starts, others, degree = state.models.starts, state.models.others, uint64(uint32(state.regular))
    for turn in range(count):
        bits = next_bits(stream + uint64(turn) * INCREMENT)[1]
        product = (bits >> half) * n + ((uint64(uint32(bits)) * n) >> half)
        node, place = product >> half, uint64(uint32(product)) * degree
        nodes[turn], bins[turn] = node, bits & uint64(BINS - 1)
        models[turn], spare[turn] = node * degree + (place >> half), place if degree else product
    if not degree:
        for turn in range(count):
            start, stop = starts[nodes[turn]], starts[uint64(nodes[turn]) + uint64(1)]
            place = uint64(spare[turn]) * uint64(uint32(stop - start))
            models[turn], spare[turn] = start + (place >> half), place
    if len(state.aliases):
        for turn in range(count):
            slot = models[turn]
            models[turn] = state.aliases[slot, uint64(1) + uint64(spare[turn] >= state.aliases[slot, 0])]
    else:
        for turn in range(count):
            models[turn] = others[models[turn]]


@kernel
def draw_turns(state: State, until: int) -> int:
    count = min(AHEAD, until - state.step)
    _draw_turns(state, uint64(count))
    return count


@inlined
def _move_on(state: State, played: int) -> None:
    """The stream is a counter, and moves on by the turns played alone."""
    state.rng.stream += uint64(played) * INCREMENT
    state.step += int64(played)


@inlined
def _copies_after_all(state: State, turn: int, advantage: float) -> bool:
    rest = next_uniform(~(state.rng.stream + uint64(turn) * INCREMENT))[1]
    return (state.turns[BIN, turn] + rest) * (1 + math.exp(-state.selection * advantage)) < BINS


@kernel
def play_pairs(state: State, until: int) -> None:
    words, bars, nodes, models, bins = state.words, state.bars, state.turns[NODE], state.turns[MODEL], state.turns[BIN]
    while state.step < until and not state.over:
        count, played = uint64(draw_turns(state, until)), uint64(0)
        if state.n > LARGE:
            for turn in range(count):
                prefetch(words, nodes[turn])
                prefetch(words, models[turn])
        while played < count:
            turn, played = played, played + uint64(1)
            own, other = words[nodes[turn]], words[models[turn]]
            # Both signs are negative if the strategies differ and the advantage clears the lower bar.
            if (bars[bins[turn]] + own - other) & -((own ^ other) & STRATEGY) < 0:
                surely = other - own > bars[uint64(bins[turn]) + uint64(1)] + 4 * STRATEGY
                if surely or _copies_after_all(state, turn, _payoff(state, other) - _payoff(state, own)):
                    _switch_words(state, uint64(nodes[turn]), uint64(own & STRATEGY), uint64(other & STRATEGY))
                    if state.over:
                        break
        _move_on(state, played)


@inlined
def _switch_words(state: State, node: int, old: int, new: int) -> None:
    words, paying, strategies = state.words, state.paying, uint64(len(state.census))
    (start, stop), word = slots(paying, node), int64(new)
    if len(paying.weights):
        for slot in range(start, stop):
            other, amount = paying.others[slot], paying.weights[slot]
            theirs = uint64(words[other] & STRATEGY)
            words[other] += _term(state, amount, theirs, new) - _term(state, amount, theirs, old)
            word += _term(state, amount, new, theirs)
    else:
        changes = state.changes
        for slot in range(start, stop):
            other = paying.others[slot]
            theirs = uint64(words[other] & STRATEGY)
            words[other] += changes[theirs * strategies + new] - changes[theirs * strategies + old]
            word += changes[new * strategies + theirs]
    words[node] = word if state.symmetric else _word(state, node, new)
    note_switch(state, int64(node), int64(old), int64(new))


@inlined
def _term(state: State, amount: float, own: int, other: int) -> int:
    return int64(amount * state.scaled[own * uint64(len(state.census)) + other]) << STRATEGY_BITS


@inlined
def _word(state: State, node: int, own: int) -> int:
    word = int64(own)
    if state.self_play:
        word += _term(state, 1 / state.divisor[node] if len(state.divisor) else 1.0, own, own)
    for slot in range(*slots(state.earning, node)):
        word += _term(state, weight(state.earning, slot), own, uint64(state.playing[state.earning.others[slot]]))
    return word


@inlined
def _payoff(state: State, word: int) -> float:
    return (word >> STRATEGY_BITS) / state.scale


@kernel
def earn_from_words(state: State, node: int) -> float:
    return _payoff(state, state.words[node])


@kernel
def switch_words(state: State, node: int, new: int) -> None:
    _switch_words(state, uint64(node), uint64(state.playing[node]), uint64(new))


@kernel
def refresh_words(state: State) -> None:
    largest = 1e-200
    for index in range(len(state.scaled)):
        largest = max(largest, abs(state.numbers[index]) * state.heaviest)
    # A power of two, so that whole payoffs stay whole. The largest payoff keeps 51 bits.
    state.scale = 2.0 ** (51 - math.ceil(math.log2(largest)))
    for index in range(len(state.scaled)):
        state.scaled[index] = state.numbers[index] * state.scale
        state.changes[index] = int64(state.scaled[index]) << STRATEGY_BITS
    for index in range(BINS + 1):
        bar = LOGITS[index] / state.selection * state.scale * 2**STRATEGY_BITS if LOGITS[index] else 0.0
        # The margin covers the strategy's bits.
        state.bars[index] = int64(min(max(bar, -BEYOND), BEYOND)) - 2 * STRATEGY
    for node in range(state.n):
        state.words[node] = _word(state, uint64(node), uint64(state.playing[node]))


@inlined
def _copies(state: State, turn: int, advantage: float) -> bool:
    lead, place = state.selection * advantage, uint64(state.turns[BIN, turn])
    return lead > LOGITS[place] and (lead > LOGITS[place + uint64(1)] or _copies_after_all(state, turn, advantage))


@kernel
def play_public_goods(state: State, until: int) -> None:
    playing, nodes, models = state.playing, state.turns[NODE], state.turns[MODEL]
    while state.step < until and not state.over:
        count, played = uint64(draw_turns(state, until)), uint64(0)
        while played < count:
            turn, played = played, played + uint64(1)
            node, model = int64(nodes[turn]), int64(models[turn])
            old, new = playing[uint64(node)], playing[uint64(model)]
            if old != new and _copies(
                state, turn, public_goods_payoff(state, model) - public_goods_payoff(state, node)
            ):
                pay_into_pots(state, node, old, new)
                note_switch(state, node, old, new)
                if state.over:
                    break
        _move_on(state, played)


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
