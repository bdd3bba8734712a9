"""From a stored run to the arguments of the Mesa model that plays it again."""

from typing import Any

import numpy as np
import xarray as xr

from tipwatch.abm.evolution.ensemble import Origin
from tipwatch.abm.evolution.long_runs import start_of
from tipwatch.abm.evolution.risk import replay_windows
from tipwatch.abm.evolution.runner import start_run
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.stored import setting_of
from tipwatch.abm.replaying import NO_REPLAY, pick_run
from tipwatch.core.errors import InputError

# A replay is checked against the stored rows that lie within this many updates of the start.
CHECKED_UPDATES, CHECKED_ROWS = 3_000_000, 20


def invasion_arguments(runs: xr.Dataset, run: int, changes: dict[str, Any]) -> dict[str, Any]:
    origin, chosen = Origin.of(runs, code := _missing_code(runs, changes)), pick_run(runs, run)
    if "counts" in chosen and set(chosen["counts"].dims) == {"run", "step", "feature"} and not code:
        replay_windows(chosen, origin, workers=1)
    source, opening = origin.setting.source, origin.opening
    start: dict[str, Any] = {"defector_fraction": runs.attrs.get("defector_fraction")}
    if "defector_positions" in runs.attrs:
        start = {"defectors": [source.labels[node] for node in opening.nodes.tolist()]}
    if changes.keys() & {"defector_fraction", "defectors", "cooperators"}:
        start = {}
    return _arguments(origin.setting, runs, run) | start | changes


def evolution_arguments(runs: xr.Dataset, run: int, changes: dict[str, Any]) -> dict[str, Any]:
    attrs = getattr(runs, "attrs", {})
    if not isinstance(runs, xr.Dataset) or attrs.get("model") != "evolution" or "seed" not in attrs:
        raise InputError("These runs do not carry their parameters; give a Dataset from abm.simulate_evolution.")
    setting, chosen = setting_of(runs, code := _missing_code(runs, changes)), pick_run(runs, run)
    strategies = start_of(runs, setting.n).draw(int(attrs["seed"]), int(run))
    if "shares" in chosen and set(chosen["shares"].dims) == {"run", "generation", "strategy"} and not code:
        _check(chosen["shares"].transpose("generation", "run", "strategy"), setting, strategies, int(attrs["seed"]))

    def by_strategy(by_node: np.ndarray) -> dict[str, list[Any]]:
        labels, names = setting.source.labels, setting.dynamics.strategies
        return {name: [labels[node] for node in np.flatnonzero(by_node == s).tolist()] for s, name in enumerate(names)}

    others = {"interaction": setting.interaction, "committed": by_strategy(setting.committed)}
    if not changes.keys() & {"shares", "placed"}:
        newly = {node for nodes in (changes.get("committed") or {}).values() for node in nodes}
        others["placed"] = {
            name: [n for n in nodes if n not in newly] for name, nodes in by_strategy(strategies).items()
        }
    return _arguments(setting, runs, run) | others | {"measures": setting.measures} | changes


def _arguments(setting: Setting, runs: xr.Dataset, run: int) -> dict[str, Any]:
    # Format 1 allowed a game whose every fitness is floored. It is refused now, unless the fitness is a function.
    dynamics = setting.dynamics.arguments() | ({"fitness": _linear} if setting.is_all_floored else {})
    return {"network": setting.source, **dynamics, "rng": int(runs.attrs["seed"]), "replicate": run}


def _linear(payoff: float, selection: float) -> float:
    return 1 + selection * (payoff - 1)


def _missing_code(runs: xr.Dataset, changes: dict[str, Any]) -> dict[str, Any]:
    """The changes that stand in for a user's code, which results name by a fingerprint with an @ in it."""
    attrs = getattr(runs, "attrs", {})
    names = (name for name in ("rule", "game", "fitness") if name in changes)
    return {name: changes[name] for name in names if "@" in str(attrs.get(name)) or attrs.get(name) == "schedule"}


def _check(shares: xr.DataArray, setting: Setting, strategies: np.ndarray, seed: int) -> None:
    run = start_run(setting, strategies, seed=seed, number=int(shares["run"][0]))
    columns = [setting.dynamics.strategies.index(name) for name in shares["strategy"].values]
    generations = shares["generation"].values
    for row in np.argsort(generations)[:CHECKED_ROWS]:
        if generations[row] * setting.n <= CHECKED_UPDATES:
            run.advance(int(generations[row]) * setting.n)
            if not (shares.values[row] == run.counts[columns] / setting.n).all():
                raise InputError(NO_REPLAY)
