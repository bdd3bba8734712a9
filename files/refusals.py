"""Refusing a file in a way that names the option which settles it, be that a keyword, a flag or a control."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from tipwatch.core.errors import InputError

type Spelling = Callable[[str, Any], str]


class Cure(NamedTuple):
    """Advice, with the reading option that follows it and an example of its value."""

    advice: str
    option: str | None = None
    value: Any = None


class ReadingError(InputError):
    """A file that can be read in more than one way, or only with an option.

    Attributes:
        cause: What is in doubt, and on which line.
        cures: What would settle it, the likeliest first.
        choices: The candidates for `option`, where there is a list of them.
    """

    def __init__(self, cause: str, *cures: Cure, choices: Sequence[Any] = ()) -> None:
        self.cause, self.cures, self.choices = cause, cures, list(choices)
        super().__init__(self.worded(lambda option, value: f"{option}={value!r}"))

    @property
    def option(self) -> str | None:
        """The first keyword that settles it."""
        return next((cure.option for cure in self.cures if cure.option), None)

    def worded(self, spell: Spelling) -> str:
        """The message, with each option as `spell(option, value)` writes it."""
        cures = [f"{advice} ({spell(option, value)})" if option else advice for advice, option, value in self.cures]
        return f"{self.cause}; {', or '.join(cures)}." if cures else self.cause


def choose(cause: str, option: str, choices: Sequence[Any]) -> ReadingError:
    """The refusal to pick among candidates."""
    return ReadingError(
        cause if isinstance(choices[0], int) else f"{cause}: {listed(choices)}",
        Cure("choose one", option, choices[0]),
        choices=choices,
    )


def leave_out(line: int) -> Cure:
    """The cure for one bad line."""
    return Cure("leave the line out", "skip_lines", [int(line)])


def listed(names: Sequence[Any], most: int = 12) -> str:
    """Names for a message, cut short if there are many."""
    return ", ".join(map(repr, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    """As in "1 row" and "2 rows"."""
    return f"{number:,} {noun}{'s' * (int(number) != 1)}"


@contextmanager
def parsing(name: str, form: str) -> Iterator[None]:
    """Turn whatever another library's parser raises on a damaged file into a message."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise InputError(f"Cannot read {name} as {form} ({str(error)[:200]}); check it, or save it again.") from error
