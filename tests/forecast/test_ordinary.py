"""The default forecaster on series whose future is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import norm

from tipwatch import abm, ml
from tipwatch.core.errors import InputError

TIMES, AHEAD, DRAWS = np.arange(170), 20, 5
MEANS = {
    "rising line": 20 + TIMES,
    "line through 0": 160.0 - TIMES,
    "line through 1": 0.2 + TIMES / 200,
    "season on a line": 50 + 0.2 * TIMES + 8 * np.sin(2 * np.pi * TIMES / 12) + 3 * np.cos(2 * np.pi * TIMES / 4),
}


def fitted(values, **options):
    return ml.Forecaster(rng=1, **options).fit(values)


def noises(rows=150):
    return np.random.default_rng(1).normal(size=(DRAWS, rows))


@pytest.mark.parametrize("name", MEANS)
def test_a_forecast_follows_the_mean_and_its_band_is_that_of_the_noise(name):
    mean, deviation = MEANS[name], np.ptp(MEANS[name]) / 80
    misses, widths = [], []
    for noise in noises():
        forecaster = fitted(mean[:-AHEAD] + deviation * noise)
        lower, _, upper = forecaster.forecast_interval(AHEAD)
        misses.append((forecaster.forecast(AHEAD)[0] - mean[-AHEAD:]).abs().max() / deviation)
        widths.append((upper - lower)[0].iloc[-1] / (2 * 1.645 * deviation))
    assert np.mean(misses) < 1.2
    assert 0.85 < np.median(widths) < 1.35


def test_a_few_of_the_last_training_rows_start_the_same_forecast_as_all():
    series = pd.Series(MEANS["season on a line"][:-AHEAD] + noises()[0])
    forecaster = fitted(series)
    pd.testing.assert_frame_equal(forecaster.forecast(AHEAD, after=series[-10:]), forecaster.forecast(AHEAD))


def test_growth_is_forecast_in_logs_unless_that_is_ruled_out():
    mean = 5 * np.exp(0.02 * TIMES)
    values = mean[:-AHEAD] * np.exp(0.05 * noises()[0])
    forecaster = fitted(values)
    np.testing.assert_allclose(forecaster.forecast(AHEAD)[0], mean[-AHEAD:], rtol=0.05)
    assert "ETS in logs" in forecaster.summary().splitlines()[1]
    assert "logs" not in fitted(values, densities=False).summary()


@pytest.mark.parametrize("memory", [0.6, 1])
def test_bands_hold_the_true_share_of_an_ar_series_and_of_a_walk(memory):
    powers, shares = memory ** np.arange(AHEAD + 1), []
    for noise in noises(300):
        values = lfilter([1], [1, -memory], noise)
        future = norm(values[-1] * powers[1:], np.sqrt(np.cumsum(powers[:-1] ** 2)))
        lower, _, upper = fitted(values + 100).forecast_interval(AHEAD)
        shares.append(future.cdf(upper[0] - 100) - future.cdf(lower[0] - 100))
    assert np.mean(shares) == pytest.approx(0.9, abs=0.04)


def test_each_column_gets_its_own_method_and_the_summary_names_it():
    noise, logistic = noises(300)[0], [0.3]
    for _ in range(299):
        logistic.append(3.9 * logistic[-1] * (1 - logistic[-1]))
    forecaster = fitted(pd.DataFrame({"map": logistic, "line": np.arange(300) + 5 * noise - 100}))
    np.testing.assert_allclose(forecaster.weights_.sum(), 1)
    assert forecaster.weights_.idxmax().to_dict() == {"map": "polynomial", "line": "ETS"}
    assert "of 'map' uses a polynomial autoregression." in forecaster.summary()
    assert (forecaster.network_, forecaster.history_, forecaster.uses_network()) == (None, None, False)
    with pytest.raises(InputError, match="No network was trained"):
        forecaster.forecast(part="network")


def test_a_network_that_loses_the_backtest_has_no_say():
    forecaster = fitted(MEANS["season on a line"][:-AHEAD] + noises()[0], window=2, width=4, depth=1, epochs=2)
    assert forecaster.backtest_errors_[0]["network"] > 1.5 * forecaster.backtest_errors_[0]["ETS"]
    assert not forecaster.uses_network()
    assert forecaster.forecast(AHEAD, part="network").notna().all(axis=None)


def test_a_bound_holds_only_if_it_is_stated_or_the_table_is_a_simulated_population():
    falling = MEANS["line through 0"][:-AHEAD] + noises()[0]
    assert fitted(falling).forecast(30)[0].iloc[-1] == pytest.approx(-19, abs=2)
    stated = fitted(falling, densities=True)
    assert stated.forecast(30)[0].iloc[-1] == stated.forecast_interval(30).lower[0].min() == 0
    dying = abm.simulate_populations(rates=[-0.1], interactions=[[-0.1]], noise=0.3, duration=30, rng=1)
    assert fitted(dying).forecast_interval(200).lower.min(axis=None) >= 0


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e6), (-1, 0)])
def test_units_do_not_matter(scale, shift):
    values = MEANS["season on a line"][:-AHEAD] + noises()[0]
    usual, other = (fitted(one, densities=False).forecast(AHEAD) for one in (values, scale * values + shift))
    np.testing.assert_allclose((other - shift) / scale, usual, atol=1e-3)


def test_a_datacollectors_counts_with_a_constant_and_a_trend_beside_them():
    model = abm.InvasionModel(abm.SmallWorld(n=200, mean_degree=4), defector_fraction=0.3, selection=0.01, rng=1)
    for _ in range(400):
        model.step()
    table = model.datacollector.get_model_vars_dataframe().assign(size=200, countdown=np.arange(420, 19, -1))
    forecaster = fitted(table.iloc[:300], densities=True)
    forecast = forecaster.forecast(200)
    assert forecast.index.tolist() == list(range(300, 500))
    np.testing.assert_allclose(forecast["C"] + forecast["D"], forecast["size"], rtol=1e-4)
    np.testing.assert_allclose(forecast["countdown"], np.maximum(420 - forecast.index, 0), atol=1e-3)
    # Nearly neutral drift is a martingale: the last count is the best prediction, and only seeing ahead beats it.
    errors = (forecaster.predict(table.iloc[300:]) - table.iloc[300:])["C"]
    assert np.sqrt(np.mean(errors**2) / np.mean(table["C"].diff().iloc[300:] ** 2)) == pytest.approx(1, abs=0.05)
