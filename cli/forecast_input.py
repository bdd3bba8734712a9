"""From a file's rows to the evenly timed table that `tipwatch forecast` trains on."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from tipwatch import abm, ews, files
from tipwatch.core.errors import InputError
from tipwatch.ews.clock import counts_backward, time_index


def read_one_series(path: Path, **reading: Any) -> pd.DataFrame:
    """The file's columns of numbers."""
    try:
        return files.read_series(path, several=True, **reading)
    except InputError as error:
        # This command forecasts one series, so it has no --group to offer.
        raise InputError(re.sub(r"give the group \(--group .*\), or ", "", str(error))) from error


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
