"""The detrenders, on evenly spaced series that lie along an array's last axis."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.ews.detrending.smoothers import SMOOTHERS

type Method = str | Callable[[np.ndarray], np.ndarray] | None

METHODS = (*SMOOTHERS, "difference", "none")
SPELLINGS = {"savitzky_golay": "savgol", "savitzky-golay": "savgol", "differences": "difference", "diff": "difference"}
EPSILON = np.finfo(float).eps


def _canonical(method: Method) -> str | Callable[[np.ndarray], np.ndarray]:
    if callable(method):
        return method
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

    method: str | Callable[[np.ndarray], np.ndarray]
    bandwidth: float
    order: int = 3
    causal: bool = False

    @classmethod
    def checked(cls, method: Method, bandwidth: float, order: int, causal: bool, length: int) -> Self:
        """The detrender that a user's arguments ask for, on a series of `length` points."""
        method = _canonical(method)
        if causal and callable(method):
            raise InputError("A detrending function may look ahead, so causal mode cannot use it; name a built-in one.")
        order = checks.whole("order", order, low=0, high=6 if causal else 20)
        least = SMOOTHERS[method].narrowest(order, causal) if isinstance(method, str) and method in SMOOTHERS else 0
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
        return self.lost_by(self.method)

    @staticmethod
    def lost_by(method: Method) -> int:
        """`lost`, before the bandwidth is known."""
        return int(_canonical(method) == "difference")

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """The values less their trend. What is left only by rounding error becomes exactly zero."""
        if callable(self.method):
            return np.apply_along_axis(_own_residuals, -1, values, self.method)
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
        trends = SMOOTHERS[self.method].trend(rows, self.bandwidth, self.order, self.causal)
        residuals = (rows - trends).reshape(values.shape)
        size = np.abs(rows if self.causal else rows.std(axis=1, keepdims=True)).reshape(*values.shape[:-1], -1)
        residuals[np.abs(residuals) <= EPSILON * (4 * np.abs(level) + 64 * size)] = 0.0
        return residuals


def _own_residuals(values: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    residuals = np.asarray(function(values.copy()), float)
    if residuals.shape != values.shape or not np.isfinite(residuals).all():
        raise InputError(f"A detrending function must return a finite residual for each of its {len(values):,} values.")
    kept, removed = (np.abs(np.diff(part, 3)).sum() for part in (residuals, values - residuals))
    if kept < 0.3 * removed and residuals.std() > 1e-6 * values.std():
        raise InputError("The detrending function returns a smooth trend; have it return the values less that trend.")
    return residuals
