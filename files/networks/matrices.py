"""Adjacency matrices in a table, with the nodes' names along the top, down the side, both or neither."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.core.series.names import squashed
from tipwatch.files.networks.edge_header import named_ends
from tipwatch.files.networks.links import Links, Wanted, as_labels
from tipwatch.files.refusals import Cure, ReadingError, listed
from tipwatch.files.source.cells import Cells, Row
from tipwatch.files.source.opening import Source
from tipwatch.files.tables.body import TOTAL
from tipwatch.files.values.numbers import to_numbers
from tipwatch.files.values.spellings import cell_kind, column_kind, is_value

AS_EDGE_LIST = Cure("say that each line is a link", "layout", "edge_list")
FEWEST_SURE = 5  # columns; fewer may be two nodes, a weight and a time
MOST_OTHER_ROWS = 30


class Grid(NamedTuple):
    """A matrix, whose numbers lie in `columns` of `rows`, both in the order of the nodes."""

    rows: Cells
    columns: Sequence[int]
    labels: Sequence[str] = ()
    on_both_sides: bool = False
    unused: Sequence[str] = ()  # other columns, such as totals


def recognises(source: Source) -> bool:
    """The rows have the columns' names, or the numbers make a square that cannot be a list of links."""
    grid = None if source.is_parquet else _grid(source)
    if grid is None or len(grid.columns) < 2:
        return False
    if grid.on_both_sides:
        return True
    inner = [[row.cell(at) for at in grid.columns] for row in grid.rows.head[:20]]
    # R calls the columns of a matrix V1, V2, V3.
    numbered = len({name.rstrip("0123456789") for name in grid.labels}) == 1
    if any(cell_kind(cell) == "text" for row in inner for cell in row) or (named_ends(grid.labels) and not numbered):
        return False
    if len(source.cells.columns) >= FEWEST_SURE:
        return True
    values = pd.DataFrame(inner).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    if len(grid.columns) > 2 and (not np.nan_to_num(values.diagonal()).any() or np.isin(values, (0, 1)).all()):
        return True
    if len(source.cells.columns) > 2 and np.array_equal(values, values.T, equal_nan=True):
        cause = f"{source.name} may be an adjacency matrix or a list of links"
        raise ReadingError(cause, Cure("say that it is a matrix", "layout", "matrix"), AS_EDGE_LIST)
    return False


def read(source: Source, wanted: Wanted) -> Links:
    """An empty cell is no link, and a matrix of which one half is empty is symmetric."""
    if (grid := _grid(source)) is None:
        raise ReadingError(f"{source.name} is not a square matrix, with a row and a column for each node", AS_EDGE_LIST)
    rows, size, facts = grid.rows, len(grid.rows), source.record.facts
    nodes = as_labels(grid.labels) if grid.labels else range(size)
    if len(set(nodes)) < size:
        raise InputError(f"{source.name} has two nodes called {max(nodes, key=nodes.count)!r}; give each its own name.")
    text = pd.concat([rows.column(at) for at in grid.columns]).rename("weight")
    text = text.mask(np.eye(size, dtype=bool).ravel() & text.isin(["x", "X"]).to_numpy(bool), "")
    flat = to_numbers(text, decimal=source.options.decimal, usual=None, delimiter=rows.delimiter)
    matrix = flat.mask(flat.isin(source.options.missing_numbers)).to_numpy().reshape(size, size).T
    triangles = np.triu_indices(size, 1), np.tril_indices(size, -1)
    empty = [np.isnan(matrix[triangle]).all() for triangle in triangles]
    # Among zeros, NA says that nobody knows whether there is a link.
    unknown = np.isnan(matrix) & ~np.eye(size, dtype=bool) & (matrix[~np.eye(size, dtype=bool)] == 0).any()
    for triangle in compress(triangles, empty):
        unknown[triangle] = False
    if unknown.any() and wanted.fill_weight is None:
        near, far = np.argwhere(unknown)[0]
        cause = f"Line {rows.lines[near]} does not say whether {nodes[near]} is linked to {nodes[far]}"
        raise ReadingError(cause, Cure("take gaps as no link", "fill_weight", 0), Cure("as links", "fill_weight", 1))
    half = any(empty) and not wanted.directed
    facts["lines"] = f"{size:,} rows from line {rows.lines.min()}" + ", of which one half is filled" * half
    if grid.unused:
        facts["unused"] = f"{listed(grid.unused, 4)} unused"
    return Links.of_matrix(nodes, np.where(unknown, wanted.fill_weight or 0, np.nan_to_num(matrix)), half=half)


