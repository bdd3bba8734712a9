"""A series' times along an axis."""

import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes

from tipwatch.core.series.clock import time_index
from tipwatch.visualization.style import literal


def drawable(index: pd.Index) -> pd.Index:
    """Times as numbers or dates: periods become their starts, and durations seconds."""
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
    return index.total_seconds() if isinstance(index, pd.TimedeltaIndex) else index


def beyond(record: pd.Series, analysed: pd.Index) -> pd.Series:
    """The values that come after the `analysed` times, whichever way those count, in order and on `drawable` times."""
    times, (first, last) = drawable(time_index(record.index)), drawable(analysed[[0, -1]])
    later = record.set_axis(times)[times > last if first < last else times < last]
    return later.sort_index(ascending=bool(first < last))


def time_name(index: pd.Index) -> str:
    """What to call the `drawable` times."""
    return str(index.name or "time") + " (seconds)" * isinstance(index, pd.TimedeltaIndex)


def label_times(axis: Axes, index: pd.Index) -> None:
    """Name the x axis, keep its dates short, and let it run in the order of the rows, as ages do."""
    axis.set_xlabel(literal(time_name(index)))
    times = drawable(index)
    axis.xaxis.set_inverted(bool(times[0] > times[-1]))
    if isinstance(times, pd.DatetimeIndex):
        axis.xaxis.set_major_formatter(dates.ConciseDateFormatter(axis.xaxis.get_major_locator(), tz=times.tz))
