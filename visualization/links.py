"""A graph's links in a figure."""

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from tipwatch.visualization.layout import network_layout

LINK = "#cccccc"


def draw_links(axis: Axes, graph: nx.Graph, *, colours: str | list[str] = LINK, width: float = 0.8) -> np.ndarray:
    """Lay the graph out on bare axes, and give the positions (node, 2) at which to draw its nodes."""
    positions = network_layout(graph)
    at = dict(zip(graph, positions, strict=True))
    axis.add_collection(LineCollection([(at[a], at[b]) for a, b in graph.edges()], colors=colours, linewidths=width))
    axis.set_aspect("equal")
    axis.set_axis_off()
    return positions
