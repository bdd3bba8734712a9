"""The rules of play, checked in one place."""

import dataclasses
import inspect
import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, SupportsFloat

import numpy as np

from tipwatch.abm.evolution.batches import NEVER
from tipwatch.abm.evolution.code import Code
from tipwatch.abm.evolution.game import AnyGame, Game, PairGame, Schedule, as_schedule, varies
from tipwatch.abm.evolution.rule import Rule
from tipwatch.abm.evolution.rules import FERMI, RULES
from tipwatch.core import checks
from tipwatch.core.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

    from tipwatch.abm.evolution.run import Run
    from tipwatch.abm.evolution.setting import Setting

PAYOFFS = ("accumulated", "averaged")
FITNESSES = ("linear", "exponential")
UPDATES = ("asynchronous", "synchronous")
DEFAULT_GAME = Game()
# The largest logarithm of a fitness that birth-death can sum.
WIDEST = 600
TOO_WIDE = f"Fitness passes exp(±{WIDEST}), too wide for birth-death; lower selection or average the payoffs."

type Fitness = str | Callable[[float, float], float]
# A constant, a Schedule or Drift, or a function of the generation.
type Varying[T] = T | Schedule | Callable[[int], T]


@dataclass(frozen=True)
class Changer:
    """A way in which the network changes, given as `rule` or `rewiring`. Any of its fields may vary in time."""

    name: ClassVar[str]
    kinds: ClassVar[dict[str, type[Changer]]] = {}
    uses_fitness: ClassVar[bool] = True
    uses_selection: ClassVar[bool] = True
    copies: ClassVar[bool] = True
    by_fitness: ClassVar[bool] = False
    uses_span: ClassVar[bool] = False
    table: ClassVar[None] = None

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            Changer.kinds[cls.name] = cls

    def start_run(self, setting: Setting, strategies: np.ndarray, *, seed: int, number: int) -> Run:
        """Run number `number` of the ensemble with this seed."""
        raise NotImplementedError


class Stage(NamedTuple):
    """The numbers that hold once `step` steps are done."""

    step: int
    game: Any
    selection: float
    mutation: float


