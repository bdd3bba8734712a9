"""Checks of what a plot is given."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd

from tipwatch.core.errors import InputError

if TYPE_CHECKING:
    import xarray as xr


def check_kind(value: Any, kind: Any, wanted: str) -> None:
    """Refuse a value that is not of this class. `wanted` tells the user what to give."""
    if not isinstance(value, kind):
        raise InputError(f"Cannot plot this {type(value).__name__}; give {wanted}.")


def table_with(data: Any, columns: Iterable[Hashable] = (), *, name: str = "The table") -> pd.DataFrame:
    """A DataFrame that has rows and these columns. A Series counts as one column."""
    check_kind(data, pd.DataFrame | pd.Series, "a pandas DataFrame or Series")
    table = data.to_frame() if isinstance(data, pd.Series) else data
    if table.empty:
        raise InputError(f"{name} is empty; give at least one row and one column.")
    if missing := [column for column in columns if column not in table]:
        raise InputError(f"{name} has no column {missing[0]!r}; it has {', '.join(map(repr, table.columns[:12]))}.")
    return table


def runs_with(runs: Any, variable: str, wanted: str) -> xr.Dataset:
    """An ensemble that has this variable. One run picked out of an ensemble counts as one."""
    if variable not in getattr(runs, "data_vars", ()):
        raise InputError(f"This {type(runs).__name__} is not an ensemble with {variable}; give {wanted}.")
    runs = runs if "run" in runs.dims else runs.expand_dims("run")
    if not runs.sizes["run"]:
        raise InputError("The ensemble has no runs; select at least one.")
    return runs
