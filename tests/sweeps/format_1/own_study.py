"""The folder own_study holds what this script stored in format 1, under Python 3.11."""

import numpy as np
from scipy import stats

from tipwatch import abm

CALLS = []


def double(x):
    return 2 * x


def square(x):
    return x * x


def cell(x, shape, noise, rng):
    CALLS.append(x)
    return {"y": shape(x) + noise.ppf(np.random.default_rng(rng).random())}


def study(out, xs=(1, 2)):
    return abm.sweep(cell, grid={"x": list(xs), "shape": [double, square]}, noise=stats.norm(0, 0.1), out=out, rng=1)
