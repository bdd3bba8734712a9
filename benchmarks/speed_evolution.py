"""Richer games beside plain numba loops, on one thread and by processor time.

tipwatch's whole public call is timed, with its set-up and its record of every generation, and it is credited only with
the updates before a run ends. Both play a span in which few runs do. Of the plain loop, only the compiled function is
timed.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from baselines import plain_games
from timing import print_table

from tipwatch import abm
from tipwatch.abm.networks import GivenGraph

CYCLE = [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]
SNOWDRIFT = [[1, 0.4], [1.6, 0]]
# Each with an r at which cooperators and defectors both last.
NETWORKS = {
    "lattice": (abm.Lattice, 4.0),
    "small world": (abm.SmallWorld, 3.6),
    "scale-free": (abm.BarabasiAlbert, 2.6),
}
SIZES = (1024, 10_000, 1_000_000)
UPDATES = 4_000_000


def seconds(call: Callable[[], Any]) -> tuple[float, Any]:
    began = time.process_time()
    result = call()
    return time.process_time() - began, result


def span(graph: Any, **settings: Any) -> int:
    """The generations to play: at most 200, and no more than the shortest of a few runs lasts."""
    if graph.n > 100_000:
        return 10
    shares = abm.simulate_evolution(graph, generations=200, runs=2, rng=2, progress=False, **settings)["shares"]
    return int((shares[:, 1:].max("strategy") < 1).sum("generation").min())


def our_rate(graph: Any, generations: int, updates: int, **settings: Any) -> float:
    """Millions of updates a second."""
    runs = max(1, updates // (generations * graph.n))
    simulate = partial(abm.simulate_evolution, graph, rng=1, workers=1, progress=False, **settings)
    simulate(generations=0, runs=1)
    taken, result = min(
        (seconds(partial(simulate, generations=generations, runs=runs)) for _ in range(2)), key=lambda pair: pair[0]
    )
    return (result["shares"].values[:, 1:].max(axis=2) < 1).sum() * graph.n / taken / 1e6


def plain_rate(loop: Callable[..., Any], n: int, generations: int, updates: int) -> float:
    runs = max(1, updates // (generations * n))
    loop(0, 0)
    return runs * generations * n / seconds(lambda: [loop(generations, run) for run in range(runs)])[0] / 1e6


def against_plain_loops() -> None:
    rows = []
    for n in SIZES:
        for name, (recipe, r) in NETWORKS.items():
            links = recipe(n).edges(1, 0)[0]
            graph = GivenGraph(range(n), links)
            weighted = GivenGraph(range(n), links, weights=np.random.default_rng(1).uniform(0.1, 2, len(links)))
            cases = {
                "public goods": (graph, abm.GroupGame.public_goods(r=r), 2.0),
                "rock-paper-scissors": (graph, abm.MatrixGame(CYCLE), 1.0),
                "weighted snowdrift": (weighted, abm.MatrixGame(SNOWDRIFT), 1.0),
            }
            for title, (source, game, beta) in cases.items():
                matrix = source.matrix()
                arrays = matrix.indptr.astype(int), matrix.indices.astype(int)  # as networkx gives them
                if isinstance(game, abm.GroupGame):
                    loop = partial(plain_games._group_game, *arrays, r, beta)
                else:
                    loop = partial(plain_games._pair_game, *arrays, matrix.data, game.matrix, beta)
                settings = {"game": game, "rule": "fermi", "selection": beta}
                generations = span(source, **settings)
                # Of a million nodes, the plain loop plays only the first generations.
                plain = plain_rate(loop, n, min(generations, UPDATES // 2 // n), UPDATES // 4)
                ours = our_rate(source, generations, UPDATES, **settings)
                case = {"game": title, "network": name, "N": f"{n:,}"}
                rows.append({**case, "plain loop": plain, "tipwatch": ours, "ratio": ours / plain})
    print_table("The Fermi rule, in millions of updates a second", rows)
    ratios = [row["ratio"] for row in rows]
    print(f"\nThe ratios' geometric mean is {np.exp(np.log(ratios).mean()):.3g}, and the lowest is {min(ratios):.3g}.")


def own_rules() -> None:
    @abm.update_rule
    def best(node: int, population: Any, rng: Any) -> int:
        model = node
        for other in population.neighbours(node):
            if population.payoff[other] > population.payoff[model]:
                model = other
        return population.strategy[model]

    @abm.update_rule
    def fermi(node: int, population: Any, rng: Any) -> int:
        model = population.random_neighbour(node, rng)
        advantage = population.payoff[model] - population.payoff[node]
        copies = rng.chance(1 / (1 + np.exp(-population.selection * advantage)))
        return population.strategy[model] if copies else population.strategy[node]

    rows, rate = [], partial(our_rate, abm.Lattice(10_000), 200, UPDATES // 4, game=abm.MatrixGame(CYCLE), selection=1)
    for rule in (best, fermi):
        # The built-in function as a user's rule has none of the engine's shortcuts.
        own, plain, built_in = (
            rate(rule=rule),
            rate(rule=abm.update_rule(abm.RULES[rule.name].function)),
            rate(rule=rule.name),
        )
        rows.append({"rule": rule.name, "a user's": own, "built in, no shortcuts": plain, "built in": built_in})
    print_table("Rock-paper-scissors on a lattice of 10,000 nodes, in millions of updates a second", rows)


def first_update() -> None:
    script = """
import sys, time
import numpy as np, scipy.sparse
from tipwatch import abm
n, kind = int(sys.argv[1]), sys.argv[2]
links = abm.BarabasiAlbert(n).edges(1, 0)[0]
network = np.column_stack([links, np.random.default_rng(1).uniform(0.1, 2, len(links))])
if kind == "matrix":
    network = scipy.sparse.csr_array((network[:, 2], tuple(links.T)), shape=(n, n))
    network += network.T
began = time.process_time()
abm.simulate_evolution(network, rule="fermi", generations=1, runs=1)
assert "networkx" not in sys.modules
print(time.process_time() - began, int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024)
"""
    rows = []
    for kind in ("matrix", "links"):
        for n in (10, 100_000, 1_000_000):
            taken, peak = map(float, subprocess.check_output([sys.executable, "-c", script, str(n), kind]).split())
            rows.append({"given as": kind, "N": f"{n:,}", "seconds": taken, "whole process at its peak, MB": peak})
    print_table("The first generation on a weighted scale-free graph, in a new process", rows)


if __name__ == "__main__":
    for part in (against_plain_loops, own_rules, first_update):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
