"""The invasion engine beside a plain numba loop, EGTtools and plain Mesa. Whole public calls are timed."""

import itertools
import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from baselines import plain_loop, plain_mesa
from timing import best_seconds, print_table

from tipwatch import abm

PLAIN_GAME = {"S": -0.6, "T": 1.6}
simulate = partial(abm.simulate_invasions, rng=1, workers=1, progress=False)


def rate(steps: Callable[[], Any], *, repeats: int = 2) -> float:
    """Millions of updates a second. The call is seeded, and returns its runs' steps."""
    played = []
    seconds = best_seconds(lambda: played.append(steps()), repeats=repeats)
    return float(np.sum(played[0])) / seconds / 1e6


def our_steps(graph: nx.Graph, **settings: Any) -> np.ndarray:
    return simulate(graph, **settings)["steps"].values


def plain_steps(graph: nx.Graph, **settings: Any) -> np.ndarray:
    return plain_loop.simulate(graph, seed=1, **settings)[1]


def print_ratios(title: str, rows: list[dict[str, Any]]) -> None:
    print_table(title, rows)
    ratios = [row["ratio"] for row in rows]
    print(f"\nThe ratios' geometric mean is {np.exp(np.log(ratios).mean()):.3g}, and the lowest is {min(ratios):.3g}.")


