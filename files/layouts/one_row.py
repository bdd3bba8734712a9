"""One series along a line, perhaps under a line of its times."""

from dataclasses import replace

from tipwatch.files.refusals import Cure, ReadingError
from tipwatch.files.source.cells import Cells
from tipwatch.files.source.opening import Source
from tipwatch.files.tables import plain
from tipwatch.files.tables.table import Table
from tipwatch.files.values.spellings import cell_kind

FEWEST_VALUES, MOST_ROWS = 20, 1000


def recognises(source: Source) -> bool:
    """One or two long lines of numbers, which could not be a table of series the other way up."""
    cells = source.cells
    long = len(cells) <= 2 and len(cells.columns) > FEWEST_VALUES
    return long and all(cell_kind(cell) != "text" for cell in cells.head[0].cells[1:])


def read(source: Source) -> Table:
    """Each line becomes a column."""
    if len(source.cells) > MOST_ROWS:
        cause = f"{source.name} has over {MOST_ROWS:,} lines, too many to turn into columns"
        raise ReadingError(cause, Cure("read a series a row", "layout", "wide"))
    rows = source.cells.rows()
    turned = {at + 1: [row.cell(at) for row in rows] for at in range(len(source.cells.columns))}
    table = plain.read(source, Cells.of_rows(turned))
    source.record.facts["lines"] = f"{len(table.columns):,} values along each line"
    return replace(table, delimiter=source.cells.delimiter)
