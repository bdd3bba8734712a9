import subprocess
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter, savgol_filter

from tipwatch import abm, ml
from tipwatch.core.errors import InputError
from tipwatch.ml import detect
from tipwatch.ml.detect import features
from tipwatch.ml.detect.data import play_varied


@pytest.fixture(scope="module")
def data():
    return detect.data_set(1, windows=6000, rng=1)


@pytest.fixture(scope="module")
def parts(data):
    return detect.split(data, rng=1)


@pytest.fixture(scope="module")
def detectors(parts):
    return {kind: ml.TippingDetector(kind, epochs=4, rng=1).fit(parts[0]) for kind in ("drift", "variance", "lstm")}


@pytest.fixture(scope="module")
def shares():
    return abm.simulate_public_goods(runs=1, rounds=2000, rng=1)["cooperation"].values[0]


def test_first_set_is_built_as_the_paper_says(data):
    positive, negative = data.isel(window=data["label"].values), data.isel(window=~data["label"].values)
    assert positive.sizes == negative.sizes == {"window": 3000, "round": 500}
    assert set(positive["lead"].values) == set(range(100, 701, 10))
    assert not set(positive["run"].values) & set(negative["run"].values)
    assert 200 <= data["n"].min() < 220 < 480 < data["n"].max() <= 500
    levels = negative["cooperation"].mean("round")
    np.testing.assert_allclose(np.minimum(levels, 1 - levels), negative["deviation"], atol=0.004)
    for part in (positive, negative):
        assert (part["cooperation"].mean("round") > 0.5).mean() == pytest.approx(0.5, abs=0.05)
    some = data["cooperation"].values[:50].astype(float)
    np.testing.assert_allclose(data["residuals"][:50], some - savgol_filter(some, 101, 5), atol=1e-7)


def test_a_window_is_the_stretch_of_the_run_that_it_names(data):
    for index in np.flatnonzero(data["label"])[:6]:
        window = data.isel(window=index)
        games, end = play_varied(1, window["run"].item(), rounds=30_000), window["end"].item()
        np.testing.assert_allclose(window["cooperation"], games["cooperation"][0, end - 499 : end + 1], atol=1e-7)
        assert end + window["lead"].item() in (games["tipping_down"].item(), games["tipping_up"].item())


def test_second_set_is_labelled_by_raw_autocorrelation():
    data = detect.data_set(2, windows=800, rng=1)
    correlation = np.array([np.corrcoef(row[1:], row[:-1])[0, 1] for row in data["cooperation"].values])
    assert data["label"].sum() == 400
    assert correlation[data["label"]].min() > 0.4
    assert correlation[~data["label"]].max() < 0.1


def test_only_the_split_by_run_keeps_runs_apart(data, parts):
    assert not set(parts[0]["run"].values) & set(parts[1]["run"].values)
    train, test = detect.split(data, by="window", rng=1)
    assert test.sizes["window"] == 1200
    assert np.isin(test["run"], train["run"]).all()


def test_detectors_learn_and_drift_halves_the_networks_error(detectors, parts):
    scores = {kind: detect.accuracy(detector, parts[1]) for kind, detector in detectors.items()}
    assert scores["lstm"].value > 0.65
    assert scores["variance"].low < scores["variance"].value < scores["variance"].high
    assert scores["variance"].value > 0.85
    assert scores["drift"].value > 0.995
    assert 1 - scores["drift"].value <= (1 - scores["lstm"].value) / 2


@pytest.mark.parametrize(("n", "deviation"), [(30, 0.3), (5000, 0.02)])
def test_drift_is_standard_normal_in_any_steady_game(n, deviation):
    windows = 1 - np.random.default_rng(1).binomial(n, deviation, (3000, 500)) / n
    scores = np.sinh(features.drift(windows)) @ [1, -1]
    assert abs(scores.mean()) < 0.08
    assert scores.std() == pytest.approx(1, abs=0.07)


def test_drift_partly_allows_for_noise_with_memory():
    noise = lfilter([1], [1, -0.6], np.random.default_rng(1).normal(0, 0.01, (1000, 500)))
    assert (np.sinh(features.drift(0.8 + noise)) @ [1, -1]).std() < 1.5  # over 2 without the allowance


@pytest.mark.parametrize("kind", ["drift", "variance", "lstm"])
def test_a_warning_sees_no_later_round(detectors, shares, kind):
    whole = detectors[kind].rolling_warning(shares)
    altered = detectors[kind].rolling_warning(np.concatenate([shares[:1200], np.zeros(800)]))
    assert whole.index[[0, 1, -1]].tolist() == [499, 509, 1999]
    np.testing.assert_allclose(altered.loc[:1199], whole.loc[:1199], atol=1e-6)
    assert not np.allclose(altered.loc[1209:], whole.loc[1209:], atol=0.01)


