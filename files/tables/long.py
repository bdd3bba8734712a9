"""A long table's rows at Arrow's speed, once an excerpt of it has been read with all care.

Keeping every cell as text takes three times as long as pandas does (benchmarks/speed_reading.py). Arrow refuses a
column of numbers with anything else in it, so no remark, second header or odd spelling can pass this way unseen.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from tipwatch.files.refusals import counted
from tipwatch.files.source.cells import TEXT, trimmed
from tipwatch.files.source.comments import Marks
from tipwatch.files.source.opening import Source
from tipwatch.files.tables.table import Table
from tipwatch.files.values.numbers import USUAL_GAPS, decimal_mark

FEWEST_BYTES, TOP_BYTES, END_BYTES, BLOCK = 2**20, 2**12, 2**10, 2**18
FEWEST_ROWS = 50  # at the top of the excerpt


def excerpt(source: Source) -> Source | None:
    """The first and last lines of a long text, unless they are so wide that judging them is most of the work."""
    options, content = source.options, source.content
    if len(content) < FEWEST_BYTES or source.is_workbook or options.skip_lines or options.encoding or options.table:
        return None
    last_line = len(content) - content.rfind(b"\n", 0, -END_BYTES) - END_BYTES
    top = content.find(b"\n", max(TOP_BYTES, 4 * FEWEST_ROWS * last_line)) + 1
    end = content.rfind(b"\n", 0, -END_BYTES) + 1
    return source.with_content(content[:top] + content[end:]) if 0 < top < min(end / 2, BLOCK) else None


def extended(table: Table, source: Source) -> Table | None:
    """The excerpt's table with all of the file's rows, or None if they are not all as plain as its own."""
    lines, cells, content = table.columns.index, table.source.cells, source.content
    widths = cells.widths[np.isin(cells.lines, lines)]
    if len(lines) < FEWEST_ROWS or set(np.diff(lines)) != {1} or set(widths) != {len(table.names)}:
        return None
    mark = _mark(table)
    types = {name: _type(table, name, mark) for name in table.names}
    text = table.source.content.splitlines(keepends=True)
    start, stop = sum(map(len, text[: lines[0] - 1])), len(content) - sum(map(len, text[lines[-1] :]))
    # Whole numbers that repeat may be labels, among which 007 is not 7.
    labels = [name for name in types if types[name] == pa.int64() and not table.columns[name].is_unique]
    if labels and _has_leading_zeros(memoryview(content)[start:stop], table.delimiter):
        types |= dict.fromkeys(labels, TEXT)
    numeric = [name for name, kind in types.items() if kind != TEXT]
    if (
        not numeric
        or mark == table.delimiter == ","
        or (len(numeric) < len(types) and not _is_plain_text(source, start, stop))
    ):
        return None
    gaps = [gap for gap in (*USUAL_GAPS, *source.options.missing_words) if gap or table.delimiter != " "]
    try:
        read = csv.read_csv(
            pa.py_buffer(content)[start:stop],
            csv.ReadOptions(
                column_names=table.names, use_threads=False, block_size=max(BLOCK, FEWEST_ROWS * len(text[-1]))
            ),
            csv.ParseOptions(delimiter=table.delimiter or "\x01", ignore_empty_lines=False),
            csv.ConvertOptions(column_types=types, null_values=gaps, decimal_point=mark or "."),
        )
    except pa.ArrowInvalid:
        return None
    # A row with no number may be an empty line or a remark, and a quoted line break would shift the lines' numbers.
    if all(read[name].null_count for name in numeric) and (len(types) > 1 or read[0].null_count > len(read) / 2):
        return None
    if content.find(b'"', start, stop) >= 0 and content.count(b"\n", start, stop - 1) + 1 != len(read):
        return None
    columns = {name: _column(read[name], source) for name in types}
    if any(np.isinf(columns[name]).any() for name in numeric if types[name] == pa.float64()):
        return None
    source.record = table.source.record
    source.record.facts["lines"] = f"{counted(len(read), 'row')} from line {lines[0]}"
    index = pd.RangeIndex(lines[0], lines[0] + len(read))
    return replace(table, columns=pd.DataFrame(columns, index, copy=False), source=source)


def _mark(table: Table) -> str | None:
    cells = table.columns[[name for name in table.names if table.kind(name) == "number"]].iloc[:FEWEST_ROWS]
    usual = "." if table.delimiter not in (";", "\t") else None
    return table.source.options.decimal or decimal_mark(cells.to_numpy().ravel()) or usual


def _type(table: Table, name: str, mark: str | None) -> pa.DataType:
    if table.kind(name) != "number" or (column := table.parsed(name)).dtype.kind == "O":
        return TEXT
    if table.columns[name].str.contains("[.,]").any():
        return pa.float64() if mark else TEXT
    return pa.int64() if column.dtype.kind == "i" else TEXT


def _has_leading_zeros(rows: memoryview, delimiter: str | None) -> bool:
    for start in range(0, len(rows), BLOCK):
        codes = np.frombuffer(rows[start : start + BLOCK + 2], np.uint8)
        starts = (codes[:-2] == ord(delimiter or "\n")) | (codes[:-2] <= ord('"'))  # a line end, a space or a quote
        if (starts & (codes[1:-1] == ord("0")) & (codes[2:] - ord("0") < 10)).any():
            return True
    return False


def _is_plain_text(source: Source, start: int, stop: int) -> bool:
    marks = [mark.encode() for mark in (*Marks.of(source.options.comment).marks, ' "')]
    rows = source.content[start:stop]
    return rows.isascii() and not any(mark[-1:] in rows and mark in rows for mark in marks)


def _column(column: pa.ChunkedArray, source: Source) -> Any:
    if column.type != TEXT:
        return column.to_numpy()
    text = pd.Series(pd.array(trimmed(column), dtype="str"))
    return (text.mask(text.isin(words), "") if (words := source.options.missing_words) else text).array
