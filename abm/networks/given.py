"""One particular graph, held as arrays."""

import json
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tipwatch.abm.networks.structure import Adjacency, Arcs, Source, find_components
from tipwatch.core.errors import InputError

if TYPE_CHECKING:
    import xarray as xr


class GivenGraph(Source):
    """One graph for all runs. Making it once with `as_source` saves converting it for every call.

    Attributes:
        links: Each link once (link, end), as the positions of its ends, in ascending order. An arc runs from the first.
        weights: Each link's weight, or None if all are 1.
    """

    varies = False

    def __init__(
        self,
        labels: Sequence[Hashable],
        links: np.ndarray,
        *,
        weights: np.ndarray | None = None,
        directed: bool = False,
    ) -> None:
        self.n, self._labels, self.directed = len(labels), labels, directed
        weights = None if weights is None or (weights == 1).all() else np.asarray(weights, float)
        self.weighted = weights is not None
        near, far = np.asarray(links, np.int64).T
        if not directed:
            near, far = np.concatenate([near, far]), np.concatenate([far, near])
            weights = None if weights is None else np.tile(weights, 2)
        self._out = _sorted_arcs(self.n, near, far, weights)
        self._in = _sorted_arcs(self.n, far, near, weights) if directed else self._out
        near = np.repeat(np.arange(self.n, dtype=np.int32), np.diff(self._out.starts))
        once = slice(None) if directed else np.flatnonzero(near < self._out.neighbours)
        self.links = np.stack([near[once], self._out.neighbours[once]], axis=1)
        self.weights = None if self._out.weights is None else self._out.weights[once]

    @classmethod
    def from_matrix(cls, labels: Sequence[Hashable], matrix: Any) -> Self:
        """The graph of a sparse matrix whose [u, v] weighs u → v. It is undirected if the matrix is symmetric."""
        rows = matrix.tocsr()
        directed, entries = bool((rows != rows.T).nnz), rows.tocoo()
        kept = ((entries.row != entries.col) if directed else (entries.row < entries.col)) & (entries.data != 0)
        links = np.stack([entries.row[kept], entries.col[kept]], axis=1)
        return cls(labels, links, weights=entries.data[kept], directed=directed)

    def __repr__(self) -> str:
        kinds = "weighted " * self.weighted + "directed " * self.directed
        return f"Graph({self.n} nodes, {self.link_count} {kinds}links)"

    @property
    def labels(self) -> Sequence[Hashable]:
        return self._labels

    @property
    def link_count(self) -> int:
        return len(self.links)

    @cached_property
    def components(self) -> int:
        """The number of pieces, whichever way the arcs point."""
        return self.n - self.link_count + len(find_components(self.links, self.n)[1])

    @property
    def is_connected(self) -> bool:
        return self.components == 1

    @cached_property
    def _roots(self) -> int:
        """The number of strongly connected pieces that no arc enters."""
        from scipy.sparse.csgraph import connected_components

        pieces, piece = connected_components(self.matrix(), connection="strong")
        tails, heads = piece[self.links.T]
        return pieces - len(np.unique(heads[tails != heads]))

    def check_roots(self) -> None:
        """Refuse a directed graph that has no node from which a strategy could reach all others."""
        if self.directed and self._roots > self.components:
            raise InputError(
                f"No strategy can fix on this directed graph: it has {self._roots:,} roots, parts that no arc enters. "
                "Take its largest strongly connected component (abm.largest_component), or make it undirected."
            )

    def stack(self, seed: int, runs: np.ndarray) -> Adjacency:
        return Adjacency(self._in.starts[None], self._in.neighbours[None])

    def arcs(self, seed: int, run: int) -> tuple[Arcs, Arcs]:
        return self._in, self._out

    def edges(self, seed: int, run: int) -> tuple[np.ndarray, np.ndarray | None]:
        return self.links, self.weights

    def record(self, dataset: xr.Dataset) -> None:
        kinds = {name: True for name in ("weighted", "directed") if getattr(self, name)}
        dataset.attrs["network"] = json.dumps({"kind": "graph", "n": self.n, **kinds})
        # As coordinates they pass unchanged through selecting, filtering and joining runs.
        dataset.coords["links"] = ("link", "end"), self.links.copy()
        if self.weights is not None:
            dataset.coords["link_weights"] = "link", self.weights.copy()
        if self._labels != range(self.n):
            with np.printoptions(legacy="1.25"):  # 3 rather than np.int64(3), inside tuples too
                dataset.coords["node_labels"] = "position", np.array([repr(node) for node in self._labels], object)


def _sorted_arcs(n: int, near: np.ndarray, far: np.ndarray, weights: np.ndarray | None) -> Arcs:
    """Neighbours ascend, so a run does not depend on the order of the links."""
    starts = np.zeros(n + 1, np.int32)
    np.cumsum(np.bincount(near, minlength=n), out=starts[1:])
    keys = near << 32 | far
    if weights is None:
        return Arcs(starts, np.sort(keys).astype(np.int32))
    order = np.argsort(keys)
    return Arcs(starts, far[order].astype(np.int32), weights[order])
