"""Input that gives other tools a wrong answer: counts, constant stretches, gaps, and times of every kind."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter1d

from tipwatch import ews
from tipwatch.core.errors import InputError

NOISE = np.random.default_rng(0).standard_normal(200)


def taus(series, **options):
    return ews.analyze(series, surrogates=0, **options).tau


@pytest.mark.parametrize("dtype", [int, bool, "Int64", object])
def test_zeros_and_ones_get_a_real_trend(dtype):
    trend = ews.analyze(pd.Series(NOISE > 0).astype(dtype), bandwidth=27, surrogates=0).trend
    assert_allclose(trend, gaussian_filter1d((NOISE > 0) * 1.0, 10))


@pytest.mark.parametrize(
    ("values", "detrend", "reason"),
    [
        (np.full(200, 0.1), "gaussian", "series is constant"),
        (np.full(200, 1e9 / 3), "lowess", "series is constant"),
        (np.arange(200) * 0.1, "linear", "no noise"),
        (np.arange(200) * 0.1 + 7, "difference", "no noise"),
        (np.arange(200.0) ** 2, "savgol", "no noise"),
        (np.tile([0.1, 0.7], 100), "none", "has no trend"),
    ],
)
def test_rounding_error_has_no_trend(values, detrend, reason):
    result = ews.analyze(values, detrend=detrend)
    assert result.tau.isna().all()
    assert result.warning is None
    assert reason in result.reasons["variance"]
    assert reason in result.verdict


def test_a_smooth_curve_gets_no_verdict():
    result = ews.analyze(np.exp(np.arange(300) / 60))
    assert result.warning is None
    assert "smooth" in result.verdict


def test_a_constant_stretch_has_no_variance_and_no_autocorrelation():
    result = ews.analyze(np.r_[np.full(100, 5.0), NOISE], window=40, surrogates=0)
    assert (result.indicators["variance"][39:100] == 0).all()
    assert result.indicators["ac1"][:100].isna().all()
    assert any("ac1 is undefined in 61" in note for note in result.notes)


@pytest.mark.parametrize("detrend", ["gaussian", "lowess", "savgol"])
def test_one_missing_value_spoils_no_other(detrend):
    gappy = np.where(np.arange(200) == 90, np.nan, NOISE)
    result = ews.analyze(gappy, detrend=detrend, surrogates=39, rng=1)
    assert np.flatnonzero(result.filled).tolist() == [90]
    assert result.p_value.notna().all()
    assert_allclose(result.tau, taus(NOISE, detrend=detrend), atol=0.15)
    assert np.flatnonzero(np.isnan(ews.detrend(gappy, method=detrend))).tolist() == [90]


def test_a_missing_row_is_a_gap_like_a_missing_value():
    series = pd.Series(NOISE, pd.date_range("2020-01-01", periods=200, tz="Europe/Berlin"))
    absent = series.index[[5, 80, 81]]
    dropped, blanked = ews.regularize(series.drop(absent)), ews.regularize(series.mask(series.index.isin(absent)))
    assert dropped.data.index.tolist() == series.index.tolist()
    assert_allclose(dropped.data, series.mask(series.index.isin(absent)).reset_index(drop=True).interpolate())
    assert dropped.notes == blanked.notes


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("1990-01-01", periods=200, freq="MS"),
        pd.date_range("1990-01-31", periods=200, freq="QE"),
        pd.date_range("1990-01-31", periods=200, freq="BME"),
        pd.period_range("1800", periods=200, freq="Y"),
        pd.date_range("2021-03-25", periods=200, freq="h", tz="Europe/London"),
        pd.bdate_range("2021-01-06 09:00", periods=200, tz="Europe/London", normalize=False),
        pd.bdate_range("2021-01-03", periods=200, freq="C", weekmask="Sat Sun Mon Tue Wed Thu"),
        pd.timedelta_range(0, periods=200, freq="5min"),
        pd.date_range("2020-01-01", periods=200).strftime("%Y-%m-%d"),
        np.round(1990 + np.arange(200) / 12, 3),
        1_700_000_000_000_000_000 + np.arange(200),
    ],
)
def test_even_times_of_any_kind_leave_the_values_alone(index):
    assert (ews.regularize(pd.Series(NOISE, index)).data.to_numpy() == NOISE).all()
    assert np.flatnonzero(ews.regularize(pd.Series(NOISE, index).iloc[np.arange(200) != 50]).filled).tolist() == [50]


def test_a_holiday_is_a_gap_and_a_weekend_is_not():
    days = pd.bdate_range("2021-01-06", periods=200)
    even, filled, notes = ews.regularize(pd.Series(NOISE, days).drop(pd.Timestamp("2021-04-02")))
    assert even.index.tolist() == days.tolist()
    assert days[filled].tolist() == [pd.Timestamp("2021-04-02")]
    assert "5 days of the week" in notes[0]


def test_negative_times_before_an_event_run_toward_it():
    series = pd.Series(NOISE, pd.RangeIndex(-199, 1, name="days before collapse"))
    assert_allclose(taus(series), taus(NOISE))
    assert_allclose(taus(series[::-1].rename_axis("t")), taus(NOISE))


def test_years_before_present_keep_the_older_side():
    ages = pd.Series(NOISE, np.arange(12_000, 11_800, -1))
    assert_allclose(taus(ages, transition=11_851), taus(NOISE[:150]))
    assert_allclose(taus(ages[::-1].rename_axis("age (yr BP)"), transition=11_851), taus(NOISE[:150]))
    assert_allclose(taus(ages, direction="forward"), taus(NOISE[::-1]))
    for name in ("Age (yr)", "time (yr)"):
        assert_allclose(taus(pd.Series(NOISE, pd.RangeIndex(200, 0, -1, name=name))), taus(NOISE))
    with pytest.raises(InputError, match="toward the past"):
        taus(ages[::-1].rename_axis("Age"))


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2020", periods=200),
        1.7e9 + np.arange(200),
        *(
            pd.RangeIndex(1800, 2000, name=name)
            for name in ("Year", "Years (CE)", "decimal_year", "Day number", "date")
        ),
    ],
)
def test_newest_first_is_turned_round(index):
    series = pd.Series(NOISE, index)
    for rows in (series[::-1], series.sample(frac=1, random_state=1)):
        assert_allclose(taus(rows), taus(NOISE))


def test_uneven_and_repeated_times_are_resampled_and_reported():
    times = np.sort(np.r_[np.random.default_rng(1).uniform(0, 50, 200), [20, 20]])
    even, _, notes = ews.regularize(pd.DataFrame({"a": 3 * times, "b": -times}, times))
    assert_allclose(np.diff(even.index, 2), 0, atol=1e-9)
    assert_allclose(even, np.outer(even.index, [3, -1]))
    assert "repeated" in notes[0]
    assert "uneven" in notes[1]


@pytest.mark.parametrize(
    ("series", "cause"),
    [
        (NOISE[:10], "too short"),
        ([], "no values"),
        ([np.nan] * 99, "no values"),
        (np.r_[NOISE, np.inf], "infinite"),
        (NOISE * 1e200, "change their unit"),
        (["a"] * 99, "not all numbers"),
        (NOISE.reshape(100, 2), "2 columns"),
        (pd.Series(NOISE, [f"row {n}" for n in range(200)]), "not times"),
        (pd.Series(NOISE, np.tile(np.arange(100), 2)), "several series"),
        (pd.Series(NOISE, np.repeat(np.arange(100), 2)), "several series"),
        (pd.Series(NOISE + np.tile([0, 50], 100), np.repeat(np.arange(100), 2)).sample(180, random_state=0), "several"),
        (pd.Series(NOISE, np.r_[266:366, 1:101]), "starts again"),
        (pd.Series(NOISE, np.r_[0:199, 10**12]), "Gaps make up"),
    ],
)
def test_unusable_series_name_the_cause(series, cause):
    with pytest.raises(InputError, match=cause):
        ews.analyze(series)


@pytest.mark.parametrize(
    "times", [np.r_[0:45, 44 + 10 * np.arange(1, 13).cumsum()], np.r_[0:30, 30:112:3], np.geomspace(1, 300, 57)]
)
def test_uneven_times_are_not_gaps(times):
    series = pd.Series(NOISE[: len(times)], times)
    _, filled, notes = ews.regularize(series)
    assert not filled.any()
    assert len(notes) == 1
    assert f"{len(times)} times are uneven" in notes[0]
    assert ews.regularize(series.mask(series.index == times[-4])).filled.any()


def test_a_transition_may_be_zero_or_a_date():
    expected = taus(NOISE[:151])
    assert_allclose(taus(pd.Series(NOISE, np.arange(-150, 50)), transition=0), expected)
    dated = pd.Series(NOISE, pd.date_range("2020-01-01", periods=200))
    for moment in ("2020-05-30", dated.index[150], dated.index[150].date(), np.datetime64("2020-05-30")):
        assert_allclose(taus(dated, transition=moment), expected)
    for series, moment, cause in (
        (NOISE, 0, "leaves nothing"),
        (dated, 150, "a date"),
        (dated, "01/05/2020", "a date"),
    ):
        with pytest.raises(InputError, match=cause):
            taus(series, transition=moment)


def test_nothing_after_the_transition_leaks_into_a_gap():
    values = np.r_[NOISE, np.nan, np.nan, 1e6]
    assert_allclose(taus(values, transition=201), taus(NOISE))


def test_the_callers_data_are_untouched():
    table = pd.DataFrame({"a": NOISE, "b": NOISE[::-1]})
    before = table.copy()
    ews.analyze_together(table, surrogates=0)
    result = ews.analyze(table["a"], detrend="none", surrogates=0)
    result.series.iloc[0] = 99
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize("name", ["YearsBP", "yearsAgo", "Years B.P.", "kyrbp", "AgeKa", "years before 2000 CE"])
def test_time_before_present_is_known_however_it_is_spelled(name):
    assert_allclose(taus(pd.Series(NOISE[::-1], pd.RangeIndex(-20, 180, name=name))), taus(NOISE))


@pytest.mark.parametrize("name", ["Year (BCE/CE)", "Age (yr AD)"])
def test_years_of_the_common_era_run_forward(name):
    assert_allclose(taus(pd.Series(NOISE, pd.RangeIndex(-50, 150, name=name))[::-1]), taus(NOISE))


@pytest.mark.parametrize(
    ("times", "name"), [(range(2020, 1960, -1), "time"), (range(-65, -5), "cal yr BP"), (range(-50, 10), "days before")]
)
def test_a_doubtful_direction_is_asked_for(times, name):
    with pytest.raises(InputError, match="give the direction"):
        taus(pd.Series(NOISE[:60], pd.Index(times, name=name)))


def test_a_masked_value_is_a_gap():
    masked, gappy = np.ma.masked_equal([np.r_[NOISE, -999, NOISE]], -999), np.r_[NOISE, np.nan, NOISE]
    assert_allclose(ews.detrend(masked)[0], ews.detrend(gappy))
    assert_allclose(ews.analyze_many(masked, surrogates=0).tau.iloc[0], taus(gappy))


def test_cv_warns_of_growing_noise_below_zero_too():
    series = 50 + NOISE * np.linspace(1, 6, 200)
    above, below = (ews.analyze(sign * series, indicators="cv", surrogates=99, rng=1) for sign in (1, -1))
    assert above.p_value["cv"] == below.p_value["cv"] < 0.05
