"""What the network sees: indicators at several time scales, in windows laid out in relative time.

Every series gives an array of the same shape, so nothing is padded. The array does not change when the series is
shifted, rescaled or turned upside down.
"""

import math

import numpy as np

from tipwatch.core.compiling import compiled

SHORTEST, LONGEST = 60, 4096

# A view averages the series over so many points, then takes out a straight line fitted locally over twice so many
# averages. No view reaches past an eighth of the record, which is thus the first view's reach.
STRIDES = (1, 1, 2, 4, 8, 16, 32)
REACHES = (LONGEST, 8, 16, 16, 16, 16, 16)
FEWEST_AVERAGES = 20

LAGS = 4
INDICATORS = (
    *("level", "log_variance", "flatness", "skew", "log_innovation", "innovation_flatness", "robust_ac1", "robust_ac2"),
    *(f"partial_ac{lag + 1}" for lag in range(LAGS)),
)
LEVEL, VARIANCE, FLATNESS, SKEW, INNOVATION, INNOVATION_FLATNESS, ROBUST_AC1, _, PARTIAL_AC1 = range(9)
# How far these stray from a straight course tells a steady drift from bursts.
WATCHED = (VARIANCE, INNOVATION, PARTIAL_AC1, PARTIAL_AC1 + 1)

