"""How fast the shipped transition detector scores, beside the classical trends in ewstools."""

import time

import ewstools
import numpy as np
import pandas as pd
from timing import best_seconds, print_table

from tipwatch import ml

PEER_SERIES = 50


def ewstools_trends(batch: np.ndarray) -> None:
    for values in batch:
        series = ewstools.TimeSeries(pd.Series(values))
        series.detrend(method="Gaussian", bandwidth=0.2)
        series.compute_var(rolling_window=0.25)
        series.compute_auto(rolling_window=0.25, lag=1)
        series.compute_ktau()


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    batch, long = rng.standard_normal((1000, 500)), rng.standard_normal(1_000_000)
    began = time.perf_counter()
    ml.transition_risk(batch[0])
    seconds = {"first call, which loads the weights": time.perf_counter() - began}
    seconds["one series of 500 points"] = best_seconds(lambda: ml.transition_risk(batch[0]))
    seconds["1,000 series of 500 points"] = best_seconds(lambda: ml.transition_risk(batch), repeats=1)
    seconds["one series of 1,000,000 points"] = best_seconds(lambda: ml.transition_risk(long))
    seconds["rolling risk along 2,000 points"] = best_seconds(lambda: ml.rolling_transition_risk(long[:2000]))
    peer = best_seconds(lambda: ewstools_trends(batch[:PEER_SERIES]), repeats=1) * 1000 / PEER_SERIES
    seconds[f"ewstools' variance and autocorrelation trends of the 1,000 series, scaled from {PEER_SERIES}"] = peer
    print_table("Transition risk", [{"task": task, "seconds": taken} for task, taken in seconds.items()])
