"""A game on a graph as a `Process`, whose score is the number of invaders."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tipwatch.abm.evolution.runner import Openings, play_on
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.transitions import switching_chances
from tipwatch.abm.risk.process import AVERTED, HAPPENED, Goal, Played
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import child_seed, generator

# Long runs are played in slices of about this many updates in all, between which the time limit is looked at.
SLICE = 2**25
# Starting a run costs about as much as this many updates, and one more a node.
STARTING = 30
MOST_CELLS = 2**22


@dataclass(frozen=True, eq=False, kw_only=True)
class Invasion:
    """The event is that the invaders take every node that is not committed against them.

    Attributes:
        strategies: Each node's strategy at the start.
        drawn: How many more invaders start on random nodes that are not committed.
        resident: The strategy that is invaded.
        invader: The strategy that invades, or None if all but the resident do.
        updates: The clock at the start, by which schedules go.
        limit: The most updates that a run plays.
        has_horizon: Whether a run that lasts so long has escaped the event. Otherwise it is unfinished.
        revives: Whether invaders can come back once they are gone.
        goal: Keeps the time, and is told of the work.
    """

    setting: Setting
    strategies: np.ndarray
    drawn: int = 0
    resident: int = 0
    invader: int | None = 1
    updates: int = 0
    limit: int
    has_horizon: bool = False
    revives: bool = False
    goal: Goal = field(default_factory=lambda: Goal(0.5, None))
    workers: int | None = None

    @property
    def capacity(self) -> int:
        return max(40, MOST_CELLS // self.setting.n)

    @property
    def is_plain(self) -> bool:
        """Whether this is two strategies, one update at a time under constant rules, until one of them is gone."""
        dynamics = self.setting.dynamics
        constant = not dynamics.varying and dynamics.update == "asynchronous"
        return constant and self.invader is not None and not (self.revives or self.has_horizon)

    @property
    def falls_for_good(self) -> bool:
        committed = self.setting.committed
        return self.is_plain and not self._invading(committed[committed >= 0]).any()

    @property
    def may_freeze(self) -> bool:
        """Whether to look out for a mixed population that has stopped for good, as it does under copy-the-best."""
        return self.is_plain and self.setting.dynamics.rule.own_weight is None and self.is_traceable

    @cached_property
    def is_traceable(self) -> bool:
        """Whether the chances of each update can be worked out."""
        try:
            switching_chances(self.setting, self.start(4, 0).states["strategies"])
        except InputError:
            return False
        return True

    def invaders(self, states: np.ndarray) -> np.ndarray:
        """(run, node): who invades."""
        return self._invading(states["strategies"])

    def start_shares(self) -> np.ndarray:
        """Each node's chance of being an invader at the start."""
        shares = self._invading(self.strategies).astype(float)
        shares[self._free] = self.drawn / max(1, len(self._free))
        return shares

    def start(self, count: int, seed: int) -> Played:
        states = np.empty(count, [("strategies", np.int16, self.setting.n), ("updates", np.int64)])
        states["strategies"], states["updates"] = self.strategies, self.updates
        strategies, rows, rng, free = states["strategies"], np.arange(count), generator(seed), self._free
        # Floyd's sampling gives a uniform set in one draw a member.
        for last in range(len(free) - self.drawn, len(free)):
            nodes = free[rng.integers(last + 1, size=count)]
            strategies[rows, np.where(strategies[rows, nodes] == self.invader, free[last], nodes)] = self.invader
        invaders = np.full(count, self._invading(self.strategies).sum() + self.drawn)
        return Played(states, self._scores(invaders, states["updates"], ended=False), np.zeros(count, np.int64))

    def advance(self, states: np.ndarray, level: float, seed: int, *, floor: float = AVERTED) -> Played:
        updates = 20 * self.setting.n if self.may_freeze else SLICE // len(states) + 1
        played, scores = self.play(states, updates=updates, level=level, floor=floor, seed=seed)
        while len(rows := np.flatnonzero((floor < scores) & (scores <= min(level, self.setting.n)))):
            updates, seed = min(4 * updates, SLICE // len(rows) + 1), child_seed(seed)
            if self.may_freeze:
                moves = switching_chances(self.setting, played["strategies"][rows]).any(axis=(1, 2))
                scores[rows[~moves]], rows = AVERTED, rows[moves]
            if len(rows):
                played[rows], scores[rows] = self.play(
                    played[rows], updates=updates, level=level, floor=floor, seed=seed
                )
        return Played(played, scores, played["updates"] - states["updates"])

    def play(
        self, states: np.ndarray, *, updates: int | np.ndarray, level: float = np.inf, floor: float = AVERTED, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The states and scores after at most so many more updates, or on passing the level or the floor."""
        self.goal.check_time()
        n, fewest, most = self.setting.n, int(max(floor, -1 if self.revives else 0)), int(min(level + 1, self._most))
        counted = self.resident if self.invader is None else self.invader
        low, high = (n - most, n - fewest) if self.invader is None else (fewest, most)
        ends = play_on(
            self.setting,
            Openings.of_states(states["strategies"], steps=states["updates"]),
            strategy=counted,
            low=low,
            high=high,
            max_updates=np.minimum(updates, self.updates + self.limit - states["updates"]),
            keep_states=True,
            seed=seed,
            workers=self.workers,
        )
        played = np.empty_like(states)
        played["strategies"], played["updates"] = ends.states[:, 0], ends.steps[:, 0]
        self.goal.spent += int((played["updates"] - states["updates"]).sum()) + (STARTING + n) * len(states)
        invaders = n - ends.count[:, 0] if self.invader is None else ends.count[:, 0]
        return played, self._scores(invaders, played["updates"], ended=ends.ended[:, 0])

    def _invading(self, strategies: np.ndarray) -> np.ndarray:
        return strategies != self.resident if self.invader is None else strategies == self.invader

    @cached_property
    def _free(self) -> np.ndarray:
        return np.flatnonzero(~self._invading(self.strategies) & (self.setting.committed < 0))

    @cached_property
    def _most(self) -> int:
        committed = self.setting.committed
        return max(1, int(((committed < 0) | self._invading(committed)).sum()))

    def _scores(self, invaders: np.ndarray, updates: np.ndarray, *, ended: np.ndarray | bool) -> np.ndarray:
        gone = ended | ((invaders == 0) & (not self.revives))
        scores = np.where(updates < self.updates + self.limit, invaders, AVERTED if self.has_horizon else np.nan)
        scores[gone] = AVERTED
        scores[invaders >= self._most] = HAPPENED
        return scores
