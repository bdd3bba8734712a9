import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.signal import lfilter

from tipwatch.ml.transitions.features import (
    INDICATORS,
    LONGEST,
    SHAPE,
    WINDOWS,
    _local_line,
    _scatter,
    describe,
    thinned,
)


def first_view(values):
    table = np.sinh(describe(values)[0, : len(WINDOWS) * len(INDICATORS)]).reshape(len(WINDOWS), -1)
    return dict(zip(INDICATORS, table.T, strict=True))


@pytest.mark.parametrize("missing", [0, 0.2])
def test_partial_autocorrelations_are_those_of_the_process(missing):
    rng = np.random.default_rng(0)
    values = lfilter([1], [1, -0.9, 0.5], rng.standard_normal(LONGEST)) + np.linspace(0, 500, LONGEST)
    found = first_view(np.where(rng.random(LONGEST) < missing, np.nan, values))
    partials = [np.tanh(found[f"partial_ac{lag}"][0]) for lag in (1, 2, 3, 4)]
    np.testing.assert_allclose(partials, [0.9 / 1.5, -0.5, 0, 0], atol=0.07)
    robust = [np.tanh(found[f"robust_ac{lag}"][0]) for lag in (1, 2)]
    np.testing.assert_allclose(robust, [0.6, 0.9 * 0.6 - 0.5], atol=0.07)


@pytest.mark.parametrize("rise", [30, -30])
def test_the_level_is_the_trend_in_units_of_the_noise_and_always_rises(rise):
    level = first_view(np.random.default_rng(0).standard_normal(LONGEST) + np.linspace(0, rise, LONGEST))["level"]
    assert level[0] == pytest.approx(np.log(1 + 30**2 / 12), abs=0.1)
    centres = np.array([1 / 3, 2 / 3, 0.875, 0.95])
    np.testing.assert_allclose(level[1:], 30 * (centres - 0.5) * (LONGEST / 256) ** 0.25, rtol=0.06)


def test_scatter_is_the_deviation_from_a_fitted_line():
    course, time = np.random.default_rng(0).standard_normal(10).cumsum(), np.arange(10)
    assert _scatter(course) == pytest.approx(np.std(course - np.polyval(np.polyfit(time, course, 1), time)))


def test_windows_hold_the_departure_from_the_whole_record():
    values = np.random.default_rng(0).standard_normal(LONGEST) * np.repeat([1, 3], LONGEST // 2)
    expected = np.log(np.array([3, 7, 9, 9]) / 5) * (LONGEST / 256) ** 0.25
    np.testing.assert_allclose(first_view(values)["log_variance"][1:], expected, atol=0.35)


def test_the_local_line_is_least_squares():
    values = np.random.default_rng(0).standard_normal(50).cumsum()
    values[[3, 20, 21]] = np.nan
    for index, start in ((0, 0), (22, 17), (48, 39)):
        times = start + np.flatnonzero(~np.isnan(values[start : start + 11]))
        assert _local_line(values, 5)[index] == pytest.approx(np.polyval(np.polyfit(times, values[times], 1), index))


@given(arrays(float, st.integers(60, 300), elements=st.floats(-1e300, 1e300) | st.just(np.nan)))
def test_any_values_give_finite_features_of_one_shape(values):
    features = describe(np.r_[values, 1.0])
    assert features.shape == SHAPE
    assert np.isfinite(features).all()


@given(st.integers(1, 100_000))
def test_thinning_keeps_the_end_and_an_alternation(length):
    kept = thinned(np.arange(length))
    assert min(length, LONGEST // 3) <= len(kept) <= LONGEST
    assert kept[-1] == length - 1
    assert (np.diff(kept) % 2 == 1).all()
