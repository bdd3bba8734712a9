"""One row of estimates for an ensemble of any model."""

from typing import Any

import xarray as xr

from tipwatch.abm.evolution.summary import summarize_evolution, summarize_invasions
from tipwatch.abm.mesa_models.summary import summarize_model_runs
from tipwatch.abm.public_goods.summary import summarize_games
from tipwatch.core.errors import InputError


def summarize(runs: xr.Dataset) -> dict[str, Any]:
    """An ensemble's main estimates, each beside the ends of its 95% interval as `NAME_low` and `NAME_high`.

    Invasions give `collapse_probability`, and the mean steps `collapse_time` and `recovery_time`. The probability
    is the share of all runs that are known to have collapsed, and its interval lets the `unfinished` end either way.

    Evolutions give each strategy's long-run share as `share_NAME`: its mean over the second half of the runs, with an
    interval from the differences between runs. `settled` is false if the shares still move slowly there, in which case
    the intervals do not hold for the long run. `floored` is the mean share of nodes whose fitness was 0.

    Public goods games give
    the share of runs that tipped, and when. Runs of `simulate` give the chance of a collapse within their horizon.
    """
    if isinstance(runs, xr.Dataset) and "reached_horizon" in runs:
        return summarize_model_runs(runs)
    if isinstance(runs, xr.Dataset) and "shares" in runs:
        return summarize_evolution(runs)
    if isinstance(runs, xr.Dataset) and "collapsed" in runs:
        return summarize_invasions(runs)
    if isinstance(runs, xr.Dataset) and "tipping" in runs:
        return summarize_games(runs)
    raise InputError("This is no ensemble; give a Dataset from abm.simulate_invasions or another simulate function.")
