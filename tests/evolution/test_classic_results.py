"""Small versions of docs/classic-results.md."""

import networkx as nx
import numpy as np
import pytest

from tipwatch import abm

NOWAK_MAY = {"game": abm.Game(1, 0, 1.9, 0), "rule": "best", "update": "synchronous", "self_play": True}


def share(network, strategy="C", **settings):
    return abm.summarize(abm.simulate_evolution(network, **{"runs": 2, "rng": 1} | settings))[f"share_{strategy}"]


def fixation(graph, **settings):
    return abm.summarize(abm.simulate_invasions(graph, window=1, rng=1, **settings))["collapse_probability"]


def test_nowak_and_mays_chaos():
    found = share(abm.Lattice(80**2, mean_degree=8), shares={"C": 0.9}, generations=200, **NOWAK_MAY)
    assert found == pytest.approx(0.318, abs=0.02)


def test_the_kaleidoscope_is_that_of_the_plain_automaton():
    board = nx.strong_product(nx.path_graph(21), nx.path_graph(21))
    model, cooperates = abm.EvolutionModel(board, placed={"D": [(10, 10)]}, **NOWAK_MAY), np.ones((21, 21))
    cooperates[10, 10] = 0

    def around(values):
        return np.lib.stride_tricks.sliding_window_view(np.pad(values, 1), (3, 3))

    for _ in range(15):
        model.step()
        payoff = around(cooperates).sum(axis=(2, 3)) * np.where(cooperates, 1, 1.9)
        best = [around(payoff * (cooperates == side)).max(axis=(2, 3)) for side in (1, 0)]
        cooperates = np.where(best[0] == best[1], cooperates, best[0] > best[1])
        np.testing.assert_array_equal(model.strategies.reshape(21, 21), 1 - cooperates)
    assert 0.1 < cooperates.mean() < 0.9


def test_hubs_keep_the_cooperation_that_a_ring_loses():
    rules = {"game": abm.Game(1, 0, 1.4, 0), "rule": "replicator", "generations": 1000, "runs": 6}
    assert share(abm.BarabasiAlbert(500), **rules) > 0.6
    assert share(abm.SmallWorld(500, rewiring=0), **rules) < 0.1


@pytest.mark.parametrize(
    ("graph", "payoff", "benefits"),
    [(nx.random_regular_graph(4, 30, seed=1), "accumulated", (3, 8)), (nx.karate_club_graph(), "averaged", (2, 14))],
)
def test_cooperation_is_favoured_above_the_critical_ratio(graph, payoff, benefits):
    n, selection = len(graph), 0.02 if payoff == "accumulated" else 0.06
    settings = {"payoff": payoff, "selection": selection, "defector_fraction": 1 - 1 / n, "runs": 40_000}
    low, high = (1 - fixation(graph, game=abm.Game.donation(b=b, c=1), **settings) for b in benefits)
    assert low < 1 / n < high
    assert benefits[0] < abm.critical_ratio(graph, payoff=payoff) < benefits[1]


def test_an_isothermal_graph_is_well_mixed_and_a_star_amplifies():
    rules = {"game": abm.Game(1, 1, 1.3, 1.3), "payoff": "averaged", "selection": 1, "rule": "birth_death"}
    circle = nx.DiGraph((x, (x + step) % 8, {"weight": step}) for x in range(8) for step in (1, 3))
    assert fixation(circle, defector_fraction=1 / 8, runs=40_000, **rules) == pytest.approx(0.26301, abs=0.01)
    assert fixation(nx.star_graph(19), defector_fraction=1 / 20, runs=3000, **rules) == pytest.approx(0.374, abs=0.04)
    rules["selection"] = 0.5  # The root earns nothing, and needs a fitness above 0.
    assert fixation(nx.path_graph(8, nx.DiGraph), defector_fraction=1 / 8, runs=20_000, **rules) == pytest.approx(
        1 / 8, abs=0.012
    )


@pytest.mark.parametrize(("r", "expected"), [(3.6, 0), (4, 0.5), (5.7, 1)])
def test_spatial_public_goods(r, expected):
    found = share(abm.Lattice(60**2), game=abm.GroupGame.public_goods(r), rule="fermi", selection=2, generations=1500)
    assert found == pytest.approx(expected, abs=0.04)


def test_loners_keep_cooperation_alive_and_win_where_the_game_cannot_pay():
    rules = {"rule": "fermi", "selection": 10, "generations": 300, "runs": 1}
    assert share(abm.Lattice(60**2), game=abm.GroupGame.loners(3), **rules) > 0.2
    assert share(abm.Lattice(60**2), "L", game=abm.GroupGame.loners(1.8), **rules) == 1


def test_rock_paper_scissors_returns_to_thirds():
    game = abm.MatrixGame([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
    found = share(abm.Lattice(50**2), "A", game=game, rule="fermi", selection=1, shares={"A": 0.6}, generations=600)
    assert found == pytest.approx(1 / 3, abs=0.02)


def test_cooperation_between_species():
    grid = nx.grid_2d_graph(50, 50, periodic=True)
    across = nx.Graph(((site, 0), (other, 1)) for site in grid for other in [site, *grid[site]])
    rules = {"interaction": across, "rule": "fermi", "selection": 10, "generations": 2000}
    found = share(nx.cartesian_product(grid, nx.empty_graph(2)), game=abm.Game.donation(b=1, c=0.014), **rules)
    assert found == pytest.approx(0.316, abs=0.05)
