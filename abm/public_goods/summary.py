"""An ensemble of games as one row of a table."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from tipwatch.core.errors import InputError

if TYPE_CHECKING:
    import xarray as xr


def summarize_games(games: "xr.Dataset") -> dict[str, float]:
    """One row for a result of `simulate_public_goods`; the columns ending in _low and _high bound 95% intervals.

    `tipping_probability` is the share of runs that tipped within the rounds played, with Wilson's interval.
    `tipping_round`, `tipping_down_round` and `tipping_up_round` are medians over all runs, in which a run that has not
    tipped counts as later than any that has. So short runs do not bias them: they are NaN until half have tipped.
    `learning_rate` is the rate in force, whose default depends on the network.
    """
    from scipy.stats import binomtest

    check_games(games)
    tipped = np.atleast_1d(games["tipped"].values)
    if not len(tipped):
        raise InputError("There are no runs to summarize; give at least one.")
    interval = binomtest(int(tipped.sum()), len(tipped)).proportion_ci(method="wilson")
    row = {"runs": len(tipped), "learning_rate": float(games.attrs["learning_rate"])}
    estimates = {"tipping_probability": (tipped.mean(), *interval)}
    for event in ("tipping", "tipping_down", "tipping_up"):
        estimates[f"{event}_round"] = median_interval(np.nan_to_num(games[event].values, nan=np.inf))
    for name, values in estimates.items():
        for suffix, value in zip(("", "_low", "_high"), values, strict=True):
            row[name + suffix] = float(value) if math.isfinite(value) else math.nan
    return row


def median_interval(values: np.ndarray) -> tuple[float, float, float]:
    """The median, and the order statistics that hold it with at least 95% confidence: infinite below six values."""
    from scipy.stats import binom

    ordered = np.concatenate([[-np.inf], np.sort(values, axis=None), [np.inf]])
    rank = int(binom.ppf(0.025, len(ordered) - 2, 0.5))
    return float(np.median(values)), float(ordered[rank]), float(ordered[-1 - rank])


def check_games(games: Any) -> None:
    """Refuse anything but a result of `simulate_public_goods`."""
    if not hasattr(games, "data_vars") or games.attrs.get("model") != "public_goods":
        raise InputError("These are not runs of the public goods game; give a result of simulate_public_goods.")
