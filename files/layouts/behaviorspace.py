"""NetLogo's BehaviorSpace: its table, a row for each run and step, and its spreadsheet, a column for each run."""

from dataclasses import replace
from itertools import pairwise

import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.files.refusals import Cure, ReadingError, counted
from tipwatch.files.source.cells import Cells, Row
from tipwatch.files.source.opening import Source
from tipwatch.files.tables import plain
from tipwatch.files.tables.table import Table

RUN, STEP = "[run number]", "[step]"
EVERY_STEP = "[all run data]"
LAST_STEP = ("[final value]", "[initial & final values]")


def recognises(source: Source) -> bool:
    """The first line says so."""
    return source.cells.head[0].cells[0].startswith("BehaviorSpace results")


def read(source: Source) -> Table:
    """The runs, their parameters, the step and the reporters."""
    cells = source.cells
    at = next((at for at, row in enumerate(cells.head) if row.cells[0] == RUN), None)
    if at is None:
        cause = f"{source.name} has no {RUN} line, so it is neither BehaviorSpace's table nor its spreadsheet"
        raise ReadingError(cause, Cure("export one of those"), Cure("read it as a plain table", "layout", "plain"))
    runs = cells.head[at]
    table = _spreadsheet(source, cells[at:]) if runs.cell(1).isdigit() else plain.read(source, cells[at + 1 :], runs)
    if STEP not in table.names:
        return table
    return replace(table, time=STEP, keys=[RUN], labels=table.names[: table.names.index(STEP)])


def _spreadsheet(source: Source, cells: Cells) -> Table:
    runs, *head = cells.head
    at = next((at for at, row in enumerate(head) if row.cells[0] in (EVERY_STEP, *LAST_STEP)), None)
    if at is None:
        raise ReadingError(f"{source.name} has no {EVERY_STEP} line", Cure("measure the runs at every step"))
    reporters, data = head[at], cells[at + 2 :]
    parameters = [row for row in head[:at] if not row.cells[0].startswith("[")]
    starts = [column for column in range(1, len(runs.cells)) if runs.cells[column] not in ("", runs.cells[column - 1])]
    if not starts or starts[-1] >= len(reporters.cells) or not len(data):
        raise InputError(f"{source.name} has no reporters or no data for its runs; export it again.")
    columns = pd.concat(
        _one_run(source, data, range(start, stop), reporters, [runs, *parameters])
        for start, stop in pairwise([*starts, len(reporters.cells)])
    ).fillna("")
    source.record.facts["header"] = (
        f"a spreadsheet of {counted(len(starts), 'run')}, reporters on line {reporters.line}"
    )
    source.record.facts["lines"] = counted(len(columns), "row")
    return Table.of(columns, list(columns), source, delimiter=cells.delimiter)


def _one_run(source: Source, data: Cells, positions: range, reporters: Row, settings: list[Row]) -> pd.DataFrame:
    """Runs that ended early leave their later cells empty."""
    values = Table.of(data.frame(positions), [reporters.cells[at] for at in positions], source).columns
    values = values[(values != "").any(axis=1)]
    labels = {row.cells[0]: row.cell(positions[0]) for row in settings}
    if STEP not in values and reporters.cells[0] == EVERY_STEP:
        values.insert(0, STEP, values.index - data.lines[0])
    return pd.concat([pd.DataFrame(labels, values.index, dtype="str"), values], axis=1)
