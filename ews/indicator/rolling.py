"""Moments over sliding windows, in linear time and without ever subtracting a point that leaves the window.

Every `window`-th point is a pivot, and each window holds exactly one. A window's sums are those from its start up to
the pivot plus those from the pivot to its end, all of deviations from the pivot's value. So a large mean cancels
exactly, a spike leaves no trace in windows that do not hold it, and a constant window gives exactly zero.
"""

import numpy as np
from numba import njit

from tipwatch.core.compiling import compiled

type Sums = tuple[float, float, float, float, float, float, float]
NOTHING = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@njit(inline="always")
def _add(sums: Sums, a: float, b: float) -> Sums:
    """The sums of a, a², a³, a⁴, b, b² and ab, with one more point."""
    aa = a * a
    return sums[0] + a, sums[1] + aa, sums[2] + aa * a, sums[3] + aa * aa, sums[4] + b, sums[5] + b * b, sums[6] + a * b


@compiled
def _fill_sums(a: np.ndarray, b: np.ndarray, window: int, expanding: bool, table: np.ndarray) -> None:
    """Row i of `table` gets the sums over window i."""
    for pivot in range(window - 1, window if expanding else len(a), window):
        sums, a_pivot, b_pivot = NOTHING, a[pivot], b[pivot]
        for start in range(pivot, pivot - window, -1):
            sums = _add(sums, a[start] - a_pivot, b[start] - b_pivot)
            if start < len(table):
                for term in range(7):
                    table[start, term] = sums[term]
        if expanding:
            table[1:] = 0.0
        else:
            sums = NOTHING
        for end in range(pivot + 1, len(a) if expanding else min(len(a), pivot + window)):
            sums = _add(sums, a[end] - a_pivot, b[end] - b_pivot)
            for term in range(7):
                table[end - window + 1, term] += sums[term]


@compiled(error_model="numpy")
def moments(rows: np.ndarray, window: int, expanding: bool) -> np.ndarray:
    """Mean, variance (ddof 1), and bias-corrected skew and excess kurtosis, as (moment, row, window)."""
    count = rows.shape[1] - window + 1
    result, table = np.empty((4, len(rows), count)), np.empty((count, 7))
    for row in range(len(rows)):
        _fill_sums(rows[row], rows[row], window, expanding, table)
        pivot = window - 1
        for i in range(count):
            if i > pivot and not expanding:
                pivot += window
            n = float(window + i if expanding else window)
            mean, s2, s3, s4 = table[i, 0] / n, table[i, 1] / n, table[i, 2] / n, table[i, 3] / n
            m2 = max(s2 - mean * mean, 0.0)
            m3 = s3 - mean * (3 * s2 - 2 * mean * mean)
            m4 = s4 - mean * (4 * s3 - mean * (6 * s2 - 3 * mean * mean))
            result[0, row, i] = rows[row, pivot] + mean
            result[1, row, i] = m2 * n / (n - 1)
            result[2, row, i] = m3 * np.sqrt(n * (n - 1) / m2) / (m2 * (n - 2))
            result[3, row, i] = ((n + 1) * m4 / (m2 * m2) - 3 * (n - 1)) * (n - 1) / ((n - 2) * (n - 3))
    return result


@compiled(error_model="numpy")
def scatter(a: np.ndarray, b: np.ndarray, window: int, expanding: bool) -> np.ndarray:
    """The sums of a², b² and ab about the window's means, as (sum, row, window)."""
    count = a.shape[1] - window + 1
    result, table = np.empty((3, len(a), count)), np.empty((count, 7))
    for row in range(len(a)):
        _fill_sums(a[row], b[row], window, expanding, table)
        for i in range(count):
            n = window + i if expanding else window
            a_mean, b_mean = table[i, 0] / n, table[i, 4] / n
            result[0, row, i] = max(table[i, 1] - a_mean * table[i, 0], 0.0)
            result[1, row, i] = max(table[i, 5] - b_mean * table[i, 4], 0.0)
            result[2, row, i] = table[i, 6] - a_mean * table[i, 4]
    return result


@compiled
def mean_over_segments(per_start: np.ndarray, length: int, hop: int, window: int, expanding: bool) -> np.ndarray:
    """For each window, the mean over the segments of `length` points that start every `hop` points from its start.

    `per_start[i]` holds the values of the segment that starts at point i.
    """
    count, segments = len(per_start) + length - window, (window - length) // hop + 1
    result = np.empty((count, per_start.shape[1]))
    for column in range(per_start.shape[1]):
        for phase in range(1 if expanding else min(hop, count)):
            values = per_start[phase::hop, column]
            if expanding:
                totals = np.cumsum(values)
                for i in range(count):
                    last = (window + i - length) // hop
                    result[i, column] = totals[last] / (last + 1)
                continue
            means = result[phase::hop, column]
            values = values[: len(means) + segments - 1]
            for pivot in range(segments - 1, len(values), segments):
                total = 0.0
                for start in range(pivot, pivot - segments, -1):
                    total += values[start]
                    if start < len(means):
                        means[start] = total / segments
                total = 0.0
                for end in range(pivot + 1, min(len(values), pivot + segments)):
                    total += values[end]
                    means[end - segments + 1] += total / segments
    return result
