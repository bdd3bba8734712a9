import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tipwatch import abm, files
from tipwatch.abm.theory.link_effects import link_effects
from tipwatch.abm.theory.weak_selection import _selection_coefficients
from tipwatch.core.errors import InputError

RULES = ["death_birth", "birth_death", "imitation", "fermi"]


@pytest.mark.parametrize("rule", RULES)
def test_the_exact_chain_and_neutral_drift_with_weights_and_direction(truth, uneven, rule):
    start = {"defectors": ["a", "f"], "rule": rule}
    exact = abm.exact_invasion(uneven, selection=0.15, **start).collapse_probability
    assert exact == pytest.approx(truth(uneven, selection=0.15, **start), rel=1e-9)
    assert abm.neutral_probability(uneven, **start) == pytest.approx(truth(uneven, selection=0, **start), rel=1e-9)


def test_weights_can_be_ignored(uneven):
    bare = type(uneven)(uneven.edges())
    for function in (abm.critical_ratio, abm.structure_coefficient):
        assert function(uneven, weight=None) == pytest.approx(function(bare)) != function(uneven)
    assert abm.exact_invasion(uneven, defectors=["a"], weight=None).collapse_probability == pytest.approx(
        abm.exact_invasion(bare, defectors=["a"]).collapse_probability
    )


def test_one_root_decides_everything():
    graph = nx.DiGraph([(0, 1), (1, 2), (2, 3), (3, 1), (0, 4)])
    assert abm.exact_invasion(graph, rule="birth_death", defector_fraction=0.2).collapse_probability == pytest.approx(
        0.2
    )
    assert [abm.neutral_probability(graph, defectors=[node]) for node in (0, 2)] == pytest.approx([1, 0])


@pytest.mark.parametrize("payoff", ["accumulated", "averaged"])
def test_the_critical_ratio_is_where_a_cooperator_breaks_even(uneven, payoff):
    ratio, sigma = abm.critical_ratio(uneven, payoff=payoff), abm.structure_coefficient(uneven, payoff=payoff)
    assert sigma == pytest.approx((ratio + 1) / (ratio - 1))

    def advantage(b):
        game = abm.Game.donation(b=b, c=1)
        return float(abm.fixation_probability(uneven, game=game, selection=1e-6, mutant="C", payoff=payoff)) - 1 / 8

    assert advantage(0.99 * ratio) < 0 < advantage(1.01 * ratio)


def test_known_weighted_ratios(shared_data):
    assert abm.critical_ratio(nx.karate_club_graph(), payoff="averaged") == pytest.approx(7.454152, abs=1e-6)
    graph = files.read_network(shared_data / "networks" / "got-edges.csv")
    found = [abm.critical_ratio(graph, payoff="averaged", weight=weight) for weight in ("weight", None)]
    assert found == pytest.approx([6.76, 9.00], abs=0.005)


def test_the_neutral_limit_of_a_users_rule_is_found_by_asking_it(plain):
    @abm.update_rule
    def voter(node, population, rng):
        others = population.neighbours(node)
        return population.strategy[others[rng.integers(len(others))]]

    assert abm.neutral_probability(plain, defectors=["a"], rule=voter) == pytest.approx(5 / 24)
    with pytest.raises(InputError, match="fixation_probability"):
        abm.neutral_probability(plain, defectors=["a"], rule="best")


@given(seed=st.integers(0, 1000), payoff=st.sampled_from(["accumulated", "averaged"]))
def test_link_effects_are_the_gradient(seed, payoff):
    rng = np.random.default_rng(seed)
    weights = np.triu(nx.to_numpy_array(abm.RandomNetwork(9, mean_degree=3).build(seed)) * rng.uniform(0.5, 2, (9, 9)))
    weights, change = weights + weights.T, np.zeros((9, 9))
    near, far = rng.choice(9, 2, replace=False)
    change[near, far] = change[far, near] = 1e-5

    def selection_for_defectors(matrix):
        benefit, cost = _selection_coefficients(nx.from_numpy_array(matrix), payoff, "weight")
        return cost - 3 * benefit

    found = link_effects(weights, change, benefit=3, cost=1, averaged=payoff == "averaged")[0][near, far]
    assert found == pytest.approx(
        selection_for_defectors(weights + change) - selection_for_defectors(weights), abs=2e-7
    )
