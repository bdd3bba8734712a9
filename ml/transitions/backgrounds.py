"""Series with no transition ahead, many of which look as if they had one."""

import numpy as np
from scipy.signal import lfilter

from tipwatch.ml.transitions.draws import log_uniform, ramp, red_noise, signed, wander

SETTLING = 200


def autoregressive(rng: np.random.Generator, length: int) -> np.ndarray:
    """Stationary AR(1) noise, half of it strongly autocorrelated."""
    return red_noise(rng, length, rng.uniform(-0.3, 0.9) if rng.random() < 0.5 else 1 - log_uniform(rng, 0.01, 0.3))


def resonant(rng: np.random.Generator, length: int) -> np.ndarray:
    """Stationary ARMA noise with a spectral peak."""
    radius, angle = 1 - log_uniform(rng, 0.02, 0.7), log_uniform(rng, 0.05, np.pi)
    poles = np.convolve([1, -2 * radius * np.cos(angle), radius**2], [1, -rng.uniform(-0.3, 0.9)])
    return lfilter([1, rng.uniform(-0.8, 0.8)], poles, rng.standard_normal(SETTLING + length))[SETTLING:]


def long_memory(rng: np.random.Generator, length: int) -> np.ndarray:
    """A random walk, or noise whose power falls as a power of frequency."""
    if rng.random() < 0.35:
        return red_noise(rng, length, rng.uniform(0, 0.7) * (rng.random() < 0.3)).cumsum()
    size = 2 ** length.bit_length()
    spectrum = np.fft.rfft(rng.standard_normal(size)) * np.arange(1, size // 2 + 2) ** -rng.uniform(0.2, 1.3)
    return np.fft.irfft(spectrum)[:length]


def cycle(rng: np.random.Generator, length: int) -> np.ndarray:
    """A lasting oscillation, peaked or smooth, with a wandering phase and little or much noise."""
    speed = 2 * np.pi / log_uniform(rng, 2.5, length / 2)
    phase = (
        rng.uniform(0, 2 * np.pi) + speed * (1 + log_uniform(rng, 0.001, 0.5) * rng.standard_normal(length)).cumsum()
    )
    wave = np.exp(log_uniform(rng, 0.05, 3) * np.sin(phase))
    return wave / wave.std() + log_uniform(rng, 1e-4, 1) * red_noise(rng, length, rng.uniform(0, 0.9))


def chaos(rng: np.random.Generator, length: int) -> np.ndarray:
    """The logistic map at a fixed growth rate, in or near chaos."""
    growth, state = rng.uniform(3.6, 3.999), rng.uniform(0.1, 0.9)
    states = np.array([state := growth * state * (1 - state) for _ in range(SETTLING + length)])
    return states[SETTLING:] + log_uniform(rng, 1e-4, 0.1) * rng.standard_normal(length)


def counts(rng: np.random.Generator, length: int) -> np.ndarray:
    """Poisson counts whose rate fluctuates and wanders."""
    swings = rng.uniform(0, 0.6) * red_noise(rng, length, rng.uniform(0, 0.95)) + 0.3 * rng.random() * wander(
        rng, length
    )
    return rng.poisson(log_uniform(rng, 0.3, 100) * np.exp(swings)).astype(float)


def growth(rng: np.random.Generator, length: int) -> np.ndarray:
    """An amount or a count that grows or shrinks, and whose noise follows its size."""
    swings = log_uniform(rng, 0.005, 0.4) * autoregressive(rng, length)
    amounts = np.exp(signed(rng, 0.2, 3) * ramp(rng, length) + swings)
    return rng.poisson(log_uniform(rng, 2, 1000) * amounts).astype(float) if rng.random() < 0.4 else amounts
