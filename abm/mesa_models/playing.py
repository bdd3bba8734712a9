"""Stepping a model until it collapses, recovers, stops itself or reaches the horizon."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, NamedTuple, Self

import mesa
import numpy as np

from tipwatch.core.errors import InputError

type Condition = Callable[[Any], Any] | str


class Ending(IntEnum):
    """Why a run ended. Each name, in lower case, is a variable of an ensemble."""

    COLLAPSED = 1
    RECOVERED = 2
    STOPPED = 3
    REACHED_HORIZON = 4


class Conditions(NamedTuple):
    """What is asked of the model after each step: a function of it, or the name of one of its attributes or methods."""

    collapsed: Condition
    recovered: Condition | None

    @classmethod
    def checked(cls, collapsed: Any, recovered: Any) -> Self:
        for name, condition in (("collapsed", collapsed), ("recovered", recovered)):
            if not (isinstance(condition, str) or callable(condition) or (condition is None and name == "recovered")):
                raise InputError(
                    f"{name} is {condition!r}; give a function that says whether a model has {name}, "
                    "such as lambda model: model.cooperators == 0."
                )
        return cls(collapsed, recovered)

    def ending(self, model: mesa.Model) -> Ending | None:
        """How the model has ended, or None while it goes on. A model that has not stepped can only have stopped."""
        if not model.steps and model.running:
            return None
        if _holds("collapsed", self.collapsed, model):
            return Ending.COLLAPSED
        if self.recovered is not None and _holds("recovered", self.recovered, model):
            return Ending.RECOVERED
        return None if model.running else Ending.STOPPED

    def play(self, model: mesa.Model, steps: int) -> tuple[Ending, int]:
        """Step a model that has not ended, at most `steps` times. Return how it ended, and after how many."""
        for step in range(1, steps + 1):
            model.step()
            if (ending := self.ending(model)) is not None:
                return ending, step
        return Ending.REACHED_HORIZON, steps


def ask(question: Condition, model: mesa.Model) -> Any:
    """The value of a function of the model, or of the attribute or method with this name."""
    if not isinstance(question, str):
        return question(model)
    value = getattr(model, question)
    return value() if inspect.ismethod(value) else value


def name_of(condition: Condition | None) -> str:
    """What a result records of a condition."""
    if condition is None or isinstance(condition, str):
        return condition or ""
    return getattr(condition, "__qualname__", type(condition).__qualname__)


@contextmanager
def blaming(culprit: Callable[[], str]) -> Iterator[None]:
    """Say which run an error in the user's code came from. Its traceback stays, as the cause."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{culprit()} raised {type(error).__name__}: {error}") from error


def _holds(name: str, condition: Condition, model: mesa.Model) -> bool:
    answer = ask(condition, model)
    if answer is True or answer is False:
        return answer
    # A count, a method that was not called or a forgotten `return` would each pass for a truth value.
    if not isinstance(answer, np.bool_):
        raise InputError(f"{name} gave {answer!r}; make it return True or False, as in model.cooperators == 0.")
    return bool(answer)
