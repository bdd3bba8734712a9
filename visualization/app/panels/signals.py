"""The early warning signals in one of any model's reporters."""

import math
from typing import NamedTuple

import mesa
import pandas as pd
import solara

from tipwatch import ews
from tipwatch.abm.mesa_models.reporters import history
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.visualization.app.background import use_background
from tipwatch.visualization.app.charts import INK, MOST_POINTS, Axis, Chart, Line, band, extremes
from tipwatch.visualization.app.frame import text, use_redraw, view
from tipwatch.visualization.app.panels.parts import Panel, status, steps_axis
from tipwatch.visualization.style import COOPERATOR

FEWEST_ROWS = 50
TITLES = {"variance": "Variance", "ac1": "Lag-1 autocorrelation"}
REPEATED = "Each redraw is a fresh test, so a warning that comes and goes in a long run is likely to be chance."


def signals_panel(reporter: str | None = None, *, rows: int = 2000) -> Panel:
    """A SolaraViz component that shows `ews.analyze` of one of a model's numeric reporters, which a menu chooses.

    Args:
        reporter: The one shown at first.
        rows: The number of latest rows that are analysed.
    """
    rows = checks.whole("rows", rows, low=FEWEST_ROWS)

    @solara.component
    def SignalsPanel(model: mesa.Model) -> solara.Element:
        use_redraw()
        chosen, choose = solara.use_state(reporter)
        live = use_background(lambda: _read(model, chosen, rows), [model, chosen], [model.steps])
        found: _Signals | None = live.value
        if found is None:
            return view(status(live, "Reading the signals…"))
        first = found.curves[found.name].index.min()
        x = steps_axis(model, first=0 if pd.isna(first) else first)
        charts = [
            Chart(title, [_line(curve, INK if title == found.name else COOPERATOR)], x=x, y=Axis())
            for title, curve in found.curves.items()
        ]
        if found.recovery is not None:
            charts.insert(1, _recovery_chart(found.recovery, x))
        parts = view(
            solara.Select("Reporter", values=found.names, value=found.name, on_value=choose, dense=True),
            text("verdict alarm" if found.warning else "verdict", found.words),
            status(live, REPEATED if found.warning else ""),
            *charts,
        )
        # SolaraViz gives each component a box of fixed height, and lets a taller one cover its neighbour.
        return solara.Div(children=[parts], style="height: 100%; overflow-y: auto; padding-top: 8px")

    return SignalsPanel


class _Signals(NamedTuple):
    names: list[str]
    name: str
    curves: dict[str, pd.Series]
    words: str
    warning: bool | None = None
    recovery: pd.DataFrame | None = None


def _line(curve: pd.Series, colour: str) -> Line:
    return Line(*extremes(curve.index.to_numpy(), curve.to_numpy()), colour)


def _recovery_chart(recovery: pd.DataFrame, x: Axis) -> solara.Element:
    """The interval's upper end may be infinite, so it is cut off at the top of the chart."""
    top = 3 * recovery["rate"].median()
    shown = recovery.iloc[:: 1 + len(recovery) // MOST_POINTS].clip(0, top)
    interval = band(shown.index.to_numpy(), shown["rate_low"].to_numpy(), shown["rate_high"].to_numpy(), COOPERATOR)
    lines = [interval, _line(shown["rate"], COOPERATOR)]
    return Chart("Recovery rate, with 95% interval", lines, x=x, y=Axis("per step", 0, top))


def _read(model: mesa.Model, reporter: str | None, rows: int) -> _Signals:
    table = history(model, last=rows).rename(columns=str)
    if not (names := list(table)):
        raise InputError(f"No model reporter of {type(model).__name__} gives a number; add one to its DataCollector.")
    name = names[0] if reporter is None else checks.choice("reporter", reporter, names)
    curves = {name: table[name]}
    if (known := table[name].count()) < FEWEST_ROWS:
        return _Signals(names, name, curves, f"The signals need {FEWEST_ROWS} rows, and there are {known}.")
    try:
        analysis = ews.analyze(table[name], transition="auto", indicators=list(TITLES), surrogates=0, progress=False)
    except InputError as error:
        # The menu must stay, since another reporter may serve.
        return _Signals(names, name, curves, str(error))
    recovery = analysis.recovery_rate if 0 < analysis.recovery_rate["rate"].median() < math.inf else None
    curves |= {title: analysis.indicators[key] for key, title in TITLES.items()}
    stretch = f"Steps {analysis.series.index[0]:,.0f} to {analysis.series.index[-1]:,.0f}"
    before = "" if analysis.transition is None else ", after which it shifts"
    return _Signals(names, name, curves, f"{stretch}{before}. {analysis.verdict}", analysis.warning, recovery)
