"""Adjacency matrices in a table, with the nodes' names along the top, down the side, both or neither."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.files.networks.edge_header import named_ends
from tipwatch.files.networks.links import Links, Wanted, as_labels
from tipwatch.files.refusals import Cure, ReadingError, listed
from tipwatch.files.source.cells import Cells, Row
from tipwatch.files.source.opening import Source
from tipwatch.files.values.numbers import to_numbers
from tipwatch.files.values.spellings import cell_error, cell_kind, is_value

AS_EDGE_LIST = Cure("say that each line is a link", "layout", "edge_list")
FEWEST_SURE = 5  # columns; fewer may be two nodes, a weight and a time


class Grid(NamedTuple):
    """The rows of a matrix, whose numbers fill `columns`, and its labels."""

    rows: Cells
    columns: range
    top: list[str] | None
    side: list[str] | None


def recognises(source: Source) -> bool:
    """The rows have the columns' names, or the numbers make a square that cannot be a list of links."""
    grid = None if source.is_parquet else _grid(source)
    if grid is None or len(grid.columns) < 2:
        return False
    inner = [[row.cell(at) for at in grid.columns] for row in grid.rows.head]
    kinds = [cell_kind(cell) for row in inner[:20] for cell in row]
    if grid.top and grid.side and sorted(grid.top) == sorted(grid.side):
        return kinds.count("number") > kinds.count("text")
    # pandas calls the columns of a matrix 0, 1, 2, and R calls them V1, V2, V3.
    numbered = len({name.rstrip("0123456789") for name in grid.top or ()}) == 1
    if "text" in kinds or (named_ends(grid.top or []) and not numbered):
        return False
    if len(source.cells.columns) >= FEWEST_SURE:
        return True
    values = pd.DataFrame(inner).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    hollow, symmetric = not np.nan_to_num(values.diagonal()).any(), np.array_equal(values, values.T, equal_nan=True)
    if len(grid.columns) > 2 and (hollow or np.isin(values, (0, 1)).all()):
        return True
    if len(source.cells.columns) > 2 and symmetric:
        cause = f"{source.name} may be an adjacency matrix or a list of links"
        raise ReadingError(cause, Cure("say that it is a matrix", "layout", "matrix"), AS_EDGE_LIST)
    return False


def read(source: Source, wanted: Wanted) -> Links:
    """An empty cell is no link, and a matrix of which one half is empty is symmetric."""
    if (grid := _grid(source)) is None:
        raise ReadingError(f"{source.name} is not a square matrix, with a row and a column for each node", AS_EDGE_LIST)
    rows, columns, top, side = grid
    text = pd.concat([rows.column(at) for at in columns]).rename("of the matrix")
    flat = to_numbers(text, decimal=source.options.decimal, usual=None, delimiter=rows.delimiter)
    matrix = flat.mask(flat.isin(source.options.missing_numbers)).to_numpy().reshape(len(rows), -1).T
    unknown = (np.isnan(matrix) & (text != "").to_numpy(bool).reshape(len(rows), -1).T).copy()
    labels = side or top
    if labels and len(set(as_labels(labels))) < len(labels):
        raise InputError(
            f"{source.name} has two nodes called {max(labels, key=labels.count)!r}; give each its own name."
        )
    if top and side and top != side:
        if strays := sorted(set(top) ^ set(side)):
            raise InputError(
                f"The rows and columns of {source.name} name different nodes ({listed(strays)}), as in a two-mode "
                "matrix; give both the same names, or save an edge list."
            )
        order = pd.Index(top).get_indexer(side)
        matrix, unknown = matrix[:, order], unknown[:, order]
    above, below = np.triu_indices(len(matrix), 1), np.tril_indices(len(matrix), -1)
    halves = [np.isnan(matrix[half]).all() for half in (above, below)]
    # Among zeros, NA off the diagonal says that nobody knows whether there is a link.
    np.fill_diagonal(unknown, False)
    for empty in compress((above, below), halves):
        unknown[empty] = False
    if unknown.any() and (matrix == 0).any() and wanted.fill_weight is None:
        cures = Cure("take it as no link", "fill_weight", 0), Cure("as a link", "fill_weight", 1)
        line = pd.Series(
            text.to_numpy().reshape(len(rows), -1).T[unknown], rows.lines[unknown.nonzero()[0]], name=text.name
        )
        raise cell_error(line, np.ones(1), "does not say whether there is a link", *cures)
    matrix = np.where(unknown, wanted.fill_weight or 0, np.nan_to_num(matrix))
    # Blanks in one half are how people write a symmetric matrix, unless blanks stand for 0 throughout.
    half = any(halves) and not wanted.directed
    source.record.facts["lines"] = f"{len(rows):,} rows from line {rows.lines[0]}" + ", one half of them filled" * half
    return Links.of_matrix(as_labels(labels) if labels else range(len(matrix)), matrix, half=half)


