"""Every rule, graph and game against the independent chain in conftest.py."""

import networkx as nx
import numpy as np
import pytest
from scipy.stats import chi2

from tipwatch import abm
from tipwatch.abm.evolution.batches import Openings
from tipwatch.abm.evolution.runner import play_on
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.transitions import switching_chances

RULES = ["death_birth", "birth_death", "imitation", "fermi", "best", "replicator"]
THREE = [[0.3, -1.2, 1], [1.1, 0, -0.7], [-0.9, 1.4, 0.2]]
TWO = [[1, -0.6], [1.6, 0]]
REPEATS = 40_000


def misfit(states, matrix, found, start):
    """The p-value of the states that were found, against the chain's."""
    expected = len(found) * matrix[states.tolist().index(list(start))]
    seen = np.bincount(found @ (states.max() + 1) ** np.arange(states.shape[1])[::-1], minlength=len(states))
    if seen[expected < 1e-9].any():
        return 0
    common = expected > 10
    seen, expected = (np.append(each[common], each[~common].sum() + 10) for each in (seen, expected))
    return chi2.sf(((seen - expected) ** 2 / expected).sum(), max(len(seen) - 1, 1))


def after_two_generations(graph, game, start, **dynamics):
    setting = Setting.of(graph, game=game, invasion=False, **dynamics)
    limits = {"low": -1, "high": 99, "max_updates": 2 * len(graph)}
    opening = Openings.of_states(np.array([start]))
    return setting, play_on(setting, opening, repeats=REPEATS, keep_states=True, seed=1, workers=1, **limits).states[0]


def check(reference, graph, game, written_out, *, committed=(), **dynamics):
    strategies = len(game.strategies)
    start = [(1, 0, 2, 0, 1)[node] % strategies for node in range(5)]
    fixed = {name: [node for node in committed if start[node] == s] for s, name in enumerate(game.strategies)}
    setting, found = after_two_generations(graph, game, start, committed=fixed, **dynamics)
    dynamics |= written_out | {"committed": committed}
    states, generation = reference.chain(graph, strategies, **dynamics)
    assert misfit(states, generation @ generation, found, start) > 1e-6
    if "update" not in dynamics:
        some = states[::7]
        expected = np.array([reference.next_strategies(graph, state, strategies, **dynamics) for state in some]) / 5
        np.put_along_axis(expected, some[..., None], 0, axis=2)
        np.testing.assert_allclose(switching_chances(setting, some), expected, atol=1e-11)


@pytest.mark.parametrize("graph", ["plain", "weighted", "directed", "rooted", "ring", "weighted ring"])
@pytest.mark.parametrize("rule", RULES)
def test_three_strategies(reference, graphs, rule, graph):
    check(reference, graphs[graph], abm.MatrixGame(THREE), {"matrix": THREE}, rule=rule, selection=0.4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"payoff": "averaged", "self_play": True},
        {"self_play": True, "fitness": "exponential"},
        {"mutation": 0.2, "committed": [0, 3]},
        {"interaction": "directed", "payoff": "averaged"},
    ],
    ids=str,
)
@pytest.mark.parametrize("graph", ["plain", "weighted"])
@pytest.mark.parametrize("rule", RULES)
def test_two_strategies_with_each_option(reference, graphs, rule, graph, options):
    if "interaction" in options:
        shuffled = nx.empty_graph([3, 1, 4, 0, 2], nx.DiGraph)
        shuffled.update(graphs["directed"])
        options = options | {"interaction": shuffled}
    check(reference, graphs[graph], abm.MatrixGame(TWO), {"matrix": TWO}, rule=rule, selection=0.7, **options)


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule != "birth_death"])
def test_synchronous_updating(reference, graphs, rule):
    options = {"rule": rule, "selection": 0.5, "update": "synchronous", "mutation": 0.1, "committed": [4]}
    check(reference, graphs["directed"], abm.MatrixGame(THREE), {"matrix": THREE}, **options)


