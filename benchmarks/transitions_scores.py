"""What the evaluations of the transition detector share: the classical trends, and intervals by series."""

import numpy as np
import pandas as pd

from tipwatch import ews
from tipwatch.core import intervals

RESAMPLES = 2000


def trends(values: np.ndarray, **options: object) -> dict[str, np.ndarray]:
    """Kendall's tau of rolling variance and of lag-1 autocorrelation, for series along the last axis."""
    found = ews.indicators(values, indicators=["variance", "ac1"], **options)
    return {f"{name} trend": np.nan_to_num(ews.kendall_tau(rolling)) for name, rolling in found.items()}


def auc(scores: np.ndarray, labels: np.ndarray, series: np.ndarray | None = None) -> intervals.Estimate:
    """The ROC AUC of the pooled scores, with a 95% interval from resampling whole series within each label."""
    resampled = resampled_aucs(scores, labels, series)
    return intervals.Estimate(resampled[0], *np.quantile(resampled[1:], [0.025, 0.975]))


def resampled_aucs(scores: np.ndarray, labels: np.ndarray, series: np.ndarray | None = None) -> np.ndarray:
    """The AUC of the series as they are, then of each resample. Equal labels and series get equal resamples."""
    scores, labels, rng = np.asarray(scores, float), np.asarray(labels, bool), np.random.default_rng(0)
    series = np.arange(len(scores)) if series is None else np.asarray(series)
    wins = (1 + np.sign(scores[labels, None] - scores[~labels])) / 2
    weights = []
    for side in (labels, ~labels):
        codes, names = pd.factorize(series[side])
        drawn = rng.multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES)
        counts = np.vstack([np.ones(len(names)), drawn])[:, codes]
        weights.append(counts / counts.sum(axis=1, keepdims=True))
    return ((weights[0] @ wins) * weights[1]).sum(axis=1)


def shown(estimate: intervals.Estimate, spec: str = ".3f") -> str:
    return f"{estimate.value:{spec}} ({estimate.low:{spec}}–{estimate.high:{spec}})"


def share(hits: np.ndarray) -> str:
    return shown(intervals.proportion(int(np.sum(hits)), np.size(hits)), ".1%")
