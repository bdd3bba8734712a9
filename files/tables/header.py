"""Finding the first row of data, and the header above it."""

import re
from itertools import islice, takewhile

from tipwatch.core.errors import InputError
from tipwatch.core.series.names import time_rank
from tipwatch.files.refusals import Cure, ReadingError, counted
from tipwatch.files.source.cells import Cells, Row
from tipwatch.files.source.opening import Source
from tipwatch.files.source.splitting import fields
from tipwatch.files.tables.shape import DASHES, Shape
from tipwatch.files.values.spellings import is_value

MOST_HEADER_ROWS = 4
UNIT = re.compile(
    r"[(\[].*[)\]]|[-=_: ]+|[%‰]|°.?|[kcmµ]?[mgs]|ha|pp[mbt]v?|\w{1,4}/\w{1,3}|.*\^.*|(?i:units?|yy(yy)?|mm|dd|hh)"
)
NO_HEADER = Cure("say that there is no header", "header", False)


def find_header(source: Source, cells: Cells, shape: Shape) -> tuple[Row | None, int]:
    """The header, if there is one, and the position of the first row of data."""
    options, head = source.options, cells.head
    if options.header_line or options.header is True:
        given = given_header(source, cells)
        first = sum(row.line <= given.line for row in head[:1])
        # Rows of words between the header and the data give units.
        units = takewhile(lambda row: shape.typed and not shape.is_data(row) and not shape.is_gaps(row), head[first:])
        return given, first + len(list(islice(units, MOST_HEADER_ROWS)))
    if not shape.typed:
        first = next((at for at, row in enumerate(head) if len(row.filled) >= shape.filled), 0)
        return (None, first) if options.header is not None else (head[first], first + 1)
    start = _first_data(head, shape)
    if options.header is not None:
        return None, start
    if (
        start + 1 < len(head)
        and not any(map(shape.is_header, head[:start]))
        and _counts_columns(*head[start : start + 2])
    ):
        return head[start], start + 1
    above = head[:start]
    if not options.names:
        _check_not_remarks(above)
    header = _best_header(above, shape)
    return header or _header_in_comment(cells, shape, head[start].line if start < len(head) else 0), start


def given_header(source: Source, cells: Cells) -> Row:
    """The row on the line that the user named, or with header=True the first."""
    line = source.options.header_line or cells.head[0].line
    if line in cells.comments:
        names = fields(_unmarked(cells.comments[line]), cells.delimiter or "\t")
        names = fields(" ".join(names), ",") if len(names) > 1 and names[0].endswith(",") else names
        return Row(line, names, len(names))
    if cells.head[0].line != line:
        cause = f"Line {line} of {source.name} is empty, so it is not the header"
        raise ReadingError(cause, Cure("give the header's line, counting from 1", "header", cells.head[0].line))
    return cells.head[0]


def _first_data(head: list[Row], shape: Shape) -> int:
    clean = list(islice((at for at, row in enumerate(head) if shape.is_clean(row)), 2))
    start = clean[0] if clean else next((at for at, row in enumerate(head) if shape.is_data(row)), len(head))
    if len(clean) == 2:
        # One line of a title block, such as "2020,17", may look like data. The header then still follows.
        earlier = [row.cells for row in head[:start]]
        between = (row for row in head[start + 1 : clean[1]] if len(row.filled) >= shape.filled > 1)
        if any(shape.is_header(row) and row.cells not in earlier for row in between):
            start = clean[1]
    # Rows with a fault are data too. So are rows of gaps, unless they may be a title in a column of labels.
    for at in reversed(range(start)):
        row, (values, words) = head[at], shape.tally(head[at])
        under_header = at > 0 and shape.is_header(head[at - 1])
        if shape.is_data(row) or (values > words and under_header and len(head[at - 1].filled) >= len(row.filled)):
            start = at
        elif not shape.is_gaps(row):
            return at + 1 if shape.is_header(row) else start
    return start if any(len(row.filled) == 1 for row in head[:start]) and shape.labels else 0


def _counts_columns(row: Row, below: Row) -> bool:
    """pandas writes the names of unnamed columns as 0, 1, 2, after an empty cell above the index."""
    numbers = list(map(str, range(len(row.cells))))
    if len(numbers) < 3 or row.cells != numbers or below.cells[0] == "1":
        return row.cells == ["", *numbers[:-1]]
    if len(numbers) < 5 and all(cell.lstrip("-").isdecimal() for cell in below.cells):
        cause = f"Line {row.line} ({row.shown()}) may number the columns or be data"
        raise ReadingError(cause, Cure("say that it is the header", "header", row.line), NO_HEADER)
    return True


def _check_not_remarks(above: list[Row]) -> None:
    marks = {row.filled[0].split()[0] for row in above}
    if len(above) > 2 and len(marks) == 1:
        mark = marks.pop()
        raise ReadingError(
            f"Lines {above[0].line} to {above[-1].line} all start with {mark!r}, so they seem to be remarks",
            Cure("make that the comment mark", "comment", mark),
            Cure("give the header's line", "header", above[-1].line),
        )


