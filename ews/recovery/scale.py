"""The local size of the shocks, which may grow or shrink harmlessly and so is divided out."""

import numpy as np

BLOCKS = 24
_PLACES = (np.arange(BLOCKS) + 0.5) / BLOCKS - 0.5
# A Gaussian kernel whose standard deviation is an eighth of the series.
_KERNEL = np.exp(-0.5 * (8 * (_PLACES[:, None] - _PLACES)) ** 2)
_KERNEL /= _KERNEL.sum(axis=1, keepdims=True)


def local_scale(shocks: np.ndarray) -> np.ndarray:
    """The shocks' smoothed root mean square. Its exponential trend is fitted first, for a kernel would flatten it."""
    edges = np.arange(BLOCKS + 1) * len(shocks) // BLOCKS
    power = np.add.reduceat(shocks**2, edges[:-1]) / np.diff(edges)
    power += 1e-12 * power.mean() + 1e-300
    logs = np.log(power)
    growth = 12 * _PLACES @ logs / BLOCKS
    for _ in range(3):  # Fisher scoring of a gamma regression, which a few quiet blocks do not mislead
        left = power * np.exp(-growth * _PLACES)
        growth += 12 * _PLACES @ left / left.sum()
    logs = np.log(_KERNEL @ (power * np.exp(-growth * _PLACES)))
    places = (np.arange(len(shocks)) + 0.5) / len(shocks) - 0.5
    return np.exp(0.5 * (growth * places + np.interp(places, _PLACES, logs)))


def growth_of(scale: np.ndarray) -> float:
    """The change in the log variance from start to end, along its straight line."""
    places = np.linspace(-0.5, 0.5, len(scale))
    return float(2 * places @ np.log(scale) / (places @ places))
