import itertools
import math
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest


def switching_chances(graph, state, *, game, selection, rule="death_birth", payoff="accumulated", fitness="linear"):
    """Each node's chance of switching in one step, written out from the rules' definitions."""
    matrix, n = [[game.R, game.S], [game.T, game.P]], len(graph)
    earned = {x: sum(matrix[state[x]][state[y]] for y in graph[x]) for x in graph}
    if payoff == "averaged":
        earned = {x: earned[x] / len(graph[x]) for x in graph}

    def winners(competitors):
        if fitness == "exponential":
            best = max(earned[x] for x in competitors)
            weights = [math.exp(selection * (earned[x] - best)) for x in competitors]
        elif fitness == "linear":
            weights = [max(0, 1 + selection * (earned[x] - 1)) for x in competitors]
        else:
            weights = [max(0, fitness(earned[x], selection)) for x in competitors]
        weights = weights if any(weights) else [1] * len(weights)
        return [(x, weight / sum(weights)) for x, weight in zip(competitors, weights, strict=True)]

    if rule == "birth_death":
        copies = [(y, x, chance / len(graph[x])) for x, chance in winners(list(graph)) for y in graph[x]]
    elif rule == "fermi":
        convinces = lambda x, y: (1 + math.tanh(selection * (earned[y] - earned[x]) / 2)) / 2  # noqa: E731
        copies = [(x, y, convinces(x, y) / len(graph[x]) / n) for x in graph for y in graph[x]]
    else:
        copies = [(x, y, p / n) for x in graph for y, p in winners([*graph[x]] + [x] * (rule == "imitation"))]
    chances = np.zeros(n)
    for learner, model, chance in copies:
        chances[learner] += chance * (state[learner] != state[model])
    return chances


def transition_matrix(graph, *, mutation=0, **dynamics):
    """State s has node x defecting if bit x of s is set."""
    n = len(graph)
    matrix = np.zeros((2**n, 2**n))
    for code in range(2**n):
        chances = switching_chances(graph, [code >> x & 1 for x in range(n)], **dynamics)
        matrix[code, code ^ (1 << np.arange(n))] = (1 - mutation) * chances + mutation / (2 * n)
        matrix[code, code] = 1 - matrix[code].sum()
    return matrix


def absorption(graph, defectors, **dynamics):
    """The chance of collapse and the mean steps. `defectors` is a list, or a number placed uniformly."""
    matrix = transition_matrix(graph, **dynamics)
    transient = np.eye(len(matrix) - 2) - matrix[1:-1, 1:-1]
    collapse = np.linalg.solve(transient, matrix[1:-1, -1])
    steps, weighted = np.linalg.solve(transient, np.stack([np.ones(len(transient)), collapse], axis=1)).T
    sets = itertools.combinations(graph, defectors) if isinstance(defectors, int) else [defectors]
    rows = [sum(1 << x for x in nodes) - 1 for nodes in sets]
    chance = collapse[rows].mean()
    return SimpleNamespace(collapse=chance, steps=steps[rows].mean(), collapse_time=weighted[rows].mean() / chance)


@pytest.fixture(scope="session")
def reference():
    return SimpleNamespace(
        switching_chances=switching_chances, transition_matrix=transition_matrix, absorption=absorption
    )


@pytest.fixture(scope="session")
def irregular():
    """A hub, a triangle, a leaf and a tail."""
    graph = nx.empty_graph(8)
    graph.add_edges_from([(0, 1), (0, 2), (0, 3), (0, 4), (0, 5), (1, 2), (4, 5), (5, 6), (6, 7), (2, 6)])
    return graph
