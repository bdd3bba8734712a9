"""Prediction intervals, from errors that were really made rather than from an assumed distribution."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.ml.forecast.coding import histories_of
from tipwatch.ml.forecast.fitted import Fitted
from tipwatch.ml.forecast.readouts import Readout, runs_away


class Interval(NamedTuple):
    """The bounds of a prediction interval, and the median between them."""

    lower: pd.DataFrame
    median: pd.DataFrame
    upper: pd.DataFrame

    def coverage(self, truth: pd.DataFrame) -> float:
        """The share of `truth`'s values at the interval's times that lie within it. An empty bound is a miss."""
        if not (self.lower.index.isin(truth.index).all() and self.lower.columns.isin(truth.columns).all()):
            raise InputError("truth lacks some of the interval's times or columns; give a table that has them all.")
        values = truth.loc[self.lower.index, self.lower.columns]
        return float(((self.lower <= values) & (values <= self.upper)).to_numpy().mean())


def one_step(fitted: Fitted, values: np.ndarray, level: float) -> list[np.ndarray]:
    """The lower bound, median and upper bound of each row of `values` that has a full history."""
    readout = fitted.readouts["combined"].one_step
    histories, count = histories_of(values[:-1], fitted.reads), len(readout.residuals)
    (changes,) = fitted.next_changes(histories, [readout])
    errors = fitted.coding.changes(values)[fitted.reads - 1 :] - changes
    latest = pd.DataFrame(np.vstack([readout.residuals, errors[:-1]])).rolling(count)
    offsets = (latest.quantile(share).to_numpy()[count - 1 :] for share in _shares(level, count))
    return [fitted.next_rows(histories, changes + offset) for offset in offsets]


def closed_loop(
    fitted: Fitted, values: np.ndarray, steps: int, level: float, paths: int, generator: np.random.Generator
) -> list[np.ndarray]:
    """The lower bound, median and upper bound of each of `steps` rows after `values`.

    Rows of `values` that have a full history must be new to the forecaster, since its errors on them are used.
    """
    shares = _shares(level, paths := checks.whole("paths", paths, low=2))
    checks.fits_in_memory("The paths", 64 * paths * steps * values.shape[1], cure="ask for fewer steps")
    # A network and a line that agree on the training table part ways outside it, and the band must then hold both.
    readouts = [fitted.readouts[part].closed_loop for part in ("combined", "linear") if part in fitted.readouts]
    errors = _latest_errors(fitted, values, readouts)
    skill = 1 / (np.mean(errors**2, axis=(1, 2)) + 1e-300)
    followed = np.searchsorted(np.cumsum(skill / skill.sum()), (np.arange(paths) + 0.5) / paths)
    shocks = _shocks(errors, followed, steps, fitted.length, generator)
    histories = np.repeat(values[None, -fitted.reads :], paths, axis=0)
    weights = np.stack([readout.weights for readout in readouts])[followed]
    futures = fitted.rollout(histories, weights, steps=steps, shocks=shocks)
    lost = runs_away(fitted.coding, np.hstack([histories[:, -1:], futures]), fitted.largest_change).cumsum(axis=1) > 0
    bounds = []
    # A path that ran away counts against each bound in turn.
    for share, worst in zip(shares, (-np.inf, np.inf, np.inf), strict=True):
        with np.errstate(invalid="ignore"):
            bound = np.quantile(np.where(lost[..., None], worst, futures), share, axis=0)
        bounds.append(np.where(np.isfinite(bound), bound, np.nan))
    return bounds


def errors_look_like_noise(fitted: Fitted) -> bool:
    """Whether the validation errors are far from correlated at every lag, as drawing them at random assumes."""
    errors = fitted.readouts["combined"].closed_loop.residuals
    products = np.sum([np.correlate(column, column, "full")[len(errors) - 1 :] for column in errors.T], axis=0)
    return bool(np.abs(products[1:]).max() <= products[0] * max(0.5, 3.5 / np.sqrt(len(errors))))


def _latest_errors(fitted: Fitted, values: np.ndarray, readouts: list[Readout]) -> np.ndarray:
    """One-step errors (readout, row, column): those of validation, of which those on `values` replace the oldest."""
    # Validation's mean error is gone from the final readouts, which were solved with those rows too.
    errors = np.stack([readout.residuals - readout.residuals.mean(axis=0) for readout in readouts])
    count, values = errors.shape[1], values[-errors.shape[1] - fitted.reads :]
    if len(values) > fitted.reads:
        expected = np.stack(fitted.next_changes(histories_of(values[:-1], fitted.reads), readouts))
        errors = np.hstack([errors, fitted.coding.changes(values)[fitted.reads - 1 :] - expected])
    return errors[:, -count:]


def _shocks(
    errors: np.ndarray, followed: np.ndarray, steps: int, trained_rows: int, generator: np.random.Generator
) -> np.ndarray:
    """Disturbances (path, step, column), each path's from the errors of the readout that it follows."""
    mean, paths, count = errors.mean(axis=1), len(followed), errors.shape[1]
    errors = errors - mean[:, None]
    # A mean far beyond luck says that the series has moved, as to another stable state. Every second path stays moved.
    shift = np.where(np.abs(mean) > 3 * errors.std(axis=1) / math.sqrt(count), mean, 0)[followed]
    shift[::2] = 0
    # A model's own errors last for some steps, and so add up faster than noise does. Whole stretches keep that.
    stretch = math.isqrt(count)
    starts = generator.integers(count, size=(paths, math.ceil(steps / stretch), 1))
    rows = (starts + np.arange(stretch)).reshape(paths, -1)[:, :steps] % count
    # A bias adds up too. Training leaves one that is too small to see, so each path draws one of a plausible size.
    bias = errors[followed, generator.integers(count, size=paths)] / math.sqrt(trained_rows)
    # The stretches are a small sample: centring has shrunk their spread, and it is uncertain, as in Student's interval.
    # Overlapping ones have half as many degrees of freedom again as separate ones.
    freedom = 1.5 * count / stretch
    variance = count / (count - stretch) * freedom / generator.chisquare(freedom, (paths, 1, 1))
    return (errors[followed[:, None], rows] + bias[:, None]) * np.sqrt(variance) + shift[:, None]


def _shares(level: float, draws: int) -> np.ndarray:
    """The three quantiles to read. A new value falls below the kth of n draws with probability k/(n + 1)."""
    level, most = checks.number("level", level, low=0, high=1), (draws - 1) / (draws + 1)
    if level > most:
        raise InputError(f"level is {level}, but {draws} errors or paths support at most {most:.3f}; lower it.")
    return (1 + np.array([-1, 0, 1]) * level / most) / 2
