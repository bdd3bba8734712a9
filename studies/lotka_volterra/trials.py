"""The cases, and one trial: a network trained on the first 2,000 rows of a case and scored on the rows after them."""

import itertools
import time
import warnings
from typing import Any, NamedTuple

import pandas as pd

from tipwatch import abm, ml
from tipwatch.core.seeds import child_seed

ROWS, DT = 2000, 0.1
CHAOTIC_ROWS, CHAOTIC_STEPS, CHAOTIC_STARTS = 20_000, 8000, 16
SURVIVING = 1e-3


class Case(NamedTuple):
    """Arguments of `simulate_populations`, the paper's layers and penalty, and its accuracy if it gives one."""

    system: dict[str, Any]
    depth: int
    width: int
    penalty: float | None = None
    accuracy: float | None = None


CASES = {
    "predator_prey": Case({"system": "predator_prey"}, 4, 80, 6e-4, 0.9998),
    # At the usual epsilon this noise kills the predator, which would leave nothing of the system to forecast.
    "noisy_predator_prey": Case({"system": "predator_prey", "epsilon": 0.17, "noise": 0.1}, 4, 80, 1e-3),
    "two_predators": Case({"system": "one_prey_two_predators"}, 4, 50, 5e-6, 0.9991),
    "noisy_two_predators": Case({"system": "one_prey_two_predators", "noise": 0.1}, 8, 40, 8e-4),
    "chaotic": Case({"system": "chaotic_competition"}, 4, 32),
}
NOISY = [name for name, case in CASES.items() if "noise" in case.system]
EXACT = [name for name, case in CASES.items() if case.accuracy]
HDN, GRU, CONSTANT, PENALISED = "HDN-LV", "GRU", "HDN-LV, constant rate", "HDN-LV, paper's penalty"
UNTUNED = "HDN-LV, untuned"
# Chosen on another orbit of predator_prey (epsilon 0.111, from 1 and 0.95), which is scored nowhere. The orbit spirals
# outward, so it pays to start the network nearly linear, and to hold out few of the last and widest rows.
TUNED = {"input_scale": 0.1, "l2": 0.0, "learning_rate": 2e-3, "validation": 0.02}
WINDOW = 4
# Under noise the best epoch comes early.
NOISY_EPOCHS = 30


def series_of(case: str, seed: int, replicate: int) -> pd.DataFrame:
    """The replicate's series, which all networks share. A noisy one is redrawn until its last species survives."""
    rows = CHAOTIC_ROWS if case == "chaotic" else 2 * ROWS
    tables = (
        abm.simulate_populations(**CASES[case].system, duration=(rows - 1) * DT, rng=child_seed(seed, replicate, draw))
        for draw in itertools.count()
    )
    return next(table for table in tables if table.iloc[-ROWS // 10 :, -1].max() > SURVIVING)


def trial(
    *, case: str, network: str, replicate: int, epochs: int, series_seed: int, rng: int, progress: bool = False
) -> pd.DataFrame:
    """Rows of (measure, method, value). The first replicate adds its predictions, as rows with a time."""
    table, setting = series_of(case, series_seed, replicate), CASES[case]
    later = table.iloc[ROWS : 2 * ROWS]
    variants: dict[str, dict[str, Any]] = {
        CONSTANT: {"optimizer": "adam", "solve": False},
        PENALISED: {"l2": setting.penalty, "solve": False},
        UNTUNED: {"solve": False},
    }
    variant = variants.get(network, {})
    options: dict[str, Any] = {"depth": setting.depth, "width": setting.width, "rng": rng, "progress": progress}
    options["epochs"] = min(epochs, NOISY_EPOCHS) if case in NOISY else epochs
    if network != UNTUNED:
        options |= {"window": WINDOW} | (TUNED if case in EXACT else {})
    forecaster = ml.Forecaster("gru" if network == GRU else "hdn_lv", **options | variant)
    began = time.process_time()
    forecaster.fit(table.iloc[:ROWS])
    rows = [("seconds", "forecaster", time.process_time() - began)]
    rows += [("accuracy", method, value) for method, value in forecaster.score(later)["accuracy"].items()]
    if case in EXACT and network in (HDN, CONSTANT):
        assert forecaster.history_ is not None
        rows += [("val_loss", str(epoch), loss) for epoch, loss in forecaster.history_["val_loss"].items()]
        fitted = forecaster.predict(table.iloc[:ROWS], part="network").dropna()
        truth = table.loc[fitted.index].to_numpy()
        rows.append(("training_accuracy", "network alone", 1 - abs(fitted.to_numpy() - truth).sum() / truth.sum()))
    if case == "chaotic":
        valid = forecaster.valid_steps(table.iloc[ROWS:], steps=CHAOTIC_STEPS, starts=CHAOTIC_STARTS)
        rows += [("valid_time", method, steps * DT) for method, steps in valid.median().items()]
    traces = []
    if not variant:
        predicted = forecaster.predict(later, part="network")
        rows.append(("largest_error", "network alone", (predicted - later).abs().max(axis=None)))
        rows.append(("largest_error", "forecaster", (forecaster.predict(later) - later).abs().max(axis=None)))
        compared = {"truth": later, "network alone": predicted, "last value": table.shift().loc[later.index]}
        for method, series in compared.items() if case.endswith("predator_prey") else ():
            rows.append(("exponent", method, abm.populations.series_lyapunov_exponent(series).exponent))
        if case in NOISY:
            rows.append(("coverage", "forecaster", forecaster.predict_interval(later).coverage(later)))
        if replicate == 0:
            # A forecast that runs away shows as one in the figure.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                closed = forecaster.forecast(CHAOTIC_STEPS if case == "chaotic" else ROWS // 2)
            shown = {"one_step": predicted.iloc[: ROWS // 4], "closed_loop": closed.iloc[:: 1 + len(closed) // ROWS]}
            traces = [trace.reset_index().assign(measure=name) for name, trace in shown.items()]
    return pd.concat([pd.DataFrame(rows, columns=["measure", "method", "value"]), *traces], ignore_index=True)
