"""Telling a comment from a row whose label starts with the same mark, as a hashtag does."""

import re
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
from pyarrow import compute

from tipwatch.files.refusals import Cure, ReadingError
from tipwatch.files.source.cells import TEXT, Cells, Row
from tipwatch.files.values.spellings import column_kind, is_value

USUAL_MARKS = ("#", "%", "//", "```")
SPREADSHEET_ERROR = r"(?!#(?:N/?A\b|DIV/0|VALUE!|NUM!|REF!|NULL!))"
TAG = re.compile(r"[#%]\w")


@dataclass(frozen=True)
class Marks:
    """What starts a comment."""

    marks: tuple[str, ...]
    line: re.Pattern[str]
    remark: re.Pattern[str]  # at the end of a line whose fields lie between spaces

    @classmethod
    def of(cls, comment: str | None, *, tags_are_labels: bool = False) -> Self:
        """The usual marks, or the one that was given; "" means none."""
        marks = USUAL_MARKS if comment is None else (comment,) if comment else ()
        start = "|".join(map(re.escape, marks)) or "(?!)"
        not_a_tag = f"(?!{TAG.pattern})" * tags_are_labels
        line = re.compile(rf'^[ \t]*"?{SPREADSHEET_ERROR}{not_a_tag}(?:{start})', re.MULTILINE)
        # Unless the mark was given, "Year # Volume" and "Year #day" are names.
        remark = r'^(\s*(?:"[^"]*"|[^\s"]+)(?:\s+(?:"[^"]*"|[^\s"]+))+?|\s*[-+.\d]+)\s+#(?:\s.*)?$'
        return cls(marks, line, re.compile(remark if comment is None else rf'^((?:[^"]|"[^"]*")*?)\s(?:{start}).*'))

    def may_be_in(self, block: str) -> bool:
        """False if these lines surely hold no comment."""
        present = [mark for mark in self.marks if mark[0] in block and mark in block]
        return any(f" {mark}" in block or f"\t{mark}" in block or self.line.search(block) for mark in present)

    def without_remark(self, line: str) -> str:
        """The line up to a comment at its end."""
        return self.remark.sub(r"\1", line) if any(mark in line for mark in self.marks) else line


def tags_are_labels(cells: Cells, marked: list[Row], *, of_links: bool) -> bool:
    """Whether lines such as "#dogs cats", which have as many fields as the rows do, are rows."""
    rows = cells.sample()
    widths = {row.width for row in rows or marked}
    alike = [row for row in marked if TAG.match(row.cell(0)) and row.width in widths and row.width > 1]
    if len(cells) > 1 and column_kind(row.cell(0) for row in rows) != "text":
        # Among numbers, a marked line is a header or a row that was struck out, unless it links a tag to a number.
        alike = [row for row in alike if of_links and not is_value(row.cells[0][1:]) and is_value(row.cell(1))]
    if not alike:
        return False
    tags = [row.cells[0] for row in alike]
    if len(cells) <= 1 or _met_in(cells, tags):
        return True
    # Above the rows, it is a title or a header unless it names one of their nodes.
    below = [row for row in alike if row.line > cells.lines[0] or (of_links and _met_in(cells, row.cells[1:2]))]
    if not below:
        return False
    struck_out = _met_in(cells, [tag[1:] for tag in tags if not is_value(tag[1:])])
    if cells.delimiter != " " and not struck_out:
        return True
    raise ReadingError(
        f"Line {below[0].line} ({below[0].shown()}) may be a comment or a row",
        Cure("say that it is a comment", "comment", below[0].cells[0][0]),
        Cure("that there are none", "comment", "none"),
    )


def _met_in(cells: Cells, labels: list[str]) -> bool:
    wanted = pa.array(labels, TEXT)
    return any(compute.any(compute.is_in(column, wanted)).as_py() for column in cells.columns[:2])
