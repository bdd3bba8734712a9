"""An ensemble of invasions as one row of a table."""

import xarray as xr

from tipwatch.abm.outcomes import outcomes
from tipwatch.core import intervals


def summarize_invasions(runs: xr.Dataset) -> dict[str, float]:
    """The collapse probability and the mean steps to collapse and to recovery, with 95% intervals.

    Unfinished runs stay out of every estimate, and the probability's interval allows them to end either way.
    """
    collapsed, recovered, steps = outcomes(runs, "collapsed", "recovered", "steps")
    collapsed, recovered = collapsed == 1, recovered == 1  # `Dataset.where` turns them into numbers
    finished, total = int((collapsed | recovered).sum()), len(steps)
    probability = intervals.proportion(int(collapsed.sum()), finished, unknown=total - finished)
    return {
        "runs": total,
        "unfinished": total - finished,
        **probability.columns("collapse_probability"),
        **intervals.mean_duration(steps[collapsed]).columns("collapse_time"),
        **intervals.mean_duration(steps[recovered]).columns("recovery_time"),
    }
