"""The estimators on a random walk, whose chances are known in closed form."""

import math

import numpy as np
import pytest

from tipwatch.abm.risk.precision import to_precision
from tipwatch.abm.risk.process import Goal, Played
from tipwatch.core.errors import InputError


class Walk:
    """From 1, up with chance `up` and else down, to 0 or `top`. It sticks at `trap`. Scores are no whole numbers."""

    capacity = 50_000

    def __init__(self, up, top, trap=-1):
        self.up, self.top, self.trap = up, top, trap
        odds = (1 - up) / up
        self.truth = (1 - odds) / (1 - odds**top)

    def start(self, count, seed):
        return Played(np.ones(count, int), np.full(count, 0.37), np.zeros(count, int))

    def advance(self, states, level, seed):
        rng, states, steps = np.random.default_rng(seed), states.copy(), np.zeros(len(states), int)
        rows = np.arange(len(states))
        while len(rows):
            states[rows] += np.where(rng.random(len(rows)) < self.up, 1, -1)
            steps[rows] += 1
            now = states[rows]
            rows = rows[(now > 0) & (now < self.top) & (now != self.trap) & (0.37 * now <= level)]
        ends = [states == self.top, states == 0, states == self.trap]
        return Played(states, np.select(ends, [np.inf, -np.inf, np.nan], 0.37 * states), steps)


@pytest.mark.parametrize(("walk", "method"), [(Walk(0.2, 8), "splitting"), (Walk(0.45, 4), "runs")])
def test_intervals_hold_the_truth(walk, method):
    found = [to_precision(walk, Goal(0.25, None), seed=seed) for seed in range(120)]
    assert {chance.method for chance in found} == {method}
    assert all(chance.high - chance.low <= 0.5 * chance.value and not chance.note for chance in found)
    assert 0.87 <= np.mean([chance.low <= walk.truth <= chance.high for chance in found]) < 1
    assert np.mean([chance.value for chance in found]) == pytest.approx(walk.truth, rel=0.05)


def test_a_tiny_chance_and_its_time():
    walk = Walk(0.2, 25)
    chance = to_precision(walk, Goal(0.1, None), seed=1)
    assert walk.truth < 1e-14
    assert chance.value == pytest.approx(walk.truth, rel=0.2, abs=0)
    inner = np.eye(24) - 0.2 * np.eye(24, k=1) - 0.8 * np.eye(24, k=-1)
    chances = (1 - 4.0 ** np.arange(1, 25)) / (1 - 4.0**25)
    assert chance.time.value == pytest.approx(np.linalg.solve(inner, chances)[0] / walk.truth, rel=0.05)
    assert chance == to_precision(walk, Goal(0.1, None), seed=1)


def test_unfinished_runs_widen_the_interval_even_when_rare():
    chance = to_precision(Walk(0.2, 20, trap=10), Goal(0.1, None), seed=1)
    stuck = Walk(0.2, 10).truth
    assert chance.value == chance.low == 0
    assert 0.8 * stuck < chance.high < 10 * stuck
    assert "did not finish" in chance.note


def test_the_time_limit_gives_a_wider_interval_and_says_so():
    walk = Walk(0.45, 4)
    chance = to_precision(walk, Goal(1e-6, 0.2), seed=1)
    assert "time limit" in str(chance)
    assert math.isnan(chance.value) or abs(chance.value - walk.truth) < 1.5 * (chance.high - chance.low)


@pytest.mark.parametrize("precision", [0, 1, 10, -0.1, "0.1"])
def test_precision_is_a_share(precision):
    with pytest.raises(InputError, match="precision"):
        Goal(precision, None)
