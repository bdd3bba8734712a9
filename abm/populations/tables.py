"""Tables of numbers at even times, which exponents and forecasts both need."""

from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.core.series.clock import time_index
from tipwatch.core.series.spacing import check_even, following_times, steps_from

__all__ = ["as_table", "following_times", "steps_from"]

CURE = "keep an even stretch without gaps, or interpolate (ews.regularize, or --interpolate)."


def as_table(data: Any) -> pd.DataFrame:
    """A DataFrame, Series or array as a table of finite floats whose index rises in even steps."""
    if not isinstance(data, pd.DataFrame | pd.Series) and np.ndim(data) not in (1, 2):
        raise InputError(f"Cannot use a {type(data).__name__} as a series; give a DataFrame with a row for each time.")
    table = pd.DataFrame(data)
    if table.empty:
        raise InputError("The table is empty; give a row for each time and a column for each variable.")
    if table.columns.has_duplicates:
        raise InputError(f"Two columns are called {table.columns[table.columns.duplicated()][0]!r}; rename one.")
    for name, dtype in table.infer_objects().dtypes.items():
        if dtype.kind not in "biuf":
            raise InputError(f"Column {name!r} does not hold numbers; drop it, or make it the index if it is the time.")
    table = table.astype(float)
    if not isinstance(table.index, pd.PeriodIndex):
        table.index = time_index(table.index)
    table.attrs = dict(getattr(data, "attrs", {}))
    missing = np.argwhere(~np.isfinite(table.to_numpy()))
    if len(missing):
        row, column = missing[0]
        raise InputError(
            f"Column {table.columns[column]!r} has a gap (a missing or infinite value) at {table.index[row]}, "
            f"{len(missing):,} in all; {CURE}"
        )
    check_even(table.index, cure=CURE)
    return table
