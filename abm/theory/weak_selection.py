"""Neutral drift and the first order of selection, after Allen et al. (2017)."""

import math
from collections.abc import Hashable, Iterable

import numpy as np

from tipwatch.abm.invasion.dynamics import PAYOFFS, RULES
from tipwatch.abm.invasion.runner import opening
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
    adjacency = np.zeros((source.n, source.n))
    near, far = source.adjacency(0, 0).links().T
    adjacency[near, far] = adjacency[far, near] = 1
    degree = adjacency.sum(axis=1)
    walk = adjacency / degree[:, None]
    play = adjacency if payoff == "accumulated" else walk
    two_steps = walk @ walk
    weighted_times = (degree / degree.sum())[:, None] * coalescence_times(adjacency)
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
    sums = np.add.outer(gaps, gaps)
    sums[0, 0] = np.inf
    lifetimes = 2 / sums

    # `lifetimes` is all but a Cauchy matrix, of numerical rank about 30, which turns an N⁴ sum into that many products.
    strengths, profiles = np.linalg.eigh(lifetimes)
    response = np.zeros((n, n))
    for term in np.flatnonzero(np.abs(strengths) > 1e-14 * np.abs(strengths).max()):
        response += strengths[term] * ((modes * profiles[:, term]) @ modes.T) ** 2
    system = np.block([[response, -stationary[:, None]], [stationary, 0]])
    *sinks, level = np.linalg.solve(system, np.append(np.zeros(n), root @ root))

    coefficients = -lifetimes * ((modes.T * sinks) @ modes)
    coefficients[0, 0] = level
    return modes @ coefficients @ modes.T / np.outer(root, root)
