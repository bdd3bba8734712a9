"""The plain table: perhaps a title, a header and units, then a row a line, and perhaps a footer."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from tipwatch.core.errors import InputError
from tipwatch.core.series.names import time_rank
from tipwatch.files.refusals import Cure, ReadingError, choose, counted
from tipwatch.files.source.cells import Cells, Row
from tipwatch.files.source.opening import Source
from tipwatch.files.tables.body import Seam, check_lined_up, find_seams, is_one_table, without_footer
from tipwatch.files.tables.header import find_header, fitted, miscounted
from tipwatch.files.tables.shape import Shape
from tipwatch.files.tables.table import Table
from tipwatch.files.values import codes


def read(source: Source, cells: Cells | None = None, header: Row | None = None) -> Table:
    """The table in a file, or in these of its cells. A layout that knows its `header` gives it, with the rows below."""
    cells = source.cells if cells is None else cells
    if not len(cells):
        raise _no_data(source)
    shape, start = Shape.of(cells), 0
    if header is None:
        header, start = find_header(source, cells, shape)
        header = header and fitted(header, shape, source)
    if header and (beside := _side_by_side(cells[start:], header)):
        columns = beside[pick_table(source, list(range(1, len(beside) + 1)), "tables side by side")]
        part = Cells.of_columns(cells.columns[columns], cells.lines, np.full(len(cells), columns.stop - columns.start))
        return read(source.with_options(table=None), replace(part, delimiter=cells.delimiter, comments=cells.comments))
    body = below = cells[start:]
    if shape.typed:
        body = without_footer(below, shape)
    if not len(body):
        raise _no_data(source)
    seams = find_seams(body, header, shape) if shape.typed else []
    if seams and not is_one_table(body, header, seams, shape):
        part = _chosen_table(source, cells, [0, *(start + seam.start for seam in seams), len(cells)])
        given = source.options.header if part.lines[0] == cells.lines[0] else None
        return read(source.with_options(table=None, header=given), part)
    pick_table(source, [1])
    if len(body) < len(below):
        note_footer(source, below[len(body) :])
    body = _without(body, seams)
    check_lined_up(body, header, shape, source)
    _record(source, cells, header, body, seams)
    return _named(source, body, header, shape)


def pick_table(source: Source, tables: list[int] | list[str], what: str = "tables") -> int:
    """The position of the table that was asked for, by its name or number, or of the only one."""
    wanted, spelt = source.options.table, [str(table).casefold() for table in tables]
    if len(tables) > 1:
        source.record.tables = list(tables)
    if wanted is None and len(tables) > 1:
        raise choose(f"{source.name} holds {len(tables)} {what}", "table", tables)
    numbers, asked = [str(number + 1) for number in range(len(tables))], str(wanted or 1).casefold()
    if asked not in spelt + numbers:
        raise choose(f"{source.name} has no table {wanted!r} among its {len(tables)}", "table", tables)
    position = (spelt if asked in spelt else numbers).index(asked)
    if len(tables) > 1:
        source.record.facts["table"] = f"table {tables[position]!r} of {len(tables)}"
    return position


def note_footer(source: Source, footer: Cells) -> None:
    """Say that these last rows were left out."""
    source.record.note(f"A footer of {counted(len(footer), 'line')} was left out, from {footer.head[0].shown()} on.")


def remarks(source: Source, first_line: int) -> list[str]:
    """The text above this line, and the comments anywhere."""
    above = source.top_lines[: first_line - 1]
    if source.is_workbook:
        above = [" ".join(row.filled) for row in source.cells.head if row.line < first_line]
    return [*above, *source.cells.comments.values()]


def _no_data(source: Source) -> InputError:
    return InputError(f"{source.name} has a header but no data; give a file with rows under it.")


def _side_by_side(body: Cells, header: Row) -> list[slice]:
    """The runs of columns between empty ones, if several have a time and values of their own."""
    unnamed = [at for at, name in enumerate(header.cells[: len(body.columns)]) if not name]
    empty = [at for at in unnamed if not _holds_anything(body, at)]
    runs = [slice(start + 1, stop) for start, stop in pairwise([-1, *empty, len(body.columns)]) if stop > start + 2]
    timed = [run for run in runs if any(map(time_rank, header.cells[run]))]
    return runs if len(timed) > 1 else []


def _chosen_table(source: Source, cells: Cells, bounds: list[int]) -> Cells:
    starts = ", ".join(str(cells.lines[bound]) for bound in bounds[:-1][:12])
    position = pick_table(source, list(range(1, len(bounds))), f"tables, which start on lines {starts}")
    return cells[slice(*list(pairwise(bounds))[position])]


def _without(body: Cells, seams: list[Seam]) -> Cells:
    if not seams:
        return body
    return body[np.delete(np.arange(len(body)), np.concatenate([np.arange(start, stop) for start, stop, _ in seams]))]


def _record(source: Source, cells: Cells, header: Row | None, body: Cells, seams: list[Seam]) -> None:
    first, last, record = body.lines[0], body.lines[-1], source.record
    record.facts["header"] = f"header on line {header.line}" if header else "no header"
    record.facts["lines"] = f"{counted(len(body), 'row')} from line {first}"
    if between := [row.line for row in cells.head if header and header.line < row.line < first]:
        record.facts["header"] += f" ({counted(len(between), 'line')} under it left out)"
    if seams:
        record.facts["header"] += f", repeated {counted(len(seams), 'time')}"
    if among := [line for line in cells.comments if first < line < last]:
        record.note(f"Among the rows, {counted(len(among), 'comment')} from line {among[0]} on went unread.")


def _named(source: Source, body: Cells, header: Row | None, shape: Shape) -> Table:
    given = source.options.names
    names = list(header.cells if header else ())
    used = [at for at, column in enumerate(body.columns) if _holds_anything(body, at)]
    if given:
        # Names may leave out the empty columns, as where a sheet's table starts in column B.
        kept = list(range(len(given))) if len(given) >= len(body.columns) else used
        if len(given) != len(kept) or len(given) > max(shape.width, len(names), len(body.columns)):
            cause = f"{source.name} has {counted(len(used), 'column')}, but {len(given)} names were given"
            raise ReadingError(cause, Cure("give one for each", "names", list(given[: len(used)])))
        names = list(given)
    else:
        kept = sorted({*used, *(at for at, name in enumerate(names) if name)})
        names = [header.cell(at) if header else "" for at in kept]
        unnamed = [at for at, name in zip(kept, names, strict=True) if not name and at > kept[0]]
        if header and len(kept) > len(used) and set(unnamed) & set(shape.typed):
            raise miscounted(header, len(kept))  # a name stands over nothing, and values under no name
    columns = body.frame(kept)
    if len(kept) == 1 and np.mean(np.diff(body.lines, append=body.lines[-1] + 1) == 1) > 0.1:
        # In a single column, an empty line is an empty cell, unless the whole file is double-spaced.
        span = np.arange(body.lines[0], body.lines[-1] + 1)
        if len(span) > len(body):
            read_lines = source.cells.lines
            left_out = [*body.comments, *source.options.skip_lines, *np.setdiff1d(read_lines, body.lines)]
            columns = columns.reindex(np.setdiff1d(span, left_out), fill_value="")
            source.record.facts["lines"] = f"{counted(len(columns), 'row')} from line {body.lines[0]}"
    table = Table.of(columns, names, source, delimiter=body.delimiter)
    return replace(table, codes=codes.declared(remarks(source, body.lines[0]) + _below(source, body.lines[-1])))


def _holds_anything(body: Cells, position: int) -> bool:
    column = body.columns[position]
    return bool(column[0].as_py()) or bool((body.column(position) != "").any())


def _below(source: Source, last_line: int) -> list[str]:
    tail = source.cells[-20:].rows()
    return [" ".join(row.filled) for row in tail if row.line > last_line]
