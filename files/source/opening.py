"""Opening a file: unpacking it, and giving the readers its text or its cells."""

import gzip
import io
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Self

from tipwatch.core.errors import InputError
from tipwatch.files.refusals import Cure, ReadingError, choose, listed, parsing
from tipwatch.files.source.cells import Cells, Row, plain_text
from tipwatch.files.source.comments import Marks, tags_are_labels
from tipwatch.files.source.delimiters import find_delimiter
from tipwatch.files.source.limits import LARGEST_BYTES, check_size
from tipwatch.files.source.options import DELIMITERS, Options, Record
from tipwatch.files.source.splitting import Splitter, fields
from tipwatch.files.source.workbooks import read_sheet

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".ods")
PARQUET = (".parquet", ".pq")
OTHER_KINDS = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".svg", ".webp", ".bmp", ".heic"), "an image"),
    **dict.fromkeys((".pdf", ".doc", ".docx", ".html", ".htm"), "a document"),
    **dict.fromkeys((".tar", ".tgz", ".bz2", ".xz", ".7z", ".rar", ".zip"), "an archive"),
    **dict.fromkeys(
        (".numbers", ".json", ".npy", ".npz", ".nc", ".h5", ".rds", ".rdata", ".pkl", ".sav", ".dta"),
        "in a format that is not read here",
    ),
}
FIRST_BYTES = {b"\x89PNG": "an image", b"\xff\xd8\xff": "an image", b"%PDF-": "a document", b"MATLAB ": "a MATLAB file"}
OLD_WORKBOOK, ZIP = b"\xd0\xcf\x11\xe0", b"PK\x03\x04"
NOT_DATA = re.compile(r"(?i)(^|/)(__MACOSX/|\.|readme|licen[cs]e|citation|metadata_)|/$")
ENCODINGS = ("cp1252", "utf-16", "mac_roman", "shift_jis", "gb18030")


