"""The chance of an event by playing whole runs and counting."""

import math
from collections.abc import Iterator

import numpy as np

from tipwatch.abm.risk.process import HAPPENED, Goal, Process, batches, next_batch, play_past
from tipwatch.core import intervals
from tipwatch.core.intervals import Chance
from tipwatch.core.seeds import seed_from

# More would cost memory, and the mean time is by then known to a fraction of a percent.
MOST_TIMES = 200_000


def by_counting(process: Process, goal: Goal, rng: np.random.Generator) -> Iterator[Chance]:
    """Ever sharper estimates, until the goal is met."""
    runs = events = unfinished = 0
    times, more = np.zeros(0), goal.fewest_runs
    while True:
        for size in batches(more, process.capacity):
            goal.check_time()
            played = play_past(process, process.start(size, seed_from(rng)), np.finfo(float).max, seed_from(rng))
            happened = played.scores == HAPPENED
            runs, events = runs + size, events + int(happened.sum())
            unfinished += int(np.isnan(played.scores).sum())
            if len(times) < MOST_TIMES:
                times = np.append(times, played.steps[happened])
        time = intervals.mean_duration(times) if events else None
        yield (chance := intervals.counted(events, runs, unfinished=unfinished, time=time))
        # Stopping at the first narrow interval would favour a lucky start, so a few of each outcome are awaited.
        settled = min(events, runs - events) >= 20 or runs >= math.ceil(10 / goal.precision) or unfinished == runs
        if (shortfall := goal.shortfall(chance, unfinished / runs)) <= 1 and settled:
            return
        more = next_batch(runs, shortfall if settled else math.inf)
