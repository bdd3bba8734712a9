"""The search for a plan: learn the candidates' effects on plans that might be best, then race the best of those."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from tipwatch.abm.risk.invasion import Invasion
from tipwatch.abm.risk.prevention.actions import Action
from tipwatch.abm.risk.prevention.effects import Effects, Steps
from tipwatch.abm.risk.prevention.traits import Shortlist
from tipwatch.abm.risk.process import AVERTED, batches, play_past
from tipwatch.core.seeds import seed_from

ROUNDS, PLANS_A_ROUND, FINALISTS = 7, 64, 16
# Shares of the work.
PILOT, LEARNING, RACE = 0.04, 0.72, 0.24
# The search follows an event that is at least this common among the pilot's runs.
FEWEST_EVENTS = 30


def every_plan(action: Action, budget: int) -> list[Steps]:
    """All plans within the budget, shortest first."""
    sizes = range(min(budget, len(action.candidates)) + 1)
    plans = (plan for size in sizes for plan in itertools.combinations(range(len(action.candidates)), size))
    return [plan for plan in plans if not plan or len(action.choose(np.array(plan), budget)) == len(plan)]


def count_plans(action: Action, budget: int) -> int:
    """At least the length of `every_plan`, or a number too large to try."""
    return sum(math.comb(len(action.candidates), size) for size in range(min(budget, 20) + 1))


class Search:
    """One search. `advance` is told of each share of the work as it is done."""

    def __init__(
        self,
        action: Action,
        known: Shortlist,
        *,
        budget: int,
        rng: np.random.Generator,
        advance: Callable[[float], None],
    ) -> None:
        self.action, self.known, self.budget, self.rng, self.advance = action, known, budget, rng, advance
        self.effects = Effects(known.traits, action.candidates[known.candidates], known.expected)
        self._level = self._cost = 0.0

    def best_plan(self, rivals: list[Steps], work: float) -> Steps:
        """The plan that seems best after this many updates, with its strongest steps first."""
        self._level, self._cost = _telling_level(
            [self.action.carry_out(plan) for plan in rivals], PILOT * work, self.rng
        )
        self.advance(PILOT)
        listed, traits = self.known.candidates, self.known.traits
        shuffled = self.rng.permutation(len(listed))
        plans = [(), *(tuple(np.searchsorted(listed, plan).tolist()) for plan in rivals if np.isin(plan, listed).all())]
        for trait in (*traits.T, *-traits.T):
            plans += (
                [self._choose(shuffled[np.argsort(trait[shuffled], kind="stable")])] if np.ptp(trait) > 1e-9 else []
            )
        plans += [self._choose(self.rng.permutation(len(listed))) for _ in range(PLANS_A_ROUND // 2)]
        for _ in range(ROUNDS):
            self._try(plans, LEARNING / ROUNDS, work)
            plans = self._promising()

        plans = list(dict.fromkeys([tuple(sorted(plans[0])), *self._ranked()]))[:FINALISTS]
        for _ in range(heats := int(math.log2(FINALISTS))):
            self._try(plans, RACE / heats, work)
            plans = [plan for plan in self._ranked() if plan in plans][: math.ceil(len(plans) / 2)]
        return tuple(listed[sorted(plans[0], key=self.effects.mean().__getitem__)].tolist())

    def _ranked(self) -> list[Steps]:
        odds = self.effects.log_odds()
        return sorted(odds, key=odds.__getitem__)

    def _promising(self) -> list[Steps]:
        """The best plan for the expected effects and for draws of them, and variations on the best plans so far."""
        draws, leaders = self.effects.draw(PLANS_A_ROUND, self.rng), self._ranked()[:4]
        plans = [self._best_for(self.effects.mean())]
        for index, effects in enumerate(draws):
            if index % 3 == 0 and (leader := leaders[index % len(leaders)]):
                # Steps interact, which the sum of effects cannot see, so swaps are tried too.
                dropped, *kept = self.rng.permutation(leader)
                effects += self.rng.normal(0, 0.5 * effects.std(), len(effects))
                effects[kept], effects[dropped] = -np.inf, np.inf
                plans.append(self._choose(np.argsort(effects)[:-1]))
            else:
                plans.append(self._best_for(effects))
        return plans

    def _best_for(self, effects: np.ndarray) -> Steps:
        order = np.argsort(effects)
        return self._choose(order[: max(1, int((effects < 0).sum()))])

    def _choose(self, order: np.ndarray) -> Steps:
        listed = self.known.candidates
        return tuple(np.searchsorted(listed, self.action.choose(listed[order], self.budget)).tolist())

    def _try(self, plans: list[Steps], share: float, work: float) -> None:
        goal = self.action.invasion.goal
        runs, before = max(2, int(share * work / self._cost / len(plans))), goal.spent
        for plan in plans:
            invasion, events = self.action.carry_out(tuple(self.known.candidates[list(plan)].tolist())), 0
            for size in batches(runs, invasion.capacity):
                played = play_past(
                    invasion, invasion.start(size, seed_from(self.rng)), self._level, seed_from(self.rng)
                )
                events += int((played.scores != AVERTED).sum())
            self.effects.observe(plan, events=events, runs=runs)
            self.advance(share / len(plans))
        self._cost = (goal.spent - before) / runs / len(plans)
        self.effects.fit()


def _telling_level(invasions: list[Invasion], work: float, rng: np.random.Generator) -> tuple[float, float]:
    """A number of defectors whose passing stands for a collapse in the search, and the work of a run that far.

    Most of a collapse's steps come after it has become all but certain, and a rare one is seldom seen at all. So this
    is the first level from which few runs come back, or the last that enough reach under every one of these plans.
    """
    first = invasions[0]
    begin, goal = round(float(first.start_shares().sum())), first.goal
    levels = np.unique(np.geomspace(max(begin, 1), first.setting.n, 16).round())
    passed, costs, runs = np.zeros((len(invasions), len(levels))), np.zeros(len(levels)), 0
    while costs.sum() < work:
        size = min(first.capacity, max(8, min(runs, int(runs * (work / (costs.sum() + 1) - 1)))))
        for row, invasion in enumerate(invasions):
            played = invasion.start(size, seed_from(rng))
            for column, level in enumerate(levels.tolist()):
                before = goal.spent
                played = play_past(invasion, played, level, seed_from(rng))
                passed[row, column] += (played.scores != AVERTED).sum()
                costs[column] += goal.spent - before
        runs += size
    total, lost = passed.sum(axis=0), passed[:, -1].sum()
    decisive = total - lost <= 0.1 * min(lost, runs * len(invasions) - lost)
    common = passed.min(axis=0) >= min(FEWEST_EVENTS, runs / 10)
    chosen = min(int(decisive.argmax()), max(0, int(common.sum()) - 1))
    return float(levels[chosen]), float(costs[: chosen + 1].sum()) / runs / len(invasions) + first.setting.n
