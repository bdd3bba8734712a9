"""The largest Lyapunov exponent from a series alone."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from tipwatch.abm.populations.tables import as_table
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.series.clock import time_index

MOST_PAIRS = 5000
MOST_CURVE_POINTS = 200


class Divergence(NamedTuple):
    """`curve` is the mean log distance between neighbours by time since they met, and `exponent` its fitted slope."""

    exponent: float
    curve: pd.Series


def series_lyapunov_exponent(
    series: Any, *, dimension: int | None = None, delay: int | None = None, span: tuple[int, int] | None = None
) -> Divergence:
    """Estimate the largest Lyapunov exponent from how fast neighbouring states part (Rosenstein's method).

    Each state is paired with the nearest one at least a mean period away in time. The exponent is the slope of their
    mean log distance, per unit of the index (per day for dates). A positive value is no proof of chaos: noise parts
    neighbours too, and a slow approach to a cycle biases it either way. Even on hundreds of clean cycles it is good
    only to about a third: chaotic_competition (0.0207) gives −0.005 on 2,000 rows and 0.017 on 50,000, and a cycle
    measured with noise gives 0.035. Look at `curve`, which should be straight over `span`.

    Args:
        series: A Series, or a DataFrame with a column a variable, at even times. Columns keep their units.
        dimension: Delayed copies of each column in a state. By default, enough for four coordinates.
        delay: Rows between the copies. By default a quarter of the mean period (the inverse of the mean frequency).
        span: The first and last row after meeting over which the slope is fitted. By default one and three mean
            periods, which skips the jump that picking the nearest neighbour causes.
    """
    from scipy.spatial import KDTree

    table = as_table(series)
    values = table.to_numpy() - table.to_numpy().mean(axis=0)
    if not np.ptp(values, axis=0).any():
        raise InputError("The series is constant, so it has no neighbours that could part; give one that varies.")
    power = (np.abs(np.fft.rfft(values, axis=0)) ** 2).sum(axis=1)
    period = int(np.ceil(power.sum() / (power @ np.fft.rfftfreq(len(values)))))
    dimension = -(-4 // values.shape[1]) if dimension is None else checks.whole("dimension", dimension, high=100)
    delay = max(1, period // 4) if delay is None else checks.whole("delay", delay)
    first, last = span or (period, 3 * period)
    first = checks.whole("The start of span", first, low=0)
    last = checks.whole("The end of span", last, low=first + 1)
    reach = (dimension - 1) * delay
    if len(values) < (needed := reach + last + 3 * period):
        raise InputError(
            f"The series has {len(values):,} rows and a mean period of {period:,}; give at least {needed:,} rows, "
            "or a shorter span."
        )
    states = sliding_window_view(values, reach + 1, axis=0)[..., ::delay].reshape(len(values) - reach, -1)
    usable = len(states) - last
    origins = np.unique(np.linspace(0, usable - 1, MOST_PAIRS).astype(int))
    # At most 2·period − 1 states are too close in time, so one of the nearest 2·period is not.
    tree, neighbours = KDTree(states[:usable]), []
    for batch in np.array_split(origins, 1 + len(origins) * period // 1_000_000):
        nearest = tree.query(states[batch], k=2 * period)[1]
        neighbours.append(nearest[np.arange(len(batch)), (abs(nearest - batch[:, None]) >= period).argmax(axis=1)])
    partners = np.concatenate(neighbours)
    lags = np.union1d(np.linspace(0, last, MOST_CURVE_POINTS).astype(int), [first])
    rounding = np.finfo(float).eps * np.abs(values).max()
    distances = (np.linalg.norm(states[origins + lag] - states[partners + lag], axis=1) for lag in lags)
    mean_logs = np.array([np.log(np.maximum(distance, rounding)).mean() for distance in distances])
    times = time_index(table.index)
    step = (times[-1] - times[0]) / (len(times) - 1)
    elapsed = lags * (step / pd.Timedelta(days=1) if isinstance(step, pd.Timedelta) else step)
    slope = np.polyfit(elapsed[lags >= first], mean_logs[lags >= first], 1)[0]
    return Divergence(float(slope), pd.Series(mean_logs, index=pd.Index(elapsed, name="time"), name="log_distance"))
