"""The indicators of one series: what each computes, and which way it moves before a transition."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.ews import rolling, spectra

type Function = Callable[[np.ndarray], float]
type Choice = str | Function | Iterable[str | Function] | Mapping[str, str | Function]

DEFAULT_INDICATORS = ("variance", "ac1", "skew", "kurtosis")
RISES, FALLS, EITHER = 1, -1, 0


@dataclass
class Windows:
    """A batch of series, raw and detrended, with time on the last axis, and the windows that slide along them."""

    raw: np.ndarray
    residuals: np.ndarray
    size: int
    stride: int
    expanding: bool
    _moments: np.ndarray | None = field(default=None, init=False)

    @property
    def kept(self) -> slice:
        """Every `stride`-th window. The last is always among them."""
        return slice((self.raw.shape[-1] - self.size) % self.stride, None, self.stride)

    def slices(self) -> list[slice]:
        """The points of each kept window."""
        starts = range(self.raw.shape[-1] - self.size + 1)[self.kept]
        return [slice(0 if self.expanding else start, start + self.size) for start in starts]

    def moment(self, which: int) -> np.ndarray:
        """The residuals' mean (0), variance (1), skew (2) or kurtosis (3)."""
        if self._moments is None:
            self._moments = rolling.moments(self.residuals, self.size, self.expanding)
        return self._moments[which][:, self.kept]

    def constant(self) -> np.ndarray | None:
        """Which windows hold one raw value throughout, or None if no value repeats."""
        moved = np.diff(self.raw) != 0
        if moved.all():
            return None
        moves = np.cumsum(np.insert(moved, 0, False, axis=-1), axis=-1)
        before = 0 if self.expanding else moves[..., : moves.shape[-1] - self.size + 1]
        return (moves[..., self.size - 1 :] == before)[..., self.kept]


@dataclass(frozen=True)
class Indicator:
    """`compute` gives (series, window) values. `when_constant` replaces them where the raw data never move."""

    compute: Callable[[Windows], np.ndarray]
    direction: int = RISES
    unitless: bool = True
    when_constant: float | None = np.nan
    least_window: int = 4
    steadied: Callable[[np.ndarray], np.ndarray] = np.asarray  # onto a scale where its spread is about constant
    signed_by_mean: bool = False

    def direction_in(self, values: np.ndarray) -> int:
        """Which way it moves in this series. An indicator with the sign of a negative mean grows by falling."""
        return -self.direction if self.signed_by_mean and values.mean() < 0 else self.direction


def _autocorrelation(windows: Windows, lag: int = 1) -> np.ndarray:
    earlier, later = (np.ascontiguousarray(part) for part in (windows.residuals[:, :-lag], windows.residuals[:, lag:]))
    first, second, both = rolling.scatter(earlier, later, windows.size - lag, windows.expanding)[..., windows.kept]
    return both / (np.sqrt(first) * np.sqrt(second))


def _variation(windows: Windows) -> np.ndarray:
    raw_mean = rolling.moments(windows.raw, windows.size, windows.expanding)[0][:, windows.kept]
    return np.sqrt(windows.moment(1)) / raw_mean


def _by_row(compute: Callable[[np.ndarray, int, bool], np.ndarray]) -> Callable[[Windows], np.ndarray]:
    return lambda w: np.array([compute(row, w.size, w.expanding)[w.kept] for row in w.residuals])


def _apply(function: Function, windows: Windows) -> np.ndarray:
    # Copies, because a function that sorts its argument in place would spoil the overlapping windows.
    values = [[function(row[part].copy()) for part in windows.slices()] for row in windows.residuals]
    if np.ndim(values[0][0]) or values[0][0] is None:
        raise InputError("An indicator function must return one number for a window's residuals.")
    return np.array(values, dtype=float)


def _magnitude(compute: Callable[[Windows], np.ndarray], **traits: Any) -> Indicator:
    """An indicator that grows with the size of the fluctuations."""
    return Indicator(compute, **{"unitless": False, "when_constant": 0.0, "steadied": _log_size, **traits})


def _log_size(values: np.ndarray) -> np.ndarray:
    return np.log(np.abs(values))


def _lagged(lag: int) -> Indicator:
    return Indicator(partial(_autocorrelation, lag=lag), least_window=lag + 3, steadied=np.arctanh)


CATALOGUE = {
    "variance": _magnitude(lambda w: w.moment(1)),
    "sd": _magnitude(lambda w: np.sqrt(w.moment(1))),
    "cv": _magnitude(_variation, signed_by_mean=True),
    "ac1": _lagged(1),
    "skew": Indicator(lambda w: w.moment(2), direction=EITHER),
    "kurtosis": Indicator(lambda w: w.moment(3)),
    "return_rate": Indicator(lambda w: 1 - _autocorrelation(w), direction=FALLS, steadied=_log_size),
    "reddening": _magnitude(_by_row(spectra.reddening), when_constant=np.nan, least_window=10),
    "smax": _magnitude(_by_row(spectra.peak_power), least_window=10),
    "dfa": Indicator(_by_row(spectra.dfa), least_window=16),
}


def choose(asked: Choice, catalogue: Mapping[str, Indicator] = CATALOGUE) -> dict[str, Indicator]:
    """The indicators that a user named or wrote, by name."""
    named: Iterable[tuple[str, Any]]
    if isinstance(asked, Mapping):
        named = asked.items()
    else:
        items = [asked] if isinstance(asked, str) or callable(asked) else asked
        named = [(getattr(item, "__name__", "custom") if callable(item) else item, item) for item in items]
    chosen: dict[str, Indicator] = {}
    for name, item in named:
        if name in chosen:
            raise InputError(f"Two indicators are called {name!r}; drop one, or name them in a dict.")
        if callable(item):
            chosen[name] = Indicator(partial(_apply, item), direction=EITHER, unitless=False, when_constant=None)
        elif "ac1" in catalogue and (lag := re.fullmatch(r"ac([1-9]\d*)", str(item))):
            chosen[name] = _lagged(int(lag[1]))
        else:
            chosen[name] = catalogue[checks.choice("indicator", item, catalogue)]
    if not chosen:
        raise InputError(f"No indicator was asked for; choose from {', '.join(catalogue)}.")
    return chosen
