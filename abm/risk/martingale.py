"""The chance of fixation from the drift along runs, which is far less noisy than their outcomes.

Let M be the mutants' share of reproductive value. For any f with f(0) = 0 and f(1) = 1, the chance is f(M) at the start
plus the expected sum of f's drift along the run. Without selection M itself has no drift. With it, the diffusion's
(1 − exp(−aM)) / (1 − exp(−a)) has little. Each a gives an unbiased estimate, and a pilot finds their quietest blend.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from tipwatch.abm.evolution.transitions import switching_chances
from tipwatch.abm.risk.invasion import Invasion
from tipwatch.abm.risk.process import HAPPENED, Goal, batches, next_batch
from tipwatch.core import intervals
from tipwatch.core.intervals import Chance
from tipwatch.core.seeds import seed_from

# The noise comes from the long runs, so the pilot and the interval each wait for this many of the rarer outcome.
EVENTS = 60
# Finding the drift costs about as much as playing this many generations, for each link that a node has.
GENERATIONS_A_LINK = 3
# What a run costs with its drift, against one without.
COST = 2.5
MOST_TIMES = 200_000


class Traced(NamedTuple):
    """Runs played to their end."""

    estimates: np.ndarray  # (run, exponent)
    start: np.ndarray  # M at the start
    scores: np.ndarray
    steps: np.ndarray


class Martingale:
    """The estimator for one invasion, given its nodes' reproductive `values` and a rough `chance`."""

    def __init__(self, invasion: Invasion, values: np.ndarray, chance: float) -> None:
        self.invasion, self.values = invasion, values
        self.mean_start = float(invasion.start_shares() @ values)
        grid = np.linspace(-30, 30, 601)
        fitting = grid[np.abs(_curve(grid, self.mean_start) - chance).argmin()]
        self.exponents = np.array([0, fitting - 1.55, fitting + 0.05, fitting + 1.55])
        source = invasion.setting.source
        self.spacing = math.ceil(GENERATIONS_A_LINK * source.link_count * (1 if source.directed else 2))
        self.blend = np.zeros(len(self.exponents) + 1)

    def trace(self, states: np.ndarray, rng: np.random.Generator) -> Traced:
        """Play these states out. The drift is sampled at even spaces from a random offset, which keeps it unbiased."""
        invasion, states, began = self.invasion, states.copy(), states["updates"].copy()
        start = self._share(states)
        estimates, scores = _curve(self.exponents, start[:, None]), np.empty(len(states))
        rows, updates = np.arange(len(states)), rng.integers(self.spacing, size=len(states))
        owners, samples = [], []
        while len(rows):
            states[rows], scores[rows] = invasion.play(states[rows], updates=updates, seed=seed_from(rng))
            rows = rows[np.isfinite(scores[rows])]
            owners.append(rows)
            samples.append(states[rows])
            # A call costs as much as many samples, so those of the last few runs are gathered.
            if not len(rows) or sum(map(len, owners)) >= invasion.capacity // 4:
                np.add.at(estimates, np.concatenate(owners), self.spacing * self._drift(np.concatenate(samples)))
                owners, samples = [], []
            updates = np.full(len(rows), self.spacing)
        # This is 0 unless the run stopped short of fixation and extinction.
        estimates += (scores == HAPPENED)[:, None] - _curve(self.exponents, self._share(states)[:, None])
        return Traced(estimates, start, scores, states["updates"] - began)

    def fit(self, pilot: Traced) -> float:
        """Choose the blend, and give the factor by which it saves time over counting."""
        noise = self._noise(pilot)
        self.blend = np.linalg.lstsq(noise - noise.mean(axis=0), pilot.estimates[:, 0], rcond=1e-9)[0]
        return float(np.var(pilot.scores == HAPPENED) / (COST * self.estimates(pilot).var() + 1e-300))

    def estimates_by_start(self, runs: Traced) -> np.ndarray:
        """One estimate a run, unbiased for that run's own start."""
        return self.estimates(runs) + self.blend[-1] * (runs.start - self.mean_start)

    def estimates(self, runs: Traced) -> np.ndarray:
        """One estimate a run, unbiased over the invasion's random starts."""
        return runs.estimates[:, 0] - self._noise(runs) @ self.blend

    def _noise(self, runs: Traced) -> np.ndarray:
        """Control variates, whose means are 0."""
        others = np.column_stack([runs.estimates[:, 1:], runs.scores == HAPPENED])
        return np.column_stack([others - runs.estimates[:, :1], runs.start - self.mean_start])

    def _share(self, states: np.ndarray) -> np.ndarray:
        return self.invasion.invaders(states) @ self.values

    def _drift(self, states: np.ndarray) -> np.ndarray:
        """(run, exponent): how far the next update is expected to move f(M)."""
        if not len(states):
            return np.zeros((0, len(self.exponents)))
        mutants = self.invasion.invaders(states)
        self.invasion.goal.spent += self.spacing * len(states)
        switching = switching_chances(self.invasion.setting, states["strategies"]).sum(axis=2)
        # f(M + δ) − f(M) is exp(−aM) · f(δ).
        gains, losses = (_curve(self.exponents, sign * self.values[:, None]) for sign in (1, -1))
        moves = (switching * ~mutants) @ gains + (switching * mutants) @ losses
        return np.exp(-np.outer(mutants @ self.values, self.exponents)) * moves


def _curve(exponent: np.ndarray, share: np.ndarray | float) -> np.ndarray:
    return share * exprel(-exponent * share) / exprel(-exponent)


def runs_needed(chance: Chance) -> int:
    """The runs in which the rarer outcome should come EVENTS times."""
    return max(400, math.ceil(EVENTS / max(min(chance.value, 1 - chance.value), 1 / chance.runs)))


def by_martingale(martingale: Martingale, goal: Goal, rng: np.random.Generator, *, fewest: int) -> Iterator[Chance]:
    """Ever sharper estimates, until the goal is met."""
    invasion, more = martingale.invasion, fewest
    runs = unfinished = 0
    total = squares = 0.0
    times = np.zeros(0)
    while True:
        for size in batches(more, invasion.capacity):
            traced = martingale.trace(invasion.start(size, seed_from(rng)).states, rng)
            found = martingale.estimates(traced) - martingale.mean_start
            runs, total, squares = runs + size, total + found.sum(), squares + found @ found
            unfinished += int(np.isnan(traced.scores).sum())
            if len(times) < MOST_TIMES:
                times = np.append(times, traced.steps[traced.scores == HAPPENED])
        value = float(martingale.mean_start + total / runs)
        # The last term covers rounding, which is all the error there is without selection.
        reach = 1.96 * math.sqrt(max(squares / runs - (total / runs) ** 2, 0) / runs) + 1e-12
        ends = np.clip([value, value - reach, value + reach + unfinished / runs], 0, 1).tolist()
        time = intervals.mean_duration(times) if len(times) else None
        yield (chance := Chance(*ends, method="martingale", runs=runs, unfinished=unfinished, time=time))
        if (shortfall := goal.shortfall(chance, unfinished / runs)) <= 1:
            return
        more = next_batch(runs, shortfall, growth=4)
