"""The rule of the repeated public goods game, which the Mesa model and the ensemble both call."""

from typing import NamedTuple

import numpy as np
from numba import njit, uint64

from tipwatch.abm.networks import Adjacency
from tipwatch.abm.public_goods.neighbours import count_neighbours, new_scratch, prefer_wide_vectors
from tipwatch.core.compiling import compiled
from tipwatch.core.streams import INCREMENT, next_uniform, open_stream

PLAY_STREAM = 300
# The entries of Population.events. Each is a round, or NOT_YET.
TIPPED_DOWN, TURNED, TIPPED_UP = range(3)
NOT_YET = -1
# No NaN, and no sign on zero, which makes min and max one instruction each. Rounding stays as it is.
PLAIN_NUMBERS = {"nnan", "nsz"}
EVERY_BYTE = np.uint64(0x0101010101010101)


class Rule(NamedTuple):
    """The paper's s, g and f, and whether Eq. 3 takes over once cooperation is lost."""

    deviation: float
    learning_rate: float
    enhancement: float
    revival: bool
    starts_low: bool


class Population(NamedTuple):
    """Each agent's state after the last round played, and the rounds of the run's events."""

    probability: np.ndarray
    payoff: np.ndarray
    contributes: np.ndarray
    events: np.ndarray


def new_population(n: int, rule: Rule) -> Population:
    """The agents before round 0, in which no payoff can have fallen."""
    probability = np.full(n, rule.deviation if rule.starts_low else 1 - rule.deviation)
    return Population(probability, np.full(n, -np.inf), np.zeros(n, np.uint8), np.full(3, NOT_YET))


@compiled(error_model="numpy")
def play(
    population: Population,
    rule: Rule,
    graph: Adjacency,
    halves: np.ndarray,
    seed: int,
    run: int,
    first_round: int,
    shares: np.ndarray,
    halt: np.ndarray,
) -> None:
    """Play one round for each column of `shares`. A graph without links stands for all playing all.

    Row 0 gets the share contributing, and row 1 + k its mean under the weights `halves[k]`.
    """
    prefer_wide_vectors()
    probability, payoff, contributes, events = population
    n, networked = len(probability), len(graph.neighbours) > 0
    degrees, isolated = _degrees_and_isolated(graph.starts)
    tally, scratch = np.zeros(len(degrees), np.int32), new_scratch(graph.neighbours, len(degrees))
    # One pass both learns from a round and draws the next, so three rounds' actions are at hand.
    padded = (n + 7) // 8 * 8
    before, actions, following = np.zeros(padded, np.uint8), np.zeros(padded, np.uint8), np.zeros(padded, np.uint8)
    fell, half_sizes, dividend = np.zeros(padded, np.uint8), np.zeros(len(halves)), 0.0
    for half in range(len(halves)):
        half_sizes[half] = halves[half].sum()
    stream = open_stream(seed, run, PLAY_STREAM) + uint64(first_round) * uint64(n) * INCREMENT
    _learn_and_draw(probability, fell, 0.0, following, stream)

    for column in range(shares.shape[1]):
        now, stream = first_round + column, stream + uint64(n) * INCREMENT
        before, actions, following = actions, following, before
        contributors = _count(actions)
        share = shares[0, column] = contributors / n
        for half in range(len(halves)):
            shares[1 + half, column] = min(1.0, _weighted_count(halves[half], actions) / half_sizes[half])

        last_dividend, dividend = dividend, rule.enhancement * share
        if column:
            _mark_losers(fell, before, actions, last_dividend, dividend)
        else:
            for agent in range(n):
                fell[agent] = _earned(dividend, actions[agent]) < payoff[agent]
        reviving = rule.starts_low or events[TURNED] != NOT_YET
        step = rule.learning_rate if reviving else -rule.learning_rate
        if networked:
            # One action is rare for nearly all of a run, so only the links of those who take it are visited.
            rare = 2 * contributors < n
            count_neighbours(graph.starts, actions, rare, scratch, tally)
            if rare != reviving:
                for agent in range(n):
                    tally[agent] = degrees[agent] - tally[agent]
            _learn_from_neighbours_and_draw(probability, fell, step, tally, degrees, following, stream)
        else:
            pull = share if reviving else 1 - share
            _learn_and_draw(probability, fell, step * (pull * pull * pull), following, stream)

        # Without learning nothing tips, even if a small population happens to draw a minority of contributors.
        if rule.learning_rate > 0:
            if not reviving and share < 0.5 and events[TIPPED_DOWN] == NOT_YET:
                events[TIPPED_DOWN] = now
            has_been_low = rule.starts_low or events[TIPPED_DOWN] != NOT_YET
            if reviving and has_been_low and share > 0.5 and events[TIPPED_UP] == NOT_YET:
                events[TIPPED_UP] = now
            if rule.revival and not reviving and _is_lost(actions, contributors, isolated, n, rule.deviation):
                events[TURNED] = now
                # The decline overshoots to zero contributors, whom Eq. 3 could never move. Mirror the start instead.
                for agent in range(n):
                    if not networked or degrees[agent]:
                        probability[agent] = rule.deviation
                _learn_and_draw(probability, fell, 0.0, following, stream)

        # Once all are sure to do the same as now, every later round repeats this one.
        if (contributors == 0 or contributors == n) and _all_equal(probability, share):
            for row in range(len(shares)):
                shares[row, column + 1 :] = shares[row, column]
            break
        if halt[0]:
            break
    for agent in range(n):
        contributes[agent], payoff[agent] = actions[agent], _earned(dividend, actions[agent])


