"""The search for a plan: learn the candidates' effects on plans that might be best, then race the best of those."""

import itertools
import math
from collections import Counter
from collections.abc import Callable

import numpy as np

from tipwatch.abm.risk.invasion import Invasion
from tipwatch.abm.risk.prevention.actions import Action
from tipwatch.abm.risk.prevention.effects import Effects, Steps
from tipwatch.abm.risk.prevention.measuring import measure
from tipwatch.abm.risk.prevention.plan import is_lower
from tipwatch.abm.risk.prevention.traits import Shortlist
from tipwatch.abm.risk.process import AVERTED, batches, play_past
from tipwatch.core.intervals import Chance
from tipwatch.core.seeds import seed_from

ROUNDS, PLANS_A_ROUND, FINALISTS = 7, 64, 16
# Shares of the work.
PILOT, LEARNING, RACE, FINAL = 0.04, 0.68, 0.18, 0.1
# The search follows an event that is at least this common among the pilot's runs.
FEWEST_EVENTS = 15
# Up to this many nodes, stopping runs early saves too little to be worth its bias.
SMALL = 30


def every_plan(action: Action, budget: int) -> list[Steps]:
    """All plans within the budget, shortest first."""
    sizes = range(min(budget, len(action.candidates)) + 1)
    plans = (plan for size in sizes for plan in itertools.combinations(range(len(action.candidates)), size))
    return [plan for plan in plans if not plan or len(action.choose(np.array(plan), budget)) == len(plan)]


def count_plans(action: Action, budget: int) -> int:
    """At least the length of `every_plan`, or a number too large to try."""
    return sum(math.comb(len(action.candidates), size) for size in range(min(budget, 20) + 1))


class Search:
    """One search, of about `work` updates. `advance` is told of each share of the work as it is done."""

    def __init__(
        self,
        action: Action,
        known: Shortlist,
        *,
        budget: int,
        work: float,
        rng: np.random.Generator,
        advance: Callable[[float], None],
    ) -> None:
        self.action, self.known, self.budget, self.rng, self.advance = action, known, budget, rng, advance
        self.effects = Effects(known.traits, action.candidates[known.candidates], known.expected)
        self.work, self._level, self._cost = work, 0.0, 0.0

    def best_plan(self, rivals: list[Steps]) -> Steps:
        """The plan that seems best, with its strongest steps first. It may be one of the rivals."""
        invasions, listed = [self.action.carry_out(plan) for plan in rivals], self.known.candidates
        self._level, self._cost, is_decisive = _telling_level(invasions, PILOT * self.work, self.rng)
        self.advance(PILOT)
        known = [
            tuple(sorted(np.searchsorted(listed, plan).tolist())) for plan in rivals if np.isin(plan, listed).all()
        ]
        plans = [(), *known, *self._extremes()]
        plans += [self._choose(self.rng.permutation(len(listed))) for _ in range(PLANS_A_ROUND // 2)]
        for _ in range(ROUNDS):
            self._try(plans, LEARNING / ROUNDS)
            plans = self._promising()

        plans = list(dict.fromkeys([tuple(sorted(plans[0])), *self._ranked()]))[:FINALISTS]
        if is_decisive and self.action.source.n > SMALL:
            for _ in range(heats := int(math.log2(FINALISTS))):
                self._try(plans, RACE / heats)
                plans = [plan for plan in self._ranked() if plan in plans][: math.ceil(len(plans) / 2)]
            # Passing the level only stands for a collapse, so whole runs may overrule the result.
            risks = self._measure([plans[0], *known], FINAL)
            rival = min(risks, key=lambda plan: risks[plan].high)
            best = rival if is_lower(risks[rival], risks[plans[0]], margin=0.7) else plans[0]
        else:
            best = self._race_whole_runs([*plans[: FINALISTS // 2], *known], RACE + FINAL)
        return tuple(listed[sorted(best, key=self.effects.mean().__getitem__)].tolist())

    def _extremes(self) -> list[Steps]:
        """The plans that go by one trait, either way."""
        shuffled = self.rng.permutation(len(self.known.candidates))
        traits = [trait[shuffled] for trait in self.known.traits.T if np.ptp(trait) > 1e-9]
        return [self._choose(shuffled[np.argsort(sign * trait, kind="stable")]) for trait in traits for sign in (1, -1)]

    def _race_whole_runs(self, plans: list[Steps], share: float) -> Steps:
        """Halve the field by the risk itself. Of plans that tie, as when no collapse is seen, the earlier stays."""
        totals = dict.fromkeys(plans, 0.0)
        for _ in range(heats := math.ceil(math.log2(len(totals)))):
            weight = 1 / len(totals)
            for plan, risk in self._measure(list(totals), share / heats).items():
                totals[plan] += weight * risk.value
            ahead = sorted(totals, key=totals.__getitem__)[: math.ceil(len(totals) / 2)]
            totals = {plan: totals[plan] for plan in ahead}
        return next(iter(totals))

    def _measure(self, plans: list[Steps], share: float) -> dict[Steps, Chance]:
        risks, plans = {}, list(dict.fromkeys(plans))
        for plan in plans:
            risks[plan] = measure(self._carry_out(plan), work=share * self.work / len(plans), seed=seed_from(self.rng))
            self.advance(share / len(plans))
        return risks

    def _carry_out(self, plan: Steps) -> Invasion:
        return self.action.carry_out(tuple(self.known.candidates[list(plan)].tolist()))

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

    def _try(self, plans: list[Steps], share: float) -> None:
        goal = self.action.invasion.goal
        runs, before = max(2, int(share * self.work / self._cost / len(plans))), goal.spent
        for plan, times in Counter(tuple(sorted(plan)) for plan in plans).items():
            invasion, events = self._carry_out(plan), 0
            for size in batches(times * runs, invasion.capacity):
                played = play_past(
                    invasion, invasion.start(size, seed_from(self.rng)), self._level, seed_from(self.rng)
                )
                events += int((played.scores != AVERTED).sum())
            self.effects.observe(plan, events=events, runs=times * runs)
            self.advance(times * share / len(plans))
        self._cost = (goal.spent - before) / runs / len(plans)
        self.effects.fit()


def _telling_level(invasions: list[Invasion], work: float, rng: np.random.Generator) -> tuple[float, float, bool]:
    """A number of defectors whose passing stands for a collapse in the search, a run's work, and which kind it is.

    Most of a collapse's steps come after it has become all but certain, and a rare one is seldom seen at all. So this
    is the first level from which few runs come back, which is decisive, or else the last that enough reach under every
    one of these plans.
    """
    first = invasions[0]
    begin, goal = round(float(first.start_shares().sum())), first.goal
    levels = np.unique(np.geomspace(max(begin, 1), first.setting.n, 16).round())
    passed, costs, runs = np.zeros((len(invasions), len(levels))), np.zeros(len(levels)), 0
    while costs.sum() + runs < work:
        size = min(first.capacity, max(8, min(8 * runs, int(runs * (work / (costs.sum() + 1) - 1)))))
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
    decisive[:-1] &= first.setting.n > SMALL
    common = passed.min(axis=0) >= min(FEWEST_EVENTS, runs / 10)
    chosen = min(int(decisive.argmax()), max(0, int(common.sum()) - 1))
    cost = float(costs[: chosen + 1].sum()) / runs / len(invasions) + first.setting.n
    return float(levels[chosen]), cost, bool(decisive[chosen] and common[chosen])
