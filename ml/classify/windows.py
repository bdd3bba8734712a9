"""From an ensemble, a table or an array to the observation windows that a classifier reads."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from tipwatch.core import checks
from tipwatch.core.errors import InputError

FEATURES = ["C", "D", "CC", "CD", "DD"]
C, D, CC, CD, DD = range(5)
# What each column of a table may be called, in any case. RunId is the name that mesa.batch_run gives.
COLUMNS = {
    **{name: {name.lower()} for name in FEATURES},
    "run": {"run", "runid", "run_id"},
    "step": {"step"},
    "collapsed": {"collapsed"},
    "finished": {"finished"},
}


class Windows(NamedTuple):
    """The first steps of some runs, and how each ended."""

    counts: np.ndarray  # (run, step, feature)
    outcome: np.ndarray  # 1 for collapse, 0 for recovery, NaN where it is not known
    names: np.ndarray
    runs: xr.Dataset | None = None  # the ensemble, from which states can be replayed
    every: float | None = None  # the updates between steps, if the input says

    @property
    def undecided(self) -> np.ndarray:
        """Whether both strategies are left at the window's end."""
        return (self.counts[:, -1, C] > 0) & (self.counts[:, -1, D] > 0)

    @property
    def replayable(self) -> bool:
        """Whether the runs say how they were simulated, so that their states can be had."""
        return self.runs is not None and {"seed", "network"} <= self.runs.attrs.keys()

    def settle(self, probability: np.ndarray) -> np.ndarray:
        """`probability`, with the known outcome in its place for the runs that froze inside the window."""
        return np.where(self.undecided, probability, self.counts[:, -1, C] == 0).astype(float)

    def where(self, keep: np.ndarray) -> Windows:
        if keep.all():
            return self
        runs = None if self.runs is None else self.runs.isel(run=keep)
        return Windows(self.counts[keep], self.outcome[keep], self.names[keep], runs, self.every)


def as_windows(data: Any, *, collapsed: Any = None, window: int | None = None, trim: bool = False) -> Windows:
    """Check `data` and give its windows, which must have `window` steps or, with `trim`, are cut to that."""
    window = None if window is None else checks.whole("window", window)
    by_name = isinstance(data, pd.DataFrame)
    if isinstance(data, list | tuple) and data and all(isinstance(part, pd.DataFrame) for part in data):
        tables = [_known_columns(part).assign(run=number) for number, part in enumerate(data)]
        data = pd.concat(tables, ignore_index=True)
    if isinstance(data, Windows):
        windows = data
    elif isinstance(data, pd.DataFrame):
        windows = _from_table(_known_columns(data), window=window, trim=trim, labelled=collapsed is not None)
    elif isinstance(data, xr.Dataset | xr.DataArray):
        windows = _from_ensemble(data if isinstance(data, xr.Dataset) else data.to_dataset(name="counts"))
    else:
        windows = _from_array(data)
    if windows.counts.size == 0:
        raise InputError("There are no counts; give at least one run, simulated with a window such as window=100.")
    if window is not None:
        _check_length(windows.counts.shape[1], window, trim=trim, what="Each run")
        runs = None if windows.runs is None else windows.runs.isel(step=slice(window))
        windows = windows._replace(counts=windows.counts[:, :window], runs=runs)
    _check_counts(windows)
    if collapsed is not None:
        outcome = _flags(_in_order_of(windows.names, collapsed) if by_name else collapsed, len(windows.names))
        windows = windows._replace(outcome=_unless_unfinished(outcome, windows.runs))
    if (np.abs(windows.settle(windows.outcome) - windows.outcome) == 1).any():
        raise InputError("An outcome contradicts a run that froze in its window; give 1 for collapse, 0 for recovery.")
    return windows


