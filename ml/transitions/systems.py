"""Randomised normal forms and random dynamical systems, approaching a bifurcation or not."""

import math
from collections.abc import Callable

import numpy as np

from tipwatch.ml.transitions import polynomials as cubic
from tipwatch.ml.transitions.draws import log_uniform, progress_made, ramp, signed, wander
from tipwatch.ml.transitions.polynomials import KINDS, NO_TRANSITION, ONE, XX, XXX, XXY, XYY, YY, YYY, System, X, Y

# Crowded toward the bifurcation, where a fold's equilibrium moves fastest.
POSITIONS = 1 - np.linspace(1, 0.01, 60) ** 2
MOST_SUBSTEPS = 10
SETTLING = 60

Draw = Callable[[np.random.Generator, int], System]


def normal_form(rng: np.random.Generator, kind: int) -> System:
    """The normal form of a kind, with random higher terms. Except in Hopf's, y is a stable mode that follows x."""
    start, drift = np.zeros((2, 10)), np.zeros((2, 10))
    start[:, XX:] = rng.normal(0, 0.2, (2, 7))
    start[1, [X, Y]] = rng.normal(0, 1), -log_uniform(rng, 1.2, 8)
    start[0, X], drift[0, X] = -1, 1.2
    if kind == cubic.FOLD:
        start[0, XX] = signed(rng, 0.5, 2)
        drift[0, [ONE, X]] = 0.5 / start[0, XX], 0
    elif kind == cubic.TRANSCRITICAL:
        start[0, XX] = signed(rng, 0.5, 3)
    elif kind == cubic.HOPF:
        turning = log_uniform(rng, 0.7, 25)
        rotation = np.array([[0, -turning], [turning, 0]])
        start[:, [X, Y]] = rotation - np.eye(2)
        drift[:, [X, Y]] = rotation * rng.uniform(-0.4, 0.4) + 1.2 * np.eye(2)
        start[[0, 0, 1, 1], [XXX, XYY, XXY, YYY]] += rng.uniform(-2, 1)
    else:
        start[0, [X, XX, XXX]] = rng.uniform(-0.5, 0.6), rng.normal(0, 1), rng.uniform(-1, 3)
        start[1, [X, Y]] = rng.normal(0, 0.3), rng.uniform(0, 0.95)
        drift[0, X] = -1.7
    return System(start, drift, kind == cubic.PERIOD_DOUBLING)


def random_system(rng: np.random.Generator, kind: int) -> System:
    """A sparse random cubic flow or map with some coefficients drifting, of a sort in which `kind` can occur."""
    is_map = kind == cubic.PERIOD_DOUBLING or rng.random() < 0.2
    start = rng.standard_normal((2, 10)) * (rng.random((2, 10)) < 0.6)
    start[:, ONE] = 0
    start[:, [X, Y]] = rng.normal(0, 0.45, (2, 2)) if is_map else rng.standard_normal((2, 2)) - 0.7 * np.eye(2)
    start[[0, 1], [XXX, YYY]] = -np.abs(start[[0, 1], [XXX, YYY]])
    drift = 2 * rng.standard_normal((2, 10)) * (rng.random((2, 10)) < 0.3)
    if kind == cubic.TRANSCRITICAL:
        # With y = 0 invariant, y is like a species that is absent until it can invade.
        start[1, [X, XX, XXX]] = drift[1, [ONE, X, XX, XXX]] = 0
        start[1, YY] = signed(rng, 0.5, 2)
    return System(start, drift, is_map)


def approaching(rng: np.random.Generator, length: int, *, draw: Draw) -> tuple[np.ndarray, int]:
    """A record that covers at least half of its way to a bifurcation, and the kind of the bifurcation."""
    kind = int(rng.integers(len(KINDS)))
    start = rng.uniform(0, 0.7) if rng.random() < 0.3 else 0.0
    end = start + (1 - start) * progress_made(rng)
    if kind in (cubic.HOPF, cubic.PERIOD_DOUBLING) and rng.random() < 0.2:
        # An oscillation sets in gently, so people's records often run a little past its onset.
        end = rng.uniform(1, 1.4)
    return _record(rng, draw, kind, start + (end - start) * ramp(rng, length)), kind


def steady(rng: np.random.Generator, length: int, *, draw: Draw) -> tuple[np.ndarray, int]:
    """A record at a fixed distance from a bifurcation, which may be short."""
    path = np.full(length, 0.95 * rng.random() ** 3)
    return _record(rng, draw, int(rng.integers(len(KINDS))), path), NO_TRANSITION


