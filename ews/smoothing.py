"""The detrenders, on evenly spaced series that lie along an array's last axis."""

from bisect import bisect_left
from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.ews.lowess import lowess

METHODS = ("gaussian", "lowess", "savgol", "linear", "difference", "none")
SPELLINGS = {"savitzky_golay": "savgol", "savitzky-golay": "savgol", "differences": "difference", "diff": "difference"}
# The Gaussian kernel's quartiles lie a quarter of the bandwidth from its centre, as in R's ksmooth.
SIGMA_PER_BANDWIDTH = 0.25 / 0.675
EPSILON = np.finfo(float).eps
# Fourier transforms are quick at these lengths. scipy.fft knows them too, but takes long to import.
FAST_LENGTHS = sorted(2**a * 3**b * 5**c for a in range(33) for b in range(21) for c in range(14))


def canonical(method: str | None) -> str:
    """The name of the method that a user asked for."""
    spelled = str(method).lower()
    return checks.choice("detrending method", SPELLINGS.get(spelled, spelled), METHODS)


def in_points(name: str, size: float, length: int, *, causal: bool = False) -> float:
    """A size in points: a float up to 1 is a share of `length`, and anything else is points already."""
    if checks.number(name, size) <= 0:
        raise InputError(f"{name} is {size}; give a share of the series, such as 0.25, or a number of points.")
    if isinstance(size, Integral) or size > 1:
        return float(size)
    if causal:
        raise InputError(
            f"{name} is {size}, a share of the series, so later data would change earlier values; "
            f"in causal mode give it in points, such as {max(10, int(size * length))}."
        )
    return float(size) * length


@dataclass(frozen=True)
class Detrender:
    """A detrending method with its bandwidth in points."""

    method: str
    bandwidth: float
    order: int = 3
    causal: bool = False
    # Fourier transforms make a causal trend much quicker, but let later values into its rounding error.
    strictly_causal: bool = True

    @classmethod
    def checked(cls, method: str | None, bandwidth: float, order: int, causal: bool, length: int) -> Self:
        """The detrender that a user's arguments ask for, on a series of `length` points."""
        method = canonical(method)
        order = checks.whole("order", order, low=0, high=6 if causal else 20)
        least = {"gaussian": 1, "lowess": 5, "savgol": order + 3, "linear": 4 * causal}.get(method, 0)
        points = in_points("bandwidth", bandwidth, length, causal=causal and least > 0)
        if points < least:
            raise InputError(
                f"A bandwidth of {points:.3g} points is too narrow for {method} detrending, which would leave no "
                f"residuals; give at least {least} points."
            )
        if least and points > (100_000 if causal else 2 * length):
            raise InputError(
                f"A bandwidth of {points:,.0f} points is too wide for a series of {length:,}; it counts points, "
                "not units of time, so give fewer."
            )
        return cls(method, points, order, causal)

    @property
    def lost(self) -> int:
        """How many points at the start get no residual."""
        return int(self.method == "difference")

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """The values less their trend. What is left only by rounding error becomes exactly zero."""
        if self.method == "none":
            return values
        if self.method == "difference":
            residuals = np.diff(values, prepend=np.nan)
            # Steps that differ only by the rounding of the values, as on a ramp, are one step.
            ramp = np.abs(residuals - residuals[..., 1:2]) <= 4 * EPSILON * (np.abs(values) + np.abs(values[..., :1]))
            return np.where(ramp, residuals[..., 1:2], residuals)
        # Smoothing deviations keeps a large mean out of the sums.
        level = values[..., :1] if self.causal else values.mean(axis=-1, keepdims=True)
        rows = np.ascontiguousarray(values - level).reshape(-1, values.shape[-1])
        residuals = (rows - self._smooth(rows)).reshape(values.shape)
        size = np.abs(rows if self.causal else rows.std(axis=1, keepdims=True)).reshape(*values.shape[:-1], -1)
        residuals[np.abs(residuals) <= EPSILON * (4 * np.abs(level) + 64 * size)] = 0.0
        return residuals

    def _smooth(self, rows: np.ndarray) -> np.ndarray:
        span = int(self.bandwidth + 1e-10)
        if self.causal:
            if self.method == "gaussian":
                kernel = _gaussian_kernel(self.bandwidth)
                return _fit_to_past(rows, kernel[len(kernel) // 2 :], 0, self.strictly_causal)
            weights = (1 - (np.arange(span) / span) ** 3) ** 3 if self.method == "lowess" else np.ones(span)
            return _fit_to_past(rows, weights, self.order if self.method == "savgol" else 1, self.strictly_causal)
        if self.method == "gaussian":
            kernel = _gaussian_kernel(self.bandwidth)
            return _convolve(np.pad(rows, ((0, 0), (len(kernel) // 2,) * 2), mode="symmetric"), kernel)
        if self.method == "lowess":
            return lowess(rows, min(span, rows.shape[1]))
        if self.method == "savgol" and span | 1 < rows.shape[1]:
            return _savitzky_golay(rows, span | 1, self.order)
        return polynomial_trend(rows, self.order if self.method == "savgol" else 1)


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


def _fit_to_past(rows: np.ndarray, weights: np.ndarray, degree: int, strictly: bool) -> np.ndarray:
    """At each point, the height of a polynomial fitted to it and its past; weights[k] is for k steps back."""
    n = rows.shape[1]
    powers = (np.arange(len(weights)) / len(weights))[:n, None] ** np.arange(degree + 1)
    kernels = weights[:n, None] * powers
    # Until the weights fit on the series, each point has its own normal equations; the first few are fitted exactly.
    normal = np.cumsum(kernels[:, :, None] * powers[:, None, :], axis=0)[degree:]
    mix = np.linalg.inv(normal)[np.minimum(np.arange(n - degree), len(normal) - 1), 0]
    trends = rows.copy()
    if not strictly:
        padded = np.pad(rows, ((0, 0), (len(kernels) - 1, 0)))
        trends[:, degree:] = sum(mix[:, k] * _convolve(padded, kernels[:, k])[:, degree:] for k in range(degree + 1))
        return trends
    for trend, row in zip(trends, rows, strict=True):
        trend[degree:] = sum(mix[:, k] * np.convolve(row, kernels[:, k])[degree:n] for k in range(degree + 1))
    return trends
