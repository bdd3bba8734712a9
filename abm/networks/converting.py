"""A user's networkx graph, matrix or array of links, checked and turned into a GivenGraph."""

import sys
import uuid
import warnings
import weakref
from collections.abc import Hashable, Sequence
from itertools import chain, compress
from numbers import Real
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tipwatch.abm.networks.given import GivenGraph
from tipwatch.core.errors import InputError

if TYPE_CHECKING:
    import networkx as nx

PACKAGE = str(Path(__file__).parents[2])
HEAVIEST = 1e100
NO_LINKS = "The graph is empty of links, so nobody plays; give one with at least two linked nodes."

# By graph: a mark left in its networkx cache, its links' attribute dicts, the weights read from them, and the result.
_converted: weakref.WeakKeyDictionary[Any, tuple[Any, list[Any], Any, GivenGraph]] = weakref.WeakKeyDictionary()


def convert(network: Any, weight: str | None) -> GivenGraph:
    """The graph as arrays."""
    if isinstance(network, np.ndarray):
        square = network.ndim == 2 and network.shape[0] == network.shape[1]
        # Two or three links are square too, but no such list has zeros all along its diagonal.
        if not square or (len(network) <= 3 and network.diagonal().any()):
            return _from_links(network, weight)
        return _from_matrix(network, weight)
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(network):
        return _from_matrix(network, weight)
    check_graph(network)
    return _from_networkx(network, weight)


def check_graph(graph: Any) -> None:
    """Refuse anything but a networkx graph of several nodes."""
    import networkx as nx

    if isinstance(graph, type):
        raise InputError(f"network is the class {graph.__name__} itself; call it, as in abm.SmallWorld(n=100).")
    if not isinstance(graph, nx.Graph):
        raise InputError(
            f"network is a {type(graph).__name__}; give a networkx graph (files.read_network reads one), "
            "a recipe such as abm.SmallWorld(n=100), a SciPy sparse matrix or a NumPy array of links."
        )
    if len(graph) < 2:
        raise InputError("The graph is empty or has one node; give one with at least two linked nodes.")


