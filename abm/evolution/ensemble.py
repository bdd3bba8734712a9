"""Many invasions at once, as an xarray Dataset."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr

from tipwatch.abm.evolution.batches import FEATURES, Openings
from tipwatch.abm.evolution.dynamics import DEFAULT_GAME, Fitness
from tipwatch.abm.evolution.game import AnyGame, Schedule
from tipwatch.abm.evolution.rule import Rule
from tipwatch.abm.evolution.runner import play, step_limit
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.starts import Nodes, opening
from tipwatch.abm.evolution.stored import record_setting, setting_of
from tipwatch.abm.networks import Network
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, seed_from


def simulate_invasions(
    network: Network,
    *,
    game: AnyGame | Schedule = DEFAULT_GAME,
    selection: float | Schedule = 0.1,
    defector_fraction: float | None = None,
    defectors: Nodes | None = None,
    cooperators: Nodes | None = None,
    rule: str | Rule = "death_birth",
    payoff: str = "accumulated",
    fitness: Fitness = "linear",
    mutation: float = 0.0,
    weight: str | None = "weight",
    runs: int = 1000,
    window: int = 100,
    record_every: int = 1,
    max_steps: int | None = None,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Play independent invasions until one strategy fixes in each, recording the counts of its first steps.

    Args:
        network: A recipe, from which each run draws its own graph, or a connected graph, as for
            `simulate_evolution`.
        game: A game of two strategies, cooperation first, or a `Schedule` or `Drift` of one.
        selection: The strength of selection, w (β under the Fermi rule), or a `Schedule` or `Drift` of it.
        defector_fraction: The share that defects at the start, on random nodes. The default is 0.1.
        defectors: The labels of the nodes that defect at the start, in place of a share.
        cooperators: Or those of the nodes that cooperate, while all others defect.
        rule: "death_birth", "birth_death", "imitation", "fermi", "best", "replicator", or one from `update_rule`.
        payoff: "accumulated" or "averaged" over neighbours.
        fitness: "linear" for 1 + w(payoff − 1), "exponential" for exp(w·payoff), or a function of
            (payoff, selection). A negative fitness counts as 0.
        mutation: The chance that in a step, in place of the update, a random node takes a random strategy.
            With mutation no strategy fixes, and each run ends with its window.
        weight: The link attribute that holds the weights, or None to ignore them.
        runs: The number of runs.
        window: The number of rows of counts. Row 0 is the start, and a finished run repeats its last row.
        record_every: The steps between rows.
        max_steps: The step at which a run is left unfinished. The default is 1000·n², and at least a million.
        rng: A seed or a Generator. Run i depends on the seed and i alone.
        workers: The number of threads. The default is all cores.
        progress: Whether long work shows a bar.

    Returns:
        `counts` (run, step, feature), and for each run `collapsed`, `recovered`, `finished` and `steps`, idle ones
        included. An unfinished run is neither collapsed nor recovered. `floored` is the mean share of nodes whose
        fitness was 0, counted every eighth generation. The attributes hold the parameters and the seed.
    """
    dynamics = {"game": game, "selection": selection, "rule": rule, "payoff": payoff, "fitness": fitness}
    setting = Setting.of(network, weight=weight, mutation=mutation, **dynamics)  # type: ignore[arg-type]
    runs, window = checks.whole("runs", runs), checks.whole("window", window)
    record_every = checks.whole("record_every", record_every, high=2**60 // window)
    source, seed, window_end = setting.source, seed_from(rng), (window - 1) * record_every
    start = opening(source, defector_fraction, defectors, cooperators)
    limit = step_limit(source, max_steps)
    if max_steps is not None and limit < window_end:
        raise InputError(f"max_steps is {limit}, but the window ends at step {window_end}; shorten the window.")
    last_step = window_end if mutation else max(limit, window_end)

    results, floor = play(
        setting,
        start,
        total=runs,
        plan=lambda items: (items, items, np.zeros_like(items)),
        seed=seed,
        graph_seed=seed,
        bounds=setting.bounds,
        length=last_step,
        watch_floor=True,
        rows=window,
        record_every=record_every,
        workers=workers,
        progress=progress,
        description="Simulating invasions",
    )
    collapsed, recovered = ((results.count == count) & (not mutation) for count in (source.n, 0))
    dataset = xr.Dataset(
        {
            "counts": (("run", "step", "feature"), results.counts),
            "collapsed": ("run", collapsed),
            "recovered": ("run", recovered),
            "finished": ("run", collapsed | recovered),
            "steps": ("run", results.steps),
            "floored": ("run", results.floored),
        },
        coords={"run": np.arange(runs), "step": np.arange(window) * record_every, "feature": list(FEATURES)},
        attrs={"model": "invasion", "seed": seed, "max_steps": last_step, "fitness_floor_can_apply": int(floor)},
    )
    if defectors is None and cooperators is None:
        dataset.attrs["defector_fraction"] = start.drawn / source.n
    else:
        dataset.attrs["defector_positions"] = json.dumps(start.nodes.tolist())
    record_setting(setting, dataset)
    return dataset


@dataclass(frozen=True)
class Origin:
    """What an ensemble of invasions was simulated from."""

    setting: Setting
    opening: Openings
    seed: int
    max_steps: int

    @classmethod
    def of(cls, runs: xr.Dataset, given: Mapping[str, Any] | None = None) -> Self:
        attrs = getattr(runs, "attrs", {})
        if not isinstance(runs, xr.Dataset) or attrs.get("model") != "invasion" or "seed" not in attrs:
            raise InputError("These runs do not carry their parameters; give a Dataset from abm.simulate_invasions.")
        setting, defectors = setting_of(runs, given), None
        if "defector_positions" in attrs:
            labels = setting.source.labels
            defectors = [labels[position] for position in json.loads(attrs["defector_positions"])]
        start = opening(setting.source, attrs.get("defector_fraction"), defectors)
        return cls(setting, start, int(attrs["seed"]), int(attrs["max_steps"]))
