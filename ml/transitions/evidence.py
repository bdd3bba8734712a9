"""The network's risk, held to the evidence that recovery is slowing.

Growing noise or seasons, a better instrument or denser sampling can look to the network just like an approach. So it
flags a series only as far as the verdict's test bears it out, which such changes do not fool.
"""

import numpy as np

from tipwatch.ews.recovery.record import free_values, in_usual_steps, untestable, without_outliers
from tipwatch.ews.recovery.slowing import slowing_test
from tipwatch.ml.transitions.network import BASE_RATE

BASE_ODDS = BASE_RATE / (1 - BASE_RATE)
# Short of its 5% level the test allows up to even odds, so that the network still ranks those series. From there it
# allows more by the likelihood ratio of a z with this mean.
Z_TEST, TYPICAL_Z = 1.645, 2.5


def borne_out(risk: float, at: np.ndarray, values: np.ndarray) -> float:
    """The network's `risk` for these observations, kept below one half unless they show slowing."""
    if risk <= BASE_RATE:
        return risk
    at, (values,) = free_values(at, values[None])
    at, values = without_outliers(at, values)
    z = Z_TEST if untestable(values) else np.clip(slowing_test(in_usual_steps(at)[0], values).z, Z_TEST, 10)
    claimed, allowed = risk / max(1 - risk, 1e-12) - BASE_ODDS, (1 - BASE_ODDS) * np.exp(TYPICAL_Z * (z - Z_TEST))
    # Like resistors side by side: the smaller gain in the odds prevails, and the other still counts.
    odds = BASE_ODDS + claimed * allowed / (claimed + allowed)
    return float(odds / (1 + odds))
