"""Reading a time series from a table."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.series.direction import DIRECTIONS, counts_backward
from tipwatch.core.series.names import time_rank
from tipwatch.files.layouts.registry import open_table
from tipwatch.files.refusals import Cure, ReadingError, counted, leave_out, listed
from tipwatch.files.series.columns import labels, rows_where, value_columns, values
from tipwatch.files.series.stacking import check_no_restart, check_not_stacked
from tipwatch.files.series.times import CERTAIN, parse_times, time_columns
from tipwatch.files.source.opening import Source
from tipwatch.files.source.options import Options, taken_from
from tipwatch.files.tables.table import Table


def read_series(
    path: str | Path,
    *,
    column: str | Sequence[str] | None = None,
    time: str | Sequence[str] | None = None,
    direction: str | None = None,
    serial_dates: bool | None = None,
    group: str | Sequence[str] | Literal[False] | None = None,
    where: Mapping[str, Any] | None = None,
    several: bool = False,
    layout: str | None = None,
    member: str | None = None,
    sheet: str | None = None,
    table: int | str | None = None,
    header: int | None = None,
    names: Sequence[str] | None = None,
    skip: int | None = None,
    skip_lines: Iterable[int] | str | None = None,
    comment: str | None = None,
    delimiter: str | None = None,
    pad: bool = False,
    missing: Iterable[float | str] | float | str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
) -> Any:
    """A column of numbers as a Series indexed by time, in the file's order and with NaN for gaps.

    `attrs["reading"]` says how the file was read. What was assumed or left out is listed in `attrs["notes"]`, which
    `ews.analyze` passes on.

    Args:
        path: Any file that `read_table` reads; the options from `layout` on are as there.
        column: The column of values, by name or by number from 1. Leave it out if there is only one besides the
            time. A list gives a DataFrame.
        time: The column of times, or the columns of a year and its parts, as "year+month". By default it is found by
            its dates, its name or its even steps. With "none", or if there is none, rows count as steps 0, 1, 2.
        direction: "backward" if larger times are earlier, or "forward". The analyses find it in `attrs["direction"]`.
        serial_dates: Whether the times are a spreadsheet's count of days since 1900.
        group: The column or columns that tell a long table's series apart. They become the index's outer levels.
            False says that only one series will do, so that no message suggests a group.
        where: Keep only the rows that have these values, as in {"Lake": "R", "Year": 2019}.
        several: Give a DataFrame; without `column`, of every column of numbers.

    Raises:
        ReadingError: If the file can be read in more than one way. It names the option that settles it.
    """
    options = {name: value for name, value in locals().items() if name != "path"}
    request = taken_from(options, Request)
    return read(Source(path, Options(**options)), request)


def read(source: Source, request: Request) -> Any:
    """The series, with how it was read in the source's record."""
    with source.refusing():
        table, layout = open_table(source)
        source.record.table = table = layout.lengthen(table, request.columns)
        return request.read(table)


