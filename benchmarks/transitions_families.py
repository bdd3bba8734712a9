"""Textbook systems that the transition detector was never trained on, for transitions_generated.py."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

SETTLING = 100

# Takes the state (variable, run), the parameter of each run and a Generator, and returns the state one sample later.
Step = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


class Family(NamedTuple):
    """A system that is stable with its parameter at `safe`, and has a bifurcation of some `kind` at `critical`."""

    kind: str
    step: Step
    start: tuple[float, ...]
    safe: float
    critical: float


def flow(field: Callable[[np.ndarray, np.ndarray], list], *, noise: float, interval: float, substeps: int = 5) -> Step:
    dt = interval / substeps

    def step(state: np.ndarray, parameter: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        for _ in range(substeps):
            middle = state + dt / 2 * np.array(field(state, parameter))
            state = state + dt * np.array(field(middle, parameter)) + rng.normal(0, noise * dt**0.5, state.shape)
        return state

    return step


def delayed_logistic(history: np.ndarray, rate: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    newest = history[0] * np.exp(rate * (1 - history[-1]) + rng.normal(0, 0.01, len(rate)))
    return np.vstack([newest, history[:-1]])


def outbreak(cases: np.ndarray, reproduction: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.poisson(1 + cases * reproduction * np.exp(-cases / 2000)).astype(float)


def ricker(density: np.ndarray, rate: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return density * np.exp(rate * (1 - density) + rng.normal(0, 0.02, density.shape))


def henon(state: np.ndarray, a: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.array([1 - a * state[0] ** 2 + state[1] + rng.normal(0, 0.01, len(a)), 0.3 * state[0]])


def voters(opinion: np.ndarray, coupling: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return 0.7 * opinion + 0.3 * (rng.binomial(500, (1 + np.tanh(coupling * opinion)) / 2) / 250 - 1)


def first_peak(curve: Callable[[np.ndarray], np.ndarray]) -> float:
    heights = curve(np.linspace(0, 1, 10_001))
    return float(heights[np.argmax(np.diff(heights) < 0)])


def lake_loss(phosphorus: np.ndarray) -> np.ndarray:
    return phosphorus - phosphorus**8 / (1 + phosphorus**8)


def ocean_loss(salinity: np.ndarray) -> np.ndarray:
    return salinity * (1 + 6.2 * (1 - salinity) ** 2)


def brusselator(s: np.ndarray, b: np.ndarray) -> list:
    return [1 - (b + 1) * s[0] + s[0] ** 2 * s[1], b * s[0] - s[0] ** 2 * s[1]]


def lorenz(s: np.ndarray, rho: np.ndarray) -> list:
    return [10 * (s[1] - s[0]), s[0] * (rho - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]]


lake = flow(lambda s, load: [load - lake_loss(s[0])], noise=0.01, interval=0.5)
ocean = flow(lambda s, rain: [rain - ocean_loss(s[0])], noise=0.01, interval=0.2)

FAMILIES = {
    "lake eutrophication": Family("fold", lake, (0.4,), 0.4, first_peak(lake_loss)),
    "ocean circulation": Family("fold", ocean, (0.15,), 0.8, first_peak(ocean_loss)),
    "Brusselator": Family("hopf", flow(brusselator, noise=0.01, interval=0.5), (1, 1), 1, 2),
    "Lorenz": Family("hopf", flow(lorenz, noise=0.1, interval=0.1, substeps=10), (4.9, 4.9, 9), 10, 470 / 19),
    "delayed logistic": Family("hopf", delayed_logistic, (1,) * 5, 0.15, 2 * np.sin(np.pi / 18)),
    "epidemic case counts": Family("transcritical", outbreak, (1,), 0.3, 1),
    "Ricker": Family("period_doubling", ricker, (1,), 1, 2),
    "Hénon": Family("period_doubling", henon, (1.2, 0.36), 0.05, 0.3675),
    "opinion polarisation": Family("pitchfork", voters, (0,), 0.2, 1),
}


def records(family: Family, path: np.ndarray, *, runs: int, rng: np.random.Generator) -> np.ndarray:
    """The first variable (run, sample) along `path`, on which 0 is the safe parameter and 1 the critical one."""
    state, samples = np.tile(np.array(family.start, float)[:, None], runs), []
    for position in np.concatenate([np.full(SETTLING, path[0]), path]):
        state = family.step(state, np.full(runs, family.safe + position * (family.critical - family.safe)), rng)
        samples.append(state[0])
    return np.array(samples[SETTLING:]).T
