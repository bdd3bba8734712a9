import itertools
import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tipwatch import abm
from tipwatch.abm.risk.prevention.actions import CutLinks
from tipwatch.abm.risk.prevention.subject import invasion_of
from tipwatch.core.errors import InputError
from tipwatch.visualization.prevention import plot_plan

DEFECTORS = ["a", "e", "g"]
# Any limit on the steps rules the exact chain out.
SIMULATED = {"max_steps": 10**6, "effort": 0.1, "workers": 1}


def risk_with(truth, graph, action, choices):
    graph, start = graph.copy(), {"defectors": DEFECTORS if action == "convert" else 2}
    if action == "cut_links":
        graph.remove_edges_from(choices)
        if not nx.is_strongly_connected(graph.to_directed()):
            return np.inf
    elif action == "add_links":
        graph.add_edges_from(choices, weight=np.median([weight for *_, weight in graph.edges(data="weight")]))
    else:
        start |= {"committed": choices} if action == "commit" else {"defectors": set(DEFECTORS) - set(choices)}
    return truth(graph, **start)


@pytest.mark.parametrize("way", [{}, SIMULATED], ids=["solved", "simulated"])
@pytest.mark.parametrize(("action", "budget"), [("cut_links", 2), ("add_links", 1), ("commit", 1), ("convert", 2)])
def test_the_plan_is_the_best_of_all(truth, uneven, action, budget, way):
    start = {"defectors": DEFECTORS} if action == "convert" else {"defector_fraction": 0.25}
    plan = abm.prevent(uneven, action=action, budget=budget, rng=1, **start, **way)
    options = {"cut_links": uneven.edges, "add_links": nx.non_edges(uneven), "commit": uneven, "convert": DEFECTORS}
    options = list(options[action])
    plans = (choices for size in range(budget + 1) for choices in itertools.combinations(options, size))
    best, width = min(risk_with(truth, uneven, action, choices) for choices in plans), plan.after.high - plan.after.low
    assert plan.after.method != "exact" if way else plan.after.method == "exact"
    assert risk_with(truth, uneven, action, plan.choices) <= best + width
    assert abs(plan.before.value - risk_with(truth, uneven, action, [])) <= plan.before.high - plan.before.low
    for step, row in plan.steps.iterrows():
        assert (
            abs(row["risk"] - risk_with(truth, uneven, action, plan.choices[:step]))
            <= row["risk_high"] - row["risk_low"]
        )
    assert all(rival.high + width >= plan.after.low for rival in plan.baselines.values())


def test_the_search_beats_the_rules_of_thumb_and_independent_runs_agree():
    # What matters is the defectors' links, of which degree and betweenness know nothing.
    graph, start = abm.SmallWorld(40).build(1), {"defectors": [5, 25]}
    plan = abm.prevent(graph, budget=4, effort=0.1, rng=1, **start)
    runs = abm.simulate_invasions(plan.graph, runs=20_000, window=1, rng=2, **start)
    assert plan.helps
    assert float(runs["collapsed"].mean()) == pytest.approx(plan.after.value, abs=0.03)
    assert plan.after.high < min(risk.low for risk in plan.baselines.values())
    assert (len(graph.edges), len(plan.graph.edges)) == (80, 76)


@given(seed=st.integers(0, 1000), directed=st.booleans(), budget=st.integers(1, 30))
def test_no_cuts_disconnect_and_none_is_passed_over(seed, directed, budget):
    graph = abm.RandomNetwork(10, mean_degree=3).build(seed)
    graph = graph.to_directed() if directed else graph
    action = CutLinks(invasion_of(graph, {}, horizon=None, max_steps=None, workers=1)[0], [])
    order, expected = np.random.default_rng(seed).permutation(len(action.candidates)), []
    for candidate in order.tolist():
        graph.remove_edge(*action.label(candidate))
        if nx.is_strongly_connected(graph.to_directed()):
            expected.append(candidate)
        else:
            graph.add_edge(*action.label(candidate))
    assert action.choose(order, budget) == tuple(expected[:budget])


