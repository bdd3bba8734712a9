"""An update rule as an object, and a user's function made into one."""

import ast
import functools
import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numba
from numba import njit, uint64

from tipwatch.abm.evolution.code import Code, source_of
from tipwatch.abm.evolution.population import Population
from tipwatch.abm.evolution.randomness import Random
from tipwatch.core.errors import InputError
from tipwatch.core.structs import address_of, call, inlined

SIGNATURE = (int, int, Population, Random)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rule:
    """An update rule. `RULES` holds the built-in ones, each equal to its name, and `update_rule` makes others.

    Attributes:
        name: What results call it.
        title: What menus and plots call it.
        function: The rule as Python.
        uses_selection: Whether `selection` matters.
        uses_fitness: Whether `fitness` matters.
        copies: Whether it only passes on strategies that someone plays, so that a run ends once all play alike.
        by_fitness: Whether the node is drawn by fitness, and `function` returns the node that it replaces.
        own_weight: Without selection, the weight with which a node's own strategy competes with its neighbours'. It is
            None for a rule that is not such a contest.
    """

    name: str
    title: str
    function: Callable[..., int]
    uses_selection: bool = True
    uses_fitness: bool = True
    copies: bool = True
    by_fitness: bool = False
    own_weight: float | None = None
    uses_span: bool = False
    table: int | None = None  # its number on the tabulated path
    compiled: Any = None  # for a built-in rule
    code: Code | None = None  # for a user's

    @property
    def address(self) -> int:
        """Where the compiled function starts."""
        return self.code.address(_compile) if self.code else address_of(self.compiled, *SIGNATURE)

    def stored(self) -> str:
        """The rule as text, for a file."""
        return self.code.stored(self) if self.code else self.name

    def __eq__(self, other: object) -> bool:
        return self.function == other.function if isinstance(other, Rule) else not self.code and self.name == other

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return self.name if self.code else repr(self.name)

    def __reduce__(self) -> Any:
        # The decorated function's name leads to the rule, so pickle could not find the function by that name.
        import cloudpickle

        return (cloudpickle.loads, (cloudpickle.dumps(_Parts(vars(self))),)) if self.code else (_built_in, (self.name,))


def _built_in(name: str) -> Rule:
    from tipwatch.abm.evolution.rules import RULES

    return RULES[name]


class _Parts(dict[str, Any]):
    def __reduce__(self) -> Any:
        return functools.partial(Rule, **self), ()


def update_rule(function: Any = None, /, *, copies: bool | None = None) -> Any:
    """Compile a function of (node, population, rng) into a Rule, which serves wherever a rule's name does.

    The function returns the node's next strategy, as its position in the game. `population` has `strategy[node]`,
    `payoff[node]`, `fitness[node]`, `neighbours(node)`, `weights(node)`, `degree(node)`, `random_neighbour(node, rng)`,
    `counts`, `n` and `selection`. `rng` has `chance(p)`, `integers(n)`, `choice(array)` and `weighted(array)`, which
    the exact chain can follow, and `random()` and `normal()`, which it cannot.

    Args:
        function: The rule, in the Python that numba compiles.
        copies: Whether the rule only passes on strategies that someone plays, so that a run may end once all play
            alike. By default it does if every `return` is of `population.strategy[...]`.
    """
    if function is None:
        return functools.partial(update_rule, copies=copies)
    code = Code(function, "rule")
    code.check(("node", "population", "rng"))
    code.address(_compile)
    return Rule(
        name=code.name,
        title=code.name.replace("_", " ").strip().capitalize(),
        function=code.function,
        uses_fitness=_may_use(code.function, "fitness"),
        copies=_only_copies(code.function) if copies is None else copies,
        code=code,
    )


def _compile(function: Any) -> tuple[Any, tuple[Any, ...]]:
    rule = njit(function, boundscheck=True, error_model="numpy")
    if function.__defaults__:
        with_defaults = rule
        rule = njit(lambda node, population, rng: with_defaults(node, population, rng))
    kinds = (numba.int64, Population._numba_type_, Random._numba_type_)
    rule.compile(kinds)
    if not isinstance(result := rule.overloads[kinds].signature.return_type, numba.types.Integer | numba.types.Boolean):
        raise TypeError(f"it returns {result}, and must always return a strategy's position, a whole number")

    @njit
    def as_integer(node: int, population: Population, rng: Random) -> int:
        return numba.int64(rule(node, population, rng))

    return (rule if result == numba.int64 else as_integer), SIGNATURE


def _may_use(function: Any, attribute: str) -> bool:
    """Whether the function, or a compiled helper of it, names this attribute."""
    outer = inspect.getclosurevars(function)
    helpers = (
        each.py_func for each in (*outer.globals.values(), *outer.nonlocals.values()) if hasattr(each, "py_func")
    )
    return attribute in function.__code__.co_names or any(
        _may_use(each, attribute) for each in helpers if each != function
    )


def _only_copies(function: Any) -> bool:
    try:
        tree = ast.parse(textwrap.dedent(source_of(function.__code__)))
    except SyntaxError:
        return False
    copied = f"{function.__code__.co_varnames[1]}.strategy"

    def is_copy(value: Any) -> bool:
        if isinstance(value, ast.IfExp):
            return is_copy(value.body) and is_copy(value.orelse)
        return isinstance(value, ast.Subscript) and ast.unparse(value.value) == copied

    returned = [node.value for node in ast.walk(tree) if isinstance(node, ast.Return)]
    return bool(returned) and all(map(is_copy, returned))


@inlined
def decide(rule: int, node: int, population: Population, rng: Random) -> int:
    """Ask the rule at this address for a node's next strategy."""
    strategy = call(rule, node, population, rng)
    if uint64(strategy) >= uint64(len(population.counts)):
        raise InputError("The rule returned a strategy that the game does not have; return its position, from 0.")
    return strategy
