"""The engine's distribution against answers computed without it. Bounds are five standard errors."""

import networkx as nx
import numpy as np
import pytest

from tipwatch import abm

RULES = ["death_birth", "birth_death", "imitation", "fermi"]
DILEMMA = abm.Game(R=1, S=-0.6, T=1.6, P=0)
CASES = {
    "strong": {"game": DILEMMA, "selection": 0.3},
    "weak": {"game": DILEMMA, "selection": 0.01},
    "floor": {"game": abm.Game(R=1.5, S=-0.4, T=1.6, P=0.2), "selection": 0.7},
    "averaged": {"game": abm.Game(R=3, S=0, T=2, P=1), "selection": 0.6, "payoff": "averaged"},
    "exponential": {"game": DILEMMA, "selection": 0.5, "fitness": "exponential"},
}


def assert_mean(values, expected):
    values = np.asarray(values, float)
    assert abs(values.mean() - expected) < 5 * values.std() / np.sqrt(values.size) + 1e-9


def assert_shares(counts, chances):
    total = counts.sum()
    assert (np.abs(counts - total * chances) <= 5 * np.sqrt(total * chances * (1 - chances)) + 3 * (chances > 0)).all()


def assert_absorption(reference, graph, **dynamics):
    exact = reference.absorption(graph, 2, **dynamics)
    runs = abm.simulate_invasions(graph, defector_fraction=2 / len(graph), runs=60_000, window=1, rng=1, **dynamics)
    assert_mean(runs["collapsed"], exact.collapse)
    assert_mean(runs["steps"], exact.steps)
    assert_mean(runs["steps"].values[runs["collapsed"]], exact.collapse_time)
    solved = abm.exact_invasion(graph, defector_fraction=2 / len(graph), **dynamics)
    assert solved.collapse_probability == pytest.approx(exact.collapse, rel=1e-8)
    assert (solved.mean_steps, solved.collapse_time) == pytest.approx((exact.steps, exact.collapse_time), rel=1e-8)
    return runs


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("rule", RULES)
def test_outcome_and_time(reference, irregular, rule, case):
    runs = assert_absorption(reference, irregular, rule=rule, **CASES[case])
    if case in ("floor", "weak"):
        assert runs.attrs["fitness_floor_can_apply"] == (case == "floor" and rule != "fermi")


def test_own_fitness_function(reference, irregular):
    assert_absorption(reference, irregular, game=DILEMMA, selection=2, fitness=lambda pay, w: w if pay < 1 else pay**2)


@pytest.mark.parametrize("rule", ["death_birth", "birth_death", "imitation"])
def test_competitors_all_at_the_floor_count_alike(reference, irregular, rule):
    assert_absorption(reference, irregular, game=abm.Game(-1, -2, 0.2, -3), selection=1, rule=rule)


@pytest.mark.parametrize("rule", ["death_birth", "imitation", "fermi"])
@pytest.mark.parametrize("shift", [-2000, 2000])
def test_fitness_beyond_floating_point(reference, irregular, rule, shift):
    game = abm.Game(1 + shift, -0.6 + shift, 1.6 + shift, shift)
    assert_absorption(reference, irregular, game=game, selection=1, rule=rule, fitness="exponential", payoff="averaged")


@pytest.mark.parametrize("rule", RULES)
def test_time_axis_under_mutation_and_a_schedule(reference, irregular, rule):
    settings = {"game": DILEMMA, "rule": rule, "mutation": 0.1}
    weak, strong = (reference.transition_matrix(irregular, selection=w, **settings) for w in (0.0, 0.8))
    selection = abm.Schedule({0: 0.0, 7: 0.8})
    runs = abm.simulate_invasions(
        irregular, defectors=[0, 7], selection=selection, runs=60_000, window=25, rng=2, **settings
    )
    chances, defectors = np.eye(256)[0b10000001], np.bitwise_count(np.arange(256))
    for step in range(25):
        seen = np.bincount(runs["counts"].values[:, step, 1], minlength=9)
        assert_shares(seen, np.bincount(defectors, chances))
        chances = chances @ (weak if step < 7 else strong)
    assert not runs["finished"].any()


@pytest.mark.parametrize("rule", RULES)
def test_skipping_idle_steps_keeps_the_time_axis(reference, rule):
    """On a ring the defectors stay one arc, whose length is a small chain. It starts sparse and turns dense."""
    n, graph, dynamics = 48, nx.cycle_graph(48), {"game": abm.Game(1, 0.2, 1.6, 1.2), "selection": 0.5, "rule": rule}
    matrix = np.eye(n + 1)
    for length in range(1, n):
        chances = reference.switching_chances(graph, [int(x < length) for x in graph], **dynamics)
        shrinks, grows = chances[:length].sum(), chances[length:].sum()
        matrix[length, length - 1 : length + 2] = shrinks, 1 - shrinks - grows, grows
    runs = abm.simulate_invasions(graph, defectors=[5], runs=40_000, window=40, record_every=9, rng=3, **dynamics)
    for row in (1, 2, 5, 15, 39):
        seen = np.bincount(runs["counts"].values[:, row, 1], minlength=n + 1)
        assert_shares(seen, np.linalg.matrix_power(matrix, 9 * row)[1])
    steps = np.linalg.solve(np.eye(n - 1) - matrix[1:-1, 1:-1], np.ones(n - 1))
    assert_mean(runs["steps"], steps[0])


def test_vulnerability_of_each_node(reference, irregular):
    labelled = nx.relabel_nodes(irregular, {x: ("node", x) for x in irregular})
    table = abm.vulnerability(labelled, selection=0.3, runs=20_000, rng=4)
    assert list(table.index) == list(labelled)
    for node, chance in table["collapse_probability"].items():
        exact = reference.absorption(irregular, [node[1]], game=DILEMMA, selection=0.3).collapse
        assert abs(chance - exact) < 5 * np.sqrt(exact * (1 - exact) / 20_000)


def test_continuations_start_from_each_runs_own_graph_and_state():
    runs = abm.simulate_invasions(abm.BarabasiAlbert(9), defector_fraction=0.4, runs=12, window=9, rng=5)
    runs = runs.isel(run=[9, 2, 4, 7], step=slice(6))
    states, futures = abm.window_states(runs), abm.continue_runs(runs, continuations=10_000, rng=5)
    for run in runs["run"].values:
        graph = nx.Graph(states["links"].sel(run=run).values.tolist())
        exact = abm.exact_invasion(graph, defectors=np.flatnonzero(states["defects"].sel(run=run)))
        assert_mean(futures["collapsed"].sel(run=run), exact.collapse_probability)


def test_live_risk(reference, irregular):
    model = abm.InvasionModel(irregular, defectors=[7], selection=0.01, rng=6)
    model.agent_at(0).strategy = "D"
    model.selection = 0.3
    exact = reference.absorption(irregular, [0, 7], game=DILEMMA, selection=0.3).collapse
    risk = model.collapse_risk(continuations=40_000)
    assert abs(risk.value - exact) < 5 * np.sqrt(0.25 / 40_000)
    assert risk.high - risk.low == pytest.approx(2 * 1.96 * np.sqrt(exact * (1 - exact) / 40_000), rel=0.05)
