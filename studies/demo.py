"""The main job from end to end: simulate invasions, learn to warn of collapse, and score the warnings on fresh runs."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tipwatch import abm, ews, ml, visualization
from tipwatch.core import seeds
from tipwatch.core.errors import InputError

GAME, SELECTION = abm.Game(R=1, S=-0.6, T=1.6, P=0), 0.1
MOST_NODES = 20_000
MOST_RUNS, FEWEST_RUNS, MOST_ROWS = 4000, 200, 500
# Limits in updates, which keep the demo short on large networks and on those where fixation is very slow.
ENSEMBLE_UPDATES, TRIAL_UPDATES, LONGEST_RUN = 4e8, 5e7, 5_000_000
RARE = 0.1


@dataclass(frozen=True)
class Demo:
    """What the demo found. `evaluation` is None if there was nothing to learn."""

    summary: list[str]
    settings: dict[str, Any]
    outcomes: dict[str, float]
    evaluation: ml.classify.Evaluation | None
    report: Path


def run(
    out: str | Path,
    *,
    network: Any = None,
    rng: seeds.Rng = 1,
    workers: int | None = None,
    progress: bool = True,
    overwrite: bool = False,
) -> Demo:
    """Run the demo on a recipe or a networkx graph, by default small worlds of 100 nodes, and write out/report.html.

    A tenth of the nodes defect at the start. If one outcome is then rare, their number is changed until both are
    common. The window is about five updates a node, and less where most runs would have ended by then.
    """
    source = abm.networks.as_source(abm.SmallWorld(n=100) if network is None else network)
    if source.n > MOST_NODES:
        raise InputError(f"The demo takes at most {MOST_NODES:,} nodes, not {source.n:,}; use `tipwatch simulate`.")
    seed = seeds.seed_from(rng)
    execution: dict[str, Any] = {"workers": workers, "progress": progress}
    process = {"game": GAME, "selection": SELECTION, "max_steps": LONGEST_RUN, **execution}
    settings, notes = _choose_settings(source, process, seeds.child_seed(seed, 0))
    known, fresh = (
        abm.simulate_invasions(source, **process, **settings, rng=seeds.child_seed(seed, part)) for part in (1, 2)
    )
    outcomes = abm.summarize(fresh)
    summary = [*notes, _describe_outcomes(source, fresh, outcomes)]

    evaluation = None
    if min(known["collapsed"].sum(), known["recovered"].sum()) < 5 or not fresh["finished"].any():
        summary.append("One outcome is too rare here for a classifier to learn from, so none was trained.")
    else:
        models = [ml.Classifier(model, rng=seed, **execution).fit(known) for model in ("seq_lstm", "markov")]
        # Where strategies coexist, continuing each state would take long and settle little.
        continuations = None if fresh["finished"].mean() > 1 - RARE else 0
        evaluation = ml.evaluate(models, fresh, continuations=continuations, rng=seed, **execution)
        summary += _describe_scores(evaluation, updates=int(fresh["step"][-1]))

    report = visualization.Report("Is cooperation about to collapse?")
    for paragraph in summary:
        report.text(paragraph)
    _add_runs(report, source, fresh, seed)
    _add_indicators(report, source, process, fresh)
    if evaluation is not None:
        _add_scores(report, evaluation)
    settings |= {"nodes": source.n, "links": source.link_count, "selection": SELECTION, "seed": seed}
    return Demo(summary, settings, outcomes, evaluation, report.write(out, overwrite=overwrite))


def _choose_settings(source: Any, process: dict[str, Any], seed: int) -> tuple[dict[str, Any], list[str]]:
    """Find, by small trials, a start from which both outcomes occur, and a window that leaves something to predict."""

    def trial(defectors: int, runs: int) -> xr.Dataset:
        return abm.simulate_invasions(
            source, **process, defector_fraction=defectors / source.n, runs=runs, window=1, rng=seed
        )

    defectors = max(1, round(source.n / 10))
    size = int(np.clip(TRIAL_UPDATES / float(trial(defectors, 8)["steps"].mean()), 30, 400))
    runs, notes = trial(defectors, size), []
    usual = (defectors, int(runs["collapsed"].sum()))
    low, high = 1, source.n - 1
    while runs["finished"].mean() > 0.5 and min(runs["collapsed"].mean(), runs["recovered"].mean()) < RARE:
        low, high = (low, defectors - 1) if runs["collapsed"].sum() > runs["recovered"].sum() else (defectors + 1, high)
        if low > high:
            break
        defectors = round(math.sqrt(low * high))
        runs = trial(defectors, size)
    if defectors != usual[0]:
        notes.append(
            f"With {usual[0]:,} defectors at the start, {usual[1]} of {size} trial runs collapsed. "
            f"Learning needs both outcomes, so the demo starts with {defectors:,} instead."
        )
    updates = int(np.clip(runs["steps"].median(), 2, 5 * source.n))
    every = math.ceil(updates / MOST_ROWS)
    count = int(np.clip(ENSEMBLE_UPDATES / float(runs["steps"].mean()), FEWEST_RUNS, MOST_RUNS))
    settings = {"defector_fraction": defectors / source.n, "runs": count, "window": updates // every}
    return settings | {"record_every": every}, notes


def _describe_outcomes(source: Any, runs: xr.Dataset, outcomes: dict[str, float]) -> str:
    defectors = int(runs["counts"].sel(feature="D")[0, 0])
    text = f"In each of {runs.sizes['run']:,} runs, {defectors:,} of {source.n:,} cooperators turned to defection."
    if outcomes["unfinished"] < outcomes["runs"]:
        share, low, high = (outcomes[f"collapse_probability{end}"] for end in ("", "_low", "_high"))
        text += f" Cooperation collapsed in {share:.0%} of them (95% interval {low:.0%} to {high:.0%})."
    if outcomes["unfinished"]:
        text += f" {outcomes['unfinished']:,} had not ended after {LONGEST_RUN:,} updates, and may yet end either way."
    return text


def _describe_scores(evaluation: ml.classify.Evaluation, *, updates: int) -> list[str]:
    scores = evaluation.scores.xs(("all", "accuracy"), level=("among", "metric"))
    shown = {name: f"{value:.1%} ± {50 * (high - low):.1f}" for name, value, low, high in scores.itertuples()}
    lines = [
        f"Trained on other runs and shown the start and the next {updates:,} updates, the LSTM foretold the end in "
        f"{shown['seq_lstm']} of runs, and tipwatch's default predictor in {shown['markov']}. Logistic regression on "
        f"the last counts scored {shown['logistic']}, and always giving the commoner answer {shown['majority']}."
    ]
    if "ceiling" in shown:
        gap = max(0.001, evaluation.scores.loc[("all", "seq_lstm", "accuracy_gap"), "high"])
        lines.append(
            f"Even knowing every node's strategy, nothing can expect more than {shown['ceiling']}: the rest is chance. "
            f"The LSTM's own faults cost it at most {100 * gap:.1f} points."
        )
    return lines


def _add_runs(report: visualization.Report, source: Any, runs: xr.Dataset, seed: int) -> None:
    graph = source.graph(runs.attrs["seed"], 0)
    start = abm.window_states(runs.isel(run=[0], step=[0]))["defects"].values[0]
    defectors = [source.labels[position] for position in np.flatnonzero(start)]
    report.heading("The population").text(
        f"{source.n:,} nodes play the Prisoner's Dilemma (R={GAME.R:g}, S={GAME.S:g}, T={GAME.T:g}, P={GAME.P:g}) over "
        f"{source.link_count:,} links. In each update one node dies, and its neighbours compete by fitness to "
        f"replace it (selection {SELECTION}).{' Links count by their weights.' * source.weighted} The seed is {seed}."
    )
    caption = "The start of the first run." + " Each run has its own graph." * source.varies
    report.figure(visualization.invasions.plot_network(graph, defectors=defectors), caption=caption)
    report.heading("What the classifiers see").figure(
        visualization.invasions.plot_trajectories(runs), caption="Sample runs through the window, by how they ended."
    )


def _add_indicators(report: visualization.Report, source: Any, process: dict[str, Any], runs: xr.Dataset) -> None:
    long_collapses = np.flatnonzero(runs["collapsed"] & (runs["steps"] >= 100))
    if not len(long_collapses):
        return
    chosen = int(long_collapses[0])
    steps = int(runs["steps"][chosen])
    every = math.ceil(steps / MOST_ROWS)
    again = {"defector_fraction": runs.attrs["defector_fraction"], "runs": chosen + 1, "rng": runs.attrs["seed"]}
    whole = abm.simulate_invasions(source, **process, **again, window=steps // every + 1, record_every=every)
    cooperators = whole["counts"].sel(run=chosen, feature="C").to_series().rename("cooperators")
    analysis = ews.analyze(cooperators, rng=runs.attrs["seed"], workers=process["workers"], progress=False)
    report.heading("Classic early warning indicators").figure(
        visualization.signals.plot_analysis(analysis),
        caption="The first long run that collapsed, from start to end, with rolling indicators and their trends.",
    ).text(analysis.verdict)


def _add_scores(report: visualization.Report, evaluation: ml.classify.Evaluation) -> None:
    plots = visualization.classifiers
    text = "seq_lstm is the LSTM and markov is tipwatch's default; logistic and majority are the simple baselines."
    if evaluation.continued:
        text += (
            f" The ceiling comes from playing {evaluation.continued:,} test states on {evaluation.continuations} times "
            "each. A score on one set of outcomes can lie a little above it by luck."
        )
    report.heading("Scores on fresh runs").text(text)
    report.figure(plots.plot_scores(evaluation), caption="Accuracy, with 95% intervals.")
    report.table(evaluation.summary(), caption="All runs. A lower Brier score is better.")
    report.table(evaluation.summary("undecided"), caption="The runs still undecided at the window's end.")
    for outcome in ("collapse", "recovery"):
        metrics = [f"{metric}_{outcome}" for metric in ("precision", "recall", "f1")]
        report.table(evaluation.summary(metrics=metrics), caption=f"Predicting {outcome}, in all runs.")
    report.table(evaluation.confusion.loc["all"], caption="Confusion matrices: runs by actual and predicted outcome.")
    report.figure(plots.plot_calibration(evaluation), caption="Calibration among the undecided runs.")
