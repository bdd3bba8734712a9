import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tipwatch import abm
from tipwatch.abm.networks import as_source
from tipwatch.abm.public_goods import centrality
from tipwatch.core.errors import InputError

graphs = st.builds(
    lambda n, density, seed: nx.gnm_random_graph(n, max(1, int(n * density)), seed=seed),
    st.integers(4, 160),
    st.floats(0.2, 2),
    st.integers(0, 10**6),
)
kinds = st.sampled_from(["closeness", "eigenvector"])


def arrays(graph):
    return as_source(graph, connected=False).adjacency(0, 0)


@given(graphs)
def test_closeness_matches_networkx(graph):
    np.testing.assert_allclose(centrality.closeness(arrays(graph)), list(nx.closeness_centrality(graph).values()))


@given(graphs)
def test_eigenvector_is_the_projection_of_equal_scores(graph):
    values, vectors = np.linalg.eigh(nx.to_numpy_array(graph))
    leading = vectors[:, values > values[-1] - 1e-9]
    expected = leading @ leading.sum(axis=0)
    np.testing.assert_allclose(centrality.eigenvector(arrays(graph)), expected / np.linalg.norm(expected), atol=1e-9)


@given(graphs, kinds)
def test_halves_weigh_the_same_whatever_the_order_of_nodes(graph, kind):
    backwards = nx.Graph()
    backwards.add_nodes_from(reversed(list(graph)))
    backwards.add_edges_from(graph.edges)
    one, other = (centrality.halves(arrays(g), centrality=kind, rank_isolated=True) for g in (graph, backwards))
    np.testing.assert_allclose(one, other[:, ::-1])
    np.testing.assert_allclose(one.sum(axis=1), len(graph) / 2)
    assert one.min() >= 0


@pytest.mark.parametrize("kind", ["closeness", "eigenvector"])
def test_equal_nodes_are_shared_and_isolated_ones_can_be_left_out(kind):
    games = abm.simulate_public_goods(abm.Lattice(n=144), centrality=kind, runs=1, rounds=50, rng=1)
    np.testing.assert_allclose(games["core"], games["cooperation"])
    graph = arrays(nx.disjoint_union(nx.path_graph(4), nx.empty_graph(4)))
    assert centrality.halves(graph, centrality=kind, rank_isolated=True)[1].tolist() == [0, 0, 0, 0, 1, 1, 1, 1]
    assert centrality.halves(graph, centrality=kind, rank_isolated=False)[1].tolist() == [1, 0, 0, 1, 0, 0, 0, 0]


def test_collected_halves_are_those_of_the_agents():
    graph = nx.florentine_families_graph()
    graph.remove_node("Pazzi")
    scores = nx.eigenvector_centrality_numpy(graph)
    model = abm.PublicGoodsModel(graph, deviation=0.4, rng=1)
    for _ in range(10):
        model.step()
        ranked = sorted(model.agents, key=lambda agent: scores[agent.pos])
        assert model.periphery == pytest.approx(np.mean([agent.contributes for agent in ranked[:7]]))
        assert model.core == pytest.approx(np.mean([agent.contributes for agent in ranked[7:]]))


def test_closeness_on_a_huge_network_is_refused():
    with pytest.raises(InputError, match="use the eigenvector"):
        abm.simulate_public_goods(abm.Goh(n=10**6), centrality="closeness")
