"""A graph's links and nodes in a figure."""

import math
from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array

from tipwatch.core.errors import InputError
from tipwatch.visualization.arguments import by_node
from tipwatch.visualization.layout import lattice_cells, link_ends, network_layout

LINK = "#cccccc"

type Positions = Mapping[Hashable, Sequence[float]] | np.ndarray | None


def draw_links(
    axis: Axes,
    graph: nx.Graph,
    *,
    colours: str | list[str] = LINK,
    width: float = 0.8,
    pos: Positions = None,
    weight: str | None = "weight",
    positions: np.ndarray | None = None,
) -> np.ndarray:
    """Lay the graph out on bare axes, and give the positions (node, 2) at which to draw its nodes.

    Heavier links are wider, arcs have arrowheads, and a lattice's links that wrap around are stubs at its edge.
    `positions` are those of `node_positions`, if they are known already.
    """
    positions = node_positions(graph, pos) if positions is None else positions
    ends = link_ends(graph)
    lines = positions[ends]
    if pos is None and (cells := lattice_cells(graph)) is not None:
        step = np.diff(cells[ends], axis=1)[:, 0]
        wraps = np.abs(step) == cells.max(axis=0)
        outward = np.where(wraps, -np.sign(step), step)[:, ::-1] * [1, -1] / cells.max()
        stubs = wraps.any(axis=1) & (np.abs(outward) <= 1 / cells.max()).all(axis=1)
        lines[stubs, 1] = lines[stubs, 0] + outward[stubs]
    axis.add_collection(
        LineCollection(list(lines), colors=colours, linewidths=width * _widths(graph, weight), zorder=1)
    )
    if graph.is_directed():
        _draw_arrowheads(axis, lines, colours, size=float(np.ptp(positions)) * min(0.025, 0.15 / len(graph) ** 0.5))
    axis.set_aspect("equal")
    axis.set_axis_off()
    return positions


def draw_nodes(axis: Axes, positions: np.ndarray, **look: Any) -> Any:
    """Dots of a size that suits their number."""
    look = {"edgecolors": "white", "linewidths": 0.5, **look}
    return axis.scatter(positions[:, 0], positions[:, 1], s=np.clip(6000 / len(positions), 5, 110), zorder=2, **look)


def node_positions(graph: nx.Graph, pos: Positions) -> np.ndarray:
    """(node, 2): the user's `pos`, or our layout."""
    if pos is None:
        return network_layout(graph)
    points = by_node(graph, pos, name="pos")
    if not all(
        np.shape(point) == (2,) and all(isinstance(x, Real) and math.isfinite(x) for x in point) for point in points
    ):
        raise InputError("pos holds something other than points; give each node two finite numbers, (x, y).")
    return np.array(points, float)


def _widths(graph: nx.Graph, weight: str | None) -> np.ndarray:
    weights = [1] if weight is None else [value for *_, value in graph.edges(data=weight, default=1)] or [1]
    if not all(isinstance(value, Real) and 0 <= float(value) < np.inf for value in weights):
        raise InputError(f"Some link's {weight} is not a number of at least 0; mend it, or give weight=None.")
    values = np.array(weights, float)
    return np.clip(values / (values.mean() or 1), 0.25, 6)


def _draw_arrowheads(axis: Axes, lines: np.ndarray, colours: str | list[str], *, size: float) -> None:
    """A triangle two thirds of the way along each arc, where no node hides it."""
    tails, heads = (lines @ [1, 1j]).T
    along = (heads - tails) / (np.abs(heads - tails) + 1e-300)
    corners = (tails + 2 / 3 * (heads - tails))[:, None] + size * along[:, None] * [0.5, -0.5 + 0.35j, -0.5 - 0.35j]
    darker = to_rgba_array(colours) * [0.8, 0.8, 0.8, 1]
    axis.add_collection(PolyCollection(list(np.stack([corners.real, corners.imag], axis=-1)), facecolors=darker))
