"""Figures of classifiers: their scores beside the ceiling, their calibration, and their training."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.ml.classify import Classifier, Evaluation
from tipwatch.visualization.arguments import check_kind, table_with
from tipwatch.visualization.style import MUTED, PALETTE, literal, new_figure

REFERENCE_LINES: dict[str, dict[str, Any]] = {
    "ceiling": {"color": "black", "linestyle": "--", "zorder": 3},
    "logistic": {"color": MUTED, "linestyle": "-."},
    "majority": {"color": MUTED, "linestyle": ":"},
}
BESIDE: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "frameon": False}
MOST_REPORTERS = 25


def plot_scores(evaluation: Evaluation, *, metric: str = "accuracy", ax: Any = None) -> Figure:
    """Each predictor's score with its 95% interval, for all runs and for the undecided ones, against the ceiling."""
    check_kind(evaluation, Evaluation, "a result of ml.evaluate")
    checks.choice("metric", metric, evaluation.scores.index.unique("metric"))
    scores = evaluation.scores.xs(metric, level="metric")
    names = [name for name in scores.index.unique("predictor") if name != "ceiling"]
    figure, axes = new_figure(1, 2, size=(8, 1.3 + 0.35 * len(names)), sharex=True, sharey=True, ax=ax)
    undecided = evaluation.predictions["undecided"]
    titles = {"all": f"All {len(undecided):,} runs", "undecided": f"The {undecided.sum():,} still undecided"}
    for axis, (among, title) in zip(axes, titles.items(), strict=True):
        rows = scores.xs(among)
        value, low, high = rows.loc[names, ["value", "low", "high"]].to_numpy().T
        colours = [MUTED if name in REFERENCE_LINES else PALETTE[0] for name in names]
        axis.hlines(range(len(names)), low, high, colours)
        axis.scatter(value, range(len(names)), color=colours, zorder=4)
        if "ceiling" in rows.index:
            axis.axvspan(*rows.loc["ceiling", ["low", "high"]], color="black", alpha=0.1, linewidth=0)
            axis.axvline(rows.loc["ceiling", "value"], **REFERENCE_LINES["ceiling"], label="ceiling")
        axis.set(title=title, xlabel=metric.replace("_", " "), ylim=(len(names) - 0.5, -0.5))
        axis.set_yticks(range(len(names)), [literal(name, width=24) for name in names])
    if "ceiling" in scores.xs("all").index:
        axes[-1].legend(*axes[0].get_legend_handles_labels(), **BESIDE)
    return figure


def plot_calibration(evaluation: Evaluation, *, among: str = "undecided", ax: Any = None) -> Figure:
    """The share of runs that collapsed against the risk that was predicted for them, with 95% intervals."""
    check_kind(evaluation, Evaluation, "a result of ml.evaluate")
    table = evaluation.calibration
    table = table[table.index.get_level_values("among") == checks.choice("among", among, ("all", "undecided"))]
    figure, axis = new_figure(size=(5, 4.2), ax=ax)
    axis.plot([0, 1], [0, 1], color=MUTED, linewidth=1, label="perfect")
    for name, bins in table.groupby("predictor", sort=False):
        if name not in REFERENCE_LINES:
            reach = np.abs(bins[["low", "high"]].to_numpy().T - bins["observed"].to_numpy())
            axis.errorbar(bins["predicted"], bins["observed"], reach, marker="o", markersize=4, label=literal(name))
    axis.set(xlabel="predicted risk of collapse", ylabel="share that collapsed")
    axis.legend(frameon=False)
    return figure


