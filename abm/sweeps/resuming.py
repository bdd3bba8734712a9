"""Whether the cells that a user's own code has finished still count."""

import json
import math
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

from tipwatch.abm.sweeps.execution import Outcome
from tipwatch.abm.sweeps.store import Rows, Store
from tipwatch.abm.sweeps.users_code import file_digests
from tipwatch.core.errors import InputError

ANSWERS = ("ask", "keep", "recompute")


def still_count(store: Store, finished: dict[str, Rows], *, recompute: Callable[[str], Outcome], answer: str) -> bool:
    """Compare the code's text, and compute one cell again to catch what the text cannot show, such as a data file."""
    doubt = _edits(store)
    if finished and (not doubt or answer == "keep"):
        key = _telling_cell(finished)
        outcome = recompute(key)
        if outcome.error:
            raise InputError(f"A finished cell now fails ({outcome.error}); mend that, and the sweep can go on.")
        if not _agree(outcome.rows, finished[key]):
            doubt = "a finished cell comes out differently now (or the function does not draw from its rng alone)"
            if answer == "keep":
                warnings.warn(f"The finished cells are kept, though {doubt}.", stacklevel=4)
        doubt = doubt or _edits(store)  # the cell may have imported more files
    if doubt and answer == "ask":
        raise InputError(
            f"The folder {store.folder} may hold a different study: {doubt}. Say whether its "
            'finished cells still count, with finished_cells="keep" or "recompute" (--finished-cells in a shell).'
        )
    if finished and not (doubt or store.knows_code or answer == "keep"):
        warnings.warn(
            "This study has no record of your code's text. One finished cell came out the same again, so all are kept.",
            stacklevel=4,
        )
    return not doubt or answer == "keep"


def _edits(store: Store) -> str:
    changed = store.changed_code(file_digests())
    return f"it differs in {', '.join(changed)}" if changed else ""


def _telling_cell(finished: dict[str, Rows]) -> str:
    """One from the middle of the grid, whose result no other shares: a cell stuck at 0 or 1 would hide a change."""
    results = {key: json.dumps(rows) for key, rows in finished.items()}
    repeats = Counter(results.values())
    keys = [key for key, result in results.items() if repeats[result] == 1] or list(finished)
    return keys[len(keys) // 2]


def _agree(fresh: Rows, stored: Rows) -> bool:
    """Apart from rounding, and from columns that only a later version of `summarize` gives."""
    return len(fresh) == len(stored) and all(
        _same(row.get(name), value) for row, old in zip(fresh, stored, strict=True) for name, value in old.items()
    )


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, float) and isinstance(second, float) and math.isclose(first, second):
        return True
    return json.dumps(first) == json.dumps(second)
