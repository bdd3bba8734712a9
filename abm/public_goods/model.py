"""The public goods game as a Mesa model."""

import math
from collections.abc import Mapping
from typing import Any, Self

import mesa
import numpy as np
import xarray as xr

from tipwatch.abm.base import RiskQuestion, SeededModel, refuses_seed
from tipwatch.abm.networks import Network, network_of
from tipwatch.abm.public_goods.agents import PublicGoodsAgent
from tipwatch.abm.public_goods.kernel import NOT_YET, TIPPED_DOWN, TIPPED_UP, TURNED, new_population, play
from tipwatch.abm.public_goods.risk import tipping_risk
from tipwatch.abm.public_goods.settings import DEFAULT_DEVIATION, DEFAULT_ENHANCEMENT, Settings, checked, settings_from
from tipwatch.abm.public_goods.summary import check_games
from tipwatch.abm.replaying import NO_REPLAY, pick_run
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.intervals import Estimate
from tipwatch.core.seeds import Rng

NEVER_HALT = np.zeros(1, np.bool_)
ROUNDS_COMPARED = 100


def _parameter(name: str, doc: str) -> Any:
    def change(model: PublicGoodsModel, value: Any) -> None:
        model._rule = checked(model._rule._replace(**{name: value}))
        model._update_running()

    return property(lambda model: getattr(model._rule, name), change, doc=doc)


def _check_replays(game: xr.Dataset, settings: Settings, seed: int) -> None:
    """Compare the first rounds, which tell one run from another."""
    if "cooperation" not in game or "round" not in game.dims:
        return
    stored = game["cooperation"].isel(round=game["round"].values < ROUNDS_COMPARED).transpose("run", "round")
    run, shares = int(game["run"][0]), np.empty((1, ROUNDS_COMPARED))
    population = new_population(settings.n, settings.rule)
    play(population, settings.rule, *settings.arena(seed, run), seed, run, 0, shares, NEVER_HALT)
    if (stored.values != shares[:, stored["round"].values]).any():
        raise InputError(NO_REPLAY)


