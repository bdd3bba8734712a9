"""Patches: connected sets of occupied nodes. Their sizes shift as a spatial system nears a transition."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tipwatch.core.compiling import compiled
from tipwatch.ews.indicator.windows import EITHER, Indicator, Windows


def sizes_by_root(adjacency: Any, occupied: np.ndarray) -> np.ndarray:
    """For `occupied` (snapshot, node), each patch's size at one of its nodes, and 0 at every other node."""
    ends = np.array((adjacency + adjacency.T).nonzero(), np.int64)
    return _join(np.ascontiguousarray(occupied), np.ascontiguousarray(ends[:, np.less(*ends)]))


def patch_indicators(adjacency: Any) -> dict[str, Indicator]:
    """Either way can be a warning: patches of cooperators shrink, and those of defectors grow."""

    def of_sizes(statistic: Callable[[np.ndarray], np.ndarray]) -> Indicator:
        def compute(windows: Windows) -> np.ndarray:
            # Above the mean of the whole record, so that in a record of 0 and 1 the patches are those of the 1s.
            occupied = (series.mean() < series[:, windows.kept].T for series in windows.residuals)
            return np.array([statistic(sizes_by_root(adjacency, snapshots)) for snapshots in occupied], float)

        return Indicator(compute, direction=EITHER, unitless=False)

    return {
        "largest_patch": of_sizes(lambda sizes: sizes.max(axis=1)),
        "mean_patch": of_sizes(lambda sizes: sizes.sum(axis=1) / np.count_nonzero(sizes, axis=1)),
        "patch_count": of_sizes(lambda sizes: np.count_nonzero(sizes, axis=1)),
    }


@compiled
def _join(occupied: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Union-find, with the smaller patch joining the larger, which keeps the way to a root short."""
    sizes, parents = np.empty(occupied.shape, np.int32), np.empty(occupied.shape[1], np.int64)
    for snapshot in range(len(occupied)):
        size, present = sizes[snapshot], occupied[snapshot]
        for node in range(len(parents)):
            parents[node], size[node] = node, present[node]
        for link in range(ends.shape[1]):
            one, other = ends[0, link], ends[1, link]
            if present[one] and present[other]:
                while parents[one] != one:
                    one = parents[one]
                while parents[other] != other:
                    other = parents[other]
                if one != other:
                    large, small = (one, other) if size[one] >= size[other] else (other, one)
                    parents[small], size[large], size[small] = large, size[large] + size[small], 0
    return sizes
