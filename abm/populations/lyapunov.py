"""Lyapunov exponents from the equations."""

from typing import Any

import numpy as np
import pandas as pd

from tipwatch.abm.populations.solve import solve
from tipwatch.abm.populations.systems import set_up
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, generator, seed_from

BLOCKS = 20
INTERVALS_A_BLOCK = 500


def lyapunov_exponents(
    system: str = "custom",
    *,
    count: int = 1,
    duration: float = 200_000.0,
    noise: Any = 0.0,
    start: Any = None,
    rng: Rng = 0,
    progress: bool = True,
    **parameters: Any,
) -> pd.DataFrame:
    """The `count` largest Lyapunov exponents of the densities, per unit of time, by Benettin's method.

    Tangent vectors follow the linearised equations and are made orthonormal after every step. The first twentieth of
    `duration` is dropped as transient. The result has a row an exponent, largest first, with `exponent` and its
    `standard_error` over the other nineteen twentieths. An exponent of 0 is approached as ln(duration)/duration.

    With `noise`, these are the exponents of neighbouring paths under the same noise. Species that start at 0 are
    left out. The other arguments are those of `simulate_populations`.
    """
    if checks.number("duration", duration, low=0) == 0:
        raise InputError("duration is 0; give a time that is long beside the system's cycles.")
    _, densities, equations = set_up(system, parameters, start=start, noise=noise)
    present = densities > 0
    count = checks.whole("count (at most one for each species present)", count, high=int(present.sum()))
    seed = seed_from(rng)
    tangents = generator(seed, 1).standard_normal((count, densities.size)) * present
    times = np.linspace(0, duration, BLOCKS * INTERVALS_A_BLOCK + 1)
    _, growth = solve(equations, densities, times, seed=seed, tolerance=1e-8, tangents=tangents, progress=progress)
    rates = growth.reshape(BLOCKS, INTERVALS_A_BLOCK, count).sum(axis=1)[1:] / (duration / BLOCKS)
    errors = rates.std(axis=0, ddof=1) / np.sqrt(len(rates))
    exponents = pd.DataFrame({"exponent": rates.mean(axis=0), "standard_error": errors})
    return exponents.sort_values("exponent", ascending=False, ignore_index=True)
