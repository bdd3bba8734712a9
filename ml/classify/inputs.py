"""The one entry for all that a classifier is given: ensembles, tables and arrays."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tipwatch.core import checks, seeds
from tipwatch.core.errors import InputError
from tipwatch.ml import training
from tipwatch.ml.classify.ensembles import from_ensemble, unless_unfinished
from tipwatch.ml.classify.tables import as_outcomes, from_tables
from tipwatch.ml.classify.windows import CC, CD, DD, INVASION_COUNTS, C, D, Windows, check_length, time_of


def as_windows(
    data: Any,
    *,
    collapsed: Any = None,
    window: int | None = None,
    trim: bool = False,
    features: Sequence[str] | None = None,
) -> Windows:
    """Check `data` and give its windows, which must have `window` steps or, with `trim`, are cut to that.

    `features` picks those of an ensemble or a table by name, and names an array's. Without it, the five counts of an
    invasion are read as such, and of other data every numeric feature is taken.
    """
    window = None if window is None else checks.whole("window", window)
    features = _checked_names(features)
    if isinstance(data, Windows):
        windows = data
        if features not in (None, windows.features):
            raise InputError(f"These windows do not hold just {', '.join(features or ())}; give the runs themselves.")
    elif isinstance(data, pd.DataFrame) or _is_list_of_tables(data):
        windows = from_tables(data, features=features, window=window, trim=trim, labelled=collapsed is not None)
    elif isinstance(data, xr.Dataset | xr.DataArray):
        runs = data if isinstance(data, xr.Dataset) else data.to_dataset(name="counts")
        windows = from_ensemble(runs, features=features, window=window)
    else:
        windows = _from_array(data, features)
    if windows.counts.size == 0:
        raise InputError("There are no counts; give at least one run, simulated with a window such as window=100.")
    if window is not None:
        check_length(windows.counts.shape[1], window, trim=trim, what="Each run")
        cut = None if windows.runs is None else windows.runs.isel({time_of(windows.runs): slice(window)})
        windows = windows._replace(counts=windows.counts[:, :window], runs=cut)
    if windows.features is None:
        _check_invasions(windows)
    if collapsed is not None:
        given = _in_order_of(windows.names, collapsed) if isinstance(data, pd.DataFrame) else collapsed
        windows = _relabelled(windows, unless_unfinished(as_outcomes(given, len(windows.names)), windows.runs))
    if windows.features is not None and np.isnan(windows.outcome[~windows.undecided]).any():
        raise InputError("A run that ended inside its window has no outcome; give one for each such run.")
    if (np.abs(windows.settle(windows.outcome) - windows.outcome) == 1).any():
        raise InputError("An outcome contradicts a run that froze in its window; give 1 for collapse, 0 for recovery.")
    return windows


def split(runs: Any, *, test: float = 0.2, rng: seeds.Rng = None) -> tuple[Any, Any]:
    """Training and test runs, from a Dataset or `Windows`. Those that share a `source_run` stay on one side."""
    if isinstance(runs, xr.Dataset) and "run" in runs.dims:
        count, sources = runs.sizes["run"], runs["source_run"].values if "source_run" in runs.variables else None
    elif isinstance(runs, Windows):
        count, sources = len(runs.names), runs.sources
    else:
        raise InputError(f"Cannot split a {type(runs).__name__}; give a Dataset of runs, or the result of as_windows.")
    share = checks.number("test", test, low=0, high=1)
    if share and sources is not None and len(np.unique(sources)) == 1:
        raise InputError("These windows are all from one long run, and may overlap; simulate another to test on.")
    held = training.held_out(count, validation=share, groups=sources, seed=seeds.seed_from(rng))
    return (
        (runs.where(~held), runs.where(held))
        if isinstance(runs, Windows)
        else (runs.isel(run=~held), runs.isel(run=held))
    )


def with_outcomes(windows: Windows) -> Windows:
    """The runs whose outcome is known."""
    known = ~np.isnan(windows.outcome)
    if not known.any():
        raise InputError("No run has a known outcome; give collapsed=, or runs that go on until they freeze.")
    if not known.all():
        warnings.warn(
            f"{(~known).sum():,} of {len(known):,} runs did not finish and are left out, "
            "which favours the quicker outcome.",
            stacklevel=3,
        )
    return windows.where(known)


def _checked_names(features: Sequence[str] | None) -> tuple[str, ...] | None:
    if features is None:
        return None
    names = (features,) if isinstance(features, str) else tuple(map(str, features))
    if not names or len(set(names)) < len(names):
        raise InputError(f"features is {features!r}; give at least one name, and each once.")
    return names


def _is_list_of_tables(data: Any) -> bool:
    return isinstance(data, list | tuple) and bool(data) and all(isinstance(part, pd.DataFrame) for part in data)


def _from_array(data: Any, features: tuple[str, ...] | None) -> Windows:
    try:
        counts = np.array(data, float if features else np.float32, ndmin=3, copy=None)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Cannot read counts from a {type(data).__name__}; give an ensemble (files.load opens one), "
            "a DataFrame, or an array of windows of one length."
        ) from error
    names = features or INVASION_COUNTS
    if counts.ndim != 3 or counts.shape[2] != len(names):
        raise InputError(
            f"The array has shape {np.shape(data)}; give (run, step, {len(names)}) with {', '.join(names)}, "
            "or train on others by naming them in features=."
        )
    return Windows(counts, np.full(len(counts), np.nan), np.arange(len(counts)), features=features)


def _relabelled(windows: Windows, outcome: np.ndarray) -> Windows:
    if windows.features is not None and windows.runs is not None and not np.array_equal(outcome, windows.outcome):
        # This is another question than the runs' own, so their endings and continuations do not answer it.
        windows = windows._replace(runs=windows.runs.drop_vars("collapsed", errors="ignore"), ends=None)
    return windows._replace(outcome=outcome)


def _in_order_of(names: np.ndarray, collapsed: Any) -> Any:
    """Outcomes for a table's runs, which mesa.batch_run returns in no particular order."""
    labelled = collapsed.to_series() if isinstance(collapsed, xr.DataArray) else collapsed
    if isinstance(labelled, pd.Series) and labelled.index.is_unique and set(names) <= set(labelled.index):
        return labelled.loc[names]
    if names.dtype.kind in "iuf" and (names[1:] < names[:-1]).any():
        raise InputError("The table's runs are out of order; sort them, or give the outcomes as a Series by run.")
    return collapsed


def _check_invasions(windows: Windows) -> None:
    counts = windows.counts
    with np.errstate(invalid="ignore"):
        nodes, links = counts[..., C] + counts[..., D], counts[..., CC] + counts[..., CD] + counts[..., DD]
        faults = {
            "a count is missing or negative": ~(np.isfinite(nodes + links) & (counts.min(axis=(1, 2)) >= 0)[:, None]),
            "C + D changes": np.abs(nodes - nodes[:, :1]) > 1e-6 * nodes,
            "CC + CD + DD changes": np.abs(links - links[:, :1]) > 1e-6 * links,
            "there are no nodes or no links": (nodes == 0) | (links == 0),
        }
    for fault, found in faults.items():
        if found.any():
            run, step = np.argwhere(found)[0]
            raise InputError(
                f"In run {windows.names[run]}, {fault}{f' at step {step}' if step else ''}; give the counts "
                "C, D, CC, CD and DD of one fixed network, each link counted once, or name other data's features=."
            )
