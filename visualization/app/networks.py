"""The networks that a page offers, and the picture of agents on one."""

import functools
import json
from collections.abc import Callable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import solara
from matplotlib.colors import Colormap, to_hex

from tipwatch import abm
from tipwatch.core.errors import InputError
from tipwatch.visualization.app.background import use_background, use_last
from tipwatch.visualization.app.controls import Field, Settings, choice, field
from tipwatch.visualization.app.frame import text, view
from tipwatch.visualization.app.widgets import NetworkWidget
from tipwatch.visualization.layout import network_layout

MOST_AGENTS, MOST_LINKS = 20_000, 200_000
KINDS = {
    "small_world": "Small world",
    "random": "Random",
    "barabasi_albert": "Scale-free (Barabási-Albert)",
    "goh": "Scale-free (Goh)",
    "lattice": "Lattice",
}
GIVEN, NO_NETWORK = "given", "none"


class OwnNetwork(NamedTuple):
    """A user's graph, its name in the menu, and the expression that gives it in the exported code."""

    graph: nx.Graph
    name: str = "Your network"
    code: str = "network"


def own_network(network: nx.Graph | OwnNetwork | None) -> OwnNetwork | None:
    """A page's `network` argument in one form."""
    return network if network is None or isinstance(network, OwnNetwork) else OwnNetwork(network)


def network_fields(settings: Settings, own: OwnNetwork | None, **more: str) -> list[Field]:
    """The menu of networks, and the sizes that the chosen one takes."""
    fields = [
        choice("network", "Network", ({GIVEN: own.name} if own else {}) | KINDS | more),
        field("number", "n", "Agents", low=3, high=MOST_AGENTS, whole=True, half=True),
        field("number", "mean_degree", "Mean degree", low=1, step=2, half=True, help="Links for each agent"),
    ]
    return fields[: {GIVEN: 1, NO_NETWORK: 2}.get(settings["network"], 3)]


def chosen_network(settings: Settings, own: OwnNetwork | None) -> Any:
    """The recipe or the user's network that the settings name, or None if all play all."""
    if settings["network"] == NO_NETWORK:
        return None
    if own and settings["network"] == GIVEN:
        check_drawable(len(own.graph), own.graph.number_of_edges())
        return own
    recipe = abm.networks.RECIPES[settings["network"]](n=settings["n"], mean_degree=settings["mean_degree"])
    check_drawable(recipe.n, recipe.link_count)
    return recipe


def check_drawable(agents: int, links: int) -> None:
    """Refuse a network that would swamp the browser."""
    if agents > MOST_AGENTS or links > MOST_LINKS:
        raise InputError(
            f"The network has {agents:,} agents and {links:,} links, and the app draws at most {MOST_AGENTS:,} and "
            f"{MOST_LINKS:,}; give a smaller one, or use tipwatch simulate."
        )


def colour_scale(label: str, colours: Colormap, *, high: float = 1) -> dict[str, Any]:
    """Shades for the values from 0 to `high`."""
    return {"label": label, "high": high, "colours": [to_hex(colour) for colour in colours(np.linspace(0, 1, 33))]}


def key(label: str, colour: str, shape: str) -> dict[str, str]:
    """An entry of the picture's key. The shapes are "circle", "square" and "line"."""
    return {"label": label, "colour": colour, "shape": shape}


@solara.component
def Agents(
    model: Any,
    state: dict[str, Any],
    *,
    squares: np.ndarray,
    rows: int | None,
    note: str = "",
    on_pick: Callable[[int], None] | None = None,
) -> solara.Element:
    """The model's agents. The layout is found in the background and sent once; only `state` travels with each frame.

    `squares` says which agents are drawn as squares, and `rows` lays the agents out as a lattice with that many rows.
    """
    layout = use_background(lambda: _structure(model, rows), [model, rows])
    marks = (squares.astype(np.uint8) + ord("0")).tobytes().decode()
    picture = NetworkWidget(
        structure=use_last(layout) or "",
        state=json.dumps(state | {"squares": marks, "clickable": on_pick is not None}),
        pending=not layout.current,
        event_pick=on_pick if layout.current else None,
    )
    return view(text("problem", layout.problem), picture, text("note", note))


def _structure(model: Any, rows: int | None) -> str:
    graph = model.grid.G if hasattr(model, "grid") else nx.empty_graph(len(model.agents))
    n, period = len(graph), None
    check_drawable(n, graph.number_of_edges())
    position = {node: index for index, node in enumerate(graph)}
    links = tuple(position[end] for link in graph.edges() for end in link)
    if rows and rows > 1:
        across = n // rows
        down, along = np.divmod(np.arange(n), across)
        points, period = np.c_[along - (across - 1) / 2, down - (rows - 1) / 2] * 2 / across, [2, 2 * rows / across]
    elif links:
        points = _remembered_layout(n, links)
    else:
        # A sunflower's spiral fills a disc evenly.
        spiral = np.sqrt((np.arange(n) + 0.5) / n) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * np.arange(n))
        points = np.c_[spiral.real, spiral.imag]
    x, y = points.round(4).T.tolist()
    return json.dumps({"x": x, "y": y, "links": links, "labels": list(map(str, graph)), "period": period})


@functools.lru_cache(maxsize=2)
def _remembered_layout(n: int, links: tuple[int, ...]) -> np.ndarray:
    """A reset, or a new game on the same network, needs no new layout."""
    graph = nx.empty_graph(n)
    graph.add_edges_from(zip(links[0::2], links[1::2], strict=True))
    return network_layout(graph)
