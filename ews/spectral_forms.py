"""Which form a window's spectrum has: a fold's, a Hopf bifurcation's, or white noise's."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core.series.values import as_series
from tipwatch.ews.detrending.detrender import Method
from tipwatch.ews.indicator.spectra import SEGMENT, welch
from tipwatch.ews.indicator.univariate import choose
from tipwatch.ews.indicator.windows import Windows
from tipwatch.ews.recipe import Recipe
from tipwatch.ews.transitions import before_transition

type Form = Callable[[np.ndarray], np.ndarray]

# The bounds are ewstools'. A Hopf form's peak lies this many rates from zero, where its power is then a fifth or less.
PEAK_OVER_RATE, HIGHEST_PEAK = np.sqrt(3.4 + np.sqrt(12.84)) / np.sqrt(0.8), 2.5
LEAST_RATE, FIRST_GRID, ZOOMS, WINDOWS_AT_ONCE = 1e-3, 65, 16, 512


def spectrum_fits(
    series: Any,
    *,
    window: float = 0.25,
    stride: int = 1,
    detrend: Method = "gaussian",
    bandwidth: float = 0.2,
    order: int = 3,
    transition: Any = None,
    direction: str | None = None,
) -> pd.DataFrame:
    """Fit the fold, Hopf and null forms to Welch's spectrum of each window, by least squares.

    The forms are 1/(ω² + rate²), the same peak at ± a frequency, and a constant. The table has a row for each window's
    last time. "fold", "hopf" and "null" are their Akaike weights, which sum to 1; "fold_rate" and "hopf_rate" are in
    each step of the series, and "hopf_period" in steps. The weights say which form fits, and not that a transition is
    near: steady red noise has a fold's spectrum. The arguments are those of `analyze`.
    """
    timeline = before_transition(as_series(series), transition, direction)
    values, length = timeline.values(), len(timeline.index)
    sizes = length, detrend, bandwidth, order, False, window, stride, False
    recipe = Recipe.for_series(*sizes, choose("smax"), for_trend=False)
    lost = recipe.detrender.lost
    windows = Windows(values[:, lost:], recipe.detrender.residuals(values)[:, lost:], recipe.window, stride, False)
    power = welch(windows.residuals[0], recipe.window, False)[windows.kept]
    if (constant := windows.constant()) is not None:
        power[constant[0]] = 0
    frequencies = 2 * np.pi * np.fft.rfftfreq(min(SEGMENT, recipe.window))
    parts = (power[start : start + WINDOWS_AT_ONCE] for start in range(0, len(power), WINDOWS_AT_ONCE))
    columns = ["fold", "hopf", "null", "fold_rate", "hopf_rate", "hopf_period"]
    return pd.DataFrame(
        np.vstack([_fits(part, frequencies) for part in parts]), timeline.index[recipe.ends(length)], columns
    )


def _fits(power: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    # The spectrum has two sides, so each frequency but zero counts twice.
    weights, count = np.sqrt(1 + (frequencies > 0)), 2 * len(frequencies) - 1
    silent = ~power.any(axis=1)
    target = _unit(np.where(silent[:, None], 1, power) * weights)
    fold_error, fold = _best(target, lambda at: weights * _peaks(frequencies, _fold_rate(at), np.zeros(1)), 1)
    hopf_error, hopf = _best(target, lambda at: weights * _peaks(frequencies, *_hopf_shape(at)), 2)
    errors = np.array([fold_error, hopf_error, 1 - (target @ _unit(weights)) ** 2])
    aic = count * np.log(np.maximum(errors, 1e-15)) + 2 * np.array([[2], [3], [1]])
    support = np.exp((aic.min(axis=0) - aic) / 2)
    rate, peak = _hopf_shape(hopf)
    table = np.column_stack([*(support / support.sum(axis=0)), _fold_rate(fold), rate, 2 * np.pi / peak])
    return np.where(silent[:, None], np.nan, table)


def _fold_rate(at: np.ndarray) -> np.ndarray:
    return LEAST_RATE + (np.pi - LEAST_RATE) * at[..., 0] ** 2


def _hopf_shape(at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rate and the peak's frequency, for a point of the unit square. A broad peak is held at the highest."""
    rate = LEAST_RATE + 4 * np.pi * at[..., 0] ** 3
    lowest = np.minimum(PEAK_OVER_RATE * rate, HIGHEST_PEAK)
    return rate, lowest + (HIGHEST_PEAK - lowest) * at[..., 1]


def _peaks(frequencies: np.ndarray, rate: np.ndarray, peak: np.ndarray) -> np.ndarray:
    width, peak = rate[..., None] ** 2, peak[..., None]
    return 1 / ((frequencies - peak) ** 2 + width) + 1 / ((frequencies + peak) ** 2 + width)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def _best(target: np.ndarray, form: Form, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """Each unit row's least squared error under a multiple of the form, and where in the unit cube that is.

    A grid finds the best of the local minima, and ever finer ones about it close in, for all rows at once.
    """
    grid = np.array(list(product(np.linspace(0, 1, FIRST_GRID), repeat=dimensions)))
    at, rows = grid[(target @ _unit(form(grid)).T).argmax(axis=1)], np.arange(len(target))
    moves = np.array(list(product((-1, 0, 1), repeat=dimensions))) / (FIRST_GRID - 1)
    for zoom in range(ZOOMS):
        tried = np.clip(at[:, None] + moves * 0.7**zoom, 0, 1)
        cosines = (_unit(form(tried)) @ target[..., None])[..., 0]
        at = tried[rows, cosines.argmax(axis=1)]
    return 1 - cosines.max(axis=1) ** 2, at