@pytest.mark.parametrize("cost", ["per_group", "per_player"])
@pytest.mark.parametrize(
    ("graph", "payoff"), [("plain", "accumulated"), ("ring", "accumulated"), ("directed", "averaged")]
)
@pytest.mark.parametrize("rule", RULES)
def test_public_goods(reference, graphs, rule, graph, payoff, cost):
    graph = graphs[graph]

    def group(node, members, state):
        degree = graph.in_degree if graph.is_directed() else graph.degree
        paid = {x: (state[x] == 0) / (degree(x) + 1 if cost == "per_player" else 1) for x in members}
        return 2.6 * sum(paid.values()) / len(members) - paid[node]

    game = abm.GroupGame.public_goods(r=2.6, cost=cost)
    check(reference, graph, game, {"group": group, "span": 3.6}, rule=rule, selection=0.9, payoff=payoff)


@pytest.mark.parametrize("rule", ["fermi", "birth_death"])
def test_loners_and_punishment(reference, graphs, rule):
    def loners(node, members, state):
        playing = [x for x in members if state[x] != 2]
        if node not in playing or playing == [node]:
            return 0.8
        return 3 * np.mean([state[x] == 0 for x in playing]) - (state[node] == 0)

    def punishment(node, members, state):
        plays = [state[x] for x in members]
        losses = [1, 0.9 * plays.count(2), 1 + 0.3 * plays.count(1)]
        return 3 * np.mean([each != 1 for each in plays]) - losses[state[node]]

    options = {"rule": rule, "selection": 0.9}
    check(reference, graphs["plain"], abm.GroupGame.loners(3, sigma=0.8), {"group": loners}, **options)
    check(
        reference, graphs["weighted"], abm.GroupGame.punishment(3, fine=0.9, cost=0.3), {"group": punishment}, **options
    )


@pytest.mark.parametrize("selection", [0, 1e4])
@pytest.mark.parametrize("rule", ["death_birth", "imitation", "fermi"])
def test_no_selection_and_fitness_beyond_floating_point(reference, graphs, rule, selection):
    options = {"rule": rule, "selection": selection, "fitness": "exponential"}
    check(reference, graphs["weighted"], abm.MatrixGame(THREE), {"matrix": THREE}, **options)


def test_equal_payoffs_toss_a_coin_under_the_strongest_selection(reference, graphs):
    cycle = [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]
    check(reference, graphs["plain"], abm.MatrixGame(cycle), {"matrix": cycle}, rule="fermi", selection=1e50)


def test_fitness_functions_that_numba_can_and_cannot_compile(reference, graphs):
    from fractions import Fraction

    for fitness in (lambda payoff, w: w + payoff**2, lambda payoff, w: float(Fraction(3, 2)) ** payoff):
        check(reference, graphs["weighted"], abm.MatrixGame(TWO), {"matrix": TWO}, rule="imitation", fitness=fitness)


@pytest.mark.parametrize("wrong", [{"rule": "imitation"}, {"selection": 0.35}, {"payoff": "averaged"}])
def test_the_check_catches_a_wrong_rule(reference, graphs, wrong):
    dynamics, start = {"rule": "death_birth", "selection": 0.4}, [1, 0, 2, 0, 1]
    _, found = after_two_generations(graphs["weighted"], abm.MatrixGame(THREE), start, **dynamics)
    states, generation = reference.chain(graphs["weighted"], 3, matrix=THREE, **dynamics | wrong)
    assert misfit(states, generation @ generation, found, start) < 1e-6


@pytest.mark.parametrize("rule", ["fermi", "death_birth"])
def test_recorded_shares_follow_functions_of_the_generation(reference, graphs, rule):
    def matrix(generation):
        return (np.array(THREE) * (1, -1, 2)[generation]).tolist()

    runs = abm.simulate_evolution(
        graphs["directed"],
        game=lambda generation: abm.MatrixGame(matrix(generation)),
        selection=abm.Schedule({0: 0.9, 2: 0.2}),
        mutation=lambda generation: 0.5 * (generation == 1),
        rule=rule,
        placed={"A": [1, 3], "B": [0, 4]},
        generations=3,
        runs=3000,
        rng=1,
        workers=1,
    )
    chances = np.eye(243)[int("10201", 3)]
    for generation in range(3):
        numbers = {"selection": (0.9, 0.9, 0.2)[generation], "mutation": 0.5 * (generation == 1)}
        states, moves = reference.chain(graphs["directed"], 3, matrix=matrix(generation), rule=rule, **numbers)
        chances, found = chances @ moves, runs["shares"].values[:, generation + 1]
        assert (
            abs(found.mean(axis=0) - chances @ np.eye(3)[states].mean(axis=1)) < 5 * found.std(axis=0) / 3000**0.5
        ).all()
