"""Valid times on chaotic systems, beside a plain cubic autoregression. The methods were tuned on TUNED alone."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from baselines.plain_forecast import polynomial_forecast
from scipy.integrate import odeint
from timing import print_table

from tipwatch import ml

ROWS, STARTS, SPACING, THRESHOLD, TRANSIENT = 2000, 20, 97, 0.4, 1000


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


def _cyclic(term: Callable[..., float]) -> Callable[..., tuple[float, ...]]:
    return lambda *x: tuple(term(*x[place:], *x[:place]) for place in range(len(x)))


TUNED = {
    "Lorenz": System(lambda x, y, z: (10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z), (1, 1, 20), 0.02, 2000, True),
    "Hénon": System(lambda x, y: (1 - 1.4 * x * x + y, 0.3 * x), (0.1, 0.1), None, 150, True),
    "Thomas": System(_cyclic(lambda x, y, z: np.sin(y) - 0.18 * x), (0.1, 0, 0.3), 0.3, 2000, False),
    "Ikeda": System(_ikeda, (0.1, 0.1), None, 100, False),
}
HELD_BACK = {
    "Rössler": System(lambda x, y, z: (-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)), (1, 1, 0), 0.12, 3000, True),
    "Chen": System(lambda x, y, z: (35 * (y - x), 28 * y - x * (7 + z), x * y - 3 * z), (-3, 2, 20), 0.01, 2000, True),
    "Halvorsen": System(_cyclic(lambda x, y, z: -1.4 * x - 4 * (y + z) - y * y), (-5, 0, 0), 0.03, 2000, True),
    "Lorenz-96": System(_cyclic(lambda x, a, _, b, c: (a - b) * c - x + 8), (8, 8, 7, 8, 9), 0.03, 2000, True),
    "Chua": System(_chua, (0.7, 0, 0), 0.05, 1500, False),
    "Hastings-Powell": System(_food_chain, (0.8, 0.2, 9), 1.0, 2000, False),
    "Ricker": System(lambda x: (x * np.exp(3 * (1 - x)),), (0.3,), None, 150, False),
    "Lozi": System(lambda x, y: (1 - 1.7 * abs(x) + y, 0.5 * x), (0.1, 0.1), None, 100, False),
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
    return {
        "system": name,
        "polynomial": "yes" if system.polynomial else "no",
        "noise": f"{noise:.0%}",
        "ours": f"{ours:g}" + "+" * int(ours == steps),
        "plain cubic": f"{theirs:g}" + "+" * int(theirs == steps),
        "ratio": ours / max(theirs, 0.5),
        "chosen": forecaster.weights_.mean(axis=1).idxmax(),
    }


def main() -> None:
    warnings.simplefilter("ignore")
    forecaster = ml.Forecaster(rng=1, progress=False)
    for title, systems in {"Held back": HELD_BACK, "Tuned on": TUNED}.items():
        rows = [measured(name, system, noise, forecaster) for noise in (0, 0.01) for name, system in systems.items()]
        print_table(f"{title}: valid steps after training on {ROWS:,} rows", rows)


if __name__ == "__main__":
    main()
