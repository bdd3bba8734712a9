"""The rows under a header: their footer, any further tables among them, and whether they line up."""

import re
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd
from pyarrow import compute

from tipwatch.files.refusals import Cure, ReadingError, counted, leave_out
from tipwatch.files.source.cells import Cells, Row
from tipwatch.files.source.opening import Source
from tipwatch.files.tables.header import miscounted
from tipwatch.files.tables.shape import DASHES, MOST_JUDGED, Shape
from tipwatch.files.values.spellings import cell_kind, is_gap

MOST_FOOTER_ROWS, MOST_ODD_ROWS = 200, 20_000
TOTAL = re.compile(r"(?i)(?:grand )?(?:totals?|sum|mean|average)\b.*")
STATISTIC = re.compile(r"(?i)(?:s\.?[de]|std|stdev|min|max|minimum|maximum|median|count|n)\.?:?")


class Seam(NamedTuple):
    """A header in the middle of the rows, with any title and units: the positions from `start` up to `stop`."""

    start: int
    stop: int
    rows: list[Row]


def without_footer(body: Cells, shape: Shape) -> Cells:
    """The rows less the totals and remarks at the end."""
    tail = body[-MOST_FOOTER_ROWS:].rows()

    def is_footer(row: Row) -> bool:
        label = next((cell for cell in row.cells if cell_kind(cell) == "text"), "")
        if STATISTIC.fullmatch(label) and row.cells.index(label) in shape.typed:
            return True
        if TOTAL.fullmatch(label):
            column = row.cells.index(label)
            # A label that comes again, such as "total phosphorus" in a long table, is no total.
            is_label = column in shape.typed or not any(row.cells[:column])
            if is_label and sum(other.cell(column) == label for other in tail) == 1:
                return True
        if shape.is_data(row) or (shape.tally(row)[0] and (row.width == shape.width or not shape.spaced)):
            return False
        return not shape.is_gaps(row) or (len(row.filled) == 1 and bool(label))

    return body[: len(body) - len(list(takewhile(is_footer, reversed(tail))))]


def find_seams(body: Cells, header: Row | None, shape: Shape) -> list[Seam]:
    """The headers among the rows. A lone remark there is refused, since it may mark a break in the record."""
    positions = _without_values(body, shape)
    odd = dict(zip(positions.tolist(), body[positions].rows(), strict=True))
    runs = np.split(positions, np.flatnonzero(np.diff(positions) > 1) + 1) if len(positions) else []
    seams = []
    for run in runs:
        rows = {at: odd[at] for at in run.tolist() if not shape.is_data(odd[at])}
        after_break = body.lines[run[-1]] - body.lines[max(run[0] - 1, 0)] > 1
        sure = len(shape.typed) > 1 or (after_break and shape.width > 1)
        if any((header and row.cells == header.cells) or (sure and shape.is_header(row)) for row in rows.values()):
            kept = {at: row for at, row in rows.items() if not shape.is_gaps(row) or len(row.filled) == 1}
            seams.append(Seam(min(kept), max(kept) + 1, list(kept.values())))
        elif remarks := [row for row in rows.values() if _is_remark(row, shape)]:
            cause = f"Line {remarks[0].line} ({remarks[0].shown()}) is a remark among the rows of data"
            raise ReadingError(cause, leave_out(remarks[0].line))
    return seams


def _is_remark(row: Row, shape: Shape) -> bool:
    if shape.width == 1 or all(map(DASHES.fullmatch, row.cells)):
        return False
    beyond = len(row.cells) > shape.extent
    return len(row.filled) == 1 and cell_kind(row.filled[0]) == "text" and (beyond or shape.tally(row)[1] > 0)


def _without_values(body: Cells, shape: Shape) -> np.ndarray:
    """The positions of rows in which no typed column starts as a number does, but not of those that are only gaps."""
    positions, rows = np.arange(len(body)), body
    for at in shape.typed:
        if at < len(rows.columns):
            column = rows.columns[at]
            wordy = np.asarray(compute.or_(compute.less(column, "+"), compute.greater_equal(column, ":")))
            positions, rows = positions[wordy], rows[wordy]
    if len(positions) > MOST_ODD_ROWS:
        text = rows.frame(shape.typed)
        worded = [~is_gap(column) & ~column.str.contains(r"\d").to_numpy(bool) for _, column in text.items()]
        return positions[np.any(worded, axis=0)][:MOST_ODD_ROWS]
    return positions[np.array([not shape.tally(row)[0] for row in rows.rows()], bool)]


def is_one_table(body: Cells, header: Row | None, seams: list[Seam], shape: Shape) -> bool:
    """Whether the header is only repeated, and the rows go on: in the order that they had, or under a new label."""
    if header is None or any(seam.rows[0].cells != header.cells for seam in seams):
        return False
    first = pd.to_numeric(text := body.column(shape.typed[0]), errors="coerce")
    first = (text if first.isna().mean() > 0.5 else first).to_numpy()
    labels = [body.column(at) for at in shape.labels]
    for before, seam in pairwise([Seam(0, 0, []), *seams]):
        if seam.stop < len(body) and seam.start > before.stop:
            run = pd.Index([*first[before.stop : seam.start], first[seam.stop]])
            goes_on = run[0] != run[-1] and (run.is_monotonic_increasing or run.is_monotonic_decreasing)
            if not goes_on and all((column.iloc[: seam.start] == column.iloc[seam.stop]).any() for column in labels):
                return False
    return True


def check_lined_up(body: Cells, header: Row | None, shape: Shape, source: Source) -> None:
    """Refuse rows whose values may lie under the wrong names."""
    if body.delimiter is None:
        return
    names = source.options.names
    named, width = (len(names),) * 2 if names else (len(header.cells), header.width) if header else (shape.width,) * 2
    if source.options.pad and not header and not names:
        return
    if body.widths.min() == width == body.widths.max():
        return
    long = (body.widths > width) & (body.extents > named)
    # A stray delimiter pushes a value into a last column that is otherwise empty.
    long |= (body.widths > max(width, shape.width)) & (body.extents > np.median(body.extents[:999]))
    if header and not names and long.mean() > 0.5 and body.delimiter != ",":
        raise miscounted(header, shape.extent)
    # Labels and remarks after the last value are often left off, and nothing can shift into their place.
    last_value = max(shape.typed, default=-1) + 1 if named <= MOST_JUDGED else shape.width
    needed = width if shape.spaced else min(last_value, named)
    short = (body.widths < needed) & (not source.options.pad)
    if not (wrong := long | short).any():
        return
    (row,) = body[np.flatnonzero(wrong)[:1]].rows()
    cause = f"Line {row.line} has {counted(row.width, 'field')} where {max(named, needed)} are expected"
    if row.width > width:
        also = [Cure("say that the first column holds R's row names", "layout", "r")] * bool(long.all())
        hint = "a name with a space" if shape.spaced else "a stray delimiter or a decimal comma"
        raise ReadingError(f"{cause}, as with {hint}", Cure("correct it"), leave_out(row.line), *also)
    cures = [Cure("take the fields that it lacks as gaps at its end", "pad", True), leave_out(row.line)]
    if shape.spaced:
        cause += ", as when a value is left out or two run together"
        cures.insert(0, Cure("cut the columns by their place", "layout", "fixed_width"))
    raise ReadingError(cause, *cures)
