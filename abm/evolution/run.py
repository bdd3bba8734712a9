"""One run, played a piece at a time. The Mesa models and `simulate_evolution` both play through this."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from tipwatch.abm.evolution.dynamics import Changer as Changer
from tipwatch.abm.evolution.dynamics import Dynamics
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.networks import Source

if TYPE_CHECKING:
    from collections.abc import Sequence


class Run(ABC):
    """A population in mid-run. Where the calls to `advance` stop makes no difference to it.

    Attributes:
        updates: The updates played.
        strategies: Each node's strategy (int16), which the caller must not change.
        counts: How many play each strategy (int64).
    """

    updates: int
    strategies: np.ndarray
    counts: np.ndarray

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self._entered: Dynamics | None = None
        self._entered_until = 0

    @abstractmethod
    def enter(self, dynamics: Dynamics) -> None:
        """Play by these constant dynamics from now on."""

    @abstractmethod
    def play(self, until: int) -> None:
        """Play by the dynamics last entered, until so many updates are done."""

    @abstractmethod
    def assign(self, node: int, strategy: int) -> None:
        """Set a node's strategy from outside the rule."""

    @abstractmethod
    def reseed(self, seed: int) -> None:
        """Take a new stream, and forget whatever was drawn ahead."""

    @abstractmethod
    def payoffs(self) -> np.ndarray:
        """Each node's payoff, by the dynamics last entered."""

    def strategy(self, node: int) -> int:
        return self.strategies.item(node)

    def payoff(self, node: int) -> float:
        return float(self.payoffs()[node])

    def network(self) -> Source:
        """The graph as it is now."""
        return self.setting.source

    def measures(self) -> dict[str, float]:
        """What is recorded beside the shares."""
        return {}

    def features(self) -> Sequence[int]:
        """An invasion's five FEATURES."""
        raise NotImplementedError

    @property
    def ended(self) -> bool:
        """Whether the run is over."""
        return False

    def catch_up(self) -> None:
        """Enter the dynamics that hold now."""
        if self.updates >= self._entered_until:
            step = self.updates // self.setting.unit
            if (now := self.setting.dynamics.at(step)) != self._entered:
                self.enter(now)
            self._entered, self._entered_until = now, self.setting.dynamics.next_change(step) * self.setting.unit

    def advance(self, until: int) -> None:
        """Play until so many updates are done."""
        while self.updates < until:
            self.catch_up()
            self.play(min(until, self._entered_until))

    def record(self, every: int, counts: np.ndarray, measures: dict[str, np.ndarray]) -> None:
        """For each row of `counts` (row, strategy), play `every` updates and write it, and that row of each measure."""
        for row in range(len(counts)):
            self.advance(self.updates + every)
            counts[row] = self.counts
            for name, value in self.measures().items():
                measures[name][row] = value

    def adopt(self, setting: Setting) -> None:
        """Go on under a setting that this kind of run can play."""
        self.setting, self._entered, self._entered_until = setting, None, 0
        self.catch_up()
