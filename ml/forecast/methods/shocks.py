"""Disturbances for simulated futures, from errors that were really made rather than from an assumed distribution."""

import math

import numpy as np


def draw_shocks(
    errors: np.ndarray, followed: np.ndarray, steps: int, trained_rows: int, rng: np.random.Generator
) -> np.ndarray:
    """Disturbances (path, step, column), each path's from the `errors` (model, row, column) of the model it follows."""
    mean, paths, count = errors.mean(axis=1), len(followed), errors.shape[1]
    errors = errors - mean[:, None]
    # A mean far beyond luck says that the series has moved, as to another stable state. Every second path stays moved.
    shift = np.where(np.abs(mean) > 3 * errors.std(axis=1) / math.sqrt(count), mean, 0)[followed]
    shift[::2] = 0
    # A model's own errors last for some steps, and so add up faster than noise does. Whole stretches keep that.
    stretch = math.isqrt(count)
    starts = rng.integers(count, size=(paths, math.ceil(steps / stretch), 1))
    rows = (starts + np.arange(stretch)).reshape(paths, -1)[:, :steps] % count
    # A bias adds up too. Training leaves one that is too small to see, so each path draws one of a plausible size.
    bias = errors[followed, rng.integers(count, size=paths)] / math.sqrt(trained_rows)
    # The stretches are a small sample: centring has shrunk their spread, and it is uncertain, as in Student's interval.
    # Overlapping ones have half as many degrees of freedom again as separate ones.
    freedom = 1.5 * count / stretch
    variance = count / (count - stretch) * freedom / rng.chisquare(freedom, (paths, 1, 1))
    return (errors[followed[:, None], rows] + bias[:, None]) * np.sqrt(variance) + shift[:, None]


def look_like_noise(errors: np.ndarray) -> bool:
    """Whether errors (row, column) are far from correlated at every lag, as drawing them at random assumes."""
    products = np.sum([np.correlate(column, column, "full")[len(errors) - 1 :] for column in errors.T], axis=0)
    return bool(np.abs(products[1:]).max() <= products[0] * max(0.5, 3.5 / np.sqrt(len(errors))))
