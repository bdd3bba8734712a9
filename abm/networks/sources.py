"""From a user's `network` argument, or a saved result, to the graphs that runs play on."""

import ast
import json
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tipwatch.abm.networks.converting import check_graph, convert
from tipwatch.abm.networks.given import GivenGraph
from tipwatch.abm.networks.recipes import RECIPES
from tipwatch.abm.networks.structure import Source
from tipwatch.core.errors import InputError

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr

# A recipe, a networkx graph, a SciPy sparse matrix or an array of links.
type Network = Any


def as_source(network: Network, *, connected: bool = True, weight: str | None = "weight") -> Source:
    """Check a network, and return what supplies each run's graph.

    Args:
        network: A recipe, a networkx graph, a square matrix whose [u, v] is the weight of u → v, or an array with a
            row (u, v) or (u, v, weight) for each undirected link. Self-loops are left out, with a warning.
        connected: Whether to refuse a graph that no strategy could take over.
        weight: The link attribute that holds the weights, or None to ignore them. A link without it weighs 1, and one
            that weighs 0 is no link.
    """
    if weight is not None and not isinstance(weight, str):
        raise InputError(f"weight is {weight!r}; give the name of a link attribute, or None to ignore weights.")
    source = network if isinstance(network, Source) else convert(network, weight)
    if weight is None and isinstance(source, GivenGraph) and source.weighted:
        source = GivenGraph(source.labels, source.links, directed=source.directed)
    if connected and isinstance(source, GivenGraph):
        if source.components > 1:
            raise InputError(
                f"The graph is disconnected ({source.components:,} components), so no strategy may ever fix; "
                "take its largest component (abm.largest_component, or --largest-component on the command line)."
            )
        source.check_roots()
    if connected and not source.is_connected:
        raise InputError(f"{source} gives disconnected graphs, on which no strategy may ever fix; set connected=True.")
    return source


def one_graph(network: Network, *, weight: str | None = "weight") -> Source:
    """As `as_source`, for questions about one particular graph."""
    source = as_source(network, weight=weight)
    if source.varies:
        raise InputError(f"{source} stands for many graphs; give one graph, such as the recipe's .build(1).")
    return source


def largest_component(graph: nx.Graph) -> nx.Graph:
    """A copy of the graph's largest connected piece (strongly connected, if directed), with its nodes in order."""
    import networkx as nx

    check_graph(graph)
    pieces = nx.strongly_connected_components(graph) if graph.is_directed() else nx.connected_components(graph)
    piece = graph.copy()
    piece.remove_nodes_from(graph.nodes - max(pieces, key=len))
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
    weights = dataset["link_weights"].values if "link_weights" in dataset.coords else None
    intact = links.ndim == 2 and links.min() >= 0 and links.max() < len(labels)
    if not intact or description.get("weighted", False) != (weights is not None):
        raise InputError("The runs' stored graph has been altered; use the runs as they were simulated.")
    return GivenGraph(labels, links, weights=weights, directed=description.get("directed", False))


def _parse_label(text: str) -> Hashable:
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError:
        return str(text)  # An object that is no Python literal comes back as its repr.