def _best_header(above: list[Row], shape: Shape) -> Row | None:
    """Of the last full rows above the data, the one that gives names rather than units or groups."""
    fewest = max(min(2, shape.filled), shape.filled // 2)
    rows = [row for row in above[-MOST_HEADER_ROWS:] if len(row.filled) >= fewest or _names_after_index(row, shape)]
    rows = [row for row in rows if not all(map(DASHES.fullmatch, row.cells))]
    if not rows:
        return None
    lowest = [row for count, row in enumerate(reversed(rows)) if row.line == rows[-1].line - count]

    def merit(row: Row) -> tuple[int, ...]:
        names = _spaced_names(row, shape, "").filled if shape.spaced else row.filled
        units, fits = sum(bool(UNIT.fullmatch(name)) for name in names), len(names) == shape.width or not shape.spaced
        is_time = max((time_rank(row.cell(at)) for at in shape.typed), default=0)
        worded = not any(map(is_value, names))
        return 2 * units <= len(names), row in lowest, fits, is_time, worded, len(set(names)), -units

    best = [row for row in rows if merit(row) == max(map(merit, rows))]
    if len({tuple(row.cells) for row in best}) > 1 and (merit(best[0])[2] or not shape.spaced):
        raise ReadingError(
            f"The header may be {' or '.join(f'line {row.line} ({row.shown()})' for row in best)}",
            Cure("give its line", "header", best[0].line),
            choices=[row.line for row in best],
        )
    return best[-1]


def _names_after_index(row: Row, shape: Shape) -> bool:
    return not row.cell(0) and len(row.cells) == shape.extent


def _header_in_comment(cells: Cells, shape: Shape, first_line: int) -> Row | None:
    """The last comment above the rows that has a name for each column, as NumPy and SNAP write it."""
    remarks = [(line, _unmarked(text)) for line, text in cells.comments.items() if line < first_line]
    last = [(line, text) for line, text in remarks if not DASHES.fullmatch(text)][-2:]
    found = [header for line, remark in last if (header := _names_in(line, remark, cells, shape))]
    under = last[-1][1].replace(",", " ").split() if last else []
    if found and found[0].line != last[-1][0] and _are_units(under):
        return found[0]
    is_last = found and found[-1].line == last[-1][0]
    return found[-1] if is_last and not all(map(UNIT.fullmatch, found[-1].cells)) else None


def _names_in(line: int, remark: str, cells: Cells, shape: Shape) -> Row | None:
    for delimiter in (",", cells.delimiter or "\t", " "):
        names = _spaced_names(Row(line, found := fields(remark, delimiter), len(found)), shape, remark).cells
        if len(names) in (shape.width, shape.extent) and not any(
            is_value(name) or name.endswith(":") for name in names
        ):
            return Row(line, names, len(names))
    return None


def _are_units(names: list[str]) -> bool:
    return 2 * sum(bool(UNIT.fullmatch(name)) or name in ("yr", "mo", "dy", "hr", "mn") for name in names) > len(names)


def _unmarked(comment: str) -> str:
    return comment.strip().lstrip("#%/` ").lstrip("\t")


def _spaced_names(header: Row, shape: Shape, line: str) -> Row:
    """Between spaces, a unit in brackets belongs to the name before it, and wide gaps may set longer names apart."""
    if shape.spaced and len(header.cells) > shape.width:
        for names in (
            re.findall(r"\S+(?: +(?:\([^)]*\)|\[[^\]]*\]))*", " ".join(header.cells)),
            re.split(r"\s{2,}|\t", line.strip()),
        ):
            if len(names) == shape.width:
                return Row(header.line, names, len(names))
    return header


def fitted(header: Row, shape: Shape, source: Source) -> Row:
    """A header between spaces with one name for each column, or a refusal."""
    if not shape.spaced or source.options.names:
        return header
    line = source.top_lines[header.line - 1] if header.line <= len(source.top_lines) else ""
    header = _spaced_names(header, shape, line)
    if shape.width == 1:
        return Row(header.line, [" ".join(header.cells)], 1)
    if len(header.cells) == shape.width or (len(header.cells) > shape.width and source.options.pad):
        return header
    raise miscounted(header, shape.width)


def miscounted(header: Row, width: int) -> InputError:
    """The refusal of a header whose names do not line up with the columns."""
    as_r = [Cure("say that the first column holds R's row names", "layout", "r")] * (len(header.cells) == width - 1)
    return ReadingError(
        f"Line {header.line} ({header.shown()}) has {counted(len(header.filled), 'name')} for {width} columns",
        Cure("name the columns", "names", [f"x{number + 1}" for number in range(min(width, 12))]),
        *as_r,
        NO_HEADER,
    )
