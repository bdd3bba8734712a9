"""Scores of predicted probabilities of collapse, each with a 95% interval over runs."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from tipwatch.core import intervals

Z = NormalDist().inv_cdf(0.975)
BINS = 10
MOST_PARTS = 20


class Score(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def proportion(hits: int, count: int) -> Score:
    """hits/count with Wilson's interval, and undefined for no cases."""
    return _as_score(intervals.proportion(int(hits), int(count))) if count else Score()


def mean(values: np.ndarray, *, low: float = 0) -> Score:
    """The mean with Student's interval, kept inside the values that it can take."""
    return Score(*np.clip(_as_score(intervals.mean(values)), low, 1).tolist())


def roc_auc(collapsed: np.ndarray, probability: np.ndarray) -> Score:
    """The chance that a collapsing run is given more risk than a recovering one, with DeLong's interval."""
    positive, negative = np.sort(probability[collapsed]), np.sort(probability[~collapsed])
    if not len(positive) or not len(negative):
        return Score()
    beats, beaten = _share_below(negative, positive), _share_below(positive, negative)
    area, reach = float(beats.mean()), Z * math.sqrt(_variance_of_mean(beats) + _variance_of_mean(beaten))
    return Score(area, max(0.0, area - reach), min(1.0, area + reach))


def confusion(collapsed: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """Counts of runs by actual (rows) and predicted (columns) outcome, recovery first."""
    return np.bincount(2 * collapsed + (probability > 0.5), minlength=4).reshape(2, 2)


def all_scores(collapsed: np.ndarray, probability: np.ndarray) -> dict[str, Score]:
    """The paper's metrics for both outcomes, ROC AUC and the Brier score. Collapse is predicted above 0.5."""
    matrix = confusion(collapsed, probability)
    scores = {
        "accuracy": proportion(matrix.trace(), matrix.sum()),
        "roc_auc": roc_auc(collapsed, probability),
        "brier": mean((probability - collapsed) ** 2),
    }
    for side, outcome in enumerate(("recovery", "collapse")):
        hits, predicted, actual = matrix[side, side], matrix[:, side].sum(), matrix[side].sum()
        scores[f"precision_{outcome}"] = proportion(hits, predicted)
        scores[f"recall_{outcome}"] = proportion(hits, actual)
        # F1 is a rising function of the proportion TP/(TP + FP + FN), so that proportion's interval carries over.
        scores[f"f1_{outcome}"] = Score(*(2 * j / (1 + j) for j in proportion(hits, predicted + actual - hits)))
    return scores


def calibration(collapsed: np.ndarray, probability: np.ndarray) -> pd.DataFrame:
    """For each tenth of the predicted risk that holds any runs: their mean prediction, and how many did collapse."""
    bins = np.minimum(probability * BINS, BINS - 1).astype(int)
    groups = [bins == number for number in np.unique(bins)]
    rows = [(probability[runs].mean(), *proportion(collapsed[runs].sum(), runs.sum()), runs.sum()) for runs in groups]
    return pd.DataFrame(rows, columns=["predicted", "observed", "low", "high", "count"])


def by_groups[Key](
    scored: Callable[[np.ndarray], dict[Key, Score]],
    *,
    count: int,
    groups: np.ndarray | None,
    signed: Callable[[Key], bool],
) -> dict[Key, Score]:
    """`scored` for all `count` windows, with intervals widened for windows that share a long run and so its luck.

    The standard error is the jackknife's, leaving out one part of the groups at a time. `signed` says which
    scores are differences, and so may be negative.
    """
    found = scored(np.ones(count, bool))
    if groups is None or not count:
        return found
    part = np.unique(groups, return_inverse=True)[1] % MOST_PARTS
    if (parts := part.max() + 1) < 2:
        return {key: Score(score.value) for key, score in found.items()}
    without = [scored(part != left_out) for left_out in range(parts)]

    def widened(key: Key, score: Score) -> Score:
        deviation = np.std([each.get(key, Score()).value for each in without])
        reach = float(stdtrit(parts - 1, 0.975) * math.sqrt(parts - 1) * deviation)
        ends = np.minimum(score.low, score.value - reach), np.maximum(score.high, score.value + reach)
        return Score(score.value, *np.clip(ends, -1 if signed(key) else 0, 1).tolist())

    return {key: widened(key, score) for key, score in found.items()}


def _as_score(estimate: intervals.Estimate) -> Score:
    return Score(estimate.value, estimate.low, estimate.high)


def _share_below(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(ordered))


def _variance_of_mean(values: np.ndarray) -> float:
    return float(values.var(ddof=1) / len(values)) if len(values) > 1 else math.inf
