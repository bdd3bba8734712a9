"""The central and the peripheral half of a network."""

import numpy as np
from numba import njit

from tipwatch.abm.networks import Adjacency
from tipwatch.core.compiling import compiled

# Scores that differ by less than this share of the largest count as equal: rounding must not rank them.
TOLERANCE = 1e-9
LARGEST_DENSE = 100
SEARCHES_AT_ONCE = 64


def halves(graph: Adjacency, *, centrality: str, rank_isolated: bool) -> np.ndarray:
    """Each node's membership, from 0 to 1, of the core (row 0) and the periphery (row 1).

    The nodes tied at the median are shared between the halves so that these weigh the same, whatever the nodes' order.
    Without `rank_isolated`, nodes without links belong to neither.
    """
    ranked = (np.diff(graph.starts) > 0) | rank_isolated
    scores = CENTRALITIES[centrality](graph)[ranked]
    median = np.sort(scores)[len(scores) // 2]
    tied = np.abs(scores - median) <= TOLERANCE * scores.max()
    above = (scores > median) & ~tied
    core = above + tied * (len(scores) / 2 - above.sum()) / tied.sum()
    membership = np.zeros((2, len(ranked)))
    membership[:, ranked] = core, 1 - core
    return membership


def closeness(graph: Adjacency) -> np.ndarray:
    """One over the mean distance to the nodes within reach, times the share of nodes within reach."""
    n = len(graph.starts) - 1
    others, distances = np.zeros(n, np.int64), np.zeros(n, np.int64)
    for first in range(0, n, SEARCHES_AT_ONCE):
        _search_from(graph, first, others, distances)
    return others / np.maximum(distances, 1) * others / (n - 1)


@compiled
def _search_from(graph: Adjacency, first: int, others: np.ndarray, distances: np.ndarray) -> None:
    """Search breadth first from 64 nodes, a bit each. Add to each node how many reach it, and from how far in all."""
    n = len(others)
    seen, arrived, arriving = np.zeros(n, np.uint64), np.zeros(n, np.uint64), np.zeros(n, np.uint64)
    frontier, following = np.empty(n + 1, np.uint32), np.empty(n + 1, np.uint32)
    size, distance = min(SEARCHES_AT_ONCE, n - first), 0
    for index in range(size):
        frontier[index] = first + index
        seen[first + index] = arrived[first + index] = np.uint64(1) << np.uint64(index)
    while size:
        found, distance = 0, distance + 1
        for node in frontier[:size]:
            for neighbour in graph.neighbours[graph.starts[node] : graph.starts[node + 1]]:
                new = arrived[node] & ~seen[neighbour]
                following[found] = neighbour
                found += (new != 0) & (arriving[neighbour] == 0)
                arriving[neighbour] |= new
        for node in following[:found]:
            seen[node] |= arriving[node]
            arrived[node], arriving[node] = arriving[node], 0
            count = _count_bits(arrived[node])
            others[node] += count
            distances[node] += count * distance
        frontier, following, size = following, frontier, found


@njit(inline="always")
def _count_bits(bits: np.uint64) -> int:
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count


def eigenvector(graph: Adjacency) -> np.ndarray:
    """The adjacency matrix's leading eigenvector, which is 0 outside the component with the largest eigenvalue.

    Where components tie for that, it is the projection of equal scores on their eigenvectors.
    """
    from scipy.sparse import csgraph, csr_array, linalg

    degrees = np.diff(graph.starts)
    matrix = csr_array((np.ones(len(graph.neighbours)), graph.neighbours, graph.starts), shape=(len(degrees),) * 2)
    count, component_of = csgraph.connected_components(matrix, directed=False)
    # A component's eigenvalue is at most its largest degree, which rules most of them out unsolved.
    bounds = np.zeros(count)
    np.maximum.at(bounds, component_of, degrees)
    scores, eigenvalues, largest = np.zeros(len(degrees)), np.zeros(len(degrees)), 0.0
    for component in np.argsort(-bounds):
        if bounds[component] < largest * (1 - TOLERANCE):
            break
        nodes = np.flatnonzero(component_of == component)
        if degrees[nodes].min() == bounds[component]:
            values, vectors = bounds[[component]], np.full((len(nodes), 1), len(nodes) ** -0.5)
        elif len(nodes) <= LARGEST_DENSE:
            values, vectors = np.linalg.eigh(matrix[nodes][:, nodes].toarray())
        else:
            values, vectors = linalg.eigsh(matrix[nodes][:, nodes], k=1, which="LA", v0=np.ones(len(nodes)))
        vector = np.abs(vectors[:, -1])
        scores[nodes], eigenvalues[nodes], largest = vector * vector.sum(), values[-1], max(largest, values[-1])
    scores[eigenvalues < largest * (1 - TOLERANCE)] = 0
    return scores / np.linalg.norm(scores)


CENTRALITIES = {"closeness": closeness, "eigenvector": eigenvector}
