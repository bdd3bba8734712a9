"""What a plan is sought for: a graph with its settings, or a live model."""

import dataclasses
from typing import Any

import networkx as nx
import numpy as np

from tipwatch.abm.evolution.runner import opening, step_limit
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.snapshot import Snapshot
from tipwatch.abm.networks import one_graph
from tipwatch.abm.risk.invasion import Invasion
from tipwatch.abm.risk.live import invasion_from
from tipwatch.core import checks
from tipwatch.core.errors import InputError

START = ("defector_fraction", "defectors", "cooperators")
DYNAMICS = ("game", "selection", "rule", "payoff", "fitness", "mutation", "update", "self_play")
SETTINGS = (*START, *DYNAMICS, "weight", "interaction", "committed")


def invasion_of(
    subject: Any, settings: dict[str, Any], *, horizon: int | None, max_steps: int | None, workers: int | None
) -> tuple[Invasion, nx.Graph]:
    """The invasion if nothing is done, and its graph with the user's attributes."""
    if horizon is not None and max_steps is not None:
        raise InputError("Both horizon and max_steps are given; give horizon for a collapse within so many steps.")
    for name in settings:
        checks.choice("setting", name, SETTINGS)
    if isinstance(subject, Snapshot) or hasattr(subject, "step"):
        for name in settings:
            raise InputError(f"A model has its own {name}; set it there, or give the model's graph.")
        snapshot, drawn = _snapshot_of(subject), 0
        original = snapshot.network.graph(0, 0)
        for node, attributes in subject.grid.G.nodes(data=True) if hasattr(subject, "grid") else ():
            original.nodes[node].update({name: value for name, value in attributes.items() if name != "agent"})
        one_graph(snapshot.network)
    else:
        start = [settings.get(name) for name in START]
        dynamics = {name: value for name, value in settings.items() if name not in START}
        setting = Setting.of(one_graph(subject, weight=settings.get("weight", "weight")), **dynamics)
        placed, strategies = opening(setting.source, *start), np.zeros(setting.n, np.int16)
        strategies[placed.nodes] = 1
        snapshot = Snapshot(setting, np.where(setting.committed < 0, strategies, setting.committed), 0)
        original, drawn = subject if isinstance(subject, nx.Graph) else None, placed.drawn
        if drawn > (setting.committed < 0).sum():
            raise InputError("There are more defectors than nodes that are not committed; lower defector_fraction.")
    setting = snapshot.setting
    if horizon is None and (setting.step_limit is None or setting.dynamics.mutates):
        raise InputError("These runs never end; give horizon, the number of steps within which a collapse counts.")
    steps = step_limit(setting.source, max_steps) if horizon is None else checks.whole("horizon", horizon)
    invasion = invasion_from(snapshot, steps=steps, has_horizon=horizon is not None, workers=workers)
    return dataclasses.replace(invasion, drawn=drawn), setting.source.graph(0, 0) if original is None else original


def _snapshot_of(model: Any) -> Snapshot:
    from tipwatch.abm.risk.collapse import has_compiled_dynamics

    if not isinstance(model, Snapshot) and not (hasattr(model, "snapshot") and has_compiled_dynamics(model)):
        raise InputError(
            f"{type(model).__name__} has dynamics of its own, which a plan cannot follow; "
            "give a graph, an abm.InvasionModel or an abm.EvolutionModel."
        )
    snapshot = model if isinstance(model, Snapshot) else model.snapshot()
    if snapshot.dynamics.changer:
        raise InputError("This model's network changes by itself, and a plan needs one that stays; give its graph.")
    return snapshot
