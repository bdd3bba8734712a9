"""Drift without selection: whose strategy ends up everywhere."""

from collections.abc import Hashable, Iterable

import numpy as np
from scipy import sparse

from tipwatch.abm.evolution.dynamics import Dynamics
from tipwatch.abm.evolution.rule import Rule
from tipwatch.abm.evolution.runner import opening
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.transitions import switching_chances
from tipwatch.abm.networks import Network, Source, one_graph
from tipwatch.abm.theory.coalescence import stationary
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import generator

MOST_NODES_TO_PROBE = 2000


def neutral_probability(
    graph: Network,
    *,
    defector_fraction: float | None = None,
    defectors: Iterable[Hashable] | None = None,
    cooperators: Iterable[Hashable] | None = None,
    rule: str | Rule = "death_birth",
    weight: str | None = "weight",
) -> float:
    """The chance that the defectors take over without selection: their share of the reproductive value.

    On an undirected graph, a node whose links weigh k in all has the value k under death-birth and Fermi, and 1/k
    under birth-death. Under imitation it has k + 1. A rule of your own must be a voter model when `selection` is 0.
    """
    source, dynamics = one_graph(graph, weight=weight), Dynamics(rule=rule)
    start = opening(source, defector_fraction, defectors, cooperators)
    if (values := reproductive_values(source, dynamics)) is None:
        raise InputError(
            f"The rule {dynamics.rule.name} is not known to copy at random without selection; "
            "use abm.fixation_probability instead."
        )
    return float(values[start.nodes].sum() + start.drawn / source.n)


def reproductive_values(source: Source, dynamics: Dynamics) -> np.ndarray | None:
    """Each node's chance of becoming everyone's ancestor without selection, or None if the rule has no such limit."""
    rule, incoming = dynamics.rule, sparse.csr_array(source.matrix().T)
    if rule.own_weight is None:
        copying = _probe(source, Dynamics(rule=rule, selection=0))
    elif rule.by_fitness:
        copying = incoming @ sparse.diags_array(_inverse(incoming.sum(axis=0)))
    else:
        copying = sparse.diags_array(_inverse(incoming.sum(axis=1) + rule.own_weight)) @ incoming
    return None if copying is None else stationary(sparse.csr_array(copying))


def _inverse(totals: np.ndarray) -> np.ndarray:
    return np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)


def _probe(source: Source, neutral: Dynamics) -> np.ndarray | None:
    """[v, u]: how often v copies a lone u, if that also explains what the rule does in other states."""
    if source.n > MOST_NODES_TO_PROBE:
        return None
    setting = Setting(source, neutral)
    states = generator(0).integers(2, size=(16, source.n))
    try:
        copying = switching_chances(setting, np.eye(source.n, dtype=np.int16))[:, :, 1].T
        found = switching_chances(setting, states).sum(axis=2)
    except InputError:
        return None
    expected = np.where(states, (1 - states) @ copying.T, states @ copying.T)
    is_voter = found.any() and np.allclose(found, expected, rtol=1e-9, atol=1e-15)
    return copying if is_voter else None
