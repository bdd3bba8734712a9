"""The `population` that an update rule is handed."""

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numba import njit, objmode, types, uint64
from numba.extending import overload

from tipwatch.abm.evolution.randomness import Random
from tipwatch.core.errors import InputError
from tipwatch.core.structs import Floats, Struct, address_of, array, evaluate, inlined, kernel

if TYPE_CHECKING:
    from tipwatch.abm.evolution.dynamics import Dynamics

Positions = Annotated[np.ndarray, array(np.int32, readonly=True)]
Weights = Annotated[np.ndarray, array(np.float64, readonly=True)]


class Lookup(Struct):
    """A number for each node, worked out when it is indexed, so that a switch need not update them all."""

    function: int
    population: int
    n: int

    if TYPE_CHECKING:

        def __getitem__(self, node: Any) -> Any: ...


@overload(operator.getitem, jit_options={"forceinline": True})
def _look_up(lookup: Any, node: Any) -> Any:
    def of_one(lookup: Any, node: Any) -> Any:
        if uint64(node) >= uint64(lookup.n):
            raise IndexError("there is no such node")
        return evaluate(lookup.function, lookup.population, node)

    def of_many(lookup: Any, node: Any) -> Any:
        return np.array([lookup[each] for each in node])

    if isinstance(lookup, Lookup.Type):
        return of_one if isinstance(node, types.Integer) else of_many if isinstance(node, types.Array) else None


class Population(Struct):
    """Everyone's present state, for compiled code. Nodes and strategies are given by their positions.

    Attributes:
        n: The number of nodes.
        strategy: Each node's strategy.
        payoff: Each node's payoff, as `payoff[node]` or `payoff[array of nodes]`.
        fitness: Likewise the fitness that this payoff gives, which is at least 0.
        counts: How many play each strategy.
        selection: The strength of selection.
    """

    n: int
    strategy: Annotated[np.ndarray, array(np.int16, readonly=True)]
    payoff: Lookup
    fitness: Lookup
    counts: Annotated[np.ndarray, array(np.int64, readonly=True)]
    selection: float
    # A node learns from `others[starts[node]:stops[node]]`. `link_weights` lies beside `others`, or is empty.
    starts: Positions
    stops: Positions
    others: Positions
    link_weights: Weights
    # A node's payoff spans at most `reach[node] * span`.
    reach: Weights
    span: float
    # Exponential fitness is relative to the payoff `shift`, which a rule may move to avoid overflow.
    exponential: bool
    shift: float
    scratch: Floats  # one for each strategy

    def neighbours(self, node: int) -> np.ndarray:
        """The nodes that this one can learn from: on a directed graph, those that point at it."""
        return self.others[self.starts[_checked(self, node)] : self.stops[node]]

    def degree(self, node: int) -> int:
        """The number of those neighbours."""
        return self.stops[_checked(self, node)] - self.starts[node]

    def weights(self, node: int) -> np.ndarray:
        """The weights of the links to those neighbours, in their order, as a new array."""
        weights = np.empty(self.degree(node))
        for index in range(len(weights)):
            weights[index] = weight_of(self, self.starts[node] + index)
        return weights

    def random_neighbour(self, node: int, rng: Random) -> int:
        """A neighbour drawn by the weight of its link, or the node itself if it has none."""
        start, stop = self.starts[_checked(self, node)], self.stops[node]
        if start == stop:
            return node
        index = rng.weighted(self.link_weights[start:stop]) if len(self.link_weights) else rng.integers(stop - start)
        return self.others[uint64(start + index)]


@inlined
def _checked(population: Population, node: int) -> int:
    if uint64(node) >= uint64(population.n):
        raise IndexError("there is no such node")
    return uint64(node)


@inlined
def weight_of(population: Population, slot: int) -> float:
    return population.link_weights[uint64(slot)] if len(population.link_weights) else 1.0


def equip(population: Population, dynamics: Dynamics, *, earn: int) -> None:
    """Give a population of `n` nodes its payoffs, from the address of `earn(population, node)`, and their fitness."""
    first = dynamics.stages[0]
    if dynamics.own_fitness and dynamics.rule.uses_fitness:
        weigh = dynamics.own_fitness.address(_own_fitness)
    else:
        weigh = address_of(_exponential if dynamics.is_exponential else _linear, float, Population, int)
    population.payoff = Lookup(function=earn, population=population.address, n=population.n)
    population.fitness = Lookup(function=weigh, population=population.address, n=population.n)
    population.selection, population.span = first.selection, first.game.span or 0
    population.exponential, population.scratch = dynamics.is_exponential, np.zeros(len(first.game.strategies))


@kernel
def _linear(population: Population, node: int) -> float:
    return max(1 + population.selection * (population.payoff[node] - 1), 0.0)


@kernel
def _exponential(population: Population, node: int) -> float:
    return math.exp(population.selection * (population.payoff[node] - population.shift))


def _own_fitness(function: Callable[[float, float], float]) -> tuple[Any, tuple[Any, ...]]:
    """Any Python function may be a fitness, so one that numba cannot compile is called through Python."""
    try:
        ask = njit("float64(float64, float64)", error_model="numpy")(function)
    except Exception:

        def as_float(payoff: float, selection: float) -> float:
            return float(function(payoff, selection))

        @njit
        def ask(payoff: float, selection: float) -> float:
            with objmode(answer="float64"):
                answer = as_float(payoff, selection)
            return answer

    @njit(error_model="numpy")
    def fitness(population: Population, node: int) -> float:
        answer = ask(population.payoff[node], population.selection)
        if not abs(answer) < 1e250:
            raise InputError("The fitness function gives nan or infinity for some payoff; make it finite there.")
        return max(answer, 0.0)

    return fitness, (float, Population, int)
