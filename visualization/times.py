"""A series' times along an axis."""

import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes

from tipwatch.visualization.style import literal


def drawable(index: pd.Index) -> pd.Index:
    """Times as numbers or dates: periods become their starts, and durations seconds."""
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
    return index.total_seconds() if isinstance(index, pd.TimedeltaIndex) else index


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