def _grid(source: Source) -> Grid | None:
    cells, options = source.cells, source.options
    if len(cells) > len(cells.columns) + MOST_OTHER_ROWS:
        return None
    margin = next(at for at in range(len(cells.columns)) if (cells.column(at) != "").any())
    has_header = options.header not in (False, 0) and not options.names
    for at, row in enumerate(cells.head[: MOST_OTHER_ROWS * has_header]):
        if grid := _matched(row, cells[at + 1 :], margin, source.name):
            return grid
        if sum(map(is_value, row.cells)) > 1:
            break
    # A title and a footer fill one cell.
    wide = np.flatnonzero(cells.extents > margin + 1)
    body = cells[wide[0] : wide[-1] + 1] if len(wide) else cells
    size, width = len(body), len(body.columns) - margin
    side, first = body.column(margin).tolist(), body.head[0]
    if width == size and not options.header and column_kind(first.cells) != "text":
        return Grid(body, range(margin, margin + size), given if len(given := options.names or ()) == size else ())
    if width == size + 1 and len(set(side)) == size and column_kind(side) == "text":
        return Grid(body, range(margin + 1, margin + width), side) if column_kind(first.cells[1:]) != "text" else None
    counted = side[1:] in ([str(at + start) for at in range(size - 1)] for start in (0, 1))  # as by R and pandas
    if has_header and len(first.filled) == size - 1 and width == size - 1 + counted:
        return Grid(body[1:], range(margin + counted, margin + width), first.filled)
    return None


def _matched(header: Row, below: Cells, margin: int, name: str) -> Grid | None:
    """The rows and columns that have the same names."""
    if not len(below):
        return None
    side = below.column(margin).tolist()
    # R writes nothing above the row names, and between spaces nobody can.
    short = len(header.cells) < len(below.columns) and _key(header.cell(margin)) in map(_key, side)
    top = {margin + 1 + at: cell for at, cell in enumerate(header.cells[margin + (not short) :]) if cell}
    top_keys, side_keys = list(top.values()), side
    if not set(top_keys) >= {label for label in side if label}:
        loose = list(map(_key, top_keys)), list(map(_key, side))
        top_keys, side_keys = loose if len(set(loose[0])) == len(set(top_keys)) else (top_keys, side)
    column = {key: at for key, (at, cell) in zip(top_keys, top.items(), strict=True) if not _is_total(cell)}
    found = [at for at, key in enumerate(side_keys) if key in column]
    nodes = {side_keys[at] for at in found}
    # A number in the corner would make the line a link.
    cornered = short or not is_value(header.cell(margin)) or len(found) >= FEWEST_SURE
    if not cornered or len(nodes) < max(2, len(column) / 2, 0.8 * len(found)):
        return None
    rows = below[np.array(found)]
    if column_kind(cell for row in rows.head[:20] for cell in row.cells[margin + 1 :]) != "number":
        return None
    unused = [cell for key, cell in zip(top_keys, top.values(), strict=True) if key not in nodes]
    others = [row for row in below[np.delete(np.arange(len(below)), found)].rows() if any(map(is_value, row.cells[1:]))]
    strays = [row.cell(margin) for row in others if not _is_total(row.cell(margin))]
    strays += [cell for at, cell in top.items() if cell in unused and not _is_total(cell) and _is_like_a_node(rows, at)]
    if strays:
        raise InputError(
            f"In the matrix of {name}, {listed(strays)} has only a row or only a column; give its rows and columns "
            "the same names, or save an edge list."
        )
    return Grid(rows, [column[side_keys[at]] for at in found], [side[at] for at in found], True, unused)


def _key(label: str) -> str:
    """R turns "de Medici" into de.Medici above a column, and 7 into X7."""
    return squashed(label[1:] if label[:1] == "X" and label[1:2].isdecimal() else label) or label


def _is_total(label: str) -> bool:
    return bool(TOTAL.fullmatch(label)) or label.lower() in ("all", "degree")


def _is_like_a_node(rows: Cells, position: int) -> bool:
    cells = [row.cell(position) for row in rows.head]
    return column_kind(cells) == "number" and any(cell in ("0", "0.0") for cell in cells)
