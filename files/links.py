"""A network as its file lists it, and the simple undirected graph that it stands for."""

import gc
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.files.cells import TEXT

# pandas writes a whole float as 7.0, and NumPy as 7.000e+00.
INTEGER = r"-?(?:0|[1-9]\d{0,17})(?:\.0+)?"
SCIENTIFIC = r"-?\d(?:\.\d+)?[eE]\+(?:0\d|1[0-4])"


@dataclass(frozen=True)
class Links:
    """Links in arrays, so that they are checked at once and the graph is built only once."""

    nodes: Sequence[Any]
    ends: np.ndarray  # (link, 2): positions in `nodes`
    weights: np.ndarray  # NaN where a link has none
    arcs: np.ndarray  # the links that point one way
    attributes: Sequence[dict[str, Any]] = ()  # of the nodes

    @classmethod
    def of_graph(cls, graph: nx.Graph, labels: Sequence[Any]) -> Self:
        """The links of a graph that networkx has read, with `labels` as in `named`."""
        position = {node: number for number, node in enumerate(graph)}
        edges = list(graph.edges(data=True))
        ends = np.array([(position[near], position[far]) for near, far, _ in edges], int).reshape(-1, 2)
        given = pd.Series([attributes.get("weight", attributes.get("value")) for *_, attributes in edges], dtype=object)
        weights, arcs = pd.to_numeric(given, errors="coerce").to_numpy(float), np.full(len(edges), graph.is_directed())
        return cls(named(list(graph), labels), ends, weights, arcs, list(graph.nodes.values()))

    def graph(self, file_name: str, *, undirected: bool) -> nx.Graph:
        """Each link once. One-way arcs are refused, unless `undirected`."""
        if (negative := self.weights < 0).any():
            near, far = self._first(self.ends[negative])
            raise InputError(
                f"{file_name} has negative weights ({near} to {far}), and every link would count as a partnership; "
                "keep only the links that are one."
            )
        present = self.weights != 0
        ends, weights, arcs = self.ends[present], self.weights[present], self.arcs[present]
        if not len(ends):
            raise InputError(f"{file_name} lists no links; give a network with at least one.")
        there, back = ends @ [len(self.nodes), 1], ends @ [1, len(self.nodes)]
        if arcs.any() and not undirected and (one_way := arcs & ~np.isin(back, np.r_[there, back[~arcs]])).any():
            near, far = self._first(ends[one_way])
            raise InputError(
                f"{file_name} is a directed network ({near} points to {far}, but not back), and play needs mutual "
                "links; to take each arc as a link, read it as undirected (undirected=True, or --undirected)."
            )
        if not present.all():
            warnings.warn(f"In {file_name}, {(~present).sum():,} links of weight 0 were left out.", stacklevel=3)
        if repeated := len(ends) - len(pd.unique(np.where(arcs, there, np.minimum(there, back)))):
            warnings.warn(f"In {file_name}, {repeated:,} repeated links count once.", stacklevel=3)

        graph = nx.Graph()
        graph.add_nodes_from(zip(self.nodes, self.attributes, strict=True) if self.attributes else self.nodes)
        nears, fars = np.fromiter(self.nodes, object)[ends.T].tolist()
        if np.isnan(weights).all():
            graph.add_edges_from(zip(nears, fars, strict=True))
        else:
            graph.add_weighted_edges_from(zip(nears, fars, np.nan_to_num(weights, nan=1).tolist(), strict=True))
        return graph

    def _first(self, ends: np.ndarray) -> list[Any]:
        return [self.nodes[end] for end in ends[0]]


def as_labels(text: Sequence[str]) -> list[Any]:
    """Node labels: integers if all are written as whole numbers, and otherwise the text, so 007 is not 7."""
    labels = pd.Series(text, dtype=TEXT)
    if labels.str.fullmatch(INTEGER).all():
        return labels.str.replace(r"\.0+$", "", regex=True).astype("int64[pyarrow]").tolist()
    if labels.str.fullmatch(f"(?:{INTEGER}|{SCIENTIFIC})").all():
        numbers = labels.astype(float)
        if ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all():
            return numbers.astype(np.int64).tolist()
    return labels.tolist()


def named(ids: Sequence[Any], labels: Sequence[Any]) -> Sequence[Any]:
    """The nodes' labels, unless some lack one or share one; then their ids."""
    if None in labels:
        return ids
    names = as_labels(list(map(str, labels)))
    return names if len(set(names)) == len(names) else ids


@contextmanager
def collector_paused() -> Iterator[None]:
    """A graph is a heap of small dicts, none of them garbage, which Python would search over and over as it grows."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()
