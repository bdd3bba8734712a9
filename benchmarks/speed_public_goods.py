"""The public goods game against plain NumPy and SciPy, on one thread. Every round timed is a live one."""

import subprocess
import sys
from functools import partial

import networkx as nx
import numpy as np
from baselines import plain_public_goods
from scipy import sparse
from timing import best_seconds, print_table

from tipwatch import abm, ml

# Short of the tipping, after which tipwatch could skip frozen rounds.
ROUNDS = 2000


def with_scipy(links: sparse.csr_array, *, learning_rate: float, rounds: int, seed: int) -> np.ndarray:
    """The decline on a network, with one sparse product a round."""
    rng, n = np.random.default_rng(seed), links.shape[0]
    influence = sparse.csr_array(links.multiply(1 / np.maximum(links.sum(axis=1), 1)[:, None]))
    probability, previous, shares = np.full(n, 0.96), np.full(n, -np.inf), np.empty(rounds)
    for t in range(rounds):
        free_rides = (rng.random(n) >= probability).astype(float)
        shares[t] = 1 - free_rides.mean()
        payoff = free_rides + 1.6 * shares[t]
        local = influence @ free_rides
        probability = np.maximum(probability - (payoff < previous) * (learning_rate * local * local * local), 0)
        previous = payoff
    return shares


def compare(n: int, *, networked: bool) -> dict[str, object]:
    graph = abm.Goh(n, connected=False).build(1) if networked else None
    runs = 30_000 // n
    ours = partial(abm.simulate_public_goods, graph, n=n, runs=runs, rounds=ROUNDS, rng=1, workers=1, progress=False)
    games = ours()
    options = {"learning_rate": games.attrs["learning_rate"], "rounds": ROUNDS, "seed": 1}
    if networked:
        theirs = partial(with_scipy, nx.to_scipy_sparse_array(graph, dtype=float), **options)
    else:
        theirs = partial(plain_public_goods.simulate, n=n, deviation=0.04, **options)
    their_rate, our_rate = (
        n * ROUNDS / best_seconds(theirs, repeats=9),
        runs * n * ROUNDS / best_seconds(ours, repeats=9),
    )
    return {
        "game": f"{'Goh network' if networked else 'all play all'}, {n:,} agents",
        "against": "SciPy sparse" if networked else "NumPy",
        "theirs": their_rate / 1e6,
        "tipwatch": our_rate / 1e6,
        "times faster": our_rate / their_rate,
        "mean cooperation, theirs / ours": f"{theirs().mean():.3f} / {games['cooperation'].mean().item():.3f}",
    }


if __name__ == "__main__":
    rows = [compare(n, networked=networked) for networked in (False, True) for n in (300, 3000)]
    print_table("Public goods: millions of agent-rounds a second, one thread", rows)

    first_call = [sys.executable, "-c", "from tipwatch import abm; abm.simulate_public_goods()"]
    detector, model, series = ml.detect.ready_detector(), abm.PublicGoodsModel(rng=1), [0.95, 0.96] * 50_000
    tasks = {
        "100 default runs in a new process, compiled code cached": partial(subprocess.run, first_call, check=True),
        "1,000 steps of the Mesa model": lambda: [model.step() for _ in range(1000)],
        "Data set 1: 60,000 windows from 2,000 runs": partial(ml.detect.data_set, 1, rng=1, progress=False),
        "The newest warning on a series of 100,000 rounds": partial(detector.rolling_warning, series, since=99_990),
    }
    rows = [{"task": name, "seconds": best_seconds(task, repeats=1)} for name, task in tasks.items()]
    print_table("Public goods: other tasks", rows)
