"""Edge lists, bare or as tables with a header; and adjacency lists, which can look like one."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.core.series.names import squashed
from tipwatch.files.layouts.registry import parquet_table
from tipwatch.files.networks.edge_header import named_ends, split
from tipwatch.files.networks.edge_weights import WEIGHT, weights_of
from tipwatch.files.networks.links import INTEGER, Links, Wanted, as_labels
from tipwatch.files.refusals import Cure, ReadingError, counted, leave_out
from tipwatch.files.source.cells import Cells
from tipwatch.files.source.opening import Source
from tipwatch.files.tables.table import Table
from tipwatch.files.values.spellings import FULL_WIDTH, is_gap, is_value, lookalikes

# How the KONECT and SNAP collections say so.
DIRECTED = re.compile(r"\W*(asym|Directed)\b")
AS_ADJACENCY_LIST = Cure("read a node and its neighbours a line", "layout", "adjacency_list")


def read(source: Source, wanted: Wanted) -> Links:
    """The links of a table. They are arcs only if a Type column or a comment says so."""
    arcs: Any = None
    if source.is_parquet:
        table = parquet_table(source)
    else:
        comments = source.cells.comments.values()
        if any(re.match(r"\W*bip\b", comment) for comment in comments):
            raise InputError(
                f"{source.name} is a bipartite list, whose two sides reuse numbers; give each node its own."
            )
        arcs = any(map(DIRECTED.match, comments)) or None
        table = _table(source, wanted)
    source.record.table = table
    ends = _end_columns(table, wanted)
    nodes, pairs = _numbered(table.columns[ends].astype("str").fillna(""), source)
    for name in table.names:
        if (
            squashed(name) == "type"
            and (kinds := table.columns[name].astype("str").str.lower()).isin(["directed", "undirected"]).all()
        ):
            arcs, ends = (kinds == "directed").to_numpy(bool), [*ends, name]
    return Links(nodes, pairs, weights_of(table, ends, wanted), arcs)


def read_adjacency_list(source: Source, _: Wanted) -> Links:
    """A node and then its neighbours on each line."""
    rows = [row.filled for row in source.cells.rows()]
    labels = list(dict.fromkeys(label.removesuffix(":") for row in rows for label in row))
    position = {label: at for at, label in enumerate(labels)}
    ends = np.array([(position[row[0].removesuffix(":")], position[far]) for row in rows for far in row[1:]], int)
    return Links(as_labels(labels), ends.reshape(-1, 2), np.full(len(ends), np.nan), None)


def _table(source: Source, wanted: Wanted) -> Table:
    header, rows = split(source)
    if len(rows.columns) < 2:
        raise InputError(f"{source.name} lists no links; give two nodes on each line.")
    names = source.options.names or (header.cells if header else [])
    if len(rows.columns) > 2 and rows.head[0].cell(2).startswith("{") and not names:
        return _with_attributes(rows, source)
    if not names:
        rows = _without_sizes(rows, source)
        _check_bare(rows, source, wanted)
    elif (wrong := (rows.extents > len(names)) | ((rows.extents < len(names)) & (rows.delimiter == " "))).any():
        (row,) = rows[np.flatnonzero(wrong)[:1]].rows()
        cause = f"Line {row.line} has {counted(len(row.cells), 'field')} under {len(names)} names"
        if wrong.all() and len(row.cells) > len(names):
            as_weights = Cure("say that the last holds weights", "names", [*names, "weight"])
            raise ReadingError(cause, as_weights, Cure("that the first numbers the rows", "names", ["id", *names]))
        raise ReadingError(cause, Cure("put names that hold the delimiter in quotes"), leave_out(row.line))
    # A sheet's table may start in column B.
    used = [at for at in range(len(rows.columns)) if rows.head[0].cell(at) or (rows.column(at) != "").any()]
    return Table.of(rows.frame(used), [names[at] if names else "" for at in used], source, delimiter=rows.delimiter)


def _with_attributes(rows: Cells, source: Source) -> Table:
    """networkx writes each link's attributes as a dictionary."""
    text = rows.frame(range(len(rows.columns)))
    attributes = text[2].str.cat(text.iloc[:, 3:], sep=" ") if text.shape[1] > 3 else text[2]
    columns = {"source": text[0], "target": text[1]}
    for key in attributes.iloc[:1000].str.findall(r"'([^']+)': ").explode().dropna().unique():
        columns[key] = attributes.str.extract(rf"'{re.escape(key)}': (?:[\w.]+\()?([^,)}} ]+)")[0]
    if "weight" not in columns and attributes.str.contains("'weight'").any():
        columns["weight"] = attributes.str.extract(r"'weight': (?:[\w.]+\()?([^,)} ]+)")[0]
    # In networkx, a link without a weight has the weight 1.
    return Table(pd.DataFrame(columns).fillna({"weight": "1"}).fillna(""), source)


def _without_sizes(rows: Cells, source: Source) -> Cells:
    first, rest = rows.head[0].filled, rows[1:]
    if len(rows) > 4 and first[-1] == str(len(rest)) and len(rest.columns) > 1:
        nodes = str(pd.concat([rest.column(0), rest.column(1)]).nunique())
        if first[:-1] in ([nodes], [nodes, nodes]):
            source.record.note(f"Line {rows.lines[0]} was read as the numbers of nodes and links, not as a link.")
            return rest
    return rows


