"""What a user hands over as a series, as pandas objects and as floats."""

from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError


def as_pandas(data: Any) -> pd.Series | pd.DataFrame:
    """A list, dict, array or xarray object as a Series or a DataFrame."""
    if hasattr(data, "data_vars") and len(data.dims) > 1:
        raise InputError(
            "This is a Dataset of several series; give it to ews.analyze_many, with column= for the feature or "
            "strategy, whose results[run] is one run's analysis."
        )
    if len(getattr(data, "dims", ())) > 2:
        raise InputError(f"The array has the dimensions {data.dims}; select from it until only time is left.")
    if hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if isinstance(data, pd.Series | pd.DataFrame):
        return data
    if isinstance(data, dict):
        return pd.Series(data)
    if np.ndim(data) not in (1, 2):
        raise InputError(f"Cannot read a {type(data).__name__} as a series; give a list, an array or a pandas Series.")
    return pd.Series(data) if np.ndim(data) == 1 else pd.DataFrame(data)


def as_series(data: Any) -> pd.Series:
    """One series; a table of one column counts as one."""
    data = as_pandas(data)
    if isinstance(data, pd.Series):
        return data
    if data.shape[1] != 1:
        raise InputError(
            f"The table has {data.shape[1]:,} columns; select one, or use ews.analyze_many or ews.analyze_together."
        )
    return data.iloc[:, 0]


def as_numbers(data: Any) -> np.ndarray:
    """Floats, with NaN for a missing value."""
    kinds = {dtype.kind for dtype in data.dtypes} if isinstance(data, pd.DataFrame) else {data.dtype.kind}
    try:
        if kinds & set("Mmc"):
            raise ValueError("they are dates or complex numbers")
        numbers = _unmasked(data) if isinstance(data, np.ndarray) else data.to_numpy(float, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise InputError(f"The values are not all numbers ({error}); give numbers, with NaN for a gap.") from None
    largest = np.fmax.reduce(np.abs(numbers), axis=None, initial=0)
    if largest == np.inf:
        raise InputError("The series holds an infinite value; correct it, or mark it as missing with NaN.")
    if largest and not 1e-60 < largest < 1e60:
        raise InputError(f"Fourth powers of values around {largest:.0e} cannot be computed; change their unit.")
    return numbers


def _unmasked(array: np.ndarray) -> np.ndarray:
    """A masked value, as NetCDF readers give, is a gap; under the mask lies a code such as -999."""
    return np.asarray(np.ma.filled(array.astype(float, copy=False), np.nan))
