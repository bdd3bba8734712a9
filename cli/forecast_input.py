"""From a file's rows to the evenly timed table that `tipwatch forecast` trains on."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from tipwatch import abm, ews, files
from tipwatch.core.series.clock import time_index
from tipwatch.core.series.direction import counts_backward


def read_one_series(path: Path, **reading: Any) -> pd.DataFrame:
    """The file's columns of numbers."""
    return files.read_series(path, several=True, group=False, **reading)


def evenly_timed(
    data: pd.DataFrame, *, direction: str | None, interpolate: bool
) -> tuple[pd.DataFrame, Callable[[pd.DataFrame], pd.DataFrame], list[str]]:
    """The table in rising time, a function that gives a result the file's own kind of time again, and notes."""
    notes, times = list(data.attrs["notes"]), time_index(data.index)
    backward = counts_backward(times, direction, notes)
    table = data.set_axis((-times if backward else times).rename(None)).sort_index(kind="stable")
    if interpolate:
        table, _, changes = ews.regularize(table)
        notes += changes
        if changes:
            notes.append("Interpolated rows are easier to predict than observed ones, which flatters the scores.")

    def as_in_file(result: pd.DataFrame) -> pd.DataFrame:
        return result.set_axis((-result.index if backward else result.index).rename(times.name))

    return abm.populations.as_table(table), as_in_file, notes
