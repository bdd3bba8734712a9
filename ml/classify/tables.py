"""Windows from a table with a row for each step: a DataCollector's, `mesa.batch_run`'s or a file's."""

from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.ml.classify.windows import CC, INVASION_COUNTS, C, D, Windows, check_features, check_length

# What the columns that are no features may be called, in any case. RunId is the name that mesa.batch_run gives.
ROLES = {
    "run": {"run", "runid", "run_id"},
    "step": {"step"},
    "collapsed": {"collapsed"},
    "finished": {"finished"},
    "source_run": {"source_run"},
}
# Columns that name a run or give its ending away.
NO_FEATURES = {"index", "iteration", "seed", "rng", "model_seed", "steps", "recovered", "stopped", "reached_horizon"}


def from_tables(
    tables: list[pd.DataFrame] | pd.DataFrame,
    *,
    features: tuple[str, ...] | None,
    window: int | None,
    trim: bool,
    labelled: bool,
) -> Windows:
    """The windows of one table, or of a list with a table for each run."""
    parts = [_flattened(part) for part in ([tables] if isinstance(tables, pd.DataFrame) else tables)]
    features = features or _features_in(parts[0])
    parts = [_known_columns(part, features) for part in parts]
    if not isinstance(tables, pd.DataFrame):
        parts = [part.assign(run=number) for number, part in enumerate(parts)]
    table, wanted = pd.concat(parts, ignore_index=True), features or INVASION_COUNTS
    if table.empty:
        raise InputError("The table has no rows; give one row for each step.")
    _make_numbers(table, wanted, gaps_allowed=features is not None)

    run, names = pd.factorize(table["run"]) if "run" in table else (np.zeros(len(table), int), np.array([0]))
    step = table["step"].to_numpy(float) if "step" in table else table.groupby(run).cumcount().to_numpy()
    order = np.lexsort((step, run))
    table, run = table.iloc[order], run[order]
    every = _spacing(step[order], run, names)
    counts = table[list(range(len(wanted)))].to_numpy(float if features else np.float32)

    lengths = np.bincount(run)
    ends = lengths.cumsum() - 1
    frozen, outcome = np.zeros(len(ends), bool), np.full(len(ends), np.nan)
    if features is None:
        frozen = (counts[ends, C] == 0) | (counts[ends, D] == 0)
        outcome = np.where(frozen, counts[ends, C] == 0, np.nan)
    if "collapsed" in table:
        outcome = _of_each_run(table["collapsed"], run)
        if "finished" in table and "reached_horizon" not in table:
            outcome = np.where(_of_each_run(table["finished"], run) == 0, np.nan, outcome)
    elif window is None and not labelled:
        raise InputError(
            "The table does not say which runs collapsed; give it a column `collapsed`."
            if features
            else "Outcomes are read from each run's last row, so say how many rows to learn from, such as window=100."
        )
    if features and window is None and lengths.min() < lengths.max():
        raise InputError("The runs differ in length, so say how many rows to learn from, such as window=50.")
    window = window or int(lengths.max())
    # Only in a table that follows its runs past the window is a short run one that ended, and not one cut off.
    to_their_ends = features is not None and lengths.max() > window and (labelled or "collapsed" in table)
    check_length(max(window, int(lengths.max())), window, trim=trim, what=f"Run {names[lengths.argmax()]}")
    for short in np.flatnonzero((lengths < window) & ~frozen & (not to_their_ends))[:1]:
        check_length(int(lengths[short]), window, trim=trim, what=f"Run {names[short]}")
    checks.fits_in_memory("These windows", 8 * (len(wanted) + 1) * window * len(ends), cure="give a shorter window")
    # A model stops collecting when it ends, and its last state lasts.
    rows = np.minimum((ends - lengths + 1)[:, None] + np.arange(window), ends[:, None])
    sources = table["source_run"].to_numpy()[ends] if "source_run" in table else None
    # Without steps, an invasion's counts show whether updates were skipped. Other rows are taken for a step each.
    every = every if features or "step" in table else None
    last_rows = np.where(lengths < lengths.max(), lengths - 1, np.inf) if to_their_ends else None
    return Windows(counts[rows], outcome, np.asarray(names), None, every, features, sources, last_rows)


