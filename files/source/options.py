"""What a user may say about how to read a file, and the record of how it was read."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from tipwatch.core import checks
from tipwatch.core.errors import InputError

DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}


@dataclass
class Options:
    """The options that every reader takes, checked and in one form. `read_table` describes them."""

    layout: str | None = None
    member: str | None = None
    sheet: str | None = None
    table: int | str | None = None
    header: int | None = None
    names: Sequence[str] | None = None
    skip: int | None = None
    skip_lines: Any = None
    comment: str | None = None
    delimiter: str | None = None
    pad: bool = False
    missing: Any = None
    decimal: str | None = None
    dayfirst: bool | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.header is not None and not isinstance(self.header, bool):
            self.header = checks.whole("header", self.header, low=0)
        if self.names is not None:
            self.names = [str(name).strip() for name in as_list(self.names)]
        if isinstance(self.skip, Iterable):
            raise InputError("skip is the number of lines at the top; name particular lines with skip_lines.")
        self.skip = checks.whole("skip", self.skip or 0, low=0)
        self.skip_lines = _line_numbers(self.skip_lines)
        if self.comment is not None:
            self.comment = "" if str(self.comment).lower() == "none" else str(self.comment).strip()
        if self.delimiter is not None:
            self.delimiter = (DELIMITERS | {r"\t": "\t"}).get(str(self.delimiter).lower(), str(self.delimiter))
            if len(self.delimiter) != 1 or self.delimiter in '"\n' or not self.delimiter.isascii():
                raise InputError(f"The delimiter is {self.delimiter!r}; give one character, 'tab' or 'space'.")
        self.pad = checks.switch("pad", self.pad)
        if self.missing is not None:
            codes = self.missing if isinstance(self.missing, Iterable) else [self.missing]
            self.missing = [str(code).strip() for code in ([codes] if isinstance(codes, str) else codes)] or ["none"]
            # -9,99 is one number, but -99,-999 and NA,-9 are lists.
            self.missing = [part for code in self.missing for part in ([code] if _is_number(code) else as_list(code))]
        if self.decimal is not None:
            checks.choice("decimal mark", self.decimal, (".", ","))
        if self.dayfirst is not None:
            self.dayfirst = checks.switch("dayfirst", self.dayfirst)

    @property
    def header_line(self) -> int | None:
        """The header's line, if it was given by number."""
        return None if self.header is True else self.header or None

    @property
    def lines_above(self) -> int:
        """How many lines at the top are no part of the table."""
        return max(self.skip or 0, (self.header_line or 1) - 1)

    @property
    def missing_numbers(self) -> list[float]:
        """The codes for a missing value that are numbers."""
        return [float(code.replace(",", ".")) for code in self.missing or () if _is_number(code)]

    @property
    def missing_words(self) -> list[str]:
        """Those that are not."""
        return [code for code in self.missing or () if not _is_number(code) and code.lower() != "none"]

    @property
    def only_given_codes(self) -> bool:
        """Whether every other number is a value, whatever it looks like."""
        return "none" in map(str.lower, self.missing or ())


@dataclass
class Record:
    """How a file was read, filled in as the reading goes, so that a refusal leaves what was learned."""

    layout: str | None = None
    members: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    tables: list[Any] = field(default_factory=list)
    weights: list[str] = field(default_factory=list)  # the links' attributes that are numbers
    table: Any = None  # the named columns, once there are any
    doubt: InputError | None = None  # that only an analysis must have settled
    facts: dict[str, str] = field(default_factory=dict)  # for the summary, by topic
    notes: list[str] = field(default_factory=list)  # what was assumed or left out

    def note(self, note: str) -> None:
        """Say something once."""
        if note not in self.notes:
            self.notes.append(note)

    def summary(self, name: str) -> str:
        """The facts in one line."""
        layout = [f"{self.layout.replace('_', ' ')} layout"] if self.layout else []
        return f"{name}: {'; '.join([*layout, *self.facts.values()]) or 'not read'}."


def taken_from[T](options: dict[str, Any], kind: type[T]) -> T:
    """A dataclass made of its keywords, which are removed from `options`."""
    return kind(**{key.name: options.pop(key.name) for key in fields(kind) if key.name in options})  # type: ignore[arg-type]


def as_list(items: Any) -> list[Any]:
    """Several items, or one text with commas between them."""
    items = list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]
    return [item.strip() for item in items[0].split(",")] if len(items) == 1 and isinstance(items[0], str) else items


def _is_number(code: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?", code))


def _line_numbers(lines: Any) -> list[int]:
    """From a number, numbers, or text such as "22,40-45"."""
    numbers: list[int] = []
    for part in () if lines is None else (part for item in as_list(lines) for part in str(item).split(",")):
        span = re.fullmatch(r"\s*([1-9]\d{0,6})\s*(?:-\s*(\d{1,7})\s*)?", str(part))
        if not span:
            raise InputError(f"Cannot skip the line {part!r}; give lines by their numbers from 1, as 22 or 40-45.")
        numbers += range(int(span[1]), int(span[2] or span[1]) + 1)
    return numbers
