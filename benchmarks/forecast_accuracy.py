"""The default HDN-LV, trained on 2,000 rows and judged on later ones; and exponents from equations and from series."""

import warnings

import numpy as np
import pandas as pd
from timing import print_table

from tipwatch import abm, ml
from tipwatch.abm.populations import lyapunov_exponents, series_lyapunov_exponent
from tipwatch.core.seeds import generator

ROWS, DT = 2000, 0.1
CYCLES, CHAOS = ("predator_prey", "one_prey_two_predators"), "chaotic_competition"
SEEDS = range(1, 4)
# The second system's results differ most from seed to seed.
NOISY_SEEDS = {CYCLES[0]: [*range(11, 16)], CYCLES[1]: [*range(1, 6), *range(11, 16)], CHAOS: [*range(11, 16)]}
STARTS, OTHER_SEEDS, OTHER_LENGTHS = 40, range(1, 4), (100, 1000)
# The next value, from the last two and a standard normal kick.
OTHER_SERIES = {
    "random walk": lambda x, _, kick: x + kick,
    "AR(2) cycle": lambda x, before, kick: 1.6 * x - 0.8 * before + kick,
    "double well": lambda x, _, kick: x + 0.1 * (x - x**3) + 0.2 * kick,
    "Ricker map": lambda x, _, kick: x * np.exp(2.2 * (1 - x) + 0.1 * kick),
}


def trained(table: pd.DataFrame, seed: int) -> ml.Forecaster:
    return ml.Forecaster("hdn_lv", rng=seed, progress=False).fit(table.iloc[:ROWS])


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
        scores = pd.DataFrame([trained(table, seed).score(table)["accuracy"] for seed in SEEDS])
        columns[f"accuracy, {system}"] = scores.apply(spread, form=".5%")
    table = abm.simulate_populations(CHAOS, duration=2500)
    steps = pd.DataFrame([trained(table, seed).valid_steps(table, steps=10_000).median() for seed in SEEDS])
    columns[f"Lyapunov times, {CHAOS}"] = (steps * DT * exponent).apply(spread, form=".1f")
    rows = pd.DataFrame(columns).reset_index(names="method").to_dict("records")
    print_table(f"Without noise: range over {len(SEEDS)} seeds", rows)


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
    for system, seeds in NOISY_SEEDS.items():
        results = []
        for seed in seeds:
            table = abm.simulate_populations(system, noise=0.1, rng=seed).iloc[: 2 * ROWS]
            forecaster = trained(table, seed)
            errors = 1 - forecaster.score(table)["accuracy"]
            ratios = (errors / errors["noise alone"])[["forecaster", "VAR", "last value"]]
            one_step = forecaster.predict_interval(table.iloc[ROWS:]).coverage(table)
            ahead = closed_loop_coverage(forecaster, table, first=ROWS, steps=50)
            results.append({**ratios, "covered, 1 step": one_step, **ahead})
        shown = {name: spread(one, ".2f" if name in ratios else ".1%") for name, one in pd.DataFrame(results).items()}
        rows.append({"system": system, "seeds": len(seeds), **shown})
    title = "With noise 0.1: error over the noise's own, and coverage of 90% intervals, one step and 1 to 50 ahead"
    print_table(f"{title}; range over the seeds", rows)


def other_series(name: str, rows: int, seed: int) -> pd.DataFrame:
    values, kicks = [1.0, 1.0], generator(seed).normal(size=rows + 100)
    for kick in kicks:
        values.append(OTHER_SERIES[name](values[-1], values[-2], kick))
    return pd.DataFrame({"x": values[-rows:]})


def on_other_series() -> None:
    rows = []
    for name in OTHER_SERIES:
        row = {"series": name}
        for length in OTHER_LENGTHS:
            covered = []
            for seed in OTHER_SEEDS:
                table = other_series(name, length + 600, seed)
                forecaster = ml.Forecaster("gru", window=4, epochs=20, densities=name == "Ricker map", rng=seed)
                forecaster.fit(table.iloc[:length])
                covered.append(closed_loop_coverage(forecaster, table, first=length, steps=20)["covered"])
            row[f"trained on {length:,} rows"] = spread(covered, ".1%")
        rows.append(row)
    print_table(f"Coverage of 90% intervals 1 to 20 steps ahead; range over {len(OTHER_SEEDS)} seeds", rows)


if __name__ == "__main__":
    without_noise(exponents())
    with_noise()
    on_other_series()
