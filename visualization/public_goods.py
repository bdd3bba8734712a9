"""Figures of the public goods game and its detectors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tipwatch import abm, ews, ml
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.visualization.arguments import check_kind, runs_with, table_with
from tipwatch.visualization.links import Positions, draw_links
from tipwatch.visualization.style import COOPERATOR, DEFECTOR, MUTED, PALETTE, literal, new_figure

INDICATOR_LABELS = {
    "ac1": "AR(1)",
    "sd": "SD",
    "skew": "skew",
    "kurtosis": "kurtosis",
    "cv": "CV",
    "reddening": "reddening",
    "dfa": "DFA",
}
# Rounds on either side of a tipping whose jump would swamp an indicator.
MARGIN = 50
GAMES = "the result of abm.simulate_public_goods"


def plot_games(games: xr.Dataset, *, each: int = 20, ax: Any = None) -> Figure:
    """The share of contributors in the first `each` runs, with their tipping points."""
    games, each = runs_with(games, "cooperation", GAMES), checks.whole("each", each)
    figure, axis = new_figure(ax=ax)
    shown = games.isel(run=slice(each))
    axis.plot(shown["round"], shown["cooperation"].T, color=COOPERATOR, alpha=0.35, linewidth=0.4)
    for name, marker in (("tipping_down", "v"), ("tipping_up", "^")):
        rounds = shown[name].dropna("run")
        if rounds.size:
            axis.plot(rounds, np.full(rounds.size, 0.5), marker, color=DEFECTOR, label=name.replace("_", " "))
    if shown["tipped"].any():
        axis.legend(loc="center left", frameon=False)
    last = games.attrs.get("rounds", games.sizes["round"])
    tipped = f"{int(games['tipped'].sum()):,} of {games.sizes['run']:,} runs tipped"
    title = f"{tipped} in {last:,} rounds; {shown.sizes['run']} shown"
    axis.set(xlabel="round", ylabel="share contributing", ylim=(-0.02, 1.02), title=title)
    return figure


def plot_run(
    games: xr.Dataset,
    *,
    run: int = 0,
    series: str = "cooperation",
    detectors: Mapping[str, Any] | None = None,
    ax: Any = None,
) -> Figure:
    """The paper's Fig. 1 for one run: the series, its indicators before and after detrending, and the warnings.

    `series` may be "core" or "periphery" too. Windows that come within 50 rounds of a jump between the two states are
    left out of the indicators. The shaded window ends 100 rounds before the tipping. `detectors` maps labels to fitted
    detectors.
    """
    games = runs_with(games, "cooperation", GAMES)
    if run not in games["run"].values:
        raise InputError(f"There is no run {run} among these; choose one of games['run'].")
    window, chosen = ml.detect.WINDOW, games.sel(run=run)
    recorded = [str(name) for name in games if "round" in games[name].dims]
    shares = chosen[checks.choice("series", series, recorded)].to_series()
    if len(shares) < window:
        raise InputError(f"The run has {len(shares)} rounds; the indicators need at least {window}.")
    if chosen["tipping_up"].notnull():
        shares = shares.loc[: int(chosen["tipping_up"]) + window]
    residuals = ml.detect.residuals_of(shares.to_numpy())
    jumps = [chosen[name].item() for name in ("tipping_down", "turn", "tipping_up") if chosen[name].notnull()]
    ends = shares.index[window - 1 :]
    spoiled = np.zeros(len(ends), bool)
    for jump in jumps:
        spoiled |= (ends > jump - MARGIN) & (ends < jump + window + MARGIN)

    figure, axes = new_figure(7 if detectors else 6, size=(8, 10.5), ax=ax, sharex=True)
    axes[0].plot(shares, linewidth=0.5)
    if jumps:
        axes[0].axvspan(max(0, jumps[0] - 100 - window), jumps[0] - 100, color=PALETTE[3], alpha=0.3, linewidth=0)
    axes[0].set(ylabel="share contributing", title="The series, and its indicators before detrending")
    axes[3].plot(shares.index, residuals, linewidth=0.4)
    axes[3].set(ylabel="residuals", title="After the Savitzky-Golay filter")
    for values, rows in ((shares.to_numpy(), axes[1:3]), (residuals, axes[4:6])):
        found = ews.indicators(values, indicators=["ac1", "sd", "skew", "kurtosis"], window=window, detrend="none")
        sides = [side for axis in rows for side in (axis, axis.twinx())]
        for side, (name, indicator), colour in zip(sides, found.items(), PALETTE[:2] * 2, strict=True):
            side.plot(ends, np.where(spoiled, np.nan, indicator), color=colour, linewidth=1)
            side.set_ylabel(INDICATOR_LABELS[name], color=colour)
            side.spines["top"].set_visible(False)
    if detectors:
        for label, detector in detectors.items():
            axes[6].plot(detector.rolling_warning(shares), linewidth=1, label=literal(label, width=20))
        axes[6].set(ylabel="warning", ylim=(-0.05, 1.05))
        _legend(axes[6], *axes[6].get_legend_handles_labels(), own_figure=ax is None)
    for axis in axes:
        for name in ("tipping_down", "tipping_up"):
            if chosen[name].notnull():
                axis.axvline(chosen[name].item(), color=MUTED, linestyle=":", linewidth=1)
    axes[-1].set_xlabel("round")
    return figure


def plot_mean_curves(curves: pd.DataFrame, *, panels: str, lines: str, columns: int = 3, ax: Any = None) -> Figure:
    """Means before the tipping with their intervals, from the columns `round`, `value`, `low` and `high`.

    There is a panel for each value of the column `panels`, and in it a line for each value of the column `lines`.
    """
    by_panel = table_with(curves, [panels, lines, "round", "value", "low", "high"]).groupby(panels, sort=False)
    rows = -(-by_panel.ngroups // columns)
    figure, axes = new_figure(
        rows, columns, size=(max(7, 3.2 * columns), 2.1 * rows + 0.7), ax=ax, squeeze=False, sharex=True
    )
    colours = {line: PALETTE[index % len(PALETTE)] for index, line in enumerate(curves[lines].unique())}
    handles = {}
    for axis, (title, panel) in zip(axes.flat, by_panel, strict=False):
        for line, curve in panel.groupby(lines, sort=False):
            (handles[line],) = axis.plot(curve["round"], curve["value"], color=colours[line], linewidth=1.2)
            axis.fill_between(curve["round"], curve["low"], curve["high"], color=colours[line], alpha=0.2, linewidth=0)
        axis.set_title(literal(INDICATOR_LABELS.get(title, title), width=30), fontsize="medium")
    for axis in axes.flat[by_panel.ngroups :]:
        axis.set_axis_off()
    for axis in axes.flat[max(0, by_panel.ngroups - columns) : by_panel.ngroups]:
        axis.set_xlabel("rounds from the tipping")
        axis.tick_params(labelbottom=True)
        axis.locator_params(axis="x", nbins=4)
    if len(handles) > 1:
        labels = [literal(line, width=20) for line in handles]
        _legend(axes.flat[0], list(handles.values()), labels, own_figure=ax is None)
    return figure


def plot_halves(models: Mapping[str, abm.PublicGoodsModel], *, pos: Positions = None, ax: Any = None) -> Figure:
    """Each labelled model's network, with its core, its periphery and the nodes that they share or leave out.

    `pos` gives the nodes' positions, as in networkx, for every model.
    """
    check_kind(models, Mapping, "the models by name, as in {'my network': model}")
    figure, axes = new_figure(
        1, checks.whole("The number of models", len(models)), size=(max(5, 3.4 * len(models)), 4), ax=ax, squeeze=False
    )
    for axis, (label, model) in zip(axes.flat, models.items(), strict=True):
        check_kind(model, abm.PublicGoodsModel, "an abm.PublicGoodsModel")
        if model.centrality is None:
            raise InputError("Nobody is central when all play all; give a model on a network.")
        _draw_halves(axis, model.grid.G, *model.halves, pos=pos)
        axis.set_title(literal(label, width=30))
    _legend(axes[0, 0], *axes[0, 0].get_legend_handles_labels(), own_figure=ax is None)
    return figure


def _legend(axis: Axes, handles: list[Any], labels: list[str], *, own_figure: bool) -> None:
    """Below a figure of our own, and inside the axes in the user's."""
    if own_figure:
        axis.figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    else:
        axis.legend(handles, labels, fontsize="small")


def _draw_halves(axis: Axes, graph: Any, core: np.ndarray, periphery: np.ndarray, *, pos: Positions) -> None:
    positions = draw_links(axis, graph, width=0.5, pos=pos, weight=None)
    groups = {"core": core == 1, "periphery": periphery == 1, "tied or left out": (core < 1) & (periphery < 1)}
    for (name, members), colour in zip(groups.items(), (COOPERATOR, DEFECTOR, MUTED), strict=True):
        axis.scatter(positions[members, 0], positions[members, 1], s=10, color=colour, label=name, zorder=2)
