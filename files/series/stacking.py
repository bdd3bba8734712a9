"""Refusing a long table whose series would be run together, with the columns that tell them apart."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core.series.names import words
from tipwatch.files.refusals import Cure, ReadingError
from tipwatch.files.tables.table import Table

GROUP_WORDS = {"id", "group", "run", "replicate", "series", "site", "subject", "agent", "node", "tsid", "variable"}


def check_not_stacked(
    table: Table,
    times: pd.Series | None,
    keys: list[pd.Series],
    others: list[str],
    *,
    may_group: bool,
    where: Mapping[str, Any],
) -> None:
    """`keys` are the groups that were given, and `others` the columns that have no role yet."""
    if times is None:
        rows = len(table.columns)
        named = (name for name in others if not keys and GROUP_WORDS & set(words(name)))
        found = [name for name in named if 1 < table.columns[name].nunique() <= rows / 10][:1]
        cause = "The table has no time column, and"
    else:
        found = _explaining(table, times, keys, others)
        cause = f"The times in {times.name!r} are repeated, because the table"
    if found:
        groups = [*(key.name for key in keys), *found]
        first = {**where, **{name: str(table.columns[name].iloc[0]) for name in found}}
        cures = [Cure("give the group", "group", groups if len(groups) > 1 else groups[0])] * may_group
        cause += f" holds a series for each {' and '.join(found)}"
        raise ReadingError(cause, *cures, Cure("keep one series", "where", first), choices=found)


def check_no_restart(table: Table, times: pd.Series, *, counting: bool) -> None:
    """Refuse series that stand one under another. If the user is `counting` rows, only where lines set them apart."""
    steps = times.to_numpy()
    if (steps[1:] >= steps[:-1]).all():
        return
    moves = np.flatnonzero(steps[1:] != steps[:-1])
    rises = steps[moves + 1] > steps[moves]
    turns = moves[rises != (rises.mean() >= 0.5)] + 1 if len(moves) else moves
    if 0 < len(turns) <= len(steps) / 5 and (again := turns[steps[turns] == steps[0]]).size:
        line, last = table.columns.index[again[0]], table.columns.index[-1]
        apart = bool(line > table.columns.index[again[0] - 1] + 1)
        if counting and not apart:
            return
        raise ReadingError(
            f"The times in {times.name!r} start again on line {line}, as if another series began there",
            Cure("keep the first", "skip_lines", [f"{line}-{last}"]),
            *[Cure("take all rows as one series in even steps", "time", "none")] * (not apart),
        )


def _explaining(table: Table, times: pd.Series, keys: list[pd.Series], others: list[str]) -> list[str]:
    """The fewest columns within whose labels the times no longer repeat."""
    steps = times.to_numpy()
    if times.dtype.kind in "iufM" and ((steps[1:] > steps[:-1]).all() or (steps[1:] < steps[:-1]).all()):
        return []
    timed = times.notna().to_numpy()
    known = [pd.factorize(column[timed])[0] for column in (*keys, times)]
    rows, repeats = timed.sum(), _repeats(known)
    # The layout's own keys are sure; any other column must have few labels to be one.
    sure = [name for name in table.keys if name in others]
    if repeats < (1 if sure else max(2, rows / 20)):
        return []
    codes = {name: pd.factorize(table.columns[name][timed])[0] for name in dict.fromkeys(sure + others[:30])}
    labels = [name for name, code in codes.items() if code.max() > 0 and (name in sure or code.max() < rows / 2)]
    labels.sort(key=lambda name: (name not in sure, not _is_label(table, name)))
    for pool in ([name for name in labels if name in sure], labels):
        for names in (names for size in (1, 2, 3) for names in combinations(pool[: 12 if size < 3 else 6], size)):
            chosen = [codes[name] for name in names]
            few = set(names) <= set(sure) or rows - _repeats(chosen) <= rows / 3
            if few and _repeats(known + chosen) <= repeats / 100:
                return list(names)
    return []


def _repeats(columns: list) -> int:
    return int(pd.DataFrame(dict(enumerate(columns)), copy=False).duplicated().sum())


def _is_label(table: Table, name: str) -> bool:
    return table.kind(name) == "text" or bool(GROUP_WORDS & set(words(name)))
