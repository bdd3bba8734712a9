"""Kendall's tau-b of a series against time, by counting inversions in a merge sort."""

import numpy as np
from numba import njit, uint64

from tipwatch.core.compiling import compiled

FEWEST_VALUES = 10
BLOCK = 16


@njit(inline="always")
def _coarsen(value: float) -> float:
    """Round to 44 bits (Veltkamp's split), so that values which differ only by rounding error tie."""
    spread = value * 513.0
    return spread - (spread - value)


@compiled
def _sort_blocks(source: np.ndarray, target: np.ndarray) -> int:
    """Sort each block by counting, which has no branch to mispredict, and return the inversions within blocks."""
    inversions = 0
    for start in range(0, len(source), BLOCK):
        block, sorted_block = source[start : start + BLOCK], target[start : start + BLOCK]
        for i in range(len(block)):
            value, smaller, larger_before, equal_before = block[i], 0, 0, 0
            for j in range(len(block)):
                smaller += block[j] < value
                larger_before += (block[j] > value) & (j < i)
                equal_before += (block[j] == value) & (j < i)
            sorted_block[smaller + equal_before] = value
            inversions += larger_before
    return inversions


@compiled
def _merge_runs(source: np.ndarray, target: np.ndarray, width: int) -> int:
    """Merge neighbouring sorted runs of `width` values, and return the inversions between them."""
    inversions, one = uint64(0), uint64(1)
    for start in range(0, len(source), 2 * width):
        # Unsigned positions spare numba's check for negative indices.
        middle, stop = uint64(min(start + width, len(source))), uint64(min(start + 2 * width, len(source)))
        left, right, out = uint64(start), middle, uint64(start)
        while left < middle and right < stop:
            jumps = uint64(source[right] < source[left])
            target[out] = min(source[left], source[right])
            inversions += jumps * (middle - left)
            left, right, out = left + one - jumps, right + jumps, out + one
        for rest in range(left, middle):
            target[out + rest - left] = source[rest]
        for rest in range(right, stop):
            target[rest] = source[rest]
    return int(np.int64(inversions))


@compiled
def kendall_taus(rows: np.ndarray, unitless: bool) -> np.ndarray:
    """Each row's tau-b over its finite values; NaN if they are too few or do not vary.

    Rounding error is relative to the value, or for a `unitless` indicator, which may hover at zero, to one.
    """
    taus = np.full(len(rows), np.nan)
    first, second = np.empty(rows.shape[1]), np.empty(rows.shape[1])
    for row in range(len(rows)):
        n = 0
        for value in rows[row]:
            if np.isfinite(value):
                first[n] = _coarsen(value + 8.0 * unitless)
                n += 1
        if n < FEWEST_VALUES:
            continue
        spare, values = first[:n], second[:n]
        falls, width = _sort_blocks(spare, values), BLOCK
        while width < n:
            falls += _merge_runs(values, spare, width)
            spare, values, width = values, spare, 2 * width
        if values[-1] - values[0] <= 1e-11 * abs(values[0]):
            continue
        ties = run = 0
        for i in range(1, n):
            run = run + 1 if values[i] == values[i - 1] else 0
            ties += run
        pairs = n * (n - 1) // 2
        taus[row] = (pairs - ties - 2 * falls) / np.sqrt(float(pairs) * (pairs - ties))
    return taus
