"""Neutral drift and the first order of selection, after Allen et al. (2017)."""

import math
from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from tipwatch.abm.evolution.dynamics import PAYOFFS
from tipwatch.abm.evolution.rules import RULES
from tipwatch.abm.evolution.runner import opening
from tipwatch.abm.networks import Network, one_graph
from tipwatch.core import checks
from tipwatch.core.errors import InputError

MOST_NODES = 5000


def neutral_probability(
    graph: Network,
    *,
    defector_fraction: float | None = None,
    defectors: Iterable[Hashable] | None = None,
    rule: str = "death_birth",
) -> float:
    """The chance that the defectors take over without selection: their share of the reproductive value.

    A node of degree k has the value k under death-birth and Fermi, k + 1 under imitation, and 1/k under birth-death.
    """
    checks.choice("rule", rule, RULES)
    source = one_graph(graph)
    start, degree = opening(source, defector_fraction, defectors), np.diff(source.adjacency(0, 0).starts)
    value = {"imitation": degree + 1, "birth_death": 1 / degree}.get(rule, degree)
    return float(value[start.nodes].sum() / value.sum() + start.drawn / source.n)


def critical_ratio(graph: Network, *, payoff: str = "accumulated") -> float:
    """(b/c)*: under death-birth and weak selection, the donation game favours cooperation when b/c exceeds it.

    A negative or infinite ratio means that no benefit is enough. The graph may have up to 5,000 nodes.
    """
    benefit, cost = _selection_coefficients(graph, payoff)
    return cost / benefit if abs(benefit) > 1e-9 * abs(cost) else math.inf


def structure_coefficient(graph: Network, *, payoff: str = "accumulated") -> float:
    """σ: under death-birth and weak selection, cooperation is favoured over defection when σR + S > T + σP."""
    benefit, cost = _selection_coefficients(graph, payoff)
    return (cost + benefit) / (cost - benefit)


def _selection_coefficients(graph: Network, payoff: str) -> tuple[float, float]:
    """B and C, with which one uniformly placed cooperator takes over with probability 1/N + w(bB − cC)/(2N)."""
    checks.choice("payoff", payoff, PAYOFFS)
    source = one_graph(graph)
    if not 3 <= source.n <= MOST_NODES:
        raise InputError(
            f"The graph has {source.n:,} nodes; this theory takes 3 to {MOST_NODES:,}, so simulate instead."
        )
    checks.fits_in_memory(f"The theory of {source.n:,} nodes", 64 * source.n**2, cure="simulate instead")
    adjacency = np.zeros((source.n, source.n))
    near, far = source.adjacency(0, 0).links().T
    adjacency[near, far] = adjacency[far, near] = 1
    degree = adjacency.sum(axis=1)
    weighted_times = coalescence_times(adjacency) * (degree / degree.sum())[:, None]
    walk = adjacency / degree[:, None]
    play = adjacency if payoff == "accumulated" else walk
    two_steps = walk @ walk
    benefit = (weighted_times * (two_steps @ play - play)).sum()
    cost = (weighted_times * two_steps * play.sum(axis=1)).sum()
    return float(benefit), float(cost)


def coalescence_times(adjacency: np.ndarray) -> np.ndarray:
    """Solve τ_ij = 1 + ½ Σ_l (p_il τ_lj + p_jl τ_il) off the diagonal, with τ_ii = 0.

    These are N² equations, but they decouple in the walk's eigenbasis once one knows the N terms by which the diagonal
    breaks them. Those terms solve one N × N system.
    """
    root = np.sqrt(adjacency.sum(axis=1))
    n, stationary = len(root), root**2 / (root @ root)
    gaps, modes = np.linalg.eigh(np.eye(n) - adjacency / np.outer(root, root))
    # The stationary mode does not decay; its pair's coefficient is the one further unknown, `level`.
    gaps[0] = 0
    system = np.zeros((n + 1, n + 1))
    system[:n, n], system[n, :n] = -stationary, stationary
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
