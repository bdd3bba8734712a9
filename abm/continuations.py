"""The futures of each run's window, for an ensemble of any model."""

import xarray as xr

from tipwatch.abm.evolution import risk
from tipwatch.abm.evolution.futures import continue_evolutions
from tipwatch.abm.mesa_models.continuing import continue_model_runs
from tipwatch.core.seeds import Rng


def continue_runs(
    runs: xr.Dataset, *, continuations: int = 100, rng: Rng = None, workers: int | None = None, progress: bool = True
) -> xr.Dataset:
    """Play each run on from the last step of its window, many times, with fresh randomness.

    The runs come from `simulate_invasions`, `simulate`, `simulate_evolution` or `cut_windows`, and may have been sliced
    by run or, but for cut windows, by step or generation. Returns `collapsed` and `finished` (run, continuation). The
    share of collapses estimates the most that any predictor could know at the window's end. For runs of `simulate`, a
    continuation that is not `finished` reached the horizon, and so has not collapsed.
    """
    by_kind = {"mesa": continue_model_runs, "evolution": continue_evolutions, "windows": continue_evolutions}
    play = by_kind.get(getattr(runs, "attrs", {}).get("model", ""), risk.continue_runs)
    return play(runs, continuations=continuations, rng=rng, workers=workers, progress=progress)
