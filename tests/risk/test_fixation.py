import math
import time

import networkx as nx
import numpy as np
import pytest

from tipwatch import abm
from tipwatch.core.errors import InputError


def constant_fitness(r):
    return {"game": abm.Game(1, 1, r, r), "selection": 1, "payoff": "averaged", "rule": "birth_death"}


def near(chance, expected):
    """Within about four standard errors."""
    return abs(chance.value - expected) <= chance.high - chance.low


@pytest.mark.parametrize("method", ["runs", "martingale", "splitting"])
def test_each_methods_intervals_hold_the_truth(truth, plain, method):
    expected, settings = truth(plain, defectors=1), {"method": method, "precision": 0.15, "workers": 1}
    found = [abm.fixation_probability(plain, rng=seed, **settings) for seed in range(100)]
    assert {chance.method for chance in found} == {method}
    assert np.mean([chance.low <= expected <= chance.high for chance in found]) >= 0.86
    errors = np.array([chance.value for chance in found]) - expected
    widths = np.array([chance.high - chance.low for chance in found])
    assert widths.mean() < 1.5 * 3.92 * errors.std()
    assert abs(errors.mean()) < 4 * errors.std() / math.sqrt(len(errors)) + 0.01 * expected * (method == "runs")


@pytest.mark.parametrize("rule", ["death_birth", "birth_death", "imitation", "fermi"])
@pytest.mark.parametrize("method", ["auto", "martingale"])
def test_any_rule_on_weighted_and_directed_graphs(truth, uneven, rule, method):
    chance = abm.fixation_probability(uneven, rule=rule, nodes=["c"], method=method, precision=0.01, rng=1)
    assert chance.method == {"auto": "exact"}.get(method, method)
    assert near(chance, truth(uneven, defectors=["c"], rule=rule))
    assert near(chance.time, abm.exact_invasion(uneven, defectors=["c"], rule=rule).collapse_time)


@pytest.mark.parametrize(
    ("r", "precision", "method"), [(0.5, 0.3, "splitting"), (1.002, 0.005, "martingale"), (1.5, 0.1, "runs")]
)
def test_the_method_suits_the_question(r, precision, method):
    graph = nx.random_regular_graph(4, 40, seed=1)
    chance = abm.fixation_probability(graph, precision=precision, rng=1, **constant_fitness(r))
    assert chance.method == method
    # Splitting's estimates here spread by 12% between seeds, while one run's own interval may show half of that.
    exact = (1 - 1 / r) / (1 - r**-40)
    assert chance.value == pytest.approx(exact, rel=0.45, abs=0) if method == "splitting" else near(chance, exact)
    assert chance.high - chance.low <= 2 * precision * chance.value
    assert chance == abm.fixation_probability(graph, precision=precision, rng=1, workers=1, **constant_fitness(r))


def test_a_cooperator_and_one_pair_of_three_strategies(truth, plain):
    assert abm.fixation_probability(plain, mutant="C").value == pytest.approx(1 - truth(plain, defectors=7))
    game = abm.MatrixGame([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], strategies=["R", "P", "S"])
    expected = truth(plain, defectors=1, game=(0, -1, 1, 0))
    for method in ("exact", "martingale"):
        assert near(
            abm.fixation_probability(plain, game=game, mutant="R", resident="S", method=method, rng=1), expected
        )
    with pytest.raises(InputError, match="resident='P'"):
        abm.fixation_probability(plain, game=game, mutant="R")


def test_a_group_game_agrees_with_its_exact_chain(plain):
    settings = {"game": abm.GroupGame.public_goods(r=3), "rule": "fermi", "selection": 0.5, "rng": 1}
    exact = abm.fixation_probability(plain, **settings).value
    assert near(abm.fixation_probability(plain, method="runs", precision=0.02, **settings), exact)


def test_the_time_limit_holds_even_if_runs_never_end():
    coexisting = {"game": abm.Game(R=0, S=3, T=3, P=0), "selection": 0.5, "nodes": range(100), "max_steps": 10**15}
    abm.fixation_probability(nx.cycle_graph(20), rng=1)
    began = time.monotonic()
    chance = abm.fixation_probability(abm.Lattice(400), time_limit=0.2, rng=1, **coexisting)
    assert time.monotonic() - began < 60
    assert (chance.low, chance.high) == (0, 1)
    assert "time limit" in chance.note


def test_unfinished_runs_may_end_either_way(truth, plain):
    chance = abm.fixation_probability(plain, max_steps=15, rng=1)
    assert chance.unfinished
    assert chance.value < truth(plain, defectors=1) < chance.high


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"mutant": "d"}, "Unknown mutant"),
        ({"resident": "D"}, "Unknown resident"),
        ({"nodes": ["z"]}, "not in the graph"),
        ({"method": "martingale", "rule": "best"}, "martingale estimator needs"),
        ({"method": "exact", "update": "synchronous"}, "asynchronous"),
    ],
)
def test_refusals(plain, wrong, message):
    with pytest.raises(InputError, match=message):
        abm.fixation_probability(plain, **wrong)


def test_a_live_models_risk_to_a_precision():
    model = abm.InvasionModel(nx.random_regular_graph(4, 30, seed=1), defectors=[0, 1], rng=1, **constant_fitness(0.5))
    for _ in range(5):
        model.step()
    defects = model.defects.copy()
    risk = abm.collapse_risk(model, precision=0.2, rng=1)
    assert risk.method == "splitting"
    assert near(risk, (2.0**model.D - 1) / (2.0**30 - 1))
    assert (model.defects == defects).all()


def test_a_small_risk_within_a_horizon_under_mutation(truth, plain):
    model = abm.InvasionModel(plain, defectors=["f"], mutation=0.02, rng=1)
    risk = abm.collapse_risk(model, horizon=12, precision=0.1, rng=1)
    assert risk.method == "splitting"
    assert near(risk, truth(plain, defectors=["f"], mutation=0.02, horizon=12))
