"""Cleveland's lowess for evenly spaced points, with the conventions of statsmodels."""

import numpy as np

from tipwatch.core.compiling import compiled

ROBUSTNESS_PASSES = 3
# A span of many thousand points gives so smooth a curve that it is fitted at this many points a span, and joined up.
FITS_PER_SPAN = 2500


@compiled(fastmath={"reassoc", "contract", "arcp"})
def _fit_at(point: int, values: np.ndarray, trust: np.ndarray, span: int) -> float:
    """The height at `point` of the line fitted to its `span` nearest values, under tricube weights times `trust`."""
    left = min(max(point - span // 2, 0), len(values) - span)
    radius = max(point - left, left + span - 1 - point)
    near, near_trust = values[left : left + span], trust[left : left + span]
    total = offset_sum = offset_squares = value_sum = products = 0.0
    weighted = 0
    for j in range(span):
        offset = (left + j - point) / radius
        weight = (1.0 - abs(offset * offset * offset)) ** 3 * near_trust[j]
        weighted += weight > 1e-12
        total += weight
        offset_sum += weight * offset
        offset_squares += weight * offset * offset
        value_sum += weight * near[j]
        products += weight * offset * near[j]
    if weighted < 2:
        return values[point]
    centre, level = offset_sum / total, value_sum / total
    spread = max(offset_squares / total - centre * centre, 1e-12 / radius**2)
    return level - centre * (products / total - centre * level) / spread


@compiled
def lowess(rows: np.ndarray, span: int) -> np.ndarray:
    """The robust local linear trend of each row."""
    trends, n = np.empty_like(rows), rows.shape[1]
    hop = max(1, span // FITS_PER_SPAN)
    for row in range(len(rows)):
        values, trend, trust = rows[row], trends[row], np.ones(n)
        for _ in range(ROBUSTNESS_PASSES + 1):
            trend[0] = _fit_at(0, values, trust, span)
            for before in range(0, n - 1, hop):
                point = min(before + hop, n - 1)
                trend[point] = _fit_at(point, values, trust, span)
                for between in range(before + 1, point):
                    share = (between - before) / (point - before)
                    trend[between] = trend[before] + share * (trend[point] - trend[before])
            misses = np.abs(values - trend)
            limit = 6.0 * np.median(misses)
            for j in range(n):
                trust[j] = (1.0 - min(misses[j] / limit, 1.0) ** 2) ** 2 if limit > 0 else 1.0 * (misses[j] == 0)
    return trends
