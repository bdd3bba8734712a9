"""The output layer, solved exactly after Adam has trained the rest. This is our addition to the paper's method.

A readout maps the network's memory and the window itself (a linear skip path) to the next changes. Ridge regression
gives one for each choice of lags and penalties, and the validation span chooses among them.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from tipwatch.ml.forecast.coding import Coding
from tipwatch.ml.forecast.rollout import Rollout

# Rows of levels and of changes on the skip path, simplest first. A longer lag than the window's means the whole window.
LAGS = ((0, 0), (0, 1), (1, 0), (2, 0), (1, 1), (0, 10**6), (4, 0), (2, 2), (10**6, 0), (10**6, 10**6))
SKIP_PENALTIES = (1e-2, 1e-6, 1e-10, 1e-14)
MEMORY_PENALTIES = (np.inf, 1e-2, 1e-6, 1e-10)
TRIAL_STARTS, TRIAL_STEPS, ENDURANCE_STEPS = 3, 300, 1000
MOST_RESIDUALS = 5000
# A series counts as free of noise when all but this share of the variance of its changes can be predicted.
PREDICTABLE = 1e-3
# A change this many times the largest in training means that a forecast has run away.
RUNAWAY = 10


class Readout(NamedTuple):
    """`weights` has a row a regressor and then the bias. `residuals` are its standardised errors in validation."""

    weights: np.ndarray
    residuals: np.ndarray


class Readouts(NamedTuple):
    """They differ because the most accurate one step ahead often amplifies its own rounding errors when fed them."""

    one_step: Readout
    closed_loop: Readout


class Samples(NamedTuple):
    """The training table's windows in time order, of which those from `split` on are for validation."""

    histories: np.ndarray
    regressors: np.ndarray
    targets: np.ndarray
    values: np.ndarray
    split: int


def apply(weights: np.ndarray, regressors: np.ndarray) -> np.ndarray:
    """A readout's standardised changes."""
    return regressors @ weights[:-1] + weights[-1]


def solve_readouts(
    samples: Samples, own_layer: list[np.ndarray], rollout: Rollout, *, solve: bool
) -> dict[str, Readouts]:
    """The readouts of each part: combined, network and linear.

    Candidates are judged as solved without the validation span, and returned as solved with it.
    """
    kernel, bias = own_layer
    regressors, targets, split = samples.regressors, samples.targets, samples.split
    own = np.vstack([kernel, np.zeros((regressors.shape[1] - len(kernel), len(bias))), bias])

    def residuals(weights: np.ndarray) -> np.ndarray:
        return (targets[split:] - apply(weights, regressors[split:]))[-MOST_RESIDUALS:]

    if not solve:
        return dict.fromkeys(("combined", "network"), Readouts(*[Readout(own, residuals(own))] * 2))
    penalties = _candidates(len(kernel), samples.histories.shape[1] - 1, targets.shape[1])
    early = np.stack([*_ridge(regressors[:split], targets[:split], penalties), own])
    final = np.stack([*_ridge(regressors, targets, penalties), own])
    one_step = np.array([np.mean(residuals(weights) ** 2) for weights in early])
    # A simpler candidate wins unless another is better by more than luck in so many rows would explain.
    margin = 1.01 + 4 / (len(targets) - split)
    numbers = np.arange(len(early))
    pools = {"combined": numbers, "network": numbers[-1:], "linear": numbers[:-1][np.isinf(penalties[:, 0])]}
    # Noise carries a series beyond the values trained on, where a network levels off and a line does not. So a
    # candidate comes last there if it penalises the newest level more than the network's memory.
    leans_on_network = np.append(penalties[:, -2] > penalties[:, 0], True) & (one_step >= PREDICTABLE)

    def simplest_good(pool: np.ndarray) -> int:
        good = pool[one_step[pool] <= margin * one_step[pool].min()]
        return good[leans_on_network[good].argmin()]

    near = far = [simplest_good(pool) for pool in pools.values()]
    # Under noise a few trial forecasts say little, and the best model of one step is the best to simulate.
    noiseless = one_step[near] < PREDICTABLE
    # The network has no rival in its own pool, so whether it endures decides nothing.
    if noiseless.any() or not _endures(samples, final[near], rollout)[[0, 2]].all():
        endures = _endures(samples, final, rollout)
        stable = [pool[endures[pool]] if endures[pool].any() else pool for pool in pools.values()]
        far = [simplest_good(pool) for pool in stable]
        if noiseless.any():
            errors = _closed_loop_errors(samples, early, rollout)
            far = np.where(noiseless, [pool[errors[pool].argmin()] for pool in stable], far).tolist()
    return {
        part: Readouts(*(Readout(final[number], residuals(early[number])) for number in chosen))
        for part, *chosen in zip(pools, near, far, strict=True)
    }


