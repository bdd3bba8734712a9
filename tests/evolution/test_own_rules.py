import copy
import pickle
import random

import networkx as nx
import numpy as np
import pytest
import xarray as xr

from tipwatch import abm
from tipwatch.abm.evolution import code
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.transitions import switching_chances
from tipwatch.core.errors import InputError

THREE = [[0.3, -1.2, 1], [1.1, 0, -0.7], [-0.9, 1.4, 0.2]]


@abm.update_rule
def pairwise(node, population, rng):
    model = population.neighbours(node)[rng.weighted(population.weights(node))]
    payoffs = population.payoff[np.array([node, model])]
    if rng.chance(1 / (1 + np.exp(population.selection * (payoffs[0] - payoffs[1])))):
        return population.strategy[model]
    return population.strategy[node]


def test_a_users_rule_has_the_chances_of_the_rule_that_it_states(reference, graphs):
    states = np.random.default_rng(1).integers(3, size=(30, 5))
    own, built_in = (
        switching_chances(Setting.of(graphs["directed"], invasion=False, game=abm.MatrixGame(THREE), rule=rule), states)
        for rule in (pairwise, "fermi")
    )
    np.testing.assert_allclose(own, built_in, atol=1e-12)
    assert (pairwise.copies, pairwise.uses_fitness) == (True, False)


def test_it_plays_invasions_as_the_built_in_rule_does(graphs):
    own, built_in = (
        abm.simulate_invasions(graphs["plain"], rule=rule, selection=2, defectors=[3], runs=20_000, window=4, rng=1)
        for rule in (pairwise, "fermi")
    )
    for name in ("collapsed", "steps", "counts"):
        assert (abs(own[name].mean("run") - built_in[name].mean("run")) <= 0.05 * built_in[name].std("run")).all()


def test_it_travels_and_is_asked_for_again_where_it_is_unknown(monkeypatch):
    runs = abm.simulate_evolution(abm.SmallWorld(30), rule=pairwise, generations=5, runs=2, rng=1)
    travelled = pickle.loads(pickle.dumps(pairwise))
    xr.testing.assert_identical(
        runs, abm.simulate_evolution(abm.SmallWorld(30), rule=travelled, generations=5, runs=2, rng=1)
    )
    assert copy.deepcopy(abm.EvolutionModel.replay(runs, run=1)).rule.name == "pairwise"
    monkeypatch.setattr(code, "_seen", {})
    with pytest.raises(InputError, match=r"your code pairwise.*give rule= again"):
        abm.EvolutionModel.replay(runs, run=1)
    model = abm.EvolutionModel.replay(runs, run=1, rule=pairwise)
    model.run_for(5)
    assert list(model.shares.values()) == runs["shares"][1, -1].values.tolist()


def test_a_rule_that_invents_goes_on_when_all_play_alike_and_follows_its_outer_values():
    chance = 1.0

    @abm.update_rule
    def contrary(node, population, rng, last=1):
        return last - population.strategy[node] if rng.random() < chance else population.strategy[node]

    def shares():
        settings = {"update": "synchronous", "shares": {"C": 1}, "generations": 3, "runs": 1}
        return abm.simulate_evolution(nx.path_graph(4), rule=contrary, **settings)["shares"].values[0, :, 0].tolist()

    assert shares() == [1, 0, 1, 0]
    chance = 0.0
    assert shares() == [1, 1, 1, 1]
    with pytest.raises(InputError, match=r"rng\.chance"):
        switching_chances(Setting.of(nx.path_graph(4), rule=contrary), np.zeros((1, 4)))


def misspelt(node, population, rng):
    return population.strategies[node]


def fractional(node, population, rng):
    return population.payoff[node]


def unseeded(node, population, rng):
    return np.random.randint(2)  # noqa: NPY002


def unseeded_too(node, population, rng):
    return random.randrange(2)


def by_name(node, population, rng):
    return 1 if population.strategy[node] == "C" else 0


def meddling(node, population, rng):
    population.strategy[node] = 0
    return 0


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (misspelt, rf"line {misspelt.__code__.co_firstlineno + 1} \(`return population.strategies.*Unknown attribute"),
        (fractional, "returns float64"),
        (unseeded, "np.random.randint.*draw from rng"),
        (unseeded_too, "draw from rng"),
        (by_name, "a strategy is its position"),
        (meddling, r"population.strategy\[node\] = 0"),
        (lambda population, node, rng: 0, "in this order"),
    ],
)
def test_a_faulty_rule_gets_a_short_message(function, message):
    with pytest.raises(InputError, match=message) as caught:
        abm.update_rule(function)
    assert len(str(caught.value)) < 420
    assert "\x1b" not in str(caught.value)


def test_a_rule_cannot_reach_outside_the_game_or_the_graph():
    rule = abm.update_rule(lambda node, population, rng: 7 if population.selection else population.strategy[99])
    with pytest.raises(InputError, match="does not have"):
        abm.simulate_evolution(nx.path_graph(4), rule=rule)
    with pytest.raises(IndexError):
        abm.simulate_evolution(nx.path_graph(4), rule=rule, selection=0)
    with pytest.raises(InputError, match="update_rule"):
        abm.simulate_evolution(nx.path_graph(4), rule=misspelt)


def volunteers(strategy, counts):
    counts[strategy] -= 1
    return 0.5 if strategy == 0 else counts[0] > 0


def volunteers_by_name(strategy, counts, net=0.5):
    return net if strategy == "V" else float(counts["V"] > 0)


@pytest.mark.parametrize("payoff", [volunteers, volunteers_by_name])
def test_a_users_group_game(reference, graphs, payoff):
    def group(node, members, state):
        return 0.5 if state[node] == 0 else any(state[x] == 0 for x in members)

    game = abm.GroupGame(payoff, strategies=["V", "W"])
    model = abm.EvolutionModel(graphs["directed"], game=game, mutation=0.5, rng=1)
    for _ in range(20):
        expected = reference.payoffs(graphs["directed"], model.strategies, group=group)[0]
        np.testing.assert_allclose(model.payoffs, expected)
        model.step()
    with pytest.raises(InputError, match="span"):
        model.rule = "replicator"


def test_a_payoff_function_that_fails_is_told_where(graphs):
    game = abm.GroupGame(lambda strategy, counts: counts["X"], strategies=["C", "D"])
    with pytest.raises(InputError, match=r"failed for . in a group of"):
        abm.simulate_evolution(graphs["plain"], game=game)
