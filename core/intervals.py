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
        if math.isnan(self.low) and math.isnan(self.high):
            return f"{self.value:{spec}} (no interval)"
        return f"{self.value:{spec}} (95% interval {self.low:{spec}} to {self.high:{spec}})"

    def __str__(self) -> str:
        return format(self)

    def columns(self, name: str) -> dict[str, float]:
        """The three numbers as a table's columns: name, name_low and name_high."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


@dataclass(frozen=True, kw_only=True)
class Chance(Estimate):
    """An Estimate of a probability that says how it was found.

    Attributes:
        method: "exact", "runs", "martingale" or "splitting".
        runs: The runs played, or under splitting the pieces of runs.
        unfinished: How many of them had no outcome. The interval allows them to end either way.
        time: The mean number of steps to the event, given that it happens, if that is known.
        note: Why the interval is wider than was asked for, or "".
    """

    method: str
    runs: int = 0
    unfinished: int = 0
    time: Estimate | None = None
    note: str = ""

    def __format__(self, spec: str) -> str:
        if self.method == "exact":
            return f"{self.value:{spec or '.4g'}}, method: exact"
        unfinished = f"{self.unfinished:,} of {self.runs:,} runs did not finish, and may end either way"
        remarks = [f"{super().__format__(spec)}, method: {self.method}", unfinished * bool(self.unfinished), self.note]
        return "; ".join(filter(None, remarks))


def counted(successes: int, runs: int, *, unfinished: int = 0, time: Estimate | None = None) -> Chance:
    """`proportion` as a Chance. Here `runs` includes the unfinished."""
    share = proportion(successes, runs - unfinished, unknown=unfinished)
    return Chance(share.value, share.low, share.high, method="runs", runs=runs, unfinished=unfinished, time=time)


def proportion(successes: int, trials: int, *, unknown: int = 0) -> Estimate:
    """The share of successes, with Wilson's interval.

    `unknown` further trials had no outcome. The value is the share of all trials that are known to have succeeded,
    since those that end early are no fair sample of the rest. The interval allows the unknown to go either way.
    """
    if not (total := trials + unknown):
        return Estimate(math.nan, 0.0, 1.0)
    return Estimate(successes / total, _wilson_low(successes, total), 1 - _wilson_low(trials - successes, total))


def mean(values: np.ndarray) -> Estimate:
    """The mean of independent values, with Student's interval."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan, math.nan, math.nan)
    centre = float(values.mean())
    reach = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values)))
    return Estimate(centre, centre - reach, centre + reach)


def mean_duration(values: np.ndarray) -> Estimate:
    """The mean of waiting times, whose long tail makes Student's interval too low and even negative.

    The lower end is Student's on the scale of the mean's logarithm. The upper has Hall's correction for skewness.
    """
    plain = mean(values)
    if not plain.high > plain.value:
        return plain
    error = float(values.std(ddof=1)) / math.sqrt(len(values))
    reach = plain.high - plain.value
    bend = float((((values - plain.value) / error / len(values)) ** 3).sum()) / 3
    hall = (1 - math.cbrt(1 - 3 * bend * (reach / error + bend / 2))) / bend * error if bend > 1e-6 else reach
    return Estimate(plain.value, plain.value * math.exp(-reach / plain.value), plain.value + hall)


def median(values: np.ndarray) -> Estimate:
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
