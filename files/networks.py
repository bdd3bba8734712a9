"""Reading a network file."""

import io
import re
from pathlib import Path

import networkx as nx
import numpy as np

from tipwatch.core.errors import InputError
from tipwatch.files.cells import SPREADSHEETS, UNREADABLE, existing, read_text, reading, split_fields, suffix
from tipwatch.files.edge_lists import AS_EDGE_LIST, read_edge_list
from tipwatch.files.links import Links, collector_paused, named
from tipwatch.files.tables import PARQUET

MOST_NODES = 10_000_000
REFUSED = {
    **dict.fromkeys((".adjlist", ".adj"), "an adjacency list"),
    **dict.fromkeys((".dot", ".gv"), "a Graphviz file"),
    **dict.fromkeys((".graph", ".metis"), "a METIS adjacency list"),
    **dict.fromkeys((".g6", ".s6"), "a graph6 file"),
    ".dl": "a UCINET DL file",
    ".gdf": "a GDF file",
    ".sif": "a Cytoscape SIF file",
    ".tgf": "a TGF file",
    ".json": "a JSON file",
}


def read_network(
    path: str | Path,
    *,
    undirected: bool = False,
    header: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> nx.Graph:
    """An undirected graph from an edge list, a table of links, GML, GraphML, GEXF, Pajek or Matrix Market.

    Nodes keep the file's labels, as integers if all are plain integers and as text otherwise. A link that is listed
    twice counts once. Weights and self-loops are kept, though the models use neither.

    Args:
        path: The file, gzipped or not. Its format is told from its first lines.
        undirected: Accept a directed network, taking each arc as a link. Otherwise one-way arcs are refused.
        header: Whether a table of links starts with a header, where the file does not show it.
        sheet: The workbook's sheet, if several hold data.
        encoding: The text's encoding, if not UTF-8.
    """
    path = existing(path)
    with collector_paused():
        return _read_links(path, header, sheet, encoding).graph(path.name, undirected=undirected)


def _read_links(path: Path, header: bool | None, sheet: str | None, encoding: str | None) -> Links:
    if suffix(path) in REFUSED:
        raise InputError(
            f"{path.name} is {REFUSED[suffix(path)]}, which is not read here; {AS_EDGE_LIST}, or as GraphML."
        )
    text = "" if suffix(path) in (*SPREADSHEETS, *PARQUET, *UNREADABLE) else read_text(path, encoding)
    start = re.sub(r"(?m)^\s*[#%].*", "", text[:100_000]).lstrip()
    if re.match(r"(?i)\s*%%matrixmarket", text):
        return _matrix_market(text, path)
    if start.startswith("<") and re.search(r"<(\w+:)?(graphml|gexf)\b", start):
        return _xml(text, path)
    if re.match(r"(?i)\*(network|vertices)\b", start) or suffix(path) == ".paj":
        return _pajek(text, path)
    if re.search(r"(?m)^\s*graph\s*\[", start) or suffix(path) == ".gml":
        return _gml(text, path)
    if suffix(path) in (".mtx", ".graphml", ".gexf", ".xml"):
        raise InputError(f"{path.name} lacks the first line that a {suffix(path)} file must have; save it again.")
    return read_edge_list(path, header=header, sheet=sheet, encoding=encoding)


def _matrix_market(text: str, path: Path) -> Links:
    from scipy import sparse
    from scipy.io import mminfo, mmread

    content = text.lstrip().encode()
    with reading(path, "Matrix Market"):
        rows, columns, entries, _, field, symmetry = mminfo(io.BytesIO(content))
        if rows != columns or field == "complex":
            raise InputError(
                f"{path.name} holds a {field} {rows} × {columns} matrix; a network needs a real, square one."
            )
        _check_nodes(rows, path)
        if entries > len(content):
            raise ValueError("it has fewer entries than it announces")
        matrix = sparse.coo_array(mmread(io.BytesIO(content), spmatrix=False))
    directed = symmetry == "general"
    # The other half of a symmetric matrix is a copy, and that of a skew-symmetric one is negative.
    listed = (matrix.row >= matrix.col) | (symmetry != "symmetric")
    ends = np.column_stack([matrix.row, matrix.col]).astype(np.int64)[listed]
    weights = np.full(len(ends), np.nan) if field == "pattern" else matrix.data[listed].astype(float)
    return Links(range(1, rows + 1), ends, weights, np.full(len(ends), directed))


def _xml(text: str, path: Path) -> Links:
    if "<!ENTITY" in text or len(re.findall(r"<(?:\w+:)?graph[\s>]", text)) > 1:
        raise InputError(f"{path.name} holds several graphs, nested graphs or XML entities; save one plain graph.")
    content = io.BytesIO(re.sub(r"^\s*<\?xml.*?\?>", "", text).encode())
    with reading(path, "GraphML or GEXF"):
        graph = nx.read_gexf(content) if "<gexf" in text[:100_000] else nx.read_graphml(content)
    return Links.of_graph(graph, list(graph))


def _gml(text: str, path: Path) -> Links:
    # networkx refuses a repeated link unless the file calls itself a multigraph, and any letter outside ASCII.
    if not re.search(r"\bmultigraph\s+1", text):
        text = re.sub(r"\bmultigraph\s+0", "", text)
        text = re.sub(r"(?m)^\s*graph\s*\[", "graph [ multigraph 1 ", text, count=1)
    with reading(path, "GML"):
        graph = nx.parse_gml(text.encode("ascii", "xmlcharrefreplace").decode(), label=None)
    return Links.of_graph(graph, [label for _, label in graph.nodes(data="label")])


def _pajek(text: str, path: Path) -> Links:
    """Sections are split here because networkx reads *Edges after *Arcs as arcs, and merges nodes that share a name."""
    ids, labels, links, section = range(0), {}, [], ""
    for number, line in enumerate(text.split("\n"), start=1):
        fields = split_fields(line, " ")
        if not fields or fields[0].startswith(("%", "#")):
            continue
        if fields[0].startswith("*"):
            section = fields[0].lower()
            if section not in ("*network", "*vertices", "*arcs", "*edges") or (section == "*vertices" and ids):
                raise InputError(
                    f"{path.name} has a Pajek {fields[0]} section (line {number}), which is not read here; "
                    "save one network, with its links under *Edges."
                )
            if section == "*vertices":
                with reading(path, f"Pajek, at line {number}"):
                    ids = range(1, _check_nodes(int(fields[1]), path) + 1)
            continue
        try:
            if section == "*vertices":
                labels[ids.index(int(fields[0]))] = fields[min(1, len(fields) - 1)]
            else:
                weight = float(fields[2]) if len(fields) > 2 and not fields[2].isalpha() else np.nan
                links.append((ids.index(int(fields[0])), ids.index(int(fields[1])), weight, section == "*arcs"))
        except ValueError, IndexError:
            raise InputError(
                f"Cannot read line {number} of {path.name} as Pajek; give nodes by their numbers, from 1 to the "
                f"{len(ids):,} that *Vertices announces, and then any weight as a number."
            ) from None
    table, nodes = np.array(links).reshape(-1, 4), named(ids, [labels.get(node) for node in range(len(ids))])
    return Links(nodes, table[:, :2].astype(np.int64), table[:, 2], table[:, 3] == 1)


def _check_nodes(nodes: int, path: Path) -> int:
    if nodes > MOST_NODES:
        raise InputError(f"{path.name} announces {nodes:,} nodes; give a network of at most {MOST_NODES:,}.")
    return nodes