@dataclass(frozen=True, kw_only=True)
class Dynamics:
    """Everything that decides an update, apart from the graph and who plays what."""

    game: Any = DEFAULT_GAME
    selection: Varying[float] = 0.1
    rule: Any = "death_birth"  # a Rule or a Changer, once checked
    payoff: str = "accumulated"
    fitness: Fitness = "linear"
    mutation: Varying[float] = 0.0
    update: str = "asynchronous"
    self_play: bool = False
    rewiring: Changer | None = None
    # What a user's function answered, by (payoff, selection). Results store this, since they cannot store code.
    answers: dict[tuple[float, float], float] = field(default_factory=dict, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        if callable(self.rule):
            raise InputError(f"rule is {self.rule!r}; put @abm.update_rule on a function, or call a class.")
        if not isinstance(self.rule, Rule | Changer):
            object.__setattr__(self, "rule", RULES[checks.choice("rule", self.rule, RULES)])
        if not isinstance(self.rewiring, Changer | None):
            raise InputError(f"rewiring is {self.rewiring!r}; give one such as abm.PartnerSwitching(rate=0.5).")
        checks.choice("payoff", self.payoff, PAYOFFS)
        checks.choice("update", self.update, UPDATES)
        object.__setattr__(self, "self_play", checks.switch("self_play", self.self_play))
        if not callable(self.fitness):
            checks.choice("fitness", self.fitness, FITNESSES)
        elif not self.rule.uses_fitness:
            raise InputError(f"The rule {self.rule} compares payoffs and uses no fitness function; leave fitness out.")
        elif not _takes_payoff_and_selection(self.fitness):
            raise InputError("The fitness function has other arguments; define it as f(payoff, selection).")
        if self.rule.by_fitness and self.update == "synchronous":
            raise InputError("Birth-death replaces one node at a time; choose another rule for synchronous updating.")
        self._check_stages()

    def _check_stages(self) -> None:
        first = self.stages[0].game
        for _, game, selection, mutation in self.stages:
            if not isinstance(game, AnyGame):
                raise InputError(f"game is {game!r}; give an abm.Game, abm.MatrixGame or abm.GroupGame.")
            if game.form != first.form:
                raise InputError(f"The game changes from {first} to {game}; let only its numbers change.")
            checks.number("selection", selection, low=0, high=1 if self.is_linear else 1e100)
            checks.number("mutation", mutation, low=0, high=1)
        if self.self_play and not isinstance(first, PairGame):
            raise InputError("In a group game each node is in its own group already; leave self_play out.")
        if self.rule.uses_span and first.span is None:
            raise InputError("The replicator rule needs the range of the payoffs; give the GroupGame a span.")

    @cached_property
    def stages(self) -> list[Stage]:
        """Each step from which other numbers hold. A function counts as its first value, until it is `sampled`."""
        settings = self.game, self.selection, self.mutation
        schedules = [as_schedule(_ask(each, 0) if callable(each) else each) for each in settings]
        steps = sorted({step for schedule in schedules for step in schedule.steps})
        return [Stage(step, *(schedule.at(step) for schedule in schedules)) for step in steps]

    @property
    def strategies(self) -> tuple[str, ...]:
        return self.stages[0].game.strategies

    @property
    def changer(self) -> Changer | None:
        return self.rewiring or (self.rule if isinstance(self.rule, Changer) else None)

    @property
    def is_linear(self) -> bool:
        """Whether a fitness of 1 + w(payoff − 1) is in use."""
        return self.fitness == "linear" and self.rule.uses_fitness

    @property
    def is_exponential(self) -> bool:
        """Whether fitness is exp(selection · payoff). The Fermi rule is a contest of two such fitnesses."""
        return self.fitness == "exponential" or self.rule.table == FERMI

    @property
    def own_fitness(self) -> Code | None:
        return Code(self.fitness, "fitness function") if callable(self.fitness) else None

    @property
    def mutates(self) -> bool:
        return varies(self.mutation) or bool(self.mutation)

    @cached_property
    def varying(self) -> list[Any]:
        """The settings that are schedules or functions."""
        changers = (each for each in (self.rule, self.rewiring) if isinstance(each, Changer))
        settings = [
            self.game,
            self.selection,
            self.mutation,
            *(value for each in changers for value in vars(each).values()),
        ]
        return list(filter(varies, settings))

    @property
    def has_functions(self) -> bool:
        return any(map(callable, self.varying))

    def at(self, step: int) -> Self:
        """The constant dynamics that hold once this many steps are done."""
        return self._mapped(lambda each: _ask(each, step) if callable(each) else each.at(step))

    def next_change(self, step: int) -> int:
        """The first step after this one at which the numbers may change."""
        if self.has_functions:
            return step + 1
        later = (
            each.steps[index] for each in self.varying if (index := bisect_right(each.steps, step)) < len(each.steps)
        )
        return min(later, default=NEVER)

    def sampled(self, generations: int, *, start: int = 0) -> Self:
        """With a schedule in place of each function, true to it for so many generations from `start`."""

        def sample(function: Any) -> Schedule:
            values = {0: (latest := _ask(function, start))}
            for generation in range(start + 1, start + generations):
                if (value := _ask(function, generation)) != latest:
                    values[generation] = latest = value
            return Schedule(values)

        return self._mapped(lambda each: sample(each) if callable(each) else each) if self.has_functions else self

    def _mapped(self, change: Callable[[Any], Any]) -> Self:
        def changed(owner: Any, names: Any) -> dict[str, Any]:
            return {name: change(getattr(owner, name)) for name in names if varies(getattr(owner, name))}

        changes = changed(self, ("game", "selection", "mutation"))
        for name in ("rule", "rewiring"):
            if isinstance(changer := getattr(self, name), Changer):
                changes[name] = dataclasses.replace(changer, **changed(changer, vars(changer)))
        return dataclasses.replace(self, **changes) if self.varying else self

    def weigh(self, payoffs: np.ndarray, selection: float) -> tuple[np.ndarray, np.ndarray]:
        """The fitness of each payoff, floored at 0, and its logarithm, which holds where the fitness overflows."""
        with np.errstate(divide="ignore", over="ignore", under="ignore"):
            if self.is_exponential:
                return np.exp(selection * payoffs), selection * payoffs
            if callable(self.fitness):
                answers = [self._answer(payoff, selection) for payoff in payoffs.ravel().tolist()]
                raw = np.reshape(answers, payoffs.shape)
            else:
                raw = 1 + selection * (payoffs - 1)
            fitness = np.maximum(raw, 0.0)
            return fitness, np.log(fitness)

    def _answer(self, payoff: float, selection: float) -> float:
        if (payoff, selection) not in self.answers:
            assert callable(self.fitness)
            answer = self.fitness(payoff, selection)
            if not (isinstance(answer, SupportsFloat) and math.isfinite(answer)):
                raise InputError(f"The fitness function gives {answer} for the payoff {payoff}; make it finite there.")
            self.answers[payoff, selection] = float(answer)
        return self.answers[payoff, selection]

    def arguments(self) -> dict[str, Any]:
        """The keywords that give a model or an ensemble these dynamics. Those beyond an invasion's, if set."""
        always = ("game", "selection", "rule", "payoff", "fitness", "mutation")
        fields = (each for each in dataclasses.fields(self) if each.init)
        return {f.name: getattr(self, f.name) for f in fields if f.name in always or getattr(self, f.name) != f.default}

    def record(self, dataset: xr.Dataset) -> None:
        """Put into `dataset` what `stored.dynamics_of` needs."""
        from tipwatch.abm.evolution.stored import record_dynamics

        record_dynamics(self, dataset)


def _ask(function: Callable[[int], Any], generation: int) -> Any:
    try:
        value = function(generation)
    except Exception as error:
        name = getattr(function, "__name__", repr(function))
        raise InputError(
            f"{name}({generation}) failed: {error}\nA function here takes the generation alone."
        ) from error
    return value.item() if getattr(value, "shape", None) == () else value


def _takes_payoff_and_selection(function: Callable[..., Any]) -> bool:
    """It is called by position, so one whose names are the other way round would silently get them exchanged."""
    try:
        given = inspect.signature(function).bind("payoff", "selection").arguments
    except TypeError, ValueError:
        return False
    return all(given.get(name, name) == name for name in ("payoff", "selection"))
