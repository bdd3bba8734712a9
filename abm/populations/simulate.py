"""Population densities over time."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.abm.populations.solve import solve
from tipwatch.abm.populations.systems import Equations, set_up
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, seed_from


def simulate_populations(
    system: str = "custom",
    *,
    duration: float = 400.0,
    dt: float = 0.1,
    noise: Any = 0.0,
    start: Any = None,
    drift: Mapping[str, Any] | None = None,
    rng: Rng = None,
    progress: bool = True,
    **parameters: Any,
) -> pd.DataFrame:
    """Integrate a Lotka-Volterra system, and return a column a species, indexed by the times 0, dt, … `duration`.

    The integrator follows log densities, so none turns negative. It takes fourth-order Runge-Kutta steps, each with a
    relative error under 1e-11, between exact half-steps of noise. A density above 1e100, or a row that needs a million
    steps, raises InputError. `attrs` records the equations and the seed.

    predator_prey (γ = n = 0.5, ε = 0.11) spirals out to a cycle of period 14.479, which it reaches near time 300. Its
    Hopf point is at ε = 0.118034 and its fold at 0.267949. The predator dies below about 0.102, and soon does at noise
    0.1 unless ε is near 0.17. In one_prey_two_predators (γ = 10, α = 0.31, β = 0.29) v1/v2 = exp(−0.2t), which leaves
    a cycle of period 5.27. Both start at 1. chaotic_competition has a published exponent of 0.0203, and we get 0.0207.

    Args:
        system: "predator_prey" (parameters `gamma`, `n`, `epsilon`), "one_prey_two_predators" (`gamma1`, `gamma2`,
            `alpha`, `beta`) or "chaotic_competition" (`coupling`). For your own, x_i' = x_i(r_i + Σ_j a_ij x_j), leave
            it out and give `rates`, `interactions` (row i holds the effects on species i) and optionally `names`.
            Labelled inputs are matched by name.
        duration: The last time.
        dt: The time between rows. The integrator chooses its own steps, so `dt` does not set the accuracy.
        noise: σ of the Itô term σ x_i dW_i, for all species or for each. Every species has its own Wiener process.
        start: The first densities, in the species' order or keyed by name. Your own system starts at 1 by default.
        drift: Parameters that change linearly over the duration, as {name: (first, last)}.
        rng: A seed or Generator for the noise.
        progress: Show a bar on long work.
    """
    duration, dt = checks.number("duration", duration, low=0, high=1e100), checks.number("dt", dt, low=0)
    if not 0 < dt <= duration:
        raise InputError(f"dt is {dt} and duration is {duration}; give a dt above 0 and no longer than the duration.")
    names, densities, equations = set_up(system, parameters, start=start, noise=noise, drift=drift, duration=duration)
    checks.fits_in_memory("The table", 32 * (len(names) + 1) * duration / dt, cure="raise dt or lower the duration")
    seed = seed_from(rng)
    times = _times(int(duration / dt * (1 + 1e-12)) + 1, dt)
    later, _ = solve(equations, densities, times, seed=seed, progress=progress)
    table = pd.DataFrame(np.vstack([densities, later]), index=pd.Index(times, name="time"), columns=names)
    # One string, because pandas copies attrs deeply at every operation.
    recipe = {"names": names, "start": densities.tolist(), "equations": [part.tolist() for part in equations]}
    table.attrs = {"model": system, "seed": seed, "dt": dt, "rows": len(times), "equations": json.dumps(recipe)}
    return table


def ideal_predictions(table: pd.DataFrame) -> pd.DataFrame | None:
    """Each row of a noisy simulation as the true equations predict it from the row before.

    The prediction follows the log densities with the Wiener processes held still, which gives the median of the next
    row to first order in σ. Its error is the one that the noise alone forces on any forecaster.

    Returns None unless `table` holds unchanged rows of a `simulate_populations` result with noise. That is checked
    by running the simulation again, since pandas also hands `attrs` on to rescaled or edited tables.
    """
    if not {"equations", "seed", "dt", "rows"} <= table.attrs.keys():
        return None
    recipe = json.loads(table.attrs["equations"])
    equations = Equations(*map(np.array, recipe["equations"]))
    times, start = _times(table.attrs["rows"], table.attrs["dt"]), np.array(recipe["start"])
    rows = pd.Index(times).get_indexer(table.index)
    columns = pd.Index(recipe["names"]).get_indexer(table.columns)
    if not equations.noise.any() or (rows < 0).any() or (columns < 0).any() or (np.diff(rows) != 1).any():
        return None
    times = times[: rows[-1] + 1]
    truth = np.vstack([start, solve(equations, start, times, seed=table.attrs["seed"])[0]])
    if not np.allclose(truth[rows][:, columns], table, rtol=1e-9, atol=0):
        return None
    ideal = np.vstack([np.full(start.size, np.nan), solve(equations, truth, times, seed=None)[0]])
    return pd.DataFrame(ideal[rows][:, columns], index=table.index, columns=table.columns)


def _times(rows: int, dt: float) -> np.ndarray:
    # Dividing by a whole rate gives the floats that people type: 3 / 10 is 0.3, and 3 × 0.1 is not.
    return np.arange(rows) / (1 / dt) if (1 / dt).is_integer() else np.arange(rows) * dt
