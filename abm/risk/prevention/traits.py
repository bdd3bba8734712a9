"""What is known of each candidate before any run: where it lies in the graph, and what theory expects of it."""

from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy import sparse

from tipwatch.abm.evolution.rules import RULES
from tipwatch.abm.risk.prevention.actions import Action, CutLinks
from tipwatch.abm.theory.link_effects import link_effects
from tipwatch.abm.theory.neutral import reproductive_values

# Beyond these sizes, betweenness is sampled and the theory is left out.
MOST_SOURCES, MOST_NODES_FOR_THEORY = 1000, 600
MOST_CANDIDATES = 6000


class Shortlist(NamedTuple):
    """The candidates that the search considers."""

    candidates: np.ndarray  # positions among the action's
    traits: np.ndarray  # (candidate, trait)
    expected: np.ndarray  # the effect on the risk's log odds in theory
    rules_of_thumb: dict[str, np.ndarray]  # orders of all the action's candidates


def shortlist(action: Action, rng: np.random.Generator) -> Shortlist:
    """All candidates, or of very many those that are extreme in some way and a sample of the rest."""
    source, ends = action.source, action.candidates
    matrix = source.matrix()
    node_betweenness, betweenness = _betweenness(action, matrix)
    degree = (matrix.sum(axis=0) + matrix.sum(axis=1))[ends].sum(axis=1)
    shuffled = rng.permutation(len(ends))
    scores = {"degree": degree, "betweenness": betweenness, "random": np.zeros(len(ends))}
    orders = {name: shuffled[np.argsort(-score[shuffled], kind="stable")] for name, score in scores.items()}
    theory, expected = _theory(action, matrix)
    nodes = _node_traits(action, matrix, node_betweenness)

    kept = np.arange(len(ends))
    if len(ends) > MOST_CANDIDATES:
        lists = [*orders.values(), orders["degree"][::-1]]
        for score in (*theory, _common_neighbours(matrix, ends), -nodes[ends, -1].sum(axis=1)):
            lists.append(shuffled[np.argsort(score[shuffled], kind="stable")])
        kept = np.unique([order[: MOST_CANDIDATES // len(lists)] for order in lists])
    traits = [nodes[ends[kept]].sum(axis=1), *(effect[kept] for effect in theory)]
    traits += [degree[kept], np.log1p(betweenness[kept])]
    if ends.shape[1] == 2:
        near, far = nodes[ends[kept].T]
        common = _common_neighbours(matrix, ends[kept])
        overlap = common / np.exp(np.minimum(near[:, 0], far[:, 0]))
        traits += [near[:, 0] * far[:, 0], near[:, -1] * far[:, -1], common, overlap, np.abs(action.change[kept])]
        traits += [near - far] if source.directed else []
    return Shortlist(kept, np.column_stack(traits), expected[kept], orders)


def _node_traits(action: Action, matrix: sparse.csr_array, betweenness: np.ndarray) -> np.ndarray:
    """(node, trait). The first is the degree's logarithm, and the last how near the defectors are."""
    source, linked = action.source, (matrix + matrix.T).sign()
    degree = linked.sum(axis=1)
    walk, size = sparse.diags_array(1 / degree) @ linked, np.log(degree)
    clustering = (linked @ linked * linked).sum(axis=1) / np.maximum(degree * (degree - 1), 1)
    traits = [size, (size - size.mean()) ** 2, walk @ size, clustering, np.log1p(betweenness)]
    traits += [
        np.log1p(matrix.sum(axis=axis) / matrix.data.mean()) for axis in range(source.weighted + source.directed)
    ]
    values = reproductive_values(source, action.invasion.setting.dynamics)
    values = degree / degree.sum() if values is None else values
    defects = action.invasion.start_shares()
    nearness = defects + walk @ (defects + walk @ defects)
    return np.column_stack([*traits, values, values * nearness, defects, walk @ defects, nearness])


def _common_neighbours(matrix: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    linked = (matrix + matrix.T).sign()
    return (linked @ linked).toarray()[pairs[:, 0], pairs[:, -1]]


def _betweenness(action: Action, matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """That of the nodes and of the candidates, along paths of the fewest links. A new link has the sum of its ends'."""
    source = action.source
    graph = nx.from_scipy_sparse_array(matrix, create_using=nx.DiGraph if source.directed else nx.Graph)
    sampling = {"k": MOST_SOURCES // 4, "seed": 0} if source.n > MOST_SOURCES else {}
    by_link = nx.edge_betweenness_centrality(graph, normalized=False, **sampling)
    links, paths = np.array(list(by_link)), np.array(list(by_link.values()))
    # A path uses two links at each node that it passes, and one at each end.
    by_node = np.bincount(links.ravel(), np.repeat(paths, 2), source.n) - (source.n - 1) * (1 + source.directed)
    by_node = np.maximum(by_node / 2, 0).round(6)
    if isinstance(action, CutLinks):
        return by_node, np.array([by_link.get((a, b)) or by_link[b, a] for a, b in action.candidates.tolist()])
    return by_node, by_node[action.candidates].sum(axis=1)


def _theory(action: Action, matrix: sparse.csr_array) -> tuple[list[np.ndarray], np.ndarray]:
    """Each link's effect at weak selection if nodes compete at two links and at one, and how much of it to expect."""
    invasion, ends = action.invasion, action.candidates
    dynamics = invasion.setting.dynamics
    payoffs = getattr(dynamics.game, "matrix", None)
    applies = ends.shape[1] == 2 and not action.source.directed and action.source.n <= MOST_NODES_FOR_THEORY
    if not applies or payoffs is None or not invasion.is_plain:
        return [], np.zeros(len(ends))
    # At weak selection, a game is ranked as the donation game with the same R − P and T − S.
    (reward, sucker), (temptation, punishment) = payoffs[np.ix_(*[[invasion.resident, invasion.invader]] * 2)]
    benefit, cost = (temptation - sucker + sign * (reward - punishment) for sign in (1, -1))
    weights, change = matrix.toarray(), np.zeros(matrix.shape)
    change[*ends.T] = action.change
    averaged = dynamics.payoff == "averaged"
    game = {"benefit": benefit / 2, "cost": cost / 2, "averaged": averaged}
    effects = [effect[*ends.T] for effect in link_effects(weights, change + change.T, **game)]
    # The theory says little once payoffs are a fair part of fitness.
    strength = dynamics.selection * (abs(benefit) + abs(cost)) / 2 * (1 if averaged else weights.sum(axis=1).mean())
    trust = np.exp(-3 * strength) * (dynamics.rule is RULES["death_birth"])
    return effects, trust * dynamics.selection * effects[0] / 2
