"""The output layer, solved exactly after Adam has trained the rest. This is our addition to the paper's method.

A readout maps the network's memory and the window itself (a linear skip path) to the next changes. Ridge regression
gives one for each choice of lags and penalties, and the held-out rows choose among them.
"""

import itertools

import numpy as np

from tipwatch.ml.forecast.methods.protocol import Trial
from tipwatch.ml.forecast.methods.regression import MOST_RESIDUALS, features_of
from tipwatch.ml.forecast.methods.ridge import ridge
from tipwatch.ml.forecast.network.method import Body, Network, Readout
from tipwatch.ml.forecast.scaling import histories_of

# Rows of levels and of changes on the skip path, simplest first. A longer lag than the window's means the whole window.
LAGS = ((0, 0), (0, 1), (1, 0), (2, 0), (1, 1), (0, 10**6), (4, 0), (2, 2), (10**6, 0), (10**6, 10**6))
SKIP_PENALTIES = (1e-2, 1e-6, 1e-10, 1e-14)
MEMORY_PENALTIES = (np.inf, 1, 1e-2, 1e-6, 1e-10)
# How many candidates run for how many steps in each round of the closed loop's trial.
ROUNDS, TRIAL_STARTS = ((48, 25), (8, 250)), 3
ENDURANCE_STEPS, ENDURANCE_GROUP, ENDURANCE_TRIES = 600, 8, 24
# A series counts as free of noise when all but this share of the variance of its changes can be predicted.
PREDICTABLE = 1e-3


def solve_readouts(trial: Trial, body: Body, *, solve: bool) -> tuple[dict[str, list[Readout]], Network]:
    """The readouts of each part (combined, network and linear), and the combined part without the held-out rows.

    Candidates are judged as solved without those rows, and returned as solved with them.
    """
    reads, memory = body.features.reads, body.features.memory
    assert memory
    features = features_of(body.features, body.scaling, histories_of(trial.values[:-1], reads))
    targets, split = body.scaling.changes(trial.values)[reads - 1 :], trial.split - reads
    own = np.insert(memory.output_layer, [body.width] * (features.shape[1] - body.width - 1), 0, axis=0)

    def residuals(weights: np.ndarray) -> np.ndarray:
        return targets[split:][-MOST_RESIDUALS:] - features[split:][-MOST_RESIDUALS:] @ weights

    alone = Readout(own, residuals(own))
    if not solve:
        return {"combined": [alone] * 2, "network": [alone] * 2}, Network(body, alone, alone)
    penalties = _candidates(body.width, reads - 1, targets.shape[1])
    early = np.concatenate([ridge(features[:split], targets[:split], penalties), [own]])
    final = np.concatenate([ridge(features, targets, penalties), [own]])
    errors = np.array([np.mean(residuals(weights) ** 2) for weights in early])
    # Noise carries a series beyond the values trained on, where a network levels off and a line does not. So a
    # candidate comes last there if it penalises the newest level more than the network's memory.
    leans_on_network = np.append(penalties[:, -3] > penalties[:, 0], True) & (errors >= PREDICTABLE)
    # A simpler candidate wins unless another is better by more than luck in so many rows would explain.
    margin, linear, chosen = 1.01 + 4 / trial.held_out, np.append(np.isinf(penalties[:, 0]), False), {}
    for part, pool in (("combined", np.flatnonzero(~linear)), ("linear", np.flatnonzero(linear))):
        good = errors[pool] <= margin * errors[pool].min()
        rivals = pool[np.lexsort((np.where(good, leans_on_network[pool], errors[pool]), ~good))]
        # Under noise a few trial forecasts say little, and the best model of one step is the best to simulate.
        if errors[rivals[0]] < PREDICTABLE:
            for count, steps in ROUNDS:
                rivals[:count] = rivals[_closed_loop_losses(trial, body, early[rivals[:count]], steps).argsort()]
        chosen[part] = pool[good][leans_on_network[pool[good]].argmin()], _first_to_endure(trial, body, final, rivals)
    readouts = {part: [Readout(final[one], residuals(early[one])) for one in pair] for part, pair in chosen.items()}
    readouts = {"combined": readouts["combined"], "network": [alone] * 2, "linear": readouts["linear"]}
    near, far = (Readout(early[one], residuals(early[one])) for one in chosen["combined"])
    return readouts, Network(body, near, far)


def _candidates(width: int, rows: int, columns: int) -> np.ndarray:
    """A penalty for each feature of each candidate, simplest first. An infinite one leaves the feature out."""
    age = np.arange(rows, 0, -1)[:, None, None] + np.zeros((1, columns, 1))
    candidates = (
        (*[on_memory] * width, *np.where(age <= np.array(lags), on_skip, np.inf).ravel(), 0)
        for on_memory, lags, on_skip in itertools.product(MEMORY_PENALTIES, LAGS, SKIP_PENALTIES)
    )
    return np.array(list(dict.fromkeys(candidates)))


def _closed_loop_losses(trial: Trial, body: Body, weights: np.ndarray, steps: int) -> np.ndarray:
    steps = min(steps, 3 * trial.held_out // 4)
    starts = np.linspace(trial.split, len(trial.values) - steps, TRIAL_STARTS).astype(int)
    together = body.with_readout(Readout(np.repeat(weights, len(starts), axis=0), np.empty(0)))
    paths = together.forecast(trial.values, np.tile(starts, len(weights)), steps)
    truth = histories_of(trial.values, steps)[starts]
    return body.scaling.scaled_errors(paths.reshape(len(weights), *truth.shape), truth).mean(axis=(1, 2))


def _first_to_endure(trial: Trial, body: Body, weights: np.ndarray, ranked: np.ndarray) -> int:
    """The first that runs long past the table's end without running away, or else the first."""
    for group in itertools.batched(ranked[:ENDURANCE_TRIES], ENDURANCE_GROUP, strict=False):
        together = body.with_readout(Readout(weights[list(group)], np.empty(0)))
        ends = together.forecast(trial.values, np.full(len(group), len(trial.values)), ENDURANCE_STEPS)[:, -1]
        if (endures := np.isfinite(ends).all(axis=1)).any():
            return group[endures.argmax()]
    return ranked[0]
