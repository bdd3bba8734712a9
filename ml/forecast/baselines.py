"""The linear baseline: a vector autoregression with an intercept, fitted by statsmodels."""

import numpy as np

from tipwatch.ml.forecast.coding import Coding, histories_of, inverse


def fit_var(values: np.ndarray, coding: Coding, *, split: int, longest: int) -> np.ndarray:
    """The weights of the order, up to `longest`, that best predicts the rows from `split` on, refitted on all rows.

    They apply to standardised values, and have a row for each lag and column, oldest first, and then the intercept.
    """
    scaled = (values - coding.level_mean) * inverse(coding.level_sd)
    errors = {}
    for order in range(1, max(1, min(longest, (split - 2) // (values.shape[1] + 1))) + 1):
        histories = histories_of(values[split - order : -1], order)
        predicted = forecast_var(_weights(scaled[:split], order), coding, histories, steps=1)
        errors[order] = coding.scaled_errors(predicted[:, 0], values[split:]).mean()
    return _weights(scaled, min(errors, key=errors.__getitem__))


def forecast_var(weights: np.ndarray, coding: Coding, histories: np.ndarray, *, steps: int) -> np.ndarray:
    """The values (path, step, column) that follow `histories` (path, row, column)."""
    order = (len(weights) - 1) // weights.shape[1]
    scaled = np.empty((len(histories), order + steps, weights.shape[1]))
    scaled[:, :order] = (histories[:, -order:] - coding.level_mean) * inverse(coding.level_sd)
    with np.errstate(over="ignore", invalid="ignore"):
        for step in range(steps):
            scaled[:, order + step] = (
                scaled[:, step : order + step].reshape(len(scaled), -1) @ weights[:-1] + weights[-1]
            )
        return scaled[:, order:] * coding.level_sd + coding.level_mean


def _weights(scaled: np.ndarray, order: int) -> np.ndarray:
    from statsmodels.tsa.vector_ar.var_model import VAR

    # VAR refuses a single column, and an intercept beside a constant one. A column of ones as data avoids both.
    rows, columns = scaled.shape
    lags = VAR(np.column_stack([scaled, np.ones(rows)])).fit(order, trend="n").coefs[::-1, :columns]
    return np.vstack([lags[..., :columns].transpose(0, 2, 1).reshape(-1, columns), lags[..., columns].sum(axis=0)])
