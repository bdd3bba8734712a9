"""Views of a PublicGoodsModel, for our page, for Jupyter and for SolaraViz."""

import math
from typing import Any

import numpy as np
import pandas as pd
import solara
from matplotlib.colors import LinearSegmentedColormap

from tipwatch import abm, ews, ml
from tipwatch.visualization.app.background import use_background
from tipwatch.visualization.app.charts import INK, Axis, Chart, Line, Mark, extremes, json_numbers, sampled
from tipwatch.visualization.app.frame import text, use_redraw, view
from tipwatch.visualization.app.picture import Agents, colour_scale, is_image, key
from tipwatch.visualization.style import COOPERATOR, DEFECTOR, MUTED, PALETTE

SHADES = LinearSegmentedColormap.from_list("contribution", [DEFECTOR, "#c9c9c9", COOPERATOR])
SCALE = colour_scale("probability of contributing", SHADES)
SHARES = {"core": ("core", PALETTE[3]), "periphery": ("periphery", PALETTE[2]), "cooperation": ("all", INK)}
HALVES = [key("core, the more central half", MUTED, "square"), key("periphery", MUTED, "circle")]
MONITOR: dict[str, Any] = {"window": 100, "baseline": 300, "horizon": 3000, "surrogates": 199}
MOST_ROUNDS_WATCHED = 20_000
SILENT = (
    "The alarm tests for slower recovery from shocks, and not every tipping has that. Here the variance can rise just "
    "because the share nears one half."
)
STEADY = "The share who contribute did not vary in the first rounds, so it holds no signal; raise “Deviation”."


@solara.component
def PublicGoodsNetwork(model: abm.PublicGoodsModel, *, rows: int | None = None) -> solara.Element:
    """The agents, shaded by their probability of contributing. Squares are the core, the more central half.

    Args:
        model: A PublicGoodsModel, or a subclass's. If all play all, the agents fill a disc.
        rows: Draw a Lattice as a grid with this many rows.
    """
    use_redraw()
    core = model.halves[0] > model.halves[1] if len(model.halves) else np.zeros(model.n, bool)
    state = {
        "summary": f"Round {model.round}: {model.cooperation:.0%} of {model.n} agents contribute",
        "values": json_numbers(model.population.probability.astype(float).round(3)),
        "scale": SCALE,
        "squares": True,
        "key": HALVES if core.any() and not is_image(model.n, rows) else [],
    }
    return Agents(model, state, kinds=core, rows=rows)


@solara.component
def Cooperation(model: abm.PublicGoodsModel) -> solara.Element:
    """The share of agents who contribute, overall and in the core and the periphery, with the tippings marked."""
    use_redraw()
    collected = model.datacollector.model_vars
    names = [name for name in SHARES if name in collected]
    length = min(len(collected[name]) for name in names)
    lines = [Line(*sampled(collected[name], length), SHARES[name][1], SHARES[name][0], width=1.2) for name in names]
    tippings = sorted(when for when in (model.tipping_down, model.tipping_up) if not math.isnan(when))
    marks = [Mark(when, INK, "" if number else "tipping") for number, when in enumerate(tippings)]
    chart = Chart("Cooperation", lines, x=_rounds(model), y=Axis("share contributing", 0, 1), marks=marks)
    return view(chart, text("note", "Tipping is the first round in which the share who contribute crosses one half."))


