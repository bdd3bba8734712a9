"""The general path from Python: one run, and batches."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tipwatch.abm.evolution.batches import CONTINUATION_STREAM, Batch, Bounds, Openings, Results
from tipwatch.abm.evolution.dynamics import Dynamics
from tipwatch.abm.evolution.general import engine
from tipwatch.abm.evolution.general.building import new_state, stage_tables
from tipwatch.abm.evolution.run import Run
from tipwatch.abm.evolution.setting import Setting
from tipwatch.core.errors import InputError
from tipwatch.core.streams import stream_of


class GeneralRun(Run):
    """A run that follows schedules in compiled code, and functions of the generation from Python."""

    def __init__(self, setting: Setting, openings: Openings, *, seed: int, number: int) -> None:
        super().__init__(setting)
        self._build(setting)
        engine.begin(self._state, openings, Batch.of_one(seed, number), 0)

    def _build(self, setting: Setting) -> None:
        self._state = state = new_state(setting, setting.bounds)
        self.setting, self.strategies, self.counts = setting, state.playing, state.census
        state.counts_links, state.keeps_time = setting.invasion, True
        self._entered = setting.dynamics.at(0) if setting.dynamics.has_functions else None
        self._entered_until = 0

    def __getstate__(self) -> dict[str, Any]:
        state = self._state
        clock = state.step, state.rng.stream, state.next_mutation
        return {"setting": self.setting, "strategies": self.strategies, "clock": clock, "entered": self._entered}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._build(saved["setting"])
        state, self._entered = self._state, saved["entered"]
        state.playing[:] = saved["strategies"]
        state.step, state.rng.stream, next_mutation = saved["clock"]
        self.enter(self._entered) if self._entered else engine.restart(state)
        state.next_mutation = next_mutation

    @property
    def updates(self) -> int:  # type: ignore[override]
        return self._state.step

    @property
    def ended(self) -> bool:
        return bool(self._state.over)

    def features(self) -> Sequence[int]:
        return self.counts.tolist() + self._state.links.tolist()

    def enter(self, dynamics: Dynamics) -> None:
        if dynamics.stages[0].game.form != self.setting.dynamics.stages[0].game.form:
            raise InputError(f"The game changes to {dynamics.game}; let only its numbers change.")
        for name, table in stage_tables(dynamics, self.setting.unit).items():
            setattr(self._state, name, table)
        engine.restart(self._state)

    def catch_up(self) -> None:
        if self._entered:
            super().catch_up()

    def play(self, until: int) -> None:
        engine.advance(self._state, until)

    def advance(self, until: int) -> None:
        super().advance(until) if self._entered else self.play(until)

    def record(self, every: int, counts: np.ndarray, measures: dict[str, np.ndarray]) -> None:
        super().record(every, counts, measures) if self._entered else engine.record(self._state, every, counts)

    def assign(self, node: int, strategy: int) -> None:
        if strategy != self.strategies[node]:
            engine.assign(self._state, node, strategy)

    def reseed(self, seed: int) -> None:
        self._state.rng.stream, self._state.next_mutation = stream_of(seed, 0, CONTINUATION_STREAM), 0

    def payoffs(self) -> np.ndarray:
        engine.write_payoffs(self._state, 0, payoffs := np.empty(self.setting.n))
        return payoffs

    def payoff(self, node: int) -> float:
        engine.write_payoffs(self._state, node, payoff := np.empty(1))
        return payoff.item()

    def adopt(self, setting: Setting) -> None:
        step, stream, _ = (saved := self.__getstate__())["clock"]
        entered = setting.dynamics.at(step // setting.unit) if setting.dynamics.has_functions else None
        adopted = GeneralRun.__new__(GeneralRun)  # A refused setting leaves this run as it was.
        adopted.__setstate__(saved | {"setting": setting, "clock": (step, stream, 0), "entered": entered})
        vars(self).update(vars(adopted))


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
    batch = batch._replace(watches_floor=batch.watches_floor and setting.can_floor)
    edges = [0, *(np.flatnonzero(np.diff(batch.graph * setting.varies)) + 1), len(batch.graph)]
    for rows in map(slice, edges, edges[1:], strict=False):
        state = new_state(setting, bounds, seed=graph_seed, run=batch.graph[rows.start])
        part = batch._replace(number=batch.number[rows], opening=batch.opening[rows], length=batch.length[rows])
        engine.play_batch(state, openings, part, Results(*(column[rows] for column in results)), halt)
    return batch.watches_floor
