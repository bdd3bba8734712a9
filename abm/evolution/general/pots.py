"""Public goods under the Fermi rule, where a switch would change too many payoffs to keep them all up to date."""

from numba import int64, uint64

from tipwatch.abm.evolution.general.payoffs import pay_into_pots, public_goods_payoff
from tipwatch.abm.evolution.general.state import State, note_switch, slots
from tipwatch.abm.evolution.general.turns import (
    BIN,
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


@kernel
def play_pots(state: State, until: int) -> None:
    playing, nodes, models = state.playing, state.turns[NODE], state.turns[MODEL]
    while state.step < until and not state.over:
        count, played = uint64(draw_turns(state, until)), uint64(0)
        if state.n > LARGE:
            _fetch_ahead(state, count)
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
        move_on(state, played)


@inlined
def _copies(state: State, turn: int, advantage: float) -> bool:
    lead, place = state.selection * advantage, uint64(state.turns[BIN, turn])
    return lead > LOGITS[place] and (lead > LOGITS[place + uint64(1)] or copies_after_all(state, turn, advantage))


@inlined
def _fetch_ahead(state: State, count: int) -> None:
    """The groups of the turns whose two nodes differ now."""
    turns, earning, found = state.turns, state.earning, uint64(0)
    for turn in range(count):
        turns[SPARE, found] = turn
        found += uint64(state.playing[turns[NODE, turn]] != state.playing[turns[MODEL, turn]])
    for index in range(found):
        for row in (NODE, MODEL):
            player = turns[row, turns[SPARE, index]]
            prefetch(earning.others, earning.starts[player])
            prefetch(state.stake, player)
    for index in range(found):
        for slot in range(*slots(earning, turns[NODE, turns[SPARE, index]])):
            prefetch(state.tally, earning.others[slot])
            prefetch(state.portion, earning.others[slot])
