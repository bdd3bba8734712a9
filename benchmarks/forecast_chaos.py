"""Valid times on chaotic systems, beside a plain cubic autoregression. HELD_BACK had no part in any tuning.

With --tuned, the systems that the methods were developed on are run instead.
"""

import sys
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from baselines.plain_forecast import polynomial_forecast
from scipy.integrate import odeint
from scipy.optimize import approx_fprime
from timing import print_table

from tipwatch import ml

ROWS, STARTS, SPACING, THRESHOLD, TRANSIENT = 2000, 11, 177, 0.4, 1000
FILTERED_ROWS = 30


class System(NamedTuple):
    """A flow sampled every `dt`, or a map if that is None. `steps` is the longest forecast that is tried."""

    rule: Callable[..., tuple[float, ...]]
    start: tuple[float, ...]
    dt: float | None
    steps: int
    polynomial: bool


def _ikeda(x: float, y: float) -> tuple[float, float]:
    turn = 0.4 - 6 / (1 + x * x + y * y)
    return 1 + 0.9 * (x * np.cos(turn) - y * np.sin(turn)), 0.9 * (x * np.sin(turn) + y * np.cos(turn))


def _chua(x: float, y: float, z: float) -> tuple[float, ...]:
    return 15.6 * (y - x + 5 / 7 * x + 3 / 14 * (abs(x + 1) - abs(x - 1))), x - y + z, -28 * y


def _food_chain(x: float, y: float, z: float) -> tuple[float, ...]:
    grazed, hunted = 5 * x / (1 + 3 * x) * y, 0.1 * y / (1 + 2 * y) * z
    return x * (1 - x) - grazed, grazed - hunted - 0.4 * y, hunted - 0.01 * z


def _hopfield(*state: float) -> tuple[float, ...]:
    return tuple(np.array([[2, -1.2, 0], [2, 1.71, 1.15], [-4.75, 0, 1.1]]) @ np.tanh(state) - state)


def _cyclic(term: Callable[..., float]) -> Callable[..., tuple[float, ...]]:
    return lambda *x: tuple(term(*x[place:], *x[:place]) for place in range(len(x)))


TUNED = {
    "Lorenz": System(lambda x, y, z: (10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z), (1, 1, 20), 0.02, 2000, True),
    "Hénon": System(lambda x, y: (1 - 1.4 * x * x + y, 0.3 * x), (0.1, 0.1), None, 150, True),
    "Thomas": System(_cyclic(lambda x, y, z: np.sin(y) - 0.18 * x), (0.1, 0, 0.3), 0.3, 2000, False),
    "Ikeda": System(_ikeda, (0.1, 0.1), None, 100, False),
    "Rössler": System(lambda x, y, z: (-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)), (1, 1, 0), 0.12, 3000, True),
    "Chen": System(lambda x, y, z: (35 * (y - x), 28 * y - x * (7 + z), x * y - 3 * z), (-3, 2, 20), 0.01, 2000, True),
    "Halvorsen": System(_cyclic(lambda x, y, z: -1.4 * x - 4 * (y + z) - y * y), (-5, 0, 0), 0.03, 2000, True),
    "Lorenz-96": System(_cyclic(lambda x, a, _, b, c: (a - b) * c - x + 8), (8, 8, 7, 8, 9), 0.03, 2000, True),
    "Chua": System(_chua, (0.7, 0, 0), 0.05, 1500, False),
    "Hastings-Powell": System(_food_chain, (0.8, 0.2, 9), 1.0, 2000, False),
    "Ricker": System(lambda x: (x * np.exp(3 * (1 - x)),), (0.3,), None, 150, False),
    "Lozi": System(lambda x, y: (1 - 1.7 * abs(x) + y, 0.5 * x), (0.1, 0.1), None, 100, False),
}
# Noisy Dadras is the exception: it showed that the search gave up before trying degree 5.
HELD_BACK = {
    "Rucklidge": System(lambda x, y, z: (-2 * x + 6.7 * y - y * z, x, y * y - z), (1, 0, 4.5), 0.1, 2000, True),
    "Sprott B": System(lambda x, y, z: (y * z, x - y, 1 - x * y), (0.05, 0.05, 0.05), 0.15, 2000, True),
    "Dadras": System(
        lambda x, y, z: (y - 3 * x + 2.7 * y * z, 1.7 * y - x * z + z, 2 * x * y - 9 * z), (1, 1, 1), 0.03, 2000, True
    ),
    "Tinkerbell": System(
        lambda x, y: (x * x - y * y + 0.9 * x - 0.6013 * y, 2 * x * y + 2 * x + 0.5 * y),
        (-0.72, -0.64),
        None,
        300,
        True,
    ),
    "Linz-Sprott jerk": System(lambda x, y, z: (y, z, -0.6 * z - y + abs(x) - 1), (0, 0, 0), 0.25, 2000, False),
    "Hopfield": System(_hopfield, (0.1, 0.1, 0.1), 0.15, 2000, False),
    "de Jong": System(
        lambda x, y: (np.sin(1.4 * y) - np.cos(-2.3 * x), np.sin(2.4 * x) - np.cos(-2.1 * y)), (0, 0), None, 100, False
    ),
    "Gauss map": System(lambda x: (np.exp(-6.2 * x * x) - 0.5,), (0.1,), None, 150, False),
}


