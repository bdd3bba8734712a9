"""The populations page."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
import solara

from tipwatch.visualization.app.background import use_background, use_last
from tipwatch.visualization.app.charts import INK, Axis, Chart, Line, Mark
from tipwatch.visualization.app.controls import Controls, enter, use_settings
from tipwatch.visualization.app.frame import columns, page, results, text
from tipwatch.visualization.app.populations.outlook import (
    AHEAD,
    LINEAR,
    METHODS,
    OPENING,
    PAST,
    Outlook,
    populations_form,
    simulate,
)
from tipwatch.visualization.app.toolbar import Reply, Toolbar
from tipwatch.visualization.app.worker_process import WorkerProcess, use_worker_process
from tipwatch.visualization.style import PALETTE

ABOUT = (
    "Species that eat or compete with each other. A forecaster learns from the past, then runs on its own output with "
    "no sight of the truth. Press Play to see how long it keeps up, and choose a neural network to train one."
)
PAST_SHOWN, OPENING_AHEAD = 400, 300
# Below this share of its peak, a species is too rare to be seen on its chart.
UNSEEN = 1e-3
PENS = [("truth", PALETTE[5], "solid", 4), ("forecast", PALETTE[1], "dashed", 1.8)]


@solara.component
def PopulationsPage() -> solara.Element:
    """The whole populations page: a Lotka-Volterra system's trajectory and phase portrait, with a forecast."""
    settings, worker, ahead = use_settings(OPENING), use_worker_process(), solara.use_reactive(OPENING_AHEAD)
    form = populations_form(settings.value)
    simulated = use_background(lambda: simulate(form), [form.subject])
    outlook, method = use_last(simulated), settings.value["method"]
    current = simulated.current and not form.problem
    forecasting = use_background((lambda: _forecast(outlook, method, worker)) if current else None, [outlook, method])
    shown = outlook and replace(forecasting.value or outlook, ahead=ahead.value)

    def advance() -> Reply:
        if simulated.busy or settings.peek() != form.entries:
            return "busy"
        ahead.set(min(AHEAD, ahead.peek() + current))
        return "played" if current and ahead.peek() < AHEAD else "halted"

    status = "Simulating…" if simulated.busy else "These settings give no run."
    if current:
        status = f"Time {shown.truth.index[PAST + shown.ahead - 1]:,g}: {shown.ahead:,} steps after the training data."
    toolbar = Toolbar(
        shown if current else None,
        advance=advance,
        reset=lambda: ahead.set(OPENING_AHEAD),
        busy=simulated.busy,
        ended=ahead.value == AHEAD or not (current or simulated.busy),
        status=status,
        filename="populations.csv",
    )
    views = []
    if shown:
        fitting = forecasting.busy and not forecasting.value
        verdict = (
            text("verdict working", f"Fitting the {METHODS[method]}…") if fitting else text("verdict", shown.score())
        )
        views = [verdict, columns(*_charts(shown)), text("note", _rarity(shown))]
    problem = form.problem or form.reworded(simulated.problem or forecasting.problem)
    side = [Controls(form, enter(settings), problem=problem)]
    return page(ABOUT, side, toolbar, results(*views, outdated=not current), problem=problem)


def _forecast(outlook: Outlook, method: str, worker: WorkerProcess) -> Iterator[Outlook | None]:
    def work() -> Outlook:
        return replace(outlook, method=method, forecast=outlook.forecast_by(method))

    yield from [work()] if method == LINEAR else worker.call(work, abandon=True)


def _rarity(shown: Outlook) -> str:
    """Explain a line that lies on the axis."""
    if gone := shown.extinct(PAST - PAST_SHOWN):
        return f"Died out before the time shown: {', '.join(gone)}."
    recent = shown.truth.iloc[PAST - PAST_SHOWN : PAST + shown.ahead]
    if not (rare := recent.columns[recent.min() < UNSEEN * recent.max()]).empty:
        return (
            f"The density of {' and '.join(rare)} falls almost to 0. Densities are not counts of individuals, so a "
            "species can revive from a level at which a real one would be gone."
        )
    return ""


def _charts(shown: Outlook) -> tuple[list[solara.Element], list[solara.Element]]:
    everything = shown.truth.iloc[PAST - PAST_SHOWN :]
    truth = everything.iloc[: PAST_SHOWN + shown.ahead]
    whole = truth.iloc[:0] if shown.forecast is None else shown.forecast
    # The axes make some room for a forecast that strays, but one that runs away leaves the picture.
    low, high = everything.min(), everything.max()
    # A species that is gone is shown at the foot of the range that it once had.
    gone = shown.extinct(PAST - PAST_SHOWN)
    low[gone], high[gone] = 0, shown.truth[gone].max()
    room = high - low + 0.01 * high + 1e-9
    seen = pd.concat([pd.DataFrame([low, high]), whole.clip(low - room / 2, high + room / 2, axis=1)])
    density = {
        name: Axis(name, seen[name].min() - room[name] / 20, seen[name].max() + room[name] / 20) for name in truth
    }
    forecast = whole.iloc[: shown.ahead].clip(low - 20 * room, high + 20 * room, axis=1)

    def pair(across: str | None, up: str, *, named: bool) -> list[Line]:
        return [
            Line(table[across] if across else table.index, table[up], colour, label * named, style, width)
            for table, (label, colour, style, width) in zip((truth, forecast), PENS, strict=True)
        ]

    first, last = truth.columns[[0, -1]]
    trajectories = [
        Chart(
            "Densities" if name == first else "",
            pair(None, name, named=name == first),
            x=Axis("time" if name == last else "", everything.index[0], everything.index[-1]),
            y=density[name],
            marks=[Mark(everything.index[PAST_SHOWN - 1], INK, "end of training" if name == first else "")],
        )
        for name in truth
    ]
    orbits = pair(first, last, named=True)
    orbits += [
        Line(orbit.x.iloc[-1:], orbit.y.iloc[-1:], orbit.colour, style="dots", width=5 + 3 * orbit.width)
        for orbit in orbits
    ]
    return trajectories, [Chart("Phase portrait", orbits, x=density[first], y=density[last])]
