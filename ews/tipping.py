"""When the recovery rate would reach zero, if its trend went on."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.core.intervals import Estimate
from tipwatch.core.series.clock import Clock
from tipwatch.core.series.values import as_series
from tipwatch.ews.recovery.extrapolation import pace_of_tipping
from tipwatch.ews.recovery.record import Recovery
from tipwatch.ews.result import Analysis
from tipwatch.ews.transitions import before_transition


@dataclass(frozen=True, kw_only=True)
class TippingTime(Estimate):
    """An Estimate of a time of the series' own kind: a number, a date or a duration.

    An end that the data cannot bound is `math.inf`, and so is the value if the rate is not falling. Where times count
    backward, as years BP do, the future lies toward `-math.inf`.

    Attributes:
        remaining: The same as a span after the last value, in the index's units, or in days for dates and durations.
    """

    remaining: Estimate

    def __format__(self, spec: str) -> str:
        backward = self.low == -math.inf
        value, low, high = (_shown(time, spec, self.remaining.high > 30) for time in (self.value, self.low, self.high))
        if self.remaining.high < math.inf:
            return f"{value} (95% interval {low} to {high})"
        soonest = high if backward else low
        if self.remaining.low == math.inf:
            return "never: the recovery rate is rising"
        return f"{'not in sight' if self.remaining.value == math.inf else value} (95% interval {soonest} to never)"


def tipping_time(series: Any, *, transition: Any = None, direction: str | None = None) -> TippingTime:
    """When the recovery rate would reach zero if its trend went on, with a 95% interval.

    The rate falls as the root of the time left before a fold, and in proportion to it before other bifurcations. The
    interval, from the profile likelihood, allows for either. It supposes that whatever drives the change keeps its
    pace, and noise often tips a system before its rate reaches zero.

    Args:
        series: As in `analyze`, like `transition` and `direction`; or the result of an analysis.
    """
    if not isinstance(series, Analysis):
        recovery = Recovery(before_transition(as_series(series), transition, direction))
    elif transition is None and direction is None:
        recovery = series.recovery
    else:
        raise InputError("An analysis has its transition and direction already; give them to analyze.")
    if recovery.obstacle:
        raise InputError(f"There is no tipping time: {recovery.obstacle}.")
    clock, (first, last) = recovery.timeline.clock, recovery.span
    paces = pace_of_tipping(recovery.slowing)
    times = [_time(clock, first + (last - first) / pace if pace > 0 else math.inf) for pace in paces]
    remaining = [clock.duration(first, last) * (1 / pace - 1) if pace > 0 else math.inf for pace in paces]
    value, low, high = (times[0], times[2], times[1]) if clock.unit == "backward" else times
    return TippingTime(value, low, high, remaining=Estimate(*remaining))


def _time(clock: Clock, elapsed: float) -> Any:
    if elapsed == math.inf:
        return -math.inf if clock.unit == "backward" else math.inf
    try:
        time = clock.times(np.array([elapsed]))[0]
    except OverflowError, ValueError:  # past the last date that pandas holds
        return math.inf
    return float(time) if isinstance(time, np.number) else time


def _shown(time: Any, spec: str, far: bool) -> str:
    if isinstance(time, pd.Timestamp):
        return format(time, spec or ("%Y-%m-%d" if far else "%Y-%m-%d %H:%M"))
    return str(time.round("s")) if isinstance(time, pd.Timedelta) else format(time, spec or ".6g")
