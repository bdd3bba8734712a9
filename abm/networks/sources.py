"""From a user's `network` argument, or a saved result, to the graphs that runs play on."""

import ast
import inspect
import json
import traceback
import warnings
from collections.abc import Hashable, Sequence
from itertools import chain
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np

from tipwatch.abm.networks.recipes import RECIPES
from tipwatch.abm.networks.structure import Adjacency, Source, fill_adjacency, find_components
from tipwatch.core.errors import InputError

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr

type Network = Source | nx.Graph


class GivenGraph(Source):
    """One graph for all runs, held as arrays. Making it once with `as_source` saves converting it for every call."""

    varies = False

    def __init__(self, labels: Sequence[Hashable], links: np.ndarray) -> None:
        self.n, self._labels = len(labels), labels
        self._stack = Adjacency(np.empty((1, self.n + 1), np.int32), np.empty((1, 2 * len(links)), np.int32))
        fill_adjacency(links, self._stack.starts[0], self._stack.neighbours[0])
        self.links = self.adjacency(0, 0).links()
        self.components = self.n - len(links) + len(find_components(links, self.n)[1])

    def __repr__(self) -> str:
        return f"Graph({self.n} nodes, {self.link_count} links)"

    @property
    def labels(self) -> Sequence[Hashable]:
        return self._labels

    @property
    def link_count(self) -> int:
        return len(self.links)

    def stack(self, seed: int, runs: np.ndarray) -> Adjacency:
        return self._stack

    def record(self, dataset: xr.Dataset) -> None:
        dataset.attrs["network"] = json.dumps({"kind": "graph", "n": self.n})
        # As coordinates they pass unchanged through selecting, filtering and joining runs.
        dataset.coords["links"] = ("link", "end"), self.links.copy()
        if self._labels != range(self.n):
            with np.printoptions(legacy="1.25"):  # 3 rather than np.int64(3), inside tuples too
                dataset.coords["node_labels"] = "position", np.array([repr(node) for node in self._labels], object)


def as_source(network: Network, *, connected: bool = True) -> Source:
    """Check a recipe or a networkx graph, and return what supplies each run's graph.

    With `connected`, a graph in several pieces is refused. Weights, self-loops and repeated links are left out of play,
    with a warning.
    """
    source = network if isinstance(network, Source) else _from_networkx(network)
    if connected and isinstance(source, GivenGraph) and source.components > 1:
        raise InputError(
            f"The graph is disconnected ({source.components:,} components), so a run might never freeze; "
            "take its largest component (abm.largest_component, or --largest-component on the command line)."
        )
    if connected and not getattr(source, "connected", True):
        raise InputError(f"{source} gives disconnected graphs, on which a run might never freeze; set connected=True.")
    return source


def one_graph(network: Network) -> Source:
    """As `as_source`, for questions about one particular graph."""
    source = as_source(network)
    if source.varies:
        raise InputError(f"{source} stands for many graphs; give one graph, such as the recipe's .build(1).")
    return source


def largest_component(graph: nx.Graph) -> nx.Graph:
    """A copy of the graph's largest connected piece, with its nodes in their old order."""
    import networkx as nx

    _check_graph(graph)
    piece = graph.copy()
    piece.remove_nodes_from(graph.nodes - max(nx.connected_components(graph), key=len))
    return piece


def network_of(dataset: xr.Dataset) -> Source:
    """The recipe or graph that an ensemble was run on. `.graph(seed, run)` gives one run's networkx graph."""
    description = json.loads(dataset.attrs["network"])
    kind = description.pop("kind")
    if kind != "graph":
        return RECIPES[kind](**description)
    labels: Sequence[Hashable] = range(description["n"])
    if "node_labels" in dataset.coords:
        labels = [_parse_label(text) for text in dataset["node_labels"].values]
    links = np.array(dataset["links"].values, np.int32, order="C")
    if links.ndim != 2 or links.min() < 0 or links.max() >= len(labels):
        raise InputError("The runs' stored graph has been altered; use the runs as they were simulated.")
    return GivenGraph(labels, links)


def _parse_label(text: str) -> Hashable:
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError:
        return str(text)  # An object that is no Python literal comes back as its repr.


def _check_graph(graph: Any) -> None:
    import networkx as nx

    if isinstance(graph, type):
        raise InputError(f"network is the class {graph.__name__} itself; call it, as in abm.SmallWorld(n=100).")
    if not isinstance(graph, nx.Graph):
        raise InputError(
            f"network is a {type(graph).__name__}; give a networkx graph (files.read_network reads one) "
            "or a recipe such as abm.SmallWorld(n=100)."
        )
    if graph.is_directed():
        raise InputError(
            "The graph is directed, but play is mutual; make it undirected "
            "(graph.to_undirected(), or --undirected on the command line)."
        )
    if len(graph) < 2:
        raise InputError("The graph is empty or has one node; give one with at least two linked nodes.")


def _from_networkx(graph: nx.Graph) -> GivenGraph:
    _check_graph(graph)
    nodes = list(graph)
    # Iterators that run in C: on a large graph this conversion can cost more than the runs.
    rows = [row for _, row in graph.adjacency()]
    ends = chain.from_iterable(rows)
    numbered = set(map(type, nodes)) == {int} and nodes == list(range(len(nodes)))
    positions = ends if numbered else map({node: i for i, node in enumerate(nodes)}.__getitem__, ends)
    degrees = np.fromiter(map(len, rows), np.int64, len(nodes))
    near = np.repeat(np.arange(len(nodes), dtype=np.int32), degrees)
    far = np.fromiter(positions, np.int32, len(near))
    once = near < far
    if not once.any():
        raise InputError("The graph is empty of links, so nobody plays; give one with at least two linked nodes.")
    _warn_of_unused(graph, rows, loops=int((near == far).sum()), distinct=int((near <= far).sum()))
    return GivenGraph(range(len(nodes)) if numbered else nodes, np.stack([near[once], far[once]], axis=1))


def _warn_of_unused(graph: nx.Graph, rows: list[Any], *, loops: int, distinct: int) -> None:
    attributes = chain.from_iterable(map(methodcaller("values"), rows))
    notes = [f"{loops:,} self-loops do not count as play"] if loops else []
    if graph.is_multigraph():
        attributes = chain.from_iterable(map(methodcaller("values"), attributes))
        if repeats := graph.number_of_edges() - distinct:
            notes.append(f"{repeats:,} repeated links count once")
    weights = (
        value for link in filter(None, attributes) for key, value in link.items() if str(key).lower() == "weight"
    )
    if any(weight != 1 for weight in weights):
        notes.append("link weights are not used")
    if notes:
        warnings.warn(f"In this graph, {' and '.join(notes)}.", stacklevel=_first_outside_frame())


def _first_outside_frame() -> int:
    """The stack level of the user's own call, at which a warning should point."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(inspect.currentframe()))
    return next((level for level, module in enumerate(modules) if not module.startswith("tipwatch.")), 1)
