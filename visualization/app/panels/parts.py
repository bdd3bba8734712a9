"""What the panels share."""

import math
from collections.abc import Callable

import mesa
import solara

from tipwatch.core.intervals import Estimate
from tipwatch.visualization.app.background import Outcome
from tipwatch.visualization.app.charts import Axis
from tipwatch.visualization.app.frame import text

# An estimate whose interval is wider than this is given by the interval alone.
WIDE = 0.25

type Panel = Callable[[mesa.Model], solara.Element]


def steps_axis(model: mesa.Model, *, first: float = 0) -> Axis:
    return Axis("step", first, max(10, model.steps), whole=True)


def percent(risk: Estimate) -> str:
    """An estimated risk with its interval, rounded outwards. It never reads as a certainty."""
    interval = f"{math.floor(100 * risk.low)}% to {math.ceil(100 * risk.high)}%"
    is_sharp = risk.high - risk.low <= WIDE and 0.01 <= risk.value <= 0.99
    return f"{risk.value:.0%} ({interval})" if is_sharp else interval


def status(work: Outcome, words: str) -> solara.Element:
    """The work's problem if it has one, and else these words, marked while newer ones are on their way."""
    return text("problem", work.problem) if work.problem else text("note working" if work.busy else "note", words)
