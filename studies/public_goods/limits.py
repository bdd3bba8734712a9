"""The best accuracy that the paper's detrended windows allow.

Two answers are needed. A learner that reads the size of the noise cannot tell a small steady population from a large
one near its tipping, and has a Bayes accuracy below 1. Yet the residuals hold everything: a share of n agents is a
multiple of 1/n, and that is enough to undo the detrending.
"""

from collections.abc import Callable

import numpy as np
import xarray as xr
from scipy.special import softmax

from tipwatch.ml import detect
from tipwatch.ml.classify import logistic
from tipwatch.ml.detect.data import SIZES
from tipwatch.ml.detect.features import BLOCKS, SMALLEST_VARIANCE

type Predictor = Callable[[xr.Dataset], np.ndarray]

MOST_PROFILES, MOST_FITTED, AT_ONCE = 10_000, 5000, 200


def from_noise(train: xr.Dataset) -> Predictor:
    """The probability of a positive label, given the mean square of the residuals in each tenth of a window.

    Each training window stands for one possible course of the true variance, x(1 − x)/n at the share x, and is weighed
    by the likelihood of those mean squares.
    """
    known = train.isel(window=slice(MOST_PROFILES))
    shares = known["cooperation"].values.astype(float)
    kept_by_filter = _by_block((detect.residuals_of(np.eye(detect.WINDOW)) ** 2).sum(axis=0, keepdims=True))
    variances = _by_block(shares * (1 - shares)) / (known["n"].values[:, None] - 1) * kept_by_filter + SMALLEST_VARIANCE
    half_freedom = kept_by_filter * detect.WINDOW / BLOCKS / 2

    def posterior(squares: np.ndarray) -> np.ndarray:
        log_likelihood = -squares @ (half_freedom / variances).T - (half_freedom * np.log(variances)).sum(axis=1)
        return softmax(log_likelihood, axis=1) @ known["label"].values.astype(float)

    def predict(test: xr.Dataset) -> np.ndarray:
        squares = _by_block(test["residuals"].values.astype(float) ** 2)
        return np.concatenate([posterior(squares[at : at + AT_ONCE]) for at in range(0, len(squares), AT_ONCE)])

    return predict


def from_everything(train: xr.Dataset) -> Predictor:
    """The probability of a positive label, from the autocorrelation and slope of the window that `retrended` gives."""

    def course(windows: xr.Dataset) -> np.ndarray:
        residuals = windows["residuals"].values
        return np.vstack([_course(retrended(residuals[at : at + AT_ONCE])) for at in range(0, len(residuals), AT_ONCE)])

    known = train.isel(window=slice(MOST_FITTED))
    regression = logistic.fit(course(known), known["label"].values, penalty=0.01)
    return lambda test: logistic.predict(regression, course(test))


def retrended(residuals: np.ndarray) -> np.ndarray:
    """The shares behind each row of residuals, up to a constant and a slight error in the population's size.

    n times a share is whole, so n times a residual is minus n times the trend, up to a whole number. The trend moves
    by less than half an agent a round, except in a jump or at a window's edge. So n is the size at which the
    residuals' steps lie closest to whole numbers, and what they lack of those is the trend's step.
    """
    steps, sizes = np.diff(residuals.astype(np.float32)), np.arange(SIZES[0], SIZES[1] + 1, dtype=np.float32)
    fits = np.array([np.cos(np.float32(2 * np.pi) * size * steps).sum(axis=1) for size in sizes])
    n = sizes[fits.argmax(axis=0), None].astype(float)
    return np.pad(np.rint(steps * n), [(0, 0), (1, 0)]).cumsum(axis=1) / n


def _course(shares: np.ndarray) -> np.ndarray:
    centred = shares - shares.mean(axis=1, keepdims=True)
    squares, time = (centred**2).sum(axis=1) + SMALLEST_VARIANCE, np.linspace(-1, 1, shares.shape[1])
    correlation = (centred[:, 1:] * centred[:, :-1]).sum(axis=1) / squares
    return np.stack([correlation, np.abs(centred @ time) / np.sqrt(squares * (time @ time))], axis=1)


def _by_block(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), BLOCKS, -1).mean(axis=2)
