"""Columns that are cut by their place in the line, so that a value may be left blank or touch its neighbour."""

import re
from dataclasses import replace
from itertools import pairwise

from tipwatch.files.refusals import Cure, ReadingError
from tipwatch.files.source.cells import Cells
from tipwatch.files.source.opening import Source
from tipwatch.files.tables import plain
from tipwatch.files.tables.shape import Shape
from tipwatch.files.tables.table import Table


def read(source: Source) -> Table:
    """The cuts are taken from the rows that have every value."""
    source = source.with_options(delimiter=" ")
    cells, lines = source.cells, source.text.expandtabs().split("\n")
    shape = Shape.of(cells)
    data = [row for row in cells.sample() if shape.typed and shape.is_data(row)]
    widest = max((row.width for row in data), default=0)
    spans = [
        [field.span() for field in re.finditer(r"\S+", lines[row.line - 1])] for row in data if row.width == widest
    ]
    cuts = [0, *(_cut(source, *pair) for pair in pairwise(zip(*spans, strict=False))), None]
    rows = {}
    for row in cells.rows():
        is_cut = bool(shape.typed) and shape.is_data(row)
        rows[row.line] = [lines[row.line - 1][start:stop] for start, stop in pairwise(cuts)] if is_cut else row.cells
    cut = replace(Cells.of_rows(rows), delimiter=" ", comments=cells.comments)
    source.record.facts.pop("delimiter", None)
    return plain.read(source, cut)


def _cut(source: Source, left: tuple[tuple[int, int], ...], right: tuple[tuple[int, int], ...]) -> int:
    """Where the left column's values all end, or else where the right column's begin."""
    ends, starts = {stop for _, stop in left}, {start for start, _ in right}
    if max(ends) > min(starts):
        cause = f"The columns of {source.name} do not keep their place from line to line"
        raise ReadingError(cause, Cure("write NA where a value is missing"))
    return max(ends) if len(ends) == 1 else min(starts)
