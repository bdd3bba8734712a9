"""95% confidence intervals."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class Estimate:
    """An estimate and the ends of its 95% confidence interval. `float(estimate)` is its value."""

    value: float
    low: float
    high: float

    def __float__(self) -> float:
        return self.value

    def __format__(self, spec: str) -> str:
        spec = spec or ".4g"
        return f"{self.value:{spec}} (95% interval {self.low:{spec}} to {self.high:{spec}})"

    def __str__(self) -> str:
        return format(self)

    def columns(self, name: str) -> dict[str, float]:
        """The three numbers as a table's columns: name, name_low and name_high."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def proportion(successes: int, trials: int, *, unknown: int = 0) -> Estimate:
    """The share of successes, with Wilson's interval.

    `unknown` further trials had no outcome. They stay out of the share, and the interval allows them to go either way.
    """
    if not trials:
        return Estimate(math.nan, 0.0, 1.0)
    total = trials + unknown
    return Estimate(successes / trials, _wilson_low(successes, total), 1 - _wilson_low(trials - successes, total))


def mean(values: "np.ndarray") -> Estimate:
    """The mean of independent values, with Student's interval."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan, math.nan, math.nan)
    centre = float(values.mean())
    reach = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values)))
    return Estimate(centre, centre - reach, centre + reach)


def median(values: "np.ndarray") -> Estimate:
    """The median, between the order statistics that hold it with at least 95% confidence. NaN stands for unknown."""
    import numpy as np
    from scipy.special import bdtr

    ordered = np.concatenate([[-np.inf], np.sort(values), [np.inf]])
    rank = (bdtr(np.arange(len(values)), len(values), 0.5) <= 0.025).sum()
    found = np.median(values) if len(values) else np.inf, ordered[rank], ordered[-1 - rank]
    return Estimate(*(float(value) if math.isfinite(value) else math.nan for value in found))


def _wilson_low(successes: int, trials: int) -> float:
    z = 1.959963984540054
    reach = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4)
    return (successes + z * z / 2 - reach) / (trials + z * z) if successes else 0.0
