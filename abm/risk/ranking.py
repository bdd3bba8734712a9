"""The runs from each node so far, and what they settle about the nodes' ranks."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtri

from tipwatch.abm.evolution.runner import Openings, play_on
from tipwatch.abm.risk.invasion import Invasion
from tipwatch.abm.risk.martingale import Martingale, runs_needed
from tipwatch.abm.risk.methods import martingale_for, pilot
from tipwatch.abm.risk.process import HAPPENED
from tipwatch.core import intervals
from tipwatch.core.seeds import seed_from

MOST_RUNS_A_CALL = 2**18
# The martingale's intervals need about this many collapses a node.
FEWEST_EVENTS = 10


class Tally:
    """Invasions by one defector, from each of these positions."""

    def __init__(self, invasion: Invasion, positions: np.ndarray) -> None:
        self.invasion, self.positions, self.work = invasion, positions, 0
        self.runs, self.collapses, self.unfinished = np.zeros((3, len(positions)), np.int64)
        self._martingale: Martingale | None = None
        # The number, the sum and the sum of squares of the martingale's estimates.
        self._moments = np.zeros((3, len(positions)))

    def consider_martingale(self, planned: int, rng: np.random.Generator) -> None:
        """Use it for the runs to come, if a pilot shows that it pays."""
        rough = intervals.counted(int(self.collapses.sum()), int(self.runs.sum()))
        enough = rough.value * planned >= FEWEST_EVENTS * len(self.positions) and planned >= 4 * runs_needed(rough)
        if enough and not self.unfinished.any() and (martingale := martingale_for(self.invasion, rough.value)):
            self._martingale = martingale if martingale.fit(pilot(martingale, runs_needed(rough), rng)) > 1 else None

    def play(self, runs: np.ndarray, rng: np.random.Generator) -> None:
        """Play so many more runs from each position."""
        needs_states = self._martingale or self.invasion.may_freeze
        bounds, size = runs.cumsum(), self.invasion.capacity if needs_states else MOST_RUNS_A_CALL
        for first in range(0, bounds[-1], size):
            rows = np.searchsorted(bounds, np.arange(first, min(first + size, bounds[-1])), side="right")
            collapsed, unfinished = self._follow(rows, rng) if needs_states else self._count(rows, rng)
            for total, chosen in (
                (self.runs, rows),
                (self.collapses, rows[collapsed]),
                (self.unfinished, rows[unfinished]),
            ):
                total += np.bincount(chosen, minlength=len(total))

    def _count(self, rows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        invasion, n = self.invasion, self.invasion.setting.n
        openings, seed = Openings.of_nodes(self.positions[rows]), seed_from(rng)
        ends = play_on(invasion.setting, openings, max_updates=invasion.limit, seed=seed, workers=invasion.workers)
        self.work += int(ends.steps.sum()) + n * len(rows)
        count = ends.count[:, 0]
        return count == n, (count > 0) & (count < n) & ~ends.ended[:, 0]

    def _follow(self, rows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        states = self.invasion.start(len(rows), 0).states
        states["strategies"] = np.arange(self.invasion.setting.n) == self.positions[rows, None]
        if self._martingale is None:
            played = self.invasion.advance(states, np.inf, seed_from(rng))
            self.work += int(played.steps.sum()) + states["strategies"].size
            return played.scores == HAPPENED, np.isnan(played.scores)
        traced = self._martingale.trace(states, rng)
        found = self._martingale.estimates_by_start(traced)
        self._moments += [np.bincount(rows, found**power, len(self.positions)) for power in range(3)]
        return traced.scores == HAPPENED, np.isnan(traced.scores)

    def ranks(self) -> tuple[np.ndarray, np.ndarray]:
        """The best and the worst rank that each node may have."""
        _, low, high = self._jointly()
        above = len(low) - np.sort(low).searchsorted(high, side="right")
        below = np.sort(high).searchsorted(low)
        return np.asarray(1 + above), np.asarray(len(low) - below)

    def table(self) -> pd.DataFrame:
        counted = map(intervals.proportion, self.collapses.tolist(), self.runs.tolist(), strict=True)
        value, low = np.array([(share.value, share.low) for share in counted]).T
        pessimistic = map(
            intervals.proportion, (self.collapses + self.unfinished).tolist(), self.runs.tolist(), strict=True
        )
        value, low, high = self._sharpened(np.array([value, low, [share.high for share in pessimistic]]), 0.025)
        (_, surely, at_most), (best, worst) = self._jointly(), self.ranks()
        pending = (self.unfinished / self.runs).mean()
        standing = np.select(
            [surely > value.mean() + pending, at_most < value.mean()], ["above", "below"], "within noise"
        )
        columns = {f"collapse_probability{end}": part for end, part in (("", value), ("_low", low), ("_high", high))}
        counts = {"unfinished": self.unfinished, "runs": self.runs, "rank_low": best, "rank_high": worst}
        return pd.DataFrame(columns | counts | {"versus_average": standing})

    def _jointly(self) -> np.ndarray:
        """The values, and intervals that hold for all nodes at once, after Clopper and Pearson and Bonferroni."""
        tail, hits, most = 0.025 / len(self.runs), self.collapses, self.collapses + self.unfinished
        low = np.nan_to_num(betaincinv(hits, self.runs - hits + 1, tail)) * (hits > 0)
        high = np.where(most < self.runs, betaincinv(most + 1, self.runs - most, 1 - tail), 1)
        return self._sharpened(np.array([hits / self.runs, low, high]), tail)

    def _sharpened(self, counted: np.ndarray, tail: float) -> np.ndarray:
        """(3, node): the values and their intervals, with the martingale's in place of those that are wider."""
        runs, total, squares = self._moments
        if not runs.any():
            return counted
        runs = np.maximum(runs, 1)
        value = total / runs
        variance = np.maximum(squares / runs - value**2, 0)
        # A node that happened to have few long runs seems quieter than it is, so all nodes' spread is its floor.
        variance = np.maximum(variance, variance @ runs / total.sum() * np.maximum(value, value.mean() / 2))
        reach = -ndtri(tail) * np.sqrt(variance / runs) + 1e-12
        traced = np.clip([value, value - reach, value + reach + self.unfinished / runs], 0, 1)
        return np.where((runs >= 100) & (traced[2] - traced[1] < counted[2] - counted[1]), traced, counted)
