"""The populations page."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import solara

from tipwatch import abm, ml
from tipwatch.visualization.app.background import use_background, use_last
from tipwatch.visualization.app.charts import INK, Axis, Chart, Line, Mark
from tipwatch.visualization.app.controls import SEED, Controls, check_entries, choice, field
from tipwatch.visualization.app.frame import Toolbar, box, building, call_source, columns, page, text
from tipwatch.visualization.app.helper import Helper, use_helper
from tipwatch.visualization.style import PALETTE

ABOUT = (
    "Species that eat or compete with each other. A forecaster learns from the past, then runs on its own output with "
    "no sight of the truth. Press Play to see how long it keeps up, and choose a neural network to train one."
)
PAST, PAST_SHOWN, AHEAD, OPENING_AHEAD, ROWS_A_FRAME = 2000, 400, 1000, 300, 1
LAGS, EPOCHS = 8, 20
# Each system's name, time between rows, and the parameter that the page offers.
SYSTEMS = {
    "predator_prey": ("Predator and prey", 0.1, "epsilon", "Crowding of the prey, ε"),
    "one_prey_two_predators": ("One prey, two predators", 0.1, "beta", "Prey that predator 2 needs, β"),
    "chaotic_competition": ("Four competitors (chaotic)", 1, "coupling", "Strength of competition"),
}
# From its usual start, this system would still be spiralling out to its cycle when the training data end.
STARTS = {"predator_prey": {"start": (7, 0.3)}}
PENS = [("truth", PALETTE[5], "solid", 4), ("forecast", PALETTE[1], "dashed", 1.8)]
METHODS = {"var": "Linear baseline (VAR)", "gru": "GRU network", "hdn_lv": "HDN-LV network"}
OPENING: dict[str, Any] = {
    "system": "predator_prey",
    "epsilon": 0.11,
    "beta": 0.29,
    "coupling": 1,
    "noise": 0,
    "rng": 1,
    "method": "var",
}


@dataclass(frozen=True, eq=False)
class Outlook:
    """A simulation, the forecast of its last rows if there is one yet, and how many of those rows are shown."""

    system: str
    arguments: dict[str, Any]
    truth: pd.DataFrame
    method: str = ""
    forecast: pd.DataFrame | None = None
    ahead: int = AHEAD

    def table(self) -> pd.DataFrame:
        """The truth up to the last row shown, and the forecast beside it."""
        table = self.truth.iloc[: PAST + self.ahead]
        return table if self.forecast is None else table.join(self.forecast.add_suffix("_forecast"))

    def code(self) -> str:
        """Python that leaves `table`."""
        imports = [f"from tipwatch import abm{', ml' if self.method in ('gru', 'hdn_lv') else ''}", ""]
        lines = [f"truth = {call_source('abm.simulate_populations', repr(self.system), self.arguments)}"]
        if self.method == "var":
            imports[:0] = ["import pandas as pd", "from statsmodels.tsa.api import VAR"]
            lines += [
                f"past = truth.to_numpy()[:{PAST}]",
                f"rows = VAR(past).fit({LAGS}).forecast(past, {AHEAD})",
                f"forecast = pd.DataFrame(rows, truth.index[{PAST}:], truth.columns)",
            ]
        elif self.method:
            lines += [
                f"forecaster = ml.Forecaster({self.method!r}, epochs={EPOCHS}, rng={self.arguments['rng']})",
                f"forecaster.fit(truth.iloc[:{PAST}])",
                f"forecast = forecaster.forecast({AHEAD}).set_axis(truth.index[{PAST}:])",
            ]
        beside = ".join(forecast.add_suffix('_forecast'))" if self.method else ""
        return "\n".join([*imports, *lines, f"table = truth.iloc[:{PAST + self.ahead}]{beside}"])


@solara.component
def PopulationsPage() -> solara.Element:
    """The whole populations page: a Lotka-Volterra system's trajectory and phase portrait, with a forecast."""
    settings, helper = solara.use_reactive(OPENING), use_helper()
    now = settings.value
    _, dt, parameter, label = SYSTEMS[now["system"]]
    fields = [
        choice("system", "System", {name: system[0] for name, system in SYSTEMS.items()}),
        field("number", parameter, label, low=0, high=10, step=0.01),
        field("number", "noise", "Noise σ", low=0, high=2, step=0.01, half=True),
        SEED,
    ]

    def simulate() -> Outlook:
        check_entries(fields, now)
        arguments = {name: now[name] for name in (parameter, "noise", "rng")}
        arguments |= {"duration": round((PAST + AHEAD - 1) * dt, 9), "dt": dt} | STARTS.get(now["system"], {})
        return Outlook(now["system"], arguments, abm.simulate_populations(now["system"], **arguments, progress=False))

    simulated = use_background(simulate, [now[entry["name"]] for entry in fields])
    outlook = use_last(simulated)
    forecasting = use_background(
        outlook and (lambda: _forecast(outlook, now["method"], helper)), [outlook, now["method"]]
    )
    kept = " The charts below keep their earlier settings." if outlook else ""
    problem = simulated.problem + kept if simulated.problem else forecasting.problem
    waiting = "" if now["method"] == "var" else " Training takes some seconds; the controls work meanwhile."
    note = f"Fitting the {METHODS[now['method']]}…{waiting}" if forecasting.busy and not forecasting.value else ""
    body = _Views(forecasting.value or outlook, note) if outlook else building(problem)
    return page(ABOUT, [Controls([*fields, choice("method", "Forecaster", METHODS)], settings)], body, problem=problem)