BLOCKS, TENTHS = 20, 10
_MIDDLES = (np.arange(BLOCKS) + 0.5) / BLOCKS
# The weight of each block in each window: the whole record, a falling and a rising ramp, and the two last parts.
WINDOWS = np.array([np.ones(BLOCKS), 1 - _MIDDLES, _MIDDLES, _MIDDLES > 0.75, _MIDDLES > 0.9])
WHOLE, FALLING, RISING = range(3)
_SPANS = np.vstack([WINDOWS, np.eye(TENTHS).repeat(BLOCKS // TENTHS, axis=1)])
CONTEXT = ("present", "log_length", "missing", "ties")
SHAPE = (len(STRIDES), len(WINDOWS) * len(INDICATORS) + len(WATCHED) + len(CONTEXT))

TINY = 1e-24


def describe(values: np.ndarray) -> np.ndarray:
    """The features (view, feature) of evenly spaced values, with NaN for gaps.

    A view holds each of INDICATORS for the whole record, their departures from that in the other WINDOWS, the scatter
    of the WATCHED ones, and CONTEXT. The whole record's level is the log of its spread, trend included.
    """
    values = thinned(values)
    values = values / (np.nanmax(np.abs(values)) or 1.0)
    values = values - np.nanmean(values)
    with np.errstate(invalid="ignore"):  # an average over a gap is a gap
        return _describe(values / (np.nanmax(np.abs(values)) or 1.0))


def thinned(values: np.ndarray) -> np.ndarray:
    """At most LONGEST values, ending with the last. The step is odd, since an even one would hide an alternation."""
    step = -(-len(values) // LONGEST) | 1
    return values[(len(values) - 1) % step :: step]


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
        table = _indicators(averages, min(REACHES[view], max(count // 8, 5)))
        if view == 0:
            upright, unit = np.copysign(1.0, table[RISING, LEVEL] - table[FALLING, LEVEL]), table[WHOLE, VARIANCE]
        table[:, LEVEL] *= upright
        table[:, SKEW] *= upright
        table[:, INNOVATION] -= table[WHOLE, VARIANCE]
        spread = np.log(np.nanvar(averages) + TINY) - table[WHOLE, VARIANCE]
        table[:, VARIANCE] -= unit
        # Departures are less noisy in a longer record, and so count for more.
        trust = (count / 256) ** 0.25
        table[1:] = (table[1:] - table[WHOLE]) * trust
        table[WHOLE, LEVEL] = spread
        scatter = np.array([_scatter(table[len(WINDOWS) :, column]) for column in WATCHED])
        context = np.array([1.0, np.log(count / FEWEST_AVERAGES), missing, ties])
        features[view] = np.concatenate(
            (np.arcsinh(table[: len(WINDOWS)].ravel()), np.log(trust * scatter + 1e-3), context)
        )
    return features


def _indicators(values: np.ndarray, reach: int) -> np.ndarray:
    """The table (span, indicator). Partial autocorrelations are Burg's, with earlier lags removed record-wide."""
    table = np.empty((len(_SPANS), len(INDICATORS)))
    residuals = values - _local_line(values, reach)
    variance, size = _span_means(residuals**2) + TINY, _span_means(np.abs(residuals)) + TINY**0.5
    table[:, LEVEL] = _span_means(values) / variance[WHOLE] ** 0.5
    table[:, VARIANCE] = np.log(variance)
    table[:, FLATNESS] = np.log(size**2 / variance)
    table[:, SKEW] = _span_means(residuals**3) / variance**1.5
    for lag in (1, 2):
        # For normal values this is the arctanh of the autocorrelation, but a few wild ones move it less.
        sums, differences = residuals[lag:] + residuals[:-lag], residuals[lag:] - residuals[:-lag]
        ratio = (_span_means(np.abs(sums)) + 1e-3 * size) / (_span_means(np.abs(differences)) + 1e-3 * size)
        table[:, ROBUST_AC1 + lag - 1] = np.log(ratio)
    forward, backward = residuals, residuals
    for lag in range(LAGS):
        forward, backward = forward[1:], backward[:-1]
        partial = 2 * _span_means(forward * backward) / (_span_means(forward**2 + backward**2) + TINY)
        table[:, PARTIAL_AC1 + lag] = np.arctanh(0.9995 * partial)
        forward, backward = forward - partial[WHOLE] * backward, backward - partial[WHOLE] * forward
    innovation = _span_means(forward**2) + 1e-6 * variance
    table[:, INNOVATION] = np.log(innovation)
    table[:, INNOVATION_FLATNESS] = np.log((_span_means(np.abs(forward)) + 1e-3 * size) ** 2 / innovation)
    return table


def _span_means(terms: np.ndarray) -> np.ndarray:
    """The mean in each window and each tenth, given one more term at the record's mean so a gap shows no change."""
    sums = np.zeros((2, BLOCKS))
    _add_by_block(terms, sums)
    totals, counts = sums @ _SPANS.T
    return (totals + totals[WHOLE] / max(counts[WHOLE], 1.0)) / (counts + 1)


# Only the two plain loops are compiled, and they allocate nothing: array expressions took numba twelve seconds.
@compiled
def _add_by_block(terms: np.ndarray, sums: np.ndarray) -> None:
    for block in range(BLOCKS):
        for index in range(block * len(terms) // BLOCKS, (block + 1) * len(terms) // BLOCKS):
            if not math.isnan(terms[index]):
                sums[0, block] += terms[index]
                sums[1, block] += 1


def _scatter(course: np.ndarray) -> float:
    """The standard deviation about a straight line."""
    left = course - _local_line(course.copy(), len(course))
    return math.sqrt(left @ left / len(left))


def _averaged(values: np.ndarray, stride: int) -> np.ndarray:
    """Means of `stride` values at a time, the last of which ends with the series."""
    rows = values[len(values) % stride :].reshape(-1, stride)
    seen = ~np.isnan(rows)
    return np.where(seen, rows, 0).sum(axis=1) / seen.sum(axis=1)


def _without_spikes(values: np.ndarray) -> np.ndarray:
    """Values pulled in to about 3.5 local standard deviations from the local trend."""
    trend = _local_line(values, 16)
    strays = np.abs(values - trend)
    seen = ~np.isnan(strays)
    total, count = (np.convolve(each, np.ones(51))[25:-25] for each in (np.where(seen, strays, 0), seen))
    limit = 4.5 * total / np.maximum(count, 1)
    return np.where(strays > limit, trend + np.copysign(limit, values - trend), values)


def _local_line(values: np.ndarray, reach: int) -> np.ndarray:
    """At each point, the least-squares line through the 2·reach + 1 points around it, gaps left out."""
    trend = np.full(len(values), np.nan)
    _fit_lines(values, reach, np.zeros((len(values) + 1, 5)), trend)
    return trend


@compiled
def _fit_lines(values: np.ndarray, reach: int, sums: np.ndarray, trend: np.ndarray) -> None:
    """`sums` gets those of 1, t, t², x and t·x over the values observed before each index."""
    for index in range(len(values)):
        time, value = float(index), values[index]
        terms = (0.0, 0.0, 0.0, 0.0, 0.0) if math.isnan(value) else (1.0, time, time * time, value, time * value)
        for column in range(5):
            sums[index + 1, column] = sums[index, column] + terms[column]
    for index in range(len(values)):
        start = max(0, min(index - reach, len(values) - 2 * reach - 1))
        stop = min(len(values), start + 2 * reach + 1)
        count = sums[stop, 0] - sums[start, 0]
        if count >= 3:
            time, level = (sums[stop, 1] - sums[start, 1]) / count, (sums[stop, 3] - sums[start, 3]) / count
            spread = (sums[stop, 2] - sums[start, 2]) / count - time**2
            slope = ((sums[stop, 4] - sums[start, 4]) / count - time * level) / spread
            trend[index] = level + slope * (index - time)
