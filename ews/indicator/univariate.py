"""The indicators of one series: what each computes, and which way it moves before a transition."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.ews.indicator import entropy, rolling, spectra
from tipwatch.ews.indicator.windows import EITHER, FALLS, Indicator, Windows

type Function = Callable[[np.ndarray], float]
type Choice = str | Function | Iterable[str | Function] | Mapping[str, str | Function] | None

DEFAULT_INDICATORS = ("variance", "ac1", "skew", "kurtosis")


def _autocorrelation(windows: Windows, lag: int = 1) -> np.ndarray:
    earlier, later = (np.ascontiguousarray(part) for part in (windows.residuals[:, :-lag], windows.residuals[:, lag:]))
    first, second, both = rolling.scatter(earlier, later, windows.size - lag, windows.expanding)[..., windows.kept]
    return both / (np.sqrt(first) * np.sqrt(second))


def _variation(windows: Windows) -> np.ndarray:
    raw_mean = rolling.moments(windows.raw, windows.size, windows.expanding)[0][:, windows.kept]
    return np.sqrt(windows.moment(1)) / raw_mean


def _by_row(compute: Callable[[np.ndarray, int, bool], np.ndarray]) -> Callable[[Windows], np.ndarray]:
    return lambda w: np.array([compute(row, w.size, w.expanding)[w.kept] for row in w.residuals])


def _sample_entropy(windows: Windows) -> np.ndarray:
    starts, stops = np.array([(part.start, part.stop) for part in windows.slices()]).T.copy()
    return np.array([entropy.sample_entropy(row, starts, stops) for row in windows.residuals])


def _apply(function: Function, windows: Windows) -> np.ndarray:
    # Copies, because a function that sorts its argument in place would spoil the overlapping windows.
    values = [[function(row[part].copy()) for part in windows.slices()] for row in windows.residuals]
    if np.ndim(values[0][0]) or values[0][0] is None:
        raise InputError("An indicator function must return one number for a window's residuals.")
    return np.array(values, dtype=float)


def _magnitude(compute: Callable[[Windows], np.ndarray], **traits: Any) -> Indicator:
    """An indicator that grows with the size of the fluctuations."""
    return Indicator(compute, **{"unitless": False, "when_constant": 0.0, **traits})


def _lagged(lag: int) -> Indicator:
    return Indicator(partial(_autocorrelation, lag=lag), least_window=lag + 3)


INDICATORS = {
    "variance": _magnitude(lambda w: w.moment(1)),
    "sd": _magnitude(lambda w: np.sqrt(w.moment(1))),
    "cv": _magnitude(_variation, signed_by_mean=True),
    "ac1": _lagged(1),
    "skew": Indicator(lambda w: w.moment(2), direction=EITHER),
    "kurtosis": Indicator(lambda w: w.moment(3)),
    "return_rate": Indicator(lambda w: 1 - _autocorrelation(w), direction=FALLS),
    "reddening": _magnitude(_by_row(spectra.reddening), when_constant=np.nan, least_window=10),
    "smax": _magnitude(_by_row(spectra.peak_power), least_window=10),
    "dfa": Indicator(_by_row(spectra.dfa), least_window=16),
    "sample_entropy": Indicator(_sample_entropy, direction=FALLS, least_window=20),
}


def choose(asked: Choice, built_in: Mapping[str, Indicator] = INDICATORS) -> dict[str, Indicator]:
    """The indicators that a user named or wrote, by name. None asks for the usual ones."""
    named: Iterable[tuple[str, Any]]
    if asked is None:
        asked = DEFAULT_INDICATORS if built_in is INDICATORS else list(built_in)
    if isinstance(asked, Mapping):
        named = asked.items()
    else:
        items = [asked] if isinstance(asked, str) or not isinstance(asked, Iterable) else asked
        named = [(getattr(item, "__name__", "custom") if callable(item) else item, item) for item in items]
    chosen: dict[str, Indicator] = {}
    for name, item in named:
        if name in chosen:
            raise InputError(f"Two indicators are called {name!r}; drop one, or name them in a dict.")
        if callable(item):
            chosen[name] = Indicator(partial(_apply, item), direction=EITHER, unitless=False, when_constant=None)
        elif "ac1" in built_in and (lag := re.fullmatch(r"ac([1-9]\d*)", str(item))):
            chosen[name] = _lagged(int(lag[1]))
        else:
            chosen[name] = built_in[checks.choice("indicator", item, built_in)]
    if not chosen:
        raise InputError(f"No indicator was asked for; choose from {', '.join(built_in)}.")
    return chosen
