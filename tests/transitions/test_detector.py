import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from tipwatch import ews, ml
from tipwatch.core.errors import InputError
from tipwatch.ml import saving
from tipwatch.ml.transitions import network
from tipwatch.ml.transitions.features import describe


def autoregressive(first, second=0.0, *, length=600, runs=30, seed=0):
    """Rows of x[t] = first[t]·x[t-1] + second[t]·x[t-2] + noise, written apart from the training generators."""
    first, second = (np.pad(np.broadcast_to(part, length), (200, 0), "edge") for part in (first, second))
    values = np.random.default_rng(seed).standard_normal((runs, length + 200))
    for t in range(2, length + 200):
        values[:, t] += first[t] * values[:, t - 1] + second[t] * values[:, t - 2]
    return values[:, 200:]


SLOWING = autoregressive(np.linspace(0.3, 0.97, 600))
ONE = SLOWING[0, :400]


def test_slowing_down_is_told_from_steady_noise_of_any_autocorrelation():
    assert np.mean(ml.transition_risk(SLOWING) > 0.5) > 0.85
    for steady in (0.3, 0.7, 0.97):
        risks = ml.transition_risk(np.vstack([SLOWING, autoregressive(steady, seed=1)]))
        assert roc_auc_score([1] * 30 + [0] * 30, risks) > 0.95
    assert np.mean(ml.transition_risk(SLOWING[:, ::-1]) > 0.5) < 0.05


@pytest.mark.parametrize("method", ["none", "gaussian", "lowess", "savgol", "linear", "difference"])
def test_stationary_noise_is_seldom_flagged_after_any_detrender(method):
    batches = [autoregressive(phi, length=length, seed=length) for phi in (0, 0.6, 0.95) for length in (100, 500)]
    risks = np.concatenate([ml.transition_risk(ews.detrend(batch, method=method)) for batch in batches])
    assert np.mean(risks > 0.5) <= 0.05


def test_trends_seasons_outliers_and_late_gaps_are_no_warning():
    rng, time, base = np.random.default_rng(2), np.linspace(0, 1, 600), autoregressive(0.5, runs=60)
    for series in (
        base + 30 * time**3,
        base + 4 * np.sin(np.arange(600) * np.pi / 6),
        base + 12 * (rng.random(base.shape) < 0.01),
        np.where(rng.random(base.shape) < 0.6 * time, np.nan, base),
    ):
        assert np.mean(ml.transition_risk(series) > 0.5) < 0.1


def test_growing_noise_and_seasons_and_a_better_instrument_are_seldom_flagged():
    """The network alone flags most of these."""
    rng, time, base = np.random.default_rng(2), np.linspace(0, 1, 600), autoregressive(0.6)
    flags = [
        ml.transition_risk(series) > 0.5
        for series in (
            base * (1 + 3 * time),
            rng.poisson(5 * 40**time * np.exp(0.1 * base)),
            base + 4 * time * np.sin(np.arange(600) * np.pi / 6),
            base + 2 * (1 - time) * rng.standard_normal(base.shape),
        )
    ]
    assert np.mean(flags) <= 0.1


def test_the_network_in_numpy_is_the_one_in_the_keras_file():
    features = np.array([describe(values) for values in np.vstack([SLOWING[:5], autoregressive(0.5, runs=5)])])
    expected = saving.read(network.WEIGHTS).model(features)
    np.testing.assert_allclose(network.outcomes(features), expected, atol=1e-5)


def test_auto_stops_where_the_analysis_does():
    collapsing = np.r_[ONE, ONE[:100] - 60]
    stop = ews.find_transition(collapsing) + 1
    assert ml.transition_risk(collapsing, transition="auto") == ml.transition_risk(collapsing[:stop])
    assert ml.rolling_transition_risk(collapsing, transition="auto", every=200).index[-1] == stop - 1


def test_kinds_follow_the_eigenvalue_that_leaves_the_unit_circle():
    radius = np.linspace(0.5, 0.98, 600)
    cases = {
        ("fold", "transcritical"): SLOWING,
        ("hopf",): autoregressive(2 * radius * np.cos(0.9), -(radius**2)),
        ("period_doubling",): autoregressive(-radius),
    }
    for expected, batch in cases.items():
        kinds = ml.transition_kind(batch)
        assert kinds.idxmax(axis=1).isin(expected).mean() > 0.9
        np.testing.assert_allclose(kinds.sum(axis=1), 1)
        pd.testing.assert_series_equal(ml.transition_kind(batch[3]), kinds.loc[3], check_names=False, atol=1e-5)


@given(st.integers(-30, 30), st.sampled_from([-1, 1]), st.floats(-1e5, 1e5))
def test_units_do_not_matter(power, sign, offset):
    assert ml.transition_risk(sign * 10.0**power * (ONE + offset)) == pytest.approx(ml.transition_risk(ONE), abs=1e-4)


def test_every_container_and_clock_gives_the_same_float():
    expected = ml.transition_risk(ONE)
    assert type(expected) is float
    days = pd.Series(ONE, pd.date_range("2020-01-01", periods=400))
    before_present = pd.Series(ONE, np.arange(400, 0, -1) * 2.5)
    padded = np.r_[np.nan, ONE, np.nan]
    for same in (list(ONE), tuple(ONE), days, days[::-1], days.sample(frac=1, random_state=0), before_present, padded):
        assert ml.transition_risk(same) == expected
    assert ml.transition_risk(before_present[::-1], direction="backward") == expected
    assert ml.transition_risk(ONE[:, None]) == expected
    assert ml.transition_risk(SLOWING[0], transition=399) == expected
    counts = np.round(3 * ONE)
    assert ml.transition_risk(counts.astype(int)) == ml.transition_risk(counts)


