"""The chance that a game tips down from its present state, at compiled speed."""

import numpy as np

from tipwatch.abm.base import RiskQuestion
from tipwatch.abm.networks import Adjacency
from tipwatch.abm.public_goods.kernel import NOT_YET, TIPPED_DOWN, TURNED, Population, Rule, play
from tipwatch.core import intervals
from tipwatch.core.seeds import child_seed
from tipwatch.core.threads import in_chunks

CONTINUATION_STREAM = 301
ROUNDS_AT_ONCE = 256


def tipping_risk(now: Population, rule: Rule, graph: Adjacency, last: int, question: RiskQuestion) -> intervals.Chance:
    """Play on from the round after `last`, many times."""
    total, seed = question.continuations, child_seed(question.seed, CONTINUATION_STREAM)
    if rule.starts_low or now.events[TURNED] != NOT_YET or not rule.learning_rate:
        return intervals.Chance(0.0, 0.0, 0.0, method="exact")
    tipping, no_halves = np.empty(total, np.int64), np.empty((0, len(now.probability)))

    def work(first: int, stop: int, halt: np.ndarray) -> None:
        for run in range(first, stop):
            population = Population(*(array.copy() for array in now))
            for played in range(0, question.max_steps, ROUNDS_AT_ONCE):
                shares = np.empty((1, min(ROUNDS_AT_ONCE, question.max_steps - played)))
                play(population, rule, graph, no_halves, seed, run, last + 1 + played, shares, halt)
                if population.events[TIPPED_DOWN] != NOT_YET or halt[0]:
                    break
            tipping[run] = population.events[TIPPED_DOWN]

    in_chunks(work, total, workers=question.workers, progress=question.progress, description="Continuing the game")
    times = tipping[tipping != NOT_YET] - last
    unfinished = 0 if question.horizon else total - len(times)
    time = intervals.mean_duration(times) if len(times) else None
    return intervals.counted(len(times), total, unfinished=unfinished, time=time)
