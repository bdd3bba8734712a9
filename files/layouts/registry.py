"""The layouts by name, and opening a table in the one that fits."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.files.layouts import archives, behaviorspace, fixed_width, months, one_row, otree, r_table, wide, ztree
from tipwatch.files.refusals import counted
from tipwatch.files.source.opening import Source
from tipwatch.files.source.parquet import read_parquet
from tipwatch.files.tables import long, plain
from tipwatch.files.tables.table import Table


class Layout(NamedTuple):
    """A way in which programs or people lay a table out."""

    description: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Table]
    # From the table as it stands, and the columns that were asked for, to one with a row for each time.
    lengthen: Callable[[Table, Sequence[str]], Table] = lambda table, _: table


# In the order in which they are tried.
LAYOUTS = {
    "pangaea": Layout("PANGAEA's table", archives.is_pangaea, archives.read_pangaea),
    "behaviorspace": Layout(
        "NetLogo BehaviorSpace's table or spreadsheet", behaviorspace.recognises, behaviorspace.read
    ),
    "ztree": Layout("z-Tree's session file", ztree.recognises, ztree.read),
    "otree": Layout("oTree's export, long or wide", otree.recognises, plain.read, otree.lengthen),
    "r": Layout("R's write.table, with row names", r_table.recognises, r_table.read),
    "year_by_month": Layout(
        "a row for each year, a column for each month", months.recognises, months.read, months.lengthen
    ),
    "noaa": Layout("NOAA's table, with its declared missing codes", archives.is_noaa, plain.read),
    "wide": Layout("a series a row, as from the World Bank", wide.recognises, wide.read, wide.lengthen),
    "row": Layout("one series along a line, perhaps under its times", one_row.recognises, one_row.read),
    "fixed_width": Layout("columns cut by their place in the line", lambda _: False, fixed_width.read),
    "plain": Layout("a row for each time", lambda _: True, plain.read),
}
ROW_A_LINE = ("plain", "noaa", "pangaea", "otree", "behaviorspace")


def open_table(source: Source) -> tuple[Table, Layout]:
    """Read a file as far as named columns."""
    name = source.options.layout and checks.choice("layout", layout_name(source.options.layout), LAYOUTS)
    if source.is_parquet:
        return parquet_table(source), LAYOUTS[name or "plain"]
    if excerpt := long.excerpt(source):
        with suppress(InputError):  # reading the whole file names the fault, with its true line
            table, layout = _open_text(excerpt, name)
            if excerpt.record.layout in ROW_A_LINE and (whole := long.extended(table, source)):
                return whole, layout
    return _open_text(source, name)


def _open_text(source: Source, name: str | None) -> tuple[Table, Layout]:
    source.record.layout = name = name or next(name for name, layout in LAYOUTS.items() if layout.recognises(source))
    return LAYOUTS[name].read(source), LAYOUTS[name]


def layout_name(typed: object) -> str:
    """Names are typed with hyphens, spaces and capitals as often as without."""
    return "_".join(str(typed).lower().replace("z-tree", "ztree").replace("-", " ").split())


def parquet_table(source: Source) -> Table:
    """A Parquet file's columns, which come with their names."""
    columns = read_parquet(source.content, source.name)
    names = source.options.names or list(columns)
    if len(names) != columns.shape[1]:
        raise InputError(f"{source.name} has {counted(columns.shape[1], 'column')}; give a name for each.")
    for word in source.options.missing_words:
        columns = columns.replace(word, "")
    source.record.facts["lines"] = f"Parquet, {counted(len(columns), 'row')}"
    return Table.of(columns.drop(source.options.skip_lines, errors="ignore"), names, source)
