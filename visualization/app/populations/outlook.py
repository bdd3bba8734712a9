"""What the populations page shows: a simulation, its forecast, and how far both have been played."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tipwatch import ml
from tipwatch.visualization.app.form import SEED, Entries, Field, Form, choice
from tipwatch.visualization.app.recording import Recorded, call, script

PAST, AHEAD = 2000, 1000
LAGS, EPOCHS = 8, 20
# A species counts as gone once it stays below this share of its own peak.
EXTINCT = 1e-6
# Each system's name, time between rows, and the parameter that the page offers.
SYSTEMS = {
    "predator_prey": ("Predator and prey", 0.1, "epsilon", "Crowding of the prey, ε"),
    "one_prey_two_predators": ("One prey, two predators", 0.1, "beta", "Prey that predator 2 needs, β"),
    "chaotic_competition": ("Four competitors (chaotic)", 1, "coupling", "Strength of competition"),
}
# From its usual start, this system would still be spiralling out to its cycle when the training data end.
STARTS = {"predator_prey": {"start": (7, 0.3)}}
LINEAR = "var"
METHODS = {LINEAR: "Linear baseline (VAR)", "gru": "GRU network", "hdn_lv": "HDN-LV network"}
OPENING = {"system": "predator_prey", "epsilon": "0.11", "beta": "0.29", "coupling": "1"}
OPENING |= {"noise": "0", "rng": "1", "method": LINEAR}


@dataclass(frozen=True, eq=False)
class Outlook:
    """A simulation, the forecast of its last rows if there is one yet, and how many of those rows are shown."""

    simulation: Recorded
    seed: int
    method: str = ""
    forecast: pd.DataFrame | None = None
    ahead: int = AHEAD

    @property
    def truth(self) -> pd.DataFrame:
        """The whole simulation."""
        return self.simulation.value

    def forecast_by(self, method: str) -> pd.DataFrame:
        """The rows after the training data, as this method foresees them."""
        past = self.truth.iloc[:PAST]
        if method == LINEAR:
            from statsmodels.tsa.vector_ar.var_model import VAR

            with np.errstate(over="ignore", invalid="ignore"):
                rows = VAR(past.to_numpy()).fit(LAGS).forecast(past.to_numpy(), AHEAD)
        else:
            forecaster = ml.Forecaster(method, epochs=EPOCHS, rng=self.seed, progress=False)
            rows = forecaster.fit(past).forecast(AHEAD).to_numpy()
        return pd.DataFrame(rows, self.truth.index[PAST:], past.columns)

    def extinct(self, since: int) -> list[str]:
        """The species that are gone from this row on."""
        return list(self.truth.columns[self.truth.iloc[since:].max() < EXTINCT * self.truth.max()])

    def score(self) -> str:
        """How far the forecast has been from the truth."""
        if self.forecast is None:
            return ""
        values = self.truth.to_numpy()
        truth, forecast = values[PAST : PAST + self.ahead], self.forecast.to_numpy()[: self.ahead]
        if not (np.abs(forecast) < 1000 * values.max()).all():
            return f"{METHODS[self.method]}: the forecast has run away."
        error, unchanged = np.abs(forecast - truth).mean(), np.abs(values[PAST - 1] - truth).mean()
        baseline = f"Repeating the last value gives {unchanged:.3g}."
        return f"{METHODS[self.method]}: mean absolute error {error:.3g} so far. {baseline}"

    def table(self) -> pd.DataFrame:
        """The truth up to the last row shown, and the forecast beside it."""
        table = self.truth.iloc[: PAST + self.ahead]
        return table if self.forecast is None else table.join(self.forecast.add_suffix("_forecast"))

    def code(self) -> str:
        """Python that leaves `table`."""
        lines = list(self.simulation.named("truth").preamble)
        if self.method == LINEAR:
            lines += [
                "import pandas as pd",
                "from statsmodels.tsa.api import VAR",
                f"past = truth.to_numpy()[:{PAST}]",
                f"rows = VAR(past).fit({LAGS}).forecast(past, {AHEAD})",
                f"forecast = pd.DataFrame(rows, truth.index[{PAST}:], truth.columns)",
            ]
        elif self.method:
            lines += [
                "from tipwatch import ml",
                f"forecaster = ml.Forecaster({self.method!r}, epochs={EPOCHS}, rng={self.seed})",
                f"forecaster.fit(truth.iloc[:{PAST}])",
                f"forecast = forecaster.forecast({AHEAD}).set_axis(truth.index[{PAST}:])",
            ]
        beside = ".join(forecast.add_suffix('_forecast'))" if self.method else ""
        return script(*lines, f"table = truth.iloc[:{PAST + self.ahead}]{beside}")


def populations_form(entries: Entries) -> Form:
    """The controls that these entries call for."""
    *_, parameter, label = SYSTEMS.get(entries["system"], SYSTEMS[OPENING["system"]])
    fields = [
        choice("system", "System", {name: system[0] for name, system in SYSTEMS.items()}, half=False),
        Field(parameter, label, low=0, high=10, step=0.01, half=False),
        Field("noise", "Noise σ", low=0, high=2, step=0.01),
        SEED,
        choice("method", "Forecaster", METHODS, half=False, viewing=True),
    ]
    return Form(fields, entries)


def simulate(form: Form) -> Outlook:
    """The simulation that the form describes."""
    _, dt, parameter, _ = SYSTEMS[system := form["system"]]
    arguments = form.values([parameter, "noise", "rng"]) | STARTS.get(system, {})
    arguments |= {"duration": round((PAST + AHEAD - 1) * dt, 9), "dt": dt}
    return Outlook(call("abm.simulate_populations", system, **arguments, unrecorded={"progress": False}), form["rng"])
