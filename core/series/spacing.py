"""Even steps: whether times have them, and which times come next."""

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.core.series.clock import Clock, time_index
from tipwatch.core.series.direction import counts_backward

# Times printed with few digits, such as months as 1990.08 and 1990.17, stray this share of a step from an even grid.
JITTER = 0.1


def uneven_step(times: np.ndarray) -> int | None:
    """The position from which these numbers fail to rise by their usual step, or None if they rise evenly."""
    steps = np.diff(times := np.asarray(times, float))
    if not len(steps):
        return None
    if not (steps > 0).all():
        return int((steps > 0).argmin())
    if np.abs((times - times[0]) / steps.mean() - np.arange(len(times))).max() <= JITTER:
        return None
    return int(np.abs(steps - np.quantile(steps, 0.5, method="lower")).argmax())


def even_share(times: np.ndarray) -> float:
    """The share of the steps between these numbers that are the usual one, be that a rise or a fall."""
    steps = np.diff(times)
    usual = np.median(steps) if len(steps) else 0
    return float(np.mean(np.abs(steps - usual) < JITTER / 5 * abs(usual))) if usual else 0.0


def check_even(index: pd.Index, *, cure: str) -> None:
    """Refuse an index that does not rise in even steps. Months and working days are even."""
    times = _elapsed(index)[1]
    steps = np.diff(times)
    if len(steps) and (steps.max() <= 0 > steps.min() or counts_backward(time_index(index), None, [])):
        raise InputError("The times run backwards; sort the rows from oldest to newest, and negate ages such as BP.")
    if (row := uneven_step(times)) is None:
        return
    if steps[row] <= 0:
        raise InputError(
            f"The times repeat or are out of order ({index[row]}, then {index[row + 1]}); give one sorted series with "
            f"each time once, or {cure}"
        )
    raise InputError(
        f"The times are uneven or have a gap: {index[row]} to {index[row + 1]} is "
        f"{steps[row] / np.median(steps):.3g} usual steps; {cure}"
    )


def steps_from(known: pd.Index, index: pd.Index) -> np.ndarray:
    """How many steps of the even index `known` each time of `index` lies after its last."""
    clock, times = _elapsed(known)
    return (clock.numbers(time_index(index)) - times[-1]) / (times[-1] / (len(times) - 1))


def following_times(index: pd.Index, steps: int) -> pd.Index:
    """The `steps` times after the last of an even `index`."""
    clock, times = _elapsed(index)
    step = times[-1] / (len(times) - 1)
    later = clock.times(times[-1] + step * np.arange(1, steps + 1))
    if isinstance(index, pd.PeriodIndex):
        return later.to_period(index.freq)
    if index.dtype.kind == "f":
        # Dropping the rounding error lets 200.1 + 0.1 line up with a table's own 200.2.
        return later.round(9 - int(np.floor(np.log10(step))))
    return later


def _elapsed(index: pd.Index) -> tuple[Clock, np.ndarray]:
    index = time_index(index)
    clock = Clock.fitting(index, backward=False)
    return clock, clock.numbers(index)
