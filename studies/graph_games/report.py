"""Running the study and writing its report."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from tipwatch import files, ml, visualization
from tipwatch.core import seeds
from tipwatch.studies.graph_games import measuring
from tipwatch.studies.graph_games.claims import NEGLIGIBLE, judge
from tipwatch.studies.graph_games.measuring import FULL, QUICK, THINNED, Size, select
from tipwatch.visualization.classifiers import plot_comparison


def reproduce(
    out: str | Path, *, quick: bool = False, rng: seeds.Rng = 1, progress: bool = True, size: Size | None = None
) -> pd.DataFrame:
    """Run the study, write report.html with its tables and figures into `out`, and return the verdict on each claim.

    Each setting is stored under `out` as it finishes, so the same call resumes an interrupted study. `size` replaces
    the full or the quick size with one of your own.
    """
    size, seed = size or (QUICK if quick else FULL), seeds.seed_from(rng)
    cells = Path(out) / "cells" / f"seed-{seed}"
    common: dict[str, Any] = {"rng": seed, "progress": progress}
    steps = "whole" if size.points is None else f"{size.points}-points"
    tables = {
        "outcomes": measuring.measure_outcomes(size, out=cells / f"outcomes-{size.outcome_runs}", **common),
        "scores": measuring.measure_scores(size, out=cells / f"scores-{size.runs}-{steps}", **common),
    }
    return write_report(out, **tables, size=size, seed=seed)


def write_report(
    out: str | Path, *, scores: pd.DataFrame, outcomes: pd.DataFrame, size: Size, seed: int
) -> pd.DataFrame:
    """The report and the verdicts, from the measured tables alone."""
    paired = scores["metric"].str.endswith("_gain") | scores["predictor"].str.startswith("thinned")
    thinning, scores = scores[paired], scores[~paired]
    claims = judge(scores, outcomes, size=size)
    report = visualization.Report("Predicting the collapse of cooperation on graphs").text(
        "This repeats the analyses of Yang, Cavaliere et al. (2025). The paper states few settings, so these are ours: "
        "100 nodes of mean degree 4, 10% defectors and, where nothing else is said, a random graph, S=−0.6, T=1.6 and "
        f"w=0.1. Each setting has {size.runs:,} training runs and as many fresh ones for testing. The seed is {seed}. "
        f"The networks read {'whole windows' if size.points is None else f'{size.points} steps of each window'}."
    )
    report.text(
        "Beside the paper's five networks stand markov, our default; logistic, a regression on the window's last "
        "counts; majority, which always gives the commoner answer; and the ceiling, which no predictor can beat, from "
        f"{size.continuations} continuations of each test state. By luck, a score can lie a little above the ceiling."
    )
    caption = (
        "Scores are means over the five networks, ± half a 95% interval. A claimed difference holds if its interval is "
        f"above 0 and, for a score or probability, it is at least {NEGLIGIBLE}. It does not hold if the whole interval "
        "is below that."
    )
    report.heading("The paper's claims").table(claims, caption=caption, name="claims")
    _add_windows(report, scores)
    _add_games(report, scores, size)
    _add_networks(report, scores, outcomes, size)
    _add_each_outcome(report, scores)
    if not thinning.empty:
        _add_thinning(report, thinning)
    report.write(out, overwrite=True)
    files.write_csv(pd.concat([scores, thinning]), Path(out) / "all-scores.csv", overwrite=True)
    return claims


def _add_windows(report: visualization.Report, scores: pd.DataFrame) -> None:
    report.heading("Accuracy by model, window and selection")
    for among, runs in ("all", "all runs"), ("undecided", "the runs still undecided at the window's end"):
        rows = select(scores, selection=None, among=among)
        _compare(report, rows, f"Accuracy on {runs}.", f"accuracy-{among}", columns="selection", x="window")

    best = select(scores, selection=None, predictor="ceiling").set_index(["selection", "window"])["value"]
    gaps = _by_predictor(select(scores, selection=None, metric="accuracy_gap"), ["selection", "window"])
    report.heading("Whose fault is a wrong prediction?").table(
        pd.concat([(1 - best).rename("chance"), gaps], axis=1).round(3) + 0.0,  # adding turns -0 into 0
        caption="The share of runs that even the best predictor gets wrong, by chance, and the share that each "
        "predictor's own faults add to that. The latter is an estimate, and can fall just below 0.",
        name="errors",
    )


def _add_games(report: visualization.Report, scores: pd.DataFrame, size: Size) -> None:
    report.heading("Accuracy by game")
    for payoff in "ST":
        rows = select(scores, window=size.side_windows, **{payoff: None})
        _compare(report, rows, f"Accuracy by {payoff}.", f"accuracy-by-{payoff}", columns="window", x=payoff)


def _add_networks(report: visualization.Report, scores: pd.DataFrame, outcomes: pd.DataFrame, size: Size) -> None:
    caption = f"How runs end, with 95% intervals, from {size.outcome_runs:,} runs a point."
    report.heading("Times, collapse probability and accuracy by network")
    report.figure(_plot_outcomes(outcomes), caption=caption, name="outcomes")
    report.table(
        outcomes.drop(columns=["runs", "seed"], errors="ignore"), caption="outcomes.csv", name="outcomes", digits=3
    )
    rows = select(scores, network=None, selection=size.side_selections, window=size.side_windows)
    _compare(
        report, rows, "Accuracy by network.", "accuracy-by-network", rows="window", columns="network", x="selection"
    )


def _add_each_outcome(report: visualization.Report, scores: pd.DataFrame) -> None:
    report.heading("Precision, recall and F1 for recovery and for collapse")
    captions = {
        "precision": "Precision, which is undefined for an outcome that is never predicted.",
        "recall": "Recall for each outcome.",
        "f1": "F1 for each outcome.",
    }
    for metric, caption in captions.items():
        rows = select(scores, selection=None, metric=[f"{metric}_recovery", f"{metric}_collapse"])
        _compare(report, rows, caption, metric, rows="metric", columns="selection", x="window")
    report.text("The file all-scores.csv holds every metric with its interval.")


def _add_thinning(report: visualization.Report, scores: pd.DataFrame) -> None:
    rows = select(scores, network=None, metric=["accuracy_gain", "brier_gain", "accuracy_gap", "brier_gap"])
    caption = (
        f"A gain is what a network wins from every step, against the default of {THINNED} steps, scored on the same "
        "continuations. A gap is what the thinned network lacks of the ceiling, and so the most that could be won."
    )
    table = rows.sort_values(["metric", "network", "window"])[
        ["network", "window", "predictor", "metric", "value", "low", "high"]
    ]
    report.heading("Whole windows against thinned ones").table(table, caption=caption, name="thinning", digits=4)


def _compare(report: visualization.Report, scores: pd.DataFrame, caption: str, name: str, **layout: Any) -> None:
    figure = plot_comparison(scores, **layout, log=layout["x"] in ("window", "selection"))
    report.figure(figure, caption=caption, name=name)
    report.table(_by_predictor(scores, list(layout.values())), caption=f"{name}.csv", name=name, digits=3)


def _by_predictor(scores: pd.DataFrame, settings: list[str]) -> pd.DataFrame:
    table = scores.pivot(index=settings, columns="predictor", values="value")
    return table[[name for name in ("ceiling", "majority", "logistic", *ml.classify.MODELS) if name in table]]


def _plot_outcomes(outcomes: pd.DataFrame) -> Figure:
    figure, axes = visualization.new_figure(1, 3, size=(10, 3.2))
    for axis, column in zip(axes, ("recovery_time", "collapse_time", "collapse_probability"), strict=True):
        for network, rows in outcomes.groupby("network", sort=False):
            axis.plot(rows["selection"], rows[column], marker="o", markersize=3, label=str(network).replace("_", " "))
            axis.fill_between(rows["selection"], rows[f"{column}_low"], rows[f"{column}_high"], alpha=0.2, linewidth=0)
        axis.set(xscale="log", xlabel="selection", ylabel=column.replace("_", " "), ylim=(0, None))
    axes[-1].legend(frameon=False)
    return figure
