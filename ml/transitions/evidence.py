"""The network's risk, held to the evidence that recovery is slowing.

Growing noise or seasons, a better instrument or denser sampling can look to the network just like an approach. So it
raises the odds only as far as the verdict's test bears it out, which such changes do not fool.
"""

import numpy as np

from tipwatch.ews.recovery.record import free_values, in_usual_steps, untestable, without_outliers
from tipwatch.ews.recovery.slowing import slowing_test
from tipwatch.ml.transitions.network import BASE_RATE

BASE_ODDS = BASE_RATE / (1 - BASE_RATE)
# The test allows even odds at its 5% level. From there its likelihood ratio is that of a z with this mean.
Z_TEST, TYPICAL_Z = 1.645, 2.5


def borne_out(risk: float, at: np.ndarray, values: np.ndarray) -> float:
    """The network's `risk` for these observations, lowered toward the base rate unless they show slowing."""
    if risk <= BASE_RATE:
        return risk
    at, (values,) = free_values(at, values[None])
    at, values = without_outliers(at, values)
    if untestable(values):
        return BASE_RATE
    z = np.clip(slowing_test(in_usual_steps(at)[0], values).z, -10, 10)
    claimed, allowed = risk / max(1 - risk, 1e-12) - BASE_ODDS, (1 - BASE_ODDS) * np.exp(TYPICAL_Z * (z - Z_TEST))
    # Like resistors side by side: the smaller gain in the odds prevails, and the other still counts.
    odds = BASE_ODDS + claimed * allowed / (claimed + allowed)
    return float(odds / (1 + odds))