def _check_bare(rows: Cells, source: Source, wanted: Wanted) -> None:
    """Refuse rows without a header, unless it is sure that each is one link."""
    width, chosen = len(rows.head[0].filled), source.options.layout or wanted.ends
    uneven = rows.extents != np.median(rows.extents)
    if len(rows.columns) <= 2 or (rows.delimiter != " " and chosen):
        return
    if uneven.any() or (not chosen and (width > 4 or _is_adjacency_list(rows))):
        line = int(rows.lines[uneven.argmax()])
        raise ReadingError(
            f"Line {line} has {counted(rows.extents[uneven.argmax()], 'field')}, so {source.name} may be an adjacency "
            "list, or have names with spaces or links without weights",
            AS_ADJACENCY_LIST,
            Cure("give each line two nodes and perhaps a weight, with quotes around names that have spaces"),
            *[Cure("name the two columns of nodes", "ends", ["1", "2"])] * (not uneven.any()),
        )
    if rows.delimiter == " " and not chosen and (worded := [row for row in rows.head if not is_value(row.cells[2])]):
        cause = f"Line {worded[0].line} has more than two names"
        cures = Cure("put names that have spaces in quotes"), Cure("name the two columns of nodes", "ends", ["1", "2"])
        raise ReadingError(cause, *cures, AS_ADJACENCY_LIST)


def _is_adjacency_list(rows: Cells) -> bool:
    if len({row.cells[0] for row in rows.head}) < len(rows.head) or not rows.column(0).is_unique:
        return False
    links = {(row.cells[0], neighbour) for row in rows.rows() for neighbour in row.cells[1:]}
    return all((far, near) in links for near, far in links)


def _end_columns(table: Table, wanted: Wanted) -> list[str]:
    """The columns that are named like a link's ends, or else the first two."""
    names = table.names
    if wanted.ends:
        ends = [table.find(name, "ends") for name in wanted.ends]
    elif named := named_ends(names):
        ends = [names[at] for at in named]
    else:
        ends = names[1:3] if names[0] == "column 1" and len(names) > 2 else names[:2]  # after pandas' or R's index
        if ends == names[:2] and len(names) > 2 and not WEIGHT.fullmatch(squashed(names[2])):
            _check_first_is_a_node(table)
        if len(ends) == 2:
            _check_is_a_list(table, ends)
    if len(set(ends)) < 2 or table.columns.empty or (not wanted.ends and WEIGHT.fullmatch(squashed(ends[1]))):
        raise InputError(f"{table.source.name} lists no links; give two nodes on each line.")
    if table.has_header or wanted.ends:
        table.source.record.facts["ends"] = f"links from {ends[0]!r} to {ends[1]!r}"
    return ends


def _check_is_a_list(table: Table, ends: list[str]) -> None:
    """Columns that are only guessed to hold the nodes must look the part."""
    top = table.columns[ends].iloc[:100_000].astype("str")
    near, far = (set(column.unique().tolist()) for _, column in top.items())
    measured = any(column.iloc[:200].str.fullmatch(r"-?\d+[.,]\d*[1-9]\d*").mean() > 0.5 for _, column in top.items())
    # In a matrix of people by events, a column of names is followed by columns of few numbers.
    first = table.columns.iloc[:100_000, 0]
    labelled = table.kind(table.names[0]) == "text" and first.is_unique and len(table.names) > 3
    counts = labelled and all(table.kind(name) == "number" for name in table.names[1:])
    if measured or counts or (len(table.names) > 4 and len(near & far) < len(near | far) / 10):
        raise ReadingError(
            f"{table.source.name} is neither a square matrix nor plainly a list of links",
            Cure("name the two columns of nodes", "ends", ends),
            Cure("save an edge list under the header source,target"),
        )


def _check_first_is_a_node(table: Table) -> None:
    names, top = table.names, table.columns.iloc[:100_000]
    first, second, third = (set(top[name].unique().tolist()) for name in names[:3])
    early, late = len(first & second) / len(first | second), len(second & third) / len(second | third)
    if late > max(0.25, early if len(first) == len(top) else 2 * early):
        raise ReadingError(
            f"In {table.source.name} the second and third columns share more labels than the first two, so the first "
            "may be a time or a row number",
            Cure("say that the nodes are in those", "ends", names[1:3]),
            Cure("in the first two", "ends", names[:2]),
        )


def _numbered(pairs: pd.DataFrame, source: Source) -> tuple[list[Any], np.ndarray]:
    """The nodes in order of appearance, and each link's ends as positions among them."""
    codes, spellings = pd.factorize(pd.concat([pairs.iloc[:, 0], pairs.iloc[:, 1]], ignore_index=True))
    codes, order = pd.factorize(codes.reshape(2, -1).T.ravel())
    text = pd.Series(spellings[order])
    # NA may be a name among names, but not among numbers, and a spreadsheet's error never is.
    absent = is_gap(text)
    if absent.any() and not text[~absent].str.fullmatch(INTEGER).all():
        absent = absent & ((text == "") | text.str.startswith("#")).to_numpy(bool)
    if absent.any():
        line = pairs.index[absent[codes].argmax() // 2]
        raise ReadingError(f"Line {line} does not name two nodes", Cure("give both ends"), leave_out(line))
    text = text if text.str.isascii().all() else text.str.translate(FULL_WIDTH)
    merged, nodes = pd.factorize(np.array(as_labels(text), object))  # 7 and 7.0 are one node
    if isinstance(nodes[0], str) and (alike := lookalikes(nodes)):
        source.record.note(f"{alike[0]!r} and {alike[1]!r} are two nodes; if they are one, spell them alike.")
    return nodes.tolist(), merged[codes].reshape(-1, 2)
