"""An ensemble's outcomes, with each run counted once."""

from typing import TYPE_CHECKING

import numpy as np

from tipwatch.core.errors import InputError

if TYPE_CHECKING:
    import xarray as xr


def outcomes(runs: xr.Dataset, *names: str) -> list[np.ndarray]:
    """These variables, a value a run. Runs that `Dataset.where` has blanked in the first of them are left out."""
    for name in names:
        if name not in runs:
            raise InputError(f"These runs have no {name}; give an ensemble with all the variables that it came with.")
        # A condition on time makes `where` repeat every outcome along it, which would count each run many times.
        if others := [dimension for dimension in runs[name].dims if dimension != "run"]:
            raise InputError(
                f"In these runs, {name} varies along {others[0]} as well as by run; "
                f"select along {others[0]} with sel or isel, and give where a condition on runs alone."
            )
    kept = runs[names[0]].notnull().values.ravel()
    return [runs[name].values.ravel()[kept] for name in names]
