"""What a fitted model says of the recovery rate: its course, and the least fall in it that the test would have seen."""

import numpy as np

from tipwatch.ews.recovery.model import MEMORY, MOST_SHAPES, SLOPE, shapes
from tipwatch.ews.recovery.slowing import Slowing

Z_95, Z_TEST, Z_POWER = 1.96, 1.645, 0.842
# The sizes that the bends in the memory's course may have. A fold's approach alone gives the first.
BEND_SIZES = 0.07 * 2.0 ** np.arange(5)
# Less memory than this is recovery within a step, however fast.
LEAST_MEMORY = 0.05


def rate_course(slowing: Slowing, times: np.ndarray) -> np.ndarray:
    """The rate in each usual step at these times, and the ends of its 95% interval, as (3, time).

    The memory follows a polynomial, whose bends shrink toward a straight line unless the data ask for them. A line
    alone would be too sure of itself, and a free polynomial flails at its ends.
    """
    fluctuations, straight = slowing.fluctuations, slowing.drifting
    fit = fluctuations.fit(straight.parameters, (*straight.free, *range(SLOPE + 1, SLOPE + MOST_SHAPES)))
    at = [fit.free.index(parameter) for parameter in range(MEMORY, SLOPE + MOST_SHAPES)]
    course, doubt = fit.parameters[MEMORY:], fit.covariance()[np.ix_(at, at)] * slowing.inflation
    bends, spreads = (
        course[2:],
        [doubt[2:, 2:] + np.diag((size / np.arange(1, MOST_SHAPES)) ** 2) for size in BEND_SIZES],
    )
    # Minus twice the log of each size's marginal likelihood, with a prior that favours the small.
    costs = [bends @ np.linalg.solve(spread, bends) + np.linalg.slogdet(spread).logabsdet for spread in spreads]
    gain = np.linalg.solve(spreads[np.argmin(costs + 4 * np.log(BEND_SIZES))], doubt[2:]).T
    design = shapes(np.clip(times / fluctuations.times[-1], 0, 1) - 0.5)
    memory = design @ (course - gain @ bends)
    variance = np.maximum((design @ (doubt - gain @ doubt[2:]) * design).sum(axis=1), 0)
    middle, low, high = fluctuations.possible(memory + np.outer([0, -Z_95, Z_95], np.sqrt(variance)))
    most, least = np.maximum(high, -low), np.maximum(np.maximum(low, -high), 0)
    with np.errstate(divide="ignore"):
        return -np.log([np.abs(middle), most, least])


def detectable_fall(slowing: Slowing) -> float:
    """The share by which the rate must fall from start to end to give a warning four times in five; at most 1."""
    fluctuations, steady = slowing.fluctuations, slowing.steady
    fit = fluctuations.at(steady.parameters, (*steady.free, SLOPE))
    error = np.sqrt(fit.covariance()[-1, -1] * slowing.inflation)
    memory = abs(fluctuations.possible(steady.parameters[MEMORY]))
    change = (Z_TEST + Z_POWER) * error
    start = max(memory - change / 2, LEAST_MEMORY)
    return float(1 - np.log(start + change) / np.log(start)) if start + change < 1 else 1.0
