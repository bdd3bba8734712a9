"""Finding a stored run, for either model to play again."""

import numpy as np
import xarray as xr

from tipwatch.core import checks
from tipwatch.core.errors import InputError

NO_REPLAY = "These runs do not replay from their seed; use one ensemble's runs, unaltered and not renumbered."


def pick_run(runs: xr.Dataset, run: int) -> xr.Dataset:
    """The run with this number, as an ensemble of one."""
    number = checks.whole("run", run, low=0)
    runs = runs if "run" in runs.dims else runs.expand_dims("run")
    rows = np.flatnonzero(runs["run"].values == number)
    if not len(rows):
        raise InputError(f"There is no run {number} among these; choose one of runs['run'].")
    return runs.isel(run=rows)
