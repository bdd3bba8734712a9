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
        weights = None if weights is None else np.asarray(weights, float)
        n, (near, far) = len(labels), np.asarray(links, np.int64).T
        if not directed:
            near, far = np.concatenate([near, far]), np.concatenate([far, near])
            weights = None if weights is None else np.tile(weights, 2)
        self._hold(
            labels, _sorted_arcs(n, near, far, weights), _sorted_arcs(n, far, near, weights) if directed else None
        )

    def _hold(self, labels: Sequence[Hashable], outgoing: Arcs, incoming: Arcs | None) -> None:
        self.n, self._labels, self.directed = len(labels), labels, incoming is not None
        self.weighted = outgoing.weights is not None and bool((outgoing.weights != 1).any())
        self._out = outgoing if self.weighted else Arcs(*outgoing[:2])
        self._in = self._out if incoming is None else incoming if self.weighted else Arcs(*incoming[:2])
        near = np.repeat(np.arange(self.n, dtype=np.int32), np.diff(outgoing.starts))
        once = slice(None) if self.directed else np.flatnonzero(near < outgoing.neighbours)
        self.links = np.stack([near[once], outgoing.neighbours[once]], axis=1)
        self.weights = None if self._out.weights is None else self._out.weights[once]

    @classmethod
    def from_matrix(cls, labels: Sequence[Hashable], matrix: Any) -> Self:
        """The graph of a sparse matrix whose [u, v] weighs u → v. It is undirected if the matrix is symmetric."""
        rows = matrix.tocsr().astype(float)
        rows.sum_duplicates()
        rows.data[rows.indices == np.repeat(np.arange(len(labels)), np.diff(rows.indptr))] = 0
        rows.eliminate_zeros()
        outgoing, incoming = (
            Arcs(each.indptr.astype(np.int32), each.indices.astype(np.int32), each.data)
            for each in (rows, rows.tocsc())
        )
        is_symmetric = all(np.array_equal(*pair) for pair in zip(outgoing, incoming, strict=True))  # type: ignore[arg-type]
        graph = cls.__new__(cls)
        graph._hold(labels, outgoing, None if is_symmetric else incoming)
        return graph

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
