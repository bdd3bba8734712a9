"""Windows from a Dataset: of invasions, of any Mesa model, of long evolutions, or cut from long runs."""

import numpy as np
import xarray as xr

from tipwatch.abm.outcomes import outcomes
from tipwatch.core.errors import InputError
from tipwatch.core.series.spacing import uneven_step
from tipwatch.ml.classify.windows import INVASION_COUNTS, WITH_HORIZON, Windows, check_features, time_of

SOURCE = "source_run"


def from_ensemble(runs: xr.Dataset, *, features: tuple[str, ...] | None, window: int | None) -> Windows:
    """All the steps that the runs hold, or of an evolution no more than the window needs."""
    runs = runs if "run" in runs.dims else runs.expand_dims("run")
    if "collapsed" in runs:
        outcomes(runs, *(name for name in ("collapsed", "finished", "steps") if name in runs))
    counts = _counts_of(runs) if "counts" in runs or "shares" not in runs else _series_of(runs, window)
    present = [str(name) for name in counts["feature"].values.tolist()]
    if len(set(present)) < len(present):
        raise InputError("Two features have one name; give each its own.")
    own_process = runs.attrs.get("model") in WITH_HORIZON or SOURCE in runs.variables
    if features is None and (own_process or not set(INVASION_COUNTS) <= set(present)):
        features = tuple(present)
    check_features(features or INVASION_COUNTS, present, what="The runs have no feature")
    if list(features or INVASION_COUNTS) != present:
        counts = counts.isel(feature=[present.index(name) for name in features or INVASION_COUNTS])

    sources = np.broadcast_to(runs[SOURCE].values, len(counts)) if SOURCE in runs.variables else None
    from_start = features is None or (runs.attrs.get("model") in WITH_HORIZON and sources is None)
    every = _spacing(counts[time_of(runs)].values, from_start=from_start)
    outcome = np.full(len(counts), np.nan)
    if "collapsed" in runs:
        if runs["collapsed"].dtype.kind not in "biuf" or not np.isin(runs["collapsed"].fillna(0), (0, 1)).all():
            raise InputError("Some outcomes are neither true nor false; give 1 for collapse and 0 for none.")
        outcome = unless_unfinished(runs["collapsed"].values.astype(float), runs)
    ends = None
    if runs.attrs.get("model") == "mesa" and {"collapsed", "steps"} <= set(runs.data_vars):
        ends = np.ceil(runs["steps"].values / every) if every else np.where(runs["steps"] > 0, np.inf, 0)
    return Windows(counts.values, outcome, runs["run"].values, runs, every, features, sources, ends)


def unless_unfinished(outcome: np.ndarray, runs: xr.Dataset | None) -> np.ndarray:
    """The outcomes, with NaN for the runs that were cut off before they had one."""
    if runs is None or "finished" not in runs or runs.attrs.get("model") in WITH_HORIZON:
        return outcome
    return np.where(runs["finished"] == 1, outcome, np.nan)


def _counts_of(runs: xr.Dataset) -> xr.DataArray:
    if "counts" not in runs or set(runs["counts"].dims) != {"run", "step", "feature"}:
        raise InputError(
            "The runs hold no counts by run, step and feature; make them with abm.simulate or simulate_invasions "
            "and a window, such as window=100."
        )
    if runs["counts"].dtype.kind not in "biuf":
        raise InputError("The counts are not numbers; give a number for each run, step and feature.")
    return runs["counts"].transpose("run", "step", "feature")


def _series_of(runs: xr.Dataset, window: int | None) -> xr.DataArray:
    """Each strategy's share, and whatever else an evolution recorded by generation."""
    if window is None:
        raise InputError("These runs go on to their outcome, so say how many rows to learn from, such as window=50.")
    if runs["generation"][:window].max() >= runs.attrs.get("generations", np.inf):
        raise InputError(f"A window of {window:,} rows holds each run's end, and so its outcome; give a shorter one.")
    others = [str(name) for name, values in runs.data_vars.items() if set(values.dims) == {"run", "generation"}]
    runs = runs.isel(generation=slice(window))
    shares = runs["shares"].transpose("run", "generation", "strategy").values
    columns = [shares, *(runs[name].transpose("run", "generation").values[..., None] for name in others)]
    labels = {"generation": runs["generation"].values, "feature": [*map(str, runs["strategy"].values), *others]}
    return xr.DataArray(np.concatenate(columns, axis=2), labels, ("run", "generation", "feature"))


def _spacing(steps: np.ndarray, *, from_start: bool) -> float | None:
    if steps.dtype.kind not in "iuf" or uneven_step(steps) is not None or (from_start and steps[:1].any()):
        rule = "starts at step 0 and is evenly spaced" if from_start else "has evenly spaced numbers as its steps"
        raise InputError(f"A window {rule}; cut one with runs.isel(step=slice(window)).")
    return float(steps[1] - steps[0]) if len(steps) > 1 else None
