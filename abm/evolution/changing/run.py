"""One run on a changing network, from Python."""

from collections.abc import Callable
from typing import Any

import networkx as nx
import numpy as np

from tipwatch.abm.evolution.batches import CONTINUATION_STREAM, RUN_STREAM
from tipwatch.abm.evolution.changing import engine
from tipwatch.abm.evolution.changing.changers import Newcomers, PartnerSwitching
from tipwatch.abm.evolution.changing.network import Packed, pack, unpack
from tipwatch.abm.evolution.changing.role_models import bound_all
from tipwatch.abm.evolution.changing.state import Envelope, State, earn
from tipwatch.abm.evolution.dynamics import Dynamics
from tipwatch.abm.evolution.game import PairGame
from tipwatch.abm.evolution.population import equip
from tipwatch.abm.evolution.randomness import Random
from tipwatch.abm.evolution.run import Run
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.starts import FREE
from tipwatch.abm.networks import GivenGraph
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.streams import stream_of
from tipwatch.core.structs import address_of

COSTLY_MEASURES: dict[str, Callable[[nx.Graph], float]] = {
    "clustering": nx.average_clustering,
    "components": nx.number_connected_components,
    "largest_degree": lambda graph: max(degree for _, degree in graph.degree),
    "degree_variance": lambda graph: float(np.var([degree for _, degree in graph.degree])),
}


