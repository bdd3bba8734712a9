"""Indicators of several variables taken together."""

import numpy as np

from tipwatch.ews.indicator.windows import Indicator, Windows


def _centred(windows: Windows, part: slice) -> np.ndarray:
    """A window's residuals about their means; exactly zero for a variable that does not move in it."""
    raw, residuals = windows.raw[..., part], windows.residuals[..., part]
    moves = (raw != raw[..., :1]).any(axis=-1, keepdims=True)
    return (residuals - residuals.mean(axis=-1, keepdims=True)) * moves


def _largest_eigenvalue(windows: Windows) -> np.ndarray:
    found = []
    for part in windows.slices():
        centred = _centred(windows, part)
        # Both products have the same eigenvalues apart from zeros, so the smaller will do.
        products = centred @ centred.mT if centred.shape[1] <= centred.shape[2] else centred.mT @ centred
        found.append(np.linalg.eigvalsh(products)[:, -1] / (centred.shape[2] - 1))
    return np.column_stack(found)


def _cross_correlation(windows: Windows) -> np.ndarray:
    found = []
    for part in windows.slices():
        centred = _centred(windows, part)
        sizes = np.linalg.norm(centred, axis=-1)
        moving = (sizes > 0).sum(axis=1)
        # The squared length of the sum of the unit vectors is the sum of all correlations, the diagonal included.
        total = (np.where(sizes > 0, 1 / sizes, 0)[:, None] @ centred)[:, 0]
        found.append(((total**2).sum(axis=1) - moving) / (moving * (moving - 1)))
    return np.column_stack(found)


JOINT = {
    "eigenvalue": Indicator(_largest_eigenvalue, unitless=False),
    "cross_correlation": Indicator(_cross_correlation),
}
