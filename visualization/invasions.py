"""Figures of invasions: the network, the runs, and where defection is most dangerous."""

import textwrap
from collections.abc import Hashable, Iterable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.visualization.arguments import nodes_of, runs_with, table_with
from tipwatch.visualization.links import LINK, Positions, draw_links, draw_nodes
from tipwatch.visualization.style import BELOW, COOPERATOR, DEFECTOR, MUTED, literal, new_figure

CHANCE = "collapse_probability"
STANDINGS = {
    "above": ("above the average", DEFECTOR),
    "": ("within noise of it", MUTED),
    "below": ("below it", COOPERATOR),
}


def plot_network(
    graph: nx.Graph,
    *,
    defectors: Iterable[Hashable] = (),
    pos: Positions = None,
    weight: str | None = "weight",
    ax: Axes | None = None,
) -> Figure:
    """The graph, with these nodes defecting and the links that they exploit marked.

    `pos` maps nodes to (x, y), as networkx's layouts do. A link's width shows its `weight`, and an arrow its direction.
    """
    defecting = set(nodes_of(graph, defectors))
    figure, axis = new_figure(size=(6.5, 5), ax=ax)
    exploited = [DEFECTOR if (a in defecting) != (b in defecting) else LINK for a, b in graph.edges()]
    positions = draw_links(axis, graph, colours=exploited, pos=pos, weight=weight)
    draw_nodes(axis, positions, c=[DEFECTOR if node in defecting else COOPERATOR for node in graph])
    if defecting:
        handles = [
            Line2D([], [], marker="o", linestyle="", color=COOPERATOR, label="cooperator"),
            Line2D([], [], marker="o", linestyle="", color=DEFECTOR, label="defector"),
            Line2D([], [], color=DEFECTOR, label="exploited link"),
        ]
        axis.legend(handles=handles, ncols=3, **BELOW)
    return figure


def plot_trajectories(runs: xr.Dataset, *, each: int = 25, ax: Axes | None = None) -> Figure:
    """The share of defectors through the window: `each` runs of every outcome, and the mean of all its runs."""
    runs, each = runs_with(runs, "collapsed", "the result of abm.simulate_invasions"), checks.whole("each", each, low=0)
    if not runs.sizes.get("step"):
        raise InputError("The runs hold no counts; simulate them with a window, such as window=100.")
    if not {"C", "D"} <= set(runs["feature"].values):
        raise InputError("The runs do not count C and D; give the result of abm.simulate_invasions.")
    figure, axis = new_figure(ax=ax)
    defectors, everyone = runs["counts"].sel(feature="D"), runs["counts"].isel(step=0).sel(feature=["C", "D"])
    share = (defectors / everyone.sum("feature")).transpose("run", "step").values
    outcomes = [
        ("collapse", runs["collapsed"].values, DEFECTOR),
        ("recovery", runs["recovered"].values, COOPERATOR),
        ("unfinished", ~runs["finished"].values, MUTED),
    ]
    for name, chosen, colour in outcomes:
        if chosen.any():
            axis.plot(runs["step"], share[chosen][:each].T, color=colour, alpha=0.25, linewidth=0.7)
            label = f"{name} (mean of {chosen.sum():,} runs)"
            axis.plot(runs["step"], share[chosen].mean(axis=0), color=colour, linewidth=2.5, label=label, zorder=3)
    axis.set(xlabel="updates", ylabel="share of defectors")
    axis.set_ylim(bottom=0)
    axis.legend(frameon=False)
    return figure


def plot_vulnerability(
    table: pd.DataFrame,
    *,
    graph: nx.Graph,
    top: int = 12,
    pos: Positions = None,
    weight: str | None = "weight",
    ax: Any = None,
) -> Figure:
    """`abm.vulnerability`'s table: on the graph, and for the `top` most dangerous nodes with 95% intervals.

    Only nodes that really differ from the average are coloured; where none does, the title says so. Nodes that the
    table leaves out are pale. `pos` and `weight` are as in `plot_network`, and `ax` is two Axes, or one to divide.
    """
    table = table_with(table, [f"{CHANCE}{end}" for end in ("", "_low", "_high")])
    nodes_of(graph, table.index)
    top = checks.whole("top", top)
    size = (10, max(4.8, 0.2 * min(top, len(table)) + 1.5))
    figure, (left, right) = new_figure(1, 2, size=size, width_ratios=[3, 2], ax=ax)
    standing = table["versus_average"].to_numpy() if "versus_average" in table else _standing(table)
    standing = np.where(np.isin(standing, list(STANDINGS)), standing, "")
    positions = draw_links(left, graph, pos=pos, weight=weight)

    row = {node: index for index, node in enumerate(table.index)}
    rows = np.array([row.get(node, -1) for node in graph])
    values = np.where((rows >= 0) & (standing[rows] != ""), table[CHANCE].to_numpy()[rows], np.nan)
    look = {"vmin": table[CHANCE].min(), "vmax": table[CHANCE].max(), "plotnonfinite": True}
    shades = colormaps["viridis"].with_extremes(bad=LINK)
    points = draw_nodes(left, positions, c=values, cmap=shades, edgecolors=np.where(rows < 0, LINK, MUTED), **look)
    if (standing != "").any():
        left.figure.colorbar(points, ax=left, label="chance that one defector there takes over", shrink=0.8)
        title = "Grey: within noise of the average" * bool(np.isnan(values[rows >= 0]).any())
    else:
        title = "No node differs from the average beyond noise" * (len(table) > 1)
    if unfinished := int(np.sum(table.get("unfinished", 0))):
        title += f". {unfinished:,} runs did not finish; the intervals let them end either way"
    left.set_title(textwrap.fill(title.lstrip(". "), 60), fontsize="medium")
    _draw_ranking(right, table.assign(standing=standing), top)
    return figure


def _standing(table: pd.DataFrame) -> np.ndarray:
    """For a table that does not say. The intervals are doubled, since every node is compared at once."""
    value, average = table[CHANCE], table[CHANCE].mean()
    beyond = [2 * table[f"{CHANCE}_low"] - value > average, 2 * table[f"{CHANCE}_high"] - value < average]
    return np.select(beyond, ["above", "below"], "")


def _draw_ranking(axis: Axes, table: pd.DataFrame, top: int) -> None:
    worst = table.nlargest(top, CHANCE).iloc[::-1]
    rows = np.arange(len(worst))
    for standing, (label, colour) in STANDINGS.items():
        if (chosen := (worst["standing"] == standing).to_numpy()).any():
            some = worst[chosen]
            axis.hlines(rows[chosen], some[f"{CHANCE}_low"], some[f"{CHANCE}_high"], color=colour)
            axis.plot(some[CHANCE], rows[chosen], "o", color=colour, label=label)
    axis.axvline(table[CHANCE].mean(), color=MUTED, linestyle=":", label="the average")
    names = [literal(node, width=28, lines=1) for node in worst.index]
    if "rank_low" in worst:
        ranks = zip(names, worst["rank_low"], worst["rank_high"], strict=True)
        names = [f"{name} (rank {low}{f'–{high}' * (high > low)})" for name, low, high in ranks]
    axis.set_yticks(rows, names)
    axis.set(xlabel="that chance, with 95% intervals")
    axis.set_xlim(left=0)
    axis.legend(ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False, fontsize="small")