@given(cuts=st.lists(st.integers(0, 2000), max_size=4), every=st.integers(1, 700))
def test_following_a_growing_series_gives_the_same_warnings(detectors, shares, cuts, every):
    lengths, detector = [0, *sorted(cuts), 2000], detectors["variance"]
    pieces = [
        detector.rolling_warning(list(shares[:now]), every=every, since=before) for before, now in pairwise(lengths)
    ]
    pd.testing.assert_series_equal(pd.concat(pieces), detector.rolling_warning(shares, every=every))


def test_full_cooperation_raises_no_alarm(detectors):
    for kind in ("drift", "variance"):
        assert detectors[kind].rolling_warning(np.ones(600, int)).max() < 0.01


def test_calibration_holds_on_new_runs_and_drift_warns_first(detectors):
    calibration, steady = (detect.steady_runs(199, rounds=1000, rng=seed) for seed in (1, 2))
    tipping = detect.tipping_runs(20, rounds=2500, rng=3)
    scores = {
        kind: detect.alarm_scores(
            detectors[kind].calibrate(calibration, false_alarms=0.2), tipping=tipping, steady=steady
        )
        for kind in ("drift", "variance")
    }
    for score in scores.values():
        assert 0.08 < score["false_alarms"].value < 0.33
        assert score["detected"].value == 1
    assert scores["drift"]["lead"].value > scores["variance"]["lead"].value
    assert detect.false_alarm_rate(detectors["drift"], calibration).value == 39 / 199


def test_curves_and_leads_count_back_from_the_tipping(detectors):
    tipping = detect.tipping_runs(2, rounds=5000, deviation=0.04, rng=1)["cooperation"]
    assert tipping[0].min() >= 0.5 >= tipping[1].max()
    curves = detect.warning_curves(detectors["variance"], tipping)
    assert curves.loc[-1001, 0] == pytest.approx(detectors["variance"].predict_proba(tipping[0, -1500:-1000])[0])
    assert curves[0].count() == (tipping[0].count() - 500) // 10 + 1
    made_up = pd.DataFrame({0: [np.nan, 0.9, 0.1], 1: [0.1, 0.1, 0.5]}, index=[-21, -11, -1])
    assert detect.lead_times(made_up, threshold=0.5).tolist() == [11, 0]


def test_intervals_do_not_count_a_runs_windows_as_independent():
    estimate = detect.mean_by_run(np.repeat(np.arange(100) % 2, 50), runs=np.repeat(np.arange(100), 50))
    assert (estimate.low, estimate.high) == pytest.approx((0.4, 0.6), abs=0.015)


@pytest.mark.parametrize("kind", ["drift", "lstm"])
def test_a_saved_detector_warns_as_before(detectors, shares, tmp_path, kind):
    detector = detectors[kind].calibrate(detect.steady_runs(19, rounds=500, rng=1))
    detector.save(tmp_path / "detector.keras")
    opened = ml.load(tmp_path / "detector.keras")
    assert (opened.kind, opened.threshold) == (kind, detector.threshold)
    np.testing.assert_allclose(opened.rolling_warning(shares), detector.rolling_warning(shares), atol=1e-6)


@pytest.mark.parametrize(("kind", "inputs"), [("lstm", 500), ("lstm_steps", 1)])
def test_networks_have_the_papers_layers(kind, inputs):
    from tipwatch.ml.detect.networks import paper_network

    assert paper_network(kind).count_params() == (inputs + 1) * 500 + 4 * (500 + 100 + 1) * 100 + 101


def test_the_ready_detector_needs_no_tensorflow():
    code = "import sys; from tipwatch import ml; ml.detect.ready_detector(rounds=500); print('keras' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


@pytest.mark.parametrize(
    ("series", "cause"),
    [
        (np.full(600, 96.0), "percentages"),
        ([0.9, np.nan] * 300, "no value"),
        (np.ones((2, 600)), "several series"),
        (["a"] * 600, "not numbers"),
        (xr.Dataset(), "not one series"),
        (pd.Series(0.9, np.arange(600)[::-1]), "index"),
        (pd.Series(0.9, np.tile(np.arange(600), 2)), "index"),
    ],
)
def test_bad_series_are_named(detectors, series, cause):
    with pytest.raises(InputError, match=cause):
        detectors["drift"].rolling_warning(series)


def test_steps_out_of_order_are_named(detectors, data):
    with pytest.raises(InputError, match="not been trained"):
        ml.TippingDetector().rolling_warning([0.9])
    with pytest.raises(InputError, match="at least 19 runs"):
        detectors["drift"].calibrate(np.ones((5, 600)))
    with pytest.raises(InputError, match="one label"):
        ml.TippingDetector().fit(data.isel(window=data["label"].values))
    with pytest.raises(InputError, match="did not tip"):
        detect.tipping_runs(1, limit=600)
