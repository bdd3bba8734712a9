"""A grid of text, each row with the number of its line."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from tipwatch.core.errors import InputError
from tipwatch.files.values.spellings import spread

TEXT = pa.large_string()
MOST_HEAD_ROWS, MOST_HEAD_CELLS = 1000, 50_000


class Row(NamedTuple):
    """One line's cells, up to the last that holds something."""

    line: int
    cells: list[str]
    width: int  # the number of fields, empty ones at the end included

    @property
    def filled(self) -> list[str]:
        """The cells that hold something."""
        return [cell for cell in self.cells if cell]

    def cell(self, position: int) -> str:
        """The cell at this position, which beyond the row's end is empty."""
        return self.cells[position] if position < len(self.cells) else ""

    def shown(self) -> str:
        """For a message."""
        return repr(" ".join(self.filled)[:50])


@dataclass
class Cells:
    """Columns of trimmed text. Short rows are padded with "", and empty rows are left out."""

    columns: list[pa.Array | pa.ChunkedArray]
    lines: np.ndarray
    widths: np.ndarray  # each row's number of fields
    extents: np.ndarray  # the same, up to the last that holds something
    delimiter: str | None = None
    comments: dict[int, str] = field(default_factory=dict)  # by line

    @classmethod
    def of_columns(cls, columns: list[pa.Array], lines: np.ndarray, widths: np.ndarray) -> Self:
        """From columns of trimmed text."""
        if columns and compute.min(compute.binary_length(columns[-1])).as_py():
            return cls(columns, lines, widths, np.full(len(lines), len(columns), np.int32))
        extents = np.zeros(len(lines), np.int32)
        for position, column in enumerate(columns):
            extents[np.asarray(compute.binary_length(column)) > 0] = position + 1
        cells = cls(columns, lines, widths, extents)
        return cells if extents.all() else cells[extents > 0]

    @classmethod
    def of_rows(cls, rows: dict[int, list[str]]) -> Self:
        """From each line's fields."""
        widths = np.fromiter(map(len, rows.values()), np.int32, len(rows))
        if len(rows) * int(widths.max(initial=0)) > 100 * widths.sum() + 10**6:
            raise InputError("The lines differ too much in their numbers of fields to be a table; give one row a line.")
        columns = [trimmed(pa.array(column, TEXT)) for column in zip_longest(*rows.values(), fillvalue="")]
        return cls.of_columns(columns, np.fromiter(rows, np.int32, len(rows)), widths)

    @classmethod
    def joined(cls, parts: Sequence[Cells]) -> Self:
        """One part under another."""
        columns = []
        for pieces in zip_longest(*(part.columns for part in parts)):
            sized = zip(pieces, map(len, parts), strict=True)
            whole = [pa.repeat(pa.scalar("", TEXT), size) if piece is None else piece for piece, size in sized]
            columns.append(pa.chunked_array(whole, TEXT))
        lines, widths, extents = zip(*((part.lines, part.widths, part.extents) for part in parts), strict=True)
        return cls(columns, np.concatenate(lines), np.concatenate(widths), np.concatenate(extents))

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        """Some rows, by a slice, a mask or their positions."""
        extents = self.extents[rows]
        columns = self.columns[: extents.max(initial=0)]
        if isinstance(rows, slice):
            columns = [column[rows] for column in columns]
        else:
            # Unlike take, filter does not first copy a column's chunks into one.
            pick, picked = compute.filter if rows.dtype == bool else compute.take, pa.array(rows)
            columns = [pick(column, picked) for column in columns]
        return replace(self, columns=columns, lines=self.lines[rows], widths=self.widths[rows], extents=extents)

    def rows(self) -> list[Row]:
        """Every row as a list, which suits a few hundred."""
        grid = zip(*(column.to_pylist() for column in self.columns), strict=True)
        described = zip(self.lines.tolist(), grid, self.extents.tolist(), self.widths.tolist(), strict=True)
        return [Row(line, list(cells[:extent]), width) for line, cells, extent, width in described]

    @cached_property
    def head(self) -> list[Row]:
        """The first rows, among which any title and header lie."""
        return self[: min(MOST_HEAD_ROWS, max(20, MOST_HEAD_CELLS // max(1, len(self.columns))))].rows()

    def sample(self) -> list[Row]:
        """Rows from all over, but not from the top, where a title may be."""
        return self[spread(len(self), min(len(self) // 2, 100))].rows()

    def column(self, position: int) -> pd.Series:
        """One column, indexed by line."""
        return self.frame([position])[position]

    def frame(self, positions: Iterable[int]) -> pd.DataFrame:
        """These columns, indexed by line."""
        columns = {at: pd.array(self.columns[at], dtype="str") if at < len(self.columns) else "" for at in positions}
        return pd.DataFrame(columns, pd.Index(self.lines, copy=False), copy=False)

    def blanking(self, words: list[str]) -> Self:
        """With the cells that hold one of these words emptied."""
        codes, blank = pa.array(words, TEXT), pa.scalar("", TEXT)
        return replace(
            self, columns=[compute.if_else(compute.is_in(text, codes), blank, text) for text in self.columns]
        )


def trimmed(column: pa.Array) -> pa.Array:
    """Without outer spaces, or the NUL characters that fixed-width exports leave."""
    return compute.utf8_trim(column, " \t\r\n\0\u2009\u202f\u3000")


def plain_text(text: str) -> str:
    """One form for accented letters and for spaces, so that labels which look the same are the same."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\u00a0", " ")