def _from_matrix(matrix: Any, weight: str | None) -> GivenGraph:
    from scipy.sparse import csr_array

    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"network is a matrix of {matrix.dtype}, of shape {matrix.shape}; give a square one of numbers."
        )
    matrix = csr_array(matrix, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.data = (matrix.data != 0).astype(float) if weight is None else _checked(matrix.data)
    _warn(loops=int(np.count_nonzero(matrix.diagonal())))
    graph = GivenGraph.from_matrix(range(matrix.shape[0]), matrix)
    if not graph.link_count:
        raise InputError(NO_LINKS)
    return graph


def _from_links(rows: np.ndarray, weight: str | None) -> GivenGraph:
    if rows.ndim != 2 or rows.shape[1] not in (2, 3) or rows.dtype.kind not in "iuf" or not len(rows):
        raise InputError(f"network is an array of shape {rows.shape}; give rows of numbers, (u, v) or (u, v, weight).")
    with np.errstate(invalid="ignore"):
        ends = rows[:, :2].astype(np.int64)
    if (ends != rows[:, :2]).any():
        raise InputError("The array of links names a node by a fraction; give whole numbers in its first two columns.")
    labels: Sequence[Hashable] = range(ends.max() + 1)
    if ends.min() < 0 or ends.max() >= ends.size or not np.bincount(ends.ravel()).all():
        numbers, ends = np.unique(ends, return_inverse=True)
        labels = numbers.tolist()
    weights = _checked(rows[:, 2].astype(float)) if rows.shape[1] == 3 and weight else None
    near, far = ends.T
    return _simple(labels, np.minimum(near, far), np.maximum(near, far), weights, directed=False, may_repeat=True)


def _from_networkx(graph: nx.Graph, weight: str | None) -> GivenGraph:
    """Reading a large graph can cost more than the runs, so it is read again only after it has changed."""
    import networkx as nx

    # networkx empties this cache when nodes or links change, but not when an attribute does, nor under a view.
    cache = {} if nx.is_frozen(graph) else graph.__networkx_cache__ or {}
    mark, attributes, weights, known = _converted.get(graph, (None, [], None, None))
    if known and cache.get("tipwatch") == mark and np.array_equal(_weights(attributes, weight), weights):  # type: ignore[arg-type]
        return known

    # Iterators that run in C do the reading.
    nodes, rows = list(graph), [row for _, row in graph.adjacency()]
    numbered = set(map(type, nodes)) == {int} and nodes == list(range(len(nodes)))
    ends = chain.from_iterable(rows)
    positions = ends if numbered else map({node: i for i, node in enumerate(nodes)}.__getitem__, ends)
    near = np.repeat(np.arange(len(nodes)), np.fromiter(map(len, rows), np.int64, len(nodes)))
    far = np.fromiter(positions, np.int64, len(near))
    once = (near <= far) | graph.is_directed()
    near, far = near[once], far[once]
    attributes = list(compress(chain.from_iterable(map(methodcaller("values"), rows)), once.tobytes()))
    if graph.is_multigraph():
        near, far = np.repeat([near, far], list(map(len, attributes)), axis=1)
        attributes = list(chain.from_iterable(map(methodcaller("values"), attributes)))
    weights, labels = _weights(attributes, weight), range(len(nodes)) if numbered else nodes
    result = _simple(labels, near, far, weights, directed=graph.is_directed(), may_repeat=graph.is_multigraph())
    if graph.__networkx_cache__ is not None:
        graph.__networkx_cache__["tipwatch"] = mark = uuid.uuid4().int
        _converted[graph] = mark, attributes, weights, result
    return result


def _weights(attributes: list[Any], name: str | None) -> np.ndarray | None:
    """Each link's weight, or None if none has one. Gephi's "Weight" serves where "weight" is absent."""
    if name is None:
        return None
    present = set(chain.from_iterable(filter(None, attributes)))
    if name not in present:
        if name != "weight":
            options = ", ".join(sorted(map(repr, present))) or "none"
            raise InputError(f"No link has the attribute {name!r}; give as weight one that they have ({options}).")
        if (name := min((key for key in present if str(key).lower() == "weight"), default=None)) is None:
            return None
    values = list(map(methodcaller("get", name, 1), attributes))
    for kind in set(map(type, values)):
        if not issubclass(kind, Real | np.bool_):
            example = next(value for value in values if type(value) is kind)
            raise InputError(f"A link's {name} is {example!r}; give numbers, or weight=None to ignore the weights.")
    return _checked(np.array(values, float))


def _checked(weights: np.ndarray) -> np.ndarray:
    if len(wrong := weights[~((weights >= 0) & (weights <= HEAVIEST))]):
        raise InputError(
            f"A link's weight is {wrong[0]:g}; give finite weights of 0 or more, or weight=None to ignore them."
        )
    return weights


def _simple(
    labels: Sequence[Hashable],
    near: np.ndarray,
    far: np.ndarray,
    weights: np.ndarray | None,
    *,
    directed: bool,
    may_repeat: bool,
) -> GivenGraph:
    """Without loops or weightless links. Repeated links add their weights, or count once if they have none."""
    loops, repeats = near == far, 0
    kept = ~loops if weights is None else ~loops & (weights > 0)
    keys, weights = (near << 32 | far)[kept], None if weights is None else weights[kept]
    if not len(keys):
        raise InputError(NO_LINKS)
    if may_repeat and (np.diff(np.sort(keys)) == 0).any():
        keys, link = np.unique(keys, return_inverse=True)
        repeats, weights = len(link) - len(keys), None if weights is None else np.bincount(link, weights)
    _warn(loops=int(loops.sum()), repeats=repeats, weighted=weights is not None)
    return GivenGraph(labels, np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1), weights=weights, directed=directed)


def _warn(*, loops: int, repeats: int = 0, weighted: bool = False) -> None:
    notes = [f"{loops:,} self-loops do not count as play"] if loops else []
    if repeats:
        notes.append(f"{repeats:,} repeated links {'add their weights' if weighted else 'count once'}")
    if notes:
        warnings.warn(f"In this graph, {' and '.join(notes)}.", skip_file_prefixes=(PACKAGE,), stacklevel=2)
