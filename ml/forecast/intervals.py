"""Prediction intervals, from errors that were really made rather than from an assumed distribution."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.ml.forecast.coding import histories_of
from tipwatch.ml.forecast.fitted import Fitted
from tipwatch.ml.forecast.readouts import runs_away


class Interval(NamedTuple):
    """The bounds of a prediction interval, and the median between them."""

    lower: pd.DataFrame
    median: pd.DataFrame
    upper: pd.DataFrame


def one_step(fitted: Fitted, values: np.ndarray, level: float) -> list[np.ndarray]:
    """The lower bound, median and upper bound of each row of `values` that has a full history."""
    earlier = fitted.readouts["combined"][0].residuals
    histories, count = histories_of(values[:-1], fitted.reads), len(earlier)
    (changes,) = fitted.next_changes(histories, ["combined"])
    errors = fitted.coding.changes(values)[fitted.reads - 1 :] - changes
    latest = pd.DataFrame(np.vstack([earlier, errors[:-1]])).rolling(count)
    offsets = (latest.quantile(share).to_numpy()[count - 1 :] for share in _shares(level, count))
    return [fitted.next_rows(histories, changes + offset) for offset in offsets]


def closed_loop(
    fitted: Fitted, recent: np.ndarray, steps: int, level: float, paths: int, generator: np.random.Generator
) -> list[np.ndarray]:
    """The lower bound, median and upper bound of each of `steps` rows after `recent`."""
    weights, errors = fitted.readouts["combined"][1]
    shares = _shares(level, paths := checks.whole("paths", paths, low=2))
    checks.fits_in_memory("The paths", 64 * paths * steps * recent.shape[1], cure="ask for fewer steps")
    # A bias adds up over the steps. The errors' own mean is mostly luck, so each path draws one of a plausible size.
    errors = errors - errors.mean(axis=0)
    shocks = generator.choice(errors, (paths, steps)) + generator.choice(errors, (paths, 1)) / np.sqrt(fitted.length)
    histories = np.repeat(recent[None], paths, axis=0)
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
    """Whether the validation errors are far from correlated at every lag, as drawing them singly assumes."""
    errors = fitted.readouts["combined"][1].residuals
    products = np.sum([np.correlate(column, column, "full")[len(errors) - 1 :] for column in errors.T], axis=0)
    return bool(np.abs(products[1:]).max() <= products[0] * max(0.5, 3.5 / np.sqrt(len(errors))))


def _shares(level: float, draws: int) -> np.ndarray:
    """The three quantiles to read. A new value falls below the kth of n draws with probability k/(n + 1)."""
    level, most = checks.number("level", level, low=0, high=1), (draws - 1) / (draws + 1)
    if level > most:
        raise InputError(f"level is {level}, but {draws} errors or paths support at most {most:.3f}; lower it.")
    return (1 + np.array([-1, 0, 1]) * level / most) / 2
