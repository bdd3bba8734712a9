"""The chance of collapse from a given state, by continuing it many times."""

import dataclasses
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tipwatch.abm.evolution.dynamics import DEFAULT_GAME, Dynamics, Fitness
from tipwatch.abm.evolution.engine import CONTINUATION_STREAM, Openings
from tipwatch.abm.evolution.ensemble import Origin
from tipwatch.abm.evolution.game import Game, Schedule
from tipwatch.abm.evolution.population import FEATURES
from tipwatch.abm.evolution.runner import openings_from_states, play, positions_of, step_limit
from tipwatch.abm.networks import Network, Source, one_graph
from tipwatch.abm.replaying import NO_REPLAY
from tipwatch.core import checks, intervals
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, seed_from


def window_states(runs: xr.Dataset, *, workers: int | None = None) -> xr.Dataset:
    """Who defects where at the last step of each run's window, found by replaying the runs from their seed.

    The runs may have been sliced by run or by step. The result holds `defects` (run, node) and `links` (link, end),
    the latter as positions along `node`; `links` also has the dimension `run` when each run has its own graph.
    """
    origin = Origin.of(runs)
    defects, _ = replay_windows(runs, origin, workers)
    source, numbers = origin.source, runs["run"].values
    checks.fits_in_memory(
        "The runs' graphs", 50 * source.link_count * len(numbers) * source.varies, cure="take fewer runs"
    )
    links = source.stack(origin.seed, numbers).links()
    return xr.Dataset(
        {
            "defects": (("run", "node"), defects),
            "links": (("run", "link", "end"), links) if source.varies else (("link", "end"), links[0]),
        },
        coords={"run": numbers, "node": pd.Index(source.labels, tupleize_cols=False)},
    )


def continue_runs(
    runs: xr.Dataset, *, continuations: int = 100, rng: Rng = None, workers: int | None = None, progress: bool = True
) -> xr.Dataset:
    """Play each run on from the last step of its window, many times, with fresh randomness and without mutation.

    Returns `collapsed` and `finished` (run, continuation). The share of collapses estimates the most that any
    predictor could know at the window's end.
    """
    origin = Origin.of(runs)
    defects, step = replay_windows(runs, origin, workers)
    collapsed, finished = play_on(
        origin.source,
        origin.dynamics,
        openings_from_states(defects, step=step),
        names=runs["run"].values,
        graph_seed=origin.seed,
        repeats=checks.whole("continuations", continuations),
        max_steps=None if origin.dynamics.mutation else origin.max_steps - step,
        rng=rng,
        workers=workers,
        progress=progress,
    )
    dimensions = ("run", "continuation")
    variables = {"collapsed": (dimensions, collapsed), "finished": (dimensions, finished)}
    return xr.Dataset(variables, coords={"run": runs["run"].values})


def vulnerability(
    network: Network,
    *,
    game: Game | Schedule = DEFAULT_GAME,
    selection: float | Schedule = 0.1,
    rule: str = "death_birth",
    payoff: str = "accumulated",
    fitness: Fitness = "linear",
    nodes: Iterable[Hashable] | None = None,
    runs: int = 2000,
    max_steps: int | None = None,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """For each node, the chance that one defector there takes over, from `runs` invasions a node.

    The arguments are those of `simulate_invasions`; `nodes` limits the table to some. The rows follow the graph's
    order, and hold `degree`, `collapse_probability` with its 95% interval, and the number of `unfinished` runs.
    """
    dynamics = Dynamics(game=game, selection=selection, rule=rule, payoff=payoff, fitness=fitness)
    source = one_graph(network)
    positions = np.arange(source.n, dtype=np.int32) if nodes is None else positions_of(source, nodes)
    collapsed, finished = play_on(
        source,
        dynamics,
        Openings(np.arange(len(positions) + 1), positions, 0, 0),
        names=positions,
        repeats=checks.whole("runs", runs),
        max_steps=max_steps,
        rng=rng,
        workers=workers,
        progress=progress,
    )
    degrees = np.diff(source.adjacency(0, 0).starts)[positions]
    rows = [
        {"degree": degree, **estimate(fell, ended).columns("collapse_probability"), "unfinished": (~ended).sum()}
        for degree, fell, ended in zip(degrees, collapsed, finished, strict=True)
    ]
    labels = [source.labels[position] for position in positions.tolist()]
    return pd.DataFrame(rows, index=pd.Index(labels, name="node", tupleize_cols=False))


def estimate(collapsed: np.ndarray, finished: np.ndarray) -> intervals.Estimate:
    """The collapse probability from one state's continuations."""
    return intervals.proportion(int(collapsed.sum()), int(finished.sum()), unknown=int((~finished).sum()))


def play_on(
    source: Source,
    dynamics: Dynamics,
    openings: Openings,
    *,
    names: np.ndarray,
    graph_seed: int = 0,
    repeats: int,
    max_steps: int | None,
    rng: Rng,
    **execution: Any,
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each repeat of each opening collapsed, and whether it finished. `names` picks graphs and streams."""
    names = np.asarray(names, np.int64)
    results, _ = play(
        source,
        dataclasses.replace(dynamics, mutation=0),
        openings,
        total=len(names) * repeats,
        plan=lambda items: (
            names[items // repeats] * repeats + items % repeats,
            names[items // repeats],
            items // repeats,
        ),
        seed=seed_from(rng),
        graph_seed=graph_seed,
        last_step=openings.step + step_limit(source, max_steps),
        purpose=CONTINUATION_STREAM,
        description="Continuing runs",
        **execution,
    )
    defectors = results.defectors.reshape(len(names), repeats)
    return defectors == source.n, (defectors == source.n) | (defectors == 0)


def replay_windows(runs: xr.Dataset, origin: Origin, workers: int | None) -> tuple[np.ndarray, int]:
    """Who defects at the window's last step, and that step. Runs whose counts come out otherwise are refused."""
    if "counts" not in runs or set(runs["counts"].dims) != {"run", "step", "feature"} or not runs["counts"].size:
        raise InputError("The runs need counts by run, step and feature; select with lists, as in runs.isel(run=[0]).")
    numbers, step = runs["run"].values, int(runs["step"][-1])
    results, _ = play(
        origin.source,
        origin.dynamics,
        origin.opening(),
        total=len(numbers),
        plan=lambda items: (numbers[items], numbers[items], np.zeros_like(items)),
        seed=origin.seed,
        graph_seed=origin.seed,
        last_step=step,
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
    return results.defects, step
