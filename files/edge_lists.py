"""Edge lists, bare or as tables with a header, and the files that only look like one."""

import re
import unicodedata
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.files import values
from tipwatch.files.cells import Cells, read_cells, suffix
from tipwatch.files.layout import find_header, spread, without_repeats
from tipwatch.files.tables import PARQUET, read_parquet

SOURCE = re.compile(r"(source|src|from|start|tail|origin|sender|ego)(node)?(id|name|label)?")
TARGET = re.compile(r"(target|tgt|dst|dest|destination|to|end|head|receiver|alter)(node)?(id|name|label)?")
NUMBERED = re.compile(r"(node|vertex|id|name|actor|person|agent|user|v)(id)?[12ab]")
WEIGHT = re.compile(r"weights?|w|value|strength|sign")
AS_EDGE_LIST = "save it as an edge list, with one link a line"


def read_edge_list(path: Path, *, header: bool | None, sheet: str | None, encoding: str | None) -> nx.MultiGraph:
    """The links of a table, as they are listed. The graph is directed only if a Type column says so."""
    names: list[str] | None
    if suffix(path) in PARQUET:
        table = read_parquet(path)
        rows, names = table.astype("string[pyarrow]").fillna(""), list(table)
    else:
        cells = read_cells(path, sheet=sheet, encoding=encoding, comma_numbers=False)
        if any(re.match(r"bip\b", comment) for comment in cells.comments):
            raise InputError(f"{path.name} is a bipartite list, whose two sides reuse numbers; give each node its own.")
        _refuse_matrix(cells.rows, path)
        rows, names = _split_header(cells, header)
        if names is None:
            rows = _bare_links(rows, cells, path)
    plain = ["".join(values.words(name)) for name in names or ()]
    named = [_position(plain, SOURCE), _position(plain, TARGET)]
    # An unnamed first column is the index that pandas and R write.
    ends = named if None not in named else [1, 2] if len(plain) > 2 and not plain[0] else [0, 1]
    if rows.shape[1] < 2 or rows.empty or _position(plain, WEIGHT) in ends:
        raise InputError(f"{path.name} lists no links; give two nodes on each line.")
    pairs = rows.iloc[:, ends]
    if (half := (pairs == "").any(axis=1)).any():
        raise InputError(f"Line {half.idxmax()} does not name two nodes; give both ends of every link.")

    kinds = rows.iloc[:, plain.index("type")].str.lower() if "type" in plain else pd.Series(dtype=str)
    graph = nx.MultiDiGraph() if (kinds == "directed").any() else nx.MultiGraph()
    labels = as_labels(pairs.to_numpy(object).ravel())
    _warn_of_lookalikes(labels, path)
    near, far = labels.reshape(-1, 2).T
    weights = _weights(rows, 2 if names is None else _position(plain, WEIGHT))
    if weights is None:
        graph.add_edges_from(zip(near, far, strict=True))
    else:
        graph.add_weighted_edges_from(zip(near, far, weights, strict=True))
    return graph


def as_labels(text: np.ndarray) -> np.ndarray:
    """Node labels: integers if all are written as plain integers, and otherwise the text, so 007 is not 7."""
    labels = pd.Series(text, dtype="string[pyarrow]")
    if labels.str.fullmatch(r"-?(?:0|[1-9]\d{0,17})(?:\.0+)?").all():
        return labels.str.replace(r"\.0+$", "", regex=True).astype(np.int64).to_numpy(object)
    return text


def _warn_of_lookalikes(labels: np.ndarray, path: Path) -> None:
    first_spelling: dict[str, str] = {}
    for label in pd.unique(labels) if isinstance(labels[0], str) else ():
        other = first_spelling.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if other != label:
            message = f"In {path.name}, {other!r} and {label!r} are two nodes; if they are one, spell them alike."
            warnings.warn(message, stacklevel=4)
            return


def _position(names: list[str], pattern: re.Pattern[str]) -> int | None:
    return next((position for position, name in enumerate(names) if pattern.fullmatch(name)), None)


def _names_ends(row: pd.Series) -> bool:
    plain = ["".join(values.words(cell)) for cell in row]
    known = _position(plain, SOURCE) is not None and _position(plain, TARGET) is not None
    return known or (len(plain) > 1 and all(NUMBERED.fullmatch(name) for name in plain[:2]))


