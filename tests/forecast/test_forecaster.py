import numpy as np
import pandas as pd
import pytest
from scipy.stats import gamma, norm

from tipwatch import abm, ml
from tipwatch.core.errors import InputError
from tipwatch.ml.forecast.methods.shocks import draw_shocks
from tipwatch.ml.forecast.network.architectures import build_network
from tipwatch.ml.forecast.network.features import Memory

SMALL = {"window": 2, "width": 4, "epochs": 2, "rng": 1}


def test_hdn_lv_has_the_papers_layers_in_order(cycle):
    kinds = [type(layer).__name__ for layer in cycle[0].network_.layers]
    assert [kind for kind in kinds if kind not in ("InputLayer", "Reshape", "Rescaling")] == [
        *["Conv2D", "Dense", "Softmax"],
        *["Dense"] * 4,
        *["GRU", "Dense"],
    ]


@pytest.mark.parametrize(("architecture", "rows", "columns"), [("gru", 3, 2), ("hdn_lv", 2, 1), ("hdn_lv", 4, 2)])
def test_the_numpy_forward_pass_is_that_of_keras(architecture, rows, columns):
    rng = np.random.default_rng(1)
    network = build_network(architecture, (rows, columns, 2), depth=2, width=5, input_scale=0.5, batches=1)
    network.set_weights([rng.normal(size=weights.shape) for weights in network.get_weights()])
    windows, memory = rng.normal(size=(7, rows, columns, 2)), Memory(network)
    ours = memory(windows[..., 0]) @ memory.output_layer[:-1] + memory.output_layer[-1]
    np.testing.assert_allclose(ours, network(windows), atol=1e-4)


def test_a_network_by_name_stands_alone_and_keeps_a_line_straight():
    line = 20 + np.arange(150) + 3 * np.random.default_rng(1).normal(size=150)
    forecaster = ml.Forecaster("gru", width=4, epochs=2, rng=1).fit(line)
    assert forecaster.weights_[0].to_dict() == {"network": 1}
    assert forecaster.uses_network(steps=30)
    assert forecaster.forecast(30)[0].iloc[-1] == pytest.approx(199, abs=8)


def test_one_step_ahead_halves_the_papers_error_and_scores_say_so(cycle):
    forecaster, table = cycle
    later = table.iloc[2000:]
    predicted, scores = forecaster.predict(later), forecaster.score(table)
    assert predicted.index.equals(later.index)
    for method, values in {"forecaster": predicted, "last value": table.shift().iloc[2000:]}.items():
        accuracy = 1 - np.abs(values - later).to_numpy().sum() / later.to_numpy().sum()
        assert scores.loc[method, "accuracy"] == pytest.approx(accuracy, abs=1e-7)
    assert scores.loc["forecaster", "accuracy"] > 0.99955
    assert scores.loc["network alone", "accuracy"] > 0.99
    assert (scores.loc[["VAR", "last value"], "forecaster_is"] == "better").all()
    assert "noise alone" not in scores.index


def test_a_prediction_and_its_interval_never_see_their_row_or_later_ones(noisy):
    forecaster, table = noisy
    later = table.iloc[2000:2100]
    changed = later.copy()
    changed.iloc[50:] *= 2
    for before, after in zip(
        *((forecaster.predict(t), *forecaster.predict_interval(t)) for t in (later, changed)), strict=True
    ):
        np.testing.assert_allclose(before.iloc[:51], after.iloc[:51], rtol=1e-9)
        assert (before.iloc[51] != after.iloc[51]).all()


def test_columns_are_matched_by_name_and_a_detached_table_starts_empty(cycle):
    forecaster, table = cycle
    detached = forecaster.predict(table.iloc[2100:, ::-1].assign(site="a"))
    assert detached.iloc[:9].isna().all(axis=None)
    np.testing.assert_allclose(detached.iloc[9:], forecaster.predict(table.iloc[2000:]).iloc[109:], rtol=1e-4)


