"""What a classifier's network learns from: which runs, what it reads of them, and where it starts."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tipwatch.core import seeds
from tipwatch.core.errors import InputError
from tipwatch.ml import training
from tipwatch.ml.classify import logistic, reporters
from tipwatch.ml.classify.windows import Windows

FEWEST_RUNS = 10


def network_inputs(
    windows: Windows, units: reporters.Units | None, *, stride: int | None, states: bool
) -> tuple[np.ndarray, int | None]:
    """What the network reads and, if that is summaries, how many of them come from the counts."""
    if stride is not None:
        steps = windows.counts[:, (windows.counts.shape[1] - 1) % stride :: stride]
        return (steps if units is None else reporters.tamed(units.scaled(steps))).astype(np.float32), None
    if units is not None:
        x = reporters.summaries(windows.counts, units).reshape(len(windows.counts), -1)
        return x, x.shape[1]
    from tipwatch.ml.classify import features  # which loads numba

    x = features.count_features(windows.counts)
    if states and windows.runs is not None and windows.replayable:
        try:
            return np.hstack([x, features.state_features(windows.runs)]), x.shape[1]
        except InputError as error:
            warnings.warn(f"Only the counts are used. {error}", stacklevel=3)
    return x, x.shape[1]


def correcting_network(
    x: np.ndarray, y: np.ndarray, windows: Windows, held: np.ndarray, seed: int
) -> Callable[[], Any]:
    """The builder of a network that starts as the best logistic regression, which a few hundred runs can support."""
    from tipwatch.ml.classify import networks

    summary = np.arange(x.shape[1]) % (x.shape[1] // windows.counts.shape[2])
    choices = [summary < count for count in (1, reporters.OF_STATE, x.shape[1])]
    regression = logistic.fit_best(x, y, choices=choices, groups=windows.groups, seed=seeds.child_seed(seed, 5))
    mean, variance = training.moments(x, np.flatnonzero(~held), scale=-1)
    return partial(networks.corrected_regression, regression, mean=mean, deviation=np.sqrt(variance))


def learnable_runs(windows: Windows) -> np.ndarray:
    """The runs to learn from. One that has ended needs no predicting, and is used only if the rest are too few."""
    if windows.outcome.min() == windows.outcome.max():
        ending = "collapse" if windows.outcome[0] else "recovery" if windows.features is None else "no collapse"
        settings = "the selection or the game" if windows.features is None else "the parameters or the horizon"
        raise InputError(
            f"All {len(windows.outcome):,} training runs end in {ending}, and learning needs both outcomes; "
            f"simulate more runs, or change {settings}."
        )
    if len(windows.outcome) < FEWEST_RUNS:
        raise InputError(f"There are only {len(windows.outcome)} training runs; give at least {FEWEST_RUNS}.")
    undecided = windows.outcome[windows.undecided]
    enough = len(undecided) >= FEWEST_RUNS and undecided.min() != undecided.max()
    return windows.undecided if enough else np.ones(len(windows.outcome), bool)
