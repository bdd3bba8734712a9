"""Games played in groups: one around each node, of itself and its neighbours."""

import copy
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np

from tipwatch.abm.evolution.code import Code, recall
from tipwatch.abm.evolution.game import LARGEST_PAYOFF, AnyGame, strategy_names
from tipwatch.core import checks
from tipwatch.core.errors import InputError

COSTS = ("per_group", "per_player")


class GroupGame(AnyGame):
    """A game in the group around each node. A node earns from its own group and from each neighbour's.

    A link's weight multiplies what a node earns from that neighbour's group.

    Args:
        payoff: A function `payoff(strategy, counts)`: what one member earns, from its strategy's position and an array
            of the group's members by strategy, itself included. Names serve too, as in `strategy == "C"` and
            `counts["C"]`. It is compiled, or if numba cannot do that, its answers are remembered.
        strategies: The strategies' names.
        parameters: Numbers by name, which the function takes as further arguments. Games that differ in these alone
            share their compiled code, and may follow each other in a schedule.
        span: The most by which two payoffs from one group can differ. Only the replicator rule needs it.
    """

    def __init__(
        self,
        payoff: Callable[..., float],
        *,
        strategies: Iterable[str],
        parameters: Mapping[str, float] | None = None,
        span: float | None = None,
    ) -> None:
        self.strategies, self.code = strategy_names(strategies), Code(payoff, "payoff function")
        self.parameters = _checked(parameters or {})
        self.code.check(("strategy", "counts", *self.parameters))
        self._span = None if span is None else checks.number("span", span, low=1e-100)
        # For a built-in game, the method that makes it; for public goods, also who pays.
        self._maker: str | None = None
        self.cost: str | None = None

    @classmethod
    def public_goods(cls, r: float, *, cost: str = "per_group") -> Self:
        """Cooperators (C) pay into each of their groups, and all members share the pot times `r`; defectors are D.

        Args:
            r: The factor by which a pot grows.
            cost: "per_group" for 1 into each group, or "per_player" for 1 in all, split among one's groups.
        """
        game = cls._built_in("public_goods", _public_goods, "CD", r=checks.number("r", r, low=0))
        game.cost = checks.choice("cost", cost, COSTS)
        return game

    @classmethod
    def loners(cls, r: float, *, sigma: float = 1) -> Self:
        """Public goods that loners (L) stay out of, for a sure `sigma`. A sole participant earns `sigma` too."""
        return cls._built_in("loners", _loners, "CDL", r=r, sigma=sigma)

    @classmethod
    def punishment(cls, r: float, *, fine: float, cost: float) -> Self:
        """Public goods in which punishers (P) contribute, and pay `cost` to take `fine` from each defector."""
        return cls._built_in("punishment", _punishment, "CDP", r=r, fine=fine, cost=cost)

    @classmethod
    def _built_in(cls, maker: str, payoff: Callable[..., float], letters: str, **parameters: float) -> Self:
        game = cls.__new__(cls)
        game.strategies, game.code, game.parameters = tuple(letters), Code(payoff, maker), _checked(parameters)
        game._maker, game._span, game.cost = maker, None, None
        return game

    @classmethod
    def restore(cls, stored: Mapping[str, Any]) -> Self:
        """The game that `stored()` describes."""
        if "payoff" in stored:
            function = recall(stored["payoff"], "game")
            return cls(function, **{name: stored[name] for name in ("strategies", "parameters", "span")})
        maker = checks.choice("stored game", stored["group"], ("public_goods", "loners", "punishment"))
        return getattr(cls, maker)(**stored["parameters"])

    @property
    def numbers(self) -> tuple[float, ...]:
        return tuple(self.parameters.values())

    @property
    def span(self) -> float | None:
        # A share of a pot lies between 0 and r, and a contribution is at most 1.
        return self.parameters["r"] + 1 if self.cost else self._span

    @property
    def form(self) -> Any:
        return self.strategies, self.code.function, self.cost, tuple(self.parameters)

    def with_numbers(self, numbers: Iterable[float]) -> Self:
        game = copy.copy(self)
        game.parameters = _checked(dict(zip(self.parameters, numbers, strict=True)))
        return game

    def stored(self) -> dict[str, Any]:
        if self._maker:
            return {"group": self._maker, "parameters": self.parameters | ({"cost": self.cost} if self.cost else {})}
        payoff = self.code.stored(self.code.function)
        return {
            "payoff": payoff,
            "strategies": list(self.strategies),
            "parameters": self.parameters,
            "span": self._span,
        }

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GroupGame):
            return False
        return (self.form, self.numbers, self.span) == (other.form, other.numbers, other.span)

    def __hash__(self) -> int:
        return hash((self.form, self.numbers))

    def __repr__(self) -> str:
        if self._maker:
            arguments = ", ".join(f"{name}={value!r}" for name, value in self.stored()["parameters"].items())
            return f"GroupGame.{self._maker}({arguments})"
        parameters = f", parameters={self.parameters}" * bool(self.parameters)
        return f"GroupGame({self.code.name}, strategies={list(self.strategies)}{parameters})"


def _checked(parameters: Mapping[str, float]) -> dict[str, float]:
    if not isinstance(parameters, Mapping):
        raise InputError(f"parameters is {parameters!r}; give numbers by name, such as {{'r': 3}}.")
    limits = {"low": -LARGEST_PAYOFF, "high": LARGEST_PAYOFF}
    return {name: checks.number(name, value, **limits) for name, value in parameters.items()}


def _public_goods(strategy: int, counts: np.ndarray, r: float) -> float:
    """With the cost per group. The engine keeps the pots itself, which is faster and serves both kinds of cost."""
    return r * counts[0] / (counts[0] + counts[1]) - (strategy == 0)


def _loners(strategy: int, counts: np.ndarray, r: float, sigma: float) -> float:
    participants = counts[0] + counts[1]
    if strategy == 2 or participants == 1:
        return sigma
    return r * counts[0] / participants - (strategy == 0)


def _punishment(strategy: int, counts: np.ndarray, r: float, fine: float, cost: float) -> float:
    share = r * (counts[0] + counts[2]) / (counts[0] + counts[1] + counts[2])
    if strategy == 1:
        return share - fine * counts[2]
    return share - 1 - (strategy == 2) * cost * counts[1]
