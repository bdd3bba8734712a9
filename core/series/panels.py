"""Many series in the shapes that they come in: a Dataset of runs, a wide or long table, a DataCollector's agents."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.series.names import is_time_name, time_column
from tipwatch.core.series.values import as_series


def as_many(
    data: Any, column: Hashable | None, group: Hashable | Sequence[Hashable] | None, time: Hashable | None
) -> tuple[pd.DataFrame | dict[Hashable, pd.Series], pd.Index]:
    """Separate series, as a wide table or a dict, either of which gives a series by its key; and the keys."""
    if separate := _separate(data):
        return separate, pd.Index(list(separate))
    panel = as_panel(data, column, group, time)
    if panel.empty:
        raise InputError("There are no series to analyse; check the selection.")
    if panel.ndim == 2:
        if not panel.columns.is_unique:
            raise InputError("Two series have the same name; give each column its own.")
        return panel, panel.columns
    outer = list(range(panel.index.nlevels - 1))
    keys = panel.index.droplevel(-1)
    codes, keys = keys.factorize(use_na_sentinel=False)[0], keys.unique()
    return {keys[code]: part.droplevel(outer) for code, part in panel.groupby(codes)}, keys


def as_panel(
    data: Any, column: Hashable | None, group: Hashable | Sequence[Hashable] | None, time: Hashable | None
) -> pd.DataFrame | pd.Series:
    """A wide table (a column a series, indexed by time), or a long Series whose last index level is the time."""
    if hasattr(data, "data_vars") or hasattr(data, "dims"):
        return _from_xarray(data, column, time)
    if separate := _separate(data):
        return pd.concat(separate)
    if not isinstance(data, pd.Series | pd.DataFrame):
        if np.ndim(data) != 2:
            raise InputError("Give several series: a Dataset of runs, a table, or an array with a series in each row.")
        return pd.DataFrame(np.ma.asarray(data).T)
    groups = [] if group is None else list(group) if isinstance(group, list | tuple) else [group]
    if data.ndim == 2 and not groups and data.index.nlevels == 1:
        wide = data if time is None else data.set_index(_name(time, data.columns, "time column"))
        clocks = [name for name in wide if is_time_name(name)]
        if clocks or column is not None:
            raise InputError(
                f"The table has a column {clocks[0]!r}; give it as time= (a long table needs group= too), or drop it."
                if clocks
                else "With a column of values, also give the group that tells its series apart."
            )
        return wide
    return _from_long(data, column, groups, time)


def _separate(data: Any) -> dict[Hashable, pd.Series]:
    """The series of a dict, or of a list in which they have their own times or lengths; otherwise none."""
    listed = isinstance(data, list | tuple) and all(map(np.ndim, data))
    if listed and (len(set(map(len, data))) > 1 or any(isinstance(row, pd.Series) for row in data)):
        data = dict(enumerate(data))
    return {key: as_series(series) for key, series in data.items()} if isinstance(data, dict) else {}


def _name(wanted: Any, names: Any, role: str) -> Any:
    return wanted if wanted in list(names) else checks.choice(role, wanted, list(map(str, names)))


def _from_xarray(data: Any, column: Any, time: Any) -> pd.DataFrame:
    if hasattr(data, "data_vars"):
        data = _chosen(data, column)
    if data.ndim == 1:
        return data.to_series().to_frame(data.name)
    if data.ndim != 2:
        raise InputError(f"The array has the dimensions {data.dims}; select from it until series and time are left.")
    time = (time_column(data.dims) or data.dims[-1]) if time is None else time
    return data.transpose(_name(time, data.dims, "time dimension"), ...).to_pandas()


def _chosen(runs: Any, column: Any) -> Any:
    """The named feature, strategy or measure of each run. One run by itself gives all its features or strategies."""
    name, across = ("shares", "strategy") if "strategy" in runs.dims and "shares" in runs else ("counts", "feature")
    labels = runs[across].to_numpy().tolist() if name in runs and across in runs.dims else []
    if labels and column is None and runs[name].ndim == 2:
        return runs[name]
    dimensions = runs[name].ndim - 1 if labels else 2
    measures = [other for other in runs.data_vars if runs[other].ndim == dimensions and other != name]
    if not labels + measures:
        raise InputError("The Dataset holds no series; give the runs that a simulation returned.")
    column = (labels + measures)[0] if column is None else _name(column, labels + measures, "column")
    return (runs[name].sel({across: column}) if column in labels else runs[column]).rename(column)


def _from_long(data: pd.Series | pd.DataFrame, column: Any, groups: list[Any], time: Any) -> pd.Series:
    if data.ndim == 1 and data.index.nlevels == 1:
        raise InputError("This is a single series; use ews.analyze, or give a table of several.")
    levels = [f"level_{position}" if name is None else name for position, name in enumerate(data.index.names)]
    table = data.to_frame(data.name or "value") if data.ndim == 1 else data
    unnamed = data.index.nlevels == 1 and data.index.name is None
    table = table.reset_index(drop=True) if unnamed else table.rename_axis(levels).reset_index()
    groups = [_name(name, table.columns, "group column") for name in groups]
    if time is None:
        free = [name for name in (*([] if unnamed else levels[::-1]), *table.columns) if name not in (*groups, column)]
        time = time_column(free, calendar=unnamed) or (None if unnamed else free[0])
        if time is None:
            raise InputError(f"Give the column of times as time=; the table has {', '.join(map(str, table.columns))}.")
    time = _name(time, table.columns, "time column")
    groups = groups or [name for name in levels if name != time]
    if column is None:
        left = [name for name in table if name not in (*groups, time, *levels)]
        if len(left) != 1:
            raise InputError(f"Give the column of values as column=; choose from {', '.join(map(str, left))}.")
        column = left[0]
    return table.set_index([*groups, time])[_name(column, table.columns, "column")]


def as_wide(panel: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """A column a series. Two kinds of label, such as the strategies C and D, become 0 and 1."""
    if panel.ndim == 2:
        return panel
    if not panel.index.is_unique:
        raise InputError(
            f"{panel.index[panel.index.duplicated()][0]} has more than one value; give each series one a time."
        )
    if panel.dtype.kind == "O" and len(labels := sorted(panel.dropna().unique(), key=str)) <= 2:
        panel = panel.astype(object).map({label: float(code) for code, label in enumerate(labels)})
    times = panel.index.get_level_values(-1).unique()
    return panel.unstack(list(range(panel.index.nlevels - 1))).reindex(times)
