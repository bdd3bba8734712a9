"""`abm.prevent`: from the user's question to a plan that has been measured."""

import dataclasses
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from tipwatch.abm.risk.invasion import Invasion
from tipwatch.abm.risk.methods import solved
from tipwatch.abm.risk.prevention.actions import ACTIONS, Action, LinkAction
from tipwatch.abm.risk.prevention.effects import Steps
from tipwatch.abm.risk.prevention.measuring import measure, patience
from tipwatch.abm.risk.prevention.plan import Plan
from tipwatch.abm.risk.prevention.search import Search, count_plans, every_plan
from tipwatch.abm.risk.prevention.subject import invasion_of
from tipwatch.abm.risk.prevention.traits import Shortlist, shortlist
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.intervals import Chance
from tipwatch.core.progress import progress_bar
from tipwatch.core.seeds import Rng, generator, seed_from

MOST_NODES, MOST_STEPS = 3000, 1000
# All plans are solved exactly if their chains have no more states than this in all. Each counts for at least 500.
MOST_STATES = 600_000
# The updates at an effort of 1, on 100 nodes with four links each, and their shares.
WORK = 5.4e8
SEARCH, ENDS, STEPS, BASELINES = 0.68, 0.13, 0.11, 0.08


def prevent(
    graph: Any,
    *,
    action: str = "cut_links",
    budget: int = 5,
    fixed: Iterable[Any] = (),
    effort: float = 1.0,
    horizon: int | None = None,
    max_steps: int | None = None,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> Plan:
    """The plan within a budget that most lowers the risk of collapse.

    A collapse is that every node that is not committed defects. Where there are few plans on a small graph, all are
    solved exactly. Otherwise runs choose the plan, and fresh runs measure it.

    Args:
        graph: One graph of up to 3,000 nodes, or a live `InvasionModel` or `EvolutionModel`, which is left as it was.
        action: "cut_links"; "add_links", each of the median weight; "commit" nodes, which cooperate from then on; or
            "convert" some of today's defectors, once. No cut disconnects the graph, or splits a strong component.
        budget: The most links or nodes. The plan has fewer if more would not help.
        fixed: Nodes and (node, node) pairs to leave alone. No link at a fixed node is cut or added.
        effort: A factor on the number of runs. Four times the effort halves the noise.
        horizon: The risk is that of a collapse within this many steps. It is needed with mutation.
        max_steps: The steps after which a run that still has defectors counts as a collapse. The default is many
            times what runs take when nothing is done. Committed nodes can make runs that never end.
        rng: A seed or a Generator. The plan does not depend on `workers`.
        **settings: For a graph, those of `simulate_invasions`: `game`, `selection`, `rule`, `payoff`, `fitness`,
            `weight`, and `defector_fraction`, `defectors` or `cooperators`. A model has its own.
    """
    kind, budget = ACTIONS[checks.choice("action", action, ACTIONS)], checks.whole("budget", budget, high=MOST_STEPS)
    effort, seed = checks.number("effort", effort, low=0.01, high=10_000), seed_from(rng)
    if isinstance(fixed, str) or not isinstance(fixed, Iterable):
        raise InputError(f"fixed is {fixed!r}; give a list of nodes or links, such as [{fixed!r}].")
    invasion, original = invasion_of(graph, settings, horizon=horizon, max_steps=max_steps, workers=workers)
    if (n := invasion.setting.n) > MOST_NODES:
        raise InputError(f"The graph has {n:,} nodes; a plan can be found for {MOST_NODES:,} at most.")
    chosen = kind(invasion, list(fixed))
    if not len(chosen.candidates):
        raise InputError(f"{chosen.nothing_to_do}; choose another action{', or fix less' * bool(fixed)}.")

    random = generator(seed)
    known = shortlist(chosen, random)
    rivals = {name: chosen.choose(order, budget) for name, order in known.rules_of_thumb.items()}
    found = None
    with progress_bar("Looking for a plan", 1, show=progress) as advance:
        if max_steps is None and count_plans(chosen, budget) * max(500, 2 ** min(n, 30)) <= MOST_STATES and n <= 18:
            with suppress(InputError):
                found = _by_solving(chosen, budget, rivals)
        if found is None:
            if max_steps is None and horizon is None:
                chosen.invasion = dataclasses.replace(invasion, limit=patience(invasion, seed_from(random)))
            found = _by_simulating(chosen, known, budget, rivals, effort * _work(invasion), random, advance)
    plan, risks = found
    rows = [
        {"choice": chosen.label(step), **risks[_key(plan[:done])].columns("risk")} for done, step in enumerate(plan, 1)
    ]
    steps = pd.DataFrame(
        rows, pd.RangeIndex(1, len(plan) + 1, name="step"), ["choice", "risk", "risk_low", "risk_high"]
    )
    defecting = np.flatnonzero(invasion.strategies != invasion.resident).tolist()
    return Plan(
        action=action,
        steps=steps,
        graph=_graph_after(original, chosen, plan, weight=settings.get("weight", "weight")),
        before=risks[()],
        after=risks[_key(plan)],
        baselines={name: risks[_key(rival)] for name, rival in rivals.items()},
        defectors=[chosen.source.labels[position] for position in defecting],
        seed=seed,
    )


def _key(plan: Steps) -> Steps:
    return tuple(sorted(plan))


def _work(invasion: Invasion) -> float:
    """Small graphs need less and large ones more, and an update costs more where nodes have many links or weights."""
    source = invasion.setting.source
    degree = source.link_count * (1 if source.directed else 2) / source.n
    return WORK * min(source.n / 40, np.clip(source.n / 200, 1, 4)) / max(1, (2 + degree) / 7)


def _by_solving(action: Action, budget: int, rivals: dict[str, Steps]) -> tuple[Steps, dict[Steps, Chance]]:
    risks = {plan: solved(action.carry_out(plan), with_time=False) for plan in every_plan(action, budget)}
    least = min(risk.high for risk in risks.values())
    left = list(next(steps for steps, risk in risks.items() if risk.low <= least))
    plan: Steps = ()
    while left:
        left.sort(key=lambda step: -risks[_key((*plan, step))].value)
        plan += (left.pop(),)
    return plan, risks


def _by_simulating(
    action: Action,
    known: Shortlist,
    budget: int,
    rivals: dict[str, Steps],
    work: float,
    rng: np.random.Generator,
    advance: Callable[[float], None],
) -> tuple[Steps, dict[Steps, Chance]]:
    def measured(plans: Iterable[Steps], share: float) -> dict[Steps, Chance]:
        keys, risks = list(dict.fromkeys(map(_key, plans))), {}
        for key in keys:
            risks[key] = measure(action.carry_out(key), work=share * work / len(keys), seed=seed_from(rng))
            advance(share / len(keys))
        return risks

    search = Search(
        action, known, budget=budget, work=SEARCH * work, rng=rng, advance=lambda share: advance(SEARCH * share)
    )
    plan = search.best_plan(list(rivals.values()))
    risks = measured([(), plan], ENDS)
    risks |= measured((plan[:done] for done in range(1, len(plan))), STEPS)
    return plan, measured((rival for rival in rivals.values() if _key(rival) not in risks), BASELINES) | risks


def _graph_after(original: nx.Graph, action: Action, plan: Steps, *, weight: str | None) -> nx.Graph:
    """A copy of the user's graph, attributes and all, with the plan carried out."""
    graph: nx.Graph = original.copy()
    for step in plan:
        choice: Any = action.label(step)
        if not isinstance(action, LinkAction):
            graph.nodes[choice]["committed" if action.name == "commit" else "converted"] = True
        elif action.change[step] > 0:
            if weight and (action.source.weighted or graph.has_edge(*choice)):
                graph.add_edges_from([(*choice, {weight: float(action.change[step])})])
            else:
                graph.add_edge(*choice)
        else:
            graph.remove_edges_from([choice] * graph.number_of_edges(*choice))
    return graph