def _forecast(outlook: Outlook, method: str, helper: Helper) -> Iterator[Outlook | None]:
    past, times, seed = outlook.truth.iloc[:PAST], outlook.truth.index[PAST:], outlook.arguments["rng"]

    def linear() -> Iterator[np.ndarray]:
        from statsmodels.tsa.vector_ar.var_model import VAR

        with np.errstate(over="ignore", invalid="ignore"):
            rows = VAR(past.to_numpy()).fit(LAGS).forecast(past.to_numpy(), AHEAD)
        yield rows

    def train() -> np.ndarray:
        return ml.Forecaster(method, epochs=EPOCHS, rng=seed, progress=False).fit(past).forecast(AHEAD).to_numpy()

    for rows in linear() if method == "var" else helper.call(train, abandon=True):
        yield (
            None if rows is None else replace(outlook, method=method, forecast=pd.DataFrame(rows, times, past.columns))
        )


@solara.component
def _Views(outlook: Outlook, note: str) -> solara.Element:
    ahead = solara.use_reactive(OPENING_AHEAD)
    shown = replace(outlook, ahead=ahead.value)
    toolbar = Toolbar(
        shown,
        advance=lambda: ahead.set(min(AHEAD, ahead.peek() + ROWS_A_FRAME)),
        reset=lambda: ahead.set(OPENING_AHEAD),
        ended=shown.ahead == AHEAD,
        status=f"Time {outlook.truth.index[PAST + shown.ahead - 1]:,g}: {shown.ahead:,} steps after the training data.",
        filename="populations.csv",
        subject=outlook.truth.attrs,
    )
    return box("stack", toolbar, text("verdict", note or _score(shown)), columns(*_charts(shown)))


def _charts(shown: Outlook) -> tuple[list[solara.Element], list[solara.Element]]:
    everything = shown.truth.iloc[PAST - PAST_SHOWN :]
    truth = everything.iloc[: PAST_SHOWN + shown.ahead]
    whole = truth.iloc[:0] if shown.forecast is None else shown.forecast
    # The axes make some room for a forecast that strays, but one that runs away leaves the picture.
    low, high = everything.min(), everything.max()
    room = high - low + 0.01 * high + 1e-9
    seen = pd.concat([everything, whole.clip(low - room / 2, high + room / 2, axis=1)])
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


def _score(shown: Outlook) -> str:
    if shown.forecast is None:
        return ""
    values = shown.truth.to_numpy()
    truth, forecast = values[PAST : PAST + shown.ahead], shown.forecast.to_numpy()[: shown.ahead]
    if not (np.abs(forecast) < 1000 * values.max()).all():
        return f"{METHODS[shown.method]}: the forecast has run away."
    error, unchanged = np.abs(forecast - truth).mean(), np.abs(values[PAST - 1] - truth).mean()
    baseline = f"Repeating the last value gives {unchanged:.3g}."
    return f"{METHODS[shown.method]}: mean absolute error {error:.3g} so far. {baseline}"
