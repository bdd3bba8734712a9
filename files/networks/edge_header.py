"""Where a table of links starts and ends, and whether its first line is a header or a link."""

import re
from collections.abc import Sequence
from itertools import takewhile

from pyarrow import compute

from tipwatch.core.series.names import squashed
from tipwatch.files.layouts.r_table import with_row_names
from tipwatch.files.refusals import Cure, ReadingError, counted
from tipwatch.files.source.cells import Cells, Row
from tipwatch.files.source.opening import Source
from tipwatch.files.source.splitting import fields
from tipwatch.files.tables.header import NO_HEADER, UNIT, given_header
from tipwatch.files.values.spellings import cell_kind, column_kind, is_value

SOURCE = re.compile(r"(source|src|from|start|tail|origin|sender|ego)(node)?(id|name|label)?")
TARGET = re.compile(r"(target|tgt|dst|dest|destination|to|end|head|receiver|alter)(node)?(id|name|label)?")
NUMBERED = re.compile(r"(node|vertex|id|name|actor|person|agent|user|v)(id)?[12ab]")
TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?")
MOST_TITLE_ROWS = 50


def named_ends(names: Sequence[str]) -> list[int]:
    """The positions of the two columns that are named like a link's ends, or none."""
    plain = list(map(squashed, names))
    found = [[at for at, name in enumerate(plain) if pattern.fullmatch(name)] for pattern in (SOURCE, TARGET, NUMBERED)]
    if found[0] and found[1]:
        # Beside a source and a target, "start" and "end" are times.
        return [min(columns, key=lambda at: plain[at] in ("start", "end")) for columns in found[:2]]
    return found[2][:2] if len(found[2]) > 1 else []


def split(source: Source) -> tuple[Row | None, Cells]:
    """The header, if there is one, and the rows of links."""
    cells, options = source.cells, source.options
    header: Row | None
    if _has_row_names(source):
        source.record.layout = "r"
        header, rows = with_row_names(source)
        header = header._replace(cells=["", *header.cells[1:]])
    elif options.header_line:
        header = given_header(source, cells)
        rows = cells[cells.lines > header.line]
    else:
        header, start = _find_header(source, cells)
        rows = cells[start:]
    if header and len(rows):
        rows = _without_units(_without_repeats(rows, header), source)
    rows = _without_footer(rows, source)
    source.record.facts["header"] = f"header on line {header.line}" if header else "no header"
    if len(rows):
        source.record.facts["lines"] = f"{counted(len(rows), 'row')} from line {rows.lines[0]}"
        if among := [line for line in cells.comments if line > rows.lines[0]]:
            source.record.facts["comments"] = f"{counted(len(among), 'comment')} among them, from line {among[0]}"
    return header, rows


def _has_row_names(source: Source) -> bool:
    """R's write.table puts no name above them, so its header is one field short."""
    header, *rows = source.cells.head[:20]
    if source.is_workbook or source.options.header in (False, 0) or source.options.names or not rows:
        return False
    if header.width < 2 or any(row.width != header.width + 1 for row in rows) or any(map(is_value, header.cells)):
        return False
    labels = [row.cells[0] for row in rows]
    quoted = all(source.top_lines[row.line - 1].startswith('"') for row in rows if row.line <= len(source.top_lines))
    # Otherwise the third field may be a weight that the header does not name.
    shifted = quoted or column_kind(row.cell(2) for row in rows) == "text"
    return shifted and len(set(labels)) == len(labels) and all(map(str.isdecimal, labels))


