"""Reading a network file."""

import io
import re
import warnings
from pathlib import Path

import networkx as nx
import numpy as np

from tipwatch.core.errors import InputError
from tipwatch.files.cells import SPREADSHEETS, UNREADABLE, existing, read_text, reading, suffix
from tipwatch.files.edge_lists import AS_EDGE_LIST, as_labels, read_edge_list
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
    if suffix(path) in REFUSED:
        raise InputError(
            f"{path.name} is {REFUSED[suffix(path)]}, which is not read here; {AS_EDGE_LIST}, or as GraphML."
        )
    text = "" if suffix(path) in (*SPREADSHEETS, *PARQUET, *UNREADABLE) else read_text(path, encoding)
    start = re.sub(r"(?m)^\s*[#%].*", "", text[:100_000]).lstrip()
    if text.lstrip().lower().startswith("%%matrixmarket"):
        graph = _matrix_market(text, path)
    elif start.startswith("<") and re.search(r"<(\w+:)?(graphml|gexf)\b", start):
        graph = _xml(text, path)
    elif re.match(r"(?i)\*(network|vertices)\b", start) or suffix(path) == ".paj":
        graph = _pajek(text, path)
    elif re.search(r"(?m)^\s*graph\s*\[", start) or suffix(path) == ".gml":
        graph = _gml(text, path)
    elif suffix(path) in (".mtx", ".graphml", ".gexf", ".xml"):
        raise InputError(f"{path.name} lacks the first line that a {suffix(path)} file must have; save it again.")
    else:
        graph = read_edge_list(path, header=header, sheet=sheet, encoding=encoding)
    return _simplify(graph, path, undirected)


def _matrix_market(text: str, path: Path) -> nx.Graph:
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
    graph = nx.from_scipy_sparse_array(matrix, create_using=nx.DiGraph if symmetry == "general" else nx.Graph)
    if field == "pattern":
        for *_, attributes in graph.edges(data=True):
            attributes.clear()
    return nx.relabel_nodes(graph, lambda node: node + 1)


def _xml(text: str, path: Path) -> nx.Graph:
    if "<!ENTITY" in text or len(re.findall(r"<(?:\w+:)?graph[\s>]", text)) > 1:
        raise InputError(f"{path.name} holds several graphs, nested graphs or XML entities; save one plain graph.")
    content = io.BytesIO(re.sub(r"^\s*<\?xml.*?\?>", "", text).encode())
    with reading(path, "GraphML or GEXF"):
        graph = nx.read_gexf(content) if "<gexf" in text[:100_000] else nx.read_graphml(content)
    return _relabel(graph, list(graph))


def _gml(text: str, path: Path) -> nx.Graph:
    # networkx refuses a repeated link unless the file calls itself a multigraph, and any letter outside ASCII.
    if not re.search(r"\bmultigraph\s+1", text):
        text = re.sub(r"\bmultigraph\s+0", "", text)
        text = re.sub(r"(?m)^\s*graph\s*\[", "graph [ multigraph 1 ", text, count=1)
    with reading(path, "GML"):
        graph = nx.parse_gml(text.encode("ascii", "xmlcharrefreplace").decode(), label=None)
    return _relabel(graph, [label for _, label in graph.nodes(data="label")])


def _pajek(text: str, path: Path) -> nx.Graph:
    """Sections are split here because networkx reads *Edges after *Arcs as arcs, and merges nodes that share a name."""
    graph, labels, section = nx.MultiDiGraph(), {}, ""
    for number, line in enumerate(text.split("\n"), start=1):
        fields = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]
        if not fields or fields[0].startswith(("%", "#")):
            continue
        with reading(path, f"Pajek, at line {number}"):
            if fields[0].startswith("*"):
                section = fields[0].lower()
                if section not in ("*network", "*vertices", "*arcs", "*edges") or (section == "*vertices" and graph):
                    raise InputError(
                        f"{path.name} has a Pajek {fields[0]} section (line {number}), which is not read here; "
                        "save one network, with its links under *Edges."
                    )
                if section == "*vertices":
                    graph.add_nodes_from(range(1, _check_nodes(int(fields[1]), path) + 1))
                continue
            ends = [int(field) for field in fields[: 1 if section == "*vertices" else 2]]
            if not all(end in graph for end in ends):
                raise ValueError(f"*Vertices announces only {len(graph)} nodes")
            if section == "*vertices":
                labels[ends[0]] = fields[min(1, len(fields) - 1)]
            else:
                weight = {"weight": float(fields[2])} if len(fields) > 2 and not fields[2].isalpha() else {}
                graph.add_edge(ends[0], ends[1], **weight)
                if section == "*edges" and ends[0] != ends[1]:
                    graph.add_edge(ends[1], ends[0], **weight)
    return _relabel(graph, [labels.get(node) for node in graph])


def _check_nodes(nodes: int, path: Path) -> int:
    if nodes > MOST_NODES:
        raise InputError(f"{path.name} announces {nodes:,} nodes; give a network of at most {MOST_NODES:,}.")
    return nodes


def _relabel(graph: nx.Graph, labels: list[object]) -> nx.Graph:
    """Name the nodes by their labels, unless some lack one or share one."""
    names = as_labels(np.array(list(map(str, labels)), dtype=object))
    if None in labels or len(set(names)) < len(names):
        return graph
    return nx.relabel_nodes(graph, dict(zip(graph, names, strict=True)))


def _simplify(graph: nx.Graph, path: Path, undirected: bool) -> nx.Graph:
    simple = nx.Graph()
    simple.add_nodes_from(graph.nodes(data=True))
    absent = 0
    for near, far, attributes in graph.edges(data=True):
        weight = attributes.get("weight", attributes.get("value", 1))
        if isinstance(weight, int | float | np.number) and weight < 0:
            raise InputError(
                f"{path.name} has negative weights ({near} to {far}), and every link would count as a partnership; "
                "keep only the links that are one."
            )
        if weight == 0:
            absent += 1
        elif graph.is_directed() and not undirected and not graph.has_edge(far, near):
            raise InputError(
                f"{path.name} is a directed network ({near} points to {far}, but not back), and play needs mutual "
                "links; to take each arc as a link, read it as undirected (undirected=True, or --undirected)."
            )
        else:
            simple.add_edge(near, far, **({"weight": weight} if {"weight", "value"} & attributes.keys() else {}))
    links = simple.number_of_edges()
    if not links:
        raise InputError(f"{path.name} lists no links; give a network with at least one.")
    if absent:
        warnings.warn(f"In {path.name}, {absent:,} links of weight 0 were left out.", stacklevel=3)
    listed = graph.number_of_edges() - absent
    both_ways = 2 * links - nx.number_of_selfloops(simple)
    if listed > (both_ways if graph.is_directed() else links):
        warnings.warn(f"In {path.name}, {listed - links:,} repeated links count once.", stacklevel=3)
    return simple
