"""Where and how a population plays: the graphs, the dynamics, and who is committed."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from tipwatch.abm.evolution.batches import INTERACTION_STREAM, Bounds
from tipwatch.abm.evolution.dynamics import Dynamics
from tipwatch.abm.evolution.game import PairGame
from tipwatch.abm.evolution.starts import FREE, Placed, by_node
from tipwatch.abm.networks import Arcs, GivenGraph, Network, Source, as_source
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import child_seed

ALL_FLOORED = (
    "With these payoffs and this selection no fitness is above 0, so the game would play no part; use exponential "
    'fitness (fitness="exponential", or --fitness exponential on the command line), or lower selection.'
)


@dataclass(frozen=True, eq=False)
class Setting:
    """All that the runs of an ensemble share, but for their start.

    Attributes:
        source: The graph along which strategies spread.
        interaction: The graph on which the game is played, with its nodes in the same order, or None for the same.
        committed: By node, the strategy that it never leaves, or -1.
        invasion: Whether a step is one update and a run ends once either strategy is gone. Otherwise a step is a
            generation.
        measures: The names of the costly measures to record of a network that changes.
    """

    source: Source
    dynamics: Dynamics
    interaction: Source | None = None
    committed: Any = None
    invasion: bool = True
    measures: tuple[str, ...] = ()
    # What a path has worked out for these very graphs and dynamics.
    prepared: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.committed is None:
            object.__setattr__(self, "committed", np.full(self.n, FREE, np.int16))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"prepared": {}}

    @classmethod
    def of(
        cls,
        network: Network,
        *,
        weight: str | None = "weight",
        interaction: Network | None = None,
        committed: Placed | None = None,
        invasion: bool = True,
        measures: Iterable[str] = (),
        **dynamics: Any,
    ) -> Self:
        """A user's arguments, checked."""
        rules = Dynamics(**dynamics)
        source = as_source(network, connected=invasion, weight=weight)
        fixed = by_node("committed", committed, source, rules.strategies)
        # Roots never change. That is what was meant if they are committed, and no matter if they mutate.
        if isinstance(source, GivenGraph) and (fixed == FREE).all() and not rules.mutates:
            source.check_roots()
        other = (
            None if interaction is None else _aligned(as_source(interaction, connected=False, weight=weight), source)
        )
        names = (measures,) if isinstance(measures, str) else tuple(measures)
        if names and not rules.changer:
            raise InputError("measures describe a network that changes, and this one is fixed; leave them out.")
        return cls(source, rules, other, fixed, invasion, names).checked()

    def checked(self) -> Self:
        """The setting, unless it could only give a misleading answer. Stored runs replay without this check."""
        dynamics = self.dynamics
        if self.invasion and (len(dynamics.strategies) != 2 or dynamics.changer or dynamics.has_functions):
            raise InputError(
                "An invasion has two strategies, a fixed network, and constant numbers, a Schedule or a Drift; "
                "for more, use abm.simulate_evolution or abm.EvolutionModel."
            )
        if self.is_all_floored:
            raise InputError(ALL_FLOORED)
        return self

    def changed(self, **changes: Any) -> Self:
        """With some of the dynamics replaced."""
        dynamics = dataclasses.replace(self.dynamics, **changes)
        if dynamics.strategies != self.dynamics.strategies:
            raise InputError(
                f"The new game has other strategies; keep {list(self.dynamics.strategies)}, in this order."
            )
        return dataclasses.replace(self, dynamics=dynamics).checked()

    @property
    def n(self) -> int:
        return self.source.n

    @property
    def unit(self) -> int:
        """The updates in one step."""
        return 1 if self.invasion else self.n

    @property
    def varies(self) -> bool:
        """Whether runs get graphs of their own."""
        return self.source.varies or (self.interaction is not None and self.interaction.varies)

    @property
    def bounds(self) -> Bounds:
        """Where a run stops, apart from where nothing can change."""
        return Bounds(1, 0, self.n) if self.invasion and not self.dynamics.mutates else Bounds()

    @cached_property
    def cooperation(self) -> int:
        """The strategy whose loss is a collapse: C in a game that has C and D, and otherwise the first."""
        names = self.dynamics.strategies
        return names.index("C") if {"C", "D"} <= set(names) and not self.invasion else 0

    @cached_property
    def committed_cooperators(self) -> int:
        return int((self.committed == self.cooperation).sum())

    @property
    def can_recover(self) -> bool:
        """Whether cooperation can be lost and back within one of the model's steps, after which it is asked."""
        dynamics = self.dynamics
        return not self.invasion and (dynamics.mutates or not dynamics.rule.copies or self.committed_cooperators > 0)

    @property
    def step_limit(self) -> int | None:
        """The steps after which a continuation is left unfinished by default, or None if the user must say."""
        dynamics = self.dynamics
        if self.invasion and not dynamics.mutates:
            return min(max(1_000_000, 1000 * self.n**2), 2**60)
        return (
            None if dynamics.mutates or dynamics.has_functions or not dynamics.rule.copies else max(10_000, 10 * self.n)
        )

    @cached_property
    def is_tabulated(self) -> bool:
        """Whether a node's fitness follows from its degree, its strategy and one count of its neighbours."""
        dynamics, source = self.dynamics, self.source
        if self.invasion:
            # An evolution's numbers may change in every generation, and its graph may have isolated nodes.
            suits = not (dynamics.mutates and dynamics.mutation in dynamics.varying)
        else:
            suits = not dynamics.varying and not callable(dynamics.fitness)
        return (
            suits
            and isinstance(dynamics.stages[0].game, PairGame)
            and len(dynamics.strategies) == 2
            and dynamics.rule.table is not None
            and dynamics.update == "asynchronous"
            and not (dynamics.self_play or dynamics.changer or source.weighted or source.directed or self.interaction)
            and bool((self.committed == FREE).all())
            and source.is_connected
        )

    @property
    def is_all_floored(self) -> bool:
        """Whether at some stage no linear fitness can be above 0."""
        return self.dynamics.is_linear and bool((self._fitness_range[1] <= 0).any())

    @property
    def can_floor(self) -> bool:
        """False if no fitness can be 0 or below."""
        return callable(self.dynamics.fitness) or (
            self.dynamics.is_linear and bool((self._fitness_range[0] <= 0).any())
        )

    @cached_property
    def _fitness_range(self) -> np.ndarray:
        """Bounds on linear fitness (lowest or highest, stage)."""
        dynamics, graph = self.dynamics, self.interaction or self.source
        if not isinstance(dynamics.stages[0].game, PairGame):
            return np.array([[-np.inf], [np.inf]])
        if dynamics.payoff == "averaged":
            reach = np.ones(1)
        elif graph.varies or dynamics.changer:
            reach = np.array([1, self.n - 1]) + dynamics.self_play
        else:
            totals = graph.arcs(0, 0)[0].totals() + dynamics.self_play
            reach = np.array([totals.min(where=totals > 0, initial=np.inf), totals.max()])
        rows = np.array([(min(game.numbers), max(game.numbers), w) for _, game, w, _ in dynamics.stages], float).T
        fitness = 1 + rows[2] * (rows[:2] * reach[:, None, None] - 1)
        return np.array([fitness[:, 0].min(axis=0), fitness[:, 1].max(axis=0)])

    def interaction_arcs(self, seed: int, run: int) -> tuple[Arcs, Arcs] | None:
        """The arcs of one run's graph for play, if it has one apart."""
        return self.interaction.arcs(child_seed(seed, INTERACTION_STREAM), run) if self.interaction else None

    def pinned(self, seed: int, run: int) -> Self:
        """On the graphs of this one run."""

        def pin(source: Source | None, seed: int) -> Any:
            return GivenGraph(source.labels, source.edges(seed, run)[0]) if source and source.varies else source

        if not self.varies:
            return self
        graphs = {
            "source": pin(self.source, seed),
            "interaction": pin(self.interaction, child_seed(seed, INTERACTION_STREAM)),
        }
        pinned = dataclasses.replace(self, **graphs)
        vars(pinned)["is_tabulated"] = self.is_tabulated  # A draw may be connected where its recipe need not be.
        return pinned


def _aligned(interaction: Source, source: Source) -> Source:
    if interaction.labels == source.labels or list(interaction.labels) == list(source.labels):
        return interaction
    position: Mapping[Hashable, int] = {label: index for index, label in enumerate(source.labels)}
    strangers = [label for label in interaction.labels if label not in position]
    if strangers or interaction.n != source.n:
        fault = f"has the node {strangers[0]!r}" if strangers else f"has {interaction.n:,} of the {source.n:,} nodes"
        raise InputError(f"The interaction graph {fault}; give it just the nodes of the network.")
    if interaction.varies:
        raise InputError(f"{interaction} numbers its nodes in order; give one graph, such as the recipe's .build(1).")
    links, weights = interaction.edges(0, 0)
    places = np.array([position[label] for label in interaction.labels])
    return GivenGraph(source.labels, places[links], weights=weights, directed=interaction.directed)
