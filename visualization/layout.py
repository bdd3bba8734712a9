"""Where to draw a graph's nodes. Points are complex numbers here, which keeps the geometry short."""

import networkx as nx
import numpy as np

from tipwatch.core.seeds import generator

# Up to this size every node is a pivot, and the stress is exact.
MOST_NODES_FOR_ALL_PAIRS = 300
PIVOTS = 150
NEIGHBOURS_PUSHED = 5


def network_layout(graph: nx.Graph) -> np.ndarray:
    """Repeatable positions (node, 2) within [-1, 1] for the graph's nodes, in the graph's order.

    A lattice is laid out as one. Otherwise distances on the page follow distances along links: to all nodes in a small
    graph, and in a large one to neighbours and a few pivots, so that the time grows in proportion to the size. Crowded
    nodes are then moved apart, and nodes without links go on a ring outside. Weights and directions play no part.
    """
    if (cells := lattice_cells(graph)) is not None:
        points = _fitted(cells @ [-1j, 1])
        return np.column_stack([points.real, points.imag])
    pairs = link_ends(graph)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    linked, links = np.unique(pairs.ravel(), return_inverse=True)
    points = np.zeros(len(graph), complex)
    if len(linked):
        links = np.unique(np.sort(links.reshape(-1, 2), axis=1), axis=0)
        points[linked] = _fitted(_spread(_fitted(_least_stress(links, len(linked)))))
    if len(alone := np.setdiff1d(np.arange(len(graph)), linked)):
        radius = np.abs(points).max() * (1.05 + 0.5 / np.sqrt(len(graph))) or 1
        points[alone] = radius * np.exp(2j * np.pi * np.arange(len(alone)) / len(alone))
        points /= radius
    return np.column_stack([points.real, points.imag])


def link_ends(graph: nx.Graph) -> np.ndarray:
    """The positions (link, end) in the graph's order of each link's nodes."""
    position = {node: index for index, node in enumerate(graph)}
    return np.array([(position[a], position[b]) for a, b in graph.edges()], int).reshape(-1, 2)


def lattice_cells(graph: nx.Graph) -> np.ndarray | None:
    """Each node's (row, column) if the graph is a grid, wrapped or not, give or take a few links.

    The nodes may be labelled by their cells, as in networkx's grids, or come row by row, as in `abm.Lattice`.
    """
    n, ends = len(graph), link_ends(graph)
    if n < 9:
        return None
    widths = [width for width in range(3, n // 3 + 1) if n % width == 0 and 3 * width**2 >= n]
    guesses = (np.column_stack(np.divmod(np.arange(n), width)) for width in widths)
    if all(isinstance(node, tuple) and [*map(type, node)] == [int, int] for node in graph):
        labels = np.array(list(graph))
        guesses = (cells for cells in (labels - labels.min(axis=0), *guesses))
    return next((cells for cells in guesses if _is_grid(cells, ends)), None)


def _is_grid(cells: np.ndarray, ends: np.ndarray) -> bool:
    rows, columns = shape = cells.max(axis=0) + 1
    apart = np.abs(cells[ends[:, 0]] - cells[ends[:, 1]])
    touching = np.minimum(apart, shape - apart).max(axis=1) <= 1
    if rows * columns != len(cells) or touching.sum() < 0.9 * len(ends):
        return False
    straight = np.unique(np.sort(ends[apart.sum(axis=1) == 1], axis=1), axis=0)
    return len(straight) >= 0.9 * (2 * rows * columns - rows - columns)


def _pivot_distances(links: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """A sample of pivots, and the distances (node, pivot) along links."""
    from scipy.sparse import csgraph, csr_array

    matrix = csr_array((np.ones(len(links)), tuple(links.T.astype(np.int32))), shape=(n, n))
    pivots = generator(0).permutation(n)[: PIVOTS if n > MOST_NODES_FOR_ALL_PAIRS else n]
    distances = csgraph.dijkstra(matrix, directed=False, indices=pivots).T
    apart = np.isinf(distances)
    return pivots, np.where(apart, 1 + 0.7 * distances[~apart].max(), distances)


def _least_stress(links: np.ndarray, n: int) -> np.ndarray:
    """Classical scaling on the pivots, refined by majorising the sparse stress."""
    pivots, distances = _pivot_distances(links, n)
    squares = distances**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    axes = np.linalg.svd(centred, full_matrices=False)[0][:, :2]
    # The jitter parts nodes that lie alike towards every pivot, such as the leaves of one hub.
    points = _fitted(axes @ [1, 1j]) * distances.max() / 2 + generator(0).normal(0, 0.2, (n, 2)) @ [1, 1j]

    # Each pivot stands for its share of the nodes, but never counts for more than half a link.
    weights = np.where(distances > 1, np.minimum(n / len(pivots) / np.maximum(squares, 1), 0.5), 0)
    near, far = np.vstack([links, links[:, ::-1]]).T
    total = weights.sum(axis=1) + np.bincount(near)
    lengths = (weights * distances).astype(np.float32)
    for _ in range(150 if len(pivots) == n else 60):
        rough = points.astype(np.complex64)
        wanted = weights @ points[pivots] + (lengths * _unit(rough[:, None] - rough[pivots])).sum(axis=1)
        np.add.at(wanted, near, points[far] + _unit(points[near] - points[far]))
        # All nodes move at once, so a full step would overshoot.
        points += 0.8 * (wanted / total - points)
    return points


def _spread(points: np.ndarray) -> np.ndarray:
    """Push each point from those of its nearest that would hide it."""
    from scipy.spatial import KDTree

    room = min(0.15, 1.4 / np.sqrt(len(points)))
    for _ in range(40):
        flat = np.column_stack([points.real, points.imag])
        gaps, others = KDTree(flat).query(flat, k=min(len(points), 1 + NEIGHBOURS_PUSHED))
        pushes = np.maximum(room - gaps, 0) * _unit(points[:, None] - points[others])
        points = points + 0.5 * pushes.sum(axis=1)
    return points


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors * (1 / (np.abs(vectors) + 1e-12))


def _fitted(points: np.ndarray) -> np.ndarray:
    """The points, centred and scaled to touch the square from -1 to 1."""
    low, high = complex(points.real.min(), points.imag.min()), complex(points.real.max(), points.imag.max())
    return (2 * points - low - high) / max((high - low).real, (high - low).imag)