def _split_header(cells: Cells, header: bool | None) -> tuple[pd.DataFrame, list[str] | None]:
    """The rows of links, and the header if there is one. A row is a link if either of its ends is met again."""
    rows = cells.rows
    if rows.shape[1] < 2:
        return rows, None
    top = rows.iloc[:50]
    full = int(np.argmax((top.iloc[:, 1] != "").to_numpy(bool)))
    if header is False:
        return rows.iloc[full:], None
    recurring = pd.concat([rows.iloc[:, 0], rows.iloc[:, 1]]).value_counts() > 1
    linked = top.iloc[:, :2].apply(lambda ends: ends.map(recurring) & (ends != "")).any(axis=1).to_numpy(bool)
    for position in range(min(len(top), np.argmax(linked) + 1 if linked.any() else len(top))):
        row = top.iloc[position]
        if _names_ends(row) and not (linked[position] and NUMBERED.fullmatch("".join(values.words(row.iloc[0])))):
            return without_repeats(rows.iloc[position + 1 :], row), list(row)
    if header:
        return rows.iloc[full + 1 :], list(rows.iloc[full])
    if linked[full] or len(rows) == 1:
        return rows.iloc[full:], None
    if any(values.is_number(column).mean() > 0.5 for _, column in spread(rows).items()):
        start, names = find_header(rows)
        if not linked[:start].any():
            return rows.iloc[start:], None if names is None or names.iloc[1] == "" else list(names)
    raise InputError(
        f"Line {rows.index[full]} ({', '.join(rows.iloc[full, :2])}) may be a header or a link; "
        "start the file with the header source,target."
    )


def _refuse_matrix(rows: pd.DataFrame, path: Path) -> None:
    height, width = rows.shape
    if width < 3 or abs(height - width) > 1 or _names_ends(rows.iloc[0]):
        return
    inner = pd.Series(rows.iloc[1:, 1:].to_numpy(object).ravel(), dtype="string[pyarrow]")
    if inner.isin(["0", "1", "0.0", "1.0"]).all() or (width > 3 and (values.is_number(inner) | (inner == "")).all()):
        raise InputError(f"{path.name} looks like an adjacency matrix; {AS_EDGE_LIST} under the header source,target.")


def _bare_links(rows: pd.DataFrame, cells: Cells, path: Path) -> pd.DataFrame:
    """Rows without a header, once it is sure that each is one link."""
    if rows.shape[1] > 2 and rows.iloc[:, 2].str.startswith("{").all():
        attributes = rows.iloc[:, 2].str.cat(rows.iloc[:, 3:], sep=" ")
        return rows.iloc[:, :2].assign(
            weight=attributes.str.extract(r"'weight': (?:[\w.]+\()?([-+.\de]+)")[0].fillna("")
        )
    if len(rows) > 4 and rows.shape[1] > 1:
        first, rest = list(rows.iloc[0]), rows.iloc[1:]
        nodes = str(pd.concat([rest.iloc[:, 0], rest.iloc[:, 1]]).nunique())
        if [cell for cell in first if cell] in ([nodes, str(len(rest))], [nodes, nodes, str(len(rest))]):
            warnings.warn(
                f"Line {rows.index[0]} was read as the numbers of nodes and links, not as a link.", stacklevel=4
            )
            rows = rest
    rows = rows.loc[:, (rows != "").any()]
    widths = (rows != "").sum(axis=1)
    uneven = widths != widths.mode().min()
    if rows.shape[1] > 2 and (uneven.any() or rows.shape[1] > 4 or _is_adjacency_list(rows)):
        line = uneven.idxmax()
        raise InputError(
            f"Line {line} has {widths[line]} fields, so {path.name} looks like an adjacency list, or has names with "
            f"spaces; {AS_EDGE_LIST}, separated by commas under the header source,target."
        )
    if cells.delimiter == " " and rows.shape[1] > 2 and (worded := ~values.is_number(rows.iloc[:, 2])).any():
        raise InputError(f"Line {worded.idxmax()} has more than two names; put names that have spaces in quotes.")
    return rows


def _is_adjacency_list(rows: pd.DataFrame) -> bool:
    if not rows.iloc[:, 0].is_unique:
        return False
    links = {(row[0], neighbour) for row in rows.to_numpy(object) for neighbour in row[1:]}
    return all((far, near) in links for near, far in links)


def _weights(rows: pd.DataFrame, position: int | None) -> pd.Series | None:
    if position is None or position >= rows.shape[1]:
        return None
    text = rows.iloc[:, position].rename("weight")
    if not values.is_number(text).any():
        return None
    # Only a weight's sign matters here, so an ambiguous comma needs no question.
    return values.to_numbers(text, decimal=values.decimal_mark([text]) or ".", usual=None, semicolons=False).fillna(1.0)
