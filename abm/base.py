"""What the Mesa models share: seeds, replay, the grid, and working under `mesa.batch_run` on every Mesa 3."""

import traceback
import weakref
from collections.abc import Iterable
from typing import Any

import mesa
import networkx as nx
from mesa.space import NetworkGrid

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, child_seed, seed_from

MESA_STREAM = 200


class FixedGrid(NetworkGrid):
    """One agent on each node of a frozen graph. The compiled rule would see neither a move nor a new link."""

    def __init__(self, graph: nx.Graph, agents: Iterable[mesa.Agent]) -> None:
        super().__init__(nx.freeze(graph))
        for node, agent in zip(graph, agents, strict=True):
            super().place_agent(agent, node)

    def _refuse(self, *_: Any, **__: Any) -> None:
        raise NotImplementedError("Every agent stays on its node; exchange two agents' attributes instead.")

    place_agent = move_agent = remove_agent = _refuse


class SeededModel(mesa.Model):
    """A model that is run number `replicate` of the ensemble whose seed is `rng`.

    `entropy` is the same seed under a name that `mesa.batch_run` leaves alone: from Mesa 3.4 it overwrites `rng`.

    A subclass creates its agents and `datacollector`, calls `_begin`, and defines `_advance` and `_has_ended`.
    """

    datacollector: mesa.DataCollector

    def __init__(self, *, rng: Rng = None, entropy: int | None = None, replicate: int = 0) -> None:
        if rng is not None and entropy is not None:
            raise InputError("Both rng and entropy are given; give the seed as one of them.")
        self.entropy = seed_from(rng if entropy is None else entropy)
        self.replicate = checks.whole("replicate", replicate, low=0)
        # `self.rng` and `self.random` are for subclasses: drawing from them leaves the compiled rule's stream alone.
        super().__init__(rng=child_seed(self.entropy, MESA_STREAM, self.replicate))
        self._ended = False
        self._in_batch = any(
            frame.f_globals.get("__name__") == "mesa.batchrunner" for frame, _ in traceback.walk_stack(None)
        )

    def step(self) -> None:
        """Play one step and collect the data."""
        # Mesa 3.3's batch_run drops the row of a model's last step, so there an ended run takes one more, empty, step.
        if self._in_batch and self._end_collected and self._has_ended():
            self.running = False
            return
        self._advance()
        self._collect()

    def _advance(self) -> None:
        raise NotImplementedError

    def _has_ended(self) -> bool:
        return False

    def _update_running(self) -> None:
        """Stop on ending and go on when revived, but leave alone a stop that a subclass asked for."""
        ended = self._has_ended() and not self._in_batch
        if ended != self._ended:
            self._ended, self.running = ended, not ended

    def _place(self, graph: nx.Graph, agents: Iterable[mesa.Agent], *, network: Any) -> None:
        """Put one agent on each node of a graph that nothing else uses, with the attributes of the user's `network`."""
        if isinstance(network, nx.Graph):
            graph.add_nodes_from(network.nodes(data=True))
        self.grid = FixedGrid(graph, agents)

    def _begin(self) -> None:
        """Collect the start as row 0."""
        _hold_weakly(self, getattr(mesa.Agent, "_ids", {}))
        self._collect()

    def _collect(self) -> None:
        self.datacollector.collect(self)
        self._end_collected = self._has_ended()
        self._update_running()


class _WeakKey:
    """Stands for an object in a dict without keeping it alive."""

    def __init__(self, target: object) -> None:
        self._target, self._hash = weakref.ref(target), hash(target)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return other is self._target()


def _hold_weakly(model: mesa.Model, counters: dict[Any, Any]) -> None:
    """Mesa 3.3 keeps each model's counter of agent ids in a global dict, which would keep the model for ever."""
    if model in counters:
        key = _WeakKey(model)
        counters[key] = counters.pop(model)
        weakref.finalize(model, counters.pop, key, None)
