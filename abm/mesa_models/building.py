"""Calling a user's model class with parameters and a seed, in whichever way its constructor takes them."""

import annotationlib
import inspect
import typing
from collections.abc import Collection, Mapping
from typing import Any

import mesa
from mesa.experimental.scenarios import Scenario

from tipwatch.core import checks
from tipwatch.core.errors import InputError

SEED_NAMES = ("rng", "seed")


class Constructor:
    """A model class, with what its signature says about parameters and seeds."""

    def __init__(self, model: Any, given: Mapping[str, Any]) -> None:
        if isinstance(model, mesa.Model):
            name = type(model).__name__
            raise InputError(f"This is a live {name}; give its class, or ask abm.collapse_risk about the live model.")
        if not (isinstance(model, type) and issubclass(model, mesa.Model)):
            raise InputError(f"{model!r} is no Mesa model; give a subclass of mesa.Model.")
        self.model = model
        self._named, self._takes_any = _arguments(model)
        self._seed_name = next((name for name in SEED_NAMES if name in self._named), None)
        self._scenario = self._scenario_class(given) if "scenario" in self._named else None
        if not (self._seed_name or self._scenario):
            if not self._takes_any:
                raise InputError(
                    f"{model.__name__} takes no seed, so its runs could not be repeated; add rng=None to its "
                    "constructor's arguments, and call super().__init__(rng=rng)."
                )
            self._seed_name = "rng"
        self._check_names(given)

    def __call__(self, parameters: Mapping[str, Any], seed: int) -> mesa.Model:
        return self.model(**self.arguments(parameters, seed))

    @property
    def defaults(self) -> dict[str, Any]:
        """Each parameter that has a default, a scenario's included."""
        values = {name: each.default for name, each in self._named.items() if each.default is not each.empty}
        if self._scenario:
            given = values.pop("scenario", None)
            values |= dict(given if isinstance(given, Scenario) else self._scenario())
        return {name: value for name, value in values.items() if name not in SEED_NAMES}

    def arguments(self, parameters: Mapping[str, Any], seed: int) -> dict[str, Any]:
        """What the class is called with."""
        arguments = dict(parameters) | ({self._seed_name: seed} if self._seed_name else {})
        if self._scenario:
            given = arguments.pop("scenario", self._named["scenario"].default)
            values = dict(given) if isinstance(given, Scenario) else {}
            values |= {name: arguments.pop(name) for name in list(arguments) if name not in self._named}
            arguments["scenario"] = self._scenario(**values | {"rng": seed})
        return arguments

    def _scenario_class(self, given: Mapping[str, Any]) -> type[Scenario] | None:
        argument = self._named["scenario"]
        if (chosen := given.get("scenario", argument.default)) not in (None, argument.empty):
            return type(chosen) if isinstance(chosen, Scenario) else None
        for hint in (argument.annotation, *typing.get_args(argument.annotation)):
            if isinstance(hint, type) and issubclass(hint, Scenario):
                return hint
        if argument.default is argument.empty:
            return Scenario
        # Mesa's examples name their scenario's class only in the constructor's body.
        scenario = self.model(**{name: value for name, value in given.items() if name in self._named}).scenario
        return None if type(scenario) is Scenario and self._seed_name else type(scenario)

    def _check_names(self, given: Collection[str]) -> None:
        for name in given:
            if name in SEED_NAMES:
                raise InputError(f"parameters holds {name}, which would make all runs alike; give the seed as rng=.")
        # A scenario takes any name, so a misspelt one would pass in silence.
        declared = [name for name, _ in self._scenario()] if self._scenario else []
        if self._scenario and not set(declared) - {"rng"}:
            return
        if self._scenario or not self._takes_any:
            known = [name for name in (*self._named, *declared) if name not in SEED_NAMES]
            for name in given:
                checks.choice(f"parameter of {self.model.__name__}", name, known)


def check_parameters(model: type[mesa.Model], names: Collection[str]) -> None:
    """Refuse a class that cannot be simulated, and names that are none of its parameters."""
    Constructor(model, {})._check_names(names)


def _arguments(model: type) -> tuple[dict[str, inspect.Parameter], bool]:
    """The named arguments of the constructor and of those that its `**kwargs` lead to, and whether it takes others."""
    named: dict[str, inspect.Parameter] = {}
    takes_any = False
    for base in model.__mro__[: model.__mro__.index(mesa.Model)]:
        if "__init__" in vars(base):
            signature = inspect.signature(vars(base)["__init__"], annotation_format=annotationlib.Format.FORWARDREF)
            _, *arguments = signature.parameters.values()
            variable = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
            named = {each.name: each for each in arguments if each.kind not in variable} | named
            if not any(each.kind is each.VAR_KEYWORD for each in arguments):
                return named, takes_any
            takes_any = True
    return named, True
