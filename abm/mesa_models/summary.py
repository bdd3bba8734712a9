"""An ensemble of a user's model as one row of a table."""

import xarray as xr

from tipwatch.abm.outcomes import outcomes
from tipwatch.core import intervals


def summarize_model_runs(runs: xr.Dataset) -> dict[str, float]:
    """The chance of collapse within the horizon, and the mean steps to collapse and to recovery, with 95% intervals.

    A run that `stopped` itself or `reached_horizon` counts as not collapsed, and the row says how many did.
    """
    *ended, steps = outcomes(runs, "collapsed", "recovered", "stopped", "reached_horizon", "steps")
    collapsed, recovered, stopped, reached_horizon = (values == 1 for values in ended)
    return {
        "runs": len(steps),
        "stopped": int(stopped.sum()),
        "reached_horizon": int(reached_horizon.sum()),
        **intervals.proportion(int(collapsed.sum()), len(steps)).columns("collapse_probability"),
        **intervals.mean_duration(steps[collapsed]).columns("collapse_time"),
        **intervals.mean_duration(steps[recovered]).columns("recovery_time"),
    }
