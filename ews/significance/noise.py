"""Stationary noise like a series' own: fitting it, and drawing more of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import solve_toeplitz

from tipwatch.core import seeds
from tipwatch.core.compiling import compiled
from tipwatch.core.streams import next_below, open_stream

LARGEST_ORDER = 10
FEWEST_PAIRS = 10
# The timescale and the share of white noise are estimated well enough from this many observations.
MOST_FITTED = 20_000


@dataclass(frozen=True)
class Autoregression:
    """An AR(p) model for each variable, driven by the data's own shocks in random order.

    Resampled shocks keep heavy tails and skew, and all variables take theirs from the same moment, which keeps their
    correlation.
    """

    coefficients: np.ndarray  # (variable, lag)
    shocks: np.ndarray  # (variable, moment)
    burn_in: int
    length: int

    @classmethod
    def fitted(cls, noise: np.ndarray) -> Self:
        """Fit (variable, time) values, which may have NaN gaps, by Yule-Walker with the order chosen by BIC."""
        noise = noise - np.nanmean(noise, axis=1, keepdims=True)
        fits = [_yule_walker(row) for row in noise]
        order, length = max(len(fit) for fit in fits), noise.shape[1]
        coefficients, shocks = np.zeros((len(noise), order)), np.empty((len(noise), length - order))
        for variable, fit in enumerate(fits):
            coefficients[variable, : len(fit)] = fit
            shocks[variable] = np.convolve(noise[variable], np.r_[1, -fit])[order:length]
        shocks = shocks[:, ~np.isnan(shocks).all(axis=0)]
        for row in shocks:
            known = ~np.isnan(row)
            row[~known] = np.resize(row[known], (~known).sum())
        memory = max(float(np.abs(np.roots(np.r_[1, -fit])).max(initial=0)) for fit in fits)
        burn_in = order + int(5 / max(1 - memory, 1 / length))
        return cls(coefficients, np.ascontiguousarray(shocks - shocks.mean(axis=1, keepdims=True)), burn_in, length)

    def draw(self, seed: int, part: slice) -> np.ndarray:
        """Surrogates `part`, as (surrogate, variable, time)."""
        return _autoregress(self.coefficients, self.shocks, self.burn_in, self.length, seed, part.start, part.stop)


def _yule_walker(row: np.ndarray) -> np.ndarray:
    seen = int(np.count_nonzero(~np.isnan(row)))
    variance = np.nanmean(row**2)
    # Covariances come from squared differences, which gaps disturb far less than they disturb products.
    covariances, unbroken = [variance], ~np.isnan(row)
    for lag in range(1, min(LARGEST_ORDER, seen // 10) + 1):
        unbroken = unbroken[:-1] & ~np.isnan(row[lag:])
        if unbroken.sum() < max(FEWEST_PAIRS, seen / 4):
            break
        covariances.append(variance - np.nanmean((row[lag:] - row[:-lag]) ** 2) / 2)
    if variance == 0 or len(covariances) == 1:
        return np.zeros(0)
    fits = []
    for order in range(1, len(covariances)):
        fit = solve_toeplitz(covariances[:order], covariances[1 : order + 1])
        if abs(fit[-1]) >= 1:  # the partial autocorrelation: from this order on, the model is not stationary
            break
        fits.append(fit)
    if not fits:
        return np.array([np.sign(covariances[1]) * (1 - 1 / seen)])
    return fits[np.argmin(np.cumsum([seen * np.log1p(-(fit[-1] ** 2)) + np.log(seen) for fit in fits]))]


@compiled
def _autoregress(
    coefficients: np.ndarray, shocks: np.ndarray, burn_in: int, length: int, seed: int, start: int, stop: int
) -> np.ndarray:
    variables, order = coefficients.shape
    result, path = np.empty((stop - start, variables, length)), np.zeros(burn_in + length)
    for surrogate in range(start, stop):
        for variable in range(variables):
            stream = open_stream(seed, surrogate, 0)
            for time in range(order, len(path)):
                stream, moment = next_below(stream, shocks.shape[1])
                value = shocks[variable, moment]
                for lag in range(order):
                    value += coefficients[variable, lag] * path[time - 1 - lag]
                path[time] = value
            result[surrogate - start, variable] = path[burn_in:]
    return result


@dataclass(frozen=True)
class UnevenAutoregression:
    """AR(1) in continuous time (Ornstein-Uhlenbeck) plus white measurement noise, for uneven or repeated times."""

    memory: np.ndarray  # (variable, observation): the share of the previous state that is kept
    white_share: np.ndarray  # (variable,)
    mixing: np.ndarray  # (variable, variable): a square root of the covariance

    @classmethod
    def fitted(cls, noise: np.ndarray, at: np.ndarray) -> Self:
        """Fit (variable, observation) values at the times `at` by maximum likelihood."""
        noise = noise - np.nanmean(noise, axis=1, keepdims=True)
        timescales, shares = np.geomspace(0.05, at[-1], 40), np.linspace(0.001, 0.999, 12) ** 2
        memory, white_share = np.empty_like(noise), np.empty(len(noise))
        for variable, row in enumerate(noise):
            seen = np.flatnonzero(~np.isnan(row))[:MOST_FITTED]
            steps = np.diff(at[seen], prepend=-np.inf)
            misfit = [_misfits(row[seen], np.exp(-steps / timescale), shares) for timescale in timescales]
            timescale, share = np.unravel_index(np.argmin(misfit), (len(timescales), len(shares)))
            memory[variable] = np.exp(-np.diff(at, prepend=-np.inf) / timescales[timescale])
            white_share[variable] = shares[share]
        known = np.nan_to_num(noise) / np.sqrt((~np.isnan(noise)).sum(axis=1, keepdims=True))
        sizes, axes = np.linalg.eigh(known @ known.T)
        return cls(memory, white_share, axes * np.sqrt(np.maximum(sizes, 0)) @ axes.T)

    def draw(self, seed: int, part: slice) -> np.ndarray:
        """Surrogates `part`, as (surrogate, variable, observation)."""
        generators = (seeds.generator(seed, surrogate) for surrogate in range(part.start, part.stop))
        normal = self.mixing @ np.array([rng.standard_normal((2, *self.memory.shape)) for rng in generators])
        share = self.white_share[:, None]
        return np.sqrt(1 - share) * _relax(normal[:, 0].copy(), self.memory) + np.sqrt(share) * normal[:, 1]


@compiled(error_model="numpy")
def _misfits(values: np.ndarray, memory: np.ndarray, white_shares: np.ndarray) -> np.ndarray:
    """Minus twice the log likelihood for each share of white noise, by a Kalman filter with the scale profiled out."""
    misfits = np.empty(len(white_shares))
    for which, white in enumerate(white_shares):
        state = doubt = squares = log_spreads = 0.0
        for i in range(len(values)):
            state, doubt = state * memory[i], doubt * memory[i] ** 2 + (1 - white) * (1 - memory[i] ** 2)
            miss, spread = values[i] - state, doubt + white
            squares += miss * miss / spread
            log_spreads += np.log(spread)
            state, doubt = state + miss * doubt / spread, doubt * white / spread
        misfits[which] = len(values) * np.log(squares) + log_spreads
    return misfits


@compiled
def _relax(shocks: np.ndarray, memory: np.ndarray) -> np.ndarray:
    for paths in shocks:
        for variable, path in enumerate(paths):
            for i in range(1, len(path)):
                path[i] = memory[variable, i] * path[i - 1] + np.sqrt(1 - memory[variable, i] ** 2) * path[i]
    return shocks


@dataclass(frozen=True)
class RandomPhases:
    """The data's own spectrum with random phases. All variables turn by the same angles, which keeps cross-spectra."""

    spectrum: np.ndarray
    length: int

    @classmethod
    def fitted(cls, noise: np.ndarray) -> Self:
        """Take the spectrum of (variable, time) values, with gaps at the mean.

        The series is followed by its mirror image. Otherwise every surrogate would end where it began, and so have
        less trend than slow noise has.
        """
        centred = np.nan_to_num(noise - np.nanmean(noise, axis=1, keepdims=True))
        return cls(np.fft.rfft(np.hstack([centred, centred[:, ::-1]])), noise.shape[1])

    def draw(self, seed: int, part: slice) -> np.ndarray:
        """Surrogates `part`, as (surrogate, variable, time)."""
        generators = (seeds.generator(seed, surrogate) for surrogate in range(part.start, part.stop))
        turns = np.exp(2j * np.pi * np.array([rng.random(self.spectrum.shape[1]) for rng in generators]))
        return np.fft.irfft(self.spectrum * turns[:, None])[..., : self.length]
