"""The collapses and recoveries in long runs, and the windows before them."""

import numpy as np
import pandas as pd
import xarray as xr

from tipwatch.core import checks
from tipwatch.core.errors import InputError

EVENTS = ("collapse", "recovery")


def find_collapses(runs: xr.Dataset, *, strategy: str = "C", low: float = 0.1, high: float = 0.9) -> pd.DataFrame:
    """Each collapse and recovery in runs of `simulate_evolution`.

    A collapse is a fall of the strategy's share from `high` or more to `low` or less, and a recovery is the way back.
    The table gives the `run`, the `event`, and the generations of its `onset` (the last at the old level) and `end`.
    """
    share, sides = _sides(runs, strategy, low, high)
    latest = _latest_at_a_side(sides)
    before = np.take_along_axis(sides, latest, axis=1)[:, :-1]
    run, row = np.nonzero(sides[:, 1:] * before < 0)
    generations = share["generation"].values
    return pd.DataFrame(
        {
            "run": share["run"].values[run],
            "event": np.where(before[run, row] > 0, *EVENTS),
            "onset": generations[latest[run, row]],
            "end": generations[row + 1],
        }
    )


def cut_windows(
    runs: xr.Dataset,
    *,
    window: int = 50,
    horizon: int | None = None,
    before: str = "collapse",
    strategy: str = "C",
    low: float = 0.1,
    high: float = 0.9,
) -> xr.Dataset:
    """Cut the spells of cooperation in long runs into windows, and label those that a collapse follows.

    Windows lie end to end, and each is chosen by its past alone, so the share of collapses among them is the true one.

    Args:
        runs: From `simulate_evolution`.
        window: The recorded rows in a window.
        horizon: The generations after a window within which a collapse must be complete; by default its own length.
        before: "collapse", or "recovery" for the windows of the collapsed spells.
        strategy: As in `find_collapses`, like `low` and `high`. A window ends with the share at its spell's level.

    Returns:
        `counts` (run, step, feature) with a window as a run, and the shares and recorded structure as features;
        `collapsed` and `recovered`, the state that was reached or kept; and `lead`, the generations until the next
        event. The coordinates `source_run` and `end` say where each window lies. `ews.analyze_many` takes one feature,
        and `ml.Classifier` the whole.
    """
    share, sides = _sides(runs, strategy, low, high)
    window, generations = checks.whole("window", window, low=2), share["generation"].values
    if window >= len(generations):
        raise InputError(f"window is {window}, but the runs have {len(generations)} rows; shorten it, or run longer.")
    horizon = int(generations[window] - generations[0]) if horizon is None else checks.whole("horizon", horizon)
    side = 1 if checks.choice("before", before, EVENTS) == "collapse" else -1

    in_spell = np.take_along_axis(sides, _latest_at_a_side(sides), axis=1) == side
    # A window whose horizon passes the run's end could be labelled only if the event came, which would bias the labels.
    ends = np.arange(window - 1, np.searchsorted(generations, generations[-1] - horizon, side="right"), window)
    rows = ends[:, None] + np.arange(1 - window, 1)
    run, place = np.nonzero(in_spell[:, rows].all(axis=2) & (sides[:, ends] == side))
    if not len(run):
        raise InputError(f"No window of {window} rows lies before a possible {before}; shorten it, or run longer.")
    arrivals = np.where(sides == -side, generations, np.inf)
    lead = np.minimum.accumulate(arrivals[:, ::-1], axis=1)[run, -1 - ends[place]] - generations[ends[place]]
    collapsed = (lead <= horizon) == (side > 0)

    series = {str(name): runs["shares"].sel(strategy=name, drop=True) for name in runs["strategy"].values}
    series |= {str(name): each for name, each in runs.items() if set(each.dims) == {"run", "generation"}}
    counts = [each.transpose("run", "generation").values[run[:, None], rows[place]] for each in series.values()]
    levels = {"strategy": strategy, "low": low, "high": high}
    rows_apart = {"every": int(generations[1] - generations[0]), "span": int(generations[window - 1] - generations[0])}
    return xr.Dataset(
        {
            "counts": (("run", "step", "feature"), np.stack(counts, axis=2).astype(float)),
            "collapsed": ("run", collapsed),
            "recovered": ("run", ~collapsed),
            "finished": ("run", np.ones(len(run), bool)),
            "lead": ("run", np.where(np.isfinite(lead), lead, np.nan)),
        },
        coords={
            # With the attributes, these let a window's run be replayed.
            **{name: each for name, each in runs.coords.items() if not {"run", "generation"} & set(each.dims)},
            "run": np.arange(len(run)),
            "step": generations[:window] - generations[0],
            "feature": list(series),
            "source_run": ("run", share["run"].values[run]),
            "end": ("run", generations[ends[place]]),
        },
        attrs=runs.attrs | {"model": "windows", "horizon": horizon, "before": before} | levels | rows_apart,
    )


def _sides(runs: xr.Dataset, strategy: str, low: float, high: float) -> tuple[xr.DataArray, np.ndarray]:
    """The strategy's share by run and generation, and where it is high (1), low (−1) or between (0)."""
    if "shares" not in getattr(runs, "data_vars", ()) or set(runs["shares"].dims) != {"run", "generation", "strategy"}:
        raise InputError("Give runs from abm.simulate_evolution; select among them with lists, as in isel(run=[0]).")
    strategy = checks.choice("strategy", strategy, runs["strategy"].values.tolist())
    if checks.number("low", low, low=0, high=1) >= checks.number("high", high, low=0, high=1):
        raise InputError(f"low is {low} and high is {high}; give a low below the high.")
    share = runs["shares"].sel(strategy=strategy).transpose("run", "generation")
    return share, (share.values >= high).astype(np.int8) - (share.values <= low)


def _latest_at_a_side(sides: np.ndarray) -> np.ndarray:
    """For each row, the last row up to it in which the share was high or low, or else row 0."""
    return np.maximum.accumulate(np.where(sides != 0, np.arange(sides.shape[1]), 0), axis=1)
