"""Against exact values, and slow references that share no code with the engine."""

import math
import random

import networkx as nx
import numpy as np
import pytest

from tipwatch import abm

RING = nx.circulant_graph(12, [1, 2])
THREE = [[2, -1, 0], [3, 0, -2], [1, 1.5, 0.5]]


def late(runs, name="shares"):
    """Each run's mean after its first fifth."""
    values = runs[name].isel(generation=slice(runs.sizes["generation"] // 5, None)).mean("generation")
    return (values.isel(strategy=0) if name == "shares" else values).values


def assert_agree(ours, theirs):
    """Within 4.5 standard errors, in each column."""
    error = np.sqrt(np.var(ours, axis=0) / len(ours) + np.var(theirs, axis=0) / len(theirs))
    assert (abs(np.mean(ours, axis=0) - np.mean(theirs, axis=0)) <= 4.5 * error).all()


def test_without_selection_the_mean_degree_is_exact():
    runs = abm.simulate_evolution(abm.Lattice(100), rule=abm.Newcomers(0.6, 0.85), selection=0, generations=8000, rng=1)
    # With the leaver kept out of the draw, so that a = 1, it would be 4.
    assert late(runs, "mean_degree").mean() == pytest.approx(0.6 * 0.99 / (1 - 0.85 * 0.99), abs=0.09)


def test_under_selection_it_gives_the_plain_loops_values():
    settings = {"game": abm.Game.donation(b=6, c=1), "fitness": "exponential", "selection": 0.02, "mutation": 0.01}
    runs = abm.simulate_evolution(
        nx.circulant_graph(50, [1, 2]), rule=abm.Newcomers(0.6, 0.75), generations=20_000, rng=1, **settings
    )
    assert late(runs).mean() == pytest.approx(0.947, abs=0.01)
    assert late(runs, "mean_degree").mean() == pytest.approx(10.28, abs=0.15)


class Reference:
    def __init__(self, seed, matrix, weigh, averaged=False):
        self.graph, self.random, self.matrix = RING.copy(), random.Random(seed), matrix
        self.plays, self.weigh, self.averaged = {node: node % len(matrix) for node in RING}, weigh, averaged

    def payoff(self, node):
        total = sum(self.matrix[self.plays[node]][self.plays[other]] for other in self.graph[node])
        return total / max(1, self.graph.degree[node]) if self.averaged else total

    def by_fitness(self, nodes):
        fitness = [max(0, self.weigh(self.payoff(node))) for node in nodes]
        return self.random.choices(list(nodes), fitness if any(fitness) else None)[0]

    def newcomer(self, p, q):
        model, leaver = self.by_fitness(self.graph), self.random.randrange(12)
        partners = [node for node in self.graph[model] if self.random.random() < q]
        partners += [model] * (self.random.random() < p)
        self.plays[leaver] = self.plays[model]
        self.graph.remove_edges_from(list(self.graph.edges(leaver)))
        self.graph.add_edges_from((leaver, node) for node in partners if node != leaver)

    def switching(self, rate, rule):
        node = self.random.randrange(12)
        other = self.random.choice(list(self.graph[node]))
        if self.random.random() < rate:
            row, chosen = self.matrix[self.plays[node]], self.random.choice(list(self.graph[other]))
            if row[self.plays[other]] < max(row) and chosen != node and chosen not in self.graph[node]:
                self.graph.remove_edge(node, other)
                self.graph.add_edge(node, chosen)
        elif rule == "birth_death":
            parent = self.by_fitness(self.graph)
            self.plays[self.random.choice(list(self.graph[parent]))] = self.plays[parent]
        elif rule == "death_birth":
            self.plays[node] = self.plays[self.by_fitness(self.graph[node])]
        elif self.random.random() < 1 / (1 + math.exp(0.5 * (self.payoff(node) - self.payoff(other)))):
            self.plays[node] = self.plays[other]

    def after(self, updates, update, *arguments):
        for _ in range(updates):
            update(self, *arguments)
        graph, plays = self.graph, self.plays
        return [
            sum(strategy == 0 for strategy in plays.values()) / 12,
            graph.number_of_edges() / 6,
            max(map(len, nx.connected_components(graph))),
            sum(plays[a] != plays[b] for a, b in graph.edges),
            sum(map(self.payoff, graph)) / 12,
        ]


def ends(matrix, generations, **settings):
    game = abm.MatrixGame(matrix)
    placed = {name: list(range(first, 12, len(matrix))) for first, name in enumerate(game.strategies)}
    runs = abm.simulate_evolution(RING, game=game, placed=placed, generations=generations, runs=800, rng=1, **settings)
    last = runs.isel(generation=-1, strategy=0)
    names = "shares", "mean_degree", "largest_component", "mixed_links", "mean_payoff"
    return np.column_stack([last[name] for name in names])


def prefers_two(payoff, selection):
    return 1 / (0.1 + selection * abs(payoff - 2))


@pytest.mark.parametrize(
    ("fitness", "selection", "payoff", "weigh"),
    [
        ("exponential", 0.5, "accumulated", lambda payoff: math.exp(0.5 * payoff)),
        ("linear", 0.9, "averaged", lambda payoff: 0.1 + 0.9 * payoff),
        (prefers_two, 1, "accumulated", lambda payoff: prefers_two(payoff, 1)),
    ],
)
def test_newcomers_agree_with_networkx(fitness, selection, payoff, weigh):
    ours = ends(THREE, 2, rule=abm.Newcomers(0.7, 0.8), fitness=fitness, selection=selection, payoff=payoff)
    references = (Reference(seed, THREE, weigh, payoff == "averaged") for seed in range(500))
    assert_agree(ours, [each.after(24, Reference.newcomer, 0.7, 0.8) for each in references])


@pytest.mark.parametrize("rule", ["fermi", "death_birth", "birth_death"])
def test_partner_switching_agrees_with_networkx(rule):
    matrix = THREE if rule == "death_birth" else [[1, -0.5], [1.5, 0]]
    settings = {"rule": rule, "selection": 0.5, "fitness": "exponential"}
    ours = ends(matrix, 6, rewiring=abm.PartnerSwitching(0.8), **settings)
    references = (Reference(seed, matrix, lambda payoff: math.exp(0.5 * payoff)) for seed in range(500))
    theirs = [each.after(72, Reference.switching, 0.8, rule) for each in references]
    assert_agree(ours, theirs)
    assert set(ours[:, 1]) == {4}
    assert set(ours[:, 2]) == {12}
    with pytest.raises(AssertionError):
        assert_agree(ends(matrix, 6, rewiring=abm.PartnerSwitching(0.4), **settings), theirs)


def test_faster_switching_favours_cooperation():
    def cooperation(rate):
        settings = {"game": abm.Game(1, -0.3, 1.3, 0), "rule": "fermi", "selection": 0.5, "rng": 1}
        rewiring, network = abm.PartnerSwitching(rate), abm.RandomNetwork(200, mean_degree=10)
        runs = abm.simulate_evolution(network, rewiring=rewiring, generations=1000, runs=24, **settings)
        return float(runs["shares"].sel(strategy="C", generation=1000).mean())

    assert cooperation(0) < 0.1
    assert cooperation(0.95) > 0.8


def test_selection_too_strong_for_a_float_still_picks_the_fittest():
    settings = {"fitness": "exponential", "selection": 1000, "shares": {"C": 1, "D": 0}, "placed": {"D": [0]}}
    model = abm.EvolutionModel(nx.star_graph(200), rule=abm.Newcomers(1, 0), rng=1, **settings)
    model.advance(3)
    assert model.shares["D"] * 201 == pytest.approx(4, abs=1)


def test_conditions_may_worsen_by_generation():
    rule = abm.Newcomers(p=0.6, q=lambda generation: 0.5 if generation < 500 else 0.8)
    runs = abm.simulate_evolution(abm.Lattice(100), rule=rule, selection=0, generations=1000, rng=1)
    for rows, q in ((slice(50, 500), 0.5), (slice(550, 1000), 0.8)):
        assert runs["mean_degree"][:, rows].mean() == pytest.approx(0.594 / (1 - 0.99 * q), rel=0.1)