def runs_away(coding: Coding, paths: np.ndarray, largest_change: float) -> np.ndarray:
    """Whether each row of `paths` (…, row, column) after the first is infinite, or a jump unlike any in training."""
    sane = np.isfinite(paths[..., 1:, :]) & (np.abs(coding.changes(paths)) <= RUNAWAY * max(largest_change, 1))
    return ~sane.all(axis=-1)


def _candidates(memory: int, rows: int, columns: int) -> np.ndarray:
    """A penalty for each regressor of each candidate, simplest first. An infinite one leaves the regressor out."""
    age = np.arange(rows, 0, -1)[:, None, None] + np.zeros((1, columns, 1))
    candidates = (
        (*[on_memory] * memory, *np.where(age <= np.array(lags), on_skip, np.inf).ravel())
        for on_memory, lags, on_skip in itertools.product(MEMORY_PENALTIES, LAGS, SKIP_PENALTIES)
        if not on_skip < on_memory * 1e-9 < np.inf
    )
    return np.array(list(dict.fromkeys(candidates)))


def _ridge(regressors: np.ndarray, targets: np.ndarray, penalties: np.ndarray) -> list[np.ndarray]:
    # Normal equations would square a condition number that is already near 1e7. One QR serves every candidate.
    count = regressors.shape[1]
    reduced: Any = np.linalg.qr(np.column_stack([regressors, np.ones(len(targets)), targets]), mode="r")
    solutions = []
    for penalty in np.column_stack([penalties, np.zeros(len(penalties))]):
        used = np.flatnonzero(np.isfinite(penalty))
        shrinking = np.diag(np.sqrt(penalty[used] * len(targets)))
        stacked = np.block(
            [[reduced[:, used], reduced[:, count + 1 :]], [shrinking, np.zeros((len(used), targets.shape[1]))]]
        )
        triangle: Any = np.linalg.qr(stacked, mode="r")[: len(used)]
        weights = np.zeros((count + 1, targets.shape[1]))
        weights[used] = np.linalg.solve(triangle[:, : len(used)], triangle[:, len(used) :])
        solutions.append(weights)
    return solutions


def _closed_loop_errors(samples: Samples, weights: np.ndarray, rollout: Rollout) -> np.ndarray:
    """Each candidate's error over a few trial forecasts in the validation span."""
    histories, rows = samples.histories, samples.histories.shape[1]
    steps = min(TRIAL_STEPS, 3 * (len(histories) - samples.split) // 4)
    errors = np.zeros(len(weights))
    for start in np.linspace(samples.split, len(histories) - steps, TRIAL_STARTS).astype(int):
        paths = rollout(histories[[start] * len(weights)], weights, steps=steps)
        errors += rollout.coding.scaled_errors(paths, samples.values[start + rows : start + rows + steps]).mean(axis=1)
    return errors


def _endures(samples: Samples, weights: np.ndarray, rollout: Rollout) -> np.ndarray:
    """Whether each candidate runs long past the table's end without running away."""
    shape = samples.histories.shape[1:]
    paths = rollout(
        np.broadcast_to(samples.values[-shape[0] :], (len(weights), *shape)), weights, steps=ENDURANCE_STEPS
    )
    return runs_away(rollout.coding, paths, np.abs(samples.targets).max()).sum(axis=1) == 0