def test_absent_rows_are_the_same_gaps_as_nan():
    gappy = pd.Series(ONE).mask(np.arange(400) % 7 == 3)
    assert ml.transition_risk(gappy.dropna()) == ml.transition_risk(gappy) != ml.transition_risk(gappy.interpolate())


def test_many_series_score_as_each_does_alone():
    ragged = [SLOWING[0], SLOWING[1, :100], SLOWING[2, :333]]
    alone = [ml.transition_risk(series) for series in ragged]
    np.testing.assert_allclose(ml.transition_risk(ragged), alone, atol=1e-5)
    named = dict(zip("abc", map(pd.Series, ragged), strict=True))
    for collection in (named, pd.DataFrame(named)):
        expected = pd.Series(alone, list("abc"), name="risk")
        pd.testing.assert_series_equal(ml.transition_risk(collection), expected, atol=1e-5)


def test_a_very_long_series_is_scored_and_keeps_its_alternation():
    series = autoregressive(np.linspace(-0.5, -0.99, 8000), length=8000, runs=1)[0]
    assert ml.transition_risk(series) > 0.8
    assert ml.transition_kind(series).idxmax() == "period_doubling"


@pytest.mark.parametrize(
    ("series", "reason"),
    [
        (np.ones(500), "is constant"),
        (np.zeros(500, int), "is constant"),
        (np.r_[np.ones(300), np.zeros(200)], "nearly constant"),
        (ONE[:59], "too short"),
        ([1.0], "too short"),
        ([], "no values"),
        (np.full(500, np.nan), "no values"),
        (pd.Series(ONE)[np.arange(400) % 150 < 50], "Gaps make up"),
        (np.r_[ONE[:100], np.full(400, np.nan)], "mostly missing"),
        (np.where(np.random.default_rng(0).random(600) < 0.8, np.nan, SLOWING[0]), "mostly missing"),
        (np.linspace(3, 4, 500), "without noise"),
        (np.exp(np.linspace(0, 5, 500)), "without noise"),
        (np.r_[ONE, np.inf], "infinite"),
        (["a"] * 100, "not all numbers"),
        (3.0, "Cannot read"),
        (np.zeros((2, 3, 100)), "Cannot read"),
        (SLOWING[:3].T, "transpose"),
        (np.ones((3, 100)), "No series can be scored"),
    ],
)
def test_unusable_series_get_a_reason(series, reason):
    for function in (ml.transition_risk, ml.transition_kind):
        with pytest.raises(InputError, match=reason):
            function(series)


def test_one_bad_series_among_many_gets_nan_and_its_reason():
    with pytest.warns(UserWarning, match="Series 'flat': The series is constant"):
        risks = ml.transition_risk(pd.DataFrame({"flat": 1.0, "good": ONE}))
    assert np.isnan(risks["flat"])
    assert risks["good"] == pytest.approx(ml.transition_risk(ONE), abs=1e-5)


@pytest.mark.parametrize(
    "times",
    [np.arange(200), np.arange(200, 0, -1), np.random.default_rng(0).uniform(0.2, 2, 200).cumsum()],
    ids=["even", "descending", "uneven"],
)
def test_rolling_risk_uses_nothing_after_each_time(times):
    series = pd.Series(ONE[:200], times)
    rolling = ml.rolling_transition_risk(series)
    assert rolling.index.equals(series.index)
    assert rolling.iloc[:55].isna().all()
    for stop in (70, 133, 200):
        assert rolling.iloc[stop - 1] == pytest.approx(ml.transition_risk(series.iloc[:stop]), abs=1e-5)


def test_rolling_window_and_spacing():
    rolling = ml.rolling_transition_risk(ONE, window=100, every=150)
    assert list(rolling.index) == [149, 299, 399]
    np.testing.assert_allclose(rolling, ml.transition_risk([ONE[50:150], ONE[200:300], ONE[300:]]), atol=1e-5)
    with pytest.raises(InputError, match="constant"):
        ml.rolling_transition_risk(np.ones(200))
    with pytest.raises(InputError, match="window"):
        ml.rolling_transition_risk(ONE, window=0.5)


def test_a_risk_does_not_wait_for_tensorflow():
    script = """
import sys
from tipwatch import ml
ml.transition_risk([(step * step) % 101 for step in range(100)])
print("tensorflow" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"


@pytest.mark.parametrize("dataset", ["may_fold_1500", "cr_hopf_1500", "cr_trans_1500", "seirx_x"])
def test_late_warnings_match_the_published_ensemble(shared_data, dataset):
    folder = shared_data / "bifurcations"
    points = pd.read_csv(folder / "eval_points.csv").query("dataset == @dataset and period == 'late'")[::3]
    whole = pd.read_csv(folder / f"{dataset}.csv.gz").groupby("series")["residual"]
    risks = ml.transition_risk([whole.get_group(row.series).to_numpy()[: row.stop] for row in points.itertuples()])
    assert roc_auc_score(points["label"], risks) >= roc_auc_score(points["label"], points["dl_prob"]) - 0.02
