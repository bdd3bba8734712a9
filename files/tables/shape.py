"""What a table's rows of data look like, and so which rows are something else."""

import re
from collections import Counter
from dataclasses import dataclass
from statistics import median_low, multimode
from typing import Self

from tipwatch.core.series.names import time_rank
from tipwatch.files.source.cells import Cells, Row
from tipwatch.files.values.spellings import cell_kind, column_kind, is_value

MOST_JUDGED = 60  # columns
MEASURED = re.compile(r"[<>≤≥~] ?[-+.]?\d|[-+]?\d*[.,]\d+\W*[a-z]?$")
DASHES = re.compile(r"[-–—=_: ]*")


@dataclass(frozen=True)
class Shape:
    """The columns of numbers or dates are `typed`; a header is told by its words above them."""

    typed: list[int]
    labels: dict[int, set[str]]  # some of the text in each other column
    width: int  # the usual number of fields
    filled: int  # and of those that hold something
    extent: int  # how far the data reach
    spaced: bool

    @classmethod
    def of(cls, cells: Cells) -> Self:
        """Judged from a sample of the rows."""
        rows = cells.sample()
        if len(cells) < 20 and not any(is_value(cell) for row in rows for cell in row.cells):
            rows = cells.head[1:] or rows  # a short table's lower half may all be footer
        # Pages of prose may stand above a short table.
        numeric = [row for row in rows if 2 * sum(map(is_value, row.filled[:10])) > len(row.filled[:10])]
        rows = numeric if cells.delimiter == " " and len(numeric) >= len(rows) / 5 else rows
        columns = range(min(len(cells.columns), MOST_JUDGED))
        width = max(multimode(row.width for row in rows))
        usual = [row for row in rows if row.width == width] if cells.delimiter == " " else rows
        kinds = [column_kind(row.cell(at) for row in usual) for at in columns]
        typed = [at for at in columns if kinds[at] in ("number", "date")]
        data = [row for row in usual if any(is_value(row.cell(at)) for at in typed)] or usual
        labels = {at: {row.cell(at) for row in data} - {""} for at in columns if kinds[at] == "text"}
        filled, extent = median_low(len(row.filled) for row in data), max(len(row.cells) for row in data)
        return cls(typed, labels, width, filled, extent, cells.delimiter == " ")

    def tally(self, row: Row) -> tuple[int, int]:
        """How many values and how many words the row has in the typed columns."""
        kinds = Counter(cell_kind(row.cell(at)) for at in self.typed)
        return kinds["number"] + kinds["date"], kinds["text"]

    def is_clean(self, row: Row) -> bool:
        """Whether a row is data beyond doubt."""
        values, words = self.tally(row)
        return bool(values) and not words and (row.width == self.width or not self.spaced)

    def is_data(self, row: Row) -> bool:
        """Whether a row is data, even if it has a fault, such as "<0.1", that reading it will name."""
        if time_rank(first := row.cell(self.typed[0])) and not any(map(str.isdigit, first)):
            return False  # a header, though the other columns may be named by numbers
        if self.is_clean(row) or (is_value(row.cell(self.typed[0])) and (not self.spaced or is_value(row.cells[0]))):
            return True
        if self.spaced and row.width != self.width:
            return self.has_known_label(row)
        return self.has_known_label(row) or any(MEASURED.match(row.cell(at)) for at in self.typed)

    def has_known_label(self, row: Row) -> bool:
        """Whether the row starts with a label that rows of data have."""
        return row.cell(0) in self.labels.get(0, ())

    def is_gaps(self, row: Row) -> bool:
        """Whether a row could be data whose values are all missing."""
        is_rule = self.width > 1 and all(map(DASHES.fullmatch, row.cells))
        return self.tally(row) == (0, 0) and len(row.cells) <= max(self.extent, self.width) and not is_rule

    def is_header(self, row: Row) -> bool:
        """Whether a row could name the columns."""
        values, words = self.tally(row)
        return words > 0 and not values and len(row.filled) >= min(2, self.filled) and not self.is_data(row)
