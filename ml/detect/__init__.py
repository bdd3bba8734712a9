"""Detecting an imminent tipping in the public goods game: the paper's data sets and network, and simpler rivals."""

from tipwatch.ml.detect.data import PAPER_WINDOWS, data_set, split
from tipwatch.ml.detect.detector import DETECTORS, TippingDetector, ready_detector
from tipwatch.ml.detect.evaluation import (
    accuracy,
    alarm_scores,
    false_alarm_rate,
    lead_times,
    mean_by_run,
    warning_curves,
)
from tipwatch.ml.detect.runs import steady_runs, tipping_runs
from tipwatch.ml.detect.windows import STRIDE, WINDOW, residuals_of

__all__ = [
    "DETECTORS",
    "PAPER_WINDOWS",
    "STRIDE",
    "WINDOW",
    "TippingDetector",
    "accuracy",
    "alarm_scores",
    "data_set",
    "false_alarm_rate",
    "lead_times",
    "mean_by_run",
    "ready_detector",
    "residuals_of",
    "split",
    "steady_runs",
    "tipping_runs",
    "warning_curves",
]
