"""Running the trials and writing their report."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tipwatch import abm, files, visualization
from tipwatch.core import intervals
from tipwatch.core.seeds import Rng, child_seed, seed_from
from tipwatch.studies.lotka_volterra import claims
from tipwatch.studies.lotka_volterra.trials import (
    CASES,
    CONSTANT,
    EXACT,
    GRU,
    HDN,
    NOISY,
    NOISY_EPOCHS,
    PENALISED,
    ROWS,
    UNTUNED,
    series_of,
    trial,
)
from tipwatch.studies.sweeping import complete_sweep
from tipwatch.visualization.forecasts import plot_phase_portraits, plot_predictions

# Seeds and epochs.
FULL, QUICK = (3, 100), (2, 25)
SURVIVAL_RUNS = 40


def reproduce(out: str | Path, *, quick: bool = False, rng: Rng = 1, progress: bool = True) -> pd.DataFrame:
    """Run the study, write its report into `out`, and return the claims with their measurements and verdicts.

    Finished trials are kept in `out`, so an interrupted study resumes. `quick` uses fewer seeds and epochs.
    """
    seed, (seeds, epochs) = seed_from(rng), QUICK if quick else FULL
    grids = {
        "networks": {"case": list(CASES), "network": [HDN, GRU]},
        "training": {"case": EXACT, "network": [CONSTANT, PENALISED]},
        "untuned": {"case": ["predator_prey"], "network": [UNTUNED]},
    }
    results = pd.concat(
        complete_sweep(
            trial,
            grid={**grid, "replicate": list(range(seeds))},
            out=Path(out) / "cells" / f"{name}-{epochs}-epochs-seed-{seed}",
            epochs=epochs,
            series_seed=seed,
            rng=seed,
            progress=progress,
        )
        for name, grid in grids.items()
    ).reset_index(drop=True)
    # Under noise these systems never settle (a species dies, or the cycle keeps widening), so they have no exponent.
    exponents = pd.DataFrame({name: _exponent(name) for name in CASES if name not in NOISY}).T.rename_axis("case")
    labels = {"network": "none", "replicate": 0, "measure": "exponent", "method": "equations"}
    measurements = pd.concat([results, exponents["exponent"].reset_index(name="value").assign(**labels)])
    measurements = measurements[["case", "network", "replicate", "measure", "method", "value"]].dropna(subset="value")
    verdicts = claims.judge(measurements)
    files.write_csv(measurements.set_index("case"), Path(out) / "measurements.csv", overwrite=True)
    _report(results, verdicts, exponents, seed=seed, seeds=seeds, epochs=epochs).write(out, overwrite=True)
    return verdicts


def _exponent(case: str) -> pd.Series:
    duration = 20_000 if case in EXACT else 200_000
    return abm.populations.lyapunov_exponents(**CASES[case].system, duration=duration).iloc[0]


def _report(
    results: pd.DataFrame, verdicts: pd.DataFrame, exponents: pd.DataFrame, *, seed: int, seeds: int, epochs: int
) -> visualization.Report:
    runs = (abm.simulate_populations("predator_prey", noise=0.1, rng=child_seed(seed, i)) for i in range(SURVIVAL_RUNS))
    deaths = sum(run["predator"].iloc[-1] < 1e-3 for run in runs)
    report = visualization.Report("Lotka-Volterra forecasts (Lin et al. 2022)")
    report.text(
        f"Each network trains for {epochs} epochs (at most {NOISY_EPOCHS} under noise) on {ROWS:,} rows and is "
        f"scored on the rows after them, with {seeds} seeds (study seed {seed}). Ranges are 95% intervals over the "
        "seeds, and for the claims of accuracy their extremes. The layer sizes are the paper's. The equations, "
        "the measure of accuracy, the training settings and the chaotic case are ours. “Network alone” is the "
        "paper's method; “forecaster” adds our least-squares output layer with its linear path."
    )
    report.text(
        f"With noise of 0.1 the predator of predator_prey died in {deaths} of {SURVIVAL_RUNS} runs, so the noisy case "
        "has epsilon 0.17 and uses runs in which it survives."
    )
    report.table(verdicts, caption="Claims about HDN-LV are measured on the network alone.", name="claims")

    report.heading("Measurements")
    scored = results[results["measure"] == "accuracy"]
    errors = np.exp(_summary(scored.assign(value=np.log(1 - scored["value"])), "accuracy"))
    report.table(errors, caption="Σ|error|/Σ|truth| one step ahead, as a geometric mean.", name="errors", digits=3)
    caption = "Accuracy on the rows that were trained on."
    report.table(_summary(results, "training_accuracy"), caption=caption, name="training_accuracy", digits=6)
    report.table(_summary(results, "coverage"), caption="Values within nominal 90% intervals.", name="coverage")
    horizons = _summary(results.assign(value=results["value"] * exponents.loc["chaotic", "exponent"]), "valid_time")
    report.table(
        horizons, caption="Lyapunov times in closed loop before an error of 0.4 SD.", name="horizons", digits=3
    )
    report.table(exponents, caption="Largest Lyapunov exponents from the equations.", name="exponents", digits=3)
    caption = "Largest exponents estimated from 2,000 later rows and their one-step predictions: too few to be right."
    report.table(_summary(results, "exponent"), caption=caption, name="series_exponents", digits=3)
    report.figure(_plot_losses(results), caption="Adam with and without decay; a line a seed.", name="optimizers")

    for case in CASES:
        table = series_of(case, seed, 0)
        report.heading(case)
        one_step, closed = (_traces(results, case, measure, table) for measure in ("one_step", "closed_loop"))
        figure = plot_predictions(table.loc[one_step[HDN].index], one_step)
        report.figure(figure, caption="One step ahead, by the networks alone.", name=f"{case}_one_step")
        figure = plot_predictions(table.loc[closed[HDN].index], closed)
        report.figure(figure, caption="Closed loop, with our output layer.", name=f"{case}_closed_loop")
        figure = plot_phase_portraits(table.loc[: closed[HDN].index[-1]], closed)
        report.figure(figure, caption="The whole trajectory, and the closed-loop forecasts.", name=f"{case}_phases")
    return report


def _summary(results: pd.DataFrame, measure: str) -> pd.DataFrame:
    rows = results[results["measure"] == measure]
    # Whatever does not depend on the network is shown once.
    own = rows["method"].isin(["forecaster", claims.ALONE])
    rows = rows.assign(network=rows["network"].where(own, ""))[own | (rows["network"] == HDN)]
    rows = rows[~(rows["network"].isin([CONSTANT, PENALISED, UNTUNED]) & (rows["method"] == "forecaster"))]
    groups = rows.groupby(["case", "network", "method"])["value"]
    summary = {key: intervals.mean(values.to_numpy()).columns("mean") for key, values in groups}
    return pd.DataFrame.from_dict(summary, orient="index").rename_axis(["case", "network", "method"])


def _traces(results: pd.DataFrame, case: str, measure: str, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    rows = results[(results["case"] == case) & (results["measure"] == measure)].set_index("time")
    return {network: rows.loc[rows["network"] == network, table.columns].astype(float) for network in (HDN, GRU)}


def _plot_losses(results: pd.DataFrame) -> Figure:
    figure, axes = visualization.new_figure(1, len(EXACT), size=(9, 3.5))
    for axis, case in zip(axes, EXACT, strict=True):
        for network, label, color in zip(
            (HDN, CONSTANT), ("decaying", "constant"), visualization.PALETTE, strict=False
        ):
            axis.semilogy(claims.losses(results, case, network), color=color, linewidth=0.8)[0].set_label(label)
        axis.set(title=case, xlabel="epoch", ylabel="validation loss")
    axes[0].legend(frameon=False, title="learning rate")
    return figure
