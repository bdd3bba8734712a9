"""An ensemble of games as one row of a table."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tipwatch.abm.outcomes import outcomes
from tipwatch.core import intervals
from tipwatch.core.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

EVENTS = ("tipping", "tipping_down", "tipping_up")


def summarize_games(games: xr.Dataset) -> dict[str, float]:
    """One row for a result of `simulate_public_goods`; the columns ending in _low and _high bound 95% intervals.

    `tipping_probability` is the share of runs that tipped within the rounds played, with Wilson's interval.
    `tipping_round`, `tipping_down_round` and `tipping_up_round` are medians over all runs, in which a run that has not
    tipped counts as later than any that has. So short runs do not bias them: they are NaN until half have tipped.
    `learning_rate` is the rate in force, whose default depends on the network.
    """
    check_games(games)
    tipped, *rounds = outcomes(games, "tipped", *EVENTS)
    row = {"runs": len(tipped), "learning_rate": float(games.attrs["learning_rate"])}
    row |= intervals.proportion(int(tipped.sum()), len(tipped)).columns("tipping_probability")
    for event, when in zip(EVENTS, rounds, strict=True):
        row |= intervals.median(np.nan_to_num(when, nan=np.inf)).columns(f"{event}_round")
    return row


def check_games(games: Any) -> None:
    """Refuse anything but a result of `simulate_public_goods`."""
    if not hasattr(games, "data_vars") or games.attrs.get("model") != "public_goods":
        raise InputError("These are not runs of the public goods game; give a result of simulate_public_goods.")