def receding(rng: np.random.Generator, length: int, *, draw: Draw) -> tuple[np.ndarray, int]:
    """A record that moves away from a bifurcation."""
    path = rng.uniform(0.1, 0.95) * (1 - ramp(rng, length))
    return _record(rng, draw, int(rng.integers(len(KINDS))), path), NO_TRANSITION


def harmless_drift(rng: np.random.Generator, length: int) -> tuple[np.ndarray, int]:
    """A record of a system that changes, but would be nearly as stable after twice as much change."""
    return _record(rng, random_system, NO_TRANSITION, 0.5 * ramp(rng, length)), NO_TRANSITION


def _system_of(rng: np.random.Generator, draw: Draw, kind: int) -> tuple[System, np.ndarray]:
    """A system whose bifurcation, of the given kind, is at position 1, and its branch at POSITIONS."""
    while True:
        system = draw(rng, kind)
        position, found = cubic.boundary(system)
        if found != kind:
            continue
        system = system._replace(drift=system.drift * position)
        branch = cubic.branch(system, POSITIONS)
        recovery, fastest = branch[:, 2], branch[:, 3]
        starts_stable = recovery[0] > (0.04 if system.is_map else fastest[0] / 40)
        if starts_stable and recovery.min() > (0.7 * recovery[0] if kind == NO_TRANSITION else 0):
            return system, branch


def _record(rng: np.random.Generator, draw: Draw, kind: int, path: np.ndarray) -> np.ndarray:
    """One variable of a noisy run along `path` that stays by its equilibrium to the end."""
    if rng.random() < 0.3:
        path = np.clip(path + rng.uniform(0, 0.15) * (1.1 - path) * wander(rng, len(path)), 0, max(1, path[-1]))
    path = np.concatenate([np.full(SETTLING, path[0]), path])
    while True:
        system, branch = _system_of(rng, draw, kind)
        rest = np.column_stack([np.interp(path, POSITIONS, branch[:, variable]) for variable in range(2)])
        states = _quiet_enough_run(rng, system, branch, path, rest)
        if states is not None:
            break
    if draw is normal_form and kind == cubic.TRANSCRITICAL and rng.random() < 0.4:
        # A rare species, or a rare behaviour, cannot fall below zero.
        return np.abs(states[SETTLING:, 0])
    if rng.random() < 0.5:
        states = states - rest
    if draw is normal_form:
        view = np.array([1, rng.normal(0, 1) * (rng.random() < 0.5)])
    else:
        view = rng.standard_normal(2) if kind == cubic.TRANSCRITICAL or rng.random() < 0.5 else np.array([1.0, 0])
    return states[SETTLING:] @ view


def _quiet_enough_run(
    rng: np.random.Generator, system: System, branch: np.ndarray, path: np.ndarray, rest: np.ndarray
) -> np.ndarray | None:
    """A run with a random sampling rate and noise, turned down until it does not jump; None if it always does."""
    recovery, fastest = branch[0, 2], branch[:, 3].max()
    substeps, dt = 1, 1.0
    if not system.is_map:
        interval = min(log_uniform(rng, max(0.015, 15 / len(path)), 2.5) / recovery, 0.7 * MOST_SUBSTEPS / fastest)
        substeps = math.ceil(interval * fastest / 0.7)
        dt = interval / substeps
    shocks = rng.standard_normal((len(path), substeps, 2))
    if rng.random() < 0.2:
        shocks *= np.exp(rng.uniform(0.2, 0.7) * rng.standard_normal((len(path), 1, 1)))
    if rng.random() < 0.4:
        # The drifting parameter may also change how hard the noise hits, more often for the worse.
        shocks *= np.exp(rng.normal(0.5, 0.5) * (path - path.mean()))[:, None, None]
    mixing = np.diag([1, log_uniform(rng, 0.3, 3)]) + rng.normal(0, 0.3, (2, 2))
    mixing *= log_uniform(rng, 0.003, 0.1) * math.sqrt(2 * recovery * dt)
    colour = rng.uniform(0, 0.8) if rng.random() < 0.2 else 0.0
    gain = rng.normal(0, 1) if rng.random() < 0.25 else 0.0
    for quieter in (1, 3, 10):
        forcing = cubic.Forcing(mixing / quieter, colour, gain)
        states = cubic.run(system, path, (rest[0, 0], rest[0, 1]), dt, forcing, shocks)
        if np.abs(states - rest).max() < 0.8:
            return states
    return None
