"""When the recovery rate would reach zero, by profile likelihood over the ways that it can get there.

Time runs from 0 at the series' start to 1 at its end, and the pace is 1 over the time of tipping. So a pace of 0 is a
steady rate, and a pace of 1 tips at the last point.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tipwatch.ews.recovery.model import MEMORY
from tipwatch.ews.recovery.slowing import Slowing

type Law = Callable[[np.ndarray, np.ndarray], np.ndarray]

# The memory, from that at the middle of the series and the time left, as a share of what was left there. The data
# can seldom tell these apart, yet they differ twofold in the time left, so the interval allows for each.
LAWS: tuple[Law, ...] = (
    lambda middle, left: middle ** np.sqrt(left),  # a fold
    lambda middle, left: middle**left,  # a transcritical or Hopf bifurcation
    lambda middle, left: 1 - (1 - middle) * np.sqrt(left),  # a fold in discrete time
    lambda middle, left: 1 - (1 - middle) * left,  # any other in discrete time, such as a flip
)
PACES = np.array([-1, -0.3, 0, 0.2, 0.4, 0.55, 0.7, 0.8, 0.87, 0.92, 0.96, 0.985, 1])
FINE_PACES = np.linspace(-1, 1, 4001)
CHI_SQUARED_95 = 3.84


def pace_of_tipping(slowing: Slowing) -> tuple[float, float, float]:
    """The pace, and the fastest and slowest within its 95% interval."""
    from scipy.interpolate import Akima1DInterpolator

    profiles = Akima1DInterpolator(PACES, [_profile(slowing, law) for law in LAWS], axis=1)(FINE_PACES)
    deviance = (profiles - profiles.min()) / slowing.inflation
    allowed = FINE_PACES[deviance.min(axis=0) <= CHI_SQUARED_95]
    # The likelihood's peak leaps between the laws and onto the bound, and its median does not.
    mass = np.cumsum(np.exp(-deviance / 2).sum(axis=0))
    middle = np.clip(FINE_PACES[np.searchsorted(mass, mass[-1] / 2)], allowed[0], allowed[-1])
    return float(middle), float(allowed[-1]), float(allowed[0])


def _profile(slowing: Slowing, law: Law) -> list[float]:
    sign, fit, deviances = -1 if slowing.kind == "flip" else 1, slowing.steady, []
    for pace in PACES:
        fluctuations = replace(slowing.fluctuations, course=partial(_course, law, pace, sign))
        start = fit.parameters.copy()
        start[MEMORY] = sign * np.clip(sign * start[MEMORY], 0.05, 0.995)
        fit = fluctuations.fit(start, slowing.steady.free)
        deviances.append(fit.deviance)
    return deviances


def _course(law: Law, pace: float, sign: int, parameters: np.ndarray, places: np.ndarray) -> np.ndarray:
    left = (1 - pace * (places[:, None] + 0.5)) / (1 - pace / 2)
    return sign * np.maximum(law(np.maximum(sign * parameters[MEMORY], 1e-4), left), -0.99)
