"""The Kalman filter of linear models with one source of error, compiled, for many models at once.

Each is y = w·x + e and x' = T x + g e. A row of T holds `own` on its diagonal, and `cross` in the column `partner`.
Variances are multiples of that of e.
"""

import numpy as np

from tipwatch.core.compiling import compiled


@compiled(error_model="numpy")
def kalman_filter(
    series: np.ndarray,
    own: np.ndarray,
    cross: np.ndarray,
    partner: np.ndarray,
    observed: np.ndarray,
    gains: np.ndarray,
    slots: np.ndarray,
    states: np.ndarray,
    covariances: np.ndarray,
    predictions: np.ndarray,
    variances: np.ndarray,
    work: np.ndarray,
) -> None:
    """Fill `predictions` and their `variances` (model, time), and carry `covariances` from the first time to the last.

    The state that predicts time t is put in `states[model, slots[t]]`. `work` has a row a state, and three more.
    """
    size = observed.size
    state, spread, response = work[size], work[size + 1], work[size + 2]
    for model in range(own.shape[0]):
        keep, gain, covariance = own[model], gains[model], covariances[model]
        for i in range(size):
            state[i] = 0.0
        for time in range(series.size):
            predicted, variance = 0.0, 1.0
            for i in range(size):
                spread[i] = 0.0
                for j in range(size):
                    spread[i] += covariance[i, j] * observed[j]
                    work[i, j] = keep[i] * covariance[i, j] + cross[i] * covariance[partner[i], j]
                predicted += observed[i] * state[i]
                variance += observed[i] * spread[i]
            predictions[model, time], variances[model, time] = predicted, variance
            for i in range(size):
                response[i] = (keep[i] * spread[i] + cross[i] * spread[partner[i]] + gain[i]) / variance
            for i in range(size):
                spread[i] = keep[i] * state[i] + cross[i] * state[partner[i]] + response[i] * (series[time] - predicted)
                for j in range(i + 1):
                    carried = work[i, j] * keep[j] + work[i, partner[j]] * cross[j]
                    covariance[i, j] = carried + gain[i] * gain[j] - response[i] * response[j] * variance
                    covariance[j, i] = covariance[i, j]
            for i in range(size):
                states[model, slots[time + 1], i] = state[i] = spread[i]
