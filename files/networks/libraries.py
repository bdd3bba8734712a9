"""The formats that networkx and SciPy read: GML, GraphML, GEXF and Matrix Market."""

import io
import re
from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.files.networks.links import Links, Wanted, check_nodes, named
from tipwatch.files.refusals import choose, listed, parsing
from tipwatch.files.source.opening import Source

# Outside quotes: networkx would read 1e-05 as the number 1 and an attribute e.
BARE_EXPONENT = re.compile(r'("[^"]*")|(?<![\w.])(?<![eE][-+])(\d+)(?=[eE][-+]?\d+\b)')
# networkx takes a key's default only if the key is for edges alone.
KEY_FOR_ALL = re.compile(r"""(<key\b[^>]*?)\sfor=["']all["']|(?=<key\b(?![^>]*\sfor=))(<key)""")
BOOKKEEPING = {"id", "key", "label", "networkx_key", "source", "target"}


def read_matrix_market(source: Source, _: Wanted) -> Links:
    """Nodes are numbered from 1, as in the file."""
    from scipy import sparse
    from scipy.io import mminfo, mmread

    # Network Repository writes one percent sign, where the standard has two.
    content = f"%%MatrixMarket{source.text.lstrip().lstrip('%')[len('MatrixMarket') :].rstrip()}\n".encode()
    with parsing(source.name, "Matrix Market"):
        rows, columns, entries, _, field, symmetry = mminfo(io.BytesIO(content))
        if rows != columns or field == "complex":
            raise InputError(
                f"{source.name} holds a {field} {rows} × {columns} matrix; a network needs a real, square one."
            )
        check_nodes(rows, source.name)
        if entries > len(content):
            raise ValueError("it has fewer entries than it announces")
        matrix = sparse.coo_array(mmread(io.BytesIO(content), spmatrix=False))
    # The other half of a symmetric matrix is a copy, and that of a skew-symmetric one is negative.
    kept = (matrix.row >= matrix.col) | (symmetry != "symmetric")
    ends = np.column_stack([matrix.row, matrix.col])[kept]
    weights = np.full(len(ends), np.nan) if field == "pattern" else matrix.data[kept].astype(float)
    return Links(range(1, rows + 1), ends, weights, symmetry == "general")


def read_graphml(source: Source, wanted: Wanted) -> Links:
    """Nodes are named by their ids."""
    with parsing(source.name, "GraphML"):
        graph = nx.read_graphml(_xml(source, KEY_FOR_ALL.sub(r'\1\2 for="edge"', source.text)))
    return _links(graph, list(graph), source, wanted)


def read_gexf(source: Source, wanted: Wanted) -> Links:
    """Nodes are named by their ids."""
    with parsing(source.name, "GEXF"):
        graph = nx.read_gexf(_xml(source, source.text))
    return _links(graph, list(graph), source, wanted)


def read_gml(source: Source, wanted: Wanted) -> Links:
    """Nodes are named by their labels, if each has its own."""
    text = BARE_EXPONENT.sub(lambda found: found[1] or f"{found[2]}.0", source.text)
    # networkx refuses a repeated link unless the file calls itself a multigraph, and any letter outside ASCII.
    if not re.search(r"\bmultigraph\s+1", text):
        text = re.sub(r"\bmultigraph\s+0", "", text)
        text = re.sub(r"(?m)^\s*graph\s*\[", "graph [ multigraph 1 ", text, count=1)
    with parsing(source.name, "GML"):
        graph = nx.parse_gml(text.encode("ascii", "xmlcharrefreplace").decode(), label=None)
    return _links(graph, [label for _, label in graph.nodes(data="label")], source, wanted)


def _xml(source: Source, text: str) -> io.BytesIO:
    if "<!ENTITY" in source.text or len(re.findall(r"<(?:\w+:)?graph[\s>]", source.text)) > 1:
        raise InputError(f"{source.name} holds several graphs, nested graphs or XML entities; save one plain graph.")
    return io.BytesIO(re.sub(r"^\s*<\?xml.*?\?>", "", text).encode())


def _links(graph: nx.Graph, labels: Sequence[Any], source: Source, wanted: Wanted) -> Links:
    position, edges = {node: at for at, node in enumerate(graph)}, list(graph.edges(data=True))
    ends = np.array([(position[near], position[far]) for near, far, _ in edges], int).reshape(-1, 2)
    defaults = graph.graph.get("edge_default") or {}
    attributes = pd.DataFrame([defaults | given for *_, given in edges], dtype=object)
    weights = np.full(len(edges), np.nan)
    if (name := _weight_attribute(attributes, source, wanted)) is not None:
        weights = pd.to_numeric(attributes[name], errors="coerce").to_numpy(float)
        if wanted.weight and len(wrong := attributes[name][np.isnan(weights)].dropna()):
            raise InputError(f"In {source.name}, a link's {name} is {wrong.iloc[0]!r}; give plain numbers as weights.")
        if wanted.weight:
            source.record.facts["weight"] = f"weights from {name!r}"
    return Links(named(list(graph), labels), ends, weights, graph.is_directed(), list(graph.nodes.values()))


def _weight_attribute(attributes: pd.DataFrame, source: Source, wanted: Wanted) -> str | None:
    names = [name for name in attributes if name not in BOOKKEEPING]
    numeric = [name for name in names if pd.to_numeric(attributes[name].astype(str), errors="coerce").notna().any()]
    source.record.weights = numeric
    asked = (wanted.weight.lower(),) if isinstance(wanted.weight, str) else ("weight", "value")
    found = [name for spelt in asked for name in sorted(names, reverse=True) if name.lower() == spelt]
    found = [name for name in found if name in numeric or name.lower() != "value"]
    if not found and isinstance(wanted.weight, str):
        raise choose(f"No link of {source.name} has a {wanted.weight!r}; there are", "weight", numeric or ["none"])
    if numeric and wanted.weight and not found:
        source.record.note(
            f"The links are unweighted; if {listed(numeric)} holds their weights, name it as the weight."
        )
    return found[0] if found else None
