"""The steps from evenly spaced values to indicators and their trends, which data and surrogates both go through."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.ews.detrending.detrender import Detrender, Method, in_points
from tipwatch.ews.indicator.windows import Indicator, Windows
from tipwatch.ews.significance.kendall import FEWEST_VALUES, kendall_taus

SHORTEST_WINDOW = 10
# Batches of about this many values stay in the processor's cache.
BATCH_VALUES = 2**15


@dataclass(frozen=True)
class Recipe:
    """How to detrend, which windows to take, and what to compute in them."""

    detrender: Detrender
    window: int
    stride: int
    expanding: bool
    indicators: Mapping[str, Indicator]

    @classmethod
    def for_series(
        cls,
        length: int,
        detrend: Method,
        bandwidth: float,
        order: int,
        causal: bool,
        window: float,
        stride: int,
        expanding: bool,
        indicators: Mapping[str, Indicator],
        *,
        for_trend: bool = True,
    ) -> Self:
        """The recipe that a user's arguments ask for, if a series of `length` points is long enough for it."""
        points = in_points("window", window, length, causal=causal)
        size = checks.whole("window", points) if window > 1 else int(points)
        stride = checks.whole("stride", stride)
        least = max(SHORTEST_WINDOW * for_trend, *(indicator.least_window for indicator in indicators.values()))
        fewest = FEWEST_VALUES if for_trend else 1
        spare = (fewest - 1) * stride + Detrender.lost_by(detrend)
        if length < least + spare:
            raise InputError(
                f"The series is too short: it has {length:,} points, and {fewest} windows of {least} points need "
                f"{least + spare:,}; give a longer series{' or a smaller stride' if stride > 1 else ''}."
            )
        if not least <= size <= length - spare:
            raise InputError(
                f"A window of {size:,} points is too {'short' if size < least else 'long'} for this series of "
                f"{length:,}; give a window of {least:,} to {length - spare:,} points, or a longer series."
            )
        return cls(Detrender.checked(detrend, bandwidth, order, causal, length), size, stride, expanding, indicators)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], indicators: Mapping[str, Indicator]) -> Self:
        """The recipe that an analysis followed."""
        detrender = Detrender(settings["detrend"], settings["bandwidth"], settings["order"], settings["causal"])
        return cls(detrender, settings["window"], settings["stride"], settings["expanding"], indicators)

    def settings(self) -> dict[str, Any]:
        """The arguments that repeat this recipe, with sizes in points."""
        detrender = self.detrender
        return {
            "detrend": detrender.method,
            "bandwidth": detrender.bandwidth,
            "order": detrender.order,
            "window": self.window,
            "stride": self.stride,
            "expanding": self.expanding,
            "causal": detrender.causal,
        }

    def ends(self, length: int) -> slice:
        """The points at which windows end. Causal windows count from the start, and others from the end."""
        first = self.detrender.lost + self.window - 1
        return slice(first + (0 if self.detrender.causal else (length - 1 - first) % self.stride), length, self.stride)

    def measure(self, values: np.ndarray, residuals: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """Each indicator as (series, window), for values of shape (series, time) or (series, variable, time)."""
        residuals = self.detrender.residuals(values) if residuals is None else residuals
        length = values.shape[-1]
        used = slice(self.detrender.lost, range(length)[self.ends(length)][-1] + 1)
        # One memory layout and flag means one compilation of each kernel.
        raw, residuals = (np.require(array[..., used], requirements=["C", "W"]) for array in (values, residuals))
        windows = Windows(raw, residuals, self.window, self.stride, self.expanding)
        constant = windows.constant() if values.ndim == 2 else None
        measured = {}
        for name, indicator in self.indicators.items():
            with np.errstate(divide="ignore", invalid="ignore"):
                found = indicator.compute(windows)
            if constant is not None and indicator.when_constant is not None:
                found = np.where(constant, indicator.when_constant, found)
            measured[name] = np.where(np.isinf(found), np.nan, found)
        return measured

    def taus(self, measured: Mapping[str, np.ndarray]) -> np.ndarray:
        """Kendall's tau as (series, indicator)."""
        return np.column_stack([kendall_taus(measured[name], kind.unitless) for name, kind in self.indicators.items()])
