"""The chance of an event to a given precision, by the method that gets there soonest."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from tipwatch.abm.risk.counting import by_counting
from tipwatch.abm.risk.process import Goal, OutOfTime, Process
from tipwatch.abm.risk.splitting import by_splitting
from tipwatch.core.intervals import Chance
from tipwatch.core.progress import progress_bar
from tipwatch.core.seeds import generator

# With this many events among the first runs, the event is not rare.
ENOUGH_EVENTS = 20

type Shortcut = Callable[[Chance, np.random.Generator], Iterator[Chance] | None]


def to_precision(
    process: Process,
    goal: Goal,
    *,
    seed: int,
    rare_after: float = 1000,
    shortcut: Shortcut | None = None,
    progress: bool = False,
) -> Chance:
    """Count runs, and turn to splitting if the event proves rare.

    Args:
        process: The model.
        goal: The precision and the time limit.
        seed: The same seed gives the same result, unless the time limit comes first.
        rare_after: The number of runs within which an event that is not rare happens often. It is infinite for a
            process that has no score to follow.
        shortcut: Given the count so far of an event that is not rare, a quicker series of estimates, or None.
        progress: Whether long work shows a bar.
    """
    return sharpest(_estimates(process, goal, generator(seed), rare_after, shortcut), goal, progress=progress)


def sharpest(estimates: Iterator[Chance], goal: Goal, *, progress: bool) -> Chance:
    """The last of these estimates, with a note if it falls short of the goal."""
    chance, done = Chance(math.nan, 0.0, 1.0, method="runs"), 0.0
    cause = f"the time limit of {goal.time_limit:g} s came first"
    with progress_bar("Estimating the chance", 1, show=progress) as advance, suppress(OutOfTime):
        for later in estimates:
            # A method that has just taken over starts out vaguer than the one before.
            if later.method == chance.method or goal.is_met(later) or _width(later) <= _width(chance):
                chance = later
            now = 1 / max(1, goal.shortfall(chance, 0))
            advance(now - done)
            done = now
        chance = later
        cause = "too many runs did not finish" if chance.unfinished else "no run got there"
    if goal.is_met(chance):
        return chance
    return dataclasses.replace(chance, note=f"not within ±{100 * goal.precision:g}%, because {cause}")


def _width(chance: Chance) -> float:
    return chance.high - chance.low


def _estimates(
    process: Process, goal: Goal, rng: np.random.Generator, rare_after: float, shortcut: Shortcut | None
) -> Iterator[Chance]:
    for chance in by_counting(process, goal, rng):
        yield chance
        if round(chance.value * chance.runs) + chance.unfinished < ENOUGH_EVENTS:
            if chance.runs >= rare_after:
                yield from by_splitting(process, goal, rng)
                return
        elif shortcut and not chance.unfinished and not goal.is_met(chance):
            if quicker := shortcut(chance, rng):
                yield from quicker
                return
            shortcut = None
