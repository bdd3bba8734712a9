"""Random choices that several generators make."""

import math

import numpy as np
from scipy.signal import lfilter


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A number between `low` and `high` whose logarithm is uniform."""
    return low * (high / low) ** rng.random()


def signed(rng: np.random.Generator, low: float, high: float) -> float:
    """A `log_uniform` number with a random sign."""
    return math.copysign(log_uniform(rng, low, high), rng.random() - 0.5)


def red_noise(rng: np.random.Generator, length: int, coefficient: float) -> np.ndarray:
    """A stationary AR(1) series of variance 1."""
    shocks = rng.standard_normal(length)
    shocks[1:] *= math.sqrt(1 - coefficient**2)
    return lfilter([1.0], [1.0, -coefficient], shocks)


def ramp(rng: np.random.Generator, length: int) -> np.ndarray:
    """A rise from 0 to 1: straight, curved or late."""
    time, shape = np.arange(length) / (length - 1), rng.random()
    if shape < 0.55:
        return time
    if shape < 0.8:
        return time ** log_uniform(rng, 0.6, 3)
    onset = rng.uniform(0.1, 0.7)
    return np.maximum(time - onset, 0) / (1 - onset)


def wander(rng: np.random.Generator, length: int) -> np.ndarray:
    """A slow, aimless curve of about unit size."""
    knots = int(rng.integers(3, 16))
    return np.interp(np.linspace(0, knots - 1, length), np.arange(knots), rng.standard_normal(knots))


def progress_made(rng: np.random.Generator) -> float:
    """How much of the way to its transition a record covers: from half to all of it."""
    return 1 - 0.5 * rng.random() ** 1.5