@compiled
def _degrees_and_isolated(starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As a loop, which compiles seconds sooner than `np.diff` and `np.flatnonzero` do."""
    degrees, isolated, found = np.zeros(len(starts) - 1, np.int32), np.zeros(len(starts), np.int32), 0
    for agent in range(len(degrees)):
        degrees[agent], isolated[found] = starts[agent + 1] - starts[agent], agent
        found += degrees[agent] == 0
    return degrees, isolated[:found]


@njit(inline="always")
def _earned(dividend: float, contributes: int) -> float:
    """Eq. 1, in units of the endowment."""
    return dividend + (0.0 if contributes else 1.0)


@compiled
def _mark_losers(fell: np.ndarray, before: np.ndarray, actions: np.ndarray, last: float, dividend: float) -> None:
    """Whose payoff fell. That depends on an agent's two actions alone, so four cases settle eight agents at a time."""
    giving, keeping = _earned(dividend, 1), _earned(dividend, 0)
    kept_on, stopped = _if_lower(giving, _earned(last, 1)), _if_lower(keeping, _earned(last, 1))
    began, kept_off = _if_lower(giving, _earned(last, 0)), _if_lower(keeping, _earned(last, 0))
    marks, gave, gives = fell.view(np.uint64), before.view(np.uint64), actions.view(np.uint64)
    for eight in range(len(marks)):
        was, now = gave[eight], gives[eight]
        marks[eight] = was & (now & kept_on | ~now & stopped) | ~was & (now & began | ~now & kept_off)


@njit(inline="always")
def _if_lower(payoff: float, earlier: float) -> np.uint64:
    return EVERY_BYTE * uint64(payoff < earlier)


@compiled(fastmath=PLAIN_NUMBERS)
def _learn_and_draw(
    probability: np.ndarray, fell: np.ndarray, change: float, following: np.ndarray, stream: np.uint64
) -> None:
    prefer_wide_vectors()
    for agent in range(len(probability)):
        stream = _move_and_draw(probability, agent, change if fell[agent] else 0.0, following, stream)


@compiled(error_model="numpy", fastmath=PLAIN_NUMBERS)
def _learn_from_neighbours_and_draw(
    probability: np.ndarray,
    fell: np.ndarray,
    step: float,
    pulling: np.ndarray,
    degrees: np.ndarray,
    following: np.ndarray,
    stream: np.uint64,
) -> None:
    prefer_wide_vectors()
    for agent in range(len(probability)):
        pull = pulling[agent] / max(degrees[agent], np.int32(1))
        change = step * (pull * pull * pull)
        stream = _move_and_draw(probability, agent, change if fell[agent] else 0.0, following, stream)


@njit(inline="always")
def _move_and_draw(
    probability: np.ndarray, agent: int, change: float, following: np.ndarray, stream: np.uint64
) -> np.uint64:
    moved = probability[agent] = min(max(probability[agent] + change, 0.0), 1.0)  # Eqs. 2 and 3
    # The stream is a counter, so each agent's draw needs no earlier one, and the loop runs in vector registers.
    stream, uniform = next_uniform(stream)
    following[agent] = uniform < moved
    return stream


@compiled
def _count(actions: np.ndarray) -> int:
    """Multiplying eight bytes by EVERY_BYTE adds them up in the top one."""
    total = uint64(0)
    eights = actions.view(np.uint64)
    for eight in range(len(eights)):
        total += eights[eight] * EVERY_BYTE >> uint64(56)
    return int(np.int64(total))


@compiled(fastmath={"reassoc"})
def _weighted_count(weights: np.ndarray, contributes: np.ndarray) -> float:
    count = 0.0
    for agent in range(len(weights)):
        count += weights[agent] * contributes[agent]
    return count


@njit(inline="always")
def _all_equal(values: np.ndarray, target: float) -> bool:
    for value in values:  # noqa: SIM110
        if value != target:
            return False
    return True


@njit(inline="always")
def _is_lost(actions: np.ndarray, contributors: int, isolated: np.ndarray, n: int, deviation: float) -> bool:
    """Whether at most the share `deviation` contributes, among the agents who have anyone to be influenced by."""
    most = deviation * (n - len(isolated))
    if contributors - len(isolated) > most:
        return False
    for agent in isolated:
        contributors -= actions[agent]
    return contributors <= most
