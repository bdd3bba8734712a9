"""Continuing states to their end: soft labels for training, and the scores that no predictor can beat."""

from typing import NamedTuple

import numpy as np

from tipwatch import abm
from tipwatch.abm.evolution.stored import setting_of
from tipwatch.core.errors import InputError
from tipwatch.ml.classify.windows import WITH_HORIZON, Windows, time_of

# Few continuations bias the best accuracy upward where risks lie near one half, however many runs there are.
BY_DEFAULT, FEWEST_BY_DEFAULT = 64, 16
# A Mesa model's costs: an agent's step in compiled updates, a bare step in agents' steps, and a copy in steps.
UPDATES_PER_AGENT, AGENTS_PER_STEP, STEPS_PER_COPY = 100, 3, 30
# Likewise an update under any rule, and a copy of such a run.
UPDATES_PER_EVOLVING, UPDATES_PER_COPY = 5, 50_000


class Futures(NamedTuple):
    """For each run, how many continuations of its window's last state had an outcome, and how many collapsed."""

    collapses: np.ndarray
    finished: np.ndarray

    def where(self, keep: np.ndarray) -> Futures:
        return Futures(self.collapses[keep], self.finished[keep])


def affordable(windows: Windows, *, updates: float) -> float:
    """How many continuations, of all the runs together, cost about `updates` compiled updates; 0 if there can be none.

    It is reckoned and not timed, so that the same call gives the same numbers.
    """
    if (runs := windows.runs) is None or not windows.replayable:
        return 0
    count, last = len(windows.names), runs[time_of(runs)].values[-1]
    if windows.model in ("evolution", "windows"):
        ahead = runs.attrs["horizon"] if windows.model == "windows" else runs.attrs["generations"] - last
        remaining = count * (ahead * setting_of(runs).n * UPDATES_PER_EVOLVING + UPDATES_PER_COPY)
    elif "steps" not in runs:
        return 0
    else:
        remaining = np.maximum(runs["steps"].values - last, 0).sum(dtype=float)
    if windows.model == "mesa":
        agents = len(abm.replay(runs, run=windows.names[0]).agents) + AGENTS_PER_STEP
        remaining = (remaining + STEPS_PER_COPY * count) * agents * UPDATES_PER_AGENT
    return updates * count / max(remaining, 1)


def continue_windows(
    windows: Windows, *, continuations: int, seed: int, workers: int | None, progress: bool
) -> Futures:
    """Play each state on, with fresh random numbers."""
    if windows.runs is None or (windows.features is not None and not windows.replayable):
        raise InputError(
            "These windows cannot be played on; give an ensemble with its own outcomes, or leave continuations unset."
        )
    ends = abm.continue_runs(windows.runs, continuations=continuations, rng=seed, workers=workers, progress=progress)
    collapsed = ends["collapsed"].transpose("run", "continuation").values
    if windows.model in WITH_HORIZON:
        return Futures(collapsed.sum(axis=1), np.full(len(collapsed), continuations))
    finished = ends["finished"].transpose("run", "continuation").values
    return Futures((collapsed & finished).sum(axis=1), finished.sum(axis=1))


def best_scores(futures: Futures) -> dict[str, np.ndarray]:
    """For each run, estimates of the best expected scores, which are max(q, 1 − q) and q(1 − q) for its true risk q.

    `accuracy_plug_in` answers with the majority of the continuations and is scored on the same ones, so it is too
    high. `accuracy_split` chooses on half of them and is scored on the other half, averaged over all such splits, so
    it is too low. `accuracy` is the mean of the plug-in and the leave-one-out scores, whose biases of order 1/B cancel.
    """
    from scipy.stats import hypergeom

    (hits, size), of_run = np.unique(np.stack(futures), axis=1, return_inverse=True)
    risk = hits / size
    plug_in = np.maximum(risk, 1 - risk)
    leave_one_out = risk * _warns(hits - 1, size - 1) + (1 - risk) * (1 - _warns(hits, size - 1))

    half, seen = size // 2, np.arange(size.max() // 2 + 1)[:, None]
    risk_in_rest, warns = (hits - seen) / (size - half), _warns(seen, half)
    split = (hypergeom.pmf(seen, size, hits, half) * (warns * risk_in_rest + (1 - warns) * (1 - risk_in_rest))).sum(0)
    scores = {
        "accuracy": (plug_in + leave_one_out) / 2,
        "accuracy_split": split,
        "accuracy_plug_in": plug_in,
        "brier": risk * (1 - risk) * size / (size - 1),
    }
    return {name: values[of_run.ravel()] for name, values in scores.items()}


def expected_scores(probability: np.ndarray, risk: np.ndarray) -> dict[str, np.ndarray]:
    """A predictor's scores averaged over each run's continuations, which removes most of the luck of one outcome."""
    return {
        "accuracy": np.where(probability > 0.5, risk, 1 - risk),
        "brier": risk * (1 - probability) ** 2 + (1 - risk) * probability**2,
    }


def _warns(collapses: np.ndarray, size: np.ndarray) -> np.ndarray:
    """1 where most continuations collapsed, and the toss of a coin at a tie."""
    return np.heaviside(2 * collapses - size, 0.5)
