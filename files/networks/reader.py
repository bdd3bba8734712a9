"""Reading a network file, in the layout that its first lines show."""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import networkx as nx

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.files.layouts.registry import layout_name
from tipwatch.files.networks import edge_lists, libraries, matrices, pajek, ucinet
from tipwatch.files.networks.building import build
from tipwatch.files.networks.links import Links, Wanted
from tipwatch.files.source.opening import Source
from tipwatch.files.source.options import Options, taken_from


class Format(NamedTuple):
    """A way to store a network, with the mark that its text starts with and the endings that only it has."""

    read: Callable[[Source, Wanted], Links]
    mark: str = "(?!)"
    endings: tuple[str, ...] = ()


FORMATS = {
    "matrix_market": Format(libraries.read_matrix_market, r"(?i)\s*%+MatrixMarket", (".mtx",)),
    "graphml": Format(libraries.read_graphml, r"(?s)\s*(?=<).*?<(\w+:)?graphml\b", (".graphml",)),
    "gexf": Format(libraries.read_gexf, r"(?s)\s*(?=<).*?<(\w+:)?gexf\b", (".gexf",)),
    "pajek": Format(pajek.read, r"(?i)(\s*[#%].*\n)*+\s*\*(network|vertices)\b", (".paj",)),
    "ucinet": Format(ucinet.read, r"(?i)\s*dl[\s,]+(n[mrc]?|format)\b", (".dl",)),
    "gml": Format(libraries.read_gml, r"(.*\n){0,50}?\s*graph\s*\[", (".gml",)),
    "matrix": Format(matrices.read),
    "adjacency_list": Format(edge_lists.read_adjacency_list, endings=(".adjlist",)),
    "edge_list": Format(edge_lists.read),
}
ENDINGS = {".net", ".edges", ".edgelist", *(ending for form in FORMATS.values() for ending in form.endings)}
REFUSED = {
    **dict.fromkeys((".dot", ".gv"), "a Graphviz file"),
    **dict.fromkeys((".graph", ".metis"), "a METIS adjacency list"),
    **dict.fromkeys((".g6", ".s6"), "a graph6 file"),
    **{f".{name.lower()}": f"a {name} file" for name in ("GDF", "SIF", "TGF")},
    ".xml": "neither GraphML nor GEXF",
    ".adj": "an adjacency list or matrix",
}


def read_network(
    path: str | Path,
    *,
    directed: bool = False,
    undirected: bool = False,
    ends: Sequence[str] | None = None,
    weight: str | bool | None = True,
    fill_weight: float | None = None,
    repeats: str | None = None,
    layout: str | None = None,
    member: str | None = None,
    sheet: str | None = None,
    table: int | str | None = None,
    header: int | None = None,
    names: Sequence[str] | None = None,
    skip: int | None = None,
    skip_lines: Iterable[int] | str | None = None,
    comment: str | None = None,
    delimiter: str | None = None,
    missing: Iterable[float | str] | float | str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> nx.Graph:
    """A network with its weights: a DiGraph if some arc has no equal arc back, and otherwise a Graph.

    Nodes keep the file's labels, as integers if all are plain integers and as text otherwise. A matrix without labels
    numbers them from 0. Self-loops are kept. Warnings say what was left out or merged, and `inspect` how it was read.

    Args:
        path: An edge list, a table of links, an adjacency matrix or list, GML, GraphML, GEXF, Pajek, UCINET DL or
            Matrix Market, perhaps zipped or gzipped. The options from `member` on are those of `read_table`.
        directed: Give a DiGraph. An edge list otherwise holds arcs only if a Type column, or a comment in the manner
            of SNAP or KONECT, says so.
        undirected: Give a Graph. Unless all arcs have equal arcs back, the weights of opposite arcs add up.
        ends: The two columns of nodes. By default they are named like source and target, or else are the first two
            after any unnamed index.
        weight: The column or attribute of weights, or None for none. By default it is named like weight, count or
            value, or is the third column of a list without a header.
        fill_weight: The weight of links that lack one; 0 leaves them out. In a table they are otherwise refused, and
            in other formats they weigh 1.
        repeats: How the weights of a repeated link combine: "sum", "mean", "max", "first" or "last". By default it
            counts once, and is refused if they differ.
        layout: One of `NETWORK_OPTIONS["layout"].choices`.

    Raises:
        ReadingError: If the file can be read in more than one way. It names the option that settles it.
    """
    options = {name: value for name, value in locals().items() if name != "path"}
    wanted = taken_from(options, Wanted)
    source = Source(path, Options(**options), ENDINGS)
    graph = read(source, wanted)
    for note in source.record.notes:
        warnings.warn(f"In {source.name}: {note}", stacklevel=2)
    return graph


def read(source: Source, wanted: Wanted) -> nx.Graph:
    """The graph, with how it was read in the source's record."""
    with source.refusing():
        name = source.options.layout and checks.choice("layout", layout_name(source.options.layout), FORMATS)
        if not name and source.suffix in REFUSED and not marked_format(source):
            raise InputError(f"{source.name} is {REFUSED[source.suffix]}; save it as an edge list or as GraphML.")
        name = (
            name
            or marked_format(source)
            or ("matrix" if not wanted.ends and matrices.recognises(source) else "edge_list")
        )
        source.record.layout = name
        return build(FORMATS[name].read(source, wanted), wanted, source)


def marked_format(source: Source) -> str | None:
    """The format that a file's first lines, or else its ending, show beyond doubt."""
    top = "\n".join(source.top_lines[source.options.skip :])
    marked = (name for name, form in FORMATS.items() if re.match(form.mark, top))
    return next(marked, None) or next((name for name, form in FORMATS.items() if source.suffix in form.endings), None)
