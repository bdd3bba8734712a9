"""Indicators of a snapshot of values on the nodes of a graph."""

from typing import Any

import numpy as np

from tipwatch.ews.indicator.windows import Indicator, Windows


def _deviations(windows: Windows) -> np.ndarray:
    snapshots = windows.residuals[..., windows.kept]
    shifted = snapshots - snapshots[:, :1]
    return shifted - shifted.mean(axis=1, keepdims=True)


def moran(adjacency: Any, windows: Windows) -> np.ndarray:
    """Moran's I of each snapshot."""
    deviations = _deviations(windows)
    alike = np.array([(snapshots * (adjacency @ snapshots)).sum(axis=0) for snapshots in deviations])
    return adjacency.shape[0] / adjacency.nnz * alike / (deviations**2).sum(axis=1)


SPATIAL_VARIANCE = Indicator(lambda windows: _deviations(windows).var(axis=1, ddof=1), unitless=False)
