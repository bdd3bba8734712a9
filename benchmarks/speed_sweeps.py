"""A 100-cell sweep beside `mesa.batch_run` of a plain model, beside bare calls, and on Dask."""

import tempfile
import time
import tracemalloc
from functools import partial
from typing import Any

import mesa
import numpy as np
from baselines import plain_mesa
from distributed import Client, LocalCluster
from timing import best_seconds, print_table

from tipwatch import abm

SELECTIONS, TEMPTATIONS = np.linspace(0.01, 0.1, 10).tolist(), np.linspace(1.1, 2, 10).tolist()
GRAPH, RUNS = abm.SmallWorld().build(1), 1000


class StoppingInvasion(plain_mesa.Invasion):
    def step(self) -> None:
        super().step()
        self.running = self.CD > 0


def sweep(**changes: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        settings = {"grid": {"selection": SELECTIONS, "game.T": TEMPTATIONS}, "runs": RUNS} | changes
        return abm.sweep(abm.simulate_invasions, network=GRAPH, rng=1, out=folder, progress=False, **settings)


def bare_calls() -> int:
    calls = ((selection, abm.Game(T=temptation)) for selection in SELECTIONS for temptation in TEMPTATIONS)
    ensembles = (
        abm.simulate_invasions(GRAPH, selection=selection, game=game, runs=RUNS, rng=seed, progress=False)
        for seed, (selection, game) in enumerate(calls)
    )
    return sum(int(runs["steps"].values.sum()) for runs in ensembles)


def mesa_seconds_a_step() -> float:
    parameters = {"graph": [GRAPH], "selection": SELECTIONS[::3], "T": TEMPTATIONS[::2], "S": -0.6, "defectors": 10}
    began = time.perf_counter()
    rows = mesa.batch_run(StoppingInvasion, parameters, max_steps=10**7, display_progress=False)
    return (time.perf_counter() - began) / sum(row["Step"] + 1 for row in rows)


def on_dask(workers: int) -> float:
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=workers, **local) as cluster, Client(cluster) as client:
        return best_seconds(partial(sweep, client=client), repeats=2)  # the first also loads tipwatch on each worker


def peak_megabytes(cells: int) -> float:
    tracemalloc.start()
    sweep(grid={"selection": np.linspace(0.01, 0.1, cells)}, window=500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


if __name__ == "__main__":
    steps = bare_calls()
    bare, swept = np.min([[best_seconds(call, repeats=1) for call in (bare_calls, sweep)] for _ in range(2)], axis=0)
    one, two = on_dask(1), on_dask(2)
    plain = mesa_seconds_a_step() * steps / 2
    timings = {
        "abm.sweep into a folder, two threads": swept,
        "the bare ensemble calls, two threads": bare,
        "mesa.batch_run of plain Mesa, scaled from 20 runs and halved for two processes": plain,
        "abm.sweep on one Dask worker": one,
        "abm.sweep on two Dask workers": two,
    }
    rows = [
        {"100 cells of 1,000 runs": name, "seconds": took, "relative": took / swept} for name, took in timings.items()
    ]
    print_table("A sweep", rows)
    print(f"\nThe overhead over bare calls is {swept / bare - 1:.1%}, and two workers give {one / two:.2f}× one.")
    rows = [{"cells": cells, "peak, MB": peak_megabytes(cells)} for cells in (10, 100)]
    print_table("A sweep's memory, when each cell's runs take 10 MB", rows)