class ChangingRun(Run):
    """It never ends, since the network goes on changing when all play alike."""

    def __init__(self, setting: Setting, strategies: np.ndarray, *, seed: int, number: int) -> None:
        _check(setting)
        arcs = setting.source.arcs(seed, number)[0]
        self._build(setting, Packed(np.diff(arcs.starts), arcs.neighbours), strategies)
        self.state.rng.stream = stream_of(seed, number, RUN_STREAM)

    def _build(self, setting: Setting, packed: Packed, strategies: np.ndarray) -> None:
        Run.__init__(self, setting)
        n, kinds = setting.n, len(setting.dynamics.strategies)
        self.state = state = State(n=n, rng=Random(), committed=setting.committed != FREE, link_weights=np.zeros(0))
        self.strategies = state.strategy = state.playing = strategies.astype(np.int16)
        self.counts = state.counts = state.census = np.bincount(strategies, minlength=kinds)
        places = np.repeat(np.arange(n) * kinds, packed.degrees) + strategies[packed.others]
        state.tally = np.bincount(places, minlength=n * kinds).astype(np.uint32)
        state.envelope = Envelope(tree=np.zeros(2 << (n - 1).bit_length()), limits=np.zeros(n))
        state.vanished = np.zeros(kinds, np.int64)
        state.nodes, state.marks = np.zeros(n + 1, np.uint32), np.zeros(n, np.bool_)
        self._unpack(packed)

    def _unpack(self, packed: Packed) -> None:
        self.state.network = network = unpack(packed)
        for name in ("starts", "stops", "others"):
            setattr(self.state, name, getattr(network, name).view(np.int32))

    def __getstate__(self) -> dict[str, Any]:
        state = self.state
        return {
            "built": (self.setting, pack(state.network), self.strategies),
            "entered": (self._entered, self._entered_until),
            "numbers": (state.step, state.rng.stream, state.shift),
            # Which draws are rejected depends on the bounds, and so a copy needs these very ones.
            "envelope": (state.envelope.tree, state.envelope.limits),
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._build(*saved["built"])
        state, (entered, self._entered_until) = self.state, saved["entered"]
        self.enter(entered)
        self._entered, (state.step, state.rng.stream, state.shift) = entered, saved["numbers"]
        state.envelope.tree[:], state.envelope.limits[:] = saved["envelope"]

    @property
    def updates(self) -> int:  # type: ignore[override]
        return self.state.step

    def enter(self, dynamics: Dynamics) -> None:
        state, rule, network = self.state, dynamics.rule, self.state.network
        if dynamics.game.form != self.setting.dynamics.strategies:
            raise InputError(f"The game changes to {dynamics.game}; let only its numbers change.")
        equip(state, dynamics, earn=address_of(earn, float, State, int))
        state.matrix, state.mutation = np.array(dynamics.game.numbers, float), dynamics.stages[0].mutation
        state.averaged, state.self_play = dynamics.payoff == "averaged", dynamics.self_play
        state.linear = dynamics.is_linear
        state.reach = state.spans = np.ones(state.n) if state.averaged else network.degrees + float(state.self_play)
        state.rate, state.shift = dynamics.rewiring.rate if dynamics.rewiring else 0, 0  # type: ignore[attr-defined]
        if isinstance(rule, Newcomers):
            state.rule, state.by_fitness, state.p, state.q = 0, True, rule.p, rule.q  # type: ignore[assignment]
        else:
            state.rule, state.by_fitness = rule.address, rule.by_fitness
            if network.lives.any():
                self.make_room()  # Rules read the blocks unswept.
        if state.by_fitness:
            bound_all(state)

    def adopt(self, setting: Setting) -> None:
        _check(setting)
        super().adopt(setting)

    def play(self, until: int) -> None:
        engine.play(self.state, until)
        while self.updates < until:
            self.make_room()
            engine.play(self.state, until)

    def make_room(self) -> None:
        self._unpack(pack(self.state.network))

    def record(self, every: int, counts: np.ndarray, measures: dict[str, np.ndarray]) -> None:
        if self.setting.dynamics.varying or self.setting.measures:
            return super().record(every, counts, measures)
        start, row, structure = self.updates, 0, np.empty((len(counts), len(engine.STRUCTURE)))
        while (row := engine.record(self.state, start, every, row, counts, structure)) < len(counts):
            self.make_room()
        for name, values in measures.items():
            values[:] = structure[:, engine.STRUCTURE.index(name)]

    def measures(self) -> dict[str, float]:
        engine.measure(self.state, row := np.empty(len(engine.STRUCTURE)))
        graph = self.network().graph(0, 0) if self.setting.measures else None
        costly = {name: COSTLY_MEASURES[name](graph) for name in self.setting.measures if name in COSTLY_MEASURES}
        return dict(zip(engine.STRUCTURE, row.tolist(), strict=True)) | costly

    def assign(self, node: int, strategy: int) -> None:
        engine.switch(self.state, node, strategy)

    def reseed(self, seed: int) -> None:
        self.state.rng.stream = stream_of(seed, 0, CONTINUATION_STREAM)

    def payoffs(self) -> np.ndarray:
        engine.write_payoffs(self.state, 0, payoffs := np.empty(self.setting.n))
        return payoffs

    def payoff(self, node: int) -> float:
        engine.write_payoffs(self.state, node, payoff := np.empty(1))
        return payoff.item()

    def network(self) -> GivenGraph:
        return GivenGraph(self.setting.source.labels, pack(self.state.network).links())


def _check(setting: Setting) -> None:
    dynamics, source = setting.dynamics, setting.source
    faults = {
        "PartnerSwitching is no rule; give it as rewiring=": isinstance(dynamics.rule, PartnerSwitching),
        "Newcomers is no rewiring; give it as rule=": isinstance(dynamics.rewiring, Newcomers),
        "New links would have no weight; give weight=None (--weight none on the command line)": source.weighted,
        "New links would have no direction; make the graph undirected": source.directed,
        "A changing network is the one played on; leave interaction out": setting.interaction is not None,
        "A network changes one update at a time; leave update out": dynamics.update == "synchronous",
        "A changing network takes a game on links; give an abm.Game or abm.MatrixGame": not isinstance(
            dynamics.stages[0].game, PairGame
        ),
    }
    for message in filter(faults.get, faults):
        raise InputError(f"{message}.")
    for name in setting.measures:
        checks.choice("measure", name, [*COSTLY_MEASURES, *engine.STRUCTURE])
