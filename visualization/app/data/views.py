"""The pictures and words of one series' analysis."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import solara

from tipwatch import ews, ml
from tipwatch.visualization.app.background import Outcome
from tipwatch.visualization.app.charts import INK, Axis, Chart, Line, Mark, band, extremes, sampled
from tipwatch.visualization.app.data.findings import Findings
from tipwatch.visualization.app.frame import columns, text
from tipwatch.visualization.style import COOPERATOR, DEFECTOR, MUTED
from tipwatch.visualization.times import beyond, drawable, time_name

TIPPING = "Tipping time, when recovery would stop if its trend went on:"
INDICATORS = {
    "variance": ("Variance", "value²"),
    "ac1": ("Lag-1 autocorrelation", "correlation"),
    "skew": ("Skew", "skew"),
    "kurtosis": ("Kurtosis", "excess"),
}


def analysis_views(
    whole: Findings,
    shown: Findings | None,
    *,
    point: int,
    problem: str,
    network: solara.Element,
    reword: Callable[[str], str],
) -> list[solara.Element]:
    """The verdict and charts of `shown`, which ends at `point` of `whole`, and how the series was read."""
    result, raw = shown.result if shown else None, whole.series.value
    reading = raw.attrs.get("reading")
    return [
        text("verdict" + " alarm" * bool(result and result.warning), result.verdict if result else problem),
        text("verdict", f"{TIPPING} {shown.tipping}." if shown and shown.tipping else ""),
        network,
        *_charts(whole.result, result, raw, point=point),
        text("note", f"How the file was read. {reading}" if reading else ""),
        text("note", reword(" ".join([result.findings if result else "", *(result or whole.result).notes]).strip())),
    ]


def _charts(whole: ews.Analysis, shown: ews.Analysis | None, raw: pd.Series, *, point: int) -> list[solara.Element]:
    """The series up to `point` of the `whole` analysis, and the trend and indicators of `shown`."""
    times, x = _numbers(whole.series.index), _time_axis(whole.series.index)
    lines = [Line(*extremes(times[: point + 1], whole.series.to_numpy()[: point + 1]), COOPERATOR, "analysed", width=1)]
    later = beyond(raw, whole.series.index).dropna() if whole.transition is not None else None
    wide = x
    if later is not None and len(later):
        lines.append(Line(*extremes(_numbers(later.index), later.to_numpy()), MUTED, "left out", width=1))
        wide = x._replace(last=_numbers(later.index)[-1])
    marks = [Mark(times[point], INK, "end of the analysis")] if len(lines) > 1 or point < len(times) - 1 else []
    panels = []
    if shown is not None:
        times = _numbers(shown.series.index)
        lines.append(Line(*extremes(times, shown.trend.to_numpy()), INK, "trend", width=1))
    for name, (title, unit) in INDICATORS.items():
        traces = []
        if shown is not None:
            colour = DEFECTOR if shown.p_value[name] < 0.05 else COOPERATOR
            values = shown.indicators[name].to_numpy()
            traces = [Line(*extremes(times[np.isfinite(values)], values[np.isfinite(values)]), colour)]
            title += f": {shown.reasons.get(name) or f'τ = {shown.tau[name]:.2f}, p = {shown.p_value[name]:.3f}'}"
        panels.append(Chart(title, traces, x=x, y=Axis(unit)))
    series = Chart(str(raw.name), lines, x=wide, y=Axis("value"), marks=marks)
    return [columns([series, *panels[0::2]], [_recovery_chart(shown, x), *panels[1::2]])]


def _recovery_chart(shown: ews.Analysis | None, x: Axis) -> solara.Element:
    if shown is None or (rates := shown.recovery_rate.dropna()).empty:
        return Chart("Recovery rate", [], x=x, y=Axis("rate"))
    rates = rates.iloc[sampled(range(len(rates)), len(rates))[0]]
    times, ends = _numbers(rates.index), rates.to_numpy()
    # An upper end is infinite where recovery may be complete within a step; the band then leaves the picture.
    top = 1.05 * min(ends[np.isfinite(ends)].max(initial=0), 3 * rates["rate"].max()) or 1
    rate, low, high = (rates[name].clip(upper=2 * top).to_numpy() for name in ("rate", "rate_low", "rate_high"))
    colour = DEFECTOR if shown.warning else COOPERATOR
    lines = [band(times, low, high, colour), Line(times, rate, colour, "how fast shocks fade, with 95% interval")]
    unit = shown.recovery.timeline.clock.duration_unit
    return Chart("Recovery rate", lines, x=x, y=Axis(f"per {unit}", min(0, low.min()), top))


def risk_in_words(scoring: Outcome) -> str:
    """What the shipped detector says."""
    if scoring.problem:
        return f"No risk from the network: {scoring.problem}"
    if scoring.value is None:
        return "Asking the network. The first time, it takes some seconds to load." if scoring.busy else ""
    risk, kinds = scoring.value
    words = (
        f"The network puts the risk of a transition at {risk:.2f} ({ml.transitions.BASE_RATE:.2f} means no evidence)."
    )
    kind = f"{kinds.idxmax().replace('_', ' ')} ({kinds.max():.2f})"
    return f"{words} The likely kind: {kind}." if risk > 0.5 else f"{words} Were one coming, its likely kind: {kind}."


def _numbers(index: Any) -> np.ndarray:
    """Times as the charts take them: dates in milliseconds of their own clock, and durations in seconds."""
    index = drawable(index)
    if isinstance(index, pd.DatetimeIndex):
        return index.tz_localize(None).as_unit("ms").asi8.astype(float)
    return np.asarray(index, float)


def _time_axis(index: pd.Index) -> Axis:
    first, last = _numbers(index[[0, -1]])
    return Axis(time_name(index), first, last, dates=isinstance(index, pd.DatetimeIndex | pd.PeriodIndex))
