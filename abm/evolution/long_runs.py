"""Many runs of any game for many generations, as an xarray Dataset."""

import dataclasses
import json
import threading
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from tipwatch.abm.evolution.dynamics import DEFAULT_GAME, Changer, Fitness, Varying
from tipwatch.abm.evolution.game import AnyGame
from tipwatch.abm.evolution.groups import GroupGame
from tipwatch.abm.evolution.rule import Rule
from tipwatch.abm.evolution.run import Run
from tipwatch.abm.evolution.runner import start_run
from tipwatch.abm.evolution.setting import ALL_FLOORED, Setting
from tipwatch.abm.evolution.starts import FREE, Placed, Start
from tipwatch.abm.evolution.stored import record_setting
from tipwatch.abm.networks import Network
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.progress import progress_bar
from tipwatch.core.seeds import Rng, seed_from
from tipwatch.core.threads import count_workers, in_chunks

# Between two calls, Ctrl-C is heard.
UPDATES_A_CALL = 2**21
# How often in a run the nodes at the fitness floor are counted.
LOOKS = 10


def simulate_evolution(
    network: Network,
    *,
    game: Varying[AnyGame] = DEFAULT_GAME,
    rule: str | Rule | Changer = "death_birth",
    selection: Varying[float] = 0.1,
    payoff: str = "accumulated",
    fitness: Fitness = "linear",
    mutation: Varying[float] = 0.0,
    update: str = "asynchronous",
    self_play: bool = False,
    interaction: Network | None = None,
    rewiring: Changer | None = None,
    weight: str | None = "weight",
    shares: Mapping[str, float] | None = None,
    placed: Placed | None = None,
    committed: Placed | None = None,
    generations: int = 1000,
    record_every: int = 1,
    measures: Iterable[str] = (),
    runs: int = 8,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Play independent runs of any game, recording each strategy's share by generation.

    A generation is n updates, or one synchronous update. `game`, `selection` and `mutation` may each be a `Schedule`
    or `Drift` by generation, or a function of the generation.

    Args:
        network: A recipe, from which each run draws its own graph, a networkx graph, a SciPy sparse matrix or an array
            of links. An arc u → v lets u's strategy pass to v, and v earns from the arcs that point at it.
        game: A `Game`, `MatrixGame` or `GroupGame`.
        rule: "death_birth", "birth_death", "imitation", "fermi", "best", "replicator", a rule of your own from
            `update_rule`, or `Newcomers`.
        selection: The strength of selection, w (β under the Fermi rule).
        payoff: "accumulated", or "averaged" by the total weight of a node's links or groups.
        fitness: "linear" for 1 + w(payoff − 1), "exponential" for exp(w·payoff), or a function of
            (payoff, selection). A negative fitness counts as 0.
        mutation: The chance that, in place of an update, a random node takes a random strategy.
        update: "asynchronous" for one random node at a time, or "synchronous" for all at once.
        self_play: Whether each node also plays itself, with the weight 1.
        interaction: Another graph on the same nodes, on which the game is played. Strategies spread on `network`.
        rewiring: How links move, such as `PartnerSwitching`.
        weight: The link attribute that multiplies a link's payoff and the chance that a strategy passes along it, or
            None to ignore weights.
        shares: The shares at the start by strategy, among the nodes that are not placed or committed. Strategies left
            out split the rest. The default is equal shares of the strategies that `placed` does not name.
        placed: Nodes by the strategy that they start with.
        committed: Nodes by the strategy that they never leave.
        generations: The length of a run.
        record_every: The generations between rows.
        measures: Costly measures to record of a network that changes.
        runs: The number of runs.
        rng: A seed or a Generator. Run i depends on the seed and i alone.
        workers: The number of threads. The default is all cores.
        progress: Whether long work shows a bar.

    Returns:
        `shares` (run, generation, strategy), with the start as generation 0. By run, `collapsed` says whether only
        committed nodes play "C" (or else the first strategy) at the end, and `floored` is the mean share of nodes
        whose fitness was 0. The attributes hold the parameters and the seed.
    """
    generations, runs = checks.whole("generations", generations, low=0, high=2**32), checks.whole("runs", runs)
    record_every, seed = checks.whole("record_every", record_every), seed_from(rng)
    if generations % record_every:
        raise InputError(f"generations is {generations:,}; give a multiple of record_every, which is {record_every:,}.")
    setting = Setting.of(
        network,
        weight=weight,
        interaction=interaction,
        committed=committed,
        invasion=False,
        measures=measures,
        game=game,
        rule=rule,
        selection=selection,
        payoff=payoff,
        fitness=fitness,
        mutation=mutation,
        update=update,
        self_play=self_play,
        rewiring=rewiring,
    )
    names, rows, source = setting.dynamics.strategies, generations // record_every + 1, setting.source
    size = 16 * runs * rows * (len(names) + 5) + min(runs, count_workers(workers)) * 100 * (
        source.n + source.link_count
    )
    size += 1000 * generations * setting.dynamics.has_functions
    what = f"{runs:,} run{'s' * (runs > 1)} of {rows:,} rows on {source.n:,} nodes"
    checks.fits_in_memory(what, size, cure="ask for fewer runs, generations or nodes, or raise record_every")
    if setting.dynamics.has_functions:
        setting = setting.changed(**setting.dynamics.sampled(generations).arguments())
    start = Start.of(source, names, setting.committed, shares=shares, placed=placed)
    counts, floored = np.empty((runs, rows, len(names)), np.int64), np.zeros(runs)
    recorded: dict[str, np.ndarray] = {}

    with progress_bar("Simulating evolution", runs * (rows - 1), show=progress) as show:
        lock = threading.Lock()

        def advance(rows: int) -> None:
            with lock:
                show(rows)

        def work(first: int, stop: int, halt: np.ndarray) -> None:
            for number in range(first, stop):
                run = start_run(setting, start.draw(seed, number), seed=seed, number=number)
                own = {name: recorded.setdefault(name, np.empty((runs, rows)))[number] for name in run.measures()}
                floored[number] = play_rows(run, record_every, counts[number], own, halt, advance)

        in_chunks(work, runs, workers=workers, progress=False, description="")

    if (floored == 1).all() and isinstance(setting.dynamics.stages[0].game, GroupGame):
        raise InputError(ALL_FLOORED)  # A payoff function's range cannot be known beforehand.
    dataset = xr.Dataset(
        {
            "shares": (("run", "generation", "strategy"), counts / source.n),
            **{name: (("run", "generation"), values) for name, values in recorded.items()},
            "collapsed": ("run", counts[:, -1, setting.cooperation] <= setting.committed_cooperators),
            "floored": ("run", floored),
        },
        coords={"run": np.arange(runs), "generation": np.arange(rows) * record_every, "strategy": list(names)},
        attrs={
            "model": "evolution",
            "seed": seed,
            "generations": generations,
            "drawn": json.dumps(start.drawn.tolist()),
        },
    )
    if (start.placed != FREE).any():
        dataset.coords["placed"] = "position", start.placed
    record_setting(setting, dataset)
    return dataset


def start_of(runs: xr.Dataset, n: int) -> Start:
    """The start that an ensemble was run from."""
    placed = runs["placed"].values if "placed" in runs.coords else np.full(n, FREE)
    return Start(placed.astype(np.int16), np.array(json.loads(runs.attrs["drawn"])))


def play_rows(
    run: Run, every: int, counts: np.ndarray, measures: dict[str, np.ndarray], halt: Any, advance: Any
) -> float:
    """Fill the rows, the first with the present, and return the mean share of nodes at the fitness floor."""
    setting, updates = run.setting, every * run.setting.n
    looks: list[float] = []
    counts[0] = run.counts
    for name, value in run.measures().items():
        measures[name][0] = value
    watches = setting.can_floor
    look_every = max(1, (len(counts) - 1) // LOOKS) if watches else len(counts)
    row = 1
    while row < len(counts) and not halt[0]:
        if watches and (row - 1) % look_every == 0 and not (run.ended and looks):
            run.catch_up()
            now = setting.dynamics.at(run.updates // setting.n)
            fitness = dataclasses.replace(now).weigh(run.payoffs(), now.stages[0].selection)[0]
            looks.append((fitness == 0).mean())
        if run.ended and not measures:
            counts[row:] = run.counts
            advance(len(counts) - row)
            break
        stop = min(len(counts), row + max(1, UPDATES_A_CALL // updates), row + look_every - (row - 1) % look_every)
        # A row that is longer than a call is played in pieces, and recorded with the last.
        goal = run.updates + updates
        while goal - run.updates > UPDATES_A_CALL:
            if halt[0]:
                return 0.0
            run.advance(run.updates + UPDATES_A_CALL)
        run.record(goal - run.updates, counts[row:stop], {name: values[row:stop] for name, values in measures.items()})
        advance(stop - row)
        row = stop
    return float(np.mean(looks)) if looks else 0.0
