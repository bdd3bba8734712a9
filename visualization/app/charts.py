"""Line charts, described here and drawn in the browser by uPlot from a bounded number of points."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import solara

from tipwatch.visualization.app.widgets import ChartWidget

MOST_POINTS = 500
INK = "currentColor"
# uPlot 1.6.32 by Leon Sorokin, shipped so that charts need no network. The file holds its MIT licence.
# benchmarks/chart_libraries.py compares it with ECharts and Plotly.
UPLOT = Path(__file__).with_name("widgets") / "uPlot.iife.min.js"


class Line(NamedTuple):
    """One trace. `style` is "solid", "dashed", "dots", or "band" for a filled outline. NaN breaks the line."""

    x: Any
    y: Any
    colour: str = INK
    label: str = ""
    style: str = "solid"
    width: float = 1.6


class Mark(NamedTuple):
    """A vertical line at `x`."""

    x: float
    colour: str = INK
    label: str = ""


class Axis(NamedTuple):
    """An end that is None follows the data. Dates are in milliseconds, and `whole` allows whole ticks only."""

    label: str = ""
    first: float | None = None
    last: float | None = None
    dates: bool = False
    whole: bool = False


def band(x: Any, low: Any, high: Any, colour: str) -> Line:
    """The area between two curves."""
    return Line(np.r_[x, x[::-1]], np.r_[low, high[::-1]], colour, style="band")


def sampled(values: Sequence[Any], length: int) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced rows of the first `length`, and the last, at a cost that does not grow with `length`.

    The spacing is a power of two, so a growing line keeps its points from frame to frame.
    """
    stride = 1 << (length // MOST_POINTS).bit_length()
    return np.r_[0:length:stride, length - 1], np.array([*values[:length:stride], values[length - 1]], float)


def thinned(history: list[Any]) -> list[Any]:
    """Once a history is as long as a line should get, the first entry in each equal stretch of its `update`s."""
    if len(history) < MOST_POINTS:
        return list(history)
    # Stretches of a power of two merge whole as the run grows, so the gaps stay even.
    stretches = [entry.update >> (2 * history[-1].update // MOST_POINTS).bit_length() for entry in history]
    return [history[place] for place in np.unique(stretches, return_index=True)[1]]


def extremes(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A long line's lowest and highest point in each short stretch, so that no spike goes missing."""
    if len(y) <= 2 * MOST_POINTS:
        return x, y
    size = -(-len(y) // MOST_POINTS)
    stretches = np.pad(y, (0, -len(y) % size), "edge").reshape(-1, size)
    missing, starts = np.isnan(stretches), np.arange(0, len(y), size)
    lowest, highest = np.where(missing, np.inf, stretches).argmin(1), np.where(missing, -np.inf, stretches).argmax(1)
    kept = np.unique(np.r_[0, starts + lowest, starts + highest, len(y) - 1])
    return x[kept], y[kept]


def Chart(title: str, lines: Sequence[Line], *, x: Axis, y: Axis, marks: Sequence[Mark] = ()) -> solara.Element:
    """A chart."""
    x, y = _spanning(x, [line.x for line in lines], margin=0), _spanning(y, [line.y for line in lines], margin=0.05)
    uprights = [Line([mark.x] * 2, [y.first, y.last], mark.colour, mark.label, "dashed", 1.3) for mark in marks]
    traces = [line._replace(x=json_numbers(line.x), y=json_numbers(line.y))._asdict() for line in (*lines, *uprights)]
    drawing = {"title": title, "lines": traces, "x": x._asdict(), "y": y._asdict()}
    return _Plot(json.dumps(drawing))


@solara.component
def _Plot(drawing: str) -> solara.Element:
    library, send = solara.use_state("")
    return ChartWidget(drawing=drawing, library=library, event_ask=lambda _: send(UPLOT.read_text("utf-8")))


def json_numbers(values: Any) -> list[float | None]:
    """The numbers as JSON can carry them, with None for any that is not finite."""
    values = np.asarray(values, float)
    numbers = values.astype(object)
    numbers[~np.isfinite(values)] = None
    return numbers.tolist()


def _spanning(axis: Axis, parts: list[Any], *, margin: float) -> Axis:
    values = np.concatenate([[], *parts, [end for end in (axis.first, axis.last) if end is not None]])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    room = margin * (high - low) if high - low > 1e-12 * abs(high) else 0.1 * abs(high) or 1
    first, last = low - room if axis.first is None else axis.first, high + room if axis.last is None else axis.last
    return axis._replace(first=float(first), last=float(last if last != first else first + 1))
