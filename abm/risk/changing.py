"""The risk of collapse on a network that changes, from copies of the run alone and not of its Mesa model."""

import copy
import math

import numpy as np

from tipwatch.abm.base import RiskQuestion
from tipwatch.abm.evolution.run import Run
from tipwatch.abm.risk.precision import to_precision
from tipwatch.abm.risk.process import AVERTED, HAPPENED, Goal, Played, batches
from tipwatch.core import intervals
from tipwatch.core.intervals import Chance
from tipwatch.core.progress import progress_bar
from tipwatch.core.seeds import child_seed
from tipwatch.core.threads import in_chunks

# The links and nodes of all the copies that are held at once.
MOST_HELD = 5_000_000
BATCH = 100


def risk_of(run: Run, question: RiskQuestion) -> Chance:
    """As `collapse_risk`, which looks for a collapse once a generation."""
    goal = Goal(question.precision or 0.5, question.time_limit if question.precision else None)
    copies = _Copies(run, question, goal)
    if math.isinf(now := copies.score(run)):
        return Chance(*[float(now == HAPPENED)] * 3, method="exact")
    if question.precision:
        return to_precision(copies, goal, seed=question.seed, progress=question.progress)
    ends = []
    with progress_bar("Continuing", question.continuations, show=question.progress) as advance:
        for batch, size in enumerate(batches(question.continuations, min(BATCH, copies.capacity))):
            ends.append(copies.advance(copies.start(size, 0).states, math.inf, child_seed(question.seed, batch))[1:])
            advance(size)
    scores, steps = np.concatenate(ends, axis=1)
    times = steps[scores == HAPPENED]
    time = intervals.mean_duration(times) if len(times) else None
    return intervals.counted(len(times), len(scores), unfinished=int(np.isnan(scores).sum()), time=time)


class _Copies:
    """A Process, whose score is the number of nodes that do not cooperate."""

    def __init__(self, run: Run, question: RiskQuestion, goal: Goal) -> None:
        self.run, self.question, self.goal, self.setting = run, question, goal, run.setting
        self.last_update = run.updates + question.max_steps * self.setting.n
        self.capacity = max(BATCH // 10, int(MOST_HELD / self.setting.n / (10 + run.measures()["mean_degree"])))
        self.can_settle = self.setting.dynamics.rule.copies and not self.setting.dynamics.mutates

    def score(self, run: Run) -> float:
        cooperators, n = run.counts[self.setting.cooperation], self.setting.n
        if cooperators <= self.setting.committed_cooperators:
            return HAPPENED
        if cooperators == n and self.can_settle:
            return AVERTED
        if run.updates >= self.last_update:
            return math.nan if self.question.horizon is None else AVERTED
        return float(n - cooperators)

    def start(self, count: int, seed: int) -> Played:
        return Played(np.full(count, self.run, object), np.full(count, self.score(self.run)), np.zeros(count))

    def advance(self, states: np.ndarray, level: float, seed: int) -> Played:
        played = Played(states.copy(), np.empty(len(states)), np.zeros(len(states)))

        def work(first: int, stop: int, halt: np.ndarray) -> None:
            for index in range(first, stop):
                run = played.states[index] = copy.copy(states[index])
                run.reseed(child_seed(seed, index))
                while math.isfinite(score := self.score(run)) and score <= level and not halt[0]:
                    self.goal.check_time()
                    run.advance(run.updates + self.setting.n)
                played.scores[index] = score
                played.steps[index] = (run.updates - states[index].updates) // self.setting.n

        in_chunks(work, len(states), workers=self.question.workers, progress=False, description="")
        return played