def test_what_is_fixed_is_left_alone(plain):
    first = abm.prevent(plain, budget=1).choices[0]
    plan = abm.prevent(plain, budget=2, fixed=[first[::-1], "g"])
    assert first not in plan.choices
    assert all("g" not in link for link in plan.choices)
    assert abm.prevent(plain, action="commit", budget=1, fixed=list("abcdegh")).choices == ["f"]


@pytest.mark.parametrize("way", [{}, SIMULATED], ids=["solved", "simulated"])
def test_without_selection_no_link_helps(plain, way):
    plan = abm.prevent(plain, budget=2, selection=0, rng=1, **way)
    assert not plan.helps
    assert str(plan).startswith("Nothing helps")
    assert "Nothing helps" in plot_plan(plan).axes[0].get_title()


def test_a_live_model_is_advised_on_its_present_state(truth, plain):
    model = abm.InvasionModel(plain, defectors=["b", "f"], selection=0.15, rng=1)
    model.agent_at("a").strategy = "D"
    plan = abm.prevent(model, action="convert", budget=1)
    assert (plan.choices, model.D) == (["a"], 3)
    assert plan.before.value == pytest.approx(truth(plain, defectors="abf", selection=0.15))
    plan.apply(model)
    assert model.D == 2


def test_defectors_that_last_count_as_a_collapse():
    # Node 1 shields node 0, so not all can defect, but the rest stay lost.
    graph = nx.lollipop_graph(25, 2)
    plan = abm.prevent(graph, action="commit", fixed=[node for node in graph if node != 25], effort=0.1, rng=1)
    assert plan.baselines["degree"].unfinished
    assert plan.baselines["degree"].value > 0.5
    assert not plan.helps


def test_the_plot_shows_each_step_and_keeps_names_as_text(plain):
    plan = abm.prevent(nx.relabel_nodes(plain, {"a": "$x^$"}), action="commit", budget=2)
    figure = plot_plan(plan)
    figure.draw_without_rendering()
    shown = figure.axes[1].collections[1].get_offsets()[:, 0].tolist()
    assert shown == [plan.before.value, *plan.steps["risk"], *(risk.value for risk in plan.baselines.values())]


@pytest.mark.parametrize(
    ("graph", "wrong", "message"),
    [
        (nx.path_graph(5), {}, "without disconnecting"),
        (nx.complete_graph(5), {"action": "add_links"}, "No two nodes"),
        (nx.cycle_graph(5), {"action": "convert"}, "name the defectors"),
        (nx.cycle_graph(5), {"fixed": [(0, 2)]}, "not in the graph"),
        (nx.cycle_graph(5), {"fixed": [9]}, "not in the graph"),
        (nx.cycle_graph(5), {"selektion": 0.1}, "Did you mean 'selection'"),
        (nx.cycle_graph(4000), {}, "3,000 at most"),
    ],
)
def test_refusals(graph, wrong, message):
    with pytest.raises(InputError, match=message):
        abm.prevent(graph, **wrong)


def test_the_command_gives_the_librarys_plan(tipwatch, plain):
    Path("ties.csv").write_text("source,target\n" + "".join(f"{a},{b}\n" for a, b in plain.edges))
    done = tipwatch(
        "prevent", "ties.csv", "--budget", 2, "--fixed", "a,c", "--fixed", "g", "--plot", "plan.png", "--json"
    )
    plan, printed = abm.prevent(plain, budget=2, fixed=[("a", "c"), "g"]), json.loads(done.out)
    assert printed["after"]["risk"] == pytest.approx(plan.after.value)
    assert {frozenset(step["choice"]) for step in printed["steps"]} == set(map(frozenset, plan.choices))
    assert Path("plan.png").stat().st_size
    assert "--defector" in tipwatch("prevent", "ties.csv", "--action", "convert").err
    assert "instead by degree" in tipwatch("prevent", "ties.csv", "--action", "commit", "--budget", 1).out
