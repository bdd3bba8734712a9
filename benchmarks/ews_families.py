"""Simulated series for ews_error_rates.py. Each maker takes a Generator and a length.

The verdict was designed on STEADY, HARMLESS and SLOWING. The families called HELD_BACK played no part in that: one
that leads to a change must move out of them.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter

type Rng = np.random.Generator
type Maker = Callable[[Rng, int], np.ndarray | pd.Series]

BURN_IN = 200


def ramp(n: int, start: float = 0, end: float = 1) -> np.ndarray:
    return np.linspace(start, end, n)


def red(rng: Rng, n: int, memory: float = 0.5, tails: float | None = None) -> np.ndarray:
    """AR(1) with unit variance, or with Student's shocks of `tails` degrees."""
    shocks = rng.standard_t(tails, n + BURN_IN) if tails else rng.standard_normal(n + BURN_IN)
    return lfilter([math.sqrt(1 - memory**2) or 1], [1, -memory], shocks)[BURN_IN:]


def drifting(rng: Rng, memory: np.ndarray, shock: np.ndarray | float = 1.0) -> np.ndarray:
    """AR(1) whose memory, which may be complex, changes from point to point."""
    shocks = shock * (rng.standard_normal((len(memory), 2)) @ [1, 1j])
    state, states = shocks[0] / math.sqrt(1 - abs(memory[0]) ** 2), []
    for kept, push in zip(memory.tolist(), shocks.tolist(), strict=True):
        states.append(state := kept * state + push)
    return np.real(states)


def sampled(rng: Rng, steps: np.ndarray, rate: np.ndarray | float = 0.5, error: float = 0.0) -> pd.Series:
    """An Ornstein-Uhlenbeck process, seen after each of the steps."""
    memory = np.exp(-rate * steps)
    values = drifting(rng, memory, np.sqrt((1 - memory**2) / (2 * rate)))
    return pd.Series(values + error * rng.standard_normal(len(steps)), np.cumsum(steps))


def wave(rng: Rng, n: int, period: float = 12) -> np.ndarray:
    return np.sin(2 * np.pi * (np.arange(n) / period + rng.random()))


def step(rng: Rng, n: int) -> np.ndarray:
    return 1.0 * (ramp(n) > rng.uniform(0.3, 0.9))


def flow(field: Callable, start: float, ends: tuple[float, float], noise: Callable, interval: float = 1.0) -> Maker:
    """dx = field(x, p) dt + noise(x) dW, with p moving between the `ends`."""

    def make(rng: Rng, n: int) -> np.ndarray:
        x, values, dt = start, [], interval / 5
        path = np.r_[np.full(50, ends[0]), ramp(n, *ends)].tolist()
        for p, shocks in zip(path, rng.normal(0, math.sqrt(dt), (len(path), 5)).tolist(), strict=True):
            for shock in shocks:
                x = abs(x + dt * field(x, p) + noise(x) * shock)
            values.append(x)
        return np.array(values[50:])

    return make


def iterated(move: Callable, start: tuple[float, ...], ends: tuple[float, float], noise: float) -> Maker:
    """state = move(*state, p), with noise on each variable. The first is observed."""

    def make(rng: Rng, n: int) -> np.ndarray:
        state, values, path = start, [], np.r_[np.full(BURN_IN, ends[0]), ramp(n, *ends)].tolist()
        for p, shocks in zip(path, rng.normal(0, noise, (len(path), len(start))).tolist(), strict=True):
            state = [x + shock for x, shock in zip(move(*state, p), shocks, strict=True)]
            values.append(state[0])
        return np.array(values[BURN_IN:])

    return make


def harvested(x: float, harvest: float) -> float:
    return x * (1 - x) - harvest * x * x / (0.01 + x * x)


