"""The sweeps of a study, whose verdicts must not rest on a part of its settings."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from tipwatch import abm
from tipwatch.core.errors import InputError


def complete_sweep(function: Callable[..., Any], **arguments: Any) -> pd.DataFrame:
    """The table of `abm.sweep`, unless a cell failed."""
    table = abm.sweep(function, **arguments)
    if "error" in table:
        raise InputError(f"A part of the study failed ({table['error'].dropna().iloc[0]}); run it again to resume.")
    return table
