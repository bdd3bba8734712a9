"""What the estimators need of a model: states that can be played on, and a time to stop."""

import math
import time
from collections.abc import Iterator
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.intervals import Chance

# The scores of a run that is over. One that was given up on, with no outcome, scores NaN.
HAPPENED, AVERTED = math.inf, -math.inf


class Played(NamedTuple):
    """Runs where they stopped: their states, how near each is to the event, and the steps that each has just taken."""

    states: np.ndarray
    scores: np.ndarray
    steps: np.ndarray


class OutOfTime(Exception):
    """The time limit has passed, and the estimate so far must do."""


class Goal:
    """The precision that was asked for, and the seconds allowed for it."""

    fewest_runs = 32

    def __init__(self, precision: float, time_limit: float | None) -> None:
        self.precision = checks.number("precision", precision, low=0)
        if not 0 < self.precision < 1:
            raise InputError(f"precision is {precision}; give a share between 0 and 1, such as 0.1 for ±10%.")
        self.time_limit = math.inf if time_limit is None else checks.number("time_limit", time_limit, low=0)
        self._deadline = time.monotonic() + self.time_limit
        # The work so far, in updates, for a process that counts it.
        self.spent = 0.0

    def check_time(self) -> None:
        """Raise OutOfTime once the limit has passed."""
        if time.monotonic() > self._deadline:
            raise OutOfTime

    def shortfall(self, chance: Chance, undecided: float) -> float:
        """By what factor the runs must grow; 1 or less when they are enough.

        `undecided` is the part of the interval that is due to unfinished runs, which more runs cannot narrow.
        """
        wanted = 2 * self.precision * chance.value
        room = max(wanted - undecided, undecided / 4)
        return min((chance.high - chance.low - undecided) / room, 1e9) ** 2 if room else math.inf

    def is_met(self, chance: Chance) -> bool:
        return chance.high - chance.low <= 2 * self.precision * chance.value


class Allowance(Goal):
    """A goal that is limited by work and not by the clock, so that a seed always gives the same result."""

    fewest_runs = 8

    def __init__(self, precision: float, work: float) -> None:
        super().__init__(precision, None)
        self.work, self._has_estimate = work, False

    def check_time(self) -> None:
        if self._has_estimate and self.spent > 2 * self.work:
            raise OutOfTime

    def shortfall(self, chance: Chance, undecided: float) -> float:
        self._has_estimate = True
        return min(super().shortfall(chance, undecided), self.work / (self.spent + 1))


class Process(Protocol):
    """A random process that may end in an event, with a score that rises as the event comes nearer."""

    @property
    def capacity(self) -> int:
        """How many states may be held at once."""

    def start(self, count: int, seed: int) -> Played:
        """This many starting states, in an array. It may hold one object many times."""

    def advance(self, states: np.ndarray, level: float, seed: int) -> Played:
        """Play a copy of each state, with randomness of its own, until it is over or its score exceeds `level`.

        It may call `Goal.check_time` as often as it likes.
        """


@runtime_checkable
class Falling(Process, Protocol):
    """A process that can also stop runs on their way down."""

    @property
    def falls_for_good(self) -> bool:
        """Whether a run that falls back is no likelier to return than one that first gets there."""

    def advance(self, states: np.ndarray, level: float, seed: int, *, floor: float = AVERTED) -> Played:
        """As for any process, but a run also stops once its score is at or below `floor`."""


def play_past(process: Process, runs: Played, level: float, seed: int) -> Played:
    """The runs, with those played on that are neither over nor past `level`. Their steps add up."""
    behind = np.isfinite(runs.scores) & (runs.scores <= level)
    if behind.all():
        played = process.advance(runs.states, level, seed)
        return played._replace(steps=runs.steps + played.steps)
    states, scores, steps = (part.copy() for part in runs)
    if behind.any():
        states[behind], scores[behind], taken = process.advance(states[behind], level, seed)
        steps[behind] += taken
    return Played(states, scores, steps)


def pick(runs: Played, rows: np.ndarray) -> Played:
    return Played(*(part[rows] for part in runs))


def batches(total: int, largest: int) -> Iterator[int]:
    """Sizes of at most `largest` that add up to `total`."""
    return (min(largest, total - done) for done in range(0, total, largest))


def next_batch(done: int, shortfall: float, *, growth: float = 1) -> int:
    """How much to add: at most `growth` times the work done, since a batch that the time limit cuts off is lost."""
    return math.ceil(done * min(max(1.05 * shortfall - 1, 0.1), growth))