def sticky_counts(rng: Rng, n: int) -> np.ndarray:
    """A count that moves by one in a tenth of the steps, and is drawn back toward 50."""
    count, counts = 50, []
    for moves, draw in rng.random((n + BURN_IN, 2)).tolist():
        counts.append(count := count + (moves < 0.1) * (1 if draw < 0.5 + 0.1 * (50 - count) else -1))
    return np.array(counts[BURN_IN:])


def hopf(rng: Rng, n: int) -> np.ndarray:
    return drifting(rng, np.exp(ramp(n, -0.3, -0.015) + 2j * np.pi / rng.uniform(4, 30)))


def predator_and_prey(prey: float, predators: float, capacity: float) -> tuple[float, float]:
    """Rosenzweig and MacArthur's model over one unit of time. It begins to cycle at a capacity of 3."""
    for _ in range(10):
        eaten = prey * predators / (1 + prey)
        prey += 0.1 * (prey * (1 - prey / capacity) - eaten)
        predators += 0.1 * predators * (prey / (1 + prey) - 0.5)
    return prey, predators


def outbreak(rng: Rng, n: int) -> np.ndarray:
    cases = 2
    return np.array([cases := rng.poisson(2 + cases * reproduction) for reproduction in ramp(n, 0.4, 0.95)])


# May's harvested population folds at a harvest of 0.26. Each family stops at 95% of the way to its bifurcation.
may_fold = flow(harvested, 0.82, (0.15, 0.2545), lambda _: 0.01)

STEADY: dict[str, Maker] = {
    "white": partial(red, memory=0),
    "red (0.5)": red,
    "red (0.9)": partial(red, memory=0.9),
    "heavy-tailed (t, 3)": partial(red, tails=3),
    "counts": lambda rng, n: rng.poisson(3 * np.exp(0.4 * red(rng, n, 0.7))),
    "rounded": lambda rng, n: red(rng, n, 0.7).round(),
    "ringing": lambda rng, n: drifting(rng, np.full(n, 0.85 * np.exp(0.7j))),
    "smoothed": lambda rng, n: np.convolve(red(rng, n + 4), np.ones(5), "valid"),
}
HARMLESS: dict[str, Maker] = {
    "exponential growth": lambda rng, n: np.exp(ramp(n, 0, 4)) * (1 + 0.05 * red(rng, n)),
    "counts, growing mean": lambda rng, n: rng.poisson(np.geomspace(5, 200, n) * np.exp(0.15 * red(rng, n, 0.7))),
    "shares, moving mean": lambda rng, n: rng.binomial(100, 1 / (1 + np.exp(ramp(n, -4, 1)))) / 100,
    "growing noise": lambda rng, n: red(rng, n) * ramp(n, 1, 4),
    "shrinking noise": lambda rng, n: red(rng, n, 0.7) * ramp(n, 4, 1),
    "falling measurement noise": lambda rng, n: red(rng, n, 0.7) + ramp(n, 1.5, 0.1) * rng.standard_normal(n),
    "faint falling measurement noise": lambda rng, n: red(rng, n) + ramp(n, 0.7, 0) * rng.standard_normal(n),
    "steady seasons": lambda rng, n: red(rng, n) + 3 * wave(rng, n),
    "growing seasons": lambda rng, n: red(rng, n) + ramp(n, 0.3, 3) * wave(rng, n),
    "faint growing seasons": lambda rng, n: red(rng, n, 0.3) + ramp(n) * wave(rng, n, 25),
    "denser sampling": lambda rng, n: sampled(rng, ramp(n, 2, 0.3) * rng.uniform(0.7, 1.3, n)),
    "sparser sampling": lambda rng, n: sampled(rng, ramp(n, 0.3, 2) * rng.uniform(0.7, 1.3, n), error=0.4),
    "a step": lambda rng, n: red(rng, n) + rng.uniform(1, 6) * step(rng, n),
}
SLOWING: dict[str, Maker] = {
    "May's fold": may_fold,
    "May's fold, noise in proportion": flow(harvested, 0.82, (0.15, 0.2545), lambda x: 0.015 * x),
    "May's fold, measured with error": lambda rng, n: may_fold(rng, n) + rng.normal(0, 0.006, n),
    "transcritical": flow(lambda x, p: x * (p - x), 0.6, (0.6, 0.03), lambda _: 0.003),
    "transcritical (case counts)": outbreak,
    "transcritical (demographic)": flow(lambda x, p: x * (p - x), 1, (1, 0.1), lambda x: 0.01 * math.sqrt(x), 0.5),
    "AR(1), 0.3 to 0.65": lambda rng, n: drifting(rng, ramp(n, 0.3, 0.65)),
    "Hopf": hopf,
    "flip (Ricker)": iterated(lambda x, r: (x * math.exp(r * (1 - x)),), (1,), (1.3, 1.965), 0.01),
}

