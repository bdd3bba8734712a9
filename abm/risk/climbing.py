"""Copies of a model as a process that can be played to a precision, and split along one of its reporters."""

import functools
import math
from typing import NamedTuple

import mesa
import numpy as np

from tipwatch.abm.mesa_models.continuing import Copies, Outcome
from tipwatch.abm.mesa_models.copying import Original
from tipwatch.abm.mesa_models.playing import Condition, Ending
from tipwatch.abm.mesa_models.reporters import collector_of, is_number, report
from tipwatch.abm.risk.process import AVERTED, HAPPENED, Goal, Played
from tipwatch.abm.risk.splitting import LAST_LEVEL
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.processes import in_processes

SCOUTS, MOST_SCOUTING_ROUNDS, MOST_FAILED_ROUNDS = 24, 500, 10


class State(NamedTuple):
    """A copy where it paused, and its steps since the live model."""

    original: Original[mesa.Model]
    steps: int


class Climb:
    """A `Process` whose score is a reporter, signed so that it rises towards collapse. Without one, the score is 0."""

    capacity = 400

    def __init__(
        self, copies: Copies, reporter: Condition | None, goal: Goal, *, has_horizon: bool, workers: int | None
    ) -> None:
        self._copies, self._reporter, self._goal, self._workers = copies, reporter, goal, workers
        self._scores = dict.fromkeys(Ending, AVERTED) | {Ending.COLLAPSED: HAPPENED}
        self._scores[Ending.REACHED_HORIZON] = AVERTED if has_horizon else math.nan
        self._sign, self._at_collapse, self._varies = -1.0, math.nan, False
        with copies.of(copies.original, copies.seed) as model:
            self._at_start = self._read(model)

    def start(self, count: int, seed: int) -> Played:
        states = np.empty(count, object)
        states.fill(State(self._copies.original, 0))
        return Played(states, np.full(count, self._sign * self._at_start), np.zeros(count, int))

    def advance(self, states: np.ndarray, level: float, seed: int) -> Played:
        played = Played(np.empty(len(states), object), np.empty(len(states)), np.empty(len(states), int))
        if level < LAST_LEVEL:
            # The states that this makes would cost more to bring back from another process than to play here.
            for row, state in enumerate(states):
                self._goal.check_time()
                played.states[row], played.scores[row], played.steps[row] = self._climb(state, level, seed + row)
            return played
        work, outcomes = functools.partial(_finish, self._copies, list(states), seed), set()
        for row, outcome in in_processes(work, len(states), workers=self._workers, check=self._copies.trial):
            self._goal.check_time()
            played.scores[row], played.steps[row] = self._scores[outcome.ending], outcome.steps
            outcomes.add(outcome)
        if not self._varies:
            self._copies.check_variety(outcomes)
            self._varies = True
        return played

    def find_direction(self, rng: np.random.Generator) -> None:
        """Push the reporter down and up in turn until a copy collapses, and see which way it had moved.

        The direction decides only how soon splitting gets there: the estimate is unbiased either way.
        """
        first = State(self._copies.original, 0)
        fronts, failures = {sign: (first, sign * self._at_start) for sign in (-1.0, 1.0)}, {-1.0: 0, 1.0: 0}
        for _ in range(MOST_SCOUTING_ROUNDS):
            for sign in [sign for sign in fronts if failures[sign] < MOST_FAILED_ROUNDS]:
                self._goal.check_time()
                self._sign = sign
                scouts = [self._climb(*fronts[sign], seed) for seed in rng.integers(2**63, size=SCOUTS).tolist()]
                if not math.isnan(self._at_collapse):
                    self._sign = 1.0 if self._at_collapse > self._at_start else -1.0
                    return
                ahead = [(score, -steps, row) for row, (state, score, steps) in enumerate(scouts) if state]
                failures[sign] = 0 if ahead else failures[sign] + 1
                if ahead:
                    state, score, _ = scouts[max(ahead)[2]]
                    fronts[sign] = state or first, score
        self._sign = -1.0

    def _climb(self, state: State, level: float, seed: int) -> tuple[State | None, float, int]:
        with self._copies.of(state.original, seed) as model:
            for step in range(1, self._copies.steps - state.steps + 1):
                model.step()
                if (ending := self._copies.conditions.ending(model)) is not None:
                    if ending == Ending.COLLAPSED:
                        self._at_collapse = self._read(model)
                    return None, self._scores[ending], step
                if (score := self._sign * self._read(model)) > level:
                    return State(Original(model), state.steps + step), score, step
        return None, self._scores[Ending.REACHED_HORIZON], self._copies.steps - state.steps

    def _read(self, model: mesa.Model) -> float:
        reporter = self._reporter
        if reporter is None:
            return 0.0
        if isinstance(reporter, str):
            known = collector_of(model).model_reporters
            value = report(model, known[checks.choice("reporter", reporter, known)])
        else:
            value = reporter(model)
        if value is None or not is_number(value) or math.isnan(value):
            raise InputError(f"The reporter gave {value!r}; name one that is always a number.")
        # An infinite score would count as an outcome.
        return min(max(float(value), -1e300), 1e300)


def _finish(copies: Copies, states: list[State], seed: int, row: int) -> Outcome:
    return copies.play_from(states[row].original, steps=copies.steps - states[row].steps, seed=seed + row)
