"""Logistic regression as plain numbers, which save as JSON and answer without Keras."""

import itertools
from typing import Any

import numpy as np
from scipy.special import expit

from tipwatch.core.seeds import generator

# The penalties that cross-validation tries, and the most rows that it needs to choose among them.
PENALTIES, FOLDS, MOST_ROWS = (100.0, 10.0, 1.0, 0.1), 5, 3000


def fit(x: np.ndarray, outcome: np.ndarray, *, standardise: bool = True, penalty: float = 1.0) -> dict[str, Any]:
    """The `slopes` and `intercept` on the scale of `x`. `standardise` penalises all columns alike in any units.

    An outcome between 0 and 1 counts as that share of a collapse.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    scaler, outcome = StandardScaler(with_std=standardise).fit(x), outcome.astype(float)
    weights = np.stack([1 - outcome, outcome], axis=1)
    rows, labels = np.nonzero(weights)
    regression = LogisticRegression(alpha=penalty, max_iter=1000)
    regression.fit(scaler.transform(x)[rows], labels, sample_weight=weights[rows, labels])
    slopes = regression.coef_[0] / (scaler.scale_ if standardise else 1)
    return {"slopes": slopes.tolist(), "intercept": float(regression.intercept_[0] - slopes @ scaler.mean_)}


def fit_best(
    x: np.ndarray, outcome: np.ndarray, *, choices: list[np.ndarray], groups: np.ndarray | None, seed: int
) -> dict[str, Any]:
    """The fit whose penalty and columns, a mask among `choices`, do best in cross-validation. Other slopes are 0."""
    chance = generator(seed)
    groups = np.arange(len(x)) if groups is None else groups
    fold = chance.permutation(groups.max() + 1)[groups] % FOLDS
    sampled = chance.permutation(len(x)) < MOST_ROWS
    splits = [(sampled & (fold != part), sampled & (fold == part)) for part in range(FOLDS)]
    splits = [(seen, held) for seen, held in splits if held.any() and seen.any() and np.ptp(outcome[seen]) > 0]

    def loss(candidate: tuple[np.ndarray, float]) -> float:
        columns, total = x[:, candidate[0]], 0.0
        for seen, held in splits:
            fitted = fit(columns[seen], outcome[seen], penalty=candidate[1])
            log_odds = columns[held] @ np.array(fitted["slopes"]) + fitted["intercept"]
            total += float((np.logaddexp(0, log_odds) - outcome[held] * log_odds).sum())
        return total

    chosen, penalty = min(itertools.product(choices, PENALTIES), key=loss)
    fitted, slopes = fit(x[:, chosen], outcome, penalty=penalty), np.zeros(x.shape[1])
    slopes[chosen] = fitted["slopes"]
    return fitted | {"slopes": slopes.tolist()}


def predict(fitted: dict[str, Any], x: np.ndarray) -> np.ndarray:
    """The probability for each row."""
    return expit(x @ np.array(fitted["slopes"]) + fitted["intercept"])
