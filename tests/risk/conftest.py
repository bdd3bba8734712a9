import itertools

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import linalg


def solve(
    graph,
    *,
    defectors,
    committed=(),
    game=(1, -0.6, 1.6, 0),
    selection=0.1,
    rule="death_birth",
    mutation=0,
    horizon=None,
):
    """The chance that all who are not committed defect, from the rules' definitions. `defectors` may be a number."""
    weights, n = nx.to_numpy_array(graph), len(graph)  # [u, v]: u passes its strategy to v, and v earns from u
    states = np.arange(2**n)[:, None] >> np.arange(n) & 1
    (reward, sucker, temptation, punishment), met, total = game, states @ weights, weights.sum(axis=0)
    payoff = np.where(states, temptation * (total - met) + punishment * met, reward * (total - met) + sucker * met)
    fitness = 1 + selection * (payoff - 1)
    assert rule == "fermi" or (fitness > 0).all()
    if rule == "birth_death":
        copies = (
            (fitness / fitness.sum(axis=1, keepdims=True))[:, :, None] * weights / weights.sum(axis=1, keepdims=True)
        )
    elif rule == "fermi":
        copies = weights / total / n / (1 + np.exp(selection * (payoff[:, None, :] - payoff[:, :, None])))
    else:
        copies = fitness[:, :, None] * (weights + np.eye(n) * (rule == "imitation"))
        copies /= n * copies.sum(axis=1, keepdims=True)
    switching = (1 - mutation) * (copies * (states[:, :, None] != states[:, None, :])).sum(axis=1) + mutation / (2 * n)
    held = np.isin(np.arange(n), [list(graph).index(node) for node in committed])
    lost, possible = (states[:, ~held] == 1).all(axis=1), ~states[:, held].any(axis=1)
    switching[:, held] = switching[lost | ~possible] = 0
    rows, columns = np.repeat(np.arange(2**n), n), (np.arange(2**n)[:, None] ^ 1 << np.arange(n)).ravel()
    flow = sparse.csr_array((switching.ravel(), (rows, columns))) - sparse.diags_array(switching.sum(axis=1))
    chances = lost.astype(float)
    if horizon is None:
        chances = linalg.spsolve((sparse.diags_array(1.0 * ~switching.any(axis=1)) - flow).tocsc(), chances)
    for _ in range(horizon or 0):
        chances = chances + flow @ chances
    free = [node for node in graph if node not in committed]
    sets = itertools.combinations(free, defectors) if isinstance(defectors, int) else [set(defectors) - set(committed)]
    return np.mean([chances[sum(1 << list(graph).index(node) for node in nodes)] for nodes in sets])


@pytest.fixture(scope="session")
def truth():
    return solve


def named_graph(kind):
    graph = nx.DiGraph() if kind == "directed" else nx.Graph()
    links = ["ab", "bc", "cd", "de", "ef", "fg", "gh", "ha", "ac", "ad", "ea", "bg"]
    weights = [1] * 12 if kind == "plain" else np.random.default_rng(1).uniform(0.2, 2, 12).tolist()
    graph.add_weighted_edges_from((*link, weight) for link, weight in zip(links, weights, strict=True))
    return graph


@pytest.fixture
def plain():
    return named_graph("plain")


@pytest.fixture(params=["weighted", "directed"])
def uneven(request):
    return named_graph(request.param)
