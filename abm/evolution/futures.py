"""Playing evolutions on from the end of a window, whether it is a run's start or was cut from a long run."""

import copy
from collections.abc import Callable

import numpy as np
import xarray as xr

from tipwatch.abm.evolution.long_runs import start_of
from tipwatch.abm.evolution.run import Run
from tipwatch.abm.evolution.runner import start_run
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.stored import setting_of
from tipwatch.abm.replaying import NO_REPLAY
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, child_seed, seed_from
from tipwatch.core.threads import in_chunks


def continue_evolutions(
    runs: xr.Dataset, *, continuations: int = 100, rng: Rng = None, workers: int | None = None, progress: bool = True
) -> xr.Dataset:
    """`continue_runs` for the results of `simulate_evolution` and of `cut_windows`."""
    if "drawn" not in runs.attrs or "run" not in runs.dims:
        raise InputError("These runs do not carry their parameters; give them as they were made, selected with lists.")
    setting, continuations, seed = setting_of(runs), checks.whole("continuations", continuations), seed_from(rng)
    start, origin, names = start_of(runs, setting.n), int(runs.attrs["seed"]), setting.dynamics.strategies
    sources, ends, last, collapses = (_cut if runs.attrs["model"] == "windows" else _started)(runs, setting)
    known = [name for name in names if name in last["strategy"].values]
    columns, shares = [names.index(name) for name in known], last.sel(strategy=known).transpose("run", ...).values
    numbers, collapsed = np.unique(sources).tolist(), np.empty((len(sources), continuations), bool)

    def work(first: int, stop: int, halt: np.ndarray) -> None:
        for number in numbers[first:stop]:
            run = start_run(setting, start.draw(origin, number), seed=origin, number=number)
            for row in sorted(np.flatnonzero(sources == number), key=ends.item):
                run.advance(int(ends[row]) * setting.n)
                if not np.array_equal(run.counts[columns] / setting.n, shares[row]):
                    raise InputError(NO_REPLAY)
                for each in range(0 if halt[0] else continuations):
                    # The copies share the setting, which holds the graph and the compiled tables.
                    future = copy.deepcopy(run, {id(run.setting): run.setting})
                    future.reseed(child_seed(seed, number, int(ends[row]), each))
                    collapsed[row, each] = collapses(future)

    in_chunks(work, len(numbers), workers=workers, progress=progress, description="Continuing runs")
    variables = {"collapsed": collapsed, "finished": np.ones_like(collapsed)}
    dimensions = "run", "continuation"
    return xr.Dataset({name: (dimensions, each) for name, each in variables.items()}, {"run": runs["run"].values})


# Each window's run, its last generation and its shares then, and the function that plays a copy on to its outcome.
type Question = tuple[np.ndarray, np.ndarray, xr.DataArray, Callable[[Run], bool]]


def _started(runs: xr.Dataset, setting: Setting) -> Question:
    def collapses(run: Run) -> bool:
        run.advance(int(runs.attrs["generations"]) * setting.n)
        return run.counts[setting.cooperation] <= setting.committed_cooperators

    ends = np.full(runs.sizes["run"], int(runs["generation"][-1]))
    return runs["run"].values, ends, runs["shares"].isel(generation=-1), collapses


def _cut(runs: xr.Dataset, setting: Setting) -> Question:
    attrs, steps = runs.attrs, runs["step"].values
    if steps[-1] != attrs["span"]:
        raise InputError("These windows were shortened after they were labelled; cut them anew with a shorter window.")
    every, focal = int(attrs["every"]), setting.dynamics.strategies.index(attrs["strategy"])

    def collapses(run: Run) -> bool:
        counts = np.empty((int(attrs["horizon"]) // every, len(run.counts)), np.int64)
        run.record(every * setting.n, counts, {name: np.empty(len(counts)) for name in run.measures()})
        share = counts[:, focal] / setting.n
        return (share <= attrs["low"]).any() if attrs["before"] == "collapse" else (share < attrs["high"]).all()

    last = runs["counts"].isel(step=-1).rename(feature="strategy")
    return runs["source_run"].values, runs["end"].values, last, collapses
