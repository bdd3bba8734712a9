"""Multilevel splitting: a rare event as a chain of levels, each of them likely enough to count.

A pilot places the levels. Independent groups of runs then climb them: at each level a group's survivors are copied
until it is full again, and its estimate is the product of the shares that survived. That product is unbiased whatever
the score and the levels are, and the spread between groups gives the interval.

Most of the work would go on following failed runs all the way down. Where the process allows, they meet Russian
roulette instead: far below their level only some go on, and those count for more, which leaves the mean as it was.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tipwatch.abm.risk.process import AVERTED, Falling, Goal, Played, Process, next_batch, pick, play_past
from tipwatch.core import intervals
from tipwatch.core.intervals import Chance, Estimate
from tipwatch.core.seeds import seed_from

GROUPS, PILOT_RUNS = 40, 100
# The share that should survive a level. The variance for a given cost is nearly flat between these.
FEW_SURVIVE, MANY_SURVIVE = 0.12, 0.5
LAST_LEVEL = float(np.finfo(float).max)
# Below this, the product of the shares would soon underflow.
SMALLEST = 1e-250
# An event that groups of this size never reach may well be impossible.
GIVE_UP = 20_000
# Each time that a run's chance has fallen by this factor, it goes on with that chance, so many times at most.
FALLEN, SPARED, MOST_FLOORS = 0.17, 0.35, 4


def by_splitting(process: Process, goal: Goal, rng: np.random.Generator) -> Iterator[Chance]:
    """Ever sharper estimates, until the goal is met."""
    chances, hopeless = place_levels(process, goal, rng)
    falls = isinstance(process, Falling) and process.falls_for_good
    levels = {level: _floors(chances, index) if falls else [] for index, level in enumerate([*chances, LAST_LEVEL])}
    tally = _Tally(len(levels))
    # Small groups have estimates so skewed that their spread misleads.
    more = 8 * len(levels)
    while True:
        size = min(more, process.capacity)
        for groups in np.array_split(np.arange(GROUPS), math.ceil(GROUPS / (process.capacity // size))):
            _climb(process, levels, groups, size, tally, goal, rng)
        tally.size += size
        chance, undecided = tally.estimate()
        yield chance
        shortfall = goal.shortfall(chance, undecided)
        if (
            hopeless
            or (not chance.value and tally.size > GIVE_UP)
            or (shortfall <= 1 and (chance.low > 0 or undecided))
        ):
            return
        more = next_batch(tally.size, shortfall if chance.low else math.inf)


def place_levels(process: Process, goal: Goal, rng: np.random.Generator) -> tuple[dict[float, float], bool]:
    """Levels that about a third survive, each with its rough chance, and whether that became too small to hold."""
    size = min(PILOT_RUNS, process.capacity)
    runs, levels, stride, chance = process.start(size, seed_from(rng)), {}, 0.0, 1.0
    surviving = 1.0  # the share since the last level
    while chance > SMALLEST and np.isfinite(runs.scores).any():
        base = float(np.median(runs.scores[np.isfinite(runs.scores)]))
        survivors, share, stride = _try_strides(process, runs, base, stride, goal, rng)
        if not share:
            break
        surviving, chance = surviving * share, chance * share
        if surviving <= MANY_SURVIVE:
            levels[base + stride], surviving = chance, 1.0
        runs = pick(survivors, rng.integers(len(survivors.scores), size=size))
        if share > MANY_SURVIVE:
            stride = 2 * stride or max(0.0, float(runs.scores.min()) - base)
            stride = stride if math.isfinite(stride) else 0.0
    return levels, chance <= SMALLEST


def _floors(chances: dict[float, float], index: int) -> list[float]:
    """Where the runs that make for the level at this position meet the roulette, from the top down."""
    below = list(chances.items())[:index]
    floors: list[float] = []
    reference = below[-1][1] if below else 1.0
    for level, chance in reversed(below):
        if reference <= FALLEN * chance:
            floors, reference = [*floors, level], chance
    return floors[:MOST_FLOORS]


def _roulette(
    process: Any, runs: Played, level: float, floors: list[float], rng: np.random.Generator
) -> tuple[Played, np.ndarray]:
    """As `play_past`, and how much each run counts."""
    counts = np.ones(len(runs.scores))
    if not floors:
        return play_past(process, runs, level, seed_from(rng)), counts
    states, scores, steps = runs
    rows = np.flatnonzero(np.isfinite(scores) & (scores <= level))
    for floor in (*floors, AVERTED):
        if len(rows):
            states[rows], scores[rows], taken = process.advance(states[rows], level, seed_from(rng), floor=floor)
            steps[rows] += taken
            fallen = rows[np.isfinite(scores[rows]) & (scores[rows] <= level)]
            spared = rng.random(len(fallen)) < SPARED
            scores[fallen[~spared]], rows = AVERTED, fallen[spared]
            counts[rows] /= SPARED
    return runs, counts


def _try_strides(
    process: Process, runs: Played, base: float, stride: float, goal: Goal, rng: np.random.Generator
) -> tuple[Played, float, float]:
    """The survivors, their share and the stride, which is shortened until enough survive or it is 0."""
    for shorter in (stride, stride / 2, stride / 4, stride / 16) if stride else ():
        goal.check_time()
        played = play_past(process, runs, base + shorter, seed_from(rng))
        if (share := float(np.mean(past := played.scores > base + shorter))) >= FEW_SURVIVE:
            return pick(played, past), share, shorter
    for attempt in range(1, 101):
        goal.check_time()
        played = play_past(process, runs, base, seed_from(rng))
        if (past := played.scores > base).any() or np.isnan(played.scores).any():
            return pick(played, past), float(past.mean()) / attempt, 0.0
    return runs, 0.0, 0.0


class _Tally:
    """Each group's estimates, summed over rounds with each round's size as its weight."""

    def __init__(self, levels: int) -> None:
        self.reached = np.zeros((levels, GROUPS))
        self.undecided, self.steps = np.zeros(GROUPS), np.zeros(GROUPS)
        self.tried, self.passed = np.zeros((2, levels), int)
        self.size = self.unfinished = 0

    def estimate(self) -> tuple[Chance, float]:
        """The chance, and how much of it is undecided."""
        reached, undecided = self.reached / self.size, self.undecided / self.size
        value, low, time = float(reached[-1].mean()), 0.0, None
        trusted = int(np.sum(np.mean(reached > 0, axis=1) >= 0.75))
        if trusted == len(reached):
            low, high = _mean(reached[-1]).low, _mean(reached[-1] + undecided).high
            time = _ratio(self.steps / self.size, reached[-1])
        else:
            # A few lucky groups give no interval. The first level that most of them missed bounds the chance.
            high = intervals.proportion(self.passed[trusted], self.tried[trusted]).high
            high = high * (_mean(reached[trusted - 1]).high if trusted else 1) + _mean(undecided).high
        high, runs = min(1.0, max(float(high), value)), int(self.tried.sum())
        chance = Chance(value, low, high, method="splitting", runs=runs, unfinished=self.unfinished, time=time)
        return chance, float(undecided.mean())


def _climb(
    process: Process,
    levels: dict[float, list[float]],
    groups: np.ndarray,
    size: int,
    tally: _Tally,
    goal: Goal,
    rng: np.random.Generator,
) -> None:
    """Take `size` runs of each of these groups through all levels, each of which lists its floors."""
    runs, weights = process.start(size * len(groups), seed_from(rng)), np.ones(len(groups))
    for index, (level, floors) in enumerate(levels.items()):
        goal.check_time()
        runs, counts = _roulette(process, runs, level, floors, rng)
        past, lost = ((counts * which).reshape(-1, size) for which in (runs.scores > level, np.isnan(runs.scores)))
        tally.tried[index] += past.size
        tally.passed[index] += min(round(past.sum()), past.size)
        tally.unfinished += int(np.count_nonzero(lost))
        survivors = past.sum(axis=1)
        tally.undecided[groups] += weights * lost.sum(axis=1)
        tally.reached[index, groups] += weights * survivors
        if level == LAST_LEVEL:
            tally.steps[groups] += weights * (past * runs.steps.reshape(-1, size)).sum(axis=1)
        if level == LAST_LEVEL or not (alive := survivors > 0).any():
            return
        # Systematic resampling: a group's survivors get copies in proportion to their counts, give or take one.
        groups, weights = groups[alive], (weights * survivors / size)[alive]
        reach = past[alive].cumsum(axis=1)
        ends = np.minimum(np.floor(reach / reach[:, -1:] * size + rng.random((len(groups), 1))), size)
        rows = np.arange(past.size).reshape(past.shape)[alive].ravel()
        runs = pick(runs, np.repeat(rows, np.diff(ends, prepend=0).astype(int).ravel()))


def _mean(values: np.ndarray) -> Estimate:
    """The mean of values with a long tail, scaled first so that their squares do not underflow."""
    scale = float(values.max()) or 1.0
    mean = intervals.mean_duration(values / scale)
    return Estimate(mean.value * scale, mean.low * scale, mean.high * scale)


def _ratio(totals: np.ndarray, weights: np.ndarray) -> Estimate:
    ratio = totals.sum() / weights.sum()
    return intervals.mean(ratio + (totals - ratio * weights) / weights.mean())
