"""The built-in smoothers. Each gives the trends of evenly spaced rows, from both sides of a point or from its past."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tipwatch.ews.detrending.lowess import lowess

# The Gaussian kernel's quartiles lie a quarter of the bandwidth from its centre, as in R's ksmooth.
SIGMA_PER_BANDWIDTH = 0.25 / 0.675
# Fourier transforms are quick at these lengths. scipy.fft knows them too, but takes long to import.
FAST_LENGTHS = sorted(2**a * 3**b * 5**c for a in range(33) for b in range(21) for c in range(14))


class Smoother(NamedTuple):
    """`trend(rows, bandwidth, order, causal)`, and `narrowest(order, causal)`: its least bandwidth, or 0."""

    trend: Callable[[np.ndarray, float, int, bool], np.ndarray]
    narrowest: Callable[[int, bool], int]


def _gaussian(rows: np.ndarray, bandwidth: float, _order: int, causal: bool) -> np.ndarray:
    kernel = _gaussian_kernel(bandwidth)
    if causal:
        return _fit_to_past(rows, kernel[len(kernel) // 2 :], 0)
    return _convolve(np.pad(rows, ((0, 0), (len(kernel) // 2,) * 2), mode="symmetric"), kernel)


def _lowess(rows: np.ndarray, bandwidth: float, _order: int, causal: bool) -> np.ndarray:
    span = _span(bandwidth)
    if causal:
        return _fit_to_past(rows, (1 - (np.arange(span) / span) ** 3) ** 3, 1)
    return lowess(rows, min(span, rows.shape[1]))


def _savgol(rows: np.ndarray, bandwidth: float, order: int, causal: bool) -> np.ndarray:
    span = _span(bandwidth)
    if causal:
        return _fit_to_past(rows, np.ones(span), order)
    return _savitzky_golay(rows, span | 1, order) if span | 1 < rows.shape[1] else polynomial_trend(rows, order)


def _linear(rows: np.ndarray, bandwidth: float, _order: int, causal: bool) -> np.ndarray:
    return _fit_to_past(rows, np.ones(_span(bandwidth)), 1) if causal else polynomial_trend(rows, 1)


SMOOTHERS = {
    "gaussian": Smoother(_gaussian, lambda _order, _causal: 1),
    "lowess": Smoother(_lowess, lambda _order, _causal: 5),
    "savgol": Smoother(_savgol, lambda order, _causal: order + 3),
    "linear": Smoother(_linear, lambda _order, causal: 4 * causal),
}


def _span(bandwidth: float) -> int:
    return int(bandwidth + 1e-10)


def polynomial_trend(values: np.ndarray, degree: int) -> np.ndarray:
    """The least-squares polynomial through each series."""
    basis = _polynomials(values.shape[-1], degree)
    return values @ basis @ basis.T


def _polynomials(length: int, degree: int) -> np.ndarray:
    """Orthonormal columns that span the polynomials up to `degree`."""
    return np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, length), degree)).Q


def _gaussian_kernel(bandwidth: float) -> np.ndarray:
    sigma = SIGMA_PER_BANDWIDTH * bandwidth
    radius = int(4 * sigma + 0.5)
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return kernel / kernel.sum()


def _convolve(rows: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """The convolution wherever the kernel lies wholly on the row."""
    size = FAST_LENGTHS[bisect_left(FAST_LENGTHS, rows.shape[1])]
    spectrum = np.fft.rfft(rows, size) * np.fft.rfft(kernel, size)
    return np.fft.irfft(spectrum, size)[:, len(kernel) - 1 : rows.shape[1]]


def _savitzky_golay(rows: np.ndarray, span: int, order: int) -> np.ndarray:
    """SciPy's filter in its "interp" mode. SciPy's own takes time in proportion to the span, which here is long."""
    basis, half = _polynomials(span, order), span // 2
    start, end = rows[:, :span] @ basis @ basis[:half].T, rows[:, -span:] @ basis @ basis[-half:].T
    return np.hstack([start, _convolve(rows, basis @ basis[half]), end])


def _fit_to_past(rows: np.ndarray, weights: np.ndarray, degree: int) -> np.ndarray:
    """At each point, the height of a polynomial fitted to it and its past; weights[k] is for k steps back."""
    n = rows.shape[1]
    powers = (np.arange(len(weights)) / len(weights))[:n, None] ** np.arange(degree + 1)
    kernels = weights[:n, None] * powers
    # Until the weights fit on the series, each point has its own normal equations; the first few are fitted exactly.
    normal = np.cumsum(kernels[:, :, None] * powers[:, None, :], axis=0)[degree:]
    mix = np.linalg.inv(normal)[np.minimum(np.arange(n - degree), len(normal) - 1), 0]
    trends = rows.copy()
    for trend, row in zip(trends, rows, strict=True):
        trend[degree:] = sum(mix[:, k] * np.convolve(row, kernels[:, k])[degree:n] for k in range(degree + 1))
    return trends
