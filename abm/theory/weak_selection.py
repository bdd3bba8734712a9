"""The first order of selection, after Allen et al. (2017)."""

import math

import numpy as np
from scipy import sparse

from tipwatch.abm.evolution.dynamics import PAYOFFS
from tipwatch.abm.networks import Network, one_graph
from tipwatch.abm.theory.coalescence import coalescence_times, pair_sums, stationary
from tipwatch.core import checks
from tipwatch.core.errors import InputError

MOST_NODES, MOST_DIRECTED_NODES = 5000, 1000


def critical_ratio(graph: Network, *, payoff: str = "accumulated", weight: str | None = "weight") -> float:
    """(b/c)*: under death-birth and weak selection, the donation game favours cooperation when b/c exceeds it.

    A negative or infinite ratio means that no benefit is enough. Weights count unless `weight` is None. The graph may
    have up to 5,000 nodes, or 1,000 if it is directed.
    """
    benefit, cost = _selection_coefficients(graph, payoff, weight)
    return cost / benefit if benefit else math.inf


def structure_coefficient(graph: Network, *, payoff: str = "accumulated", weight: str | None = "weight") -> float:
    """σ: under death-birth and weak selection, cooperation is favoured over defection when σR + S > T + σP."""
    benefit, cost = _selection_coefficients(graph, payoff, weight)
    if not (benefit or cost):
        raise InputError(
            "No ancestor on this graph competes with another, so payoffs do not matter and σ is undefined."
        )
    return (cost + benefit) / (cost - benefit) if cost != benefit else math.inf


def _selection_coefficients(graph: Network, payoff: str, weight: str | None) -> tuple[float, float]:
    """B and C, with which one uniformly placed cooperator takes over with probability 1/N + w(bB − cC)/(2N)."""
    checks.choice("payoff", payoff, PAYOFFS)
    source = one_graph(graph, weight=weight)
    n, most = source.n, MOST_DIRECTED_NODES if source.directed else MOST_NODES
    if not 3 <= n <= most:
        raise InputError(f"The graph has {n:,} nodes; this theory takes 3 to {most:,}, so simulate instead.")
    size = (160 if source.directed else 64) * n**2
    checks.fits_in_memory(f"The theory of {n:,} nodes", size, cure="simulate instead")
    incoming = source.matrix().T.toarray()
    strength = incoming.sum(axis=1, keepdims=True)
    shares = np.divide(incoming, strength, out=np.zeros((n, n)), where=strength > 0)
    play = incoming if payoff == "accumulated" else shares
    # The lineage of a node at which no arc points stays where it is.
    walk = sparse.csr_array(shares) + sparse.diags_array(1.0 * (strength.ravel() == 0))
    times = pair_sums(walk, np.ones((n, n)), tolerance=1e-10) if source.directed else coalescence_times(incoming)
    values = stationary(walk)
    # How much is at stake in contests between each two nodes. On an undirected graph this is π_i (p²)_ij.
    rivalry = (walk.T @ sparse.diags_array(values) @ walk).toarray()
    partners = values @ (play * times).sum(axis=1)
    benefit = (rivalry @ play * times).sum() - partners
    cost = (rivalry * times).sum(axis=0) @ play.sum(axis=1)
    benefit, cost = (float(term) if abs(term) > 1e-9 * partners else 0.0 for term in (benefit, cost))
    return benefit, cost
