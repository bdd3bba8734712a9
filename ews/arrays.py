"""The single steps, for those who want residuals, indicators or evenly spaced values without a test."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.series.timeline import lay_out
from tipwatch.core.series.values import as_numbers, as_pandas
from tipwatch.ews.detrending.detrender import Detrender, Method
from tipwatch.ews.indicator.univariate import DEFAULT_INDICATORS, Choice, choose
from tipwatch.ews.recipe import BATCH_VALUES, Recipe
from tipwatch.ews.significance.kendall import kendall_taus
from tipwatch.ews.transitions import before_transition


class Regular(NamedTuple):
    """Evenly spaced `data`, earliest first; which of its rows were `filled` in; and `notes` on what was done."""

    data: Any
    filled: np.ndarray
    notes: list[str]


def regularize(data: Any, *, transition: Any = None, direction: str | None = None, causal: bool = False) -> Regular:
    """A Series or DataFrame on evenly spaced times, earliest first, with no gaps.

    Rows are sorted, values at a repeated time averaged, missing ends dropped, and gaps and uneven times interpolated
    linearly. A table of several stacked series, or a series that is mostly gaps, is refused. Calendar months are even
    steps, and so are working days, if 14 or more dates keep to five or six days of the week; a holiday is then a gap.

    Args:
        data: Values indexed by numbers, dates or durations.
        transition: Keep only the times up to and including this one. "auto" asks `find_transition`.
        direction: "backward" if larger numbers are earlier, else "forward". By default numbers that descend, or
            whose name says so (`years_bp`), count backward; dates, calendar years and steps never do. Where it
            is in doubt, as for an ascending `age`, it must be given.
        causal: Fill with the last value, so that no value depends on a later one.
    """
    data = as_pandas(data)
    timeline = before_transition(data, transition, direction, causal)
    if data.ndim == 1:
        even = pd.Series(timeline.values()[0], timeline.index, name=data.name)
    else:
        even = pd.DataFrame(timeline.values().T, timeline.index, data.columns)
    return Regular(even, timeline.filled, list(timeline.notes))


def detrend(
    data: Any, *, method: Method = "gaussian", bandwidth: float = 0.2, order: int = 3, causal: bool = False
) -> Any:
    """The residuals about a trend, in the shape of `data`. A missing value stays missing and spoils no other.

    Args:
        data: A Series, a DataFrame of series in columns, or an array with time along its last axis.
        method: "gaussian", "lowess", "savgol", "linear", "difference" (whose first residual is NaN) or "none"; or a
            function from an array of evenly spaced values to their residuals, such as `scipy.signal.detrend`.
        bandwidth: A float up to 1 is a share of the series; otherwise points. It is the span of lowess and savgol
            (made odd), and 2.7 standard deviations of the Gaussian kernel, whose ends are reflected. Lowess makes three
            robustness passes; from 5,000 points a span it is fitted at 2,500 points a span, and joined up.
        order: The degree of savgol's polynomials.
        causal: Fit each point's trend to it and the points before it only.
    """
    options: dict[str, Any] = {"method": method, "bandwidth": bandwidth, "order": order, "causal": causal}
    if isinstance(data, pd.DataFrame):
        return data.apply(detrend, **options)
    if isinstance(data, pd.Series):
        timeline = lay_out(data, causal=causal)
        values = timeline.values()[0]
        even = detrend(values, **options)
        residuals = np.full(len(data), np.nan)
        if timeline.on_grid:
            residuals[timeline.rows] = even[timeline.at.astype(int)]
        else:
            trend = values - even
            at = np.floor(timeline.at) if causal else timeline.at
            residuals[timeline.rows] = timeline.observed[0] - np.interp(at, np.arange(len(trend)), trend)
        return pd.Series(residuals, data.index, name=data.name)

    rows, shape = _as_rows(data, gaps=True)
    detrender = Detrender.checked(method, bandwidth, order, causal, shape[-1])
    result = np.empty_like(rows)

    def work(part: slice) -> None:
        result[part] = detrender.residuals(np.nan_to_num(rows[part]))

    in_batches(work, rows.shape)
    for row in np.flatnonzero(np.isnan(rows).any(axis=1)):
        result[row] = detrend(pd.Series(rows[row]), **options)
    return result.reshape(shape)


def indicators(
    values: Any,
    *,
    indicators: Choice = DEFAULT_INDICATORS,
    window: float = 0.25,
    detrend: Method = "gaussian",
    bandwidth: float = 0.2,
    order: int = 3,
    stride: int = 1,
    expanding: bool = False,
    causal: bool = False,
    workers: int | None = None,
) -> dict[str, np.ndarray]:
    """Rolling indicators of a batch of evenly spaced series, which lie along the last axis of `values`.

    Each array has the batch's shape, with complete windows in place of time: n - window + 1 of them at stride 1.
    The arguments are those of `analyze`. With `window=1.0` there is one value for each whole series.
    """
    rows, shape = _as_rows(values, gaps=False)
    recipe = Recipe.for_series(
        shape[-1], detrend, bandwidth, order, causal, window, stride, expanding, choose(indicators), for_trend=False
    )
    count = len(range(shape[-1])[recipe.ends(shape[-1])])
    size = 8 * len(rows) * count * len(recipe.indicators)
    checks.fits_in_memory("The indicators", size, cure="give a larger stride or fewer series")
    result = {name: np.empty((len(rows), count)) for name in recipe.indicators}

    def work(part: slice) -> None:
        for name, found in recipe.measure(rows[part]).items():
            result[name][part] = found

    in_batches(work, rows.shape, workers=workers)
    return {name: found.reshape(*shape[:-1], count) for name, found in result.items()}


def kendall_tau(values: Any) -> Any:
    """Kendall's tau-b against time, along the last axis. NaNs are skipped; a constant or under 10 values give NaN."""
    rows, shape = _as_rows(values, gaps=True)
    return kendall_taus(np.require(rows, requirements=["C", "W"]), False).reshape(shape[:-1])[()]


def in_batches(
    work: Callable[[slice], None],
    shape: tuple[int, ...],
    *,
    workers: int | None = None,
    progress: bool = False,
    description: str = "Indicators",
) -> None:
    """Call `work` on slices of the first axis of an array of this shape, on all cores if there is enough to do."""
    batch = max(1, BATCH_VALUES // int(np.prod(shape[1:])))
    if shape[0] <= batch:
        work(slice(0, shape[0]))
        return
    from tipwatch.core.threads import in_chunks  # a single series need not wait for this import

    # Fixed batches keep even the rounding the same for any number of workers.
    in_chunks(
        lambda start, _stop, _halt: work(slice(start * batch, min((start + 1) * batch, shape[0]))),
        -(-shape[0] // batch),
        workers=workers,
        progress=progress,
        description=description,
        largest=1,
    )


def _as_rows(values: Any, *, gaps: bool) -> tuple[np.ndarray, tuple[int, ...]]:
    if isinstance(values, pd.DataFrame):
        raise InputError("This takes an array with time along its last axis; give table.to_numpy().T.")
    array = as_numbers(np.asanyarray(values))
    if not array.size or array.ndim == 0 or array.shape[-1] < 2:
        raise InputError(f"An array of shape {array.shape} holds no series; put time along the last axis.")
    if not gaps and np.isnan(array).any():
        raise InputError("The series have missing values; fill them with ews.regularize, or use ews.analyze.")
    return array.reshape(-1, array.shape[-1]), array.shape
