"""Games between two players, and settings that change in mid-run."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from tipwatch.core import checks
from tipwatch.core.errors import InputError

LARGEST_PAYOFF = 1e100
MOST_STRATEGIES = 1000


class AnyGame:
    """What the engine asks of a game.

    Attributes:
        strategies: The strategies' names. Arrays and compiled code use their positions.
        numbers: The payoffs or parameters, in a row.
        span: The most by which two payoffs from one link or group can differ, or None if that is unknown.
    """

    strategies: Any
    numbers: Any
    span: Any

    def with_numbers(self, numbers: Iterable[float]) -> Self:
        """The same kind of game with other numbers."""
        raise NotImplementedError

    def stored(self) -> dict[str, Any]:
        """The game as plain values, for a file."""
        raise NotImplementedError

    @property
    def form(self) -> Any:
        """What two games share if they differ in their numbers alone."""
        return self.strategies


class PairGame(AnyGame):
    """A game on each link. `matrix[a, b]` is what strategy a earns from strategy b."""

    @property
    def matrix(self) -> np.ndarray:
        return np.reshape(self.numbers, (len(self.strategies), -1))

    @property
    def span(self) -> float:
        return max(self.numbers) - min(self.numbers)


@dataclass(frozen=True)
class Game(PairGame):
    """The payoffs of one link. The defaults are a prisoner's dilemma.

    A cooperator earns R from a cooperator and S from a defector; a defector earns T from a cooperator and P from
    a defector.
    """

    strategies = "C", "D"
    R: float = 1
    S: float = -0.6
    T: float = 1.6
    P: float = 0

    def __post_init__(self) -> None:
        for name in "RSTP":
            payoff = checks.number(f"The payoff {name}", getattr(self, name), low=-LARGEST_PAYOFF, high=LARGEST_PAYOFF)
            object.__setattr__(self, name, payoff)

    @classmethod
    def donation(cls, *, b: float, c: float) -> Self:
        """The game in which a cooperator pays `c` to give its neighbour `b`."""
        b, c = checks.number("b", b), checks.number("c", c)
        return cls(R=b - c, S=-c, T=b, P=0)

    @property
    def numbers(self) -> tuple[float, ...]:
        return self.R, self.S, self.T, self.P

    def with_numbers(self, numbers: Iterable[float]) -> Self:
        return type(self)(*numbers)

    def stored(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, init=False, repr=False)
class MatrixGame(PairGame):
    """A game on each link, with any number of strategies.

    Args:
        matrix: A square table, in which [a][b] is what strategy a earns from strategy b.
        strategies: Their names. The default is C and D for two, and otherwise A, B, C and so on.
    """

    strategies: tuple[str, ...]
    numbers: tuple[float, ...]

    def __init__(self, matrix: Any, strategies: Iterable[str] | None = None) -> None:
        if hasattr(matrix, "columns"):
            strategies = list(matrix.index) if strategies is None else list(strategies)
            labelled = {*matrix.index} == {*matrix.columns} == {*strategies}
            matrix = matrix.loc[strategies, strategies] if labelled else matrix
        table = np.array(matrix, object)
        if table.ndim != 2 or len(table) != table.shape[1]:
            raise InputError("The payoff matrix is not square; give a row and a column for each strategy.")
        if strategies is None:
            letters = (chr(ord("A") + index) if len(table) <= 26 else f"S{index}" for index in range(len(table)))
            strategies = Game.strategies if len(table) == 2 else letters
        names = strategy_names(strategies)
        if len(names) != len(table):
            raise InputError(
                f"The matrix has {len(table)} rows, but {len(names)} strategies are named; name one a row."
            )
        payoffs = (checks.number("A payoff", each, low=-LARGEST_PAYOFF, high=LARGEST_PAYOFF) for each in table.flat)
        vars(self).update(strategies=names, numbers=tuple(payoffs))

    def __repr__(self) -> str:
        return f"MatrixGame({self.matrix.tolist()}, strategies={list(self.strategies)})"

    def with_numbers(self, numbers: Iterable[float]) -> Self:
        return type(self)(np.reshape(list(numbers), self.matrix.shape), self.strategies)

    def stored(self) -> dict[str, Any]:
        return {"matrix": self.matrix.tolist(), "strategies": list(self.strategies)}


def strategy_names(strategies: Iterable[str]) -> tuple[str, ...]:
    """The names, checked."""
    if isinstance(strategies, str | set) or not isinstance(strategies, Iterable):
        raise InputError(f"strategies is {strategies!r}; give their names in a list, such as ['C', 'D'].")
    names = tuple(map(str, strategies))
    if len(set(names)) < len(names) or not all(names):
        raise InputError(f"The strategies are named {list(names)}; give each a name of its own.")
    checks.whole("The number of strategies", len(names), low=2, high=MOST_STRATEGIES)
    return names


class Schedule:
    """A game or number that changes in mid-run: `Schedule({0: 0.01, 5000: 0.1})`.

    The value under key t holds once t steps are done, just as if it were set on a model at that moment. A step is an
    update in an invasion, and a generation in an evolution.
    """

    def __init__(self, values: Mapping[int, Any]) -> None:
        if not hasattr(values, "items"):
            raise InputError("A schedule maps steps to values; give a dict, as in Schedule({0: 0.01, 5000: 0.1}).")
        by_step = {checks.whole("A schedule's step", step, low=0): value for step, value in values.items()}
        if 0 not in by_step:
            raise InputError("The schedule has no value for step 0; add the value to start with.")
        self.steps = sorted(by_step)
        self.values = [by_step[step] for step in self.steps]

    def at(self, step: int) -> Any:
        """The value that holds once `step` steps are done."""
        return self.values[bisect_right(self.steps, step) - 1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schedule) and (self.steps, self.values) == (other.steps, other.values)

    def __hash__(self) -> int:
        return hash((*self.steps, *self.values))

    def __repr__(self) -> str:
        return f"Schedule({self.values[0]} to {self.values[-1]} in {len(self.steps)} stages by step {self.steps[-1]})"


class Drift(Schedule):
    """A game or number that moves linearly from `start` to `end` over `steps` steps, in `stages` equal moves."""

    def __init__(self, start: AnyGame | float, end: AnyGame | float, *, steps: int, stages: int = 200) -> None:
        steps = checks.whole("steps", steps)
        stages = min(steps, checks.whole("stages", stages, high=10_000))
        values: list[Any]
        if isinstance(start, AnyGame) and isinstance(end, AnyGame):
            if start.form != end.form:
                raise InputError("A drift goes between two games of one kind, with the same strategies; give such.")
            values = [start.with_numbers(row) for row in np.linspace(start.numbers, end.numbers, stages + 1)]
        else:
            values = np.linspace(checks.number("start", start), checks.number("end", end), stages + 1).tolist()
        super().__init__({stage * steps // stages: value for stage, value in enumerate(values)})


def varies(setting: Any) -> bool:
    """Whether a setting is a schedule or a function of the generation."""
    return isinstance(setting, Schedule) or callable(setting)


def as_schedule(setting: Any) -> Schedule:
    """A schedule as it is, and a constant as a schedule that never changes."""
    return setting if isinstance(setting, Schedule) else Schedule({0: setting})
