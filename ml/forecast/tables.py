"""Lining a later table up with the one that a forecaster was trained on."""

from typing import Any

import numpy as np
import pandas as pd

from tipwatch.abm.populations import as_table
from tipwatch.core.errors import InputError
from tipwatch.core.series.spacing import steps_from
from tipwatch.ml.forecast.fitted import Fitted


def matched(data: Any, fitted: Fitted) -> pd.DataFrame:
    """`data` as a checked table with the training table's columns, found by name, and its time step."""
    tail = fitted.tail
    table = data if isinstance(data, pd.DataFrame) else as_table(data)
    if missing := [name for name in tail.columns if name not in table.columns]:
        raise InputError(f"The table has no column {missing[0]!r}; the forecaster was trained on {list(tail.columns)}.")
    table = as_table(table[list(tail.columns)])
    if _kind(table.index) != _kind(tail.index):
        raise InputError(f"The times are {table.index.dtype}, and were {tail.index.dtype} in training; convert them.")
    places = steps_from(tail.index, table.index)
    if abs(places[-1] - places[0] - (len(table) - 1)) > 0.2 + 0.01 * len(table):
        raise InputError(
            f"The times go from {table.index[0]} to {table.index[1]}, but from {tail.index[0]} to {tail.index[1]} in "
            "training; give rows that are as far apart as they were then."
        )
    scaling = fitted.scaling
    # Of a blend, the methods that take logs step aside at a negative value, and the others go on.
    check_not_negative(table, scaling.floored | (scaling.logged & fitted.network_only))
    if (above := (table.to_numpy() > scaling.ceiling).any(axis=0)).any():
        raise InputError(
            f"Column {table.columns[above][0]!r} passes its limit of {scaling.ceiling[above][0]:g}; train again with "
            "a higher upper, or upper=math.inf."
        )
    return table


def check_not_negative(table: pd.DataFrame, columns: np.ndarray) -> None:
    if (negative := (table.to_numpy() < 0).any(axis=0) & columns).any():
        raise InputError(
            f"Column {table.columns[negative][0]!r} turns negative, but was trained on as a density or in logs; "
            "train again with densities=False."
        )


def with_history(table: pd.DataFrame, tail: pd.DataFrame) -> np.ndarray:
    """The table's values, after those of the training table's end if the table starts where that stops."""
    follows = abs(steps_from(tail.index, table.index[:1])[0] - 1) < 0.2
    return np.vstack([tail, table]) if follows else table.to_numpy()


def with_earlier_rows(table: pd.DataFrame, tail: pd.DataFrame) -> pd.DataFrame:
    """The table after the training rows that precede it, if it starts with one of them. ETS reads far back."""
    first = table.index[0]
    overlaps = first in tail.index and tail.loc[first].equals(table.iloc[0])
    return pd.concat([tail[tail.index < first], table]) if overlaps else table


def unseen_end(table: pd.DataFrame, tail: pd.DataFrame) -> pd.DataFrame:
    """The table without the rows that were trained on, if it goes through the training table's last row."""
    last = tail.index[-1]
    return table[table.index > last] if last in table.index and table.loc[last].equals(tail.iloc[-1]) else table


def _kind(index: pd.Index) -> Any:
    if isinstance(index, pd.DatetimeIndex):
        return "dates", index.tz is None
    return {"i": "number", "u": "number", "f": "number", "m": "duration"}.get(index.dtype.kind, index.dtype)
