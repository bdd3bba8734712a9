"""The test of whether recovery slows: a likelihood ratio for a trend in the memory, against its harmless rivals."""

import math
from typing import NamedTuple

import numpy as np

from tipwatch.ews.recovery.level import Level
from tipwatch.ews.recovery.model import (
    ANGLE,
    ANGLE_TREND,
    ERROR,
    ERROR_TREND,
    LOWEST,
    MEMORY,
    SIZE,
    SIZE_TREND,
    SLOPE,
    Fit,
    Fluctuations,
)
from tipwatch.ews.recovery.scale import growth_of, local_scale

FEWEST_POINTS = 30
# The deviance that measurement error, and a cycle, must save to enter the model.
ERROR_COST, CYCLE_COST = 4, 8
# Steps whose standard deviation is this share of the usual one are uneven, beyond an odd gap.
UNEVEN = 0.25
# Slowing itself makes the innovations grow, but seldom by more than this in their log variance.
OWN_GROWTH = 1.0
# The rival's course comes from an estimated scale, so it fits worse than the truth would by about this much in z.
RIVAL_HANDICAP = 0.25
# A fall in the log variance of the shocks that is no accident of its estimate.
CLEAR_SHRINKING = 0.9
# Standard errors by which a memory must be negative, on average or at the end.
CLEAR_ON_AVERAGE, CLEAR_AT_END = 2.0, 3.3
# The sandwich runs low by about this many points, which the level and the local scale have used up.
SMALL_SAMPLE = 15
TESTED_LAGS, WHITE = 4, 13.3  # the 1% point of chi-squared


class Slowing(NamedTuple):
    """The evidence `z` that recovery slows, which is standard normal if it does not, and the model behind it.

    `kind` is how the fluctuations return: "fold" straight back, "hopf" in a cycle, or "flip" by alternating.
    `inflation` is how much wider the errors' variance is than the model supposes.
    """

    z: float
    kind: str
    level: Level
    fluctuations: Fluctuations
    steady: Fit
    drifting: Fit
    inflation: float


def slowing_test(times: np.ndarray, values: np.ndarray) -> Slowing:
    """Test at least FEWEST_POINTS noisy values at rising `times`, which count usual steps from the first."""
    level = Level.fitted(times, (values - values.mean()) / values.std())
    fluctuations, steady = _steady_model(level)
    drifting = fluctuations.fit(steady.parameters, (*steady.free, SLOPE))
    sign = -1 if _alternates(drifting) else 1
    inflation = _inflation(drifting) * (1 + SMALL_SAMPLE / len(times))
    spread = inflation * _left_by_trend(steady, fluctuations)
    z = sign * _signed_root(steady, drifting, spread)
    if z > 0.5 and _error_share_may_fall(fluctuations):
        start = steady.parameters.copy()
        start[[ERROR, ERROR_TREND]] = max(start[ERROR], 0.6 * (fluctuations.growth > 0)), 0.6
        start[MEMORY] += sign * 0.1
        rival = fluctuations.fit(start, sorted({*steady.free, ERROR, ERROR_TREND}))
        if not _far_fetched(rival, drifting, fluctuations):
            if rival.deviance < steady.deviance:
                both = fluctuations.fit(rival.parameters, (*rival.free, SLOPE))
                both = min(both, drifting, key=lambda fit: fit.deviance)
                if (against_rival := sign * _signed_root(rival, both, spread)) < z:
                    z, steady, drifting = against_rival, rival, both
            z -= RIVAL_HANDICAP
    kind = "hopf" if ANGLE in steady.free else "flip" if sign < 0 else "fold"
    return Slowing(z, kind, level, fluctuations, steady, drifting, inflation)


def _steady_model(level: Level) -> tuple[Fluctuations, Fit]:
    """The simplest model with a constant memory that the data allow."""
    fluctuations, free = Fluctuations.about(level), (SIZE, SIZE_TREND, MEMORY)
    standard, start = level.residuals / level.noise.scale, np.zeros(len(LOWEST))
    even = bool((fluctuations.steps == 1).all())
    start[MEMORY] = np.clip(standard[1:] @ standard[:-1] / (standard @ standard), -1 if even else 0.1, 1)
    best = fluctuations.fit(start, free)
    if not even:
        fluctuations = fluctuations.rescaled(best.shocks)
        best = fluctuations.fit(best.parameters, free)

    start = best.parameters.copy()
    start[ERROR], start[MEMORY] = 0.3, np.cbrt(start[MEMORY]) ** 2 * np.sign(start[MEMORY])
    noisy = fluctuations.fit(start, (*free, ERROR))
    deviance = min(best.deviance, noisy.deviance)
    # Error that is left out passes for quick recovery, and the more so the closer the times are.
    if noisy.deviance < best.deviance - ERROR_COST or fluctuations.steps.std() > UNEVEN:
        best = noisy
    if (root := _ringing(level)) is not None:
        start = best.parameters.copy()
        start[[ERROR, ANGLE, MEMORY]] = 0.1, np.angle(root), min(abs(root), 0.98)
        cycle = fluctuations.fit(start, (*free, ERROR, ANGLE, ANGLE_TREND))
        if cycle.deviance < deviance - CYCLE_COST * (1 + SMALL_SAMPLE / len(standard)):
            best = cycle
    if not even and best.free != free:
        fluctuations = fluctuations.rescaled(best.shocks)
        best = fluctuations.fit(best.parameters, best.free)
    return fluctuations, best


