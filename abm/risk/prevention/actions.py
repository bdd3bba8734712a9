"""The four ways to intervene. Each lists its candidates, says which go together, and carries a plan out."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from tipwatch.abm.evolution.runner import positions_of
from tipwatch.abm.networks import GivenGraph
from tipwatch.abm.networks.structure import find_components
from tipwatch.abm.risk.invasion import Invasion
from tipwatch.abm.risk.prevention.effects import Steps
from tipwatch.core.errors import InputError


class Action(ABC):
    """An action on one invasion.

    Attributes:
        candidates: (candidate, end), the positions of the node, or of the link's two ends, that each step would touch.
        change: What each step adds to its link's weight.
    """

    name: str
    nothing_to_do: str
    candidates: np.ndarray
    change: np.ndarray

    def __init__(self, invasion: Invasion) -> None:
        self.invasion, self.source = invasion, invasion.setting.source

    @abstractmethod
    def carry_out(self, plan: Steps) -> Invasion:
        """The invasion after these steps."""

    def choose(self, order: np.ndarray, budget: int) -> Steps:
        """The first candidates in this order that can be taken together."""
        return tuple(order[:budget].tolist())

    def label(self, candidate: int) -> Hashable:
        labels = tuple(self.source.labels[position] for position in self.candidates[candidate].tolist())
        return labels if len(labels) == 2 else labels[0]


class NodeAction(Action):
    def __init__(self, invasion: Invasion, fixed: list[Any]) -> None:
        super().__init__(invasion)
        free = self._eligible() & (invasion.setting.committed < 0)
        free[positions_of(self.source, fixed) if fixed else []] = False
        self.candidates = np.flatnonzero(free)[:, None]

    def _eligible(self) -> np.ndarray:
        return np.ones(self.source.n, bool)

    def _cooperating(self, values: np.ndarray, plan: Steps) -> np.ndarray:
        values = values.copy()
        values[self.candidates[list(plan), 0]] = self.invasion.resident
        return values


class Convert(NodeAction):
    name, nothing_to_do = "convert", "No defector is free to be converted"

    def _eligible(self) -> np.ndarray:
        if self.invasion.drawn:
            raise InputError("To convert defectors, one must know who they are; name the defectors, or give a model.")
        return self.invasion.start_shares() > 0

    def carry_out(self, plan: Steps) -> Invasion:
        return dataclasses.replace(self.invasion, strategies=self._cooperating(self.invasion.strategies, plan))


class Commit(NodeAction):
    name, nothing_to_do = "commit", "No node is free to be committed"

    def choose(self, order: np.ndarray, budget: int) -> Steps:
        # Defectors that are placed at random need somewhere to go.
        room = int((self.invasion.setting.committed < 0).sum()) - self.invasion.drawn
        return super().choose(order, min(budget, room))

    def carry_out(self, plan: Steps) -> Invasion:
        before = self.invasion
        setting = dataclasses.replace(before.setting, committed=self._cooperating(before.setting.committed, plan))
        return dataclasses.replace(before, setting=setting, strategies=self._cooperating(before.strategies, plan))


class LinkAction(Action):
    def __init__(self, invasion: Invasion) -> None:
        super().__init__(invasion)
        self.links, weights = self.source.edges(0, 0)
        self.weights = np.ones(len(self.links)) if weights is None else weights

    def _graph(self, links: np.ndarray, weights: np.ndarray) -> GivenGraph:
        return GivenGraph(self.source.labels, links, weights=weights, directed=self.source.directed)

    def _on(self, graph: GivenGraph) -> Invasion:
        return dataclasses.replace(self.invasion, setting=dataclasses.replace(self.invasion.setting, source=graph))

    def _free(self, pairs: np.ndarray, fixed: Iterable[Any], *, kind: str) -> np.ndarray:
        """Which pairs neither are among the fixed, nor touch a fixed node. A fixed pair must be of this `kind`."""
        position, n = {label: index for index, label in enumerate(self.source.labels)}, self.source.n
        nodes, named = [], []
        for item in fixed:
            if isinstance(item, tuple | list) and tuple(item) not in position and len(item) == 2:
                near, far = (int(positions_of(self.source, [end])[0]) for end in item)
                named.append(near * n + far if self.source.directed or near < far else far * n + near)
                if kind == "link" and named[-1] not in pairs @ np.array([n, 1]):
                    raise InputError(f"The fixed link {item!r} is not in the graph; give it as in graph.edges.")
            else:
                nodes.append(positions_of(self.source, [item])[0])
        return ~np.isin(pairs, nodes).any(axis=1) & ~np.isin(pairs @ np.array([n, 1]), named)


class CutLinks(LinkAction):
    name, nothing_to_do = "cut_links", "No link is free to be cut without disconnecting the network"

    def __init__(self, invasion: Invasion, fixed: list[Any]) -> None:
        import networkx as nx

        super().__init__(invasion)
        bridges = {frozenset(link) for link in nx.bridges(nx.MultiGraph(self.links.tolist()))}
        needed = np.array([frozenset(link) in bridges for link in self.links.tolist()])
        self._rows = np.flatnonzero(self._free(self.links, fixed, kind="link") & ~needed)
        self.candidates, self.change = self.links[self._rows], -self.weights[self._rows]
        self._pieces = self._strong_pieces(())

    def choose(self, order: np.ndarray, budget: int) -> Steps:
        if self.source.directed:
            if self._strong_pieces(plan := super().choose(order, budget)) == self._pieces:
                return plan
            plan = ()
            for candidate in order.tolist():
                plan += (candidate,) * (self._strong_pieces((*plan, candidate)) == self._pieces)
                if len(plan) == budget:
                    break
            return plan
        # A spanning tree that is built from the far end of the order leaves out just the links that can go.
        rows = self._rows[order[::-1]]
        others = np.delete(self.links, rows, axis=0)
        spare = find_components(np.vstack([others, self.links[rows]]), self.source.n)[1] - len(others)
        return super().choose(order[::-1][spare[spare >= 0]][::-1], budget)

    def _strong_pieces(self, plan: Steps) -> tuple[int, int]:
        """These stay the same if no strong component is split, and no part is left that no arc enters."""
        from scipy.sparse import csgraph, csr_array

        links = np.delete(self.links, self._rows[list(plan)], axis=0)
        matrix = csr_array((np.ones(len(links)), tuple(links.T)), shape=(self.source.n,) * 2)
        count, piece = csgraph.connected_components(matrix, connection="strong")
        tails, heads = piece[links.T]
        return count, len(np.unique(heads[tails != heads]))

    def carry_out(self, plan: Steps) -> Invasion:
        rows = self._rows[list(plan)]
        return self._on(self._graph(np.delete(self.links, rows, axis=0), np.delete(self.weights, rows)))


class AddLinks(LinkAction):
    name, nothing_to_do = "add_links", "No two nodes are free to be linked"

    def __init__(self, invasion: Invasion, fixed: list[Any]) -> None:
        super().__init__(invasion)
        apart = (self.source.matrix().toarray() == 0) & ~np.eye(self.source.n, dtype=bool)
        pairs = np.argwhere(apart if self.source.directed else np.triu(apart)).astype(np.int32)
        self.candidates = pairs[self._free(pairs, fixed, kind="pair")]
        self.change = np.full(len(self.candidates), np.median(self.weights))

    def carry_out(self, plan: Steps) -> Invasion:
        links = np.vstack([self.links, self.candidates[list(plan)]])
        return self._on(self._graph(links, np.append(self.weights, self.change[list(plan)])))


ACTIONS = {action.name: action for action in (CutLinks, AddLinks, Commit, Convert)}