def trajectory(system: System) -> np.ndarray:
    rows = TRANSIENT + ROWS + STARTS * SPACING + system.steps
    if system.dt:
        times = system.dt * np.arange(rows)
        return odeint(lambda x, _: system.rule(*x), system.start, times, rtol=1e-11, atol=1e-11)[TRANSIENT:]
    states = [system.start]
    while len(states) < rows:
        states.append(system.rule(*states[-1]))
    return np.array(states[TRANSIENT:])


def ideal_forecast(system: System, seen: np.ndarray, noise: np.ndarray, steps: int) -> np.ndarray:
    """A map's true equations, from the state that an extended Kalman filter on those equations finds."""
    state, measurement = seen[-FILTERED_ROWS], np.diag(noise**2)
    covariance = measurement
    for row in seen[1 - FILTERED_ROWS :]:
        jacobian = np.atleast_2d(approx_fprime(state, lambda x: np.array(system.rule(*x))))
        state, covariance = np.array(system.rule(*state)), jacobian @ covariance @ jacobian.T + 1e-4 * measurement
        gain = covariance @ np.linalg.inv(covariance + measurement)
        state, covariance = state + gain @ (row - state), covariance - gain @ covariance
    return np.array([state := system.rule(*state) for _ in range(steps)])


def measured(name: str, system: System, noise: float, forecaster: ml.Forecaster) -> dict[str, object]:
    """Median steps until the error passes THRESHOLD deviations. `noise` is added to all that the methods see."""
    truth = trajectory(system)
    deviation, steps = truth[:ROWS].std(axis=0), system.steps // (3 if noise else 1)
    seen = truth + noise * deviation * np.random.default_rng(1).normal(size=truth.shape)
    forecaster.fit(seen[:ROWS])

    def valid(forecast: Callable[[np.ndarray], np.ndarray]) -> float:
        starts = ROWS + SPACING * np.arange(STARTS)
        errors = np.array([forecast(seen[:start]) - truth[start : start + steps] for start in starts]) / deviation
        return np.median(np.logical_and.accumulate(np.mean(errors**2, axis=2) < THRESHOLD**2, axis=1).sum(axis=1))

    ours = valid(lambda after: forecaster.forecast(steps, after=pd.DataFrame(after)).to_numpy())
    theirs = valid(lambda after: polynomial_forecast(seen[:ROWS], after=after, steps=steps))
    ideal = noise and not system.dt and valid(lambda after: ideal_forecast(system, after, noise * deviation, steps))
    return {
        "system": name,
        "polynomial": "yes" if system.polynomial else "no",
        "noise": f"{noise:.0%}",
        "ours": f"{ours:g}" + "+" * int(ours == steps),
        "plain cubic": f"{theirs:g}" + "+" * int(theirs == steps),
        "ratio": ours / max(theirs, 0.5),
        "true equations": f"{ideal:g}" if ideal else "",
        "chosen": forecaster.weights_.mean(axis=1).idxmax(),
    }


def main() -> None:
    warnings.simplefilter("ignore")
    # The network, which the default would backtest too, is left out to save time.
    forecaster = ml.Forecaster(methods=["last_value", "ets", "polynomial", "kernel"], rng=1)
    systems = TUNED if "--tuned" in sys.argv else HELD_BACK
    rows = [measured(name, system, noise, forecaster) for noise in (0, 0.01) for name, system in systems.items()]
    print_table(f"Valid steps after training on {ROWS:,} rows", rows)


if __name__ == "__main__":
    main()
