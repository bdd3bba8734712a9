"""What a fitted model says of the recovery rate: its course, and the least fall in it that the test would have seen."""

import numpy as np

from tipwatch.ews.recovery.model import MEMORY, MOST_SHAPES, SLOPE, shapes
from tipwatch.ews.recovery.slowing import Slowing

Z_95, Z_TEST, Z_POWER = 1.96, 1.645, 0.842
# The deviance that a further bend in the rate's course must save.
BEND_COST = 5
# Less memory than this is recovery within a step, however fast.
LEAST_MEMORY = 0.05


def rate_course(slowing: Slowing, times: np.ndarray) -> np.ndarray:
    """The rate in each usual step at these times, and the ends of its 95% interval, as (3, time).

    The memory follows a parabola, or a higher polynomial if the data ask for one. A straight line would be surer of
    itself, and wrong at the end of a fold's approach.
    """
    fluctuations, straight = slowing.fluctuations, slowing.drifting
    fits = [
        fluctuations.fit(straight.parameters, (*straight.free, *range(SLOPE + 1, SLOPE + degree)))
        for degree in range(2, MOST_SHAPES + 1)
    ]
    best = min(fits, key=lambda fit: fit.deviance / slowing.inflation + BEND_COST * len(fit.free))
    at = [position for position, parameter in enumerate(best.free) if parameter >= MEMORY]
    design = shapes(np.clip(times / fluctuations.times[-1], 0, 1) - 0.5)
    weights = design[:, np.array(best.free)[at] - MEMORY]
    variance = (weights @ best.covariance()[np.ix_(at, at)] * weights).sum(axis=1) * slowing.inflation
    memory = design @ best.parameters[MEMORY:]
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
