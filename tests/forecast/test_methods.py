"""Each method beside an independent answer."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import odeint
from scipy.signal import lfilter
from sklearn.linear_model import Ridge
from sklearn.preprocessing import PolynomialFeatures
from statsmodels.tsa.api import VAR, AutoReg
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

from tipwatch import ml
from tipwatch.ml.forecast.methods.baselines import Var
from tipwatch.ml.forecast.methods.bases import Polynomial
from tipwatch.ml.forecast.methods.ridge import ridge
from tipwatch.ml.forecast.methods.seasons import find_season
from tipwatch.ml.forecast.methods.smoother import Smoother
from tipwatch.ml.forecast.scaling import Scaling


@pytest.mark.parametrize("columns", [1, 3])
def test_the_var_baseline_is_statsmodels(columns):
    noise = np.random.default_rng(1).normal(size=(600, columns))
    values = 5 + lfilter([1], [1, -0.5, 0.7], noise + np.roll(noise, 1, axis=1) / 2, axis=0)
    (ours,) = Var.fit(values, Scaling.learn(values), split=480, longest=2).forecast(values, np.array([600]), 5)
    theirs = VAR(values).fit(2).forecast(values, 5) if columns > 1 else AutoReg(values, 2).fit().forecast(5)[:, None]
    np.testing.assert_allclose(ours, theirs, rtol=1e-8)


def test_one_model_of_the_smoother_is_statsmodels_holt_once_the_start_is_forgotten():
    series = np.random.default_rng(1).normal(size=400).cumsum().cumsum()
    holt = ETSModel(series, trend="add", initialization_method="known", initial_level=0, initial_trend=0)
    # Its level is the one predicted for the next row, so that gain includes the slope's.
    ours = Smoother(np.array([[0.5 + 0.2, 0.2, 0, 0, 0, 1, 0]]), np.ones(1)).forecast(series, np.array([400]), 10)
    np.testing.assert_allclose(ours[0], holt.smooth([0.5, 0.2]).forecast(10), rtol=1e-8)


@pytest.mark.parametrize("period", [4, 7, 12, 52, 10.6])
def test_a_season_is_found(period):
    times = np.arange(300)
    series = 0.05 * times + 3 * np.sin(2 * np.pi * times / period) + np.random.default_rng(1).normal(size=300)
    assert find_season(series).period == pytest.approx(period, rel=0.02)


def test_ridge_and_polynomials_are_scikit_learns():
    rng = np.random.default_rng(1)
    levels, targets = rng.normal(size=(100, 2, 2)), rng.normal(size=(100, 2))
    features = Polynomial(2, 3)(levels)
    np.testing.assert_allclose(features, PolynomialFeatures(3).fit_transform(levels.reshape(100, -1)))
    every, some = ridge(features, targets, [np.full(35, 0.1), np.r_[np.inf, np.full(9, 0.1), np.full(25, np.inf)]])
    np.testing.assert_allclose(every, Ridge(10, fit_intercept=False).fit(features, targets).coef_.T)
    np.testing.assert_allclose(some[1:10], Ridge(10, fit_intercept=False).fit(features[:, 1:10], targets).coef_.T)


def lorenz(rows):
    def slope(state, _):
        x, y, z = state
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    return odeint(slope, (1, 1, 20), 0.02 * np.arange(500 + rows), rtol=1e-11, atol=1e-11)[500:]


def test_lorenz_is_forecast_for_over_twelve_lyapunov_times():
    values = lorenz(4000)
    forecaster = ml.Forecaster(methods=["ets", "polynomial"], rng=1).fit(values[:2000])
    assert forecaster.valid_steps(values, steps=1000, starts=9)["forecaster"].median() * 0.02 * 0.906 > 12


def test_a_prediction_sees_through_the_noise_of_measurement():
    truth = lorenz(1500)
    deviation = 0.02 * truth.std(axis=0)
    seen = truth + deviation * np.random.default_rng(1).normal(size=truth.shape)
    forecaster = ml.Forecaster(methods=["ets", "polynomial"], rng=1).fit(seen[:1000])
    # The true equations, started from the last measurement, would be a whole deviation of the noise off.
    assert np.std((forecaster.predict(seen).to_numpy() - truth)[1000:] / deviation) < 0.5
    starts = range(1000, 1480, 30)
    bands = [forecaster.forecast_interval(20, after=seen[:start], paths=100) for start in starts]
    assert np.mean([band.coverage(pd.DataFrame(seen)) for band in bands]) == pytest.approx(0.9, abs=0.06)


def test_a_kernel_follows_a_map_that_no_polynomial_fits():
    values = [0.3]
    for _ in range(1200):
        values.append(values[-1] * np.exp(3 * (1 - values[-1])))
    forecaster = ml.Forecaster(methods=["ets", "kernel"], rng=1).fit(np.array(values[:800]))
    assert forecaster.valid_steps(np.array(values), steps=60)["forecaster"].median() > 20
