"""z-Tree's session file. Each line starts with the session, the treatment and the name of its table."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from tipwatch.files.refusals import Cure, ReadingError, counted, listed
from tipwatch.files.source.opening import Source
from tipwatch.files.tables.plain import pick_table
from tipwatch.files.tables.table import Table

SESSION = re.compile(r"\d{6}_\w+")
KEYS = ("Session", "Treatment", "Subject")


def recognises(source: Source) -> bool:
    """The first line is a table's header, after a session such as 250102_0930."""
    first = source.cells.head[0]
    named = first.cell(2) in ("globals", "subjects") and first.cell(3) == "Period"
    return named or bool(SESSION.fullmatch(first.cells[0]) and first.cell(2) in ("globals", "subjects", "session"))


def read(source: Source) -> Table:
    """One table over all periods: the subjects, unless another is named."""
    if len(source.cells.columns) < 4:
        cause = f"The lines of {source.name} do not start with a session, a treatment and a table, as z-Tree's do"
        raise ReadingError(cause, Cure("read it as a plain table", "layout", "plain"))
    names = source.cells.column(2)
    tables = [name for name in names.unique() if name]
    if source.options.table is None and "subjects" in tables:
        source = source.with_options(table="subjects")
        if others := [name for name in tables if name != "subjects"]:
            source.record.note(f"The table 'subjects' was read, and not {listed(others)}.")
    cells = source.cells[(names == tables[pick_table(source, tables)]).to_numpy()]
    text = cells.frame(range(len(cells.columns)))
    # The header comes again in every period, and each treatment has its own variables.
    is_header = (text[3] == text[3].iloc[0]).to_numpy()
    headers = [tuple(row.cells[3:]) for row in cells[is_header].rows()]
    kinds, distinct = pd.factorize(pd.Series(headers))
    under = kinds[np.cumsum(is_header) - 1]
    parts = []
    for kind, header in enumerate(distinct):
        part = text.loc[~is_header & (under == kind), [0, 1, *range(3, 3 + len(header))]]
        parts.append(Table.of(part, [*KEYS[:2], *header], source).columns)
    columns = pd.concat(parts).sort_index().fillna("")
    source.record.facts["header"] = f"header on line {cells.lines[0]}, and again in each period"
    source.record.facts["lines"] = counted(len(columns), "row")
    table = Table(columns, source, delimiter=cells.delimiter)
    labels = [name for name in (*KEYS, "Group") if name in columns]
    return replace(table, time="Period" if "Period" in columns else None, keys=labels[:3], labels=labels)
