"""Figures of games with any number of strategies: their shares through time, and who plays what."""

from typing import Any

import networkx as nx
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.visualization.arguments import by_node, nodes_of, runs_with
from tipwatch.visualization.layout import lattice_cells
from tipwatch.visualization.links import Positions, draw_links, draw_nodes
from tipwatch.visualization.style import BELOW, literal, new_figure, strategy_colours

MOST_STRATEGIES = 256


def plot_shares(runs: xr.Dataset, *, each: int = 8, ax: Axes | None = None) -> Figure:
    """Each strategy's share by generation in `abm.simulate_evolution`'s runs: `each` of them, and the mean of all."""
    runs, each = runs_with(runs, "shares", "the result of abm.simulate_evolution"), checks.whole("each", each, low=0)
    shares = runs["shares"] if "strategy" in runs.dims else runs["shares"].expand_dims("strategy")
    if "generation" not in shares.dims:
        raise InputError("The runs hold one generation only; select a slice of generations.")
    figure, axis = new_figure(ax=ax)
    count = runs.sizes["run"]
    for name, colour in strategy_colours(shares["strategy"].values.tolist()).items():
        share = shares.sel(strategy=name).transpose("generation", "run")
        if count > 1 and each:
            axis.plot(runs["generation"], share[:, :each], color=colour, alpha=0.25, linewidth=0.7)
        axis.plot(runs["generation"], share.mean("run"), color=colour, linewidth=2, label=literal(name), zorder=3)
    axis.set(xlabel="generation", ylabel="share", ylim=(-0.02, 1.02))
    title = f"mean of {count:,} runs" if count > 1 else None
    axis.legend(title=title, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def plot_state(
    model: Any,
    *,
    strategies: Any = None,
    pos: Positions = None,
    weight: str | None = "weight",
    ax: Axes | None = None,
) -> Figure:
    """Who plays what. A lattice is drawn as a grid of cells.

    Args:
        model: An `abm.EvolutionModel` or `abm.InvasionModel`, or a networkx graph with `strategies`.
        strategies: The name of each node's strategy, as a dict by node or in the graph's order.
        pos: Each node's (x, y), as networkx's layouts give them.
        weight: The attribute that sets a link's width, or None.
        ax: The Axes to draw on.
    """
    if hasattr(model, "strategy_names") and strategies is None:
        graph, names = model.grid.G, list(model.strategy_names)
        played = np.asarray(model.strategies)
    else:
        if not isinstance(graph := model, nx.Graph) or strategies is None:
            raise InputError("Give plot_state a model, or a networkx graph with strategies={node: name}.")
        nodes_of(graph, ())
        named = by_node(graph, strategies, name="strategies")
        names = sorted(set(named), key=str)
        if len(names) > MOST_STRATEGIES:
            raise InputError(f"There are {len(names):,} strategies; give names, of which {MOST_STRATEGIES} at most.")
        played = np.array([names.index(name) for name in named])
    figure, axis = new_figure(size=(6, 5.5), ax=ax)
    colours = strategy_colours(names)
    shades = to_rgba_array(list(colours.values()))[played]
    if pos is None and (cells := lattice_cells(graph)) is not None:
        image = np.zeros((*cells.max(axis=0) + 1, 4))
        image[*cells.T] = shades
        axis.imshow(image, interpolation="nearest")
        axis.set_axis_off()
    else:
        draw_nodes(axis, draw_links(axis, graph, pos=pos, weight=weight), c=shades)
    handles = [Patch(color=colour, label=literal(name, width=20)) for name, colour in colours.items()]
    axis.legend(handles=handles, ncols=min(len(names), 4), **BELOW)
    return figure
