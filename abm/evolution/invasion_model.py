"""The invasion as a Mesa model."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tipwatch.abm.base import SeededModel, refuses_seed
from tipwatch.abm.evolution.batches import FEATURES
from tipwatch.abm.evolution.dynamics import DEFAULT_GAME, Fitness
from tipwatch.abm.evolution.game import AnyGame, Schedule
from tipwatch.abm.evolution.model import DEFAULT_NETWORK, EvolutionModel
from tipwatch.abm.evolution.replay import invasion_arguments
from tipwatch.abm.evolution.rule import Rule
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.starts import Nodes, opening
from tipwatch.abm.networks import Network
from tipwatch.core.seeds import Rng

if TYPE_CHECKING:
    import xarray as xr


def _count(name: str, meaning: str) -> Any:
    return property(lambda model: model._row[name], doc=f"The number of {meaning}.")


class InvasionModel(EvolutionModel):
    """An `EvolutionModel` of cooperators and defectors, one update a step, until all play alike.

    The arguments are those of `simulate_invasions`, and the model is that ensemble's run number `replicate`. Under
    `mesa.batch_run`, give the seed as `entropy`. The DataCollector holds C, D, CC, CD and DD, with the start as row 0;
    `model_reporters` adds to them, and `agent_reporters` records the agents.
    """

    C, D = _count("C", "cooperators"), _count("D", "defectors")
    CC, DD = _count("CC", "links between cooperators"), _count("DD", "links between defectors")
    CD = _count("CD", "links on which a defector exploits a cooperator")

    @refuses_seed
    def __init__(
        self,
        network: Network = DEFAULT_NETWORK,
        *,
        game: AnyGame | Schedule = DEFAULT_GAME,
        selection: float | Schedule = 0.1,
        defector_fraction: float | None = None,
        defectors: Nodes | None = None,
        cooperators: Nodes | None = None,
        rule: str | Rule = "death_birth",
        payoff: str = "accumulated",
        fitness: Fitness = "linear",
        mutation: float = 0.0,
        weight: str | None = "weight",
        model_reporters: Mapping[str, Any] | None = None,
        agent_reporters: Mapping[str, Any] | None = None,
        rng: Rng = None,
        entropy: int | None = None,
        replicate: int = 0,
    ) -> None:
        SeededModel.__init__(self, rng=rng, entropy=entropy, replicate=replicate)
        dynamics = {"game": game, "selection": selection, "rule": rule, "payoff": payoff, "fitness": fitness}
        setting = Setting.of(network, weight=weight, mutation=mutation, **dynamics)  # type: ignore[arg-type]
        start = opening(setting.source, defector_fraction, defectors, cooperators)
        self._open(setting, start, network, model_reporters, agent_reporters)

    @classmethod
    def replay(cls, runs: xr.Dataset, *, run: int, **changes: Any) -> Self:
        """The model that plays run number `run` of an ensemble, step for step. `changes` go to the constructor."""
        return cls(**invasion_arguments(runs, run, changes))

    @property
    def defects(self) -> np.ndarray:
        """Whether each node defects, in the order of `grid.G`. This is a read-only copy."""
        defects = self._run.strategies.astype(bool)
        defects.flags.writeable = False
        return defects

    def _measure(self) -> dict[str, Any]:
        return dict(zip(FEATURES, self._run.features(), strict=True))
