import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.signal import lfilter

from tipwatch.ml.transitions.features import INDICATORS, LONGEST, SHAPE, WINDOWS, _local_line, describe, thinned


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
