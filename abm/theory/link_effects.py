"""What cutting or adding each link would do to selection for defectors, to first order in the link and in selection."""

import numpy as np
from scipy import sparse

from tipwatch.abm.theory.coalescence import coalescence_times, pair_sums


def link_effects(
    weights: np.ndarray, change: np.ndarray, *, benefit: float, cost: float, averaged: bool
) -> list[np.ndarray]:
    """(node, node): the rise in cC − bB (see weak_selection.py) if that one link's weight moved by its `change`.

    This is the gradient, taken backwards through the formulas, so all pairs together cost two solves. `weights` is
    symmetric. The first result is for death-birth. In the second a node competes with its neighbours, as under the
    Fermi rule, and not with theirs.
    """
    strength = weights.sum(axis=1)
    values, walk = strength / strength.sum(), weights / strength[:, None]
    play, flow = walk if averaged else weights, values[:, None] * walk
    times, pairs = coalescence_times(weights), np.outer(values, values)
    # Dividing by the strength after the change makes the walk's own change exact.
    after = np.maximum(strength[:, None] + change, 1e-9 * strength[:, None])

    def effects(pairwise: bool) -> np.ndarray:
        rivalry = flow if pairwise else walk.T @ flow
        # Each by_x is the derivative of cC − bB by x.
        by_times = cost * rivalry * play.sum(axis=1) - benefit * (rivalry @ play - values[:, None] * play)
        by_rivalry = cost * times * play.sum(axis=1) - benefit * times @ play.T
        by_play = cost * (rivalry * times).sum(axis=0)[:, None]
        by_play = by_play - benefit * (rivalry.T @ times - values[:, None] * times)
        by_flow = by_rivalry if pairwise else walk @ by_rivalry
        by_values = (by_flow * walk).sum(axis=1) + benefit * (play * times).sum(axis=1)
        visits = pairs * pair_sums(sparse.csr_array(walk), (by_times + by_times.T) / 2 / pairs, tolerance=1e-5)
        by_walk = visits @ times + values[:, None] * by_flow
        by_walk += (0 if pairwise else flow @ by_rivalry.T) + (by_play if averaged else 0)
        by_weights = (by_walk - (by_walk * walk).sum(axis=1, keepdims=True)) / after + (0 if averaged else by_play)
        by_weights += (by_values - by_values @ values)[:, None] / strength.sum()
        return (by_weights + by_weights.T) * change

    return [effects(pairwise=False), effects(pairwise=True)]
