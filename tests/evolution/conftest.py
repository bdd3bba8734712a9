"""A slow, readable statement of the games and rules, which shares no code with the engine."""

import itertools
import math
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest


def arcs_into(graph, node):
    ends = graph.pred[node] if graph.is_directed() else graph[node]
    return {other: link.get("weight", 1) for other, link in ends.items()}


def arcs_out_of(graph, node):
    return {other: link.get("weight", 1) for other, link in graph[node].items()}


def payoffs(graph, state, *, matrix=None, group=None, payoff="accumulated", self_play=False):
    """`group(node, members, state)` is what a node earns in one group."""
    earned, reach = [], []
    for x in sorted(graph):
        partners = arcs_into(graph, x) | ({x: 1} if self_play or group else {})
        if group:
            total = sum(w * group(x, [y, *graph[y]], state) for y, w in partners.items())
        else:
            total = sum(w * matrix[state[x]][state[y]] for y, w in partners.items())
        weight = sum(partners.values())
        earned.append(total / weight if payoff == "averaged" and weight else total)
        reach.append(1 if payoff == "averaged" else weight)
    return earned, reach


def copying(graph, state, *, rule, selection=0.1, fitness="linear", interaction=None, span=None, **game):
    """[learner, model]: the chance that the learner copies the model when it is its turn (or in one birth-death)."""
    earned, reach = payoffs(interaction or graph, state, **game)
    span = span or np.ptp(game.get("matrix") or 0)

    def by_fitness(weights):
        top = max(earned[y] for y in weights)
        fit = {
            "linear": lambda y: 1 + selection * (earned[y] - 1),
            "exponential": lambda y: math.exp(selection * (earned[y] - top)),
        }.get(fitness, lambda y: fitness(earned[y], selection))
        products = {y: w * max(0, fit(y)) for y, w in weights.items()}
        return normalised(products if any(products.values()) else weights)

    def normalised(weights):
        return {y: w / sum(weights.values()) for y, w in weights.items()}

    chances = np.zeros((len(graph), len(graph)))
    if rule == "birth_death":
        for parent, born in by_fitness(dict.fromkeys(graph, 1)).items():
            for victim, hit in normalised(arcs_out_of(graph, parent)).items():
                chances[victim, parent] = born * hit * len(graph)
        return chances
    for x in graph:
        if not (around := arcs_into(graph, x)):
            continue
        lead = {y: earned[y] - earned[x] for y in around}
        if rule in ("death_birth", "imitation"):
            copies = by_fitness(around | ({x: 1} if rule == "imitation" else {}))
        elif rule == "fermi":
            copies = {y: p * (1 + math.tanh(selection * lead[y] / 2)) / 2 for y, p in normalised(around).items()}
        elif rule == "replicator":
            copies = {
                y: p * np.clip(lead[y] / (max(reach[x], reach[y]) * span), 0, 1) for y, p in normalised(around).items()
            }
        else:
            copies = normalised({y: w for y, w in around.items() if lead[y] > max(1e-9, max(lead.values()) - 1e-9)})
        for y, chance in copies.items():
            chances[x, y] = chance
    return chances


def next_strategies(graph, state, strategies, *, mutation=0, committed=(), **dynamics):
    """[node, strategy]: what a node plays after its turn."""
    copies, plays = copying(graph, state, **dynamics), np.eye(strategies)[list(state)]
    after = copies @ plays + (1 - copies.sum(axis=1, keepdims=True)) * plays
    after = (1 - mutation) * after + mutation / strategies
    after[list(committed)] = plays[list(committed)]
    return after


def chain(graph, strategies, *, update="asynchronous", **dynamics):
    """All the states, and the matrix of one generation."""
    n = len(graph)
    states = np.array(list(itertools.product(range(strategies), repeat=n)))
    place, matrix = strategies ** np.arange(n)[::-1], np.zeros((len(states), len(states)))
    for row, state in enumerate(states):
        after = next_strategies(graph, state, strategies, **dynamics)
        if update == "synchronous":
            matrix[row] = after[np.arange(n), states].prod(axis=1)
        else:
            np.add.at(matrix[row], row + place[:, None] * (np.arange(strategies) - state[:, None]), after / n)
    return states, matrix if update == "synchronous" else np.linalg.matrix_power(matrix, n)


@pytest.fixture(scope="session")
def reference():
    return SimpleNamespace(payoffs=payoffs, next_strategies=next_strategies, chain=chain)


@pytest.fixture(scope="session")
def graphs():
    links = [(0, 1, 3), (0, 2, 0.4), (0, 3, 1), (1, 2, 1.7), (3, 4, 0.2), (2, 4, 2.5)]
    made = {
        name: nx.empty_graph(5, nx.DiGraph if name in ("directed", "rooted") else nx.Graph)
        for name in ("plain", "weighted", "directed", "rooted")
    }
    made["plain"].add_edges_from(link[:2] for link in links)
    made["weighted"].add_weighted_edges_from(links)
    made["directed"].add_weighted_edges_from([*links, (4, 0, 1.3), (2, 1, 0.5), (4, 3, 2)])
    made["rooted"].add_edges_from(link[:2] for link in links)  # Nobody points at 0, and 4 points at nobody.
    ring = nx.cycle_graph(5)
    nx.set_edge_attributes(ring, dict(zip(ring.edges, (3, 0.4, 1, 1.7, 0.2), strict=True)), "weight")
    return made | {"ring": nx.cycle_graph(5), "weighted ring": ring}