def _ringing(level: Level) -> complex | None:
    """The root of the rough autoregression at the peak of its spectrum, if that is a cycle's."""
    polynomial = np.r_[1, -level.noise.lags]
    roots = np.roots(polynomial)
    roots = roots[roots.imag >= 0]
    if not len(roots):
        return None
    root = roots[np.abs(np.polyval(polynomial, np.exp(1j * np.angle(roots)))).argmin()]
    return complex(root) if root.imag > 0 else None


def _alternates(drifting: Fit) -> bool:
    """Whether the memory is negative, so that recovery slows as it falls toward -1."""
    at = [drifting.free.index(MEMORY), drifting.free.index(SLOPE)]
    covariance, memory = drifting.covariance()[np.ix_(at, at)], drifting.parameters[[MEMORY, SLOPE]]
    end = np.array([1, 0.5])
    on_average, at_end = memory[0] / np.sqrt(covariance[0, 0]), end @ memory / np.sqrt(end @ covariance @ end)
    return bool(at_end < -CLEAR_AT_END or (on_average < -CLEAR_ON_AVERAGE and at_end < CLEAR_AT_END))


def _error_share_may_fall(fluctuations: Fluctuations) -> bool:
    """Measurement error hides memory. Its share falls if it shrinks or the process's noise grows, and either shows.

    Shrinking errors shrink the residuals too, whereas slowing under shrinking shocks may still swell them.
    """
    shrinks = fluctuations.growth < 0 and growth_of(local_scale(fluctuations.residuals)) < 0
    return shrinks or fluctuations.growth > OWN_GROWTH


def _far_fetched(rival: Fit, drifting: Fit, fluctuations: Fluctuations) -> bool:
    """Whether the rival needs the process's own noise to shrink as well as the errors, and still fits worse."""
    shrinking = -fluctuations.growth * (1 - rival.parameters[ERROR_TREND]) if fluctuations.growth < 0 else 0
    return bool(shrinking > CLEAR_SHRINKING and rival.deviance > drifting.deviance)


def _signed_root(steady: Fit, drifting: Fit, inflation: float) -> float:
    return math.copysign(math.sqrt(max(steady.deviance - drifting.deviance, 0) / inflation), drifting.parameters[SLOPE])


def _left_by_trend(steady: Fit, fluctuations: Fluctuations) -> float:
    """The variance of the memory's score without the slow waves that the trend took, over what the model expects."""
    if ANGLE in steady.free:
        return 1.0
    memory, error = min(fluctuations.possible(steady.parameters[MEMORY]), 1), steady.parameters[ERROR]
    frequencies = np.geomspace(min(np.pi * fluctuations.leverage.sum() / fluctuations.times[-1], 1), np.pi, 100)
    turns = np.exp(1j * frequencies)
    response = 1 / (turns - max(memory, -0.9)) - error / (turns - error * memory)
    return float(2 * response.real**2 @ frequencies / (np.abs(response) ** 2 @ frequencies))


def _inflation(drifting: Fit) -> float:
    """The slope's sandwich variance over the model's, which allows for heavy tails and for a model that misfits."""
    weights = drifting.covariance()[-1]
    terms, shocks, n = drifting.terms @ weights, drifting.shocks, len(drifting.shocks)
    variance = terms @ terms
    memory = np.array([shocks[lag:] @ shocks[:-lag] for lag in range(1, TESTED_LAGS + 1)]) / (shocks @ shocks)
    if n * memory @ memory > WHITE:
        span = int(np.sqrt(n))  # Newey and West's estimate, as the squares of moving sums
        variance = (np.convolve(terms, np.ones(span)) ** 2).sum() / span
    return max(float(variance / weights[-1]), 0.1)
