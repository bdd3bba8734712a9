"""Fitness tabulated in Python, so that any game and any fitness function play at compiled speed.

A node's fitness depends only on its *situation*: its degree, its number of defecting neighbours and its strategy,
numbered `first[degree] + 2·defecting + defects`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from tipwatch.abm.evolution.batches import NEVER
from tipwatch.abm.evolution.dynamics import TOO_WIDE, WIDEST, Dynamics
from tipwatch.abm.evolution.rules import BIRTH_DEATH, FERMI, IMITATION
from tipwatch.core import checks
from tipwatch.core.compiling import compiled
from tipwatch.core.errors import InputError

CERTAIN = 2.0**62

# `surely` and `at_most` bound the chance, out of CERTAIN, that a node switches when its turn comes.
SITUATION = np.dtype([("at_most", "i8"), ("surely", "i8"), ("fitness", "f8"), ("log_fitness", "f8")], align=True)


class Tables(NamedTuple):
    rule: int
    mutation: float
    floors_cooperation: bool  # whether a fitness can be 0 where all cooperate
    first: np.ndarray  # by degree
    stage_ends: np.ndarray  # the step at which each stage gives way to the next
    situations: np.ndarray  # (stage, situation) of SITUATION


def tabulate(dynamics: Dynamics, starts: np.ndarray) -> Tables:
    """Tabulate every situation that can arise on the graphs with these `starts`."""
    degrees = np.flatnonzero(np.bincount(np.diff(starts).ravel()))
    sizes = 2 * (degrees + 1)
    first = np.zeros(degrees[-1] + 1, np.uint32)
    first[degrees] = np.cumsum(sizes) - sizes
    degree = np.repeat(degrees, sizes)
    defecting, defects = np.divmod(np.arange(len(degree)) - first[degree], 2)

    stages, rule = dynamics.stages, dynamics.rule.table
    if (size := len(stages) * len(degree) * SITUATION.itemsize) > 1e8:
        checks.fits_in_memory("The fitness tables", size, cure="use a schedule with fewer stages")
    situations = np.zeros((len(stages), len(degree)), SITUATION)
    for table, (_, game, selection, _) in zip(situations, stages, strict=True):
        payoffs = earnings(dynamics, game, defects, degree, defecting)
        table["fitness"], table["log_fitness"] = dynamics.weigh(payoffs, float(selection))
        _bound_switching(rule, table, degree, defecting)
    if rule == BIRTH_DEATH and (np.abs(np.nan_to_num(situations["log_fitness"], neginf=0)) > WIDEST).any():
        raise InputError(TOO_WIDE)
    stage_ends = np.array([stage.step for stage in stages[1:]] + [NEVER])
    floors_cooperation = bool(np.isneginf(situations["log_fitness"][:, first[degrees]]).any())
    return Tables(rule, float(stages[0].mutation), floors_cooperation, first, stage_ends, situations)


def earnings(dynamics: Dynamics, game: Any, defects: Any, degree: Any, defecting: Any) -> np.ndarray:
    """The payoff of a node of this strategy and degree, with `defecting` defecting neighbours."""
    matrix = game.matrix
    total = (degree - defecting) * matrix[defects, 0] + defecting * matrix[defects, 1]
    return total / degree if dynamics.payoff == "averaged" else total


def reaches_floor(tables: Tables) -> bool:
    """Whether some situation has a fitness of 0, or one raised to 0."""
    return bool(np.isneginf(tables.situations["log_fitness"]).any())


@compiled(error_model="numpy")
def _bound_switching(rule: int, table: np.ndarray, degree: np.ndarray, defecting: np.ndarray) -> None:
    """Bound each situation's chance of switching by giving its neighbours the best and the worst fitness possible."""
    # The extremes of log fitness, by a neighbour's strategy and by the strategy of the node that it is next to.
    least, most = np.full((2, 2), np.inf), np.full((2, 2), -np.inf)
    for index in range(len(table)):
        for beside in range(2):
            if defecting[index] > 0 if beside else defecting[index] < degree[index]:
                least[index & 1, beside] = min(least[index & 1, beside], table[index].log_fitness)
                most[index & 1, beside] = max(most[index & 1, beside], table[index].log_fitness)
    for index in range(len(table)):
        own, entry = index & 1, table[index]
        rivals = degree[index] - defecting[index] if own else defecting[index]
        allies = degree[index] - rivals
        if rivals:
            low = _chance(rule, entry.log_fitness, rivals, least[1 - own, own], allies, most[own, own])
            high = _chance(rule, entry.log_fitness, rivals, most[1 - own, own], allies, least[own, own])
            # The margins cover rounding, and zero against zero, which gives NaN, leaves the bounds wide open.
            entry.surely = int(low * (1 - 1e-9) * CERTAIN) if low > 0 else 0
            entry.at_most = int(high * (1 + 1e-9) * CERTAIN) + 1 if high < 1 else int(CERTAIN)


@njit(error_model="numpy")
def _chance(rule: int, own: float, rivals: int, rival: float, allies: int, ally: float) -> float:
    if rule == FERMI:
        return rivals / (rivals + allies) / (1 + np.exp(own - rival))
    against = (allies * np.exp(ally - rival) if allies else 0.0) + (np.exp(own - rival) if rule == IMITATION else 0.0)
    return rivals / (rivals + against)
