"""Running the study and writing its report."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from tipwatch import abm, files, ml, visualization
from tipwatch.core.seeds import Rng, seed_from
from tipwatch.studies.public_goods import cells, claims, round_by_round
from tipwatch.studies.sweeping import complete_sweep
from tipwatch.visualization import public_goods as plots

# The share of the paper's windows, the unseen runs of each setting, and the share for the costly network.
FULL, QUICK = (1.0, 100, 1.0), (0.25, 30, 0.04)
NETWORKS = [name for name in cells.TOPOLOGIES if name != cells.ALL_PLAY_ALL]
SLOWER_RATES = [0.1, 0.05]


def reproduce(out: str | Path, *, quick: bool = False, rng: Rng = 1, progress: bool = True) -> pd.DataFrame:
    """Test the paper's claims, write report.html with its tables and figures into `out`, and return the verdicts.

    Finished parts are kept in `out`, so the same call resumes. `quick` takes a quarter of the windows (4% for the
    LSTM that reads round by round) and 30 runs a setting instead of 100. The trained detectors are saved too, and
    open with `ml.load`.
    """
    seed, (share, runs, costly_share) = seed_from(rng), QUICK if quick else FULL
    work = Path(out).resolve() / "cells" / f"{'quick' if quick else 'full'}-{seed}"
    watching = {"runs": runs, "folder": str(work / "detectors")}

    def measure(function: Callable[..., Any], grid: dict[str, list[Any]], **fixed: Any) -> pd.DataFrame:
        table = complete_sweep(function, grid=grid, out=work / function.__name__, rng=seed, progress=progress, **fixed)
        return table.drop(columns="seed")

    detectors = measure(cells.score_detectors, {"number": [1, 2]}, share=share, **watching)
    slower = measure(cells.score_slower_learning, {"learning_rate": SLOWER_RATES}, share=share)
    watched = measure(cells.watch_runs, {"topology": list(cells.TOPOLOGIES)}, **watching)
    settings: dict[str, list[Any]] = {"centrality": ["closeness", "eigenvector"], "rank_isolated": [True, False]}
    halves = measure(cells.compare_halves, {"topology": NETWORKS} | settings, **watching)
    costly = round_by_round.measure(work, share=costly_share, seed=seed, progress=progress)
    verdicts = claims.judge(costly, watched, halves)

    report = visualization.Report("Early warnings in the repeated public goods game")
    report.text(
        f"Füllsack, Kapeller, Plakolb and Jäger (2020), with {share:.0%} of their windows, {runs} runs a setting "
        f"and the seed {seed}. They do not give the learning rate, the enhancement or the networks' density, so those "
        "are our choices. Brackets and bands are 95% intervals over runs, for one training of each detector."
    )
    report.table(verdicts, caption="The paper's claims beside the measurements.", name="claims")
    _add_one_run(report, work / "detectors", seed)
    caption = (
        f"With {costly_share:.0%} of the paper's windows. One network is scored on windows split off at random and on "
        "those of unseen runs. The best from the noise is the Bayes accuracy given the residuals' size in ten blocks."
    )
    report.heading("Round by round").table(_wide(costly, ["number", "of"], "measure"), caption=caption)
    _add_detectors(report, detectors, slower)
    _add_unseen_runs(report, watched)
    _add_halves(report, halves, seed)
    tables = {"detectors": detectors, "slower-learning": slower, "runs": watched, "halves": halves}
    for name, table in (tables | {"round-by-round": costly}).items():
        files.write_csv(table, Path(out) / f"{name}.csv", overwrite=True)
    report.write(out, overwrite=True)
    return verdicts


def _add_one_run(report: visualization.Report, folder: Path, seed: int) -> None:
    detectors = {kind: ml.load(cells.detector_path(folder, 1, kind)) for kind in cells.KINDS}
    figure = plots.plot_run(abm.simulate_public_goods(runs=1, rng=seed), detectors=detectors)
    caption = "The paper's Fig. 1. One window is shaded. The detectors learned from data set 1 and see no later round."
    report.heading("One run").figure(figure, caption=caption, name="one-run")


def _add_detectors(report: visualization.Report, detectors: pd.DataFrame, slower: pd.DataFrame) -> None:
    report.heading("Detectors")
    scores = detectors[detectors["of"].isin(cells.KINDS)]
    on_windows = scores["measure"].str.match("accuracy|gain")
    report.table(_wide(scores[on_windows], ["number", "of"], "measure"), caption="Accuracy on held-out windows.")
    caption = (
        "Watching up to 3,000 rounds, with thresholds set on other steady runs for 5% false alarms a run. The lead is "
        "the median number of rounds from the first alarm to the tipping. Training saw deviations up to 0.04."
    )
    report.table(_wide(scores[~on_windows], ["number", "of"], "measure"), caption=caption)
    caption = (
        "What limits the accuracy. The variance is x(1 − x)/n for a share x, so a small steady population is as noisy "
        "as a large one near its tipping; multiplying by n removes that confusion. Overlap is the share of test "
        "windows that have 90% of their rounds in a training window. Past the tipping are positives that hold the jump."
    )
    report.table(_wide(detectors.drop(scores.index), ["of", "measure"], "number"), caption=caption)
    caption = "Accuracy by run on data set 1 when learning is slower, so that its windows lie further from the start."
    report.table(_wide(slower, ["learning_rate"], "of"), caption=caption)


def _add_unseen_runs(report: visualization.Report, watched: pd.DataFrame) -> None:
    report.heading("Unseen runs, and networks")
    figure = plots.plot_mean_curves(watched[watched["measure"] == "curve"], panels="of", lines="topology", columns=4)
    caption = (
        "Mean warnings, and mean indicators of the residuals, over the rounds that all runs cover. Runs that tip up "
        "are mirrored for the indicators."
    )
    report.figure(figure, caption=caption, name="mean-curves")
    leads, taus = (watched[watched["measure"] == measure] for measure in ("lead", "tau"))
    report.table(_wide(leads, ["topology"], "of"), caption="Median lead at 5% false alarms, of at most 2,501 rounds.")
    report.table(_wide(taus, ["of"], "topology"), caption="Each run's Kendall tau, averaged.")


def _add_halves(report: visualization.Report, halves: pd.DataFrame, seed: int) -> None:
    report.heading("Core and periphery")
    networks = {name: abm.Goh(200, gamma=cells.TOPOLOGIES[name] or 0, connected=False) for name in NETWORKS}
    figure = plots.plot_halves({name: abm.PublicGoodsModel(network, rng=seed) for name, network in networks.items()})
    report.figure(figure, caption="One network of each kind, halved by eigenvector centrality.", name="networks")
    halves = halves.assign(isolated=halves["rank_isolated"].map({True: "with isolated", False: "without isolated"}))
    curves = halves[halves["measure"] == "curve"]
    curves = curves.assign(setting=curves["topology"] + "\n" + curves["centrality"] + ", " + curves["isolated"])
    figure = plots.plot_mean_curves(curves, panels="setting", lines="of", columns=4)
    report.figure(figure, caption="Mean warning of the LSTM of data set 2 in each half.", name="halves")
    advances = _wide(halves[halves["measure"] != "curve"], ["topology", "centrality", "isolated"], "of")
    caption = "Mean rounds by which the periphery's first alarm precedes the core's, at 5% false alarms."
    report.table(advances, caption=caption)


def _wide(table: pd.DataFrame, rows: list[str], columns: str) -> pd.DataFrame:
    specs = {"lead": ",.0f", "periphery's advance": "+,.0f", "tau": ".2f"}
    text = [claims.shown(row, specs.get(row.measure, ".1%")) for row in table.itertuples()]
    wide = table.assign(text=text).pivot_table("text", rows, columns, aggfunc="first", sort=False, fill_value="–")
    names = {"number": "data set", "learning_rate": "learning rate", "of": ""}
    wide = wide.rename(columns=lambda name: f"data set {name}" if columns == "number" else name.replace("_", " "))
    return wide.reset_index().rename(columns=names)
