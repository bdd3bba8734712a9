"""Intervals beside known answers, and plans beside the best one and the rules of thumb.

The arguments are intervals, small, hundred and thousand, or a network file in which to cut ten links.
"""

import itertools
import sys
import time
from typing import Any

import networkx as nx
import numpy as np
from timing import print_table

from tipwatch import abm, files

QUIET: dict[str, Any] = {"workers": 1, "progress": False}
SEEDS = 400


def intervals() -> None:
    weighted = abm.BarabasiAlbert(14).build(1)
    weights = np.random.default_rng(1).uniform(0.2, 2, len(weighted.edges))
    nx.set_edge_attributes(weighted, dict(zip(weighted.edges, weights, strict=True)), "weight")
    regular = nx.random_regular_graph(4, 30, seed=1)
    cases = {"runs": (0.1, "D", 1.3, 0.1), "martingale": (0.01, "D", 1.02, 0.02), "splitting": (0.25, "C", 0.6, 0.25)}
    rows = []
    for method, (selection, mutant, r, precision) in cases.items():
        game = {"selection": selection, "mutant": mutant}
        constant = {"game": abm.Game(1, 1, r, r), "selection": 1, "payoff": "averaged", "rule": "birth_death"}
        known = {
            "exact chain, weighted": (weighted, game, abm.fixation_probability(weighted, method="exact", **game).value),
            "isothermal theorem": (regular, constant, (1 - 1 / r) / (1 - r**-30)),
        }
        for name, (graph, settings, truth) in known.items():
            settings = settings | {"method": method, "precision": precision} | QUIET
            found = [abm.fixation_probability(graph, rng=seed, **settings) for seed in range(SEEDS)]
            held = np.mean([chance.low <= truth <= chance.high for chance in found])
            rows.append({"method": method, "against": name, "truth": truth, "held": f"{held:.1%}"})
    print_table(f"How often {SEEDS} intervals held the truth", rows)


def small() -> None:
    """A limit on the steps makes `prevent` simulate, and the exact chain judges it."""
    rows = []
    for recipe, action in itertools.product((abm.RandomNetwork, abm.BarabasiAlbert), ("cut_links", "add_links")):
        graph = recipe(10).build(2)
        plan = abm.prevent(graph, action=action, budget=2, max_steps=10**6, rng=1, **QUIET)
        links = list(graph.edges if action == "cut_links" else nx.non_edges(graph))
        plans = (choice for size in range(3) for choice in itertools.combinations(links, size))
        edited = (
            nx.symmetric_difference(graph, nx.Graph({node: [] for node in graph} | _lists(choice))) for choice in plans
        )
        best = min(abm.exact_invasion(each).collapse_probability for each in edited if nx.is_connected(each))
        risks = {
            "before": plan.before.value,
            "ours, exactly": abm.exact_invasion(plan.graph).collapse_probability,
            "best": best,
        }
        shown = {name: f"{risk:.4f}" for name, risk in risks.items()}
        rows.append(
            {"graph": recipe.__name__, "action": action, **shown, "±": f"{plan.after.high - plan.after.value:.4f}"}
        )
    print_table("Two links on 10 nodes, beside the best of all plans", rows)


def _lists(links: Any) -> dict[Any, list[Any]]:
    return nx.to_dict_of_lists(nx.Graph(list(links)))


def large(graphs: dict[str, tuple[nx.Graph, int]]) -> None:
    """Each graph comes with its number of defectors."""
    rows = []
    for name, (graph, count) in graphs.items():
        defectors = [list(graph)[index] for index in np.random.default_rng(5).choice(len(graph), count, replace=False)]
        for action, budget in (("cut_links", 5), ("add_links", 5), ("commit", 1), ("convert", 3)):
            began = time.process_time()
            settings = {"selection": 0.05, "rng": 1}
            plan = abm.prevent(graph, action=action, budget=budget, defectors=defectors, **settings, **QUIET)
            risks = {"before": plan.before, "after": plan.after, **plan.baselines}
            shown = {key: f"{risk.value:.3g} ± {(risk.high - risk.low) / 2:.1g}" for key, risk in risks.items()}
            rows.append({"graph": name, "plan": f"{action}, {budget}", **shown, "CPU s": time.process_time() - began})
    print_table("Plans against given defectors, beside the rules of thumb", rows)


def cut_ten(path: str) -> None:
    graph, rows = files.read_network(path), []
    for seed in range(101, 104):
        began = time.process_time()
        plan = abm.prevent(graph, budget=10, rng=seed, **QUIET)
        took, runs = (
            time.process_time() - began,
            abm.simulate_invasions(plan.graph, runs=100_000, window=1, rng=0, **QUIET),
        )
        risks = {
            "before": plan.before,
            "after": plan.after,
            "100,000 other runs": runs["collapsed"].mean(),
            **plan.baselines,
        }
        rows.append({"seed": seed, **{name: float(risk) for name, risk in risks.items()}, "CPU s": took})
    print_table(f"Cutting ten links of {graph.graph.get('name') or path}", rows)


if __name__ == "__main__":
    abm.fixation_probability(nx.cycle_graph(6), method="martingale", **QUIET)
    parts: dict[str, Any] = {
        "intervals": intervals,
        "small": small,
        "hundred": lambda: large({"clustered scale-free": (nx.powerlaw_cluster_graph(100, 2, 0.5, seed=5), 10)}),
        "thousand": lambda: large({"random": (abm.RandomNetwork(1000).build(5), 8)}),
    }
    for argument in sys.argv[1:] or parts:
        parts[argument]() if argument in parts else cut_ten(argument)
