"""The invasion's agents."""

from enum import StrEnum
from typing import TYPE_CHECKING, Any

import mesa
import numpy as np

from tipwatch.abm.evolution.game import as_schedule
from tipwatch.core import checks

if TYPE_CHECKING:
    from tipwatch.abm.evolution.model import InvasionModel


class Strategy(StrEnum):
    """What an agent plays. Each member equals its letter."""

    COOPERATE = "C"
    DEFECT = "D"


class Player(mesa.Agent):
    """A cooperator or defector on the node `pos`. Its attributes are views of the model's arrays."""

    model: InvasionModel

    def __init__(self, model: InvasionModel, index: int) -> None:
        super().__init__(model)
        self._index = index

    @property
    def defects(self) -> bool:
        """Whether the agent defects. Setting it takes effect at once."""
        return bool(self.model._population.situation[self._index] & 1)

    @defects.setter
    def defects(self, defects: bool) -> None:
        if checks.switch("defects", defects) != self.defects:
            self.model._switch(self._index)

    @property
    def strategy(self) -> Strategy:
        """`"C"` or `"D"`. Setting it takes effect at once."""
        return Strategy.DEFECT if self.defects else Strategy.COOPERATE

    @strategy.setter
    def strategy(self, strategy: str) -> None:
        self.defects = checks.choice("strategy", strategy, list(Strategy)) == Strategy.DEFECT

    @property
    def degree(self) -> int:
        """The number of neighbours."""
        starts = self.model._graph.starts
        return int(starts[self._index + 1] - starts[self._index])

    @property
    def payoff(self) -> float:
        """What the agent earns from its present neighbours."""
        population = self.model._population
        defecting = int(population.situation[self._index] - population.calm[self._index]) // 2
        return float(self.model._dynamics.earnings(self._now(self.model.game), self.defects, self.degree, defecting))

    @property
    def fitness(self) -> float:
        """The fitness that this payoff gives."""
        return float(self.model._dynamics.weigh(np.array(self.payoff), self._now(self.model.selection))[0])

    def remove(self) -> None:
        """Refused: every node always holds one agent."""
        raise NotImplementedError("Every node holds one agent throughout; change the agent's strategy instead.")

    def _now(self, setting: Any) -> Any:
        return as_schedule(setting).at(self.model._clock)
