"""The default forecaster on Lotka-Volterra systems, trained on 2,000 rows; and exponents from equations and series."""

import warnings

import numpy as np
import pandas as pd
from timing import print_table

from tipwatch import abm, ml
from tipwatch.abm.populations import lyapunov_exponents, series_lyapunov_exponent
from tipwatch.core.seeds import generator

ROWS, DT = 2000, 0.1
CYCLES, CHAOS = ("predator_prey", "one_prey_two_predators"), "chaotic_competition"
NOISY_SEEDS, STARTS = (11, 12, 13), 20


def trained(table: pd.DataFrame, seed: int) -> ml.Forecaster:
    return ml.Forecaster(rng=seed, progress=False).fit(table.iloc[:ROWS])


def spread(values: pd.Series | list[float], form: str) -> str:
    low, high = f"{min(values):{form}}", f"{max(values):{form}}"
    return low if low == high else f"{low} to {high}"


def exponents() -> float:
    rows = []
    for system in (*CYCLES, CHAOS):
        exponent, error = lyapunov_exponents(system).iloc[0]
        table = abm.simulate_populations(system, duration=5200)
        noisy = table.iloc[ROWS:] + generator(1).normal(0, 0.01, table.iloc[ROWS:].shape)
        series = {"2,000 rows": table.iloc[ROWS : 2 * ROWS], "50,000 rows": table.iloc[ROWS:], "50,000 ± 0.01": noisy}
        estimates = {name: f"{series_lyapunov_exponent(one).exponent:.4f}" for name, one in series.items()}
        rows.append({"system": system, "equations": f"{exponent:.4f} ± {error:.4f}", **estimates})
    print_table("Largest Lyapunov exponent, with its standard error, and from series", rows)
    return exponent


def without_noise(exponent: float) -> None:
    columns = {}
    for system in CYCLES:
        table = abm.simulate_populations(system).iloc[: 2 * ROWS]
        columns[f"accuracy, {system}"] = trained(table, 1).score(table)["accuracy"].map("{:.6%}".format)
    table = abm.simulate_populations(CHAOS, duration=2500)
    steps = trained(table, 1).valid_steps(table, steps=10_000, starts=8).median()
    columns[f"Lyapunov times (at most {10_000 * DT * exponent:.1f}), {CHAOS}"] = steps * DT * exponent
    rows = pd.DataFrame(columns).reset_index(names="method").to_dict("records")
    print_table("Without noise", rows)


def closed_loop_coverage(forecaster: ml.Forecaster, table: pd.DataFrame, *, first: int, steps: int) -> dict[str, float]:
    """The shares of later values that 90% bands held, and that had no band, which counts as a miss."""
    starts = np.linspace(first, len(table) - steps, STARTS).astype(int)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        bands = [forecaster.forecast_interval(steps, after=table.iloc[:start], paths=96) for start in starts]
    covered = np.mean([band.coverage(table) for band in bands])
    return {
        "covered": covered,
        "no band": np.mean([(band.upper - band.lower).isna().mean(axis=None) for band in bands]),
    }


def with_noise() -> None:
    rows = []
    for system in (*CYCLES, CHAOS):
        results = []
        for seed in NOISY_SEEDS:
            table = abm.simulate_populations(system, noise=0.1, rng=seed).iloc[: 2 * ROWS]
            forecaster = trained(table, seed)
            errors = 1 - forecaster.score(table)["accuracy"]
            ratios = (errors / errors["noise alone"])[["forecaster", "VAR", "last value"]]
            one_step = forecaster.predict_interval(table.iloc[ROWS:]).coverage(table)
            ahead = closed_loop_coverage(forecaster, table, first=ROWS, steps=50)
            results.append({**ratios, "covered, 1 step": one_step, **ahead})
        shown = {name: spread(one, ".2f" if name in ratios else ".1%") for name, one in pd.DataFrame(results).items()}
        rows.append({"system": system, **shown})
    title = "With noise 0.1: error over the noise's own, and coverage of 90% intervals, one step and 1 to 50 ahead"
    print_table(f"{title}; range over {len(NOISY_SEEDS)} seeds", rows)


if __name__ == "__main__":
    without_noise(exponents())
    with_noise()
