"""The invasion as a Mesa model."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import mesa
import numpy as np

from tipwatch.abm.base import SeededModel
from tipwatch.abm.evolution import engine, risk
from tipwatch.abm.evolution.agents import Player
from tipwatch.abm.evolution.dynamics import DEFAULT_GAME, Dynamics, Fitness
from tipwatch.abm.evolution.ensemble import Origin
from tipwatch.abm.evolution.game import Game, Schedule
from tipwatch.abm.evolution.population import FEATURES, new_population, settle
from tipwatch.abm.evolution.runner import opening
from tipwatch.abm.evolution.snapshot import Snapshot
from tipwatch.abm.evolution.tables import tabulate
from tipwatch.abm.networks import GivenGraph, Network, SmallWorld, as_source
from tipwatch.abm.replaying import pick_run
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.intervals import Estimate
from tipwatch.core.seeds import Rng, child_seed

if TYPE_CHECKING:
    import xarray as xr

DEFAULT_NETWORK = SmallWorld()


def _setting(name: str) -> Any:
    """One of the dynamics, as an attribute that takes effect when it is set."""

    def change(model: InvasionModel, value: Any) -> None:
        model._adopt(dataclasses.replace(model._dynamics, **{name: value}))

    return property(lambda model: getattr(model._dynamics, name), change, doc=f"The {name}; it may be set in mid-run.")


def _count(name: str, meaning: str) -> Any:
    position = FEATURES.index(name)
    return property(lambda model: model._counts.item(position), doc=f"The number of {meaning}.")


class InvasionModel(SeededModel):
    """Cooperators and defectors on a network, one update a step, until all play alike.

    The arguments are those of `simulate_invasions`, and the model is that ensemble's run number `replicate`. Under
    `mesa.batch_run`, give the seed as `entropy`. The DataCollector holds C, D, CC, CD and DD, with the start as row 0;
    `model_reporters` adds to them, and `agent_reporters` records the agents.
    """

    game, selection, rule = _setting("game"), _setting("selection"), _setting("rule")
    payoff, fitness, mutation = _setting("payoff"), _setting("fitness"), _setting("mutation")
    C, D = _count("C", "cooperators"), _count("D", "defectors")
    CC, DD = _count("CC", "links between cooperators"), _count("DD", "links between defectors")
    CD = _count("CD", "links on which a defector exploits a cooperator")

    def __init__(
        self,
        network: Network = DEFAULT_NETWORK,
        *,
        game: Game | Schedule = DEFAULT_GAME,
        selection: float | Schedule = 0.1,
        defector_fraction: float | None = None,
        defectors: Iterable[Hashable] | None = None,
        rule: str = "death_birth",
        payoff: str = "accumulated",
        fitness: Fitness = "linear",
        mutation: float = 0.0,
        model_reporters: Mapping[str, Any] | None = None,
        agent_reporters: Mapping[str, Any] | None = None,
        rng: Rng = None,
        entropy: int | None = None,
        replicate: int = 0,
    ) -> None:
        super().__init__(rng=rng, entropy=entropy, replicate=replicate)
        dynamics = Dynamics(
            game=game, selection=selection, rule=rule, payoff=payoff, fitness=fitness, mutation=mutation
        )
        source = as_source(network)
        checks.fits_in_memory(f"{source.n:,} agents", 1000 * (source.n + source.link_count), cure="use fewer nodes")
        start = opening(source, defector_fraction, defectors)
        self._graph = source.adjacency(self.entropy, self.replicate)
        self._source = GivenGraph(source.labels, self._graph.links())
        self._population = new_population(source.n, with_tree=True)
        self._counts = np.zeros(len(FEATURES), np.int32)
        self._dynamics, self._tables = dynamics, tabulate(dynamics, self._graph.starts)

        only = np.zeros(1, np.int64)
        batch = engine.Batch(self.entropy, engine.RUN_STREAM, only + self.replicate, only, only, 1, 0)
        settle(self._population, self._graph, self._tables.first)
        engine.begin(self._population, self._graph, self._tables, start, batch, 0)
        self._play(0)

        self._place(self._source.graph(0, 0), [Player(self, index) for index in range(source.n)], network=network)
        reporters = {**{name: name for name in FEATURES}, **(model_reporters or {})}
        self.datacollector = mesa.DataCollector(reporters, dict(agent_reporters or {}))
        self._begin()

    @classmethod
    def replay(cls, runs: xr.Dataset, *, run: int, **changes: Any) -> Self:
        """The model that plays run number `run` of an ensemble, step for step. `changes` go to the constructor."""
        origin, chosen = Origin.of(runs), pick_run(runs, run)
        if "counts" in chosen and set(chosen["counts"].dims) == {"run", "step", "feature"}:
            risk.replay_windows(chosen, origin, workers=1)
        start = {} if changes.keys() & origin.start.keys() else origin.start
        return cls(
            network=origin.source, **origin.dynamics.arguments() | start | changes, rng=origin.seed, replicate=run
        )

    @property
    def defects(self) -> np.ndarray:
        """Whether each node defects, in the order of `grid.G`. This is a read-only copy."""
        defects = (self._population.situation & 1).astype(bool)
        defects.flags.writeable = False
        return defects

    @property
    def collapsed(self) -> bool:
        """Whether everyone defects."""
        return self.C == 0

    def agent_at(self, node: Hashable) -> Player:
        """The agent on the node with this label."""
        if node not in self.grid.G:
            raise InputError(f"The node {node!r} is not in the graph; use one of the labels in model.grid.G.")
        return self.grid.get_cell_list_contents([node])[0]

    def collapse_risk(
        self, *, continuations: int = 1000, max_steps: int | None = None, rng: Rng = None, workers: int | None = None
    ) -> Estimate:
        """The chance that the present state ends in collapse, from continuing a copy of it many times.

        The continuations follow the model's settings and schedules, but have no mutation and do not call a subclass's
        `step`. The model is left as it was. The default seed comes from the model's seed and step.
        """
        rng = child_seed(self.entropy, self.replicate, self.steps) if rng is None else rng
        outcomes = self.snapshot().play_on(continuations=continuations, max_steps=max_steps, rng=rng, workers=workers)
        return risk.estimate(*outcomes)

    def snapshot(self) -> Snapshot:
        """The present graph, rules and strategies, to play on or to measure while the model goes its own way."""
        return Snapshot(self._source, self._dynamics, self.defects, self._clock)

    @property
    def _clock(self) -> int:
        """The updates played, by which schedules go. A subclass may play several in one of Mesa's steps."""
        return self._population.status["step"].item()

    def _advance(self) -> None:
        self._play(1)

    def _play(self, steps: int) -> None:
        engine.play_steps(self._population, self._graph, self._tables, steps, self._counts)

    def _has_ended(self) -> bool:
        return not self.CD and not self._tables.mutation

    def _switch(self, index: int) -> None:
        engine.intervene(self._population, self._graph, self._tables, index)
        self._play(0)
        self._update_running()

    def _adopt(self, dynamics: Dynamics) -> None:
        self._dynamics, self._tables, before = dynamics, tabulate(dynamics, self._graph.starts), self._tables
        status = self._population.status
        status["due"], status["stage"], status["weighed_stage"] = 0, 0, -1
        if self._tables.mutation != before.mutation:
            status["next_mutation"] = 0
        self._update_running()
