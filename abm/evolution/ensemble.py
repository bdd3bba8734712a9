"""Many invasions at once, as an xarray Dataset."""

import json
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr

from tipwatch.abm.evolution.dynamics import DEFAULT_GAME, Dynamics, Fitness
from tipwatch.abm.evolution.engine import Openings
from tipwatch.abm.evolution.game import Game, Schedule
from tipwatch.abm.evolution.population import FEATURES
from tipwatch.abm.evolution.runner import opening, play, step_limit
from tipwatch.abm.networks import Network, Source, as_source, network_of
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, seed_from


def simulate_invasions(
    network: Network,
    *,
    game: Game | Schedule = DEFAULT_GAME,
    selection: float | Schedule = 0.1,
    defector_fraction: float | None = None,
    defectors: Iterable[Hashable] | None = None,
    rule: str = "death_birth",
    payoff: str = "accumulated",
    fitness: Fitness = "linear",
    mutation: float = 0.0,
    runs: int = 1000,
    window: int = 100,
    record_every: int = 1,
    max_steps: int | None = None,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Play independent invasions until each freezes, recording the counts of its first steps.

    Args:
        network: A recipe, from which each run draws its own graph, or a connected networkx graph.
        game: The payoffs, or a `Schedule` or `Drift` of them.
        selection: The strength of selection, w (β under the Fermi rule), or a `Schedule` or `Drift` of it.
        defector_fraction: The share that defects at the start, placed uniformly. The default is 0.1.
        defectors: The labels of the nodes that defect at the start, in place of a share.
        rule: "death_birth", "birth_death", "imitation" or "fermi".
        payoff: "accumulated" or "averaged" over neighbours.
        fitness: "linear" for 1 + w(payoff − 1), "exponential" for exp(w·payoff), or a function of
            (payoff, selection). A negative fitness counts as 0.
        mutation: The chance that in a step, in place of the update, a uniform node takes a uniform strategy.
            With mutation no run freezes, and each ends with its window.
        runs: The number of runs.
        window: The number of rows of counts. Row 0 is the start, and a frozen run repeats its last row.
        record_every: The steps between rows.
        max_steps: The step at which a run is left unfinished. The default is 1000·n², and at least a million.
        rng: A seed or a Generator. Run i depends on the seed and i alone.
        workers: The number of threads. The default is all cores.
        progress: Whether long work shows a bar.

    Returns:
        `counts` (run, step, feature), and for each run `collapsed`, `recovered`, `finished` and `steps`, idle ones
        included. An unfinished run is neither collapsed nor recovered. The attributes hold the parameters and the seed.
    """
    dynamics = Dynamics(game=game, selection=selection, rule=rule, payoff=payoff, fitness=fitness, mutation=mutation)
    runs, window = checks.whole("runs", runs), checks.whole("window", window)
    record_every = checks.whole("record_every", record_every, high=2**60 // window)
    source, seed, window_end = as_source(network), seed_from(rng), (window - 1) * record_every
    start = opening(source, defector_fraction, defectors)
    limit = step_limit(source, max_steps)
    if max_steps is not None and limit < window_end:
        raise InputError(f"max_steps is {limit}, but the window ends at step {window_end}; shorten the window.")
    last_step = window_end if mutation else max(limit, window_end)

    results, floor = play(
        source,
        dynamics,
        start,
        total=runs,
        plan=lambda items: (items, items, np.zeros_like(items)),
        seed=seed,
        graph_seed=seed,
        last_step=last_step,
        rows=window,
        record_every=record_every,
        workers=workers,
        progress=progress,
        description="Simulating invasions",
    )
    collapsed, recovered = ((results.defectors == count) & (not mutation) for count in (source.n, 0))
    dataset = xr.Dataset(
        {
            "counts": (("run", "step", "feature"), results.counts),
            "collapsed": ("run", collapsed),
            "recovered": ("run", recovered),
            "finished": ("run", collapsed | recovered),
            "steps": ("run", results.steps),
        },
        coords={"run": np.arange(runs), "step": np.arange(window) * record_every, "feature": list(FEATURES)},
        attrs={"model": "invasion", "seed": seed, "max_steps": last_step, "fitness_floor_can_apply": int(floor)},
    )
    if defectors is None:
        dataset.attrs["defector_fraction"] = start.drawn / source.n
    else:
        dataset.attrs["defector_positions"] = json.dumps(start.nodes.tolist())
    source.record(dataset)
    dynamics.record(dataset)
    return dataset


@dataclass(frozen=True)
class Origin:
    """What an ensemble was simulated from."""

    source: Source
    dynamics: Dynamics
    start: dict[str, Any]
    seed: int
    max_steps: int

    @classmethod
    def of(cls, runs: xr.Dataset) -> Self:
        attrs = getattr(runs, "attrs", {})
        if not isinstance(runs, xr.Dataset) or attrs.get("model") != "invasion" or "seed" not in attrs:
            raise InputError("These runs do not carry their parameters; give a Dataset from abm.simulate_invasions.")
        source = network_of(runs)
        start = {"defector_fraction": attrs.get("defector_fraction"), "defectors": None}
        if "defector_positions" in attrs:
            start["defectors"] = [source.labels[position] for position in json.loads(attrs["defector_positions"])]
        return cls(source, Dynamics.of(runs), start, int(attrs["seed"]), int(attrs["max_steps"]))

    def opening(self) -> Openings:
        return opening(self.source, **self.start)