def plot_importance(evaluation: Evaluation, *, ax: Any = None) -> Figure:
    """What each reporter tells alone, and what the classifier loses when it is shuffled, with 95% intervals."""
    check_kind(evaluation, Evaluation, "a result of ml.evaluate")
    if evaluation.importance is None:
        raise InputError("This evaluation compares no reporters; train on undecided runs of abm.simulate or the like.")
    table = evaluation.importance.head(MOST_REPORTERS)
    figure, axes = new_figure(1, 2, size=(8, 1.2 + 0.35 * len(table)), sharey=True, ax=ax)
    panels = {"roc_auc_alone": ("ROC AUC alone", 0.5), "brier_rise": ("rise in Brier score when shuffled", 0)}
    for axis, (column, (label, no_signal)) in zip(axes, panels.items(), strict=True):
        axis.axvline(no_signal, color=MUTED, linewidth=1)
        axis.hlines(range(len(table)), table[f"{column}_low"], table[f"{column}_high"], PALETTE[0])
        axis.scatter(table[column], range(len(table)), color=PALETTE[0], zorder=4)
        axis.set(xlabel=label, ylim=(len(table) - 0.5, -0.5))
        axis.set_yticks(range(len(table)), [literal(name, width=24) for name in table.index])
    return figure


def plot_history(classifier: Classifier, *, ax: Any = None) -> Figure:
    """The training and validation loss by epoch."""
    if not hasattr(classifier, "history_"):
        raise InputError("This classifier is not trained yet; call fit first.")
    figure, axis = new_figure(size=(5, 3.2), ax=ax)
    for column, label in {"loss": "training", "val_loss": "validation"}.items():
        if column in classifier.history_:
            axis.plot(classifier.history_[column], "o-", markersize=3, label=label)
    axis.set(xlabel="epoch", ylabel="cross-entropy")
    axis.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axis.legend(frameon=False)
    return figure


def plot_comparison(
    scores: pd.DataFrame,
    *,
    x: str,
    columns: str,
    rows: str | None = None,
    log: bool = False,
    label: str = "accuracy",
    ax: Any = None,
) -> Figure:
    """A line of `value` against `x` for each `predictor`, in a panel for each value of `columns` and of `rows`."""
    scores = table_with(scores, ["predictor", "value", x, columns, *filter(None, [rows])])
    if scores[x].infer_objects().dtype.kind not in "iuf":
        raise InputError(f"The column {x!r} holds no numbers; give it as columns or rows, and numbers as x.")
    across, down = scores[columns].unique(), scores[rows].unique() if rows else [None]
    size = (max(7, 2.3 * len(across) + 1.6), 2.2 * len(down) + 0.9)
    figure, axes = new_figure(len(down), len(across), size=size, sharex=True, sharey=True, squeeze=False, ax=ax)
    models = [name for name in scores["predictor"].unique() if name not in REFERENCE_LINES]
    styles = REFERENCE_LINES | {
        name: {"color": PALETTE[place % len(PALETTE)], "marker": "o", "markersize": 3, "linewidth": 1}
        for place, name in enumerate(models)
    }
    ticks, lines = np.sort(scores[x].unique()), {}
    for (row, column), axis in np.ndenumerate(axes):
        panel = scores[(scores[columns] == across[column]) & (scores[rows] == down[row] if rows else True)]
        for name, line in panel.groupby("predictor", sort=False):
            line = line.sort_values(x)
            (lines[name],) = axis.plot(line[x], line["value"], **styles[name])
        axis.set_xscale("log" if log else "linear")
        axis.set_xticks(ticks, [f"{tick:g}" for tick in ticks], fontsize=8, rotation=45 if log else 0)
        axis.minorticks_off()
        axes[0, column].set_title(_title(columns, across[column]), fontsize=10)
        axes[row, 0].set_ylabel(_title(rows, down[row]) if rows else literal(label, width=22))
        axes[-1, column].set_xlabel(literal(x, width=22))
    labels = [literal(name, width=20) for name in lines]
    if ax is not None:
        axes[0, -1].legend(lines.values(), labels, **BESIDE, fontsize=9)
        return figure
    if rows:
        figure.supylabel(literal(label), fontsize="medium")
    figure.legend(lines.values(), labels, loc="outside right center", frameon=False, fontsize=9)
    return figure


def _title(name: str, value: Any) -> str:
    return literal(value.replace("_", " ") if isinstance(value, str) else f"{name} {value:g}", width=22)
