"""Watching a series as it arrives, with an alarm whose rate of false alarms is known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core import checks, seeds
from tipwatch.core.errors import InputError
from tipwatch.core.progress import progress_bar
from tipwatch.ews.analysis import analyze
from tipwatch.ews.indicator.univariate import Choice
from tipwatch.ews.recovery.record import free_values, in_usual_steps, untestable, without_outliers
from tipwatch.ews.recovery.slowing import slowing_test
from tipwatch.ews.result import Analysis

# The test is repeated this often in each window while its score is within NEAR of the threshold, and else once.
LOOKS_PER_WINDOW, NEAR = 4, 1.0
# On harmless change the score's tail is a little heavier than the normal's, and many looks find the tail.
MARGIN = 1.1
# Under a long horizon the looks thin out, for a little more data says little more.
WINDOWS_PER_TEST, MOST_LOOKS = 13, 200


@dataclass(frozen=True, repr=False)
class Watch:
    """What a monitor saw.

    Attributes:
        analysis: The causal indicators, with the series and the notes.
        score: The evidence at the latest look that recovery is slowing, in standard errors.
        threshold: The score above which the alarm sounds.
        baseline_end: The last time of the baseline.
        false_alarms: The chance that a steady recovery rate sounds the alarm within `horizon` points of the baseline.
    """

    analysis: Analysis
    score: pd.Series
    threshold: float
    baseline_end: Any
    false_alarms: float
    horizon: int

    @property
    def alarms(self) -> pd.Series:
        """Whether the alarm sounds at each time."""
        return (self.score > self.threshold).rename("alarm")

    @property
    def first_alarm(self) -> Any:
        """The time of the first alarm, or None."""
        return self.alarms.idxmax() if self.alarms.any() else None

    @property
    def lead_time(self) -> Any:
        """From the first alarm to the transition, in the series' units of time; None without both."""
        transition = self.analysis.transition
        return None if self.first_alarm is None or transition is None else abs(transition - self.first_alarm)

    def __repr__(self) -> str:
        lead = "" if self.lead_time is None else f", {self.lead_time} before the transition"
        first = "No alarm" if self.first_alarm is None else f"First alarm at {self.first_alarm}{lead}"
        return (
            f"{first}. Steady noise would sound one with a chance of about {self.false_alarms:.0%} in each "
            f"{self.horizon:,} points; {self.score.notna().sum():,} were watched."
        )


def monitor(
    series: Any,
    *,
    window: int,
    bandwidth: int | None = None,
    baseline: int | None = None,
    horizon: int | None = None,
    false_alarms: float = 0.05,
    indicators: Choice = ("variance", "ac1"),
    detrend: str = "lowess",
    transition: Any = None,
    surrogates: int = 999,
    direction: str | None = None,
    rng: seeds.Rng = 0,
    workers: int | None = None,
    progress: bool = True,
) -> Watch:
    """Repeat the verdict's test as the data arrive, and sound an alarm when recovery is slowing.

    Each look tests all the points so far, or the last `baseline + horizon` of them. The threshold allows for the number
    of looks. No score or alarm changes when more data arrive. All sizes are in points.

    Args:
        series: As in `analyze`, like `direction`, `workers` and `progress`.
        window: The usual wait between two looks, and the trailing window of the indicators.
        bandwidth: The one-sided detrender's width; two windows by default. Like `detrend` and `indicators`, it is for
            the indicators in `analysis`, and does not change the alarm.
        baseline: The first stretch, which is not watched; three windows by default.
        horizon: The stretch after the baseline that `false_alarms` refers to; ten windows by default.
        false_alarms: The accepted chance of any alarm within the horizon, if the recovery rate is steady.
        transition: Watch up to this time, or "auto", and measure the lead time to it.
        surrogates: Twenty times this many simulated courses of the score set the threshold.
        rng: Their seed. It is fixed by default, so that a rerun on more data gives the same alarms.
    """
    window = checks.whole("window (in points)", window, low=10)
    baseline = checks.whole("baseline", 3 * window if baseline is None else baseline, low=2 * window)
    horizon = checks.whole("horizon", 10 * window if horizon is None else horizon, high=10**7)
    false_alarms = checks.number("false_alarms", false_alarms, low=0.001, high=0.5)
    surrogates = checks.whole("surrogates", surrogates, low=int(4 / false_alarms), high=100_000)
    bandwidth = checks.whole("bandwidth (in points)", 2 * window if bandwidth is None else bandwidth)
    sizes: dict[str, Any] = {"window": window, "bandwidth": bandwidth, "detrend": detrend, "direction": direction}
    analysis = analyze(
        series, **sizes, indicators=indicators, transition=transition, causal=True, surrogates=0, workers=workers
    )
    length, timeline = len(analysis.series), analysis.recovery.timeline
    if length < baseline:
        raise InputError(f"The series has {length:,} points and the baseline needs {baseline:,}; shorten the window.")
    if not np.ptp(analysis.series.to_numpy()[:baseline]):
        raise InputError("The baseline is constant, so there is no noise to compare with; give a longer baseline.")

    stride = window // LOOKS_PER_WINDOW
    threshold = MARGIN * _threshold(baseline, horizon, stride, false_alarms, 20 * surrogates, seeds.seed_from(rng))
    scores, look = np.full(length, np.nan), baseline
    with progress_bar("Watching", length - baseline, show=progress) as advance:
        while look < length:
            seen = slice(*np.searchsorted(timeline.at, [look - baseline - horizon, look], "right"))
            at, (values,) = free_values(timeline.at[seen], timeline.observed[:, seen])
            at, values = without_outliers(at, values)
            z = np.nan if untestable(values) else slowing_test(in_usual_steps(at)[0], values).z
            wait = max(window, min(look, baseline + horizon) // WINDOWS_PER_TEST)
            wait //= LOOKS_PER_WINDOW if abs(z - threshold) < NEAR else 1
            scores[look : look + wait] = z
            advance(min(wait, length - look))
            look += wait
    score = pd.Series(scores, analysis.series.index, name="score")
    return Watch(analysis, score, threshold, score.index[baseline - 1], false_alarms, horizon)


def _threshold(baseline: int, horizon: int, stride: int, chance: float, courses: int, seed: int) -> float:
    """The level that a steady series' score passes with this chance at some look within the horizon.

    The score of a trend over the first n points is Brownian motion at the time n³, over its standard deviation.
    """
    lengths = np.geomspace(baseline, baseline + horizon, min(horizon // stride + 1, MOST_LOOKS))
    rng, scores, peaks = seeds.generator(seed), np.zeros(courses), np.full(courses, -np.inf)
    for kept in np.r_[0, lengths[:-1] / lengths[1:]] ** 1.5:
        scores = kept * scores + np.sqrt(1 - kept**2) * rng.standard_normal(courses)
        np.maximum(peaks, scores, out=peaks)
    return float(np.quantile(peaks, 1 - chance))
