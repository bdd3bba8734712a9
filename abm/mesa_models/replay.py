"""Finding the code behind an ensemble, and playing one of its runs again.

A Dataset holds no code, so that a saved one is safe to open. The process that simulated it remembers the code under the
Dataset's fingerprint, and after loading the user supplies it again.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import mesa
import numpy as np
import xarray as xr

from tipwatch.abm.mesa_models.experiment import Experiment, Window
from tipwatch.abm.mesa_models.playing import Condition, Conditions, Ending, name_of
from tipwatch.abm.replaying import pick_run
from tipwatch.core import checks
from tipwatch.core.errors import InputError

MOST_REMEMBERED = 256
RUNS_COMPARED = 3

_experiments: dict[str, Experiment] = {}


def replay(runs: xr.Dataset, *, run: int, step: int = 0) -> mesa.Model:
    """The live model of one run of `abm.simulate`, played up to `step`, or to the run's end if that comes first.

    Its further steps follow the run too, unless it draws from the global generators, which are seeded only in here.
    """
    experiment, chosen = experiment_of(runs), pick_run(runs, run)
    step = checks.whole("step", step, low=0, high=experiment.horizon)
    with experiment.started(int(run)) as model:
        replay_window(experiment, model, StoredWindows(chosen), 0)
    with experiment.started(int(run), keep=True) as model:
        experiment.record(model, rows=2 if step else 1, every=step)
        return model


def attach_model(
    runs: xr.Dataset,
    *,
    model: type[mesa.Model],
    collapsed: Condition,
    recovered: Condition | None = None,
    parameters: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """Give loaded runs of `abm.simulate` their code back, so that they can be replayed and continued. Returns them.

    Saved runs hold those parameters that are plain numbers, text, lists or dicts; give the others, such as a graph, in
    `parameters`. Some runs of each ending are played again, and code that gives other results is refused.
    """
    _check_runs(runs)
    arguments = json.loads(runs.attrs["parameters"]) | dict(parameters or {})
    if missing := [name for name in json.loads(runs.attrs["unstored_parameters"]) if name not in arguments]:
        raise InputError(f"Saved runs do not hold {', '.join(missing)}; give it again, in parameters.")
    if bool(runs.attrs["recovered"]) != (recovered is not None):
        raise InputError(f"These runs had recovered={runs.attrs['recovered'] or None}; give the same.")
    conditions, seed = Conditions.checked(collapsed, recovered), int(runs.attrs["seed"])
    experiment = Experiment(model, arguments, conditions, seed=seed, horizon=int(runs.attrs["max_steps"]))
    stored = StoredWindows(runs)
    for ending in Ending:
        for row in np.flatnonzero(runs[ending.name.lower()].values == 1)[:RUNS_COMPARED]:
            with experiment.started(stored.runs[row]) as live:
                window = replay_window(experiment, live, stored, row)
                if experiment.finish(live, window) != (ending, runs["steps"].values[row]):
                    raise InputError(
                        f"With this code, run {stored.runs[row]} ends otherwise than it did; give the model and the "
                        f"conditions that made these runs: {_origin(runs)}."
                    )
    _remember(runs, experiment)
    return runs


def can_continue(runs: xr.Dataset) -> bool:
    """Whether this process has the code behind these runs."""
    return runs.attrs.get("fingerprint") in _experiments


def experiment_of(runs: xr.Dataset) -> Experiment:
    """What plays these runs."""
    _check_runs(runs)
    if not can_continue(runs):
        raise InputError(
            "Saved runs hold no code, so these cannot be played again yet; "
            f"first call abm.attach_model(runs, {_origin(runs)})."
        )
    return _experiments[runs.attrs["fingerprint"]]


def describe(runs: xr.Dataset, experiment: Experiment, *, model: type, parameters: Mapping[str, Any]) -> None:
    """Record in new runs what they came from, and remember its code."""
    plain = {name: _scalar(value) for name, value in parameters.items() if _survives_json(_scalar(value))}
    runs.attrs |= {
        "model_class": f"{model.__module__}:{model.__qualname__}",
        "parameters": json.dumps(plain, sort_keys=True),
        "unstored_parameters": json.dumps(sorted(parameters.keys() - plain.keys())),
        "collapsed": name_of(experiment.conditions.collapsed),
        "recovered": name_of(experiment.conditions.recovered),
    }
    # The results are part of it, since two lambdas have one name.
    digest = hashlib.sha256(repr(runs.attrs).encode())
    for variable in runs.data_vars.values():
        digest.update(variable.values.data)
    runs.attrs["fingerprint"] = digest.hexdigest()[:16]
    _remember(runs, experiment)


class StoredWindows:
    """The last row of each run's window, by which a replay is known to be true."""

    def __init__(self, runs: xr.Dataset) -> None:
        if "counts" not in runs or set(runs["counts"].dims) != {"run", "step", "feature"} or not runs["counts"].size:
            raise InputError("The runs need counts by run, step and feature; select with lists, as in isel(run=[0]).")
        self.runs, self.features = runs["run"].values.tolist(), runs["feature"].values.tolist()
        self.step = int(runs["step"][-1])
        self.last_rows = runs["counts"].isel(step=-1).transpose("run", "feature").values


def replay_window(experiment: Experiment, model: mesa.Model, stored: StoredWindows, row: int) -> Window:
    """Play a new model to the window's end. One that does not arrive at the stored values is refused."""
    window = experiment.record(model, rows=2 if stored.step else 1, every=stored.step)
    known = set(stored.features) <= window.columns.keys()
    if not (known and np.array_equal(window.table(stored.features)[-1], stored.last_rows[row], equal_nan=True)):
        raise InputError(
            f"Run {stored.runs[row]} does not replay from its seed; use one ensemble's runs, unaltered and not "
            "renumbered, with the code and the parameters that made them."
        )
    return window


def _remember(runs: xr.Dataset, experiment: Experiment) -> None:
    _experiments.pop(runs.attrs["fingerprint"], None)
    _experiments[runs.attrs["fingerprint"]] = experiment
    if len(_experiments) > MOST_REMEMBERED:
        del _experiments[next(iter(_experiments))]


def _check_runs(runs: Any) -> None:
    if not isinstance(runs, xr.Dataset) or runs.attrs.get("model") != "mesa":
        raise InputError("These are not runs of your own model; give a Dataset from abm.simulate.")


def _origin(runs: xr.Dataset) -> str:
    """The arguments of `attach_model`, as far as the runs know them."""
    named = {"model": runs.attrs["model_class"].rpartition(":")[2]}
    named |= {name: runs.attrs[name] for name in ("collapsed", "recovered") if runs.attrs[name]}
    if unstored := json.loads(runs.attrs["unstored_parameters"]):
        named["parameters"] = "{" + ", ".join(f"{name!r}: …" for name in unstored) + "}"
    return ", ".join(f"{name}={value.rpartition('<locals>.')[2]}" for name, value in named.items())


def _scalar(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _survives_json(value: Any) -> bool:
    if type(value) is dict:
        return all(type(key) is str and _survives_json(each) for key, each in value.items())
    return (
        all(map(_survives_json, value)) if type(value) is list else type(value) in (str, int, float, bool, type(None))
    )
