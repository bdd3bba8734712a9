"""The chance of collapse from a given state, by continuing it many times."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from tipwatch.abm.evolution.batches import FEATURES, Openings
from tipwatch.abm.evolution.ensemble import Origin
from tipwatch.abm.evolution.runner import play, play_on
from tipwatch.abm.evolution.snapshot import Snapshot
from tipwatch.abm.replaying import NO_REPLAY
from tipwatch.core import checks, intervals
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, seed_from

if TYPE_CHECKING:
    from tipwatch.abm.base import RiskQuestion


def window_states(runs: xr.Dataset, *, workers: int | None = None) -> xr.Dataset:
    """Who defects where at the last step of each run's window, found by replaying the runs from their seed.

    The runs may have been sliced by run or by step. The result holds `defects` (run, node) and `links` (link, end),
    the latter as positions along `node`; `links` also has the dimension `run` when each run has its own graph.
    """
    origin = Origin.of(runs)
    defects, _ = replay_windows(runs, origin, workers)
    source, numbers = origin.setting.source, runs["run"].values
    checks.fits_in_memory(
        "The runs' graphs", 50 * source.link_count * len(numbers) * source.varies, cure="take fewer runs"
    )
    links = source.stack(origin.seed, numbers).links() if source.varies else source.edges(0, 0)[0].copy()
    return xr.Dataset(
        {
            "defects": (("run", "node"), defects),
            "links": (("run", "link", "end"), links) if source.varies else (("link", "end"), links),
        },
        coords={"run": numbers, "node": pd.Index(source.labels, tupleize_cols=False)},
    )


def continue_runs(
    runs: xr.Dataset, *, continuations: int = 100, rng: Rng = None, workers: int | None = None, progress: bool = True
) -> xr.Dataset:
    """Play each run on from the last step of its window, many times, with fresh randomness.

    Returns `collapsed` and `finished` (run, continuation). The share of collapses estimates the most that any
    predictor could know at the window's end.
    """
    origin = Origin.of(runs)
    if origin.setting.dynamics.mutates:
        raise InputError(
            "With mutation no run has a final outcome; for a collapse within some steps, "
            "give abm.InvasionModel.replay(runs, run=...) to abm.collapse_risk with a horizon."
        )
    defects, step = replay_windows(runs, origin, workers)
    defectors = play_on(
        origin.setting,
        Openings.of_states(defects, step),
        names=runs["run"].values,
        graph_seed=origin.seed,
        repeats=checks.whole("continuations", continuations),
        max_updates=origin.max_steps - step,
        seed=seed_from(rng),
        workers=workers,
        progress=progress,
    ).count
    collapsed, finished = defectors == origin.setting.n, defectors % origin.setting.n == 0
    dimensions = ("run", "continuation")
    variables = {"collapsed": (dimensions, collapsed), "finished": (dimensions, finished)}
    return xr.Dataset(variables, coords={"run": runs["run"].values})


def compiled_risk(snapshot: Snapshot, question: RiskQuestion) -> intervals.Estimate | None:
    """`collapse_risk` of a model at this moment, or None if only copies of the model can tell."""
    setting = snapshot.setting
    if setting.dynamics.changer or (setting.can_recover and question.precision is not None):
        return None
    if question.precision is not None:
        from tipwatch.abm.risk.live import precise_risk

        return precise_risk(snapshot, question)
    collapsed, finished, steps = snapshot.continued(
        question.max_steps, question.continuations, question.seed, question.workers, progress=question.progress
    )
    if finished.all() and not steps.any():
        return intervals.Chance(*[float(collapsed[0])] * 3, method="exact")
    unfinished = 0 if question.horizon else int((~finished).sum())
    time = intervals.mean_duration(steps[collapsed]) if collapsed.any() else None
    return intervals.counted(int(collapsed.sum()), len(collapsed), unfinished=unfinished, time=time)


def estimate(collapsed: np.ndarray, finished: np.ndarray) -> intervals.Estimate:
    """The collapse probability from one state's continuations."""
    return intervals.proportion(int(collapsed.sum()), int(finished.sum()), unknown=int((~finished).sum()))


def replay_windows(runs: xr.Dataset, origin: Origin, workers: int | None) -> tuple[np.ndarray, int]:
    """Who defects at the window's last step, and that step. Runs whose counts come out otherwise are refused."""
    if "counts" not in runs or set(runs["counts"].dims) != {"run", "step", "feature"} or not runs["counts"].size:
        raise InputError("The runs need counts by run, step and feature; select with lists, as in runs.isel(run=[0]).")
    numbers, step = runs["run"].values, int(runs["step"][-1])
    results, _ = play(
        origin.setting,
        origin.opening,
        total=len(numbers),
        plan=lambda items: (numbers[items], numbers[items], np.zeros_like(items)),
        seed=origin.seed,
        graph_seed=origin.seed,
        bounds=origin.setting.bounds,
        length=step,
        rows=2,
        record_every=step,
        keep_states=True,
        workers=workers,
        progress=False,
        description="Replaying runs",
    )
    replayed = results.counts[:, 1, pd.Index(FEATURES).get_indexer(runs["feature"].values)]
    if not np.array_equal(replayed, runs["counts"].isel(step=-1).transpose("run", "feature")):
        raise InputError(NO_REPLAY)
    return results.states.astype(bool), step
