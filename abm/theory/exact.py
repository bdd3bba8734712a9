"""The invasion's Markov chain on all 2^N states."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tipwatch.abm.evolution.dynamics import DEFAULT_GAME, Fitness
from tipwatch.abm.evolution.game import Game
from tipwatch.abm.evolution.rule import Rule
from tipwatch.abm.evolution.runner import opening
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.transitions import switching_chances
from tipwatch.abm.networks import Network, one_graph
from tipwatch.abm.theory.absorption import UNSETTLED, gathered
from tipwatch.core.errors import InputError

MOST_NODES = 18
STATES_A_CALL = 2**13


@dataclass(frozen=True)
class ExactInvasion:
    """The chance of collapse, and the mean steps to fixation: over all runs, and over those of each outcome.

    If some runs never end, as under copy-the-best, `mean_steps` is infinite.
    """

    collapse_probability: float
    mean_steps: float
    collapse_time: float
    recovery_time: float


def exact_invasion(
    graph: Network,
    *,
    game: Game = DEFAULT_GAME,
    selection: float = 0.1,
    defector_fraction: float | None = None,
    defectors: Iterable[Hashable] | None = None,
    cooperators: Iterable[Hashable] | None = None,
    rule: str | Rule = "death_birth",
    payoff: str = "accumulated",
    fitness: Fitness = "linear",
    weight: str | None = "weight",
) -> ExactInvasion:
    """What `simulate_invasions` estimates, solved to about ten digits for a graph of at most 18 nodes."""
    source = one_graph(graph, weight=weight)
    setting = Setting.of(source, game=game, selection=selection, rule=rule, payoff=payoff, fitness=fitness)
    start = opening(setting.source, defector_fraction, defectors, cooperators)
    chain = Chain(setting, resident=0, invader=1)
    openings = chain.openings(np.isin(np.arange(setting.n), start.nodes), start.drawn)
    chances, steps = (part[openings].mean(axis=0).tolist() for part in (chain.chances, chain.steps))
    times = [total / chance if chance else math.nan for total, chance in zip(steps, chances, strict=True)]
    return ExactInvasion(min(chances[0], 1.0), math.inf if chain.endless[openings].any() else sum(steps), *times)


class Chain:
    """Two strategies until one has all the nodes that are not committed. Bit x of a state says that the xth invades.

    Attributes:
        chances: (state, 2), the chances that the invader and that the resident fixes.
        endless: By state, the chance that neither ever does.
    """

    def __init__(self, setting: Setting, *, resident: int, invader: int) -> None:
        if setting.dynamics.varying:
            raise InputError("The exact chain needs a constant game and selection; simulate a schedule instead.")
        if setting.n > MOST_NODES:
            raise InputError(
                f"The graph has {setting.n:,} nodes; the exact chain takes {MOST_NODES}, so simulate instead."
            )
        if not np.isin(setting.committed, [-1, resident]).all():
            raise InputError("The exact chain takes committed residents only; simulate instead.")
        self._free = np.flatnonzero(setting.committed < 0)
        self._moves = self._switching(setting, resident, invader)
        leaving = self._moves.sum(axis=1, keepdims=True)
        self._waits = np.divide(1, leaving, out=np.zeros_like(leaving), where=leaving > 0)
        self._moves *= self._waits

        ends = np.zeros((len(leaving), 2))
        ends[-1, 0] = ends[0, 1] = 1
        self.chances, self.endless = gathered(self._moves, ends), np.zeros(len(ends))
        if (stuck := ~self.chances.any(axis=1)).any():
            self._moves[stuck] = 0
            self.endless = gathered(self._moves, np.outer(stuck, [1.0, 0.0]))[:, 0]
        if np.abs(self.chances.sum(axis=1) + self.endless - 1).max() > 1e-9:
            raise InputError(UNSETTLED)

    @cached_property
    def steps(self) -> np.ndarray:
        """(state, 2): each of the chances, times the mean steps of the runs that end so."""
        return gathered(self._moves, self.chances * self._waits)

    def openings(self, placed: np.ndarray, drawn: int) -> np.ndarray:
        """Which states have invaders where `placed` is true, and on `drawn` more nodes."""
        codes, given = np.arange(len(self._moves)), int(placed[self._free] @ (1 << np.arange(len(self._free))))
        return (np.bitwise_count(codes) == drawn + given.bit_count()) & (codes & given == given)

    def _switching(self, setting: Setting, resident: int, invader: int) -> np.ndarray:
        """(state, bit): the chance that the next step switches that node."""
        bits = np.arange(len(self._free))
        switching = np.empty((2 ** len(bits), len(bits)))
        for first in range(0, len(switching), STATES_A_CALL):
            codes = np.arange(first, min(first + STATES_A_CALL, len(switching)))
            states = np.full((len(codes), setting.n), resident, np.int16)
            states[:, self._free] = np.where(codes[:, None] >> bits & 1, invader, resident)
            chances = switching_chances(setting, states)[:, self._free]
            if np.delete(chances, [resident, invader], axis=2).any():
                raise InputError("This rule brings in a third strategy, which the exact chain lacks; simulate instead.")
            switching[codes] = chances[..., resident] + chances[..., invader]
        switching[[0, -1]] = 0
        return switching
