"""A page's settings. They are kept as text, as its controls and its address hold them, and read through a Form."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from tipwatch.core import checks
from tipwatch.core.errors import InputError

type Entries = Mapping[str, str]


@dataclass(frozen=True)
class Field:
    """One control. Its `name` is the library's name for the argument, where there is one.

    Attributes:
        kind: "number", "slider", "text", "lines", "switch" or "choice".
        options: A choice's values, each with its label.
        placeholder: What an empty number stands for. Without one, it may not be empty.
        help: Shown when the pointer rests on the control.
        note: Shown under the control.
        viewing: It changes how a run is shown, and so starts no new one.
    """

    name: str
    label: str
    kind: str = "number"
    _: KW_ONLY
    options: Mapping[str, str] | None = None
    low: float | None = None
    high: float | None = None
    step: float | None = None
    whole: bool = False
    half: bool = True
    placeholder: str = ""
    help: str = ""
    note: str = ""
    viewing: bool = False

    def __str__(self) -> str:
        """The control as messages name it."""
        return f"“{self.label}”"

    def read(self, text: str) -> Any:
        """The value that this text stands for. What the control cannot hold is refused under its label."""
        if self.options is not None and text not in self.options:
            raise InputError(f"{self} has no choice {text!r}; pick one from its menu.")
        if self.kind == "switch":
            return text == "yes"
        if self.kind not in ("number", "slider"):
            return text
        if not text.strip():
            if self.placeholder:
                return None
            raise InputError(f"{self} is empty; give a number.")
        low, high = -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high
        value = as_number(text, str(self))
        checks.number(str(self), value, low=low, high=high)
        if self.whole and value % 1:
            raise InputError(f"{self} is {value}; give a whole number.")
        return value


def choice(name: str, label: str, options: Mapping[str, str], **details: Any) -> Field:
    """A menu."""
    return Field(name, label, "choice", options=options, **details)


def as_number(text: str, place: str) -> float:
    """The number typed in `place`. A whole one is an int, so that it reads in the exported code as it was typed."""
    try:
        value = float(text)
    except ValueError:
        raise InputError(f"{place} holds {text!r}; give a number.") from None
    if not abs(value) <= 1e100:
        raise InputError(f"{place} holds {text!r}; give a number from -1e100 to 1e100.")
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


SEED = Field("rng", "Seed", low=0, high=2**53 - 1, whole=True)


@dataclass(frozen=True)
class Form:
    """The controls that a page shows now, and what is in them."""

    fields: Sequence[Field]
    entries: Entries

    def __contains__(self, name: str) -> bool:
        return any(field.name == name for field in self.fields)

    def __getitem__(self, name: str) -> Any:
        return self.field(name).read(self.entries.get(name, ""))

    def field(self, name: str) -> Field:
        """The control of this name."""
        return next(field for field in self.fields if field.name == name)

    def values(self, names: Collection[str]) -> dict[str, Any]:
        """The values of those of these controls that are shown."""
        return {name: self[name] for name in names if name in self}

    @property
    def subject(self) -> tuple[tuple[str, str], ...]:
        """All that the page's results depend on."""
        return tuple((field.name, self.entries.get(field.name, "")) for field in self.fields if not field.viewing)

    @property
    def problem(self) -> str:
        """What is wrong with the first control that holds what it cannot, if any does."""
        try:
            self.values([field.name for field in self.fields])
        except InputError as error:
            return str(error)
        return ""

    def reworded(self, message: str) -> str:
        """A message of the library's, with each argument that has a control here called by that control's label.

        The models' errors are plain text, so this is the one place that looks inside them.
        """
        message = FLAG.sub("", message)

        def label(found: re.Match[str]) -> str:
            name, value = found["name"] or "", found["value"]
            # A bare word such as "selection" is the argument only as the sentence's subject, or as what is to change.
            is_subject = found.start() == 0 and message.startswith(" is ", found.end())
            is_cure = message.endswith(("lower ", "raise "), 0, found.start())
            is_argument = value is not None or "_" in name or is_subject or is_cure
            if not (is_argument and name in self):
                return found[0]
            field, value = self.field(name), (value or "").strip("'\"")
            return f"{field} = {(field.options or {}).get(value, value)}" if value else str(field)

        return ARGUMENT.sub(label, message)


FLAG = re.compile(r",? or --[^)]* on the command line")
# A name, perhaps with a value, as in fitness="exponential". Quoted text is the user's, and is matched only to skip it.
ARGUMENT = re.compile(r"""(?<!\w)(?:'[^']*'|“[^”]*”)|\b(?P<name>\w+)(?:=(?P<value>"[^"]*"|'[^']*'|-?[\w.]*\w|))?""")
