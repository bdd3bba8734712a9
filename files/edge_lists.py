"""Edge lists, bare or as tables with a header, and the files that only look like one."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.files import values
from tipwatch.files.cells import TEXT, Cells, read_cells, suffix
from tipwatch.files.layout import find_header, spread, without_repeats
from tipwatch.files.links import INTEGER, Links, as_labels
from tipwatch.files.tables import PARQUET, read_parquet

SOURCE = re.compile(r"(source|src|from|start|tail|origin|sender|ego)(node)?(id|name|label)?")
TARGET = re.compile(r"(target|tgt|dst|dest|destination|to|end|head|receiver|alter)(node)?(id|name|label)?")
NUMBERED = re.compile(r"(node|vertex|id|name|actor|person|agent|user|v)(id)?[12ab]")
WEIGHT = re.compile(r"weights?|w|value|strength|sign|counts?|freq(uency)?|ties?|interactions|connected|linked")
# How the KONECT and SNAP collections say so.
DIRECTED = re.compile(r"asym\b|Directed\b")
AS_EDGE_LIST = "save it as an edge list, with one link a line"


def read_edge_list(path: Path, *, header: bool | None, sheet: str | None, encoding: str | None) -> Links:
    """The links of a table, as they are listed. They are arcs only if a Type column or a comment says so."""
    names: list[str] | None
    directed = False
    if suffix(path) in PARQUET:
        table = read_parquet(path)
        rows, names = table.astype(TEXT).fillna(""), list(table)
    else:
        cells = read_cells(path, sheet=sheet, encoding=encoding, comma_numbers=False)
        if any(re.match(r"bip\b", comment) for comment in cells.comments):
            raise InputError(f"{path.name} is a bipartite list, whose two sides reuse numbers; give each node its own.")
        directed = any(map(DIRECTED.match, cells.comments))
        _refuse_matrix(cells.rows, path)
        rows, names = _split_header(cells, header)
        if names is None:
            rows = _bare_links(rows, cells, path)
    plain = [values.squashed(name) for name in names or ()]
    if rows.shape[1] < 2 or rows.empty or _position(plain, WEIGHT) in (ends := _end_columns(rows, plain, path)):
        raise InputError(f"{path.name} lists no links; give two nodes on each line.")
    nodes, pairs = _numbered(rows.iloc[:, ends])
    if alike := values.lookalikes(nodes):
        message = f"In {path.name}, {alike[0]!r} and {alike[1]!r} are two nodes; if they are one, spell them alike."
        warnings.warn(message, stacklevel=4)
    arcs = np.full(len(rows), directed)
    if "type" in plain:
        arcs |= (rows.iloc[:, plain.index("type")].str.lower() == "directed").to_numpy(bool)
    return Links(nodes, pairs, _weights(rows, 2 if names is None else _position(plain, WEIGHT)), arcs)


def _end_columns(rows: pd.DataFrame, names: list[str], path: Path) -> list[int]:
    """The columns that are named like a link's ends, or else the first two."""
    if len(named := _named_ends(names)) == 2:
        return named
    if len(names) > 2 and not names[0]:
        return [1, 2]  # after the index that pandas and R write
    if rows.shape[1] > 2 and _position(names, WEIGHT) != 2:
        first, second, third = (set(rows.iloc[:, column].unique().tolist()) for column in range(3))
        early, late = len(first & second) / len(first | second), len(second & third) / len(second | third)
        if late > max(0.25, early if len(first) == len(rows) else 2 * early):
            raise InputError(
                f"In {path.name} the second and third columns share more labels than the first two, so the first may "
                "be a time or a row number; name the two columns of nodes source and target in a header."
            )
    return [0, 1]


def _numbered(pairs: pd.DataFrame) -> tuple[list[Any], np.ndarray]:
    """The nodes in order of appearance, and each link's ends as positions among them."""
    ends = pd.concat([pairs.iloc[:, 0], pairs.iloc[:, 1]]).iloc[np.arange(2 * len(pairs)).reshape(2, -1).T.ravel()]
    codes, spellings = pd.factorize(ends)
    text = pd.Series(spellings)
    # NA may be a name among names, but not among numbers, and a spreadsheet's error never is.
    absent = values.is_missing(text)
    if not text[~absent].str.fullmatch(INTEGER).all():
        absent &= (text == "") | text.str.startswith("#")
    if absent.any():
        line = ends.index[absent.to_numpy(bool)[codes].argmax()]
        raise InputError(f"Line {line} does not name two nodes; give both ends of every link.")
    merged, nodes = pd.factorize(np.array(as_labels(text), object))  # 7 and 7.0 are one node
    return nodes.tolist(), merged[codes].reshape(-1, 2)


def _position(names: list[str], pattern: re.Pattern[str]) -> int | None:
    return next((position for position, name in enumerate(names) if pattern.fullmatch(name)), None)


def _named_ends(names: list[str]) -> list[int]:
    source, target = _position(names, SOURCE), _position(names, TARGET)
    if source is not None and target is not None:
        return [source, target]
    return [position for position, name in enumerate(names) if NUMBERED.fullmatch(name)][:2]


def _names_ends(row: pd.Series) -> bool:
    return len(_named_ends([values.squashed(cell) for cell in row])) == 2


def _split_header(cells: Cells, header: bool | None) -> tuple[pd.DataFrame, list[str] | None]:
    """The rows of links, and the header if there is one. A row is a link if either of its ends is met again."""
    rows = cells.rows
    if rows.shape[1] < 2:
        return rows, None
    top = rows.iloc[:50]
    full = int(np.argmax((top.iloc[:, 1] != "").to_numpy(bool)))
    if header is False:
        return rows.iloc[full:], None
    every_end = pd.concat([rows.iloc[:, 0], rows.iloc[:, 1]])
    recurring = every_end[every_end.isin(top.iloc[:, :2].to_numpy(object).ravel())].value_counts() > 1
    linked = top.iloc[:, :2].apply(lambda ends: ends.map(recurring) & (ends != "")).any(axis=1).to_numpy(bool)
    for position in range(min(len(top), np.argmax(linked) + 1 if linked.any() else len(top))):
        row = top.iloc[position]
        if _names_ends(row) and not (linked[position] and NUMBERED.fullmatch(values.squashed(row.iloc[0]))):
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
    inner = pd.Series(rows.iloc[1:, 1:].to_numpy(object).ravel(), dtype=TEXT)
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
    widths = pd.Series((rows != "").to_numpy(bool).sum(axis=1), rows.index)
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


def _weights(rows: pd.DataFrame, position: int | None) -> np.ndarray:
    if position is None or position >= rows.shape[1] or not values.is_number(rows.iloc[:, position]).any():
        return np.full(len(rows), np.nan)
    text = rows.iloc[:, position].rename("weight")
    # Only a weight's sign matters here, so an ambiguous comma needs no question.
    return values.to_numbers(text, decimal=values.decimal_mark([text]) or ".", usual=None, delimiter=None).to_numpy()
