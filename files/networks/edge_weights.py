"""The column of weights in a table of links."""

import re

import numpy as np
import pandas as pd

from tipwatch.core.series.names import squashed, time_rank
from tipwatch.files.networks.links import Wanted
from tipwatch.files.refusals import Cure, ReadingError, choose, counted, listed
from tipwatch.files.tables.table import Table

WEIGHT = re.compile(
    r"(edge|link|tie)?(weights?|strength)|w|value|sign|counts?|freq(uency)?|ties?|interactions|connected|linked"
)
UNIX_TIME = 5e8
NO_WEIGHTS = Cure("leave the weights out", "weight", "none")


def weights_of(table: Table, taken: list[str], wanted: Wanted) -> np.ndarray:
    """Each row's weight, from a column that is not `taken`; NaN if there is none."""
    name = _weight_column(table, [name for name in table.names if name not in taken], wanted)
    if name is None:
        return np.full(len(table.columns), np.nan)
    if not wanted.weight:
        return pd.to_numeric(table.columns[name], errors="coerce").to_numpy(float)  # of which only the zeros count
    table.source.record.facts["weight"] = f"weights from {name!r}" if table.has_header else f"weights in column {name}"
    weights = table.numbers(name)
    weights = table.without_codes(weights, table.known_codes)
    if not table.has_header and wanted.weight is True and weights.min() > UNIX_TIME:
        cause = f"Column {name} of {table.source.name} may hold times rather than weights"
        raise ReadingError(cause, NO_WEIGHTS, Cure("say that they are weights", "weight", name))
    if weights.hasnans and wanted.fill_weight is None:
        raise ReadingError(
            f"Line {weights.isna().idxmax()} has no weight, as other links have",
            Cure("give such links one", "fill_weight", 1),
            Cure("leave them out", "fill_weight", 0),
            NO_WEIGHTS,
        )
    return weights.to_numpy()


def _weight_column(table: Table, others: list[str], wanted: Wanted) -> str | None:
    if isinstance(wanted.weight, str):
        return table.find(wanted.weight, "weight")
    numeric = [name for name in others if table.kind(name) == "number"]
    if table.has_header:
        exact = [name for name in others if "weight" in squashed(name) and table.kind(name) != "empty"]
        found = [name for name in exact if WEIGHT.fullmatch(squashed(name))] or [
            name for name in exact if name in numeric
        ]
        found = found or [name for name in numeric if WEIGHT.fullmatch(squashed(name))]
    else:
        found = [name for name in numeric if name == "3" and not wanted.ends]
    if not wanted.weight:
        return found[0] if len(found) == 1 else None
    if len(found) > 1:
        raise choose(f"The weights of {table.source.name} may be in any of the columns", "weight", found)
    if unused := [name for name in others if name not in found]:
        table.source.record.facts["unused"] = f"{counted(len(unused), 'column')} unused ({listed(unused, 4)})"
    measured = [name for name in numeric if squashed(name) not in ("id", "column1", "index") and not time_rank(name)]
    if measured and not found:
        table.note(f"The links are unweighted; if {listed(measured)} holds their weights, name it as the weight.")
    return found[0] if found else None
