"""Splitting text into cells, a block of lines at a time.

Arrow splits a block whose lines are all alike. Any other block, such as one with a title or a comment in it, is split
line by line, so an odd line in a long file costs only its own block.
"""

import csv
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from tipwatch.files.refusals import Cure, ReadingError, leave_out
from tipwatch.files.source.cells import TEXT, Cells, trimmed
from tipwatch.files.source.comments import Marks

FIRST_BLOCK, BLOCK, LONGEST_QUOTE = 2**12, 2**18, 2**14  # characters
FEWEST_BLOCK_LINES, MOST_QUOTED_LINES = 1000, 30
SPACED_NUMBERS = re.compile(r" *[-+.\deE]+(?: +[-+.\deE]+)+ *")
SPACED_FIELD = re.compile(r'"((?:[^"\\]|\\.|"")*)"(?!\S)|(\S+)')


def spaced_fields(line: str) -> list[str]:
    """The fields between spaces, which quotes keep together."""
    if '"' not in line:
        return line.split()
    return [bare or re.sub(r'[\\"]"', '"', quoted) for quoted, bare in SPACED_FIELD.findall(line)]


def fields(line: str, delimiter: str | None) -> list[str]:
    """The trimmed fields of one line."""
    if delimiter == " ":
        return spaced_fields(line)
    split = next(csv.reader([line], delimiter=delimiter or "\0", skipinitialspace=True), [])
    return [cell.strip() for cell in split]


@dataclass
class Splitter:
    """Splits one text. A delimiter of " " is any run of spaces and tabs, and None leaves each line whole."""

    delimiter: str | None
    marks: Marks
    skipped: Set[int]
    comments: dict[int, str] = field(default_factory=dict)

    def split(self, text: str, first_line: int) -> Cells:
        """The cells of a text that begins on this line of its file."""
        parts = []
        for block in _blocks(text):
            count = block.count("\n") + (not block.endswith("\n"))
            lines = range(first_line, first_line + count)
            whole = not self.marks.may_be_in(block) and (not self.skipped or self.skipped.isdisjoint(lines))
            parts.append((whole and self._at_once(block, lines)) or self._by_line(block, first_line))
            first_line += count
        return replace(Cells.joined(parts), delimiter=self.delimiter, comments=self.comments)

    def _at_once(self, block: str, lines: range) -> Cells | None:
        delimiter = self.delimiter or "\0"
        if '"' in block and (delimiter == " " or f'{delimiter} "' in block or block.count('"') % 2):
            return None
        if delimiter == " " and ("\t" in block or "  " in block or block.startswith(" ")):
            block = "\n".join(map(" ".join, map(str.split, block.split("\n"))))
        width = len(fields(block[: block.find("\n")], self.delimiter))
        names = list(map(str, range(width)))
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(block.encode()),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=4 * len(block) + 1),
                arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
            )
        except ValueError:
            return None
        if table[0].num_chunks != 1 or table.num_rows != len(lines) or not width or (delimiter == "\t" and width == 1):
            return None
        columns = [column.chunk(0) for column in table.columns]
        if not block.isascii() or any(space in block for space in " \t\0" if space != delimiter):
            columns = list(map(trimmed, columns))
        if delimiter == " " and (" \n" in block or "\n " in block or block.endswith(" ")):
            return None
        return Cells.of_columns(
            columns, np.arange(lines.start, lines.stop, dtype=np.int32), np.full(len(lines), width, np.int32)
        )

    def _by_line(self, block: str, first_line: int) -> Cells:
        rows, lines = {}, enumerate(block.split("\n"), first_line)
        for number, line in lines:
            if number in self.skipped or not line.strip():
                continue
            if self.marks.line.match(line):
                self.comments[number] = line
            elif self.delimiter == " " or (self.delimiter == "\t" and SPACED_NUMBERS.fullmatch(line)):
                # Files that are separated by tabs often have the odd line with spaces instead.
                rows[number] = spaced_fields(self.marks.without_remark(line))
            elif '"' in line:
                rows[number] = self._quoted(number, line, (more for _, more in lines))
            else:
                rows[number] = line.split(self.delimiter) if self.delimiter else [line]
        return Cells.of_rows(rows)

    def _quoted(self, number: int, line: str, following: Iterator[str]) -> list[str]:
        """A row whose quoted field may run on into the following lines, of which it takes only those it needs."""
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for text in chain([line], islice(following, MOST_QUOTED_LINES)):
                taken.append(text)
                yield text + "\n"
            cause = f"Line {number} opens a quotation mark that it does not close"
            raise ReadingError(cause, Cure("close it"), leave_out(number))

        row = next(csv.reader(lines(), delimiter=self.delimiter or "\0", skipinitialspace=True))
        if len(taken) > 1 and "".join(taken).count('"') % 2:
            raise ReadingError(f"Line {number} opens a quotation mark that it does not close", Cure("close it"))
        return row


def _blocks(text: str) -> Iterator[str]:
    """Runs of whole lines that do not end inside quotes."""
    start, size = 0, FIRST_BLOCK
    while True:
        stop = _line_end(text, start + size)
        block = text[start:stop]
        if '"' in block and block.count('"') % 2:
            # The field closes within a few lines, or the mark is a stray one, as in 12".
            closing = text.find('"', stop, stop + LONGEST_QUOTE)
            while closing >= 0 and text.count('"', start, stop) % 2:
                stop = _line_end(text, closing)
                closing = text.find('"', stop, start + len(block) + LONGEST_QUOTE)
            block = text[start:stop]
        yield block
        if stop == len(text):
            return
        # A wide table needs longer blocks, or their columns would be countless scraps.
        last_line = len(block) - block.rfind("\n", 0, -1)
        start, size = stop, max(BLOCK, FEWEST_BLOCK_LINES * last_line)
        # The last block is short like the first, since a footer may be in it.
        size = max(min(size, len(text) - start - FIRST_BLOCK), FIRST_BLOCK)


def _line_end(text: str, offset: int) -> int:
    return text.find("\n", offset) + 1 or len(text)
