"""A setting as a Dataset's attributes and coordinates, and back."""

import dataclasses
import importlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from tipwatch.abm.evolution.code import recall
from tipwatch.abm.evolution.dynamics import FITNESSES, Changer, Dynamics
from tipwatch.abm.evolution.game import AnyGame, Game, MatrixGame, Schedule
from tipwatch.abm.evolution.groups import GroupGame
from tipwatch.abm.evolution.rules import RULES
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.starts import FREE
from tipwatch.abm.networks import network_of
from tipwatch.core import checks
from tipwatch.core.errors import InputError

# What the graph for play calls the coordinates and dimension that it has too.
INTERACTION = {"links": "interaction_links", "link_weights": "interaction_weights", "link": "interaction_link"}
# A longer schedule goes into a coordinate, since an attribute is copied and shown with every selection.
LONGEST_ATTRIBUTE = 50_000


def record_setting(setting: Setting, dataset: xr.Dataset) -> None:
    """Put into `dataset` what `setting_of` needs."""
    setting.source.record(dataset)
    record_dynamics(setting.dynamics, dataset)
    if (code := setting.dynamics.own_fitness) and not setting.is_tabulated:
        dataset.attrs["fitness"] = code.stored(setting.dynamics.fitness)
    if setting.interaction:
        setting.interaction.record(graph := xr.Dataset())
        dataset.attrs["interaction"] = graph.attrs["network"]
        names = {old: new for old, new in INTERACTION.items() if old in graph.coords or old in graph.dims}
        dataset.coords.update(graph.drop_vars("node_labels", errors="ignore").rename(names).coords)
    if (setting.committed != FREE).any():
        dataset.coords["committed"] = "position", setting.committed.copy()
    if setting.measures:
        dataset.attrs["measures"] = json.dumps(setting.measures)


def record_dynamics(dynamics: Dynamics, dataset: xr.Dataset) -> None:
    for name, value in dynamics.arguments().items():
        stored = "custom" if name == "fitness" and callable(value) else _encode(value)
        stored = stored if isinstance(stored, str | float | int) else json.dumps(stored)
        if isinstance(stored, str) and len(stored) > LONGEST_ATTRIBUTE:
            dataset.coords[f"{name}_schedule"], stored = (
                (f"{name}_byte", np.frombuffer(stored.encode(), np.uint8)),
                "schedule",
            )
        dataset.attrs[name] = stored
    if dynamics.answers:
        rows = sorted((*question, answer) for question, answer in dynamics.answers.items())
        dataset.coords["fitness_table"] = ("fitness_row", "fitness_column"), np.array(rows)


def setting_of(runs: xr.Dataset, given: Mapping[str, Any] | None = None) -> Setting:
    """The setting that an ensemble was run in. `given` replaces some of the dynamics, such as a user's code."""
    interaction, attrs = None, runs.attrs
    if "interaction" in attrs:
        graph = {old: (runs[new].dims, runs[new].values) for old, new in INTERACTION.items() if new in runs.coords}
        labels = {"node_labels": runs["node_labels"].variable} if "node_labels" in runs.coords else {}
        interaction = network_of(xr.Dataset(coords=graph | labels, attrs={"network": attrs["interaction"]}))
    return Setting(
        network_of(runs),
        dynamics_of(runs, given or {}),
        interaction=interaction,
        committed=runs["committed"].values.astype(np.int16) if "committed" in runs.coords else None,
        invasion=attrs["model"] == "invasion",
        measures=tuple(json.loads(attrs.get("measures", "[]"))),
    )


def dynamics_of(runs: xr.Dataset, given: Mapping[str, Any]) -> Dynamics:
    names = [each.name for each in dataclasses.fields(Dynamics) if each.init]
    arguments = {name: given[name] for name in names if name in given}
    for name in (name for name in names if name in runs.attrs and name not in given):
        stored = runs.attrs[name]
        if isinstance(stored, str) and stored == "schedule":
            stored = runs[f"{name}_schedule"].values.tobytes().decode()
        if isinstance(stored, str) and stored.startswith(("[", "{")):
            stored = _decode(json.loads(stored))
        elif name == "fitness" and stored == "custom":
            stored = _Answers({(payoff, w): answer for payoff, w, answer in runs["fitness_table"].values})
        elif (name == "rule" and stored not in RULES) or (name == "fitness" and stored not in FITNESSES):
            stored = recall(stored, name)
        arguments[name] = stored.item() if isinstance(stored, np.generic) else stored
    return Dynamics(**arguments)


@dataclasses.dataclass(frozen=True, eq=False)
class _Answers:
    """A fitness function of which only some values were stored."""

    known: dict[tuple[float, float], float]

    def __call__(self, payoff: float, selection: float) -> float:
        if (payoff, selection) not in self.known:
            raise InputError("These runs hold their fitness function's values only; give fitness= again.")
        return self.known[payoff, selection]


def _encode(value: Any) -> Any:
    if isinstance(value, Schedule):
        return [[step, _encode(each)] for step, each in zip(value.steps, value.values, strict=True)]
    if isinstance(value, Changer):
        return {"changer": value.name, **{name: _encode(each) for name, each in vars(value).items()}}
    if isinstance(value, AnyGame) or hasattr(value, "stored"):
        return value.stored()
    return int(value) if isinstance(value, bool) else value if isinstance(value, str | None) else float(value)


def _decode(stored: Any) -> Any:
    if isinstance(stored, list):
        return Schedule({step: _decode(value) for step, value in stored})
    if not isinstance(stored, dict):
        return stored
    if "changer" in stored:
        importlib.import_module("tipwatch.abm.evolution.changing")
        kind = Changer.kinds[checks.choice("way of changing the network", stored.pop("changer"), Changer.kinds)]
        return kind(**{name: _decode(value) for name, value in stored.items()})
    if "matrix" in stored:
        return MatrixGame(**stored)
    return GroupGame.restore(stored) if "parameters" in stored else Game(**stored)