class PublicGoodsModel(SeededModel):
    """The repeated public goods game, one round a step.

    The arguments are those of `simulate_public_goods`, whose run `replicate` this is. On a network, `centrality` is
    "eigenvector" by default. `model_reporters` add to the DataCollector's columns, and `agent_reporters` record the
    agents, as in {"probability": "probability"}.

    Round 0 is played on construction, so row t of the DataCollector is round t. Its columns are `cooperation`, on a
    network `core` and `periphery`, and `tipping`, `tipping_down` and `tipping_up`, which are NaN until they happen.
    `running` turns false once the revival is complete, or without revival the decline.
    """

    deviation = _parameter("deviation", "The paper's s. A change in mid-run moves the start of the revival.")
    learning_rate = _parameter("learning_rate", "The paper's g. It can be set in mid-run; 0 pauses learning.")
    enhancement = _parameter("enhancement", "The paper's f, which all but cancels. It can be set in mid-run.")
    revival = _parameter("revival", "Whether the decline will turn into a revival. It can be set in mid-run.")

    @refuses_seed
    def __init__(
        self,
        network: Network | None = None,
        *,
        n: int | None = None,
        deviation: float = DEFAULT_DEVIATION,
        learning_rate: float | None = None,
        enhancement: float = DEFAULT_ENHANCEMENT,
        revival: bool = True,
        start: str = "cooperation",
        centrality: str | None = None,
        rank_isolated: bool = True,
        model_reporters: Mapping[str, Any] | None = None,
        agent_reporters: Mapping[str, Any] | None = None,
        rng: Rng = None,
        entropy: int | None = None,
        replicate: int = 0,
    ) -> None:
        super().__init__(rng=rng, entropy=entropy, replicate=replicate)
        settings = self._settings = settings_from(
            network,
            n=n,
            deviation=deviation,
            learning_rate=learning_rate,
            enhancement=enhancement,
            revival=revival,
            start=start,
            centrality="eigenvector" if centrality is None and network is not None else centrality,
            rank_isolated=rank_isolated,
        )
        needed = 1000 * (settings.n + settings.link_count)
        checks.fits_in_memory(f"{settings.n:,} Mesa agents", needed, cure="use simulate_public_goods")
        self._rule = settings.rule
        self._graph, self.halves = settings.arena(self.entropy, self.replicate)
        self._learners = np.diff(self._graph.starts) > 0 if settings.source else np.ones(settings.n, bool)
        self._shares = np.empty((len(settings.series), 1))
        self.population = new_population(settings.n, self._rule)
        agents = [PublicGoodsAgent(self, index) for index in range(settings.n)]
        if settings.source is not None:
            self._place(settings.source.graph(self.entropy, self.replicate), agents, network=network)

        columns = [*settings.series, "tipping", "tipping_down", "tipping_up"]
        reporters = {name: name for name in columns} | dict(model_reporters or {})
        self.datacollector = mesa.DataCollector(reporters, dict(agent_reporters or {}))
        self._run, self._round = (self.entropy, self.replicate), -1
        self._advance()
        self._collect()

    @classmethod
    def replay(cls, games: xr.Dataset, *, run: int = 0, **options: Any) -> Self:
        """The model at round 0 of the run of `games` that is labelled `run`. `options` go to the constructor."""
        check_games(games)
        chosen, seed = pick_run(games, run), games.attrs["seed"]
        names = ("n", "deviation", "learning_rate", "enhancement", "revival", "start")
        recorded = {name: games.attrs[name] for name in names}
        recorded["network"] = network_of(games) if "network" in games.attrs else None
        _check_replays(chosen, settings_from(**recorded, centrality=None, rank_isolated=True), seed)
        recorded |= {name: games.attrs[name] for name in ("centrality", "rank_isolated") if name in games.attrs}
        return cls(**recorded | options, rng=seed, replicate=run)

    @property
    def n(self) -> int:
        """The number of agents."""
        return self._settings.n

    @property
    def centrality(self) -> str | None:
        """What ranks the agents into `halves`, whose rows are their memberships of the core and the periphery."""
        return self._settings.centrality

    @property
    def round(self) -> int:
        """The last round played."""
        return self._round

    @property
    def cooperation(self) -> float:
        """The share of agents who contributed in the last round."""
        return self._share(0)

    @property
    def core(self) -> float:
        """That share in the half above the median centrality; NaN when all play all."""
        return self._share(1)

    @property
    def periphery(self) -> float:
        """That share in the half below the median centrality; NaN when all play all."""
        return self._share(2)

    @property
    def reviving(self) -> bool:
        """Whether Eq. 3 is in force, rather than Eq. 2."""
        return self._rule.starts_low or not math.isnan(self._event(TURNED))

    @property
    def tipping_down(self) -> float:
        """The decline's first round below 50%, or NaN."""
        return self._event(TIPPED_DOWN)

    @property
    def tipping_up(self) -> float:
        """The revival's first round above 50%, or NaN."""
        return self._event(TIPPED_UP)

    @property
    def tipping(self) -> float:
        """The round of the first tipping, or NaN."""
        return self.tipping_up if self._rule.starts_low else self.tipping_down

    @property
    def collapsed(self) -> bool:
        """Whether cooperation has tipped down, which is what `abm.collapse_risk` asks by default."""
        return not math.isnan(self.tipping_down)

    def _share(self, row: int) -> float:
        return float(self._shares[row, 0]) if row < len(self._shares) else math.nan

    def _event(self, event: int) -> float:
        when = self.population.events[event]
        return math.nan if when == NOT_YET else float(when)

    def _advance(self) -> None:
        self._round += 1
        play(self.population, self._rule, self._graph, self.halves, *self._run, self._round, self._shares, NEVER_HALT)

    def _reseed(self, seed: int) -> None:
        self._run = seed, 0

    def _compiled_risk(self, question: RiskQuestion) -> Estimate | None:
        if self.collapsed or not self.running or question.precision is not None:
            return None
        return tipping_risk(self.population, self._rule, self._graph, self._round, question)

    def _has_ended(self) -> bool:
        if self.revival and not self.reviving:
            return False
        goal, (probability, _, contributes, _) = int(self.reviving), self.population
        return not (self._learners & ((probability != goal) | (contributes != goal))).any()
