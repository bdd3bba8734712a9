"""The tabulated path from Python: one run, and batches."""

from collections.abc import Sequence

import numpy as np

from tipwatch.abm.evolution.batches import CONTINUATION_STREAM, FEATURES, Batch, Bounds, Openings, Results
from tipwatch.abm.evolution.dynamics import Dynamics
from tipwatch.abm.evolution.game import as_schedule
from tipwatch.abm.evolution.run import Run
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.tabulated import engine
from tipwatch.abm.evolution.tabulated.state import State, new_state, settle
from tipwatch.abm.evolution.tabulated.tables import Tables, earnings, reaches_floor, tabulate
from tipwatch.abm.networks import Adjacency
from tipwatch.core.streams import stream_of


class TabulatedRun(Run):
    """A run whose tables hold all the stages of its schedules."""

    def __init__(self, setting: Setting, openings: Openings, *, seed: int, number: int) -> None:
        super().__init__(setting)
        graphs, self._tables = _prepared(setting, 0, np.zeros(1, np.int64))
        self._graph = Adjacency(graphs.starts[0], graphs.neighbours[0])
        self._state, self._features = (
            new_state(setting.n, with_tree=setting.dynamics.rule.by_fitness),
            np.zeros(len(FEATURES), np.int32),
        )
        _bound(self._state, setting, Bounds())
        settle(self._state, self._graph, self._tables.first)
        engine.begin(self._state, self._graph, self._tables, openings, Batch.of_one(seed, number), 0)
        self.advance(self.updates)

    @property
    def updates(self) -> int:  # type: ignore[override]
        return self._state.status["step"].item()

    @property
    def strategies(self) -> np.ndarray:  # type: ignore[override]
        return (self._state.situation & 1).astype(np.int16)

    @property
    def counts(self) -> np.ndarray:  # type: ignore[override]
        return self._features[:2].astype(np.int64)

    @property
    def ended(self) -> bool:
        return not self._features.item(3) and not self._tables.mutation

    def strategy(self, node: int) -> int:
        return self._state.situation.item(node) & 1

    def features(self) -> Sequence[int]:
        return self._features.tolist()

    def play(self, until: int) -> None:
        engine.play_until(self._state, self._graph, self._tables, until, self._features)

    advance = play

    def catch_up(self) -> None:
        pass

    def record(self, every: int, counts: np.ndarray, measures: dict[str, np.ndarray]) -> None:
        features = np.empty((len(counts), len(FEATURES)), np.int32)
        engine.record(self._state, self._graph, self._tables, every, features)
        counts[:], self._features[:] = features[:, :2], features[-1]

    def assign(self, node: int, strategy: int) -> None:
        if strategy != self.strategy(node):
            engine.intervene(self._state, self._graph, self._tables, node)
            self.advance(self.updates)

    def reseed(self, seed: int) -> None:
        status = self._state.status
        status["stream"], status["due"], status["next_mutation"] = stream_of(seed, 0, CONTINUATION_STREAM), 0, 0

    def payoffs(self) -> np.ndarray:
        return self._payoffs(np.arange(self.setting.n))

    def payoff(self, node: int) -> float:
        return float(self._payoffs(np.array(node)))

    def _payoffs(self, nodes: np.ndarray) -> np.ndarray:
        dynamics, degree = self.setting.dynamics, self._graph.starts[nodes + 1] - self._graph.starts[nodes]
        defecting, defects = np.divmod((self._state.situation[nodes] - self._state.baseline[nodes]).astype(int), 2)
        return earnings(dynamics, as_schedule(dynamics.game).at(self.updates), defects, degree, defecting)

    def enter(self, dynamics: Dynamics) -> None:
        self._tables, before, status = tabulate(dynamics, self._graph.starts), self._tables, self._state.status
        status["due"], status["stage"], status["weighed_stage"] = 0, 0, -1
        self._state = self._state._replace(tree=np.zeros((2 * self.setting.n, 2)) if dynamics.rule.by_fitness else None)
        if self._tables.mutation != before.mutation:
            status["next_mutation"] = 0

    def adopt(self, setting: Setting) -> None:
        self.enter(setting.dynamics)
        self.setting = setting
        _bound(self._state, setting, Bounds())


def play_batch(
    setting: Setting,
    openings: Openings,
    batch: Batch,
    bounds: Bounds,
    results: Results,
    halt: np.ndarray,
    *,
    graph_seed: int,
) -> bool:
    """Play the batch, whose `graph` holds the runs whose graphs are meant. Say whether a fitness could be 0."""
    distinct, rows = np.unique(batch.graph * setting.varies, return_inverse=True)
    graphs, tables = _prepared(setting, graph_seed, distinct)
    state, floor = new_state(setting.n, with_tree=setting.dynamics.rule.by_fitness), reaches_floor(tables)
    _bound(state, setting, bounds)
    batch = batch._replace(graph=rows, watches_floor=batch.watches_floor and floor)
    engine.play_batch(state, graphs, tables, openings, batch, results, halt)
    if bounds.strategy == 0:
        results.count[:] = setting.n - results.count
    return floor


def _prepared(setting: Setting, seed: int, runs: np.ndarray) -> tuple[Adjacency, Tables]:
    if "tables" in setting.prepared:
        return setting.prepared["tables"]
    graphs = setting.source.stack(seed, runs)
    prepared = graphs, tabulate(setting.dynamics, graphs.starts)
    if not setting.varies:
        setting.prepared["tables"] = prepared
    return prepared


def _bound(state: State, setting: Setting, bounds: Bounds) -> None:
    """Bounds on the defectors. Without mutation a run is also over once all play alike."""
    low, high = (bounds.low, bounds.high) if bounds.strategy else (setting.n - bounds.high, setting.n - bounds.low)
    if not setting.dynamics.mutates:
        low, high = max(low, 0), min(high, setting.n)
    state.status["low"], state.status["high"] = low, high
