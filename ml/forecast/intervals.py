"""Prediction intervals."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.ml.forecast.methods.protocol import Method
from tipwatch.ml.forecast.scaling import Scaling, logs_where, shifted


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


def errors_of(predicted: np.ndarray, observed: np.ndarray, scaling: Scaling) -> np.ndarray:
    """One-step errors, in logs for the columns that change in logs. One that is undefined counts as none."""
    with np.errstate(invalid="ignore"):
        errors = logs_where(scaling.logged, observed) - logs_where(scaling.logged, predicted)
    return np.where(np.isfinite(errors), errors, 0)


def one_step(
    predicted: np.ndarray, observed: np.ndarray, earlier_errors: np.ndarray, scaling: Scaling, level: float
) -> list[np.ndarray]:
    """The lower bound, median and upper bound of each observed row, from as many errors before it as are given."""
    count = len(earlier_errors)
    latest = pd.DataFrame(np.vstack([earlier_errors, errors_of(predicted, observed, scaling)[:-1]])).rolling(count)
    offsets = (latest.quantile(share).to_numpy()[count - 1 :] for share in _shares(level, count))
    bounds = [scaling.bounded(shifted(scaling.logged, predicted, offset)) for offset in offsets]
    return list(np.sort(bounds, axis=0))


def closed_loop(
    method: Method, values: np.ndarray, steps: int, *, level: float, paths: int, unseen: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """The lower bound, median and upper bound of each of `steps` rows after `values`."""
    shares = _shares(level, paths := checks.whole("paths", paths, low=2))
    checks.fits_in_memory("The paths", 128 * paths * steps * values.shape[1], cure="ask for fewer steps")
    futures, bounds = method.simulate(values, steps, paths=paths, unseen=unseen, rng=rng), []
    # A path that ran away counts against each bound in turn.
    for share, worst in zip(shares, (-np.inf, np.inf, np.inf), strict=True):
        with np.errstate(invalid="ignore"):
            bound = np.quantile(np.where(np.isnan(futures), worst, futures), share, axis=0)
        bounds.append(np.where(np.isfinite(bound), bound, np.nan))
    return bounds


def _shares(level: float, draws: int) -> np.ndarray:
    """The three quantiles to read. A new value falls below the kth of n draws with probability k/(n + 1)."""
    level, most = checks.number("level", level, low=0, high=1), (draws - 1) / (draws + 1)
    if level > most:
        raise InputError(f"level is {level}, but {draws} errors or paths support at most {most:.3f}; lower it.")
    return (1 + np.array([-1, 0, 1]) * level / most) / 2