def _grid(source: Source) -> Grid | None:
    cells, options = source.cells, source.options
    if len(cells) > len(cells.columns) + 20:
        return None
    # A title and a footer fill one cell.
    wide = np.flatnonzero([len(row.filled) > 1 for row in cells.rows()])
    if not len(wide):
        return None
    for stop in dict.fromkeys((wide[-1] + 1, min(wide[-1] + 2, len(cells)))):
        for start in range(max(0, wide[0] - 1), min(wide[0] + 4, stop))[::-1] if options.header is None else wide[:1]:
            is_title = not any(is_value(cell) for row in cells.head[:start] for cell in row.cells)
            if is_title and (grid := _labelled(cells[start:stop], sure=True)):
                return grid
    if options.header in (False, 0):
        return _bare(cells[wide[0] : wide[-1] + 1], options.names)
    body = cells[wide[0] : wide[-1] + 1]
    return _bare(body, options.names) or _labelled(body, sure=False)


def _labelled(cells: Cells, *, sure: bool) -> Grid | None:
    """Under a row of names; `sure` only if the rows have the same."""
    header, rows, size = cells.head[0], cells[1:], len(cells) - 1
    if not size or len(header.filled) - size not in (0, 1):
        return None
    top, margin = header.filled[-size:], _margin(rows.head[0], rows)
    side = rows.column(margin).tolist()
    # A number in the corner would make the line a link.
    cornered = len(header.filled) == size or not is_value(header.filled[0]) or size >= FEWEST_SURE
    if cornered and len(rows.columns) - margin <= size + 1 and sorted(side) == sorted(top):
        return Grid(rows, range(margin + 1, margin + 1 + size), top, side)
    if sure or len(rows.columns) - margin not in (size, size + 1):
        return None
    columns = range(len(rows.columns) - size, len(rows.columns))
    counted = side in ([str(at + first) for at in range(size)] for first in (0, 1))  # as R and pandas number rows
    return Grid(rows, columns, top, side if columns[0] > margin and not counted else None)


def _bare(rows: Cells, names: Sequence[str] | None) -> Grid | None:
    margin = _margin(rows.head[0], rows)
    columns = range(len(rows.columns) - len(rows), len(rows.columns))
    if columns.start == margin and cell_kind(rows.head[0].cell(len(rows.columns) - 1)) != "text":
        return Grid(rows, columns, list(names) if names and len(names) == len(rows) else None, None)
    side = rows.column(margin).tolist()
    is_side = columns.start == margin + 1 and all(cell_kind(cell) == "text" for cell in side)
    return Grid(rows, columns, None, side) if is_side and len(set(side)) == len(side) else None


def _margin(first: Row, rows: Cells) -> int:
    """How many empty columns lie to the left."""
    return next((at for at in range(len(first.cells)) if first.cells[at] or (rows.column(at) != "").any()), 0)
