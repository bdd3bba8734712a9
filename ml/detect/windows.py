"""The windows that every detector reads, and their detrending."""

from typing import Any

import numpy as np

from tipwatch import ews
from tipwatch.core.errors import InputError

WINDOW, STRIDE = 500, 10
SMOOTHING_SPAN, SMOOTHING_ORDER = 101, 5


def residuals_of(shares: np.ndarray) -> np.ndarray:
    """What the paper's Savitzky-Golay filter (101 points, order 5) leaves of each row, using that row alone."""
    return ews.detrend(shares, method="savgol", bandwidth=SMOOTHING_SPAN, order=SMOOTHING_ORDER)


def as_shares(values: Any) -> np.ndarray:
    """Shares of contributors as an array of floats."""
    try:
        shares = np.asarray(values)
        shares = shares if shares.dtype.kind == "f" else shares.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError("These are not numbers; give shares of contributors, as in games['cooperation'].") from error
    if np.isnan(shares).any():
        raise InputError("Some rounds have no value; give a stretch without gaps.")
    if shares.size and not 0 <= shares.min() <= shares.max() <= 1:
        raise InputError(
            f"The values run from {shares.min():g} to {shares.max():g}; give shares of contributors from 0 to 1, "
            "not detrended, and divide percentages by 100."
        )
    return shares


def as_windows(data: Any) -> np.ndarray:
    """The (window, round) shares of a data set, an array of windows or a single window."""
    if hasattr(data, "data_vars"):
        if "cooperation" not in data:
            raise InputError("This Dataset has no `cooperation`; give a result of ml.detect.data_set.")
        data = data["cooperation"]
    windows = np.atleast_2d(as_shares(data))
    if windows.ndim != 2 or windows.shape[1] != WINDOW:
        raise InputError(
            f"The input has the shape {windows.shape}; give windows of {WINDOW} rounds as rows, "
            "or pass a whole series to rolling_warning."
        )
    return windows
