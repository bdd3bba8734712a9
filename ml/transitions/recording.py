"""What happens to a signal on its way into a data file. Nothing here depends on whether a transition is coming."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicSpline

from tipwatch import ews
from tipwatch.ml.transitions.draws import log_uniform, ramp, red_noise, signed, wander
from tipwatch.ml.transitions.features import LONGEST, SHORTEST

FEWEST_SAMPLES = 40
RESAMPLED_SHARE, DETRENDED_SHARE = 0.18, 0.45
CLEAN_SHARE = 0.35  # of those not resampled
DETRENDERS = {"gaussian": 0.4, "lowess": 0.2, "savgol": 0.2, "linear": 0.1, "difference": 0.1}


def draw_lengths(rng: np.random.Generator) -> tuple[int, int]:
    """How many points a record has, and how many samples of the system are behind them."""
    length = round(SHORTEST * (LONGEST / SHORTEST) ** rng.beta(1.2, 1.4))
    if rng.random() > RESAMPLED_SHARE:
        return length, length
    return length, max(FEWEST_SAMPLES, round(length / log_uniform(rng, 0.7, 15)))


def recorded(rng: np.random.Generator, signal: np.ndarray, length: int) -> np.ndarray:
    """`signal` as a record of `length` points: disturbed, resampled, and perhaps detrended already."""
    values = _standardised(signal)
    clean = length == len(signal) and rng.random() < CLEAN_SHARE
    if clean:
        values = _some_of(rng, values, {_trend: 0.3})
    else:
        values = _some_of(rng, values, BEFORE_SAMPLING)
        if length != len(values):
            values = _resampled(rng, values, length)
        values = _some_of(rng, values, AFTER_SAMPLING)
    if rng.random() < DETRENDED_SHARE:
        values = _detrended(rng, values)
    return _with_gaps(rng, values) if not clean and rng.random() < 0.12 else values


def _standardised(signal: np.ndarray) -> np.ndarray:
    """In units of the fluctuations around a parabola, so that disturbances are sized against those."""
    time = np.linspace(-1, 1, len(signal))
    residuals = centred = signal - signal.mean()
    for shape in (time, time**2 - np.mean(time**2)):
        residuals = residuals - shape * (residuals @ shape) / (shape @ shape)
    return centred / (residuals.std() or 1.0)


def _changing_noise(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    change = rng.normal(0, 0.5) * ramp(rng, len(values)) if rng.random() < 0.5 else 0.25 * wander(rng, len(values))
    return values * np.exp(change)


def _bursts(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    return values * np.exp(rng.uniform(0.1, 0.6) * red_noise(rng, len(values), 1 - log_uniform(rng, 0.03, 0.5)))


def _measurement_noise(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    return values + log_uniform(rng, 0.05, 1) * rng.standard_normal(len(values))


def _slow_background(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    return values + log_uniform(rng, 0.2, 3) * red_noise(rng, len(values), 1 - log_uniform(rng, 0.003, 0.1))


def _trend(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    time, shape = np.linspace(0, 1, len(values)), rng.integers(5)
    if shape == 0:
        curve = CubicSpline(np.linspace(0, 1, 6), rng.normal(0, 0.3, 6))(time)
    elif shape == 1:
        rate = signed(rng, 1, 8)
        curve = np.expm1(rate * time) / np.expm1(rate)
    elif shape == 2:
        curve = np.tanh(log_uniform(rng, 2, 12) * (time - rng.random())) / 2
    else:
        curve = ramp(rng, len(values))
    return values + signed(rng, 1, 1e4 if rng.random() < 0.1 else 200) * curve


def _seasons(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    period = rng.choice([4, 7, 12, 24]) if rng.random() < 0.4 else log_uniform(rng, 3, len(values) / 1.5)
    phase = 2 * np.pi * (np.arange(len(values)) / period + rng.random())
    wave = np.sin(phase) + 0.5 * rng.random() ** 2 * np.sin(2 * phase + rng.uniform(0, 2 * np.pi))
    return values + log_uniform(rng, 0.4, 12) * wave


def _outliers(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    places = rng.integers(len(values), size=round(log_uniform(rng, 1, 0.04 * len(values))))
    values = values.copy()
    values[places] += log_uniform(rng, 3, 40) * rng.normal(rng.integers(-1, 2), 0.7, len(places))
    return values


def _jump(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    return values + signed(rng, 1, 12) * (np.arange(len(values)) >= rng.integers(len(values)))


def _bent_scale(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    bend = signed(rng, 0.1, 0.7) / (values.std() or 1.0)
    return np.expm1(np.clip(bend * (values - values.mean()), -6, 6)) / bend


def _smoothed(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    width = round(log_uniform(rng, 2, 8))
    return np.convolve(np.pad(values, (width - 1, 0), "reflect"), np.full(width, 1 / width), "valid")


def _rounded(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    return np.round(values / log_uniform(rng, 0.15, 2.5) + rng.random())


def _saturated(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    return np.minimum(values, np.quantile(values, rng.uniform(0.4, 0.95)))


Disturbance = Callable[[np.random.Generator, np.ndarray], np.ndarray]
BEFORE_SAMPLING: dict[Disturbance, float] = {
    _changing_noise: 0.25,
    _bursts: 0.1,
    _measurement_noise: 0.35,
    _slow_background: 0.15,
    _trend: 0.5,
    _seasons: 0.15,
    _outliers: 0.15,
    _jump: 0.07,
    _bent_scale: 0.1,
}
AFTER_SAMPLING: dict[Disturbance, float] = {_smoothed: 0.06, _measurement_noise: 0.05, _rounded: 0.15, _saturated: 0.03}


def _some_of(rng: np.random.Generator, values: np.ndarray, chances: dict[Disturbance, float]) -> np.ndarray:
    for disturb, chance in chances.items():
        if rng.random() < chance:
            values = disturb(rng, values)
    return values


def _resampled(rng: np.random.Generator, values: np.ndarray, length: int) -> np.ndarray:
    """Interpolated onto another grid, often from samples whose density changes along the record, as in a core."""
    times = np.arange(len(values))
    grid = np.linspace(0, times[-1], length)
    if rng.random() < 0.45:
        chance = rng.uniform(0.35, 1) * (1 - rng.random() * ramp(rng, len(values))[:: rng.choice([-1, 1])] * 0.7)
        times = times[(rng.random(len(values)) < chance) | (times == 0) | (times == times[-1])]
    method = rng.random()
    if method < 0.65:
        return np.interp(grid, times, values[times])
    if method < 0.9:
        return CubicSpline(times, values[times])(grid)
    return values[times[np.searchsorted(times, grid, "right") - 1]]


def _detrended(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    method, causal = str(rng.choice(list(DETRENDERS), p=list(DETRENDERS.values()))), rng.random() < 0.12
    points = max(8, round(len(values) * log_uniform(rng, 0.02, 0.6)))
    # Lowess takes time in proportion to its span. Beyond this one it leaves what the wide Gaussians do.
    points = min(points, 300) if method == "lowess" or causal else points
    residuals = ews.detrend(values, method=method, bandwidth=points, order=int(rng.integers(2, 6)), causal=causal)
    return np.nan_to_num(residuals)


def _with_gaps(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    """Scattered or bunched gaps, left as NaN or bridged by straight lines."""
    exposure = red_noise(rng, len(values), 0 if rng.random() < 0.4 else 1 - log_uniform(rng, 0.005, 0.5))
    missing = exposure > np.quantile(exposure, 1 - log_uniform(rng, 0.02, 0.5))
    if rng.random() < 0.6:
        return np.where(missing, np.nan, values)
    times = np.arange(len(values))
    return np.interp(times, times[~missing], values[~missing])
