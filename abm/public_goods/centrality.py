"""The central and the peripheral half of a network."""

import numpy as np
from numba import njit

from tipwatch.abm.networks import Adjacency

# Scores that differ by less than this share of the largest count as equal: rounding must not rank them.
TOLERANCE = 1e-9
LARGEST_DENSE = 100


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


@njit(cache=True, nogil=True)
def closeness(graph: Adjacency) -> np.ndarray:
    """One over the mean distance to the nodes within reach, times the share of nodes within reach."""
    n = len(graph.starts) - 1
    scores, distance, queue = np.zeros(n), np.empty(n, np.int32), np.empty(n, np.int32)
    for source in range(n):
        distance[:] = -1
        distance[source], queue[0] = 0, source
        visited, reached, total = 0, 1, 0
        while visited < reached:
            node = queue[visited]
            visited += 1
            total += distance[node]
            for slot in range(graph.starts[node], graph.starts[node + 1]):
                neighbour = graph.neighbours[slot]
                if distance[neighbour] < 0:
                    distance[neighbour], queue[reached] = distance[node] + 1, neighbour
                    reached += 1
        if total:
            scores[source] = (reached - 1) / total * (reached - 1) / (n - 1)
    return scores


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
