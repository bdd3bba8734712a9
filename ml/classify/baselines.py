"""The simple predictors that every classifier is scored beside. They are plain numbers, so they save as JSON."""

from typing import Any

import numpy as np

from tipwatch.ml.classify import logistic
from tipwatch.ml.classify.reporters import Units, summaries
from tipwatch.ml.classify.windows import Windows


def fit_baselines(windows: Windows, learnable: np.ndarray, units: Units | None) -> dict[str, Any]:
    """The share of collapses, and logistic regressions on the last values and, given units, on each reporter alone."""
    counts, outcome = windows.counts[learnable], windows.outcome[learnable]
    fitted = {"collapse_share": {"all": float(windows.outcome.mean()), "undecided": float(outcome.mean())}}
    fitted |= logistic.fit(_last_values(counts, units), outcome)
    if units is None:
        return fitted
    return fitted | {"alone": [logistic.fit(x, outcome) for x in summaries(counts, units).swapaxes(0, 1)]}


def predict_baselines(
    fitted: dict[str, Any], windows: Windows, units: Units | None, *, among: str
) -> dict[str, np.ndarray]:
    """Each baseline's probabilities. `majority` gives the commoner outcome `among` all runs or the undecided ones."""
    return {
        "logistic": windows.settle(logistic.predict(fitted, _last_values(windows.counts, units))),
        "majority": np.full(len(windows.counts), fitted["collapse_share"][among]),
    }


def predict_alone(fitted: dict[str, Any], windows: Windows, units: Units) -> list[np.ndarray]:
    """For each reporter, the probabilities from its window alone."""
    by_reporter = summaries(windows.counts, units).swapaxes(0, 1)
    return [logistic.predict(regression, x) for regression, x in zip(fitted["alone"], by_reporter, strict=True)]


def _last_values(counts: np.ndarray, units: Units | None) -> np.ndarray:
    return counts[:, -1].astype(float) if units is None else units.scaled(counts[:, -1])
