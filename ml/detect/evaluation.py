"""How good a detector is: on windows, and watching whole runs."""

import numpy as np
import pandas as pd
import xarray as xr

from tipwatch.core import seeds
from tipwatch.core.errors import InputError
from tipwatch.core.intervals import Estimate, median, proportion
from tipwatch.ml.detect.data import check_labelled
from tipwatch.ml.detect.detector import TippingDetector
from tipwatch.ml.detect.windows import STRIDE, WINDOW

RESAMPLES = 2000


def accuracy(detector: TippingDetector, test: xr.Dataset) -> Estimate:
    """The share of windows on the right side of 0.5, with a 95% interval from resampling whole runs."""
    check_labelled(test)
    return share_right(detector.predict(test) == test["label"].values, runs=test["run"].values)


def share_right(right: np.ndarray, *, runs: np.ndarray) -> Estimate:
    """`accuracy`, from whether each window was judged rightly."""
    if len(right) and right.all():
        # Resampling would claim certainty. All that is known is that this many runs gave no error.
        return proportion(len(set(runs)), len(set(runs)))
    return mean_by_run(right, runs=runs)


def mean_by_run(values: np.ndarray, *, runs: np.ndarray) -> Estimate:
    """The mean over windows, with a percentile bootstrap interval in which the windows of a run are drawn together."""
    if not len(values):
        raise InputError("There is nothing to score; give at least one window.")
    run_of = np.unique(runs, return_inverse=True)[1]
    totals, sizes = np.bincount(run_of, values), np.bincount(run_of)
    sampler = seeds.generator(0)
    draws = (sampler.integers(len(sizes), size=len(sizes)) for _ in range(RESAMPLES))
    ends = np.quantile([totals[drawn].sum() / sizes[drawn].sum() for drawn in draws], [0.025, 0.975])
    return Estimate(float(np.mean(values)), *ends.tolist())


def warning_curves(detector: TippingDetector, series: xr.DataArray) -> pd.DataFrame:
    """The rolling warnings of (run, round) shares, a column a run, at every tenth round counted back from the last.

    They are NaN until a run has had 500 rounds.
    """
    rounds = series["round"].values
    if len(rounds) < WINDOW:
        raise InputError(f"Runs of {len(rounds)} rounds give no warning; give at least {WINDOW} rounds.")
    ends = pd.Index(rounds[: WINDOW - 2 : -STRIDE][::-1], name="round")
    curves = {}
    for run, shares in zip(series["run"].values, series.transpose("run", "round").values, strict=True):
        began = np.argmax(~np.isnan(shares))
        began += (len(shares) - began - WINDOW) % STRIDE
        curves[run] = detector.rolling_warning(pd.Series(shares[began:], rounds[began:])).reindex(ends)
    return pd.DataFrame(curves).rename_axis(columns="run")


def lead_times(curves: pd.DataFrame, *, threshold: float) -> pd.Series:
    """The rounds from each run's first alarm to its tipping, or 0 without one, for the curves of `tipping_runs`."""
    if (curves.index >= 0).any():
        raise InputError("The rounds are not counted back from a tipping; give the curves of tipping_runs.")
    alarms = curves > threshold
    return (-alarms.idxmax()).where(alarms.any(), 0).rename("lead")


def alarm_scores(detector: TippingDetector, *, tipping: xr.Dataset, steady: xr.Dataset) -> dict[str, Estimate]:
    """A calibrated detector's median `lead`, share of tippings `detected` and share of runs with `false_alarms`.

    A missed tipping has the lead 0. Give other `steady` runs than those that the detector was calibrated on.
    """
    leads = lead_times(warning_curves(detector, tipping["cooperation"]), threshold=_threshold(detector)).to_numpy()
    return {
        "lead": median(leads),
        "detected": proportion(int((leads > 0).sum()), len(leads)),
        "false_alarms": false_alarm_rate(detector, steady),
    }


def false_alarm_rate(detector: TippingDetector, steady: xr.Dataset) -> Estimate:
    """The share of steady runs in which a calibrated detector raises any alarm, with Wilson's interval."""
    alarmed = (warning_curves(detector, steady["cooperation"]) > _threshold(detector)).any()
    return proportion(int(alarmed.sum()), len(alarmed))


def _threshold(detector: TippingDetector) -> float:
    if detector.threshold is None:
        raise InputError("The detector has no alarm threshold; call calibrate(ml.detect.steady_runs()) first.")
    return detector.threshold
