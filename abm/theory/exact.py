"""The invasion's Markov chain on all 2^N states."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tipwatch.abm.evolution.dynamics import DEFAULT_GAME, Dynamics, Fitness
from tipwatch.abm.evolution.game import Game, Schedule
from tipwatch.abm.evolution.runner import opening
from tipwatch.abm.evolution.tabulated.tables import earnings
from tipwatch.abm.networks import Adjacency, Network, one_graph
from tipwatch.core.compiling import compiled
from tipwatch.core.errors import InputError

MOST_NODES = 18
# Counted in states times nodes: the passes in one compiled call, so that Ctrl-C is heard, and in all.
WORK_A_CALL, MOST_WORK = 2**23, 2**35


@dataclass(frozen=True)
class ExactInvasion:
    """The chance of collapse, and the mean steps until freezing: over all runs, and over those of each outcome."""

    collapse_probability: float
    mean_steps: float
    collapse_time: float
    recovery_time: float


def exact_invasion(
    graph: Network,
    *,
    game: Game = DEFAULT_GAME,
    selection: float = 0.1,
    defector_fraction: float | None = None,
    defectors: Iterable[Hashable] | None = None,
    rule: str = "death_birth",
    payoff: str = "accumulated",
    fitness: Fitness = "linear",
) -> ExactInvasion:
    """What `simulate_invasions` estimates, solved to about ten digits for a graph of at most 18 nodes."""
    if isinstance(game, Schedule) or isinstance(selection, Schedule):
        raise InputError("The exact chain needs a constant game and selection; simulate a schedule instead.")
    dynamics = Dynamics(game=game, selection=selection, rule=rule, payoff=payoff, fitness=fitness)
    source = one_graph(graph)
    if source.n > MOST_NODES:
        raise InputError(f"The graph has {source.n:,} nodes; the exact chain takes {MOST_NODES}, so simulate instead.")
    start = opening(source, defector_fraction, defectors)
    defects = (np.arange(2**source.n)[:, None] >> np.arange(source.n)) & 1
    switching = _switching_chances(source.adjacency(0, 0), defects, dynamics, game, selection)
    openings = defects.sum(axis=1) == start.drawn + len(start.nodes)
    openings &= defects[:, start.nodes].all(axis=1)
    collapse, recovery, *steps = _solve(switching)[openings].mean(axis=0).tolist()
    times = [total / chance if chance else np.nan for total, chance in zip(steps, (collapse, recovery), strict=True)]
    return ExactInvasion(collapse, sum(steps), *times)


def _switching_chances(
    graph: Adjacency, defects: np.ndarray, dynamics: Dynamics, game: Game, selection: float
) -> np.ndarray:
    """(state, node): the chance that the next step switches this node."""
    n, degree = defects.shape[1], np.diff(graph.starts)
    around = np.split(graph.neighbours, graph.starts[1:-1])
    defecting = np.stack([defects[:, others].sum(axis=1) for others in around], axis=1)
    payoffs, where = np.unique(earnings(dynamics, game, defects, degree, defecting), return_inverse=True)
    log_fitness = dynamics.weigh(payoffs, float(selection))[1][where.reshape(defects.shape)]
    parent = _shares(log_fitness)
    switching = np.empty(defects.shape)
    for node, others in enumerate(around):
        if dynamics.rule == "imitation":
            others = np.append(others, node)
        if dynamics.rule == "birth_death":
            copies = parent[:, others] / degree[others]
        elif dynamics.rule == "fermi":
            copies = expit(log_fitness[:, others] - log_fitness[:, [node]]) / degree[node] / n
        else:
            copies = _shares(log_fitness[:, others]) / n
        switching[:, node] = (copies * (defects[:, others] != defects[:, [node]])).sum(axis=1)
    return switching


def _shares(log_fitness: np.ndarray) -> np.ndarray:
    """Each row's fitness as shares of its total. A row of zeros is shared equally."""
    floored = np.maximum(log_fitness, np.finfo(float).min)
    relative = np.exp(floored - floored.max(axis=1, keepdims=True))
    return relative / relative.sum(axis=1, keepdims=True)


def _solve(switching: np.ndarray) -> np.ndarray:
    """By state: the chances of collapse and of recovery, and each times its mean steps.

    Factorising this matrix fills it in, so Gauss-Seidel passes are used. They only add positive terms, which keeps tiny
    chances accurate, and both chances rise from 0, so what their sum lacks of 1 bounds the error.
    """
    answers = np.zeros((len(switching), 4))
    answers[-1, 0] = answers[0, 1] = 1
    passes = min(200, max(1, WORK_A_CALL // switching.size))
    for _ in range(MOST_WORK // (passes * max(switching.size, 2**11))):
        before = answers.copy()
        _relax(switching, answers, passes)
        if np.allclose(answers, before, rtol=1e-13, atol=0):
            break
    if answers[:, :2].sum(axis=1).min() < 1 - 1e-9:
        raise InputError("The two strategies coexist too long for the exact chain to settle; lower selection.")
    return answers


@compiled
def _relax(switching: np.ndarray, answers: np.ndarray, passes: int) -> None:
    states, n = switching.shape
    for _ in range(passes):
        for visit in range(2 - states, states - 1):
            state = abs(visit) + (visit == 0)  # down through the states and up again
            leaving = collapse = recovery = collapse_steps = recovery_steps = 0.0
            for node in range(n):
                chance, after = switching[state, node], state ^ (1 << node)
                leaving += chance
                collapse += chance * answers[after, 0]
                recovery += chance * answers[after, 1]
                collapse_steps += chance * answers[after, 2]
                recovery_steps += chance * answers[after, 3]
            if leaving > 0:
                answers[state, 0], answers[state, 1] = collapse / leaving, recovery / leaving
                answers[state, 2] = (answers[state, 0] + collapse_steps) / leaving
                answers[state, 3] = (answers[state, 1] + recovery_steps) / leaving
