"""How a file would be read, and what could be chosen instead."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.files.controls import NETWORK_OPTIONS, SERIES_OPTIONS
from tipwatch.files.networks import matrices
from tipwatch.files.networks import reader as networks
from tipwatch.files.networks.edge_header import named_ends
from tipwatch.files.networks.links import Wanted
from tipwatch.files.series import reader as series
from tipwatch.files.source.opening import Source
from tipwatch.files.source.options import Options, taken_from
from tipwatch.files.tables.table import Table
from tipwatch.files.values.spellings import column_kind

FIRST_ROWS, FIRST_LINES, MOST_LEVELS, MOST_COLUMNS = 8, 15, 300, 200


@dataclass
class Inspection:
    """What reading a file gave, or how far it came.

    Attributes:
        kind: "series" or "network".
        result: What `read_series` or `read_network` returns, or None if the file was refused.
        refusal: The error, if there is one. A direction of time that must be given is one, though `result` is set.
        summary: How the file was read, in one line.
        notes: What was assumed or left out.
        rows: The table's first rows by line, or a network's first links.
        lines: The file's first lines.
        choices: For the options that name something in the file, what there is to name.
        levels: For each column that may tell series apart, its labels.
    """

    kind: Literal["series", "network"]
    result: Any = None
    refusal: InputError | None = None
    summary: str = ""
    notes: list[str] = field(default_factory=list)
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    lines: list[str] = field(default_factory=list)
    choices: dict[str, list[Any]] = field(default_factory=dict)
    levels: dict[str, list[str]] = field(default_factory=dict)

    def __str__(self) -> str:
        shown = [self.rows.to_string(max_cols=12, max_colwidth=24)] if len(self.rows) else self.lines
        refusal = [f"Refused: {self.refusal}"] if self.refusal else []
        return "\n".join([self.summary, *(f"Note: {note}" for note in self.notes), "", *shown, *refusal])


def inspect(path: str | Path, *, network: bool | None = None, **options: Any) -> Inspection:
    """Read a file and say how, with its first rows. A refusal is returned with what was learned, and not raised.

    Args:
        path: A table or a network.
        network: Whether it is a network. By default it is one if an option, its format or its header says so.
        **options: Those of `read_series` or `read_network`.
    """
    if network is None:
        network = _is_network(path, options)
    known = NETWORK_OPTIONS if network else {**SERIES_OPTIONS, "several": None}
    for name in options.keys() - known.keys():
        raise InputError(f"A {'network' if network else 'series'} has no option {name!r}; leave it out.")
    seen, source = Inspection("network" if network else "series", summary=f"{Path(path).name}: not read."), None
    try:
        if network:
            wanted = taken_from(options, Wanted)
            source = Source(path, Options(**options), networks.ENDINGS)
            seen.result = networks.read(source, wanted)
        else:
            request = taken_from(options, series.Request)
            source = Source(path, Options(**options))
            seen.result = series.read(source, request)
            seen.refusal = source.record.doubt
    except InputError as error:
        seen.refusal = error
    if source:
        _describe(seen, source)
    return seen


def _is_network(path: str | Path, options: Mapping[str, Any]) -> bool:
    if options.keys() - NETWORK_OPTIONS.keys():
        return False
    if options.keys() - SERIES_OPTIONS.keys() or "layout" in options:
        return options.get("layout") not in SERIES_OPTIONS["layout"].choices
    with suppress(InputError):
        source = Source(path, Options(**options), networks.ENDINGS)
        if source.suffix in {*networks.ENDINGS, *networks.REFUSED} or networks.marked_format(source):
            return True
        if source.is_parquet:
            return False
        head, sample = source.cells.head, source.cells.sample()
        remarks = [text.lstrip("#% ").split() for text in source.cells.comments.values()]
        headers = [names for names in (*(row.cells for row in head[:5]), *remarks[:20]) if named_ends(names)]
        only_names = (
            len(source.cells.columns) == 2 and column_kind(cell for row in sample for cell in row.cells) == "text"
        )
        # V1 and V2, and start and end, are as often a table's columns.
        sure = any(names[named_ends(names)[0]].lower() not in ("v1", "start") for names in headers)
        return sure or only_names or matrices.recognises(source)
    return False


def _describe(seen: Inspection, source: Source) -> None:
    record = source.record
    seen.summary, seen.notes = record.summary(source.name), record.notes
    with suppress(InputError):
        lines = source.top_lines[:FIRST_LINES]
        if source.is_workbook:
            rows = {row.line: " | ".join(row.cells) for row in source.cells.head[:FIRST_LINES]}
            lines = [rows.get(line, "") for line in range(1, FIRST_LINES + 1)]
        seen.lines = [line[:200] for line in "\n".join(lines).rstrip().splitlines()]
    layouts = (NETWORK_OPTIONS if seen.kind == "network" else SERIES_OPTIONS)["layout"].choices
    choices = {"layout": list(layouts), "member": record.members, "sheet": record.sheets, "table": record.tables}
    choices["weight"] = record.weights
    if table := record.table:
        seen.rows = table.columns.iloc[:FIRST_ROWS].rename_axis("line")
        names = table.names[:MOST_COLUMNS]
        numeric = [name for name in names if table.kind(name) == "number"]
        if seen.kind == "network":
            choices |= {"ends": names, "weight": numeric}
        else:
            seen.levels = _levels(table, names)
            times = [name for name in names if table.kind(name) in ("number", "date")]
            choices |= {"column": numeric, "time": times, "group": list(seen.levels)}
    if seen.kind == "network" and seen.result is not None:
        first = zip(range(1, FIRST_ROWS + 1), seen.result.edges(data=True), strict=False)
        links = {number: {"source": near, "target": far, **rest} for number, (near, far, rest) in first}
        seen.rows = pd.DataFrame.from_dict(links, orient="index")
    seen.choices = {option: found for option, found in choices.items() if found}


def _levels(table: Table, names: list[str]) -> dict[str, list[str]]:
    levels = {}
    for name in names:
        column = table.columns[name]
        if name in table.keys or (name != table.time and column.iloc[:5000].nunique() <= MOST_LEVELS):
            labels = pd.Series(column.unique()).dropna().astype(str)
            few = len(labels) <= min(MOST_LEVELS, len(column) / 4) and not labels.str.fullmatch(r"-?\d+[.,]\d+").any()
            if len(labels) > 1 and (name in table.keys or (few and table.kind(name) != "date")):
                levels[name] = [label for label in labels if label]
    return levels
