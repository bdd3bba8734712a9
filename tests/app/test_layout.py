import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from tipwatch.visualization.layout import network_layout


@pytest.mark.parametrize("side", [8, 40])
def test_a_grid_is_drawn_as_a_grid(side):
    graph = nx.grid_2d_graph(side, side)
    drawn, true = pdist(network_layout(graph)), pdist(np.array(graph.nodes))
    assert np.corrcoef(drawn, true)[0, 1] > 0.98


def test_the_leaves_of_a_hub_do_not_hide_each_other():
    distances = squareform(pdist(network_layout(nx.star_graph(1000))))
    np.fill_diagonal(distances, np.inf)
    assert distances.min() > 0.01


def test_weights_and_directions_play_no_part():
    club = nx.karate_club_graph()
    plain = nx.empty_graph(34)
    plain.add_edges_from(club.edges())
    np.testing.assert_array_equal(network_layout(club.to_directed()), network_layout(plain))


@given(st.integers(1, 12), st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=25))
def test_any_graph_gets_distinct_points_in_the_square(n, links):
    graph = nx.empty_graph(n, nx.MultiGraph)
    graph.add_edges_from(links)
    points = network_layout(graph)
    assert points.shape == (len(graph), 2)
    assert np.abs(points).max() <= 1 + 1e-9
    assert pdist(points).min(initial=1) > 0.01
