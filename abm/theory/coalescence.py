"""Random walks back through the ancestry of neutral drift: where one lineage ends up, and how soon two meet."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from tipwatch.core.errors import InputError

# Beyond this, factorising a directed graph's matrix fills it in, and iterating is quicker.
MOST_NODES_TO_FACTORISE = 2000
UNSETTLED = "The theory's equations do not settle on this graph; simulate instead."


def stationary(rates: sparse.csr_array) -> np.ndarray:
    """The long-run distribution of a walk that goes from v to u at `rates[v, u]`."""
    n, leaving = rates.shape[0], rates.sum(axis=1)
    # On an undirected graph the walk is reversible, so each link fixes the ratio between its ends.
    order, parents = csgraph.breadth_first_order(rates, 0)
    children = order[1:]
    if len(order) == n and (back := rates[children, parents[children]]).all():
        found = np.ones(n)
        for child, ratio in zip(children.tolist(), (rates[parents[children], children] / back).tolist(), strict=True):
            found[child] = found[parents[child]] * ratio
        if np.allclose(found @ rates, found * leaving, rtol=1e-10, atol=0):
            return found / found.sum()
    balance = (rates.T - sparse.diags_array(leaving)).tocsr() / leaving.max()
    system, total = sparse.vstack([np.ones((1, n)), balance[1:]], format="csc"), np.eye(1, n)[0]
    if n <= MOST_NODES_TO_FACTORISE:
        return np.maximum(linalg.spsolve(system, total), 0)
    found, failed = linalg.lgmres(system, total, x0=np.full(n, 1 / n), rtol=1e-13)
    if failed:
        raise InputError(UNSETTLED)
    return np.maximum(found, 0)


def pair_sums(walk: sparse.csr_array, gains: np.ndarray, *, tolerance: float) -> np.ndarray:
    """What two walkers from i and j gather until they meet, if each move earns the symmetric `gains` of their places.

    This solves x_ij = gains_ij + ½ Σ_l (p_il x_lj + p_jl x_il) with x_ii = 0 by iterating, for any walk.
    """
    n = len(gains)

    def apart(square: np.ndarray) -> np.ndarray:
        np.fill_diagonal(square, 0)
        return square.ravel()

    def left_side(flat: np.ndarray) -> np.ndarray:
        moved = walk @ flat.reshape(n, n)
        return flat - apart(moved + moved.T) / 2

    system = linalg.LinearOperator((n * n, n * n), left_side, dtype=float)
    wanted, found = apart(gains.copy()), np.zeros(n * n)
    # BiCGSTAB's own residual drifts, and it can break down. Starting again from where it stopped mends both.
    for _ in range(4):
        found = linalg.bicgstab(system, wanted, found, rtol=tolerance, maxiter=max(1000, 10 * n))[0]
        if np.linalg.norm(left_side(found) - wanted) <= 10 * tolerance * np.linalg.norm(wanted):
            return found.reshape(n, n)
    raise InputError(UNSETTLED)


def coalescence_times(adjacency: np.ndarray) -> np.ndarray:
    """Solve τ_ij = 1 + ½ Σ_l (p_il τ_lj + p_jl τ_il) off the diagonal, with τ_ii = 0, for undirected weights.

    These are N² equations, but they decouple in the walk's eigenbasis once one knows the N terms by which the diagonal
    breaks them. Those terms solve one N × N system.
    """
    root = np.sqrt(adjacency.sum(axis=1))
    n, shares = len(root), root**2 / (root @ root)
    gaps, modes = np.linalg.eigh(np.eye(n) - adjacency / np.outer(root, root))
    # The stationary mode does not decay; its pair's coefficient is the one further unknown, `level`.
    gaps[0] = 0
    system = np.zeros((n + 1, n + 1))
    system[:n, n], system[n, :n] = -shares, shares
    system[:n, :n] = 2 * np.outer(modes[:, 0], modes[:, 0]) * _weighted_modes(modes, np.append(0, 2 / gaps[1:]))
    for profile in _cauchy_factors(gaps[1:]):
        system[:n, :n] += _weighted_modes(modes, np.append(0, profile)) ** 2
    *sinks, level = np.linalg.solve(system, np.append(np.zeros(n), root @ root))

    with np.errstate(divide="ignore", invalid="ignore"):
        coefficients = (modes.T * sinks) @ modes * -2 / np.add.outer(gaps, gaps)
    coefficients[0, 0] = level
    return modes @ coefficients @ modes.T / np.outer(root, root)


def _cauchy_factors(gaps: np.ndarray) -> Iterator[np.ndarray]:
    """Vectors whose outer squares add up to 2 / (gap_a + gap_b), the lifetime of a pair of modes, to twelve digits.

    A few dozen suffice, which turns an N⁴ sum into that many matrix products. This is Cholesky's method with pivoting:
    what remains after each step is the same matrix, times `left_a · left_b`.
    """
    left = np.ones(len(gaps))
    while np.abs(left).max() > 1e-6:
        pivot = gaps[np.abs(left).argmax()]
        yield left * 2 * np.sqrt(pivot) / (gaps + pivot)
        left = left * (gaps - pivot) / (gaps + pivot)


def _weighted_modes(modes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """modes · diag(weights) · modesᵀ. With no weight below 0 it is a symmetric product, at half the cost."""
    scaled = modes * np.sqrt(weights - weights.min())
    product = scaled @ scaled.T
    product[np.diag_indices(len(modes))] += weights.min()
    return product
