"""The rules of play, checked in one place and stored with results."""

import inspect
import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Self, SupportsFloat

import numpy as np

from tipwatch.abm.evolution.game import Game, Schedule, as_schedule
from tipwatch.core import checks
from tipwatch.core.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

RULES = ("death_birth", "imitation", "fermi", "birth_death")
PAYOFFS = ("accumulated", "averaged")
FITNESSES = ("linear", "exponential")
DEFAULT_GAME = Game()

type Fitness = str | Callable[[float, float], float]


@dataclass(frozen=True, kw_only=True)
class Dynamics:
    """Everything that decides an update, apart from the graph and who defects."""

    game: Game | Schedule = DEFAULT_GAME
    selection: float | Schedule = 0.1
    rule: str = "death_birth"
    payoff: str = "accumulated"
    fitness: Fitness = "linear"
    mutation: float = 0.0
    # What a user's function answered, by (payoff, selection). Results store this, since they cannot store code.
    answers: dict[tuple[float, float], float] = field(default_factory=dict, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        checks.choice("rule", self.rule, RULES)
        checks.choice("payoff", self.payoff, PAYOFFS)
        checks.number("mutation", self.mutation, low=0, high=1)
        if not callable(self.fitness):
            checks.choice("fitness", self.fitness, FITNESSES)
        elif self.rule == "fermi":
            raise InputError("The Fermi rule compares payoffs and uses no fitness function; leave fitness out.")
        elif not _takes_payoff_and_selection(self.fitness):
            raise InputError("The fitness function has other arguments; define it as f(payoff, selection).")
        for game in as_schedule(self.game).values:
            if not isinstance(game, Game):
                raise InputError(f"game is {game!r}; give an abm.Game, such as abm.Game(R=1, S=-0.6, T=1.6, P=0).")
        for selection in as_schedule(self.selection).values:
            linear = self.fitness == "linear" and not self.is_exponential
            checks.number("selection", selection, low=0, high=1 if linear else 1e100)

    @property
    def is_exponential(self) -> bool:
        """Whether fitness is exp(selection · payoff). The Fermi rule is a contest of two such fitnesses."""
        return self.fitness == "exponential" or self.rule == "fermi"

    def stages(self) -> list[tuple[int, Game, float]]:
        """The step from which each pair of game and selection holds."""
        game, selection = as_schedule(self.game), as_schedule(self.selection)
        return [(step, game.at(step), selection.at(step)) for step in sorted({*game.steps, *selection.steps})]

    def earnings(self, game: Game, defects: Any, degree: Any, defecting: Any) -> np.ndarray:
        """The payoff of a node of this strategy and degree, with `defecting` defecting neighbours."""
        cooperating = degree - defecting
        total = np.where(defects, cooperating * game.T + defecting * game.P, cooperating * game.R + defecting * game.S)
        return total / degree if self.payoff == "averaged" else total

    def weigh(self, payoffs: np.ndarray, selection: float) -> tuple[np.ndarray, np.ndarray]:
        """The fitness of each payoff, floored at 0, and its logarithm, which holds where the fitness overflows."""
        with np.errstate(divide="ignore", over="ignore", under="ignore"):
            if self.is_exponential:
                return np.exp(selection * payoffs), selection * payoffs
            if callable(self.fitness):
                raw = np.reshape([self._ask(payoff, selection) for payoff in payoffs.ravel().tolist()], payoffs.shape)
            else:
                raw = 1 + selection * (payoffs - 1)
            fitness = np.maximum(raw, 0.0)
            return fitness, np.log(fitness)

    def _ask(self, payoff: float, selection: float) -> float:
        if (payoff, selection) not in self.answers:
            assert callable(self.fitness)
            answer = self.fitness(payoff, selection)
            if not (isinstance(answer, SupportsFloat) and math.isfinite(answer)):
                raise InputError(f"The fitness function gives {answer} for the payoff {payoff}; make it finite there.")
            self.answers[payoff, selection] = float(answer)
        return self.answers[payoff, selection]

    def record(self, dataset: xr.Dataset) -> None:
        """Put into `dataset` what `Dynamics.of` needs."""
        game, selection = _encode(self.game), _encode(self.selection)
        dataset.attrs |= {
            "game": json.dumps(game),
            "selection": selection if isinstance(selection, float) else json.dumps(selection),
            "rule": self.rule,
            "payoff": self.payoff,
            "fitness": "custom" if callable(self.fitness) else self.fitness,
            "mutation": float(self.mutation),
        }
        if callable(self.fitness):
            rows = sorted((*question, answer) for question, answer in self.answers.items())
            dataset.coords["fitness_table"] = ("fitness_row", "fitness_column"), np.array(rows)

    @classmethod
    def of(cls, dataset: xr.Dataset) -> Self:
        """The dynamics that an ensemble was run with."""
        attrs = dataset.attrs
        selection, fitness = attrs["selection"], attrs["fitness"]
        if fitness == "custom":
            answers = {(payoff, strength): answer for payoff, strength, answer in dataset["fitness_table"].values}

            def fitness(payoff: float, selection: float) -> float:
                if (payoff, selection) not in answers:
                    raise InputError("These runs hold their fitness function's values only; give fitness= again.")
                return answers[payoff, selection]

        return cls(
            game=_decode(json.loads(attrs["game"])),
            selection=_decode(json.loads(selection)) if isinstance(selection, str) else float(selection),
            rule=attrs["rule"],
            payoff=attrs["payoff"],
            fitness=fitness,
            mutation=float(attrs["mutation"]),
        )

    def arguments(self) -> dict[str, Any]:
        """The keywords that give a model or an ensemble these dynamics."""
        return {name: value for name, value in vars(self).items() if name != "answers"}


def _takes_payoff_and_selection(function: Callable[..., Any]) -> bool:
    """It is called by position, so one whose names are the other way round would silently get them exchanged."""
    try:
        given = inspect.signature(function).bind("payoff", "selection").arguments
    except TypeError, ValueError:
        return False
    return all(given.get(name, name) == name for name in ("payoff", "selection"))


def _encode(setting: Any) -> Any:
    if isinstance(setting, Schedule):
        return [[step, _encode(value)] for step, value in zip(setting.steps, setting.values, strict=True)]
    return asdict(setting) if isinstance(setting, Game) else float(setting)


def _decode(stored: Any) -> Any:
    if isinstance(stored, list):
        return Schedule({step: _decode(value) for step, value in stored})
    return Game(**stored) if isinstance(stored, dict) else stored
