"""Records from the package's own models, with a transition ahead or with nothing changing."""

import math

import numpy as np

from tipwatch import abm
from tipwatch.ml.transitions.draws import log_uniform, progress_made
from tipwatch.ml.transitions.polynomials import FOLD, HOPF, NO_TRANSITION, UNNAMED_KIND

# Where the predator-prey equilibrium loses stability as the prey's crowding, epsilon, falls or rises.
CRITICAL_CROWDING = {HOPF: 0.118034, FOLD: 0.267949}


def invasion(rng: np.random.Generator, length: int, *, tips: bool) -> tuple[np.ndarray, int]:
    """Cooperators among mutating players, as a stag hunt drifts into a prisoner's dilemma or stays as it is."""
    while True:
        n, every = int(rng.integers(60, 200)), round(log_uniform(rng, 10, 60))
        recipe = (abm.SmallWorld, abm.BarabasiAlbert)[rng.integers(2)]
        game = abm.Game(S=-0.6, T=rng.uniform(0, 0.6 if tips else 0.9))
        rows = (4 if tips else 2) * length
        runs = abm.simulate_invasions(
            recipe(n=n, mean_degree=4),
            game=abm.Drift(game, abm.Game(S=-0.6, T=2.0), steps=rows * every, stages=25) if tips else game,
            selection=log_uniform(rng, 0.15, 0.6),
            fitness="exponential",
            mutation=log_uniform(rng, 0.01, 0.08),
            defector_fraction=0.04,
            runs=1,
            window=rows,
            record_every=every,
            rng=rng,
            workers=1,
            progress=False,
        )
        record = _before_collapse(rng, runs["counts"].values[0, :, 0] / n, length, tips)
        if record is not None:
            return record, UNNAMED_KIND if tips else NO_TRANSITION


def public_goods(rng: np.random.Generator, length: int, *, tips: bool) -> tuple[np.ndarray, int]:
    """Contributors to a public good, who learn to ride free or do not learn."""
    while True:
        deviation = rng.uniform(0.03, 0.12 if tips else 0.25)
        games = abm.simulate_public_goods(
            n=round(log_uniform(rng, 60, 300)),
            deviation=deviation,
            learning_rate=tips * 0.28 / (length * deviation**2),
            runs=1,
            rounds=(3 if tips else 1) * length,
            rng=rng,
            workers=1,
            progress=False,
        )
        record = _before_collapse(rng, games["cooperation"].values[0], length, tips)
        if record is not None:
            return record, UNNAMED_KIND if tips else NO_TRANSITION


def predator_prey(rng: np.random.Generator, length: int, *, tips: bool) -> tuple[np.ndarray, int]:
    """Prey or predators, as crowding drifts toward cycles or the predator's collapse, or stays as it is."""
    kind, dt = int(rng.choice(list(CRITICAL_CROWDING))), log_uniform(rng, 0.7, 3)
    first = rng.uniform(0.19, 0.22) if tips else rng.uniform(0.14, 0.25)
    last = first + tips * progress_made(rng) * (CRITICAL_CROWDING[kind] - first)
    predators = (1 - first + math.sqrt((1 - first) ** 2 - 2 * first)) / 2
    table = abm.simulate_populations(
        "predator_prey",
        duration=length * dt,
        dt=dt,
        noise=log_uniform(rng, 0.001, 0.005),
        start=((1 - predators) / first, predators),
        drift={"epsilon": (first, last)},
        rng=rng,
        progress=False,
    )
    return table.to_numpy()[-length:, rng.integers(2)], kind if tips else NO_TRANSITION


def _before_collapse(rng: np.random.Generator, share: np.ndarray, length: int, tips: bool) -> np.ndarray | None:
    """`length` values from before `share` falls below a half, or None if the run did not do what `tips` says."""
    collapsed = share < 0.5
    end = int(progress_made(rng) * collapsed.argmax()) if tips else len(share)
    if collapsed.any() != tips or end < length:
        return None
    step = end // length
    return share[end - step * length : end : step]
