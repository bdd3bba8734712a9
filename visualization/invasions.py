"""Figures of invasions: the network, the runs, and where defection is most dangerous."""

from collections.abc import Collection, Hashable

import networkx as nx
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tipwatch.visualization.layout import network_layout
from tipwatch.visualization.style import COOPERATOR, DEFECTOR, MUTED, literal, new_figure


def plot_network(graph: nx.Graph, *, defectors: Collection[Hashable] = ()) -> Figure:
    """The graph, with these nodes defecting and the links that they exploit marked."""
    figure, axis = new_figure(size=(6.5, 5))
    defecting = set(defectors)
    exploited = [DEFECTOR if (a in defecting) != (b in defecting) else "#cccccc" for a, b in graph.edges()]
    positions = _draw_links(axis, graph, exploited)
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
    """`abm.vulnerability`'s table: on the graph, and for the `top` most dangerous nodes with 95% intervals."""
    figure, (left, right) = new_figure(1, 2, size=(10, 4.5), width_ratios=[3, 2])
    label = "chance that one defector there takes over"
    positions = _draw_links(left, graph, ["#cccccc"])
    chances = dict(table["collapse_probability"].items())
    values = [chances.get(node, np.nan) for node in graph]
    points = left.scatter(*positions.T, c=values, s=_node_size(graph), cmap="viridis", zorder=2)
    figure.colorbar(points, ax=left, label=label, shrink=0.8)

    worst = table.nlargest(top, "collapse_probability").iloc[::-1]
    rows = np.arange(len(worst))
    right.hlines(rows, worst["collapse_probability_low"], worst["collapse_probability_high"], color=DEFECTOR)
    right.plot(worst["collapse_probability"], rows, "o", color=DEFECTOR)
    right.set_yticks(rows, [literal(node) for node in worst.index])
    right.set(xlabel="that chance, with 95% intervals")
    right.set_xlim(left=0)
    return figure


def _draw_links(axis: Axes, graph: nx.Graph, colours: list[str]) -> np.ndarray:
    positions = network_layout(graph)
    at = dict(zip(graph, positions, strict=True))
    axis.add_collection(LineCollection([(at[a], at[b]) for a, b in graph.edges()], colors=colours, linewidths=0.8))
    axis.set_aspect("equal")
    axis.set_axis_off()
    return positions


def _node_size(graph: nx.Graph) -> float:
    return float(np.clip(6000 / len(graph), 5, 110))