def _from_ensemble(runs: xr.Dataset) -> Windows:
    if "counts" not in runs or not {"step", "feature"} <= set(runs["counts"].dims) <= {"run", "step", "feature"}:
        raise InputError("The runs hold no counts; make them with simulate_invasions and a window, such as window=100.")
    if "run" not in runs.dims:
        runs = runs.expand_dims("run")
    if repeated := [name for name in ("collapsed", "finished", "steps") if name in runs and runs[name].ndim > 1]:
        raise InputError(f"{repeated[0]} has several values for each run; select with isel or sel, and not with where.")
    steps = runs["step"].values
    every = float(steps[1]) if len(steps) > 1 else None
    if not np.array_equal(steps, np.arange(len(steps)) * (every or 1)):
        raise InputError("A window starts at step 0 and is evenly spaced; cut one with runs.isel(step=slice(window)).")
    if not set(FEATURES) <= set(runs["feature"].values.tolist()):
        raise InputError(f"The counts must have the features {', '.join(FEATURES)}; keep all five.")
    counts = runs["counts"].transpose("run", "step", "feature")
    if runs["feature"].values.tolist() != FEATURES:
        counts = counts.sel(feature=FEATURES)
    outcome = np.full(len(counts), np.nan)
    if "collapsed" in runs:
        outcome = _unless_unfinished(runs["collapsed"].values.astype(float), runs)
    return Windows(counts.values, outcome, runs["run"].values, runs, every)


def _from_array(data: Any) -> Windows:
    try:
        counts = np.array(data, np.float32, ndmin=3, copy=None)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Cannot read counts from a {type(data).__name__}; give an ensemble (files.load opens one), "
            "a DataFrame, or an array of windows of one length."
        ) from error
    if counts.ndim != 3 or counts.shape[2] != len(FEATURES):
        raise InputError(f"The array has shape {np.shape(data)}; give (run, step, 5), the five being C, D, CC, CD, DD.")
    return Windows(counts, np.full(len(counts), np.nan), np.arange(len(counts)))


def _known_columns(table: pd.DataFrame) -> pd.DataFrame:
    if any(table.index.names) and not set(table.index.names) & set(table.columns):
        table = table.reset_index()
    spelled = [str(column).strip().lstrip("#").lower() for column in table.columns]
    known = {}
    for name, spellings in COLUMNS.items():
        places = [place for place, column in enumerate(spelled) if column in spellings]
        if len(places) > 1:
            raise InputError(f"The table has {len(places)} columns for {name}; keep one.")
        if places:
            known[name] = table.iloc[:, places[0]].to_numpy()
    if missing := [name for name in FEATURES if name not in known]:
        raise InputError(f"The table has no column {', '.join(missing)}; give the counts C, D, CC, CD and DD.")
    return pd.DataFrame(known)


