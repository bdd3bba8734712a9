"""The compiled integrator.

It works on log densities, which keeps densities positive and turns dx = x g dt + σx dW (Itô) into
d ln x = (g − σ²/2) dt + σ dW. Additive noise can be split off exactly: half a step of noise, the flow, half a step of
noise. The flow is fourth-order Runge-Kutta, with its error estimated by step doubling.

A state is the log densities followed by any number of tangent vectors, which Lyapunov exponents need.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from tipwatch.abm.populations.systems import Equations
from tipwatch.core.compiling import compiled
from tipwatch.core.errors import InputError

DONE, EXPLODED, TOO_STIFF = range(3)
LARGEST_LOG = 230.0  # A density of 1e100.
# Splitting biases a stationary variance by (rate × step)² / 3, which this keeps under 0.1%.
NOISE_STEP = 0.05
MOST_STEPS_A_ROW = 1_000_000


class Work(NamedTuple):
    """Scratch arrays, and in `step[0]` the step that the flow will try next."""

    densities: np.ndarray
    probe: np.ndarray
    slope: np.ndarray
    first_slope: np.ndarray
    whole: np.ndarray
    first_half: np.ndarray
    second_half: np.ndarray
    midway: np.ndarray
    step: np.ndarray


def new_work(state: np.ndarray) -> Work:
    return Work(*(np.full(state.size, np.inf) for _ in Work._fields))


@njit(inline="always")
def at(constant: float, linear: float, square: float, time: float) -> float:
    return constant + time * (linear + time * square)


@compiled(error_model="numpy")
def find_slope(equations: Equations, time: float, state: np.ndarray, densities: np.ndarray, slope: np.ndarray) -> float:
    """Fill `slope` with the state's rate of change, and return the fastest rate among the equations' terms."""
    rates, matrix, mating, noise = equations
    species = noise.size
    for i in range(species):
        densities[i] = np.exp(state[i])
    fastest = 0.0
    for i in range(species):
        half = at(mating[0, i], mating[1, i], mating[2, i], time)
        mated = densities[i] / (half + densities[i]) if half > 0 else 1.0
        effect = strength = 0.0
        for j in range(species):
            term = at(matrix[0, i, j], matrix[1, i, j], matrix[2, i, j], time) * densities[j]
            effect += term
            strength += abs(term)
        rate = at(rates[0, i], rates[1, i], rates[2, i], time)
        slope[i] = rate + mated * effect - noise[i] ** 2 / 2
        fastest = max(fastest, abs(rate) + strength + noise[i] ** 2)
        for vector in range(species, state.size, species):
            pushed = 0.0
            for j in range(species):
                pushed += at(matrix[0, i, j], matrix[1, i, j], matrix[2, i, j], time) * state[vector + j]
            own = slope[i] + mated * (1 - mated) * effect
            slope[vector + i] = own * state[vector + i] + mated * densities[i] * pushed
    return fastest


@compiled(error_model="numpy")
def runge_kutta(
    equations: Equations, time: float, state: np.ndarray, step: float, work: Work, change: np.ndarray
) -> None:
    """Fill `change` with one classical step from `state`, whose slope is in `work.first_slope`."""
    for i in range(state.size):
        work.slope[i] = work.first_slope[i]
        change[i] = step / 6 * work.slope[i]
    for reach, weight in ((0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
        for i in range(state.size):
            work.probe[i] = state[i] + reach * step * work.slope[i]
        find_slope(equations, time + reach * step, work.probe, work.densities, work.slope)
        for i in range(state.size):
            change[i] += weight * step * work.slope[i]


@compiled(error_model="numpy")
def try_step(equations: Equations, time: float, state: np.ndarray, step: float, tolerance: float, work: Work) -> bool:
    """Take the step if one whole and two halves agree to `tolerance`. Either way, choose the next step's size."""
    find_slope(equations, time, state, work.densities, work.first_slope)
    runge_kutta(equations, time, state, step, work, work.whole)
    runge_kutta(equations, time, state, step / 2, work, work.first_half)
    for i in range(state.size):
        work.midway[i] = state[i] + work.first_half[i]
    find_slope(equations, time + step / 2, work.midway, work.densities, work.first_slope)
    runge_kutta(equations, time + step / 2, work.midway, step / 2, work, work.second_half)
    error = 1e-300
    for i in range(state.size):
        gap = abs(work.first_half[i] + work.second_half[i] - work.whole[i]) / 15
        error = max(error, gap) if np.isfinite(gap) else np.inf
    work.step[0] = step * min(4.0, max(0.1, 0.9 * (tolerance / error) ** 0.2))
    if error > tolerance:
        return False
    for i in range(state.size):
        halves = work.first_half[i] + work.second_half[i]
        state[i] += halves + (halves - work.whole[i]) / 15
    return True


