"""What our Mesa models share: seeds, the grid, stopping, and what `collapse_risk` asks of them."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import mesa
import networkx as nx
from mesa.space import NetworkGrid

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.intervals import Estimate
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


class RiskQuestion(NamedTuple):
    """The checked arguments of `collapse_risk`.

    With a `horizon`, a continuation that lasts that many steps has not collapsed. Without one, a continuation that
    lasts `max_steps` is unfinished, and could end either way.
    """

    horizon: int | None
    max_steps: int
    continuations: int
    precision: float | None
    time_limit: float | None
    seed: int
    workers: int | None
    progress: bool


def refuses_seed[**P](constructor: Callable[P, None]) -> Callable[P, None]:
    """Answer `seed=` with the name to use. It stays out of the signature, where `mesa.batch_run` would prefer it."""

    @functools.wraps(constructor)
    def checked(*arguments: P.args, **options: P.kwargs) -> None:
        if "seed" in options:
            raise InputError(f"The seed is called rng, as in Mesa; give rng={options['seed']!r} in place of seed=.")
        constructor(*arguments, **options)

    return checked


class SeededModel(mesa.Model):
    """A model that is run number `replicate` of the ensemble whose seed is `rng`.

    `entropy` is the same seed under a name that `mesa.batch_run` leaves alone, for sweeping `replicate` under one seed.

    A subclass creates its agents and `datacollector`, calls `_collect` for row 0, and defines `_advance`, `_has_ended`
    and `_reseed`. It may offer `collapsed` and `_compiled_risk` to `collapse_risk`.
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

    def step(self) -> None:
        """Play one step and collect the data."""
        self._advance()
        self._collect()

    def _advance(self) -> None:
        raise NotImplementedError

    def _has_ended(self) -> bool:
        return False

    def _reseed(self, seed: int) -> None:
        """Give the compiled rule of this copy a new stream, and forget whatever it has drawn ahead."""
        raise NotImplementedError

    def _step_limit(self) -> int | None:
        """The steps after which a continuation is left unfinished by default. None asks the user for a horizon."""
        return None

    def _compiled_risk(self, question: RiskQuestion) -> Estimate | None:
        """The chance that `collapsed` turns true, at compiled speed. None leaves the question to copies."""
        return None

    def _update_running(self) -> None:
        """Stop on ending and go on when revived, but leave alone a stop that a subclass asked for."""
        ended = self._has_ended()
        if ended != self._ended:
            self._ended, self.running = ended, not ended

    def _place(self, graph: nx.Graph, agents: Iterable[mesa.Agent], *, network: Any) -> None:
        """Put one agent on each node of a graph that nothing else uses, with the attributes of the user's `network`."""
        if isinstance(network, nx.Graph):
            graph.add_nodes_from(network.nodes(data=True))
        self.grid = FixedGrid(graph, agents)

    def _collect(self) -> None:
        self.datacollector.collect(self)
        self._update_running()

    _begin = _collect