def against_plain_loop() -> None:
    rows = []
    recipes = (abm.SmallWorld, abm.RandomNetwork, abm.BarabasiAlbert)
    for recipe, n, degree, selection in itertools.product(recipes, (100, 1000), (4, 10), (0.01, 0.1)):
        graph = recipe(n, mean_degree=degree).build(1)
        settings = {"selection": selection, "runs": 1500 if n == 100 else 30}
        plain = rate(partial(plain_steps, graph, defectors=n // 10, **PLAIN_GAME, **settings))
        ours = rate(partial(our_steps, graph, **settings))
        case = {"network": recipe.name, "N": n, "mean degree": degree, "w": selection}
        rows.append({**case, "plain loop": plain, "tipwatch": ours, "ratio": ours / plain})
    print_ratios("Death-birth on one thread, in millions of updates a second", rows)


def small_invasion_of_a_large_graph() -> None:
    graph, rows = abm.SmallWorld(100_000).build(1), []
    # The plain loop is timed on fewer runs, less its fixed cost, and scaled.
    plain = partial(plain_steps, graph, selection=0.1, S=-0.1, T=0.1, defectors=1)
    fixed, sample = (best_seconds(partial(plain, runs=runs), repeats=1) for runs in (1, 1001))
    for runs in (1000, 10_000, 100_000):
        theirs = fixed + (sample - fixed) * (runs - 1) / 1000
        ours = best_seconds(partial(simulate, graph, game=abm.Game(S=-0.1, T=0.1), defector_fraction=1e-5, runs=runs))
        rows.append({"runs": f"{runs:,}", "plain loop, s": theirs, "tipwatch, s": ours, "ratio": theirs / ours})
    print_table("One defector among 100,000 cooperators who win (the plain loop is scaled from 1,000 runs)", rows)


def against_egttools() -> None:
    sizes = list(itertools.product(((100, 4), (1000, 4), (1000, 10)), (0.01, 0.1, 1)))
    graphs = [abm.SmallWorld(n, mean_degree=degree).build(1) for (n, degree), _ in sizes]
    # EGTtools plays a set number of updates even once one strategy has fixed, so both get a span in which few do.
    cases = [
        {"neighbours": [list(graph[node]) for node in graph], "beta": beta, "updates": 10 * n, "runs": 20_000 // n}
        for graph, ((n, _), beta) in zip(graphs, sizes, strict=True)
    ]
    script = Path(__file__).parent / "baselines" / "egttools_fermi.py"
    command = [sys.executable, "-m", "uv", "run", "--quiet", "--script", script]
    rows, results = [], json.loads(subprocess.check_output(command, input=json.dumps(cases), text=True))
    for ((n, degree), beta), graph, asked, result in zip(sizes, graphs, cases, results, strict=True):
        updates, runs, defectors = asked["updates"], asked["runs"], result["defectors"]
        theirs = runs * updates / result["seconds"] / 1e6
        settings = {"rule": "fermi", "selection": beta, "window": 2, "record_every": updates, "max_steps": updates}
        ours = rate(partial(our_steps, graph, runs=100 * runs, **settings))
        ends = simulate(graph, runs=10 * runs, **settings)["counts"].values[:, 1, 1]
        if abs(defectors - ends.mean()) > 5 * ends.std() / np.sqrt(runs):
            raise AssertionError(f"EGTtools ends with {defectors} defectors, and tipwatch with {ends.mean()}")
        case = {"N": n, "mean degree": degree, "β": beta}
        rows.append({**case, "EGTtools": theirs, "tipwatch": ours, "ratio": ours / theirs})
    print_ratios("The Fermi rule on a small world, in millions of updates a second", rows)


def against_plain_mesa() -> None:
    def microseconds(model: Any, steps: int) -> float:
        return best_seconds(lambda: [model.step() for _ in range(steps)]) / steps * 1e6

    rows = []
    for n in (100, 10_000, 100_000):
        graph = abm.SmallWorld(n).build(1)
        plain = microseconds(plain_mesa.Invasion(graph, selection=0.1, defectors=n // 2, **PLAIN_GAME), 10**5 // n)
        ours = microseconds(abm.InvasionModel(graph, defector_fraction=0.5, rng=1), 1000)
        rows.append({"N": f"{n:,}", "plain Mesa": plain, "InvasionModel": ours, "ratio": plain / ours})
    print_table("One Mesa step with its DataCollector, in microseconds", rows)


def threads_and_memory() -> None:
    rows = []
    for name, network in (("one graph", abm.SmallWorld().build(1)), ("a graph a run", abm.SmallWorld())):
        one, two = (best_seconds(partial(simulate, network, runs=20_000, workers=count), repeats=2) for count in (1, 2))
        rows.append({"20,000 runs": name, "one thread, s": one, "two threads, s": two, "ratio": one / two})
    print_table("Threads", rows)

    script = """
import resource, time
from tipwatch import abm
began = time.perf_counter()
runs = abm.simulate_invasions(abm.BarabasiAlbert(), runs=10**6, window=100, rng=1)
print(time.perf_counter() - began, runs.nbytes, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    seconds, size, peak = map(float, subprocess.check_output([sys.executable, "-c", script]).split())
    row = {"seconds": seconds, "result, GB": size / 1e9, "whole process at its peak, GB": peak / 1e9}
    print_table("A million scale-free runs with a window of 100, on two threads", [{**row, "ratio": peak / size}])


def theory() -> None:
    vulnerability = partial(abm.vulnerability, runs=100, rng=1, workers=1, progress=False)
    vulnerability(abm.Lattice(9))
    calls = {
        "vulnerability, 100 nodes, 100 runs each, one thread": partial(vulnerability, abm.SmallWorld(100).build(1)),
        "vulnerability, 1,000 nodes, likewise": partial(vulnerability, abm.SmallWorld(1000).build(1)),
        "critical_ratio, 1,000 nodes": partial(abm.critical_ratio, abm.BarabasiAlbert(1000).build(1)),
        "exact_invasion, 14 nodes": partial(abm.exact_invasion, abm.BarabasiAlbert(14).build(1)),
        "exact_invasion, 18 nodes": partial(abm.exact_invasion, abm.BarabasiAlbert(18).build(1)),
    }
    print_table(
        "Risk and theory", [{"call": name, "seconds": best_seconds(call, repeats=1)} for name, call in calls.items()]
    )


if __name__ == "__main__":
    plain_steps(nx.cycle_graph(10), selection=0.1, defectors=1, runs=1, **PLAIN_GAME)
    simulate(abm.SmallWorld(), runs=1)
    parts = [against_plain_loop, small_invasion_of_a_large_graph, against_egttools, against_plain_mesa]
    for part in [*parts, threads_and_memory, theory]:
        if part.__name__ in sys.argv or (len(sys.argv) == 1 and part in parts):
            part()