HELD_BACK_STEADY: dict[str, Maker] = {
    "random walk": partial(red, memory=1),
    "skewed (lognormal)": lambda rng, n: np.exp(red(rng, n)),
    "rare events": lambda rng, n: rng.poisson(0.1, n),
    "counts that seldom move": sticky_counts,
    "two time scales": lambda rng, n: red(rng, n, 0.3) + red(rng, n, 0.95),
    "alternating": partial(red, memory=-0.6),
}
HELD_BACK_HARMLESS: dict[str, Maker] = {
    "exponential decay": lambda rng, n: np.exp(ramp(n, 5, 0)) + 0.3 * red(rng, n),
    "logistic growth, counted": lambda rng, n: rng.poisson(5 + 300 / (1 + np.exp(ramp(n, 10, -5)))),
    "counts, falling mean": lambda rng, n: rng.poisson(np.geomspace(100, 2, n) * np.exp(0.2 * red(rng, n))),
    "noise that triples at once": lambda rng, n: red(rng, n, 0.7) * (1 + 2 * step(rng, n)),
    "a better instrument": lambda rng, n: red(rng, n, 0.8) + (1 - 0.8 * step(rng, n)) * rng.standard_normal(n),
    "growth with peaked seasons": lambda rng, n: np.exp(ramp(n, 0, 2) + 0.5 * wave(rng, n, 13.04) + 0.1 * red(rng, n)),
    "gaps that grow": lambda rng, n: np.where(rng.random(n) < ramp(n, 0, 0.6), np.nan, red(rng, n, 0.7)),
    "random times, ever denser": lambda rng, n: sampled(rng, rng.exponential(np.geomspace(3, 0.5, n))),
    "two steps": lambda rng, n: red(rng, n, 0.7) + 3 * step(rng, n) - 2 * step(rng, n),
}
HELD_BACK_SLOWING: dict[str, Maker] = {
    "fold (a lake)": flow(lambda x, p: p - x + x**8 / (1 + x**8), 0.4, (0.4, 0.645), lambda _: 0.01, 0.5),
    "fold (normal form)": flow(lambda x, p: p - (x - 5) ** 2, 5.3, (0.1, 0.005), lambda _: 0.005),
    "fold, uneven times": lambda rng, n: sampled(rng, rng.exponential(1, n), 0.6 * np.sqrt(ramp(n, 1, 0.05))),
    "transcritical (vaccination)": flow(lambda x, p: 0.01 + x * (p - x), 0.02, (-0.8, -0.1), lambda _: 0.002),
    "transcritical (harvest)": flow(lambda x, p: x * (1 - x - p), 0.8, (0.2, 0.9), lambda x: 0.01 * x),
    "Hopf (delayed logistic)": iterated(lambda x, y, r: (r * x * (1 - y), x), (0.3, 0.3), (1.5, 1.975), 0.003),
    "Hopf (predator and prey)": iterated(predator_and_prey, (1, 0.7), (1.5, 2.925), 0.005),
    "flip (Hénon)": iterated(lambda x, y, a: (1 - a * x * x + 0.3 * y, x), (1.2, 1.2), (0.05, 0.352), 0.01),
}
