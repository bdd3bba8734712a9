"""Driving the kernel in short calls, so that a long integration shows progress and answers Ctrl-C."""

import time

import numpy as np

from tipwatch.abm.populations import kernel
from tipwatch.abm.populations.systems import Equations
from tipwatch.core.progress import progress_bar
from tipwatch.core.seeds import generator

CALL_SECONDS = 0.05


def solve(
    equations: Equations,
    start: np.ndarray,
    times: np.ndarray,
    *,
    seed: int | None,
    tolerance: float = 1e-11,
    tangents: np.ndarray | None = None,
    progress: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """The densities at times[1:], and the log growth of the rows of `tangents` over each interval.

    A `start` with a row for each interval restarts every interval from its row. Without a `seed` the Wiener processes
    stand still, which leaves the Itô correction in place.
    """
    species, intervals = equations.noise.size, times.size - 1
    tangents = np.empty((0, species)) if tangents is None else tangents
    with np.errstate(divide="ignore"):
        starts = np.ascontiguousarray(np.log(np.atleast_2d(start)))
    restarts = starts if start.ndim == 2 else starts[:0]
    state = np.concatenate([starts[0], tangents.ravel()])
    logs, growth = np.empty((intervals, species)), np.zeros((intervals, len(tangents)))
    work, random = kernel.new_work(state), generator(seed or 0)
    noisy = seed is not None and bool(equations.noise.any())
    done, size = 0, 1
    with progress_bar("Integrating", intervals, show=progress) as advance:
        while done < intervals:
            rows, began = slice(done, done + size), time.perf_counter()
            stretch = times[done : done + size + 1]
            outcome = kernel.integrate(
                equations, state, stretch, tolerance, random, noisy, restarts[rows], work, logs[rows], growth[rows]
            )
            kernel.check_status(*outcome)
            done += stretch.size - 1
            advance(stretch.size - 1)
            if time.perf_counter() - began < CALL_SECONDS:
                size *= 4
    return np.exp(logs), growth
