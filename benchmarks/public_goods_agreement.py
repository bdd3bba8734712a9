"""The compiled rule against plain NumPy and SciPy at the paper's sizes, by two-sample Kolmogorov-Smirnov tests."""

from collections.abc import Callable
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
from baselines import plain_public_goods
from scipy.stats import ks_2samp
from speed_public_goods import with_scipy
from timing import print_table

from tipwatch import abm

THEIR_RUNS, OUR_RUNS, ROUNDS = 200, 2000, 3500


def compare(game: str, simulate: Callable[..., np.ndarray], **options: Any) -> list[dict[str, object]]:
    games = abm.simulate_public_goods(**options, revival=False, runs=OUR_RUNS, rounds=ROUNDS, rng=1)
    rate = games.attrs["learning_rate"]
    theirs = np.array([simulate(learning_rate=rate, rounds=ROUNDS, seed=seed) for seed in range(THEIR_RUNS)])
    samples = {"tipping round": ((theirs < 0.5).argmax(axis=1), games["tipping"].values)}
    samples |= {f"share in round {t:,}": (theirs[:, t], games["cooperation"].values[:, t]) for t in (1000, 2000)}
    return [
        {"game": game, "mean of": name, "plain": a.mean(), "tipwatch": b.mean(), "p": ks_2samp(a, b).pvalue}
        for name, (a, b) in samples.items()
    ]


if __name__ == "__main__":
    graph = abm.Goh(300, connected=False).build(1)
    rows = compare("all play all", partial(plain_public_goods.simulate, n=300, deviation=0.04), n=300)
    rows += compare("Goh network", partial(with_scipy, nx.to_scipy_sparse_array(graph, dtype=float)), network=graph)
    print_table(f"{THEIR_RUNS} plain runs against {OUR_RUNS:,} of tipwatch, 300 agents", rows)
