"""Whether time counts toward the present or toward the past."""

import pandas as pd

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.series.names import BACKWARD_WORDS, EITHER_WAY_WORDS, FORWARD_WORDS, LONG_AGO_WORDS, words

DIRECTIONS = ("forward", "backward")
LATEST_YEAR = 2200
RECENT_YEARS = (1700, 2100)
UNIX_TIME = 5e8  # seconds in 1985; as years, older than nearly any record


def counts_backward(index: pd.Index, direction: str | None, notes: list[str]) -> bool:
    """Whether larger numbers are earlier, as in years before present."""
    if direction is not None:
        backward = checks.choice("direction", direction, DIRECTIONS) == "backward"
        if backward and index.dtype.kind == "M":
            raise InputError("Dates cannot count backward; leave the direction out.")
    else:
        backward = index.dtype.kind in "iuf" and _seems_backward(index)
    if backward:
        notes.append(
            f"Time was read as descending, like years before present: {index.max()} is the earliest and "
            f"{index.min()} the latest. If it is the other way round, give the direction 'forward'."
        )
    return backward


def _seems_backward(index: pd.Index) -> bool:
    """What the name and the numbers say of the direction. A wrong guess would reverse every trend."""
    said, low, high = set(words(index.name)), float(index.min()), float(index.max())
    descends = len(index) > 1 and index.is_monotonic_decreasing
    if said & {"ad", "ce"} and said & BACKWARD_WORDS <= {"bc", "bce"}:
        return False
    if said & BACKWARD_WORDS:
        # Times before an event are often written as negative numbers, but so are years BP since 1950.
        since_1950 = "bp" in said and not said & LONG_AGO_WORDS and low > -100
        doubtful = -low > high and since_1950 != (high > 0)
    elif said & EITHER_WAY_WORDS:
        doubtful = not descends
    else:
        years = said & {"year", "yr"} and "time" not in said and high <= LATEST_YEAR
        if not descends or said & FORWARD_WORDS or years or low >= UNIX_TIME:
            return False
        doubtful = RECENT_YEARS[0] <= low and high <= RECENT_YEARS[1]
    if doubtful:
        raise InputError(
            f"{'The time' if index.name is None else repr(index.name)} may count toward the past or toward the "
            "present; give the direction: 'backward' if larger numbers are earlier, else 'forward'."
        )
    return high > 0
