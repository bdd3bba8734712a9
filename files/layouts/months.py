"""Year-by-month grids: under the months' names, as NASA's are, or under two years and no names, as NOAA's are."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from tipwatch.files.refusals import Cure, ReadingError
from tipwatch.files.source.cells import Row
from tipwatch.files.source.opening import Source
from tipwatch.files.tables import plain
from tipwatch.files.tables.table import Table
from tipwatch.files.values.dates import from_parts
from tipwatch.files.values.spellings import MONTHS, cell_error, cell_kind, month_number

NAMES = ["Year", *map(str.title, MONTHS)]
IN_ORDER = list(range(1, 13))


def recognises(source: Source) -> bool:
    """Twelve months in a header, or the first and last year alone on the first line."""
    return _span(source) is not None or _header(source) is not None


def read(source: Source) -> Table:
    """The grid as it stands."""
    if source.cells.delimiter == " ":
        # A code as wide as its column, such as -999.9, touches the value before it.
        source = source.with_options(delimiter=" ")
        source.text = re.sub(r"(?<=\.\d)-(?=\d)|(?<=\.\d\d)-(?=\d)", " -", source.text)
    cells = source.cells
    if (span := _span(source)) is None:
        return _under_names(source)
    years = list(map(str, span))
    rows = cells[1:][cells[1:].column(0).isin(years).to_numpy() & (cells.extents[1:] > 2)]
    table = plain.read(source.with_options(names=source.options.names or NAMES, header=False), rows)
    # The line under the grid holds its code for a missing value.
    below = cells[cells.lines > rows.lines[-1]].head[:1]
    if below:
        plain.note_footer(source, cells[cells.lines > rows.lines[-1]])
    codes = [float(row.cells[0]) for row in below if cell_kind(row.cells[0]) == "number" and row.cells[0] not in years]
    return replace(table, codes=[*table.codes, *codes])


def _under_names(source: Source) -> Table:
    cells, at = source.cells, _header(source)
    if at is None:
        return plain.read(source)
    line, names, width = cells.head[at]
    unnamed = [NAMES[0]] * bool(month_number(names[0]))
    rows, width = cells[at + 1 :], width + len(unnamed)
    years = np.flatnonzero(rows.column(0).str.fullmatch(r"\d{4}"))
    if len(years) and rows.widths[years[-1]] < width <= 13:
        # The year under way has only its first months.
        rows = replace(rows, widths=np.where(np.arange(len(rows)) == years[-1], width, rows.widths))
    return plain.read(source, rows, Row(line, [*unnamed, *names], width))


def lengthen(table: Table, asked: Sequence[str]) -> Table:
    """A row for each month, with the numbers in the column "value", unless one of the grid's columns was asked for."""
    names, months = table.names, _month_columns(table.names)
    if not months and len(names) == 13:
        months = names[1:]
    before = names[: names.index(months[0])] if months else []
    year = next((name for name in reversed(before) if _is_year(table, name)), None)
    if year is None:
        cause = f"{table.source.name} has no column of years followed by twelve for the months, from January"
        raise ReadingError(cause, Cure("read it as a plain table", "layout", "plain"))
    if any(table.matches(name) for name in asked):
        return replace(table, time=year)
    years = table.numbers(year)
    dates = from_parts(np.repeat(years.to_numpy(), 12), np.tile(IN_ORDER, len(years)), 1)
    if (wrong := np.isnat(dates[::12])).any():
        raise cell_error(table.columns[year], wrong, "is not a year")
    labels = [name for name in before if name != year]
    by_row = np.arange(12 * len(years)).reshape(12, -1).T.ravel()
    columns = table.columns[labels].iloc[np.repeat(np.arange(len(years)), 12)]
    columns = columns.assign(date=dates, value=pd.concat([table.columns[name] for name in months]).array.take(by_row))
    others = ", ".join(names[names.index(months[-1]) + 1 :])
    table.source.record.facts["series"] = "twelve months a row" + (f" (not {others})" if others else "")
    return replace(table, columns=columns, time="date", keys=labels, labels=labels)


def _is_year(table: Table, name: str) -> bool:
    return table.kind(name) == "number" and bool(table.columns[name].astype(str).str.fullmatch(r"\d{3,4}").mean() > 0.5)


def _month_columns(names: list[str]) -> list[str]:
    numbers = [month_number(name) or (int(name) if name.isdecimal() else 0) for name in names]
    start = next((at for at in range(len(names)) if numbers[at : at + 12] == IN_ORDER), None)
    return [] if start is None or 13 in numbers else names[start : start + 12]


def _header(source: Source) -> int | None:
    if source.options.header in (False, 0) or source.options.names:
        return None
    head = source.cells.head[:100]
    for at, (row, below) in enumerate(pairwise(head)):
        if 12 <= len(row.cells) <= 40 and (months := _month_columns(row.cells)):
            by_name = months[0][0].isalpha() or row.cells[0].lower() in ("year", "yr")
            return at if by_name and any(len(cell) == 4 and cell.isdecimal() for cell in below.cells[:-1][:8]) else None
    return None


def _span(source: Source) -> range | None:
    head = source.cells.head
    if len(head) < 2 or len(head[0].cells) != 2 or len(head[1].cells) != 13 or head[1].cells[0] != head[0].cells[0]:
        return None
    first, last = head[0].cells
    return (
        range(int(first), int(last) + 1) if all(len(year) == 4 and year.isdecimal() for year in (first, last)) else None
    )
