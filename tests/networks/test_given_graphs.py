import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from tipwatch.abm.networks import as_source
from tipwatch.core.errors import InputError


@given(seed=st.integers(0, 10**6), directed=st.booleans(), weighted=st.booleans())
def test_every_form_gives_the_matrix_that_networkx_does(seed, directed, weighted):
    graph, rng = nx.gnm_random_graph(9, 14, seed=seed, directed=directed), np.random.default_rng(seed)
    nx.set_edge_attributes(graph, {link: rng.uniform(0.1, 9) for link in graph.edges if weighted}, "weight")
    matrix = nx.to_numpy_array(graph)
    forms = [graph, nx.relabel_nodes(graph, str), matrix, scipy.sparse.coo_matrix(matrix)]
    if not directed and all(degree for _, degree in graph.degree):
        forms.append(rng.permutation(np.array(list(graph.edges(data="weight", default=1)))))
    for form in forms:
        source = as_source(form, connected=False)
        np.testing.assert_array_equal(source.matrix().toarray(), matrix)
        np.testing.assert_array_equal(nx.to_numpy_array(source.graph(0, 0)), matrix)
        np.testing.assert_allclose(source.arcs(0, 0)[0].totals(), matrix.sum(axis=0))
        np.testing.assert_array_equal(as_source(form, connected=False, weight=None).matrix().toarray(), matrix > 0)


def test_a_graph_is_read_once_and_again_after_any_change():
    graph = nx.path_graph(4)
    assert as_source(graph) is as_source(graph)
    graph[0][1]["weight"] = 3
    assert as_source(graph).weights.tolist() == [3, 1, 1]
    graph[0][1]["weight"] = 5
    assert as_source(graph).weights.tolist() == [5, 1, 1]
    view = graph.subgraph([0, 1, 2])
    assert as_source(view).link_count == 2
    graph.add_edge(0, 2)
    assert (as_source(graph).link_count, as_source(view).link_count) == (4, 3)


@pytest.mark.parametrize("weight", [-1, float("nan"), float("inf"), "2", None])
def test_weights_that_make_no_sense_are_refused_unless_ignored(weight):
    graph = nx.path_graph(3)
    graph[0][1]["weight"] = weight
    with pytest.raises(InputError, match="weight=None"):
        as_source(graph)
    assert not as_source(graph, weight=None).weighted


def test_a_weight_of_zero_is_no_link_and_a_misnamed_attribute_is_refused():
    graph = nx.Graph([(0, 1, {"weight": 0, "calls": 2}), (1, 2)])
    with pytest.raises(InputError, match="disconnected"):
        as_source(graph)
    assert as_source(graph, weight="calls").weights.tolist() == [2, 1]
    with pytest.raises(InputError, match="'calls'"):
        as_source(graph, weight="call")
