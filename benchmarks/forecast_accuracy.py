"""The default HDN-LV, trained on 2,000 rows and judged on later ones; and exponents from equations and from series."""

import numpy as np
import pandas as pd
from timing import print_table

from tipwatch import abm, ml
from tipwatch.abm.populations import lyapunov_exponents, series_lyapunov_exponent

ROWS, DT = 2000, 0.1
CYCLES, CHAOS = ("predator_prey", "one_prey_two_predators"), "chaotic_competition"
SEEDS, NOISY_SEEDS = range(1, 4), range(1, 6)


def trained(table: pd.DataFrame, seed: int) -> ml.Forecaster:
    return ml.Forecaster("hdn_lv", rng=seed, progress=False).fit(table.iloc[:ROWS])


def spread(values: pd.Series | list[float], form: str) -> str:
    low, high = f"{min(values):{form}}", f"{max(values):{form}}"
    return low if low == high else f"{low} to {high}"


def covered(interval: ml.forecast.Interval, table: pd.DataFrame) -> float:
    truth = table.loc[interval.lower.index]
    return ((interval.lower <= truth) & (truth <= interval.upper)).mean(axis=None)


def exponents() -> float:
    rows = []
    for system in (*CYCLES, CHAOS):
        exponent, error = lyapunov_exponents(system).iloc[0]
        table = abm.simulate_populations(system, duration=5200)
        noisy = table.iloc[ROWS:] + np.random.default_rng(1).normal(0, 0.01, table.iloc[ROWS:].shape)
        series = {"2,000 rows": table.iloc[ROWS : 2 * ROWS], "50,000 rows": table.iloc[ROWS:], "50,000 ± 0.01": noisy}
        estimates = {name: f"{series_lyapunov_exponent(one).exponent:.4f}" for name, one in series.items()}
        rows.append({"system": system, "equations": f"{exponent:.4f} ± {error:.4f}", **estimates})
    print_table("Largest Lyapunov exponent, with its standard error, and from series", rows)
    return exponent


def without_noise(exponent: float) -> None:
    columns = {}
    for system in CYCLES:
        table = abm.simulate_populations(system).iloc[: 2 * ROWS]
        scores = pd.DataFrame([trained(table, seed).score(table)["accuracy"] for seed in SEEDS])
        columns[f"accuracy, {system}"] = scores.apply(spread, form=".5%")
    table = abm.simulate_populations(CHAOS, duration=2500)
    steps = pd.DataFrame([trained(table, seed).valid_steps(table, steps=10_000).median() for seed in SEEDS])
    columns[f"Lyapunov times, {CHAOS}"] = (steps * DT * exponent).apply(spread, form=".1f")
    rows = pd.DataFrame(columns).reset_index(names="method").to_dict("records")
    print_table(f"Without noise: range over {len(SEEDS)} seeds", rows)


def with_noise() -> None:
    rows = []
    for system in (*CYCLES, CHAOS):
        results = []
        for seed in NOISY_SEEDS:
            table = abm.simulate_populations(system, noise=0.1, rng=seed).iloc[: 2 * ROWS]
            forecaster = trained(table, seed)
            errors = 1 - forecaster.score(table)["accuracy"]
            starts = range(ROWS, 2 * ROWS, 50)
            ahead = [covered(forecaster.forecast_interval(50, after=table.iloc[:s], paths=96), table) for s in starts]
            one_step = covered(forecaster.predict_interval(table.iloc[ROWS:]), table)
            ratios = (errors / errors["noise alone"])[["forecaster", "VAR", "last value"]]
            results.append({**ratios, "covered, 1 step": one_step, "covered, 1 to 50 steps": np.mean(ahead)})
        shown = {
            name: spread(one, ".1%" if "covered" in name else ".2f") for name, one in pd.DataFrame(results).items()
        }
        rows.append({"system": system, **shown})
    title = "With noise 0.1: error over the noise's own, and coverage of 90% intervals"
    print_table(f"{title}; range over {len(NOISY_SEEDS)} seeds", rows)


if __name__ == "__main__":
    without_noise(exponents())
    with_noise()
