"""Many runs of any Mesa model, as an xarray Dataset."""

import functools
from collections.abc import Mapping
from typing import Any

import mesa
import numpy as np
import xarray as xr

from tipwatch.abm.mesa_models import replay, trials
from tipwatch.abm.mesa_models.experiment import Experiment
from tipwatch.abm.mesa_models.playing import Condition, Conditions, Ending
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.processes import in_processes
from tipwatch.core.progress import progress_bar
from tipwatch.core.seeds import Rng, seed_from

DEFAULT_WINDOW = 50


def simulate(
    model: type[mesa.Model],
    *,
    parameters: Mapping[str, Any] | None = None,
    collapsed: Condition,
    recovered: Condition | None = None,
    steps: int,
    window: int | None = None,
    record_every: int = 1,
    runs: int = 100,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Run any Mesa model many times, each until it collapses, recovers, stops itself or reaches the horizon.

    Each model is taken apart when its run ends; `replay` gives any of them back.

    Args:
        model: The class. Its constructor takes `rng`, `seed` or a `scenario`, and makes a DataCollector.
        parameters: The constructor's arguments, or its scenario's values, by name. Each run gets a copy of them.
        collapsed: A function of the model that says whether it has collapsed, or the name of such an attribute or
            method. It is asked after each step.
        recovered: Likewise, whether the danger has passed, which ends the run.
        steps: The horizon. Every result is about a collapse within this many steps.
        window: The number of rows of counts; by default 50, or half the horizon if that is less. Row 0 is the start,
            and a run that has ended repeats its last row.
        record_every: The steps between rows.
        runs: The number of runs.
        rng: A seed or a Generator. Run i depends on the seed and i alone, even if the model uses the global generators.
        workers: The number of processes. The default is all cores.
        progress: Whether long work shows a bar.

    Returns:
        `counts` (run, step, feature), whose features are the numeric model reporters. For each run, `steps`, the
        `model_seed` that its constructor got, and one of `collapsed`, `recovered`, `stopped` and `reached_horizon`;
        `finished` is any of the first three. The attributes describe the model, and hold no code.
    """
    horizon, runs, seed = checks.whole("steps", steps), checks.whole("runs", runs), seed_from(rng)
    every = checks.whole("record_every", record_every)
    rows = min(DEFAULT_WINDOW, 1 + horizon // (2 * every)) if window is None else checks.whole("window", window)
    if (rows - 1) * every > horizon:
        raise InputError(f"steps is {horizon}, but the window ends at step {(rows - 1) * every}; shorten the window.")
    experiment = Experiment(model, parameters, Conditions.checked(collapsed, recovered), seed=seed, horizon=horizon)
    features, check = trials.try_out(experiment)
    checks.fits_in_memory(f"{runs:,} runs", 8 * runs * (rows * len(features) + 3), cure="shorten the window")

    counts, endings, lengths = np.empty((runs, rows, len(features))), np.empty(runs, np.int8), np.empty(runs, np.int64)
    work = functools.partial(_play, experiment, features, rows, every)
    with progress_bar(f"Simulating {experiment.name}", runs, show=progress) as advance:
        for run, result in in_processes(work, runs, workers=workers, check=check):
            counts[run], endings[run], lengths[run] = result
            advance(1)
    if runs > 1 and all(_all_alike(values) for values in (lengths, endings, counts)):
        trials.check_seed_matters(experiment)

    dataset = xr.Dataset(
        {
            "counts": (("run", "step", "feature"), counts),
            **{ending.name.lower(): ("run", endings == ending) for ending in Ending},
            "finished": ("run", endings != Ending.REACHED_HORIZON),
            "steps": ("run", lengths),
            "model_seed": ("run", [experiment.model_seed(run) for run in range(runs)]),
        },
        coords={"run": np.arange(runs), "step": np.arange(rows) * every, "feature": features},
        attrs={"model": "mesa", "seed": seed, "max_steps": horizon},
    )
    replay.describe(dataset, experiment, model=model, parameters=parameters or {})
    return dataset


def _play(experiment: Experiment, features: list[str], rows: int, every: int, run: int) -> tuple[np.ndarray, int, int]:
    with experiment.started(run) as model:
        window = experiment.record(model, rows=rows, every=every)
        return window.table(features), *experiment.finish(model, window)


def _all_alike(values: np.ndarray) -> bool:
    return all(np.array_equal(each, values[0], equal_nan=True) for each in values)
