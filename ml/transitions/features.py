"""What the network sees: indicators at several time scales, in windows laid out in relative time.

Every series gives an array of the same shape, so nothing is padded. The array does not change when the series is
shifted, rescaled or turned upside down.
"""

import numpy as np
from numba import njit

SHORTEST, LONGEST = 60, 4096

# A view averages the series over so many points, then takes out a straight line fitted locally over twice so many
# averages. No view reaches past an eighth of the record, which is thus the first view's reach.
STRIDES = (1, 1, 2, 4, 8, 16, 32)
REACHES = (LONGEST, 8, 16, 16, 16, 16, 16)
FEWEST_AVERAGES = 20

LAGS = 4
INDICATORS = ("log_variance", "flatness", "skew", "log_innovation", *(f"partial_ac{lag + 1}" for lag in range(LAGS)))

BLOCKS = 20
_MIDDLES = (np.arange(BLOCKS) + 0.5) / BLOCKS
# The weight of each block in each window: the whole record, a falling and a rising ramp, and the two last parts.
WINDOWS = np.array([np.ones(BLOCKS), 1 - _MIDDLES, _MIDDLES, _MIDDLES > 0.75, _MIDDLES > 0.9])
CONTEXT = ("present", "log_length", "missing", "ties")
SHAPE = (len(STRIDES), len(WINDOWS) * len(INDICATORS) + len(CONTEXT))

TINY = 1e-24


def describe(values: np.ndarray) -> np.ndarray:
    """The features (view, feature) of evenly spaced values, with NaN for gaps.

    A view holds each of INDICATORS for the whole record, their departures from that in the other WINDOWS, and CONTEXT.
    """
    values = thinned(values)
    values = values / (np.nanmax(np.abs(values)) or 1.0)
    values = values - np.nanmean(values)
    return _describe(values / (np.nanmax(np.abs(values)) or 1.0))


def thinned(values: np.ndarray) -> np.ndarray:
    """At most LONGEST values, ending with the last. The step is odd, since an even one would hide an alternation."""
    step = -(-len(values) // LONGEST) | 1
    return values[(len(values) - 1) % step :: step]


@njit(cache=True, nogil=True)
def _describe(values: np.ndarray) -> np.ndarray:
    features = np.zeros(SHAPE, np.float32)
    missing, ties = np.isnan(values).mean(), (values[1:] == values[:-1]).mean()
    values = _without_spikes(_without_spikes(values))
    upright, unit = 1.0, 0.0
    for view in range(len(STRIDES)):
        count = len(values) // STRIDES[view]
        if count < FEWEST_AVERAGES:
            break
        averages = _averaged(values, STRIDES[view])
        table = _indicators(averages - _local_line(averages, min(REACHES[view], max(count // 8, 5))))
        if view == 0:
            upright, unit = np.copysign(1.0, table[0, 2]), table[0, 0]
        table[:, 2] *= upright
        table[:, 3] -= table[0, 0]
        table[:, 0] -= unit
        # Departures are less noisy in a longer record, and so count for more.
        table[1:] = (table[1:] - table[0]) * (count / 256) ** 0.25
        features[view, : table.size] = np.arcsinh(table.ravel())
        features[view, table.size :] = np.array([1.0, np.log(count / FEWEST_AVERAGES), missing, ties])
    return features


@njit(cache=True, nogil=True)
def _indicators(residuals: np.ndarray) -> np.ndarray:
    """The table (window, indicator). Partial autocorrelations are Burg's, with earlier lags removed record-wide."""
    table = np.empty((len(WINDOWS), len(INDICATORS)))
    variance = _window_means(residuals**2) + TINY
    table[:, 0] = np.log(variance)
    table[:, 1] = np.log(_window_means(np.abs(residuals)) ** 2 + TINY) - table[:, 0]
    table[:, 2] = _window_means(residuals**3) / variance**1.5
    forward, backward = residuals, residuals
    for lag in range(LAGS):
        forward, backward = forward[1:], backward[:-1]
        partial = 2 * _window_means(forward * backward) / (_window_means(forward**2 + backward**2) + TINY)
        table[:, 4 + lag] = np.arctanh(0.9995 * partial)
        forward, backward = forward - partial[0] * backward, backward - partial[0] * forward
    table[:, 3] = np.log(_window_means(forward**2) + 1e-6 * variance)
    return table


@njit(cache=True, nogil=True)
def _window_means(terms: np.ndarray) -> np.ndarray:
    """The mean in each window, given one more term at the record's mean so that an empty window shows no change."""
    totals, counts = np.zeros(len(WINDOWS)), np.zeros(len(WINDOWS))
    for block in range(BLOCKS):
        total, count = 0.0, 0
        for term in terms[block * len(terms) // BLOCKS : (block + 1) * len(terms) // BLOCKS]:
            if not np.isnan(term):
                total, count = total + term, count + 1
        for window in range(len(WINDOWS)):
            totals[window] += WINDOWS[window, block] * total
            counts[window] += WINDOWS[window, block] * count
    return (totals + totals[0] / max(counts[0], 1.0)) / (counts + 1)


@njit(cache=True, nogil=True)
def _averaged(values: np.ndarray, stride: int) -> np.ndarray:
    """Means of `stride` values at a time, the last of which ends with the series."""
    averages = np.empty(len(values) // stride)
    for index in range(len(averages)):
        start = len(values) % stride + index * stride
        averages[index] = np.nanmean(values[start : start + stride])
    return averages


@njit(cache=True, nogil=True)
def _without_spikes(values: np.ndarray) -> np.ndarray:
    """Values pulled in to about 3.5 local standard deviations from the local trend."""
    trend = _local_line(values, 16)
    sums = _running_sums(np.abs(values - trend))
    kept = values.copy()
    for index in range(len(values)):
        start, stop = max(0, index - 25), min(len(values), index + 26)
        limit = 4.5 * (sums[stop, 3] - sums[start, 3]) / max(sums[stop, 0] - sums[start, 0], 1.0)
        if abs(values[index] - trend[index]) > limit:
            kept[index] = trend[index] + np.copysign(limit, values[index] - trend[index])
    return kept


@njit(cache=True, nogil=True)
def _local_line(values: np.ndarray, reach: int) -> np.ndarray:
    """At each point, the least-squares line through the 2·reach + 1 points around it, gaps left out."""
    sums = _running_sums(values)
    trend = np.full(len(values), np.nan)
    for index in range(len(values)):
        start = max(0, min(index - reach, len(values) - 2 * reach - 1))
        stop = min(len(values), start + 2 * reach + 1)
        count = sums[stop, 0] - sums[start, 0]
        if count >= 3:
            time, level = (sums[stop, 1] - sums[start, 1]) / count, (sums[stop, 3] - sums[start, 3]) / count
            spread = (sums[stop, 2] - sums[start, 2]) / count - time**2
            slope = ((sums[stop, 4] - sums[start, 4]) / count - time * level) / spread
            trend[index] = level + slope * (index - time)
    return trend


@njit(cache=True, nogil=True)
def _running_sums(values: np.ndarray) -> np.ndarray:
    """Sums of 1, t, t², x and t·x over the values observed before each index."""
    sums = np.zeros((len(values) + 1, 5))
    for index, value in enumerate(values):
        time = float(index)
        terms = (0.0, 0.0, 0.0, 0.0, 0.0) if np.isnan(value) else (1.0, time, time * time, value, time * value)
        for column in range(5):
            sums[index + 1, column] = sums[index, column] + terms[column]
    return sums
