"""A test of a dozen lines that the verdict's power is held against."""

import numpy as np
from scipy.ndimage import gaussian_filter1d


def slowing_score(series):
    """A score test for a rising lag-1 coefficient, standard normal when there is none; warn above 1.645.

    Each shock is weighed by the local size of the shocks, so growing noise does not pass for slowing.
    Falling measurement noise and growing seasons still do.
    """
    time = np.linspace(-1, 1, len(series))
    residuals = series - np.polynomial.Legendre.fit(time, series, 5)(time)
    now, before, time = residuals[1:], residuals[:-1], time[1:]
    shocks = now - before * (now @ before) / (before @ before)
    weights = 1 / gaussian_filter1d(shocks**2, len(series) / 8)
    information = weights * before**2
    shocks = now - before * (weights * now * before).sum() / information.sum()
    terms = (time - np.average(time, weights=information)) * weights * shocks * before
    return terms.sum() / np.sqrt(terms @ terms)
