"""Watching a series as it arrives, with an alarm whose rate of false alarms is known."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core import checks, seeds
from tipwatch.core.errors import InputError
from tipwatch.ews.analysis import analyze
from tipwatch.ews.arrays import in_batches
from tipwatch.ews.detrending.detrender import Detrender
from tipwatch.ews.detrending.smoothers import polynomial_trend
from tipwatch.ews.indicator.univariate import Choice, choose
from tipwatch.ews.indicator.windows import EITHER
from tipwatch.ews.recipe import Recipe
from tipwatch.ews.result import Analysis
from tipwatch.ews.significance.noise import Autoregression, record_shocks

# Filled gaps raise the autocorrelation, so a window with this much more of them than the baseline raises no alarm.
EXTRA_GAPS = 0.1
# A baseline that happens to be calm sets too low a threshold, which about doubles the false alarms; this offsets it.
MARGIN = 0.5


@dataclass(frozen=True, repr=False)
class Watch:
    """What a monitor saw.

    Attributes:
        analysis: The causal indicators, with the series and the notes.
        score: The indicators' mean departure from the baseline, in standard deviations of steady noise.
        threshold: The score above which the alarm sounds.
        baseline_end: The last time of the baseline.
        false_alarms: The chance that steady noise sounds the alarm within `horizon` points after the baseline.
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
) -> Watch:
    """Sound an alarm where the causal indicators leave their baseline by more than steady noise would.

    No score or alarm changes when more data arrive. All sizes are in points. A shock larger than any in the baseline is
    scored as the baseline's largest, so that a lone outlier sounds no alarm; `analysis` keeps it in full.

    Args:
        series: As in `analyze`, like `indicators`, `detrend`, `direction` and `workers`.
        window: The trailing window.
        bandwidth: The one-sided detrender's width; two windows by default.
        baseline: The first stretch, which is taken as healthy and sets the threshold; three windows by default.
        horizon: The stretch after the baseline that `false_alarms` refers to; ten windows by default.
        false_alarms: The accepted chance of any alarm within the horizon, if nothing changes.
        transition: Watch up to this time, or "auto", and measure the lead time to it.
        surrogates: How many autoregressive series, fitted to the baseline, set the threshold.
        rng: Their seed. It is fixed by default, so that a rerun on more data gives the same alarms.
    """
    window = checks.whole("window (in points)", window, low=10)
    baseline = checks.whole("baseline", 3 * window if baseline is None else baseline, low=2 * window)
    horizon = checks.whole("horizon", 10 * window if horizon is None else horizon, high=10**7)
    false_alarms = checks.number("false_alarms", false_alarms, low=0.001, high=0.5)
    surrogates = checks.whole("surrogates", surrogates, low=int(4 / false_alarms), high=100_000)
    bandwidth = checks.whole("bandwidth (in points)", 2 * window if bandwidth is None else bandwidth)
    sizes: dict[str, Any] = {"window": window, "bandwidth": bandwidth, "detrend": detrend, "direction": direction}
    analysis = analyze(series, **sizes, indicators=indicators, transition=transition, causal=True, surrogates=0)
    values = analysis.series.to_numpy()
    if len(values) < baseline:
        raise InputError(
            f"The series has {len(values):,} points and the baseline needs {baseline:,}; shorten the window."
        )
    recipe = Recipe.from_settings(analysis.settings, choose(indicators))
    first = recipe.ends(baseline).start
    if analysis.indicators.iloc[first:baseline].isna().mean(axis=None) > 0.5 or not np.ptp(values[:baseline]):
        raise InputError("The baseline is constant, so there is no noise to compare with; give a longer baseline.")
    # Surrogates have only the baseline's shocks, whereas heavy tails go on setting records.
    records = record_shocks(Detrender("lowess", 2 * window, causal=True).residuals(values), baseline, window)
    measured = recipe.measure(values[None], recipe.detrender.residuals((values - records)[None]))
    departures = _departures(measured, recipe, baseline - first)

    steady = _steady_departures(values[:baseline], recipe, horizon, surrogates, seeds.seed_from(rng), workers)
    spread = np.sqrt(np.nanmean(steady**2, axis=(1, 2)))[:, None, None]
    peaks = np.nanmax((steady / spread).mean(axis=0), axis=1)
    score = pd.Series(np.nan, analysis.series.index, name="score")
    score.iloc[baseline:] = (departures / spread).mean(axis=0)[0]
    gaps = pd.Series(analysis.filled, score.index).rolling(window).mean()
    if (gappy := gaps > analysis.filled[:baseline].mean() + EXTRA_GAPS).any():
        analysis.notes.append("Windows with many more gaps than the baseline were not scored.")
    threshold = float(np.quantile(peaks, 1 - MARGIN * false_alarms))
    return Watch(analysis, score.mask(gappy), threshold, score.index[baseline - 1], false_alarms, horizon)


def _steady_departures(
    baseline: np.ndarray, recipe: Recipe, horizon: int, surrogates: int, seed: int, workers: int | None
) -> np.ndarray:
    """The departures of series that carry on like the baseline, as (indicator, surrogate, time)."""
    trend = polynomial_trend(baseline, 1)
    length = len(baseline) + horizon
    noise = Autoregression.fitted((baseline - trend)[None]).lasting(length)
    checks.fits_in_memory(
        "The surrogates", 24 * len(recipe.indicators) * surrogates * horizon, cure="shorten the horizon"
    )
    steady = np.empty((len(recipe.indicators), surrogates, horizon))

    def work(part: slice) -> None:
        measured = recipe.measure(trend.mean() + noise.draw(seed, part)[:, 0])
        steady[:, part] = _departures(measured, recipe, len(baseline) - recipe.ends(length).start)

    in_batches(work, (surrogates, length), workers=workers)
    return steady


def _departures(measured: Mapping[str, np.ndarray], recipe: Recipe, calm: int) -> np.ndarray:
    """How far each indicator has moved in its direction from its mean over the first `calm` windows.

    Logarithms and Fisher's z make the spread nearly independent of the level, which the baseline gives only roughly.
    """
    moved = []
    for name, kind in recipe.indicators.items():
        found = measured[name]
        level = pd.DataFrame(found[:, :calm]).mean(axis=1).to_numpy()[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            shift = kind.steadied(found[:, calm:]) - kind.steadied(level)
        shift[np.isinf(shift)] = np.nan
        moved.append(np.abs(shift) if kind.direction == EITHER else kind.direction * shift)
    return np.array(moved)
