import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tipwatch import abm, files
from tipwatch.core.errors import InputError

N, R = 8, 1.3


@pytest.mark.parametrize(
    ("rule", "graph", "expected"),
    [
        ("birth_death", nx.hypercube_graph(3), (1 - 1 / R) / (1 - R**-N)),
        ("death_birth", nx.complete_graph(N), (1 - 1 / N) * (1 - 1 / R) / (1 - R ** (1 - N))),
        ("death_birth", nx.cycle_graph(N), 2 * (R - 1) / (3 * R - 1 + (R - 3) * R ** (2 - N))),
        ("death_birth", nx.star_graph(N - 1), ((N - 1) * R + 1) / (N * (R + 1)) * (1 / N + R / (N + 2 * R - 2))),
        ("imitation", nx.complete_graph(N), (1 - 1 / R) / (1 - R**-N)),
        ("fermi", nx.cycle_graph(N), (1 - np.exp(1 - R)) / (1 - np.exp(N * (1 - R)))),
    ],
)
def test_closed_forms_for_one_mutant_of_constant_fitness(rule, graph, expected):
    settings = {"game": abm.Game(1, 1, R, R), "selection": 1, "payoff": "averaged", "defector_fraction": 1 / N}
    assert abm.exact_invasion(graph, rule=rule, **settings).collapse_probability == pytest.approx(expected, rel=1e-9)
    runs = abm.simulate_invasions(graph, rule=rule, runs=100_000, window=1, rng=1, **settings)
    assert abs(runs["collapsed"].mean() - expected) < 5 * np.sqrt(expected * (1 - expected) / 100_000)


@pytest.mark.parametrize("rule", ["death_birth", "birth_death", "imitation", "fermi"])
def test_neutral_probability_is_the_exact_chains_at_fifteen_nodes(rule):
    graph, start = nx.florentine_families_graph(), {"defectors": ["Medici", "Pazzi"], "rule": rule}
    exact = abm.exact_invasion(graph, selection=0, **start).collapse_probability
    assert abm.neutral_probability(graph, **start) == pytest.approx(exact, rel=1e-9)


def ratios(graph, **options):
    return [round(abm.critical_ratio(graph, payoff=payoff, **options), 6) for payoff in ("averaged", "accumulated")]


def test_known_critical_ratios():
    assert ratios(nx.florentine_families_graph()) == [4.142340, 4.319796]
    assert ratios(nx.karate_club_graph(), weight=None) == [7.767862, 7.638704]
    assert abm.critical_ratio(nx.star_graph(9)) == np.inf


def test_dolphins_critical_ratio(shared_data):
    assert ratios(files.read_network(shared_data / "networks" / "dolphins.gml")) == [6.523739, 7.225158]


@pytest.mark.parametrize(("n", "degree"), [(12, 3), (10, 7), (150, 4), (9, 8)])
def test_regular_graphs(n, degree):
    graph = nx.random_regular_graph(degree, n, seed=1)
    assert abm.critical_ratio(graph) == pytest.approx((n - 2) / (n / degree - 2), rel=1e-9)
    assert abm.structure_coefficient(graph) == pytest.approx(((degree + 1) * n - 4 * degree) / ((degree - 1) * n))


def test_a_long_ring_whose_modes_span_five_decades():
    assert abm.critical_ratio(nx.cycle_graph(600)) == pytest.approx(598 / 298, rel=1e-9)


@given(seed=st.integers(0, 1000), payoff=st.sampled_from(["accumulated", "averaged"]))
def test_sigma_is_where_weak_selection_favours_neither(seed, payoff):
    graph = abm.RandomNetwork(7, mean_degree=2.6).build(seed)
    sigma = abm.structure_coefficient(graph, payoff=payoff)

    def advantage_of_cooperating(temptation):
        settings = {"game": abm.Game(R=1, S=0, T=temptation, P=0), "selection": 1e-5, "payoff": payoff}
        one, all_but_one = (abm.exact_invasion(graph, defector_fraction=d / 7, **settings) for d in (1, 6))
        return 1 - all_but_one.collapse_probability - one.collapse_probability

    assert advantage_of_cooperating(sigma - 0.01) > 0 > advantage_of_cooperating(sigma + 0.01)


def test_refusals():
    with pytest.raises(InputError, match="simulate instead"):
        abm.exact_invasion(nx.cycle_graph(40))
    with pytest.raises(InputError, match="simulate instead"):
        abm.critical_ratio(nx.cycle_graph(6000))
    with pytest.raises(InputError, match="many graphs"):
        abm.critical_ratio(abm.SmallWorld())
