"""Each kind of game's `earn`, which reads a payoff from the tallies, and `move`, which keeps them after a switch.

A tally's terms lie on one binary grid, so that adding and removing them is exact. A payoff then depends on the present
strategies alone, and equal situations tie.
"""

from numba import uint64

from tipwatch.abm.evolution.general.state import State, slots, weight
from tipwatch.core.structs import inlined, kernel

# Adding and subtracting this rounds a share of a pot to the grid.
GRID = 64.0


@kernel
def earn_in_pairs(state: State, node: int) -> float:
    """`tally[node, s]` is the weight of the arcs that reach the node from players of s."""
    strategies, own = uint64(len(state.census)), uint64(state.playing[uint64(node)])
    total = state.self_play * state.numbers[own * strategies + own]
    for other in range(strategies):
        total += state.tally[uint64(node), other] * state.numbers[own * strategies + other]
    return total / state.divisor[uint64(node)] if len(state.divisor) else total


@kernel
def move_in_pairs(state: State, node: int, old: int, new: int) -> None:
    for slot in range(*slots(state.paying, node)):
        other, amount = state.paying.others[slot], weight(state.paying, slot)
        state.tally[other, uint64(old)] -= amount
        state.tally[other, uint64(new)] += amount


@inlined
def public_goods_payoff(state: State, node: int) -> float:
    """`tally[centre, 0]` is what each member of that group would get from its pot, were r 1."""
    node, pots, earning = uint64(node), state.tally.ravel(), state.earning
    start, stop = slots(earning, node)
    shares, groups = pots[node], 1.0
    for slot in range(start, stop):
        shares += weight(earning, slot) * pots[earning.others[slot]]
        groups += weight(earning, slot)
    total = state.numbers[0] * shares - (state.playing[node] == 0) * state.stake[node] * groups
    return total / groups if len(state.divisor) else total


@inlined
def pay_into_pots(state: State, node: int, old: int, new: int) -> None:
    node, pots = uint64(node), state.tally.ravel()
    stake, sign = state.stake[node], float(old - new)
    pots[node] += sign * (stake * state.portion[node] + GRID - GRID)
    for slot in range(*slots(state.earning, node)):
        centre = state.earning.others[slot]
        pots[centre] += sign * (stake * state.portion[centre] + GRID - GRID)


@kernel
def earn_public_goods(state: State, node: int) -> float:
    return public_goods_payoff(state, node)


@kernel
def move_public_goods(state: State, node: int, old: int, new: int) -> None:
    pay_into_pots(state, node, old, new)


@kernel
def move_in_groups(state: State, node: int, old: int, new: int) -> None:
    """`tally[centre, s]` is the number in that group who play s. See group_payoffs.py for `earn`."""
    start, stop = slots(state.earning, node)
    for slot in range(start, stop + uint64(1)):
        centre = uint64(state.earning.others[slot] if slot < stop else node)
        state.tally[centre, uint64(old)] -= 1
        state.tally[centre, uint64(new)] += 1
