"""A graph as arrays, and what every supplier of graphs offers."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numba import njit

from tipwatch.core.compiling import compiled

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr
    from scipy.sparse import csr_array


class Adjacency(NamedTuple):
    """Node x's neighbours are `neighbours[starts[x]:starts[x + 1]]`, ascending. A stack has one row a graph.

    On a directed graph they are the nodes that point at x.
    """

    starts: np.ndarray
    neighbours: np.ndarray

    def links(self) -> np.ndarray:
        """Each undirected link once, as its ends' positions: (link, end), or (graph, link, end) for a stack."""
        degrees = np.diff(self.starts)
        nodes = np.broadcast_to(np.arange(degrees.shape[-1], dtype=np.int32), degrees.shape)
        near, far = np.repeat(nodes, degrees.ravel()), self.neighbours.ravel()
        once = near < far
        return np.stack([near[once], far[once]], axis=-1).reshape(*degrees.shape[:-1], -1, 2)


class Arcs(NamedTuple):
    """One graph's adjacency, with a weight beside each neighbour, or None if all are 1."""

    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray | None = None

    def totals(self) -> np.ndarray:
        """Each node's total weight."""
        degrees = np.diff(self.starts)
        if self.weights is None:
            return degrees.astype(float)
        return np.add.reduceat(np.append(self.weights, 0), self.starts[:-1]) * (degrees > 0)


class Source(ABC):
    """Supplies the graph of each run."""

    n: int
    # Whether runs get graphs of their own.
    varies = True
    weighted = directed = False

    @property
    def labels(self) -> Sequence[Hashable]:
        """The nodes' labels, by position."""
        return range(self.n)

    @property
    def is_connected(self) -> bool:
        """Whether every run's graph is sure to be in one piece."""
        return getattr(self, "connected", True)

    @property
    @abstractmethod
    def link_count(self) -> int:
        """The number of links, which is the same in every run."""

    @abstractmethod
    def stack(self, seed: int, runs: np.ndarray) -> Adjacency:
        """The graphs of the given runs, a row each, or a single row if they share one."""

    @abstractmethod
    def record(self, dataset: xr.Dataset) -> None:
        """Put into `dataset` what `network_of` needs to give this network back."""

    def adjacency(self, seed: int, run: int) -> Adjacency:
        """The graph of one run."""
        starts, neighbours = self.stack(seed, np.array([run]))
        return Adjacency(starts[0], neighbours[0])

    def arcs(self, seed: int, run: int) -> tuple[Arcs, Arcs]:
        """The arcs into each node and those out of it, which on an undirected graph are one object."""
        both = Arcs(*self.adjacency(seed, run))
        return both, both

    def edges(self, seed: int, run: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Each link's ends as positions (link, end), and its weight if the graph is weighted."""
        return self.adjacency(seed, run).links(), None

    def matrix(self, seed: int = 0, run: int = 0) -> csr_array:
        """The graph of one run as a sparse matrix, in which [u, v] is the weight of the arc u → v."""
        from scipy.sparse import csr_array

        starts, neighbours, weights = self.arcs(seed, run)[1]
        weights = np.ones(len(neighbours)) if weights is None else weights
        return csr_array((weights, neighbours, starts), shape=(self.n, self.n), copy=True)

    def graph(self, seed: int, run: int) -> nx.Graph:
        """The graph of one run as a new networkx graph, without loops or repeated links."""
        import networkx as nx

        graph = nx.DiGraph() if self.directed else nx.Graph()
        labels = list(self.labels)  # a range would make a new int for each end of each link
        graph.add_nodes_from(labels)
        links, weights = self.edges(seed, run)
        ends = [map(labels.__getitem__, column) for column in links.T.tolist()]
        if weights is None:
            graph.add_edges_from(zip(*ends, strict=True))
        else:
            graph.add_weighted_edges_from(zip(*ends, weights.tolist(), strict=True))
        return graph


@compiled
def fill_adjacency(
    links: np.ndarray, starts: np.ndarray, neighbours: np.ndarray, free: np.ndarray, unsorted: np.ndarray
) -> None:
    """Fill the arrays from distinct links. Neighbours ascend, so a run does not depend on the order of the links.

    `free` and `unsorted` are room to work in, as long as `starts` and `neighbours`.
    """
    n = len(starts) - 1
    for node in range(n + 1):
        starts[node] = 0
    for link in range(len(links)):
        starts[links[link, 0] + 1] += 1
        starts[links[link, 1] + 1] += 1
    for node in range(n):
        starts[node + 1] += starts[node]
        free[node] = starts[node]
    for link in range(len(links)):
        for end in range(2):
            node = links[link, end]
            unsorted[free[node]] = links[link, 1 - end]
            free[node] += 1
    # The matrix is symmetric, so transposing it changes nothing but sorts each row.
    for node in range(n):
        free[node] = starts[node]
    for node in range(n):
        for slot in range(starts[node], starts[node + 1]):
            neighbours[free[unsorted[slot]]] = node
            free[unsorted[slot]] += 1


def find_components(links: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """One representative node of each node's component, and the links that can all go without splitting any."""
    leader, spare = np.empty(n, np.int64), np.empty(len(links), np.int64)
    return leader, spare[: label_components(links, n, leader, spare)]


@compiled
def label_components(links: np.ndarray, n: int, leader: np.ndarray, spare: np.ndarray) -> int:
    """Write what `find_components` returns, and return the number of spare links."""
    for node in range(n):
        leader[node] = node
    spares = 0
    for link in range(len(links)):
        a, b = _find(leader, links[link, 0]), _find(leader, links[link, 1])
        leader[max(a, b)] = min(a, b)
        spare[spares] = link
        spares += a == b
    for node in range(n):
        leader[node] = leader[leader[node]]
    return spares


@njit(inline="always")
def _find(leader: np.ndarray, start: int) -> int:
    node = int(start)
    while leader[node] != node:
        leader[node] = leader[leader[node]]
        node = leader[node]
    return node
