"""The two simple predictors that every classifier is scored beside. They are plain numbers, so they save as JSON."""

from typing import Any

import numpy as np

from tipwatch.ml.classify.windows import Windows


def fit_baselines(windows: Windows, learnable: np.ndarray) -> dict[str, Any]:
    """The share of collapses, and a logistic regression on the last counts of the runs that a network learns from."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    last, outcome = windows.counts[learnable, -1].astype(float), windows.outcome[learnable]
    scaler = StandardScaler().fit(last)
    regression = LogisticRegression(max_iter=1000).fit(scaler.transform(last), outcome)
    slopes = regression.coef_[0] / scaler.scale_
    return {
        "collapse_share": {"all": float(windows.outcome.mean()), "undecided": float(outcome.mean())},
        "slopes": slopes.tolist(),
        "intercept": float(regression.intercept_[0] - slopes @ scaler.mean_),
    }


def predict_baselines(fitted: dict[str, Any], windows: Windows, *, among: str) -> dict[str, np.ndarray]:
    """Each baseline's probabilities. `majority` gives the commoner outcome `among` all runs or the undecided ones."""
    log_odds = windows.counts[:, -1] @ np.array(fitted["slopes"]) + fitted["intercept"]
    return {
        "logistic": windows.settle((1 + np.tanh(log_odds / 2)) / 2),
        "majority": np.full(len(log_odds), fitted["collapse_share"][among]),
    }
