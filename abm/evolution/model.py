"""Any game on a network as a Mesa model."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import mesa
import networkx as nx
import numpy as np

from tipwatch.abm.base import FixedGrid, RiskQuestion, SeededModel, refuses_seed
from tipwatch.abm.evolution.agents import Player, Strategy
from tipwatch.abm.evolution.batches import Openings
from tipwatch.abm.evolution.dynamics import DEFAULT_GAME, Changer, Fitness, Varying
from tipwatch.abm.evolution.game import AnyGame
from tipwatch.abm.evolution.replay import evolution_arguments
from tipwatch.abm.evolution.rule import Rule
from tipwatch.abm.evolution.runner import start_run
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.snapshot import Snapshot
from tipwatch.abm.evolution.starts import Placed, Start
from tipwatch.abm.networks import Network, SmallWorld, Source
from tipwatch.core import checks, intervals
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, child_seed

if TYPE_CHECKING:
    import xarray as xr

DEFAULT_NETWORK = SmallWorld()


def _setting(name: str) -> Any:
    """One of the dynamics, as an attribute that takes effect when it is set."""
    return property(
        lambda model: getattr(model._run.setting.dynamics, name),
        lambda model, value: model._adopt(**{name: value}),
        doc=f"The {name}; it may be set in mid-run.",
    )


def _report(name: str, model: EvolutionModel) -> float:
    return model._row[name]


class EvolutionModel(SeededModel):
    """Any game on a network, one generation a step, until nothing can change.

    The arguments are those of `simulate_evolution`, and the model is that ensemble's run number `replicate`. Under
    `mesa.batch_run`, give the seed as `entropy`. The DataCollector holds each strategy's share under its name, with the
    start as row 0; `model_reporters` adds to them, and `agent_reporters` records the agents.

    Attributes:
        strategy_names: The game's strategies, in order.
    """

    game, selection, rule = _setting("game"), _setting("selection"), _setting("rule")
    payoff, fitness, mutation = _setting("payoff"), _setting("fitness"), _setting("mutation")
    rewiring = _setting("rewiring")
    _drawn: Source  # the graph that the grid shows

    @refuses_seed
    def __init__(
        self,
        network: Network = DEFAULT_NETWORK,
        *,
        game: Varying[AnyGame] = DEFAULT_GAME,
        rule: str | Rule | Changer = "death_birth",
        selection: Varying[float] = 0.1,
        payoff: str = "accumulated",
        fitness: Fitness = "linear",
        mutation: Varying[float] = 0.0,
        update: str = "asynchronous",
        self_play: bool = False,
        interaction: Network | None = None,
        rewiring: Changer | None = None,
        weight: str | None = "weight",
        shares: Mapping[str, float] | None = None,
        placed: Placed | None = None,
        committed: Placed | None = None,
        measures: Iterable[str] = (),
        model_reporters: Mapping[str, Any] | None = None,
        agent_reporters: Mapping[str, Any] | None = None,
        rng: Rng = None,
        entropy: int | None = None,
        replicate: int = 0,
    ) -> None:
        super().__init__(rng=rng, entropy=entropy, replicate=replicate)
        setting = Setting.of(
            network,
            weight=weight,
            interaction=interaction,
            committed=committed,
            invasion=False,
            measures=measures,
            game=game,
            rule=rule,
            selection=selection,
            payoff=payoff,
            fitness=fitness,
            mutation=mutation,
            update=update,
            self_play=self_play,
            rewiring=rewiring,
        )
        start = Start.of(setting.source, setting.dynamics.strategies, setting.committed, shares=shares, placed=placed)
        self._open(setting, start.draw(self.entropy, self.replicate), network, model_reporters, agent_reporters)

    def _open(self, setting: Setting, start: Any, network: Network, reporters: Any, agent_reporters: Any) -> None:
        source, names = setting.source, setting.dynamics.strategies
        checks.fits_in_memory(f"{source.n:,} agents", 1000 * (source.n + source.link_count), cure="use fewer nodes")
        self.strategy_names: tuple[str, ...] = tuple(Strategy) if names == ("C", "D") else names
        self._run = start_run(setting, start, seed=self.entropy, number=self.replicate)
        self._graph_at, self._graph = self._run.updates, self._run.network()
        self._place(self._graph.graph(0, 0), [Player(self, index) for index in range(source.n)], network=network)
        self._row = self._measure()
        ours = {name: partial(_report, name) for name in self._row}
        self.datacollector = mesa.DataCollector({**ours, **(reporters or {})}, dict(agent_reporters or {}))
        self._collect()

    @classmethod
    def replay(cls, runs: xr.Dataset, *, run: int, **changes: Any) -> Self:
        """The model that plays run number `run` of an ensemble, step for step. `changes` go to the constructor.

        A file holds no code, so in a new process give your own `rule`, `game` or `fitness` again.
        """
        return cls(**evolution_arguments(runs, run, changes))

    @property
    def grid(self) -> FixedGrid:
        """The agents on the graph as it is now. `grid.G` is a frozen networkx graph."""
        if (network := self._network()) is not self._drawn:
            graph = network.graph(0, 0)
            graph.add_nodes_from(self._grid.G.nodes(data=True))
            self._grid.G, self._drawn = nx.freeze(graph), network
        return self._grid

    @grid.setter
    def grid(self, grid: FixedGrid) -> None:
        self._grid, self._drawn = grid, self._graph

    @property
    def strategies(self) -> np.ndarray:
        """Each node's strategy, as its position in the game, in the order of `grid.G`. This is a read-only copy."""
        strategies = self._run.strategies.copy()
        strategies.flags.writeable = False
        return strategies

    @property
    def shares(self) -> dict[str, float]:
        """Each strategy's share of the nodes."""
        setting = self._run.setting
        return dict(zip(setting.dynamics.strategies, (self._run.counts / setting.n).tolist(), strict=True))

    @property
    def payoffs(self) -> np.ndarray:
        """Each node's payoff, in the order of `grid.G`."""
        self._run.catch_up()
        return self._run.payoffs()

    @property
    def generation(self) -> int:
        """The whole generations played."""
        return self._run.updates // self._run.setting.n

    @property
    def collapsed(self) -> bool:
        """Whether only committed nodes still play "C", or the first strategy in a game without C and D."""
        setting = self._run.setting
        return bool(self._run.counts[setting.cooperation] <= setting.committed_cooperators)

    def agent_at(self, node: Hashable) -> Player:
        """The agent on the node with this label."""
        if node not in self._grid.G:
            raise InputError(f"The node {node!r} is not in the graph; use one of the labels in model.grid.G.")
        return self._grid.get_cell_list_contents([node])[0]

    def advance(self, updates: int) -> None:
        """Play so many updates, without collecting data or counting a step."""
        self._run.advance(self._run.updates + checks.whole("updates", updates, low=0))
        self._changed()

    def collapse_risk(self, *, rng: Rng = None, progress: bool = False, **options: Any) -> intervals.Estimate:
        """`abm.collapse_risk` of this model. The default seed comes from the model's seed and step."""
        from tipwatch.abm.risk.collapse import collapse_risk

        rng = child_seed(self.entropy, self.replicate, self.steps) if rng is None else rng
        return collapse_risk(self, rng=rng, progress=progress, **options)

    def snapshot(self) -> Snapshot:
        """The present graph, rules and strategies, to play on or to measure while the model goes its own way."""
        setting = self._run.setting
        if setting.dynamics.changer:
            setting = dataclasses.replace(setting, source=self._network())
        return Snapshot(setting, self.strategies, self._run.updates)

    def _network(self) -> Source:
        if self._graph_at != self._run.updates:
            self._graph_at, self._graph = self._run.updates, self._run.network()
        return self._graph

    def _measure(self) -> dict[str, Any]:
        return self.shares | self._run.measures()

    def _advance(self) -> None:
        self._run.advance(self._run.updates + self._run.setting.unit)
        self._row = self._measure()

    def _changed(self) -> None:
        self._row = self._measure()
        self._update_running()

    def _has_ended(self) -> bool:
        return self._run.ended

    def _reseed(self, seed: int) -> None:
        self._run.reseed(seed)

    def _step_limit(self) -> int | None:
        return self._run.setting.step_limit

    def _compiled_risk(self, question: RiskQuestion) -> intervals.Estimate | None:
        from tipwatch.abm.evolution.risk import compiled_risk
        from tipwatch.abm.risk.changing import risk_of

        if self._run.setting.dynamics.changer:
            return risk_of(self._run, question)
        return compiled_risk(self.snapshot(), question)

    def _adopt(self, **changes: Any) -> None:
        old = self._run.setting
        setting = old.changed(**changes)
        if type(setting.dynamics.changer) is not type(old.dynamics.changer):
            raise InputError("A model keeps its way of changing the network; build another for that.")
        if setting.is_tabulated and not old.is_tabulated:
            vars(setting)["is_tabulated"] = False  # The general path plays anything.
        if setting.is_tabulated == old.is_tabulated:
            self._run.adopt(setting)
        else:
            start = Openings.of_states(self._run.strategies[None], self._run.updates)
            seed = int(self.rng.spawn(1)[0].integers(2**62))
            self._run = start_run(setting, start, seed=seed, number=self.replicate)
        self._changed()
