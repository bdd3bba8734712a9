"""P-values of trends, from their rank among the trends of surrogates."""

import numpy as np

from tipwatch.ews.indicator.windows import EITHER

FEWEST_SURROGATES = 20


def p_values(taus: np.ndarray, null_taus: np.ndarray, directions: list[int]) -> tuple[np.ndarray, float]:
    """Each indicator's p-value in its direction, and one p-value for them all.

    The combined statistic is the harmonic mean of the p-values, which one strong trend or several fair ones make small.
    Each surrogate is scored in the same way, so the test allows for the number of indicators and their dependence.
    """
    pooled = np.vstack([taus, null_taus])
    shares = np.full(pooled.shape, np.nan)
    for column, direction in enumerate(directions):
        strength = np.abs(pooled[:, column]) if direction == EITHER else direction * pooled[:, column]
        defined = ~np.isnan(strength)
        if defined[0] and defined.mean() > 0.5:
            shares[defined, column] = _share_at_least(strength[defined])
    tested = ~np.isnan(shares[0])
    if not tested.any():
        return shares[0], np.nan
    # A surrogate with no trend to rank counts as an ordinary one.
    scores = (1 / np.nan_to_num(shares[:, tested], nan=0.5)).sum(axis=1)
    return shares[0], float(_share_at_least(scores)[0])


def _share_at_least(values: np.ndarray) -> np.ndarray:
    return (len(values) - np.searchsorted(np.sort(values), values - 1e-12)) / len(values)
