"""Where the browser draws each agent and link, as the JSON that it is sent."""

import functools
import json
from typing import Any

import networkx as nx
import numpy as np

from tipwatch.core.seeds import generator
from tipwatch.visualization.app.networks import check_drawable
from tipwatch.visualization.layout import link_ends, network_layout

MOST_REPELLING = 200


def image(n: int, rows: int) -> str:
    """A lattice, a pixel an agent."""
    return json.dumps({"image": {"rows": rows, "columns": n // rows}})


def drawing(graph: nx.Graph, *, rows: int | None = None, laid_out_as: nx.Graph | None = None) -> str:
    """A graph's nodes and links, with weights and direction. The nodes stand where those of `laid_out_as` would."""
    n, period = len(graph), None
    check_drawable(n, graph.number_of_edges())
    if rows:
        across = n // rows
        down, along = np.divmod(np.arange(n), across)
        points, period = np.c_[along - (across - 1) / 2, down - (rows - 1) / 2] * 2 / across, [2, 2 * rows / across]
    else:
        points = _remembered_layout(n, tuple(link_ends(laid_out_as or graph).ravel().tolist()))
    weights = np.array([weight for *_, weight in graph.edges(data="weight", default=1)], float)
    details = {"labels": list(map(str, graph)), "period": period, "directed": graph.is_directed()}
    return _described(points, link_ends(graph), widths=_widths(weights), **details)


class MovingLayout:
    """Positions that follow a changing network in small moves, so that the eye can follow each agent."""

    def __init__(self, n: int) -> None:
        self._points, self._moves = _sunflower(n) @ np.array([1, 1j]), 60
        self._repelling = generator(0).permutation(n)[:MOST_REPELLING]

    def follow(self, links: np.ndarray) -> str:
        """Move towards Fruchterman and Reingold's balance for these links, within a disc."""
        points, (near, far) = self._points, np.vstack([links, links[:, ::-1]]).T
        n = len(points)
        degrees = np.bincount(near, minlength=n)
        for _ in range(self._moves):
            apart = points[:, None] - points[self._repelling]
            # In the plane a push of 1/distance from everyone balances a pull to the centre at an even density.
            force = (apart / (np.abs(apart) ** 2 + 0.01 / n)).mean(axis=1) - points
            np.add.at(force, near, 3 * (points[far] - points[near]) / np.sqrt(degrees[near] * degrees[far]))
            points += 0.08 * force / np.maximum(1, np.abs(force))
        self._moves = 2
        return _described(np.c_[points.real, points.imag], links)


def _described(points: np.ndarray, links: np.ndarray, **details: Any) -> str:
    x, y = points.round(4).T.tolist()
    return json.dumps({"x": x, "y": y, "links": links.ravel().tolist(), **details})


def _widths(weights: np.ndarray) -> list[float] | None:
    """By the root of the weight, so that the heaviest link does not hide the rest."""
    return (0.4 + 3.6 * np.sqrt(weights / weights.max())).round(2).tolist() if len(set(weights)) > 1 else None


def _sunflower(n: int) -> np.ndarray:
    """This spiral fills a disc evenly."""
    spiral = np.sqrt((np.arange(n) + 0.5) / n) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * np.arange(n))
    return np.c_[spiral.real, spiral.imag]


@functools.lru_cache(maxsize=2)
def _remembered_layout(n: int, links: tuple[int, ...]) -> np.ndarray:
    """A reset, or a new game on the same network, needs no new layout."""
    graph = nx.empty_graph(n)
    graph.add_edges_from(zip(links[0::2], links[1::2], strict=True))
    return network_layout(graph) if links else _sunflower(n)
