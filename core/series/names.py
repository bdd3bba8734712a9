"""What the name of a column says about time."""

import re
from collections.abc import Hashable, Iterable

STEP_NAMES = {"step", "tick", "round", "period", "generation"}
# These may also tell a long table's series apart.
CALENDAR_NAMES = {"year", "month", "week", "day", "doy"}
# A column of one of these names is a time, whatever it holds.
TIME_NAMES = STEP_NAMES | CALENDAR_NAMES | {"time", "t", "date", "datetime", "timestamp"}

LONG_AGO_WORDS = {"ka", "kyr", "kya", "ma", "mya"}
BACKWARD_WORDS = LONG_AGO_WORDS | {"bp", "b2k", "ago", "before", "bc", "bce"}
EITHER_WAY_WORDS = {"age", "depth"}
FORWARD_WORDS = (TIME_NAMES - {"time", "t", "year"}) | {"iteration", "elapsed"}

# A name with one of these words may be a time, or a measurement such as "reaction time".
TIME_WORDS = TIME_NAMES | {
    *("years", "yr", "yrs", "months", "weeks", "days", "hour", "hours", "minute", "minutes", "second", "seconds"),
    *("steps", "age", "bp", "ka", "kyr", "depth", "iteration", "epoch", "frame", "beat"),
}

DOTTED_INITIAL = re.compile(r"\b([A-Za-z])\.(?=[A-Za-z]\b)")
WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Za-z\d]{2})(?=(?i:bp)(?![A-Za-z]))")


def words(name: object) -> list[str]:
    """The lower-case words of a name, however they are joined: "Age (yr B.P.)", "yearsAgo", "kyrbp"."""
    return re.findall(r"[^\W_]+", WORD_BREAK.sub(" ", DOTTED_INITIAL.sub(r"\1", str(name))).lower())


def squashed(name: object) -> str:
    """A name without its case, spacing or punctuation."""
    return "".join(words(name))


def is_time_name(name: object) -> bool:
    """Whether a column of this name is a time whatever it holds. A capital T is a temperature or a temptation."""
    return name != "T" and squashed(name) in TIME_NAMES


def time_rank(name: object) -> int:
    """How surely the name is a time: 3 whatever it holds, 2 if it runs like one, 1 for a depth, and 0 if it is none."""
    if is_time_name(name):
        return 3
    said = TIME_WORDS.intersection(words(name))
    return 0 if not said else 1 if "depth" in said else 2


def time_column(names: Iterable[Hashable], *, calendar: bool = True) -> Hashable | None:
    """The first of the names that is a time; failing that, with `calendar`, the only one such as "year"."""
    times = [name for name in names if is_time_name(name)]
    certain = [name for name in times if squashed(name) not in CALENDAR_NAMES]
    return next(iter(certain or (times if calendar and len(times) == 1 else ())), None)