def test_the_closed_loop_equals_feeding_predictions_back(cycle):
    forecaster, table = cycle
    rows = table.iloc[1990:2060].copy()
    for row in range(10, len(rows)):
        rows.iloc[row] = forecaster.predict(rows.iloc[row - 9 : row + 1], part="network").iloc[-1]
    pd.testing.assert_frame_equal(forecaster.forecast(60, part="network"), rows.iloc[10:], rtol=2e-3, atol=0)


def test_a_forecast_tracks_the_cycle_and_valid_steps_agrees(cycle):
    forecaster, table = cycle
    forecast = forecaster.forecast(steps=300, after=table.iloc[:2500])
    assert (forecast - table.loc[forecast.index]).abs().max(axis=None) < 0.5
    assert (forecast > 0).all(axis=None)
    valid = forecaster.valid_steps(table, steps=100, starts=1).iloc[0]
    drifted = (((table.iloc[2000:2100] - table.iloc[1999]) / table.iloc[:2000].std(ddof=0)) ** 2).mean(axis=1) >= 0.16
    assert (valid["forecaster"], valid["last value"]) == (100, drifted.argmax())
    with pytest.warns(UserWarning, match="too narrow"):
        forecaster.forecast_interval(5)


def test_a_forecast_that_runs_away_says_so():
    forecaster = ml.Forecaster("gru", **SMALL).fit(1.5 ** np.arange(80))
    with pytest.warns(UserWarning, match="ran away"):
        forecast = forecaster.forecast(2000)[0]
    assert forecast.isna().tolist() == sorted(forecast.isna()) != [False] * 2000
    assert forecast.iloc[0] == pytest.approx(1.5**80)


def test_under_noise_the_error_is_near_the_floor_and_intervals_cover(noisy):
    forecaster, table = noisy
    later = table.iloc[2000:]
    errors = forecaster.score(later)["error"]
    assert 0.99 < errors["forecaster"] / errors["noise alone"] < 1.02
    for level in (0.5, 0.9):
        lower, _, upper = forecaster.predict_interval(later, level=level)
        assert ((lower < later) & (later < upper)).mean(axis=None) == pytest.approx(level, abs=0.02)


def test_far_ahead_the_interval_is_that_of_the_stationary_distribution(noisy):
    exact = gamma(2 * 2 / 0.01 - 1, scale=0.01 / 2)
    bounds = [bound["x2"].iloc[50:].mean() for bound in noisy[0].forecast_interval(100)]
    # In probability, and with room for the width that the band adds for the uncertainty of its errors.
    np.testing.assert_allclose(exact.cdf(bounds), [0.05, 0.5, 0.95], atol=0.04)


