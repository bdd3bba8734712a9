"""Small chances, weak selection, plans and the exact chain, in CPU seconds on one thread."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import networkx as nx
from timing import print_table

from tipwatch import abm

QUIET = {"workers": 1, "progress": False}


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    began = time.process_time()
    return call(), time.process_time() - began


def rare_fixation() -> None:
    graph, r = nx.random_regular_graph(4, 100, seed=1), 0.77
    isothermal = {"game": abm.Game(1, 1, r, r), "selection": 1, "payoff": "averaged", "rule": "birth_death"}
    cases = {
        f"birth-death, fitness {r}; exactly {(1 - 1 / r) / (1 - r**-100):.3g}": isothermal,
        "death-birth, one cooperator in the default game, w = 0.28": {"mutant": "C", "selection": 0.28},
    }
    rows = []
    for name, settings in cases.items():
        chance, took = timed(
            partial(abm.fixation_probability, graph, precision=0.1, time_limit=None, rng=1, **settings, **QUIET)
        )
        rows.append({"100 nodes": name, "found": f"{chance:.3g}", "seconds": took})
    print_table("A rare fixation to ±10%", rows)


def weak_selection() -> None:
    rows = []
    for recipe in (abm.SmallWorld(100), abm.BarabasiAlbert(100)):
        for selection in (0.001, 0.01):
            find = partial(abm.fixation_probability, recipe.build(1), selection=selection, rng=1, **QUIET)
            chance, took = timed(partial(find, precision=0.01))
            needed, counted = 1.96**2 * (1 - chance.value) / chance.value / 0.01**2, 100_000
            count = partial(abm.simulate_invasions, recipe.build(1), selection=selection, defector_fraction=0.01)
            counting = timed(partial(count, runs=counted, window=1, rng=1, **QUIET))[1] * needed / counted
            found = {"method": chance.method, "seconds": took, "counting, scaled from 100,000 runs": counting}
            rows.append(
                {"graph": type(recipe).__name__, "selection": selection, **found, "times faster": counting / took}
            )
    print_table("One defector on 100 nodes, to ±1%", rows)


def plans() -> None:
    rows = []
    for action, budget in (("cut_links", 10),):
        plan, took = timed(
            partial(abm.prevent, abm.SmallWorld(100).build(1), action=action, budget=budget, rng=1, **QUIET)
        )
        risks = {"before": plan.before, "after": plan.after, **plan.baselines}
        rows.append(
            {"plan": f"{action}, {budget}", **{name: risk.value for name, risk in risks.items()}, "seconds": took}
        )
    print_table("A plan on a small world of 100 nodes, and the risk by rules of thumb", rows)


def exact_chain() -> None:
    rows = []
    for n in (12, 15, 18):
        took = timed(partial(abm.exact_invasion, abm.SmallWorld(n).build(1)))[1]
        rows.append({"nodes": n, "seconds": took, "nanoseconds a state and node": 1e9 * took / n / 2**n})
    print_table("The exact chain", rows)


if __name__ == "__main__":
    for rule in ("death_birth", "birth_death"):
        for method in ("exact", "martingale"):
            abm.fixation_probability(nx.cycle_graph(6), rule=rule, method=method, **QUIET)
    rare_fixation()
    weak_selection()
    plans()
    exact_chain()