@dataclass(frozen=True)
class Request:
    """Which series of a table is wanted."""

    column: Any = None
    time: Any = None
    direction: str | None = None
    serial_dates: bool | None = None
    group: Any = None
    where: Mapping[str, Any] | None = None
    several: bool = False

    def __post_init__(self) -> None:
        if self.direction is not None:
            checks.choice("direction", self.direction, DIRECTIONS)
        if self.serial_dates is not None:
            checks.switch("serial_dates", self.serial_dates)
        if not isinstance(self.where, Mapping | None):
            raise InputError(f"where is {self.where!r}; give each column with its value, as {{'site': 'North'}}.")

    @property
    def columns(self) -> list[Any]:
        """The columns of values that were named."""
        return _as_list(self.column)

    def read(self, table: Table) -> Any:
        """The series, or with several columns the DataFrame."""
        record = table.source.record
        chosen = [table.find(name) for name in self.columns]
        groups = [table.find(name, "group") for name in _as_list(None if self.group is False else self.group)]
        filters = {table.find(name, "where"): wanted for name, wanted in (self.where or {}).items()}
        for name, wanted in filters.items():
            table = rows_where(table, name, wanted)
            record.facts[f"where {name}"] = f"{counted(len(table.columns), 'row')} with {name} = {wanted}"

        several = self.several or not isinstance(self.column, str | int | None)
        others = [name for name in table.names if name not in (*chosen, *groups, *filters)]
        numeric = sum(table.kind(name) == "number" for name in others[:60])
        spare = bool(chosen) or (numeric > 1 and not several)
        clocks = time_columns(table, self.time, others, spare=spare)
        if both := set(clocks) & {*chosen, *groups}:
            raise InputError(f"The column {both.pop()!r} cannot be the time and also a value or group; choose another.")
        times = parse_times(table, clocks, serial_dates=self.serial_dates) if clocks else None
        others = [name for name in others if name not in clocks]
        keys = [labels(table, name) for name in groups]
        self._check_one_series(table, times, keys, others)
        if not chosen:
            chosen = value_columns(table, others, several=several)
            if unused := [name for name in others if name not in chosen]:
                record.facts["unused"] = f"{counted(len(unused), 'column')} unused ({listed(unused, 4)})"
        frame = pd.DataFrame({name: values(table, name).to_numpy() for name in chosen}, copy=False)

        frame = _indexed(frame, table, times, keys)
        self._record(table, frame, clocks)
        result = frame if several else frame.iloc[:, 0]
        result.attrs = {"notes": record.notes, "reading": record.summary(table.source.name)}
        if self.direction is not None:
            result.attrs["direction"] = self.direction
        return result

    def _check_one_series(
        self, table: Table, times: pd.Series | None, keys: list[pd.Series], others: list[str]
    ) -> None:
        counting = times is None
        if counting and self.time is not None:
            # Counting the rows does not make stacked series one, and the table's own time shows them.
            with suppress(InputError):
                clocks = time_columns(table, None, others, spare=False)
                times = parse_times(table, clocks, serial_dates=False) if clocks else None
                others = [name for name in others if name not in clocks]
        check_not_stacked(table, times, keys, others, may_group=self.group is not False, where=self.where or {})
        if times is not None and not keys:
            check_no_restart(table, times, counting=counting)

    def _record(self, table: Table, frame: pd.DataFrame, clocks: list[str]) -> None:
        index, facts = frame.index, table.source.record.facts
        if self.time is None and not clocks:
            table.note("No time column was found, so the rows were taken as evenly spaced, earliest first.")
        elif self.time is None and table.time is None and (len(clocks) > 1 or time_rank(clocks[0]) != CERTAIN):
            table.note(f"The time was taken from the column {' and '.join(map(repr, clocks))}.")
        times = one = index.get_level_values(-1)
        if index.nlevels > 1:
            series = index.droplevel(-1).factorize()[0]
            one, facts["groups"] = times[series == 0], f"{series.max() + 1:,} series by {listed(index.names[:-1])}"
        ends = [_shown(time) for time in (times.min(), times.max())]
        try:
            backward = counts_backward(one, self.direction, [])
            course = f"{'backward' if backward else 'forward'} from {' to '.join(ends[:: -1 if backward else 1])}"
        except InputError:
            if self.direction is not None:
                raise
            table.source.record.doubt = ReadingError(
                f"{times.name!r} may count toward the past or toward the present",
                Cure("say that larger numbers are earlier", "direction", "backward"),
                Cure("later", "direction", "forward"),
                choices=DIRECTIONS,
            )
            course = f"from {' to '.join(ends)}, in a direction that must be given"
        facts["time"] = f"time {' and '.join(map(repr, clocks)) or 'by row number'}, {course}"
        gaps = counted(np.isnan(frame.to_numpy()).sum(), "gap")
        facts["values"] = f"{counted(len(frame), 'value')} of {listed(list(frame))}, with {gaps}"


def _as_list(names: Any) -> list[Any]:
    return [] if names is None else [names] if isinstance(names, str | int) else list(names)


def _indexed(frame: pd.DataFrame, table: Table, times: pd.Series | None, keys: list[pd.Series]) -> pd.DataFrame:
    """By group and time. A row with neither a time nor a value says nothing, and is left out."""
    if times is None:
        steps = frame.groupby([key.set_axis(frame.index) for key in keys]).cumcount() if keys else np.arange(len(frame))
        times = pd.Series(steps, name="step")
    timeless = times.isna().to_numpy()
    if timeless.any() and (valued := timeless & frame.notna().any(axis=1).to_numpy()).any():
        line = table.columns.index[valued.argmax()]
        cause = f"Line {line} has a value but no time in {times.name!r}"
        raise ReadingError(cause, Cure("fill it in"), leave_out(line))
    if timeless.all():
        raise InputError(f"The column {times.name!r} holds no times; choose another as the time.")
    frame = frame.set_axis(pd.MultiIndex.from_arrays([*keys, times]) if keys else pd.Index(times))
    if timeless.any():
        table.note(f"{counted(timeless.sum(), 'row')} with neither a time nor a value went unread.")
        return frame[~timeless]
    return frame


def _shown(time: Any) -> str:
    return f"{time:.10g}" if isinstance(time, float) else str(time).removesuffix(" 00:00:00")