def _find_header(source: Source, cells: Cells) -> tuple[Row | None, int]:
    """A row is a link if either of its ends is met again."""
    head, sample, said = cells.head[:MOST_TITLE_ROWS], cells.sample(), source.options.header
    full = next((at for at, row in enumerate(head) if len(row.filled) > 1), 0)
    if said is not None and not said:
        return None, full
    kinds = [column_kind(row.cell(at) for row in sample) for at in range(min(len(cells.columns), 20))]
    typed = [at for at, kind in enumerate(kinds) if kind in ("number", "date")]
    above: list[Row] = []
    for at, row in enumerate(head[full:], full):
        recurs = _recurs(cells, row)
        if named_ends(row.cells) and not (recurs and NUMBERED.fullmatch(squashed(row.cells[0]))):
            return row, at + 1
        worded = [column for column in typed if cell_kind(row.cell(column)) == "text"]
        if recurs and len(row.filled) > 1 and (not typed or len(worded) < len(typed)):
            break
        above.append(row)
    if said:
        return head[full], full + 1
    # Words where the rows have numbers cannot be a link.
    titles = list(takewhile(lambda row: typed and not all(is_value(row.cell(at)) for at in typed[:2]), above))
    if titles and len(cells) > 1:
        width = sample[-1].width
        fitting = [row for row in titles if len(row.cells) <= width and len(row.filled) >= len(sample[-1].filled) - 1]
        fitting = [row for row in fitting if len(row.filled) > 1 and not all(map(UNIT.fullmatch, row.filled))]
        return (fitting[-1] if fitting else None), full + len(titles)
    if 0 < len(above) < len(head) - full and above[-1].width != sample[-1].width:
        start = full + len(above)
        if head[start].line > above[-1].line + 1:
            return None, start  # a title, set off by an empty line
    header = _header_in_comment(cells, head[full])
    if above and len(cells) > 1 and len(cells.columns) > 1 and not typed and not header:
        cause = f"Line {above[0].line} ({above[0].shown()}) may be a header or a link"
        raise ReadingError(cause, Cure("say that it is the header", "header", above[-1].line), NO_HEADER)
    return header, full


def _recurs(cells: Cells, row: Row) -> bool:
    # Most labels come again soon, which spares a search of all the rows.
    return any(
        sum(compute.sum(compute.equal(column, label), min_count=0).as_py() for column in part.columns[:2]) > 1
        for part in (cells[:1000], cells)
        for label in row.cells[:2]
        if label
    )


def _header_in_comment(cells: Cells, first: Row) -> Row | None:
    for line in [line for line in cells.comments if line < first.line][-1:]:
        remark = cells.comments[line].strip().lstrip("#%/ \t")
        for names in (fields(remark, cells.delimiter or "\t"), remark.replace(",", " ").split()):
            if named_ends(names) and len(names) == len(first.cells):
                return Row(line, names, len(names))
    return None


def _without_repeats(rows: Cells, header: Row) -> Cells:
    """Files that were joined have their header again."""
    again = (rows.column(0) == header.cell(0)).to_numpy() & (rows.column(1) == header.cell(1)).to_numpy()
    return rows[~again] if again.any() else rows


def _without_units(rows: Cells, source: Source) -> Cells:
    if not len(rows):
        return rows
    first = rows.head[0]
    if all(map(UNIT.fullmatch, first.filled)) and not _recurs(rows, first) and not first.cells[0].isalnum():
        source.record.facts["units"] = f"units on line {first.line}"
        return rows[1:]
    return rows


def _without_footer(rows: Cells, source: Source) -> Cells:
    """Totals, and remarks that stand alone in their row or after an empty line."""
    tail = rows[-20:].rows() if len(rows) > 2 else []

    def is_footer(row: Row) -> bool:
        alone = len(row.filled) == 1 and rows.delimiter != " " and " " in row.filled[0]
        is_total = TOTAL.fullmatch(row.cells[0]) and (not row.cell(1) or cell_kind(row.cell(1)) == "number")
        return bool(alone or is_total or row.cells[0].endswith(":")) and not _recurs(
            rows, row._replace(cells=row.cells[:1])
        )

    if footer := list(takewhile(is_footer, reversed(tail))):
        source.record.facts["footer"] = f"the footer from line {footer[-1].line} on left out"
    return rows[: len(rows) - len(footer)]
