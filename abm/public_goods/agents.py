"""The player of the public goods game."""

from typing import TYPE_CHECKING

import mesa

from tipwatch.core import checks

if TYPE_CHECKING:
    from tipwatch.abm.public_goods.model import PublicGoodsModel


class PublicGoodsAgent(mesa.Agent):
    """One player, as a view of entry `index` of the model's arrays. The model's compiled rule moves all at once."""

    def __init__(self, model: PublicGoodsModel, index: int) -> None:
        super().__init__(model)
        self.index = index

    @property
    def probability(self) -> float:
        """The probability of contributing in the next round, the paper's c. It can be set."""
        return float(self.model.population.probability[self.index])

    @probability.setter
    def probability(self, value: float) -> None:
        self.model.population.probability[self.index] = checks.number("probability", value, low=0, high=1)
        self.model._update_running()

    @property
    def payoff(self) -> float:
        """The last round's payoff in units of the endowment, with which the next is compared. It can be set."""
        return float(self.model.population.payoff[self.index])

    @payoff.setter
    def payoff(self, value: float) -> None:
        self.model.population.payoff[self.index] = checks.number("payoff", value)

    @property
    def contributes(self) -> bool:
        """Whether the agent contributed in the last round."""
        return bool(self.model.population.contributes[self.index])

    def remove(self) -> None:
        """Refused: the agent would leave Mesa's lists and go on playing."""
        raise NotImplementedError("The population is fixed; build a model without this agent instead.")