def holds_invasions(table: pd.DataFrame) -> bool:
    """Whether the table is meant as an invasion's counts, though one may be missing."""
    return len({name.lower() for name in INVASION_COUNTS[CC:]}.intersection(map(_spelled, table.columns))) > 1


def as_outcomes(collapsed: Any, count: int) -> np.ndarray:
    """1, 0 or NaN for each of `count` flags, which may be text."""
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


def _flattened(table: pd.DataFrame) -> pd.DataFrame:
    named_index = any(table.index.names) and not set(table.index.names) & set(table.columns)
    return table.reset_index() if named_index else table


def _spelled(column: Any) -> str:
    return str(column).strip().lstrip("#").lower()


def _features_in(table: pd.DataFrame) -> tuple[str, ...] | None:
    """The numeric columns that are features, or None for what is meant as an invasion's counts."""
    if holds_invasions(table):
        return None
    others = NO_FEATURES.union(*ROLES.values())
    numeric = [dtype.kind in "biuf" for dtype in table.dtypes]
    found = [
        str(name)
        for name, is_numeric in zip(table.columns, numeric, strict=True)
        if is_numeric and _spelled(name) not in others
    ]
    for name, column in table.items():
        # One bad cell turns a column into text, and leaving it out would lose a reporter in silence.
        if column.dtype.kind == "O" and _spelled(name) not in others and _mostly_numbers(column):
            found.append(str(name))
    if not found:
        raise InputError("The table has no column of numbers to learn from; give one for each reporter.")
    return tuple(found)


def _mostly_numbers(column: pd.Series) -> bool:
    return column.dropna().head(1000).astype(str).str.fullmatch(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?").mean() > 0.5


def _known_columns(table: pd.DataFrame, features: tuple[str, ...] | None) -> pd.DataFrame:
    """The columns with a role, under its name, and the features, under their positions."""
    exact, spelled = [str(column) for column in table.columns], [_spelled(column) for column in table.columns]
    places: dict[Any, list[int]] = {
        role: [place for place, column in enumerate(spelled) if column in spellings]
        for role, spellings in (ROLES | {"reached_horizon": {"reached_horizon"}}).items()
    }
    wanted = features or INVASION_COUNTS
    for position, name in enumerate(wanted):
        columns, sought = (exact, name) if features else (spelled, name.lower())
        places[position] = [place for place, column in enumerate(columns) if column == sought]
    check_features(wanted, [name for at, name in enumerate(wanted) if places[at]], what="The table has no column")
    for key, found in places.items():
        if len(found) > 1:
            raise InputError(
                f"The table has {len(found)} columns for {key if key in ROLES else exact[found[0]]}; keep one."
            )
    return pd.DataFrame({key: table.iloc[:, found[0]].to_numpy() for key, found in places.items() if found})


def _make_numbers(table: pd.DataFrame, wanted: tuple[str, ...], *, gaps_allowed: bool) -> None:
    labels: dict[Any, str] = dict(enumerate(wanted)) | {role: role for role in ("run", "step", "source_run")}
    for key in (key for key in labels if key in table):
        values = table[key] if key in ("run", "source_run") else pd.to_numeric(table[key], errors="coerce")
        wrong = values.isna() & (table[key].notna() if gaps_allowed and key not in ROLES else True)
        if wrong.any():
            row = int(wrong.argmax())
            found = "no number" if pd.isna(table[key].iloc[row]) else f"{table[key].iloc[row]!s:.40}"
            raise InputError(f"Row {row + 1} has {found} under {labels[key]}; give a plain number, without separators.")
        table[key] = values


def _spacing(step: np.ndarray, run: np.ndarray, names: Any) -> float | None:
    gaps, within = np.diff(step), np.diff(run) == 0
    every = float(gaps[within].min()) if within.any() else None
    if len(broken := np.flatnonzero(within & (~np.isclose(gaps, every) if every else gaps == 0))):
        raise InputError(
            f"In run {names[run[broken[0]]]}, step {step[broken[0]]:g} is followed by {step[broken[0] + 1]:g}; "
            "give evenly spaced steps, each once, and a column `run` if there are several runs."
        )
    return every


def _of_each_run(column: pd.Series, run: np.ndarray) -> np.ndarray:
    by_run = pd.Series(as_outcomes(column, len(run))).groupby(run)
    if (by_run.nunique() > 1).any():
        raise InputError(f"The column {column.name} changes within a run; let it say how the whole run ends.")
    return by_run.first().to_numpy()
