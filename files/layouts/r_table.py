"""R's write.table, which writes no name above the row names, so that its header is one field short."""

import numpy as np
import pandas as pd

from tipwatch.core.series.names import time_rank
from tipwatch.files.source.cells import Cells, Row
from tipwatch.files.source.opening import Source
from tipwatch.files.tables import plain
from tipwatch.files.tables.table import Table
from tipwatch.files.values.spellings import is_value

ROW_NAMES = "row"


def recognises(source: Source) -> bool:
    """The header is one field short of every row, and the row names are quoted or count from 1."""
    cells, options = source.cells, source.options
    if source.is_workbook or options.names or options.header in (False, 0) or len(cells) < 2:
        return False
    header, *rows = cells.head[:20]
    if any(row.width != header.width + 1 for row in rows) or any(map(is_value, header.cells)):
        return False
    labels = [row.cells[0] for row in rows]
    lines = [source.top_lines[row.line - 1].lstrip() for row in (header, *rows) if row.line <= len(source.top_lines)]
    if all(line.startswith('"') for line in lines):
        # A title in quotes may stand above a header in quotes, but then numbers start only on the third line.
        valued = [any(map(is_value, row.cells)) for row in rows]
        return len(set(labels)) == len(labels) and (valued[0] or (header.width > 1 and not any(valued)))
    if cells.delimiter == "," or header.width < 2 or labels != [str(number + 1) for number in range(len(rows))]:
        return False
    # Under "day x", a first column of 1, 2, 3 is the day unless the second column runs like one.
    second = pd.Index(pd.to_numeric([row.cell(1) for row in rows], errors="coerce"))
    return not time_rank(header.cells[0]) or second.is_monotonic_increasing or second.is_monotonic_decreasing


def with_row_names(source: Source) -> tuple[Row, Cells]:
    """The whole header, and the rows under it."""
    line, names, width = source.cells.head[0]
    return Row(line, [ROW_NAMES, *names], width + 1), source.cells[1:]


def read(source: Source) -> Table:
    """The row names become the column "row"."""
    header, rows = with_row_names(source)
    table = plain.read(source, rows, header)
    # The row numbers of a subset leave gaps that are no gaps in time.
    steps = np.diff(pd.to_numeric(table.columns.iloc[:1000, 0], errors="coerce"))
    table.labels = table.names[:1] if len(set(steps.round(6))) != 1 and table.kind(table.names[0]) != "date" else []
    return table
