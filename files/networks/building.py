"""From listed links to the graph that they stand for: its direction, its weights, and each link once."""

from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.files.controls import NETWORK_OPTIONS
from tipwatch.files.networks.links import Links, Wanted
from tipwatch.files.refusals import Cure, ReadingError, counted
from tipwatch.files.source.opening import Source

AS_ARCS = Cure("read the links as arcs", "directed", True)


def build(links: Links, wanted: Wanted, source: Source) -> nx.Graph:
    """A DiGraph if some arc has no equal arc back, and otherwise a Graph."""
    links = _weighed(links, wanted, source)
    weighted = not np.isnan(links.weights).all()
    if wanted.directed and (links.arcs is None or not np.any(links.arcs)):
        # A format that calls its links mutual lists each of them once, in either order.
        links = replace(links, arcs=links.arcs is None)
    directed = wanted.directed or bool(np.any(links.arcs))
    if not directed and wanted.undirected and links.arcs is None and weighted:
        directed, links = True, replace(links, arcs=True)
    if directed:
        links = _once(_as_arcs(links), wanted, source, directed=True)
        if not wanted.directed and ((mirrored := _mirrored(links)) or wanted.undirected):
            directed, links = False, _merged(links, "first" if mirrored else "sum", directed=False)
            if weighted and not mirrored:
                source.record.facts["merged"] = "the weights of opposite arcs added up"
    else:
        links = _undirected(links, wanted, source)
    weighted = not np.isnan(links.weights).all()
    size = f"{counted(len(links.nodes), 'node')} and {counted(len(links.ends), 'arc' if directed else 'link')}"
    source.record.facts["size"] = f"{size}, {'weighted' if weighted else 'unweighted'}"
    return _graph(links, nx.DiGraph() if directed else nx.Graph(), weighted)


def _weighed(links: Links, wanted: Wanted, source: Source) -> Links:
    """With a weight for every link or for none, and without those of weight 0."""
    weights = links.weights if wanted.weight else (links.weights != 0).astype(float)
    if (lacking := np.isnan(weights)).any() and not lacking.all():
        fill = 1 if wanted.fill_weight is None else wanted.fill_weight
        weights = np.where(lacking, fill, weights)
        source.record.facts["filled"] = f"weight {fill:g} for {counted(lacking.sum(), 'link')} without one"
    if (wrong := (weights < 0) | np.isinf(weights)).any():
        near, far = _first(links, wrong)
        raise InputError(
            f"{source.name} has {'negative' if weights[wrong][0] < 0 else 'infinite'} weights ({near} to {far}), "
            "which play cannot use; keep only the links that are partnerships."
        )
    kept = weights != 0
    if not kept.any():
        raise InputError(f"{source.name} lists no links; give a network with at least one.")
    if not kept.all():
        source.record.note(f"{(~kept).sum():,} links of weight 0 were left out.")
    arcs = links.arcs[kept] if isinstance(links.arcs, np.ndarray) else links.arcs
    weights = weights if wanted.weight else np.full(len(weights), np.nan)
    return replace(links, ends=links.ends[kept], weights=weights[kept], arcs=arcs)


def _as_arcs(links: Links) -> Links:
    """A mutual link among arcs is an arc each way."""
    mutual = ~np.asarray(links.arcs, bool) & (links.ends[:, 0] != links.ends[:, 1])
    ends = np.concatenate([links.ends, links.ends[mutual, ::-1]])
    return replace(links, ends=ends, weights=np.concatenate([links.weights, links.weights[mutual]]), arcs=True)


def _undirected(links: Links, wanted: Wanted, source: Source) -> Links:
    keys = _keys(links, directed=False)
    if _are_distinct(keys):
        return links
    if links.arcs is None and wanted.repeats is None and _are_distinct(_keys(links, directed=True)):
        if (unequal := _unequal(links, keys)).any():
            near, far = _first(links, unequal)
            cause = f"{source.name} gives {near} to {far} one weight, and {far} to {near} another"
            raise ReadingError(cause, AS_ARCS, Cure("add the two up", "undirected", True))
        if _mirrored(links):
            source.record.facts["mirrored"] = "each link listed both ways"
            return _merged(links, "first", directed=False)
        if not wanted.undirected:
            merged = _merged(links, "first", directed=False)
            source.record.note(
                f"{len(keys) - len(merged.ends):,} repeated links, listed once each way, count once; "
                "if they are arcs, read the file as directed."
            )
            return merged
    return _once(links, wanted, source, directed=False)


def _once(links: Links, wanted: Wanted, source: Source, *, directed: bool) -> Links:
    keys = _keys(links, directed=directed)
    if wanted.repeats == "sum" and wanted.weight:
        links = replace(links, weights=np.nan_to_num(links.weights, nan=1))
    if _are_distinct(keys):
        return links
    if wanted.repeats is None and (unequal := _unequal(links, keys)).any():
        near, far = _first(links, unequal)
        raise ReadingError(
            f"{source.name} lists {near} to {far} more than once, with different weights",
            Cure("say how they combine", "repeats", "sum"),
            Cure("leave the weights out", "weight", "none"),
            choices=NETWORK_OPTIONS["repeats"].choices,
        )
    merged = _merged(links, wanted.repeats or "first", directed=directed)
    repeated = f"{len(keys) - len(merged.ends):,} repeated links"
    if wanted.repeats is None:
        source.record.note(f"{repeated} count once.")
    else:
        source.record.facts["repeats"] = f"{repeated} combined by {wanted.repeats}"
    return merged


def _keys(links: Links, *, directed: bool) -> np.ndarray:
    near, far = links.ends.astype(np.int64).T
    return near << 32 | far if directed else np.minimum(near, far) << 32 | np.maximum(near, far)


def _are_distinct(keys: np.ndarray) -> bool:
    return bool(np.diff(np.sort(keys)).all())


def _unequal(links: Links, keys: np.ndarray) -> np.ndarray:
    return links.weights < pd.Series(links.weights).groupby(keys, sort=False).transform("max").to_numpy()


def _mirrored(links: Links) -> bool:
    """Whether each of these distinct arcs has an arc back of the same weight."""
    there = _keys(links, directed=True)
    back = pd.Index(there).get_indexer((there & 0xFFFFFFFF) << 32 | there >> 32)
    return bool((back >= 0).all()) and np.array_equal(links.weights, links.weights[back], equal_nan=True)


def _merged(links: Links, how: str, *, directed: bool) -> Links:
    keys = pd.Series(_keys(links, directed=directed))
    weights = pd.Series(links.weights).groupby(keys, sort=False).agg(how).to_numpy()
    firsts = ~keys.duplicated().to_numpy()
    return replace(links, ends=links.ends[firsts], weights=np.where(np.isnan(links.weights[firsts]), np.nan, weights))


def _first(links: Links, among: np.ndarray) -> list[Any]:
    return [links.nodes[end] for end in links.ends[among.argmax()]]


def _graph(links: Links, graph: nx.Graph, weighted: bool) -> nx.Graph:
    graph.add_nodes_from(zip(links.nodes, links.attributes, strict=True) if links.attributes else links.nodes)
    nears, fars = np.fromiter(links.nodes, object)[links.ends.T].tolist()
    if weighted:
        graph.add_weighted_edges_from(zip(nears, fars, links.weights.tolist(), strict=True))
    else:
        graph.add_edges_from(zip(nears, fars, strict=True))
    return graph
