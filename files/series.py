"""Reading a time series from a table: which column is the time, which the value, and which rows belong together."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.files import values
from tipwatch.files.tables import Table, listed, open_table
from tipwatch.files.times import is_row_counter, is_time_like, read_times

GROUP_WORDS = {"id", "group", "run", "replicate", "series", "site", "subject", "agent", "node", "tsid", "variable"}
MISSING_CODES = (-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -99999, 999, 999.9, 9999, 99999)


def read_series(
    path: str | Path,
    *,
    column: str | Sequence[str] | None = None,
    time: str | None = None,
    group: str | Sequence[str] | Literal[False] | None = None,
    where: Mapping[str, Any] | None = None,
    several: bool = False,
    sheet: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
) -> Any:
    """A column of numbers as a Series indexed by time, in the file's order and with NaN for gaps.

    What was assumed or left out is listed in the result's `attrs["notes"]`, which `ews.analyze` passes on.

    Args:
        path: Any file that `read_table` reads; `sheet`, `decimal`, `dayfirst` and `encoding` are as there.
        column: The column of values. Leave it out if there is only one besides the time. A list gives a DataFrame.
        time: The column of times. By default it is found by its dates, its name or its even steps. With "none",
            or if there is none, rows count as steps 0, 1, 2 and so on.
        group: The column or columns that tell a long table's series apart. They become the index's outer levels.
            False says that only one series will do, so that no message suggests a group.
        where: Keep only the rows that have these values, as in {"Lake": "R", "Year": 2019}.
        several: Give a DataFrame; without `column`, of every column of numbers.
    """
    table = open_table(path, sheet=sheet, decimal=decimal, dayfirst=dayfirst, encoding=encoding)
    several = several or not (column is None or isinstance(column, str | int))
    chosen = [table.find(name) for name in _as_list(column)]
    groups = [table.find(name, "group column") for name in _as_list(None if group is False else group)]
    filters = {table.find(name): wanted for name, wanted in (where or {}).items()}
    for name, wanted in filters.items():
        table = _rows_where(table, name, wanted)

    others = [name for name in table.names if name not in (*chosen, *groups, *filters)]
    times, time_names = read_times(table, time, others, needs_value=not chosen, several=several)
    if both := set(time_names) & {*chosen, *groups}:
        raise InputError(f"The column {both.pop()!r} cannot be the time and also a value or group; choose another.")
    others = [name for name in others if name not in time_names]
    data = {name: _numbers(table, name) for name in chosen}
    keys = [_labels(table, name) for name in groups]
    _check_not_stacked(table, times, keys, others, may_group=group is not False)
    data = data or {name: _numbers(table, name) for name in _value_columns(table, others, several)}

    frame = pd.DataFrame(data)
    if times is None:
        steps = frame.groupby(keys).cumcount() if keys else np.arange(len(frame))
        times = pd.Series(steps, frame.index, name="step")
    if (timeless := times.isna() & frame.notna().any(axis=1)).any():
        raise InputError(
            f"Line {timeless.idxmax()} has a value but no time in {times.name!r}; fill it in, or delete the row."
        )
    index = pd.MultiIndex.from_arrays([*keys, times]) if keys else pd.Index(times)
    frame = frame.set_axis(index)[times.notna().to_numpy()]
    result = frame if several else frame.iloc[:, 0]
    result.attrs["notes"] = table.notes
    return result


def _as_list(names: Any) -> list[Any]:
    return [] if names is None else [names] if isinstance(names, str | int) else list(names)


def _labels(table: Table, name: str) -> pd.Series:
    """A column as labels: numbers where that merges no two of them, and otherwise the text, "NA" included."""
    text, parsed = table.columns[name], table.parsed(name)
    if text.dtype.kind == "O" and (parsed.hasnans or parsed.nunique() < text.nunique()):
        parsed = text.astype(object).mask(text == "")
    if parsed.hasnans:
        raise InputError(f"Line {parsed.isna().idxmax()} has no {name!r}; give every row its group.")
    if alike := values.lookalikes(parsed.unique()):
        table.notes.append(f"{alike[0]!r} and {alike[1]!r} are two groups; if they are one, spell them alike.")
    return parsed


def _rows_where(table: Table, name: str, wanted: Any) -> Table:
    column = table.columns[name]
    kept = column.astype(str) == str(wanted)
    if not kept.any() and table.kind(name) == "number":
        with suppress(ValueError):
            kept = table.numbers(name) == float(wanted)
    if not kept.any():
        raise InputError(f"No row has {name} = {wanted}; choose from {listed(list(map(str, column.unique())))}.")
    for other in column[~kept].unique() if column.dtype.kind == "O" else ():
        if values.lookalikes([str(wanted), other]):
            table.notes.append(f"Rows with {name} = {other!r} were left out; if that is {wanted!r}, spell them alike.")
    return replace(table, columns=table.columns[kept])


def _value_columns(table: Table, others: list[str], several: bool) -> list[str]:
    numeric = [name for name in others if table.kind(name) == "number"]
    if len(numeric) > 1:
        numeric = [name for name in numeric if not is_row_counter(table, name)] or numeric
    if len(numeric) > 1:
        # A second clock, or a label that never changes, is not what anyone means by the data.
        numeric = [n for n in numeric if not is_time_like(table, n) and table.columns[n].nunique() > 1] or numeric
    if not numeric:
        if worded := [name for name in others if table.kind(name) == "text"]:
            first = table.columns[worded[-1]].iloc[0]
            raise InputError(
                f"No column holds numbers besides the time: {worded[-1]!r} has text such as {first[:40]!r}; "
                "write plain numbers."
            )
        raise InputError(
            f"No column holds values; the file has only {listed(table.names)}. Add one, or name it as the column."
        )
    if len(numeric) > 1 and not several:
        raise InputError(f"Several columns hold numbers: {listed(numeric)}; name one as the column (--column).")
    return numeric


def _numbers(table: Table, name: str) -> pd.Series:
    numbers = table.numbers(name)
    coded = numbers.isin(MISSING_CODES)
    if coded.any() and not coded.all():
        low, high = numbers[~coded].min(), numbers[~coded].max()
        # Only a code far outside all the other values cannot be a measurement.
        reach = np.where(numbers < 0, 0 if low >= 0 else high - low, 3 * (high - low))
        coded &= (numbers < low - reach) | (numbers > high + reach)
        if coded.any():
            codes = " or ".join(f"{code:g}" for code in numbers[coded].unique())
            table.notes.append(f"In {name!r}, {coded.sum():,} values of {codes} were taken as a code for missing.")
        return numbers.mask(coded)
    return numbers


def _check_not_stacked(
    table: Table, times: pd.Series | None, keys: list[pd.Series], others: list[str], *, may_group: bool
) -> None:
    """Refuse a long table whose series would be run together, and name the columns that tell them apart."""
    rows = len(table.columns)
    if times is None:
        found = [name for name in others if GROUP_WORDS & set(values.words(name))]
        found = [name for name in found if not keys and 1 < table.columns[name].nunique() <= rows / 10][:1]
        cause = "The table has no time column, and"
    else:
        known = pd.concat([*keys, times], axis=1, ignore_index=True)[times.notna()]
        repeats = known.duplicated().sum()
        if repeats < max(2, rows / 20):
            return
        distinct = {name: table.columns[name].nunique() for name in others[:30]}
        labels = sorted(
            (name for name in distinct if 1 < distinct[name] <= rows / 3), key=lambda name: not _is_label(table, name)
        )
        choices = (names for size in (1, 2, 3) for names in combinations(labels[: 12 if size < 3 else 6], size))
        found = next((list(names) for names in choices if _explains(known, table.columns[list(names)], repeats)), [])
        cause = f"The times in {times.name!r} are repeated, because the table"
    if found:
        groups = " ".join(f"--group {_quoted(name)}" for name in found)
        one = " ".join(f"--where {_quoted(f'{name}={table.columns[name].iloc[0]}')}" for name in found)
        cures = [f"give the group ({groups})"] * may_group + [f"keep one series ({one})"]
        raise InputError(f"{cause} holds a series for each {' and '.join(found)}; {', or '.join(cures)}.")


def _quoted(argument: str) -> str:
    """As every shell takes it."""
    return argument if re.fullmatch(r"[\w=.-]+", argument) else f'"{argument}"'


def _is_label(table: Table, name: str) -> bool:
    return table.kind(name) == "text" or bool(GROUP_WORDS & set(values.words(name)))


def _explains(known: pd.DataFrame, labels: pd.DataFrame, repeats: int) -> bool:
    if len(labels.drop_duplicates()) > len(labels) / 3:
        return False
    return known.join(labels).duplicated().sum() <= repeats / 100