@compiled(error_model="numpy")
def add_noise(noise: np.ndarray, span: float, state: np.ndarray, generator: np.random.Generator) -> None:
    """Apply `span` time units of noise alone."""
    for i in range(noise.size):
        kick = noise[i] * np.sqrt(span) * generator.standard_normal()
        state[i] += kick
        for vector in range(noise.size, state.size, noise.size):
            state[vector + i] *= np.exp(kick)


@compiled(error_model="numpy")
def orthonormalize(state: np.ndarray, species: int, growth: np.ndarray) -> None:
    """Gram-Schmidt on the tangent vectors, adding the log of each one's length to `growth`."""
    for vector in range(species, state.size, species):
        for earlier in range(species, vector + 1, species):
            overlap = 0.0
            for i in range(species):
                overlap += state[vector + i] * state[earlier + i]
            for i in range(species):
                if earlier < vector:
                    state[vector + i] -= overlap * state[earlier + i]
                else:
                    state[vector + i] /= np.sqrt(overlap)
        growth[vector // species - 1] += np.log(overlap) / 2


@compiled(error_model="numpy")
def integrate(
    equations: Equations,
    state: np.ndarray,
    times: np.ndarray,
    tolerance: float,
    generator: np.random.Generator,
    noisy: bool,
    restarts: np.ndarray,
    work: Work,
    logs: np.ndarray,
    growth: np.ndarray,
) -> tuple[int, float]:
    """Carry `state` through `times`, and return a status and the time reached.

    Row k of `logs` gets the log densities at times[k + 1], and row k of `growth` the tangent vectors' log growth on
    the way there. If `restarts` has rows, interval k starts from its row k.
    """
    species = equations.noise.size
    for row in range(times.size - 1):
        for i in range(species if restarts.size else 0):
            state[i] = restarts[row, i]
        left, steps = times[row + 1] - times[row], 0
        while left > 0:
            span = left
            if noisy:
                fastest = find_slope(equations, times[row + 1] - left, state, work.densities, work.slope)
                span = left / max(1.0, np.ceil(left * fastest / NOISE_STEP))
                add_noise(equations.noise, span / 2, state, generator)
            to_flow = span
            while True:
                time, step = times[row + 1] - left + (span - to_flow), min(work.step[0], to_flow)
                if try_step(equations, time, state, step, tolerance, work):
                    to_flow -= step
                    orthonormalize(state, species, growth[row])
                steps += 1
                for i in range(species):
                    if state[i] > LARGEST_LOG:
                        return EXPLODED, time
                if steps > MOST_STEPS_A_ROW:
                    return TOO_STIFF, time
                if to_flow <= 0:
                    break
            if noisy:
                add_noise(equations.noise, span / 2, state, generator)
            left -= span
        for i in range(species):
            logs[row, i] = state[i]
    return DONE, times[-1]


def check_status(status: int, time: float) -> None:
    """Turn a failed integration into a message."""
    if status == EXPLODED:
        raise InputError(
            f"The integration failed at time {time:.6g}: a density grew without bound. Shorten the duration, or make "
            "the species limit themselves (negative entries on the diagonal of interactions)."
        )
    if status == TOO_STIFF:
        raise InputError(
            f"The integration failed at time {time:.6g}: one interval needed over {MOST_STEPS_A_ROW:,} steps. "
            "The rates are too fast for intervals this long; shorten them, or lower the rates or the noise."
        )
