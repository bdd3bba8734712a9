"""The agents of an evolution or an invasion."""

from enum import StrEnum
from typing import TYPE_CHECKING

import mesa
import numpy as np

from tipwatch.abm.evolution.starts import FREE, position_of
from tipwatch.core import checks
from tipwatch.core.errors import InputError

if TYPE_CHECKING:
    from tipwatch.abm.evolution.model import EvolutionModel


class Strategy(StrEnum):
    """What an agent plays in a game of cooperators and defectors. Each member equals its letter."""

    COOPERATE = "C"
    DEFECT = "D"


class Player(mesa.Agent):
    """The player on the node `pos`. Its attributes are views of the model's arrays."""

    model: EvolutionModel

    def __init__(self, model: EvolutionModel, index: int) -> None:
        super().__init__(model)
        self._index = index

    @property
    def strategy(self) -> str:
        """The name of its strategy. Setting it takes effect at once."""
        return self.model.strategy_names[self.model._run.strategy(self._index)]

    @strategy.setter
    def strategy(self, strategy: str) -> None:
        self._take(position_of(strategy, self.model.strategy_names))

    @property
    def defects(self) -> bool:
        """Whether it plays another strategy than cooperation. In a game of two strategies it can be set."""
        return self.model._run.strategy(self._index) != self.model._run.setting.cooperation

    @defects.setter
    def defects(self, defects: bool) -> None:
        if len(self.model.strategy_names) != 2:
            raise InputError("This game has more than two strategies; set the agent's strategy by name.")
        self._take(checks.switch("defects", defects) ^ self.model._run.setting.cooperation)

    @property
    def committed(self) -> bool:
        """Whether it never switches."""
        return bool(self.model._run.setting.committed[self._index] != FREE)

    @property
    def degree(self) -> int:
        """The number of neighbours: on a directed graph, of those that point at it."""
        starts = self.model._network().arcs(0, 0)[0].starts
        return int(starts[self._index + 1] - starts[self._index])

    @property
    def payoff(self) -> float:
        """What the agent earns from its present neighbours."""
        self.model._run.catch_up()
        return self.model._run.payoff(self._index)

    @property
    def fitness(self) -> float:
        """The fitness that this payoff gives."""
        run = self.model._run
        now = run.setting.dynamics.at(run.updates // run.setting.unit)
        return float(now.weigh(np.array(self.payoff), now.stages[0].selection)[0])

    def remove(self) -> None:
        """Refused: every node always holds one agent."""
        raise NotImplementedError("Every node holds one agent throughout; change the agent's strategy instead.")

    def _take(self, strategy: int) -> None:
        if strategy != self.model._run.strategy(self._index):
            if self.committed:
                raise InputError(
                    f"The agent on {self.pos!r} is committed to {self.strategy}; leave it out of committed."
                )
            self.model._run.assign(self._index, strategy)
            self.model._changed()