def test_the_seed_repeats_training_the_optimizer_changes_it_and_dates_survive_saving(tmp_path):
    dates = pd.date_range("2001-01-31", periods=200, freq="ME", tz="Europe/Vienna")
    series = pd.Series(np.sin(np.arange(200) / 3), dates)
    first, again, constant = (
        ml.Forecaster("gru", optimizer=optimizer, solve=False, **SMALL).fit(series[:-5])
        for optimizer in ("adam_decay", "adam_decay", "adam")
    )
    assert first.history_.equals(again.history_)
    assert constant.history_["loss"].iloc[-1] < first.history_["loss"].iloc[-1]
    first.save(tmp_path / "f.keras")
    predicted = ml.load(tmp_path / "f.keras").predict(series[-5:])
    assert predicted.notna().all(axis=None)
    pd.testing.assert_frame_equal(predicted, first.predict(series[-5:]))


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda f, t: f.score(t.iloc[:2000]), "later than the end of training"),
        (lambda f, t: f.predict(t.iloc[::2]), "as far apart"),
        (lambda f, t: f.predict(t[["x1"]]), "no column 'x2'"),
        (lambda f, t: f.predict(t - 1), "densities=False"),
        (lambda f, t: f.predict(t.iloc[:3]), "give more than the 4"),
        (lambda f, t: f.predict(t.set_axis(pd.date_range("2001", periods=len(t)))), "convert them"),
        (lambda f, t: f.predict_interval(t, level=0.9999), "support at most"),
        (lambda f, t: f.forecast(0), "steps is 0"),
        (lambda f, t: ml.Forecaster("lstm").fit(t), "choose from auto, hdn_lv, gru"),
        (lambda f, t: ml.Forecaster().forecast(), "call fit first"),
        (lambda f, t: ml.Forecaster().fit(t.iloc[:21]), "too short"),
        (lambda f, t: ml.Forecaster().fit(np.ones(100)), "constant"),
        (lambda f, t: ml.Forecaster().fit(t * 1e200), "larger unit"),
        (lambda f, t: ml.Forecaster().fit(np.eye(100)), "too many"),
        (lambda f, t: ml.Forecaster(upper=0.1).fit(t), "No column stays at or under 0.1"),
        (lambda f, t: ml.Forecaster("gru", methods=["ets"]).fit(t), "what 'auto' backtests"),
        (lambda f, t: f.predict_interval(t).coverage(t.iloc[:50]), "lacks some"),
    ],
)
def test_misuse_names_the_cause(noisy, use, message):
    with pytest.raises(InputError, match=message):
        use(*noisy)


@pytest.mark.filterwarnings("ignore:The errors are systematic")
@pytest.mark.parametrize(("shares", "limit"), [(np.geomspace(0.05, 0.9, 200), 1), (np.linspace(0, 90, 200), 100)])
def test_a_rising_share_stops_at_its_limit(shares, limit):
    table = pd.DataFrame({"share": shares, "size": 3 * shares})
    forecaster = ml.Forecaster("gru", upper=limit, **SMALL).fit(table)
    forecast, interval = forecaster.forecast(60), forecaster.forecast_interval(60)
    assert forecast["share"].max() == pytest.approx(limit)
    assert max(forecast["share"].max(), interval.upper["share"].max()) <= limit
    assert forecast["size"].iloc[-1] > 3 * limit
    with pytest.raises(InputError, match=r"upper=math\.inf"):
        forecaster.predict(table * 2)


@pytest.mark.parametrize("count", [20, 400])
def test_bands_from_few_or_many_errors_cover_a_random_walk(count):
    generator, trained_rows, steps, covered = np.random.default_rng(1), 5 * count, np.arange(1, 21), []
    for _ in range(400):
        drift_error = generator.normal() / trained_rows**0.5
        shocks = draw_shocks(generator.normal(size=(1, count, 1)), np.zeros(500, int), 20, trained_rows, generator)
        bounds = np.quantile(shocks[..., 0].cumsum(axis=1), [0.05, 0.95], axis=0)
        covered.append(np.diff(norm.cdf(bounds, drift_error * steps, steps**0.5), axis=0))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.025)


def test_a_band_holds_a_series_that_has_settled_elsewhere(noisy):
    forecaster, table = noisy
    moved = table.iloc[2000:] * 1.6
    assert forecaster.forecast_interval(50, after=moved.iloc[:500]).coverage(moved) > 0.75


def test_a_band_follows_the_latest_errors_but_not_those_of_training_rows(noisy):
    forecaster, table = noisy
    wilder = abm.simulate_populations(rates=[1, 2], interactions=[[-1, -0.3], [0, -1]], noise=0.25, duration=200, rng=2)
    starts = range(500, 2000, 50)
    covered = [
        forecaster.forecast_interval(20, after=wilder.iloc[:start], paths=96).coverage(wilder) for start in starts
    ]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.07)
    given, implied = forecaster.forecast_interval(5, after=table.iloc[:2000]), forecaster.forecast_interval(5)
    pd.testing.assert_frame_equal(given.upper, implied.upper)