def _from_table(table: pd.DataFrame, *, window: int | None, trim: bool, labelled: bool) -> Windows:
    if table.empty:
        raise InputError("The table has no rows; give one row for each update.")
    for name in table.columns.drop(["collapsed", "finished"], errors="ignore"):
        values = table[name] if name == "run" else pd.to_numeric(table[name], errors="coerce")
        if values.isna().any():
            row = int(values.isna().argmax())
            found = "no number" if pd.isna(table[name].iloc[row]) else f"{table[name].iloc[row]!s:.40}"
            raise InputError(f"Row {row + 1} has {found} under {name}; give a plain number, without separators.")
        table[name] = values
    run, names = pd.factorize(table["run"]) if "run" in table else (np.zeros(len(table), int), np.array([0]))
    step = table["step"].to_numpy(float) if "step" in table else table.groupby(run).cumcount().to_numpy()
    order = np.lexsort((step, run))
    run, step, counts = run[order], step[order], table[FEATURES].to_numpy(np.float32)[order]
    gaps, within = np.diff(step), np.diff(run) == 0
    every = float(gaps[within].min()) if within.any() else None
    if len(broken := np.flatnonzero(within & (gaps != every if every else gaps == 0))):
        raise InputError(
            f"In run {names[run[broken[0]]]}, step {step[broken[0]]:g} is followed by {step[broken[0] + 1]:g}; "
            "give evenly spaced steps, each once, and a column `run` if there are several runs."
        )
    lengths = np.bincount(run)
    ends = lengths.cumsum() - 1
    frozen = (counts[ends, C] == 0) | (counts[ends, D] == 0)
    outcome = np.where(frozen, counts[ends, C] == 0, np.nan)
    if "collapsed" in table:
        outcome = _of_each_run(table["collapsed"].iloc[order], run)
        if "finished" in table:
            outcome = np.where(_of_each_run(table["finished"].iloc[order], run) == 0, np.nan, outcome)
    elif window is None and not labelled:
        raise InputError(
            "Outcomes are read from each run's last row, so say how many rows to learn from, such as a window of 100."
        )
    window = window or int(lengths.max())
    _check_length(int(lengths.max()), window, trim=trim, what=f"Run {names[lengths.argmax()]}", may_be_short=True)
    for short in np.flatnonzero((lengths < window) & ~frozen)[:1]:
        _check_length(int(lengths[short]), window, trim=trim, what=f"Run {names[short]}")
    checks.fits_in_memory("These windows", 40 * window * len(ends), cure="give a shorter window")
    # A model stops collecting when it freezes, and a frozen state lasts.
    rows = np.minimum((ends - lengths + 1)[:, None] + np.arange(window), ends[:, None])
    return Windows(counts[rows], outcome, np.asarray(names), every=every if "step" in table else None)


def _unless_unfinished(outcome: np.ndarray, runs: xr.Dataset | None) -> np.ndarray:
    return outcome if runs is None or "finished" not in runs else np.where(runs["finished"] == 1, outcome, np.nan)


def _of_each_run(column: pd.Series, run: np.ndarray) -> np.ndarray:
    by_run = pd.Series(_flags(column, len(run))).groupby(run)
    if (by_run.nunique() > 1).any():
        raise InputError(f"The column {column.name} changes within a run; let it say how the whole run ends.")
    return by_run.first().to_numpy()


def _in_order_of(names: np.ndarray, collapsed: Any) -> Any:
    """Outcomes for a table's runs, which mesa.batch_run returns in no particular order."""
    labelled = collapsed.to_series() if isinstance(collapsed, xr.DataArray) else collapsed
    if isinstance(labelled, pd.Series) and labelled.index.is_unique and set(names) <= set(labelled.index):
        return labelled.loc[names]
    if names.dtype.kind in "iuf" and (names[1:] < names[:-1]).any():
        raise InputError("The table's runs are out of order; sort them, or give the outcomes as a Series by run.")
    return collapsed


def _flags(collapsed: Any, count: int) -> np.ndarray:
    values = pd.Series(np.ravel(collapsed))
    if len(values) != count:
        raise InputError(f"There are {len(values):,} outcomes for {count:,} runs; give one for each.")
    if values.dtype == bool:
        return values.to_numpy(float)
    spelled = values.astype(str).str.strip().str.lower()
    outcome = spelled.map({"1": 1, "1.0": 1, "true": 1, "0": 0, "0.0": 0, "false": 0}).to_numpy(float)
    if (wrong := np.isnan(outcome) & values.notna().to_numpy()).any():
        raise InputError(f"An outcome is {values[wrong].iloc[0]!s:.40}; give 1 for collapse and 0 for recovery.")
    return outcome


def _check_length(length: int, window: int, *, trim: bool, what: str, may_be_short: bool = False) -> None:
    if length < window and not may_be_short:
        raise InputError(
            f"{what} has {length:,} steps but the window is {window:,}; observe for longer, "
            f"or train with a window of {length:,}."
        )
    if length > window and not trim:
        raise InputError(
            f"{what} has {length:,} steps but the window is {window:,}; train with a window of {length:,}, "
            f"or use only the first {window:,} steps (trim=True, or --trim on the command line)."
        )


def _check_counts(windows: Windows) -> None:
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
                "C, D, CC, CD and DD of one fixed network, each link counted once."
            )
