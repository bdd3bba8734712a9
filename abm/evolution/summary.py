"""An ensemble of invasions or evolutions as one row of a table."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from tipwatch.abm.outcomes import outcomes
from tipwatch.core import intervals
from tipwatch.core.errors import InputError

BLOCKS = 10
# A share that moves by less than this counts as still.
STILL = 1e-3


def summarize_invasions(runs: xr.Dataset) -> dict[str, float]:
    """The collapse probability and the mean steps to collapse and to recovery, with 95% intervals.

    Unfinished runs could end either way, which the probability's interval allows. They stay out of the mean steps.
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
        **_floored(runs),
    }


def summarize_evolution(runs: xr.Dataset) -> dict[str, Any]:
    """Each strategy's mean share over the second half of the runs, and that of whatever else was recorded."""
    runs = runs if "run" in runs.dims else runs.expand_dims("run")
    if set(runs["shares"].dims) != {"run", "generation", "strategy"}:
        raise InputError("The shares must be by run, generation and strategy; select with lists or slices.")
    present = runs["shares"].notnull()
    runs = runs.isel(run=present.any(["generation", "strategy"]), generation=present.any(["run", "strategy"]))
    if not runs["shares"].size or runs["shares"].isnull().any():
        raise InputError("Some shares are missing; select whole runs and whole generations.")
    late = runs.isel(generation=slice(runs.sizes["generation"] // 2, None))
    shares = late["shares"].transpose("strategy", "run", "generation").values
    row: dict[str, Any] = {"runs": runs.sizes["run"]}
    for name, values in zip(runs["strategy"].values, shares, strict=True):
        row |= _long_run_share(values).columns(f"share_{name}")
    for name, variable in late.data_vars.items():
        if set(variable.dims) == {"run", "generation"} and name not in ("collapsed", "floored"):
            row |= intervals.mean(variable.mean("generation").values).columns(str(name))
    return row | {"settled": all(map(_has_settled, shares))} | _floored(runs)


def _floored(runs: xr.Dataset) -> dict[str, float]:
    return {"floored": float(runs["floored"].mean())} if "floored" in runs else {}


def _long_run_share(shares: np.ndarray) -> intervals.Estimate:
    """Generations are not independent but runs are, so each run gives one number."""
    means = shares.mean(axis=1)
    found = intervals.mean(means)
    if not np.isin(shares[:, shares.shape[1] // 2 :], (0, 1)).all(axis=1).any() or len(means) < 2:
        return intervals.Estimate(found.value, *np.clip([found.low, found.high], 0, 1).tolist())
    # Where a strategy can die out or fix, a few runs that agree say little about the next one. Shares lie from 0 to 1,
    # so they vary no more than tosses of a coin do.
    tosses = intervals.proportion(means.sum(), len(means))
    return intervals.Estimate(found.value, max(float(tosses.low), 0.0), min(float(tosses.high), 1.0))


def _has_settled(shares: np.ndarray) -> bool:
    """Whether the shares (run, generation) neither drift together nor wander slowly, each run in its own way."""
    runs, rows = shares.shape
    if rows < BLOCKS:
        return bool(np.isin(shares, (0, 1)).all() or rows > 1) and bool(np.ptp(shares, axis=1).max() < STILL)
    blocks = np.stack([part.mean(axis=1) for part in np.array_split(shares, BLOCKS, axis=1)], axis=1)
    blocks -= blocks.mean(axis=1, keepdims=True)
    spread = (blocks**2).sum(axis=1)
    if np.sqrt(spread.mean() / BLOCKS) < STILL / 2:
        return True
    drifts = blocks[:, BLOCKS // 2 :].mean(axis=1) - blocks[:, : BLOCKS // 2].mean(axis=1)
    if runs > 1 and abs(drifts.mean()) > max(STILL, stdtrit(runs - 1, 0.998) * drifts.std(ddof=1) / np.sqrt(runs)):
        return False
    # Successive independent blocks correlate by -0.1 ± 0.27 in one run, a random walk's by 0.55, and a trend's by 0.7.
    correlation = (blocks[:, 1:] * blocks[:, :-1]).sum() / spread.sum()
    moving_runs = spread.sum() ** 2 / (spread**2).sum()
    return bool(correlation < max(0.25, -0.1 + 2.5 * 0.27 / np.sqrt(moving_runs)))
