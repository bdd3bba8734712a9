"""Figures of invasions: the network, the runs, and where defection is most dangerous."""

from collections.abc import Hashable, Iterable

import networkx as nx
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.visualization.arguments import check_kind, runs_with, table_with
from tipwatch.visualization.links import LINK, draw_links
from tipwatch.visualization.style import COOPERATOR, DEFECTOR, MUTED, literal, new_figure


def plot_network(graph: nx.Graph, *, defectors: Iterable[Hashable] = ()) -> Figure:
    """The graph, with these nodes defecting and the links that they exploit marked."""
    figure, axis = new_figure(size=(6.5, 5))
    defecting = set(_nodes_of(graph, defectors))
    exploited = [DEFECTOR if (a in defecting) != (b in defecting) else LINK for a, b in graph.edges()]
    positions = draw_links(axis, graph, colours=exploited)
    colours = [DEFECTOR if node in defecting else COOPERATOR for node in graph]
    axis.scatter(*positions.T, c=colours, s=_node_size(graph), edgecolors="white", linewidths=0.5, zorder=2)
    if defecting:
        handles = [
            Line2D([], [], marker="o", linestyle="", color=COOPERATOR, label="cooperator"),
            Line2D([], [], marker="o", linestyle="", color=DEFECTOR, label="defector"),
            Line2D([], [], color=DEFECTOR, label="exploited link"),
        ]
        figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
    return figure


def plot_trajectories(runs: xr.Dataset, *, each: int = 25) -> Figure:
    """The share of defectors through the window: `each` runs of every outcome, and the mean of all its runs."""
    runs, each = runs_with(runs, "collapsed", "the result of abm.simulate_invasions"), checks.whole("each", each, low=0)
    if not runs.sizes.get("step"):
        raise InputError("The runs hold no counts; simulate them with a window, such as window=100.")
    figure, axis = new_figure()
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


def plot_vulnerability(table: pd.DataFrame, *, graph: nx.Graph, top: int = 12) -> Figure:
    """`abm.vulnerability`'s table: on the graph, and for the `top` most dangerous nodes with 95% intervals.

    Nodes that the table leaves out are grey.
    """
    table = table_with(table, [f"collapse_probability{end}" for end in ("", "_low", "_high")])
    nodes, top = _nodes_of(graph, table.index), checks.whole("top", top)
    figure, (left, right) = new_figure(1, 2, size=(10, max(4.5, 0.2 * min(top, len(table)) + 1)), width_ratios=[3, 2])
    label = "chance that one defector there takes over"
    positions = draw_links(left, graph)
    chances = dict(zip(nodes, table["collapse_probability"], strict=True))
    values = [chances.get(node, np.nan) for node in graph]
    shades = colormaps["viridis"].with_extremes(bad=LINK)
    points = left.scatter(*positions.T, c=values, s=_node_size(graph), cmap=shades, plotnonfinite=True, zorder=2)
    figure.colorbar(points, ax=left, label=label, shrink=0.8)

    worst = table.nlargest(top, "collapse_probability").iloc[::-1]
    rows = np.arange(len(worst))
    right.hlines(rows, worst["collapse_probability_low"], worst["collapse_probability_high"], color=DEFECTOR)
    right.plot(worst["collapse_probability"], rows, "o", color=DEFECTOR)
    right.set_yticks(rows, [literal(node, width=28, lines=1) for node in worst.index])
    right.set(xlabel="that chance, with 95% intervals")
    right.set_xlim(left=0)
    return figure


def _nodes_of(graph: nx.Graph, given: Iterable[Hashable]) -> list[Hashable]:
    check_kind(graph, nx.Graph, "a networkx graph, such as a recipe's build(seed)")
    if not graph:
        raise InputError("The graph has no nodes; give one with at least one.")
    check_kind(given, Iterable, "a list of nodes")
    for label in (labels := list(given)):
        # True and False would pass for the nodes 1 and 0.
        if isinstance(label, bool | np.bool_) or label not in graph:
            raise InputError(f"{label!r} is not a node of the graph; give its labels, such as {next(iter(graph))!r}.")
    return labels


def _node_size(graph: nx.Graph) -> float:
    return float(np.clip(6000 / len(graph), 5, 110))
