"""What the panels share."""

from collections.abc import Callable

import mesa
import solara

from tipwatch.visualization.app.background import Outcome
from tipwatch.visualization.app.charts import Axis
from tipwatch.visualization.app.frame import text

type Panel = Callable[[mesa.Model], solara.Element]


def steps_axis(model: mesa.Model, *, first: float = 0) -> Axis:
    return Axis("step", first, max(10, model.steps), whole=True)


def status(work: Outcome, words: str) -> solara.Element:
    """The work's problem if it has one, and else these words, marked while newer ones are on their way."""
    return text("problem", work.problem) if work.problem else text("note working" if work.busy else "note", words)
