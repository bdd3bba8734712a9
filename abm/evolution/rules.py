"""The built-in update rules. Each is a function of (node, population, rng) that returns the node's next strategy."""

import math
from collections.abc import Callable
from typing import Any

from numba import uint64

from tipwatch.abm.evolution.population import Population, weight_of
from tipwatch.abm.evolution.randomness import Random
from tipwatch.abm.evolution.rule import Rule
from tipwatch.core.structs import inlined, kernel

# The rules that the tabulated path knows.
DEATH_BIRTH, IMITATION, FERMI, BIRTH_DEATH = range(4)
# Payoffs this close, relative to their size, are equal but for rounding.
TIE = 1e-11


def death_birth(node: int, population: Population, rng: Random) -> int:
    """The node copies a neighbour drawn by fitness times the link's weight."""
    return _contest(node, population, rng, 0.0)


def imitation(node: int, population: Population, rng: Random) -> int:
    """As death-birth, but the node competes too, with the weight 1."""
    return _contest(node, population, rng, 1.0)


def fermi(node: int, population: Population, rng: Random) -> int:
    """The node copies a random neighbour with probability 1/(1 + exp(−β·advantage))."""
    model = population.random_neighbour(node, rng)
    if population.strategy[model] != population.strategy[node]:
        advantage = population.payoff[model] - population.payoff[node]
        if rng.chance(1 / (1 + math.exp(-population.selection * advantage))):
            return population.strategy[model]
    return population.strategy[node]


def birth_death(node: int, population: Population, rng: Random) -> int:
    """The node, drawn by fitness, replaces a random neighbour. Here its neighbours are those that it points at."""
    return population.random_neighbour(node, rng)


def best(node: int, population: Population, rng: Random) -> int:
    """The node copies the neighbour who earns most, if that is more than it does. Ties are drawn by weight."""
    if _all_alike(node, population):
        return population.strategy[node]
    most, odds, beaten = population.payoff[node], population.scratch, False
    size = population.reach[node] * population.span if len(population.reach) else 0.0
    for slot in range(population.starts[node], population.stops[node]):
        other = population.others[slot]
        lead = population.payoff[other] - most
        if lead > TIE * (abs(most) + size):
            most, beaten, lead = most + lead, True, 0.0
            for strategy in range(len(odds)):
                odds[strategy] = 0.0
        if beaten and lead >= -TIE * (abs(most) + size):
            odds[population.strategy[other]] += weight_of(population, slot)
    return rng.weighted(odds) if beaten else population.strategy[node]


def replicator(node: int, population: Population, rng: Random) -> int:
    """The node copies a random neighbour who earns more, with the advantage over its largest value as probability."""
    model = population.random_neighbour(node, rng)
    if population.strategy[model] != population.strategy[node]:
        advantage = population.payoff[model] - population.payoff[node]
        largest = max(population.reach[model], population.reach[node]) * population.span
        if advantage > 0 and rng.chance(advantage / largest):
            return population.strategy[model]
    return population.strategy[node]


@inlined
def _all_alike(node: int, population: Population) -> bool:
    differences = 0
    for slot in range(population.starts[node], population.stops[node]):
        differences |= population.strategy[uint64(population.others[uint64(slot)])] ^ population.strategy[node]
    return differences == 0


@inlined
def _contest(node: int, population: Population, rng: Random, own_weight: float) -> int:
    if _all_alike(node, population):
        return population.strategy[node]
    odds, alike = population.scratch, False
    while True:
        for strategy in range(len(odds)):
            odds[strategy] = 0.0
        total, stop = 0.0, population.stops[node]
        for slot in range(population.starts[node], stop + (own_weight > 0)):
            other, weight = (
                (population.others[slot], weight_of(population, slot)) if slot < stop else (node, own_weight)
            )
            share = weight if alike else weight * population.fitness[other]
            odds[population.strategy[other]] += share
            total += share
        if population.exponential and population.shift == 0 and not 1e-200 < total < 1e200:
            # Fitness has overflowed or vanished, so it is taken relative to the best competitor's.
            population.shift = _most_earned(node, population, own_weight > 0)
            if population.shift != 0:
                continue
        if total > 0:
            population.shift = 0.0
            return rng.weighted(odds)
        alike = True  # All are at the floor.


@inlined
def _most_earned(node: int, population: Population, with_own: bool) -> float:
    most = population.payoff[node] if with_own else -math.inf
    for slot in range(population.starts[node], population.stops[node]):
        most = max(most, population.payoff[population.others[slot]])
    return most


def _rule(function: Callable[..., int], title: str, **traits: Any) -> Rule:
    return Rule(name=function.__name__, title=title, function=function, compiled=kernel(function), **traits)


RULES = {
    rule.name: rule
    for rule in (
        _rule(death_birth, "Death-birth", own_weight=0, table=DEATH_BIRTH),
        _rule(imitation, "Imitation", own_weight=1, table=IMITATION),
        _rule(fermi, "Fermi", own_weight=0, table=FERMI, uses_fitness=False),
        _rule(birth_death, "Birth-death", own_weight=0, table=BIRTH_DEATH, by_fitness=True),
        _rule(best, "Copy the best", uses_selection=False, uses_fitness=False),
        _rule(replicator, "Replicator", uses_selection=False, uses_fitness=False, uses_span=True),
    )
}
