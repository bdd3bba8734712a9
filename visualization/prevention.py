"""The figure of a plan: where it acts, and what each step does to the risk."""

import textwrap
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tipwatch.abm.risk.prevention.plan import BASELINES, Plan
from tipwatch.visualization.arguments import check_kind
from tipwatch.visualization.links import Positions, draw_links, draw_nodes, node_positions
from tipwatch.visualization.style import BELOW, COOPERATOR, DEFECTOR, MUTED, PALETTE, literal, new_figure

CHOSEN = PALETTE[2]
MOST_NAMED = 25
LABELS = {"cut_links": "link to cut", "add_links": "link to add", "commit": "node to commit", "convert": "to convert"}


def plot_plan(plan: Plan, *, pos: Positions = None, weight: str | None = "weight", ax: Any = None) -> Figure:
    """`abm.prevent`'s plan: its numbered steps on the graph, and the risk after each beside the rules of thumb.

    `pos` and `weight` are as in `plot_network`, and `ax` is two Axes, or one to divide.
    """
    check_kind(plan, Plan, "the result of abm.prevent")
    size = (11, max(5, 0.25 * min(len(plan.choices), MOST_NAMED) + 2.5))
    figure, (left, right) = new_figure(1, 2, size=size, width_ratios=[3, 2], ax=ax)
    _draw_steps(left, plan, pos, weight)
    left.set_title(textwrap.fill(plan.verdict, 60), fontsize="medium")
    _draw_risks(right, plan)
    return figure


def _draw_steps(axis: Axes, plan: Plan, pos: Positions, weight: str | None) -> None:
    graph, on_links = plan.graph, plan.action.endswith("links")
    if plan.action == "cut_links":
        # The layout is that of the graph before the plan, so that this figure matches others of it.
        before = graph.copy()
        before.add_edges_from(plan.choices)
    else:
        before = nx.restricted_view(graph, [], plan.choices if on_links else [])
    positions = node_positions(before, pos)
    draw_links(axis, graph if plan.action == "cut_links" else before, pos=pos, weight=weight, positions=positions)
    defecting, place = set(plan.defectors), dict(zip(graph, positions, strict=True))
    draw_nodes(axis, positions, c=[DEFECTOR if node in defecting else COOPERATOR for node in graph])
    if on_links:
        ends = np.array([[place[node] for node in link] for link in plan.choices]).reshape(-1, 2, 2)
        look: dict[str, Any] = {"linewidth": 2.2, "linestyle": "--" if plan.action == "cut_links" else "-"}
        axis.add_collection(LineCollection(list(ends), color=CHOSEN, zorder=1.5, **look))
        spots = ends.mean(axis=1)
    else:
        spots = np.array([place[node] for node in plan.choices]).reshape(-1, 2)
        look = {"marker": "o", "markersize": 14, "markerfacecolor": "none", "markeredgewidth": 2, "linestyle": ""}
        axis.plot(*spots.T, color=CHOSEN, **look)
    for step, spot in enumerate(spots[:MOST_NAMED], 1):
        box = {"boxstyle": "round,pad=0.1", "facecolor": "white", "edgecolor": "none", "alpha": 0.8}
        offset: dict[str, Any] = {"xytext": (4, 4) if on_links else (8, 8), "textcoords": "offset points"}
        axis.annotate(str(step), spot, fontsize="small", fontweight="bold", bbox=box, **offset)
    handles = [Line2D([], [], color=CHOSEN, label=LABELS[plan.action], **look)]
    handles += [Line2D([], [], marker="o", linestyle="", color=DEFECTOR, label="defector")] * bool(defecting)
    axis.legend(handles=handles, ncols=2, **BELOW)


def _draw_risks(axis: Axes, plan: Plan) -> None:
    shown = np.unique(np.linspace(0, len(plan.steps) - 1, min(len(plan.steps), MOST_NAMED)).round().astype(int))
    steps = plan.steps.iloc[shown]
    names = [f"{step}. {literal(plan.describe(choice), width=32, lines=1)}" for step, choice in steps["choice"].items()]
    ours = [(plan.before.value, plan.before.low, plan.before.high), *steps[["risk", "risk_low", "risk_high"]].values]
    theirs = [(risk.value, risk.low, risk.high) for risk in plan.baselines.values()]
    value, low, high = np.array(ours + theirs).T
    rows = np.append(np.arange(len(ours)), len(ours) + 0.5 + np.arange(len(theirs)))
    colours = ["black", *[CHOSEN] * len(steps), *[MUTED] * len(theirs)]
    if high.max() > 300 * high.min() > 0:
        axis.set_xscale("log")
    axis.axvline(plan.before.value, color=MUTED, linestyle=":")
    axis.hlines(rows, low, high, colors=colours)
    axis.scatter(value, rows, c=colours, zorder=3)
    axis.set_yticks(rows, ["as it is", *names, *(f"instead {BASELINES[name]}" for name in plan.baselines)])
    axis.invert_yaxis()
    axis.set_xlabel("risk of collapse, with 95% intervals")
