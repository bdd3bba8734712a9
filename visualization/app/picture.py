"""The picture of agents on their network."""

import json
from collections.abc import Callable
from typing import Any

import networkx as nx
import numpy as np
import solara
from matplotlib.colors import Colormap, to_hex

from tipwatch.visualization.app import geometry
from tipwatch.visualization.app.background import use_background, use_last
from tipwatch.visualization.app.frame import text, view
from tipwatch.visualization.app.widgets import NetworkWidget

# Beyond this, a lattice's links are too small to see, and it is drawn as an image.
MOST_LATTICE_NODES_DRAWN = 900


def colour_scale(label: str, colours: Colormap, *, high: float = 1) -> dict[str, Any]:
    """Shades for the values from 0 to `high`."""
    return {"label": label, "high": high, "colours": [to_hex(colour) for colour in colours(np.linspace(0, 1, 33))]}


def key(label: str, colour: str, shape: str) -> dict[str, str]:
    """An entry of the picture's key. The shapes are "circle", "square" and "line"."""
    return {"label": label, "colour": colour, "shape": shape}


def is_image(n: int, rows: int | None) -> bool:
    """Whether this many agents, in a lattice of that many rows, are drawn as pixels."""
    return bool(rows) and n > MOST_LATTICE_NODES_DRAWN


@solara.component
def Agents(
    model: Any,
    state: dict[str, Any],
    *,
    kinds: np.ndarray,
    rows: int | None = None,
    links: np.ndarray | None = None,
    laid_out_as: nx.Graph | None = None,
    on_pick: Callable[[int], None] | None = None,
) -> solara.Element:
    """The model's agents. A fixed network is laid out in the background and sent once; `state` goes with each frame.

    Args:
        model: A model with a NetworkGrid, or with agents who all play all.
        state: The `summary`, `key`, and `colours` by kind or `values` on a `scale`. With `squares`, kind 1 is square.
        kinds: Each agent's kind, a small whole number.
        rows: Lay the agents out as a lattice with this many rows.
        links: The present links (link, 2), if the network changes.
        laid_out_as: A graph of the same nodes, whose layout is to be kept.
        on_pick: Called with the position of an agent that is clicked.
    """
    n = len(kinds)

    def lay_out() -> str:
        if rows and is_image(n, rows):
            return geometry.image(n, rows)
        graph = model.grid.G if hasattr(model, "grid") else nx.empty_graph(n)
        return geometry.drawing(graph, rows=rows, laid_out_as=laid_out_as)

    fixed = use_background(lay_out if links is None else None, [model, rows])
    last = use_last(fixed) or ""
    moving = solara.use_memo(lambda: None if links is None else geometry.MovingLayout(n), [model])
    structure = moving.follow(links) if moving and links is not None else last
    pending = links is None and not fixed.current
    signs = (kinds.astype(np.uint8) + ord("0")).tobytes().decode("latin-1")
    picture = NetworkWidget(
        structure=structure,
        state=json.dumps(state | {"kinds": signs, "clickable": on_pick is not None}),
        pending=pending,
        event_pick=None if pending else on_pick,
    )
    return view(
        text("problem", fixed.problem), picture, text("note working overlaid", "Laying out the network…" * fixed.busy)
    )
