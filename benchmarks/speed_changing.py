"""Newcomers on one thread, beside the plain loop."""

import math
from functools import partial

import networkx as nx
from baselines.plain_games import newcomers
from timing import best_seconds, print_table

from tipwatch import abm

SETTINGS = {"p": 0.6, "q": 0.85, "b": 3.0, "c": 1.0, "selection": math.log(1.01), "mutation": 1e-4}


def ours(graph: nx.Graph, generations: int, *, p: float, q: float, b: float, c: float, **others: float) -> None:
    game, rule, once = abm.Game.donation(b=b, c=c), abm.Newcomers(p, q), {"runs": 1, "rng": 1, "progress": False}
    abm.simulate_evolution(
        graph, game=game, rule=rule, fitness="exponential", shares={"C": 1}, generations=generations, **once, **others
    )


if __name__ == "__main__":
    rows = []
    for n, updates in ((100, 10**6), (1000, 10**5), (10_000, 20_000)):
        graph = nx.circulant_graph(n, [1, 2])
        plain = best_seconds(partial(newcomers, n, *SETTINGS.values(), updates, 1), repeats=2) / updates
        fast = best_seconds(partial(ours, graph, updates // n, **SETTINGS), repeats=2) / updates
        rows.append(
            {
                "nodes": f"{n:,}",
                "updates": f"{updates:,}",
                "plain loop": 1e6 * plain,
                "tipwatch": 1e6 * fast,
                "ratio": plain / fast,
            }
        )
    print_table("Newcomers, in microseconds an update", rows)
