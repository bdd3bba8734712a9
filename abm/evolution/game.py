"""The 2×2 game, and settings that change in mid-run."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any, Self

import numpy as np

from tipwatch.core import checks
from tipwatch.core.errors import InputError


@dataclass(frozen=True)
class Game:
    """The payoffs of one link. The defaults are a prisoner's dilemma.

    A cooperator earns R from a cooperator and S from a defector; a defector earns T from a cooperator and P from
    a defector.
    """

    R: float = 1
    S: float = -0.6
    T: float = 1.6
    P: float = 0

    def __post_init__(self) -> None:
        for name in "RSTP":
            payoff = checks.number(f"The payoff {name}", getattr(self, name), low=-1e100, high=1e100)
            object.__setattr__(self, name, payoff)

    @classmethod
    def donation(cls, *, b: float, c: float) -> Self:
        """The game in which a cooperator pays `c` to give its neighbour `b`."""
        b, c = checks.number("b", b), checks.number("c", c)
        return cls(R=b - c, S=-c, T=b, P=0)


class Schedule:
    """A game or selection that changes in mid-run: `Schedule({0: 0.01, 5000: 0.1})`.

    The value under key t holds once t steps are done, just as if it were set on a model at that moment.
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
    """A game or selection that moves linearly from `start` to `end` over `steps` steps, in `stages` equal moves."""

    def __init__(self, start: Game | float, end: Game | float, *, steps: int, stages: int = 200) -> None:
        steps = checks.whole("steps", steps)
        stages = min(steps, checks.whole("stages", stages, high=10_000))
        values: list[Any]
        if isinstance(start, Game) and isinstance(end, Game):
            values = [Game(*payoffs) for payoffs in np.linspace(astuple(start), astuple(end), stages + 1)]
        else:
            values = np.linspace(checks.number("start", start), checks.number("end", end), stages + 1).tolist()
        super().__init__({stage * steps // stages: value for stage, value in enumerate(values)})


def as_schedule(setting: Any) -> Schedule:
    """A schedule as it is, and a constant as a schedule that never changes."""
    return setting if isinstance(setting, Schedule) else Schedule({0: setting})
