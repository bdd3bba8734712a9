import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tipwatch import abm
from tipwatch.core.errors import InputError

sizes, even_degrees = st.integers(9, 120), st.sampled_from([2, 4, 8])
recipes = st.one_of(
    st.builds(abm.SmallWorld, sizes, mean_degree=even_degrees, rewiring=st.floats(0, 1)),
    st.builds(abm.RandomNetwork, sizes, mean_degree=st.floats(2, 8)),
    st.builds(abm.BarabasiAlbert, sizes, mean_degree=even_degrees),
    st.builds(abm.Goh, sizes, mean_degree=st.floats(2, 8), gamma=st.floats(0, 2)),
    st.builds(abm.Lattice, st.sampled_from([9, 12, 50, 100]), mean_degree=st.sampled_from([2, 4, 6, 8])),
)


@given(recipe=recipes, seed=st.integers(0, 2**62))
def test_graphs_are_simple_connected_and_of_the_stated_size(recipe, seed):
    graph = recipe.build(seed)
    assert (len(graph), graph.number_of_edges(), nx.number_of_selfloops(graph)) == (recipe.n, recipe.link_count, 0)
    assert nx.is_connected(graph)
    assert nx.utils.graphs_equal(graph, recipe.build(seed))


def goh_by_rejection(n, links, gamma, seed):
    graph, weights, rng = nx.empty_graph(n), np.arange(1.0, n + 1) ** -gamma, np.random.default_rng(seed)
    while graph.number_of_edges() < links:
        for a, b in rng.choice(n, (500, 2), p=weights / weights.sum()).tolist():
            if a != b and not graph.has_edge(a, b) and graph.number_of_edges() < links:
                graph.add_edge(a, b)
    return graph


@pytest.mark.parametrize(
    ("recipe", "peer"),
    [
        (abm.SmallWorld(30, rewiring=0.3), lambda seed: nx.connected_watts_strogatz_graph(30, 4, 0.3, seed=seed)),
        (abm.RandomNetwork(30, connected=False), lambda seed: nx.gnm_random_graph(30, 60, seed=seed)),
        (abm.BarabasiAlbert(30), lambda seed: nx.barabasi_albert_graph(30, 2, seed=seed)),
        (abm.Goh(30, gamma=0.6, connected=False), lambda seed: goh_by_rejection(30, 60, 0.6, seed)),
        (abm.Goh(30, gamma=2, connected=False), lambda seed: goh_by_rejection(30, 60, 2, seed)),
    ],
)
def test_graphs_are_distributed_like_a_peers(recipe, peer):
    def measure(graph):
        degrees = np.array([graph.degree(node) for node in range(30)])
        return [degrees.var(), degrees[0], degrees[3], degrees[-10:].sum(), nx.transitivity(graph)]

    ours, theirs = (np.array([measure(draw(seed)) for seed in range(400)]) for draw in (recipe.build, peer))
    assert stats.mannwhitneyu(ours, theirs).pvalue.min() > 1e-5


def test_lattices():
    assert nx.is_isomorphic(abm.Lattice(20).build(), nx.grid_2d_graph(4, 5, periodic=True))
    assert nx.is_isomorphic(abm.Lattice(13, mean_degree=2).build(), nx.cycle_graph(13))
    assert nx.transitivity(abm.Lattice(49, mean_degree=6).build()) == pytest.approx(2 / 5)
    assert nx.transitivity(abm.Lattice(49, mean_degree=8).build()) == pytest.approx(3 / 7)


def test_goh_at_gamma_two_does_not_stall():
    assert len(abm.Goh(50_000, gamma=2).adjacency(1, 0).links()) == 100_000


def test_every_run_has_its_own_graph():
    links = abm.window_states(abm.simulate_invasions(abm.RandomNetwork(), runs=50, rng=1))["links"].values
    assert len(np.unique(links, axis=0)) == 50


def test_largest_component_keeps_the_order_of_nodes():
    assert list(abm.largest_component(nx.Graph([("z", "y"), (1, 2), ("y", "a")]))) == ["z", "y", "a"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: abm.SmallWorld(mean_degree=3), "even"),
        (lambda: abm.SmallWorld(4), "mean_degree is 4"),
        (lambda: abm.RandomNetwork(mean_degree=1), "too few links"),
        (lambda: abm.RandomNetwork(connected="no"), "True or False"),
        (lambda: abm.Goh(gamma=2.5), "from 0 to 2"),
        (lambda: abm.Lattice(101), "try n=100"),
        (lambda: abm.BarabasiAlbert(10**10), "at most"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_lattice_too_large_for_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr("tipwatch.core.memory.free_memory", lambda: 1e9)
    with pytest.raises(InputError, match=r"GB of memory.*lower n"):
        abm.neutral_probability(abm.Lattice(25_000_000))