class Source:
    """One file, with the options for reading it and the record of how that went.

    `networks` holds the endings of network files, if a network is wanted: they single it out in a zip archive.
    """

    def __init__(self, path: str | Path, options: Options, networks: Collection[str] = ()) -> None:
        self.path = Path(path).expanduser()
        if self.path.is_dir() or not self.path.exists():
            state = "is a folder" if self.path.is_dir() else "does not exist"
            raise InputError(f"{self.path} {state}; give the path of a file.")
        self.name, self.options, self.record, self._networks = self.path.name, options, Record(), networks

    def with_options(self, **changes: Any) -> Self:
        """The same file, to be split in another way."""
        other = copy(self)
        other.options = replace(self.options, **changes)
        vars(other).pop("cells", None)
        return other

    def with_content(self, content: bytes) -> Source:
        """A part of the file, with a record of its own."""
        other = Source(self.path, self.options, self._networks)
        other._unpacked, other.record = (self.suffix, content), deepcopy(self.record)
        return other

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """Make each cure add to the lines and codes that were given, so that following it makes progress."""
        try:
            yield
        except ReadingError as error:
            given = {"skip_lines": self.options.skip_lines, "missing": self.options.missing}
            cures = [
                cure._replace(value=[*earlier, *cure.value]) if (earlier := given.get(cure.option or "")) else cure
                for cure in error.cures
            ]
            raise ReadingError(error.cause, *cures, choices=error.choices) from None

    @property
    def suffix(self) -> str:
        """The ending of the file, or of the one inside it."""
        return self._unpacked[0]

    @property
    def content(self) -> bytes:
        """The unpacked bytes."""
        return self._unpacked[1]

    @property
    def is_workbook(self) -> bool:
        """A file called .xls is often text."""
        return self.suffix in WORKBOOKS or self.content.startswith((OLD_WORKBOOK, ZIP))

    @property
    def is_parquet(self) -> bool:
        """Whether the columns come with their names and types."""
        return self.suffix in PARQUET

    @cached_property
    def _unpacked(self) -> tuple[str, bytes]:
        check_size(self.name, self.path.stat().st_size)
        name, content = self.name.lower(), self.path.read_bytes()
        if name.endswith(".zip"):
            with parsing(self.name, "a zip archive"), zipfile.ZipFile(io.BytesIO(content)) as archive:
                member = self._member(archive.namelist())
                with archive.open(member) as file:
                    name, content = member.lower(), file.read(LARGEST_BYTES + 1)
        if name.endswith(".gz"):
            with parsing(self.name, "gzip"), gzip.open(io.BytesIO(content)) as unzipped:
                name, content = name.removesuffix(".gz"), unzipped.read(LARGEST_BYTES + 1)
        check_size(self.name, len(content))
        suffix = PurePosixPath(name).suffix
        shown = (kind for first, kind in FIRST_BYTES.items() if content.startswith(first))
        if kind := next(shown, OTHER_KINDS.get(suffix)):
            wanted = "the network as an edge list or GraphML" if self._networks else "the table as CSV, xlsx or Parquet"
            raise InputError(f"{self.name} is {kind}; save {wanted}.")
        return suffix, content

    def _member(self, names: list[str]) -> str:
        self.record.members = members = [name for name in names if not NOT_DATA.search(name)]
        if (wanted := self.options.member) is not None:
            chosen = [name for name in names if wanted in (name, PurePosixPath(name).name)]
        else:
            chosen = [name for name in members if PurePosixPath(name.lower()).suffix in self._networks] or members
        if not members and not chosen:
            raise InputError(f"{self.name} is empty of data files; give an archive with one in it.")
        if len(chosen) != 1:
            raise choose(f"{self.name} holds {'several files' if chosen else f'no {wanted!r}, but'}", "member", members)
        others = [name for name in members if name != chosen[0]]
        self.record.facts["member"] = f"file {chosen[0]!r}" + (f" (not {listed(others)})" if others else "")
        return chosen[0]

    @cached_property
    def text(self) -> str:
        """The text, with every kind of line ending as a newline. A workbook or a Parquet file has none."""
        if self.is_workbook or self.is_parquet:
            return ""
        encoding = self.options.encoding or "UTF-8"
        try:
            text = self.content.decode(encoding)
        except UnicodeError:
            cures = Cure("name its encoding", "encoding", ENCODINGS[0]), Cure("save it as UTF-8")
            raise ReadingError(f"{self.name} is not text in {encoding}", *cures, choices=ENCODINGS) from None
        except LookupError:
            raise choose(f"There is no encoding {encoding!r}; the usual ones are", "encoding", ENCODINGS) from None
        text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        return plain_text(text.removeprefix("\ufeff"))

    @cached_property
    def top_lines(self) -> list[str]:
        """The first lines of the text, which hold the marks of a layout."""
        return self.text[:100_000].split("\n")[:2000]

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are neither empty nor skipped."""
        skipped = {*range(1, self.options.lines_above + 1), *self.options.skip_lines}
        return ((at, line) for at, line in enumerate(self.text.split("\n"), 1) if line.strip() and at not in skipped)

    @cached_property
    def cells(self) -> Cells:
        """The rows of a text file or a sheet."""
        options = self.options
        if self.is_workbook:
            cells = read_sheet(self.content, self.name, options, self.record, of_numbers=not self._networks)
        else:
            with parsing(self.name, "a table"):
                cells = self._split()
        if not len(cells):
            left_out = " apart from comments and skipped lines" * bool(cells.comments or options.lines_above)
            raise InputError(f"{self.name} is empty{left_out}; give a file with data in it.")
        return cells.blanking(options.missing_words) if options.missing_words else cells

    def _split(self) -> Cells:
        options, marks = self.options, Marks.of(self.options.comment)
        for_excel = re.fullmatch(r'"?sep=(.)"?', self.top_lines[0])
        above = max(options.lines_above, bool(for_excel))
        text = "".join(self.text.split("\n", above)[above:]) if above else self.text
        delimiter = options.delimiter or (for_excel[1] if for_excel else None)
        delimiter = delimiter or find_delimiter(text, marks.line, decimal="." if self._networks else options.decimal)
        if delimiter:
            named = {mark: f"{name}s" for name, mark in DELIMITERS.items()}
            self.record.facts["delimiter"] = f"separated by {named.get(delimiter, repr(delimiter))}"
        cells = Splitter(delimiter, marks, set(options.skip_lines)).split(text, above + 1)
        if options.comment is None and cells.comments:
            marked = [Row(line, row := fields(cell, delimiter), len(row)) for line, cell in cells.comments.items()]
            if tags_are_labels(cells, marked, of_links=bool(self._networks)):
                marks = Marks.of(None, tags_are_labels=True)
                cells = Splitter(delimiter, marks, set(options.skip_lines)).split(text, above + 1)
        return cells
