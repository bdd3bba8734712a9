"""A forecaster of a dozen lines that the product's own must beat."""

import numpy as np
from sklearn.preprocessing import PolynomialFeatures


def polynomial_forecast(table, *, after, steps, degree=3, lags=2):
    """Ridge regression of the next change on a polynomial of the last rows, then fed its own output."""
    mean, scale = table.mean(axis=0), table.std(axis=0)
    scaled, history = (table - mean) / scale, list((after[-lags:] - mean) / scale)
    powers = PolynomialFeatures(degree).fit(np.zeros((1, lags * table.shape[1]))).powers_
    features = np.array(
        [np.prod(scaled[row - lags : row].ravel() ** powers, axis=1) for row in range(lags, len(table))]
    )
    changes = np.diff(scaled, axis=0)[lags - 1 :]
    weights = np.linalg.solve(features.T @ features + 1e-8 * np.eye(len(powers)), features.T @ changes)
    for _ in range(steps):
        history.append(np.clip(history[-1] + np.prod(np.ravel(history[-lags:]) ** powers, axis=1) @ weights, -9, 9))
    return np.array(history[lags:]) * scale + mean
