"""A series' values, its groups, and the rows that were asked for."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.files.refusals import Cure, ReadingError, counted, listed
from tipwatch.files.series.times import is_row_counter, is_time_like
from tipwatch.files.tables.table import Table
from tipwatch.files.values import codes
from tipwatch.files.values.spellings import cell_error, lookalikes


def value_candidates(table: Table, others: list[str]) -> list[str]:
    """The columns of numbers, less those that nobody means by the data: row numbers, clocks and constants."""
    numeric = [name for name in others if table.kind(name) == "number"]
    for is_idle in (
        lambda name: name in table.labels,
        lambda name: is_row_counter(table, name),
        lambda name: is_time_like(table, name) or not (table.columns[name] != table.columns[name].iloc[0]).any(),
    ):
        if len(numeric) > 1:
            numeric = [name for name in numeric if not is_idle(name)] or numeric
    return numeric


def value_columns(table: Table, others: list[str], *, several: bool) -> list[str]:
    """The columns of values, where none was named."""
    numeric = value_candidates(table, others)
    if not numeric and (worded := [name for name in others if table.kind(name) == "text"]):
        first = table.columns[worded[-1]].iloc[0]
        cause = f"No column holds numbers besides the time: {worded[-1]!r} has text such as {first[:40]!r}"
        raise ReadingError(cause, Cure("write plain numbers"), Cure("take that as a gap", "missing", [first]))
    if not numeric:
        cause = f"No column holds values besides the time; the file has only {listed(table.names)}"
        raise ReadingError(cause, Cure("add one"), Cure("name one as the values", "column", table.names[-1]))
    if len(numeric) > 1 and not several:
        cures = [Cure("name one", "column", numeric[0])]
        if len(numeric) == 12 and not table.has_header:
            cures.append(Cure("take them as the months of each year", "layout", "year_by_month"))
        raise ReadingError(f"Several columns hold numbers: {listed(numeric)}", *cures, choices=numeric)
    return numeric


def values(table: Table, name: str) -> pd.Series:
    """A column as floats, with gaps for the codes that stand for one. A number that may be such a code is refused."""
    options = table.source.options
    numbers = table.without_codes(table.numbers(name), table.known_codes)
    if options.only_given_codes:
        return numbers
    sure, suspected = codes.undeclared(numbers.to_numpy())
    if suspected:
        given = [int(code) if code.is_integer() and abs(code) < 1e15 else code for code in suspected]
        coded = (numbers == suspected[0]).to_numpy()
        raise cell_error(
            table.columns[name],
            coded,
            f"lies apart from the other values ({counted(coded.sum(), 'time')}), so it may be a code for missing",
            Cure("take it as a gap", "missing", given),
            Cure("as a value", "missing", ["none"]),
        )
    return table.without_codes(numbers, sure)


def labels(table: Table, name: str) -> pd.Series:
    """A column as labels: numbers where that merges no two of them, and otherwise the text, "NA" included."""
    text, parsed = table.columns[name], table.parsed(name)
    if text.dtype.kind == "O" and (parsed.hasnans or parsed.nunique() < text.nunique()):
        parsed = text.mask(text == "")
    if parsed.hasnans:
        raise InputError(f"Line {parsed.isna().idxmax()} has no {name!r}; give every row its group.")
    if alike := lookalikes(parsed.unique()):
        table.note(f"{alike[0]!r} and {alike[1]!r} are two groups; if they are one, spell them alike.")
    return parsed


def rows_where(table: Table, name: str, wanted: Any) -> Table:
    """The rows that have this label or number in a column."""
    column = table.columns[name]
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    text = pd.Series(distinct.astype(str).take(codes), column.index)
    kept = (text == str(wanted)).to_numpy()
    if table.kind(name) == "number":
        # 7 is also 7.0, but 007 is a label of its own.
        with suppress(ValueError):
            if not text.str.fullmatch(r"0\d+").any() or not kept.any():
                kept = kept | (table.numbers(name) == float(wanted)).to_numpy()
    if not kept.any():
        levels = text.unique().tolist()
        cause = f"No row has {name} = {wanted}; the rows have {listed(levels)}"
        raise ReadingError(cause, Cure("choose one", "where", {name: levels[0]}), choices=levels)
    blank = (text == "").to_numpy()
    if (under := blank[1:] & kept[:-1]).any():
        line = column.index[1 + np.argmax(under)]
        if under.sum() == kept.sum() and blank.mean() > 0.5:
            raise InputError(f"Line {line} has no {name!r}, as when a label is written once; give it on every row.")
        table.note(f"{counted(blank.sum(), 'row')} with no {name}, such as line {line}, went unread.")
    for other in text[~kept].unique()[:10_000] if column.dtype.kind == "O" else ():
        if lookalikes([str(wanted), other]):
            table.note(f"Rows with {name} = {other!r} were left out; if that is {wanted!r}, spell them alike.")
    return replace(table, columns=table.columns[kept])
