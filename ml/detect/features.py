"""What the detectors without a network read from a window."""

import numpy as np

from tipwatch.ml.detect.windows import WINDOW, residuals_of

BLOCKS = 10
# Keeps a constant window finite. It is below the variance of a share among a million agents.
SMALLEST_VARIANCE = 1e-12


def block_variances(windows: np.ndarray) -> np.ndarray:
    """The logarithm of the residuals' mean square in each tenth of each window."""
    squares = residuals_of(windows).reshape(len(windows), BLOCKS, -1) ** 2
    return np.log(squares.mean(axis=2) + SMALLEST_VARIANCE)


def drift(windows: np.ndarray) -> np.ndarray:
    """How many standard errors each window's slope runs toward 50%, and how many away, on an asinh scale.

    In a steady game this is standard normal whatever the population's size and level, unlike the variance.
    """
    residuals = residuals_of(windows)
    variance = np.einsum("ij,ij->i", residuals, residuals) / WINDOW + SMALLEST_VARIANCE
    # Noise with memory wanders further than independent draws do. The filter hides some memory, so this undercorrects.
    memory = np.clip(np.einsum("ij,ij->i", residuals[:, 1:], residuals[:, :-1]) / WINDOW / variance, 0, 0.99)
    time = np.linspace(-1, 1, WINDOW)
    rise = windows @ (time / np.linalg.norm(time)) / np.sqrt(variance * (1 + memory) / (1 - memory))
    toward = np.where(windows[:, : WINDOW // BLOCKS].mean(axis=1) > 0.5, -rise, rise)
    return np.arcsinh(np.maximum(np.stack([toward, -toward], axis=1), 0))


FEATURES = {"drift": drift, "variance": block_variances}