@solara.component
def TippingWarnings(model: abm.PublicGoodsModel, *, detector: Any = None) -> solara.Element:
    """Causal indicators of the share who contribute, and `ews.monitor`'s alarm, up to the first tipping.

    Args:
        model: A PublicGoodsModel, or a subclass's.
        detector: A fitted `ml.TippingDetector`, whose rolling warning is shown too.
    """
    use_redraw()
    shares, tipped = model.datacollector.model_vars["cooperation"], not math.isnan(model.tipping)
    length = min(len(shares), MOST_ROUNDS_WATCHED, int(model.tipping) + 1 if tipped else len(shares))
    warnings: list[pd.Series] = solara.use_memo(list, [model, detector])

    def keep_watch() -> ews.Watch:
        return ews.monitor(shares[:length], **MONITOR, workers=1, progress=False)

    def detect() -> pd.Series:
        since = warnings[0].index[-1] + 1 if warnings and len(warnings[0]) else 0
        new = detector.rolling_warning(shares[:length], since=since)
        warnings[:] = [pd.concat([*warnings, new]) if since else new]
        return warnings[0]

    watched = length > MONITOR["baseline"]
    steady = watched and len(set(shares[: MONITOR["baseline"]])) == 1
    watching = use_background(keep_watch if watched and not steady else None, [model], [length])
    detecting = use_background(None if detector is None else detect, [model, detector], [length])

    watch = watching.value
    alarm = None if watch is None else watch.first_alarm
    marks = [Mark(alarm, DEFECTOR)] if alarm is not None else []
    marks += [Mark(model.tipping)] if tipped else []
    found = {} if watch is None else {**watch.analysis.indicators, "score": watch.score}
    panels = [
        ("Variance", "share²", found.get("variance"), None),
        ("Lag-1 autocorrelation", "correlation", found.get("ac1"), None),
        ("Evidence that recovery is slowing", "score", found.get("score"), None if watch is None else watch.threshold),
    ]
    if detector is not None:
        panels.append(("Saved detector", "probability", detecting.value, detector.threshold))
    charts: list[solara.Element] = []
    for title, unit, series, threshold in panels:
        lines = [] if series is None else [Line(*extremes(series.index.to_numpy(), series.to_numpy()), COOPERATOR)]
        if threshold is not None:
            lines.append(Line([0, model.round], [threshold] * 2, DEFECTOR, "alarm level", width=1))
        x = _rounds(model)._replace(label="round" if title == panels[-1][0] else "")
        y = Axis(unit, 0, 1) if unit == "probability" else Axis(unit)
        named = [mark._replace(label="tipping" if mark.colour == INK else "first alarm") for mark in marks]
        charts.append(Chart(title, lines, x=x, y=y, marks=marks if charts else named))
    words = STEADY if steady else watching.problem or _alarm_in_words(watch, model.tipping, length)
    return view(
        text("verdict" + " alarm" * (alarm is not None) + " working" * watching.busy, words),
        text("note", SILENT if tipped and watch and alarm is None else ""),
        text("note", detecting.problem or _detector_in_words(detector, detecting.value)),
        *charts,
    )


def _rounds(model: abm.PublicGoodsModel) -> Axis:
    return Axis("round", 0, max(10, model.round), whole=True)


def _alarm_in_words(watch: ews.Watch | None, tipping: float, length: int) -> str:
    tipped = not math.isnan(tipping)
    if watch is None:
        if tipped and length <= MONITOR["baseline"]:
            return f"The tipping came in round {tipping:,.0f}, before the baseline was complete; lower “Learning rate”."
        if length > MONITOR["baseline"]:
            return "Reading the signals…"
        return f"The first {MONITOR['baseline']} rounds are the baseline. Then the watch begins."
    if watch.first_alarm is None:
        words = f"No alarm up to round {watch.score.index[-1]:,}"
        words += f"; the tipping came in round {tipping:,.0f}." if tipped else "."
        words += " The watch ends there." * (length == MOST_ROUNDS_WATCHED)
    else:
        words = f"Alarm in round {watch.first_alarm:,}"
        words += f", which was {tipping - watch.first_alarm:,.0f} rounds before the tipping." if tipped else "."
    return f"{words} Steady noise sets it off in about {watch.false_alarms:.0%} of {watch.horizon:,}-round stretches."


def _detector_in_words(detector: Any, warning: pd.Series | None) -> str:
    if detector is None:
        return ""
    if warning is None or warning.empty:
        return f"Detector: it answers once it has seen {ml.detect.WINDOW} rounds."
    words = f"Detector: {warning.iloc[-1]:.0%} in round {warning.index[-1]:,}."
    if detector.threshold is not None and (alarms := warning > detector.threshold).any():
        words += f" Its first alarm was in round {alarms.idxmax():,}."
    return words
