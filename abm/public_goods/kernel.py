"""The rule of the repeated public goods game, which the Mesa model and the ensemble both call."""

from typing import NamedTuple

import numpy as np
from numba import njit, uint64

from tipwatch.abm.networks import Adjacency
from tipwatch.core.compiling import compiled
from tipwatch.core.streams import INCREMENT, next_uniform, open_stream

PLAY_STREAM = 300
# The entries of Population.events. Each is a round, or NOT_YET.
TIPPED_DOWN, TURNED, TIPPED_UP = range(3)
NOT_YET = -1
BLOCK = 8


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
    probability, payoff, contributes, events = population
    n, networked = len(probability), len(graph.neighbours) > 0
    degrees = np.diff(graph.starts)
    isolated = np.flatnonzero(degrees == 0)
    tally, padded = np.empty(len(degrees), np.int32), np.zeros(len(graph.neighbours) + BLOCK, np.uint32)
    padded[:-BLOCK] = graph.neighbours
    minority, reached = np.empty(len(degrees), np.uint32), np.empty_like(padded)
    half_sizes = halves.sum(axis=1)
    origin = open_stream(seed, run, PLAY_STREAM)

    for column in range(shares.shape[1]):
        now = first_round + column
        contributors = _contribute(probability, contributes, origin + uint64(now) * uint64(n) * INCREMENT)
        share = shares[0, column] = contributors / n
        for half in range(len(halves)):
            shares[1 + half, column] = min(1.0, _weighted_count(halves[half], contributes) / half_sizes[half])

        reviving = rule.starts_low or events[TURNED] != NOT_YET
        step = rule.learning_rate if reviving else -rule.learning_rate
        dividend = rule.enhancement * share
        if networked:
            # One action is rare for nearly all of a run, so only the links of those who take it are visited.
            rare = 2 * contributors < n
            _count_neighbours(graph.starts, padded, contributes, rare, minority, reached, tally)
            if rare != reviving:
                np.subtract(degrees, tally, tally)
            _learn_from_neighbours(probability, payoff, contributes, dividend, step, tally, degrees)
        else:
            pull = share if reviving else 1 - share
            change = step * (pull * pull * pull)
            for agent in range(n):
                _learn(probability, payoff, contributes, agent, dividend, change)

        # Without learning nothing tips, even if a small population happens to draw a minority of contributors.
        if rule.learning_rate > 0:
            if not reviving and share < 0.5 and events[TIPPED_DOWN] == NOT_YET:
                events[TIPPED_DOWN] = now
            has_been_low = rule.starts_low or events[TIPPED_DOWN] != NOT_YET
            if reviving and has_been_low and share > 0.5 and events[TIPPED_UP] == NOT_YET:
                events[TIPPED_UP] = now
            if rule.revival and not reviving and _is_lost(contributes, contributors, isolated, rule.deviation):
                events[TURNED] = now
                # The decline overshoots to zero contributors, whom Eq. 3 could never move. Mirror the start instead.
                unmoved = probability[isolated]
                probability[:] = rule.deviation
                probability[isolated] = unmoved

        # Once all are sure to do the same as now, every later round repeats this one.
        if (contributors == 0 or contributors == n) and _all_equal(probability, share):
            shares[:, column + 1 :] = shares[:, column : column + 1].copy()
            return
        if halt[0]:
            return


@compiled
def _contribute(probability: np.ndarray, contributes: np.ndarray, stream: np.uint64) -> int:
    contributors = 0
    for agent in range(len(probability)):
        # The stream is a counter, so each agent's draw needs no earlier one, and the loop runs in vector registers.
        _, uniform = next_uniform(stream + uint64(agent) * INCREMENT)
        gives = uniform < probability[agent]
        contributes[agent] = gives
        contributors += gives
    return contributors


@compiled(error_model="numpy")
def _learn_from_neighbours(
    probability: np.ndarray,
    payoff: np.ndarray,
    contributes: np.ndarray,
    dividend: float,
    step: float,
    pulling: np.ndarray,
    degrees: np.ndarray,
) -> None:
    for agent in range(len(probability)):
        pull = pulling[agent] / (degrees[agent] if degrees[agent] else 1)
        _learn(probability, payoff, contributes, agent, dividend, step * (pull * pull * pull))


@njit(inline="always")
def _learn(
    probability: np.ndarray, payoff: np.ndarray, contributes: np.ndarray, agent: int, dividend: float, change: float
) -> None:
    earned = dividend + (0.0 if contributes[agent] else 1.0)  # Eq. 1, in units of the endowment
    moved = probability[agent] + change * (earned < payoff[agent])  # Eqs. 2 and 3
    moved = moved if moved > 0 else 0.0
    probability[agent] = moved if moved < 1 else 1.0
    payoff[agent] = earned


@compiled
def _count_neighbours(
    starts: np.ndarray,
    neighbours: np.ndarray,
    contributes: np.ndarray,
    action: bool,
    takers: np.ndarray,
    reached: np.ndarray,
    tally: np.ndarray,
) -> None:
    """Put into `tally` how many of each agent's neighbours took `action`. `takers` and `reached` are scratch space."""
    found = listed = uint64(0)
    for agent in range(len(contributes)):
        takers[found] = agent
        found += uint64((contributes[agent] != 0) == action)
    # A loop as long as a degree is mispredicted, so neighbours are listed in whole blocks, and the excess overwritten.
    for index in range(found):
        start, stop = uint64(starts[takers[index]]), uint64(starts[takers[index] + uint64(1)])
        slot, place = start, listed
        while True:
            for offset in range(BLOCK):
                reached[place + uint64(offset)] = neighbours[slot + uint64(offset)]
            slot, place = slot + uint64(BLOCK), place + uint64(BLOCK)
            if slot >= stop:
                break
        listed += stop - start
    tally[:] = 0
    for index in range(listed):
        tally[reached[index]] += 1


@compiled(fastmath={"reassoc"})
def _weighted_count(weights: np.ndarray, contributes: np.ndarray) -> float:
    count = 0.0
    for agent in range(len(weights)):
        count += weights[agent] * contributes[agent]
    return count


@njit(inline="always")
def _all_equal(values: np.ndarray, target: float) -> bool:
    return values[0] == target and bool((values == target).all())


@njit(inline="always")
def _is_lost(contributes: np.ndarray, contributors: int, isolated: np.ndarray, deviation: float) -> bool:
    """Whether at most the share `deviation` contributes, among the agents who have anyone to be influenced by."""
    for agent in isolated:
        contributors -= contributes[agent]
    return contributors <= deviation * (len(contributes) - len(isolated))
