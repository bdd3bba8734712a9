"""The Fermi rule, one node at a time, with every payoff kept up to date.

Each node has a word: its payoff as a whole number, with its strategy in the low bits. Adding and removing whole numbers
is exact, and a turn that changes nothing costs two reads and one branch. See turns.py for the draws.
"""

import math

from numba import int64, uint64

from tipwatch.abm.evolution.general.state import State, note_switch, slots, weight
from tipwatch.abm.evolution.general.turns import (
    BIN,
    BINS,
    LARGE,
    LOGITS,
    MODEL,
    NODE,
    SPARE,
    copies_after_all,
    draw_turns,
    move_on,
)
from tipwatch.core.structs import inlined, kernel, prefetch

STRATEGY_BITS = 8
STRATEGY = 2**STRATEGY_BITS - 1
BEYOND = 2.0**61


@kernel
def play_words(state: State, until: int) -> None:
    words, bars, nodes, models, bins = state.words, state.bars, state.turns[NODE], state.turns[MODEL], state.turns[BIN]
    while state.step < until and not state.over:
        count, played = uint64(draw_turns(state, until)), uint64(0)
        if state.n > LARGE:
            fetch_ahead(state, count)
        while played < count:
            turn, played = played, played + uint64(1)
            own, other = words[nodes[turn]], words[models[turn]]
            if _may_copy(own, other, bars[bins[turn]]):
                surely = other - own > bars[uint64(bins[turn]) + uint64(1)] + 4 * STRATEGY
                if surely or copies_after_all(state, turn, _payoff(state, other) - _payoff(state, own)):
                    _switch_words(state, uint64(nodes[turn]), uint64(own & STRATEGY), uint64(other & STRATEGY))
                    if state.over:
                        break
        move_on(state, played)


@inlined
def _may_copy(own: int, other: int, bar: int) -> bool:
    """Both signs are negative if the strategies differ and the advantage clears the bar."""
    return (bar + own - other) & -((own ^ other) & STRATEGY) < 0


@kernel
def fetch_ahead(state: State, count: int) -> None:
    """Fetch what the turns will read, and what those will write that would switch if they were played now."""
    words, paying, nodes, models = state.words, state.paying, state.turns[NODE], state.turns[MODEL]
    likely, found = state.turns[SPARE], uint64(0)
    for turn in range(count):
        prefetch(words, nodes[turn])
        prefetch(words, models[turn])
    for turn in range(count):
        likely[found] = nodes[turn]
        found += uint64(_may_copy(words[nodes[turn]], words[models[turn]], state.bars[state.turns[BIN, turn]]))
    for index in range(found):
        start = paying.starts[likely[index]]
        prefetch(paying.others, start)
        prefetch(
            paying.weights if len(paying.weights) else state.stake, start if len(paying.weights) else likely[index]
        )
        prefetch(state.playing, likely[index])
    for index in range(found):
        for slot in range(*slots(paying, likely[index])):
            prefetch(words, paying.others[slot])
            if len(state.stake):
                prefetch(state.portion, paying.others[slot])
                prefetch(paying.others, paying.starts[paying.others[slot]])


@inlined
def _switch_words(state: State, node: int, old: int, new: int) -> None:
    if len(state.stake):
        _contribute(state, node, int64(old) - int64(new))
    else:
        _meet_as(state, node, old, new)
    note_switch(state, int64(node), int64(old), int64(new))


@inlined
def _contribute(state: State, node: int, sign: int) -> None:
    """In public goods on an undirected graph, a node starts (+1) or stops (−1) paying into each of its groups."""
    words, links, (start, stop) = state.words, state.paying, slots(state.paying, node)
    grown = state.scaled[0] * state.stake[node]
    own_group = sign * (int64(grown * state.portion[node]) << STRATEGY_BITS)
    for slot in range(start, stop):
        centre = links.others[slot]
        share = sign * (int64(grown * state.portion[centre]) << STRATEGY_BITS)
        words[centre] += share + own_group
        member, last = slots(links, centre)
        while member < last:
            words[links.others[member]] += share
            member += uint64(1)
    cost = int64(state.stake[node] * state.scale * int64(stop - start + uint64(1))) << STRATEGY_BITS
    words[node] += own_group - sign * (cost + 1)


@inlined
def _meet_as(state: State, node: int, old: int, new: int) -> None:
    """In a matrix game, a node meets its partners with another strategy."""
    words, paying, strategies = state.words, state.paying, uint64(len(state.census))
    (slot, stop), word = slots(paying, node), int64(new)
    before, after = old * strategies, new * strategies
    if len(paying.weights):
        while slot < stop:
            other, amount = paying.others[slot], paying.weights[slot]
            theirs = uint64(words[other] & STRATEGY)
            gain = _term(amount, state.scaled_given[after + theirs]) - _term(
                amount, state.scaled_given[before + theirs]
            )
            words[other] += gain
            word += _term(amount, state.scaled[after + theirs])
            slot += uint64(1)
    else:
        while slot < stop:
            other = paying.others[slot]
            theirs = uint64(words[other] & STRATEGY)
            words[other] += state.whole_given[after + theirs] - state.whole_given[before + theirs]
            word += state.whole[after + theirs]
            slot += uint64(1)
    words[node] = word if state.symmetric else _word(state, node, new)


@inlined
def _term(amount: float, scaled: float) -> int:
    return int64(amount * scaled) << STRATEGY_BITS


@inlined
def _word(state: State, node: int, own: int) -> int:
    word, row = int64(own), own * uint64(len(state.census))
    if state.self_play:
        word += _term(1 / state.divisor[node] if len(state.divisor) else 1.0, state.scaled[row + own])
    for slot in range(*slots(state.earning, node)):
        word += _term(
            weight(state.earning, slot), state.scaled[row + uint64(state.playing[state.earning.others[slot]])]
        )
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
        largest = max(largest, (abs(state.numbers[index]) + (len(state.stake) > 0)) * state.heaviest)
    # A power of two, so that whole payoffs stay whole. The largest payoff keeps 51 bits.
    state.scale = 2.0 ** (51 - math.ceil(math.log2(largest)))
    for index in range(len(state.scaled)):
        mirrored = index % len(state.census) * len(state.census) + index // len(state.census)
        state.scaled[index] = state.scaled_given[mirrored] = state.numbers[index] * state.scale
        state.whole[index] = state.whole_given[mirrored] = _term(1.0, state.scaled[index])
    for index in range(BINS + 1):
        bar = LOGITS[index] / state.selection * state.scale * 2**STRATEGY_BITS if LOGITS[index] else 0.0
        # The margin covers the strategy's bits.
        state.bars[index] = int64(min(max(bar, -BEYOND), BEYOND)) - 2 * STRATEGY
    for node in range(state.n):
        state.words[node] = 1 if len(state.stake) else _word(state, uint64(node), uint64(state.playing[node]))
    for node in range(state.n):
        if len(state.stake) and state.playing[node] == 0:
            _contribute(state, uint64(node), 1)
