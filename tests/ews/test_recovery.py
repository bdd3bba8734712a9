"""The verdict, the recovery rate and the tipping time, on series whose truth is known."""

import copy
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from tipwatch import ews, files
from tipwatch.core.errors import InputError
from tipwatch.ews.recovery.kalman import LEAST_ERROR, innovations

N = 400
TIME = np.linspace(0, 1, N)
INPUTS = Path(__file__).parent / "inputs"


def relaxing(rng, memory, length=N, shock=1.0):
    """An autoregression whose memory may change, and turns if it is complex."""
    memory, state, states = np.broadcast_to(memory, length), 0, []
    for kept, push in zip(memory, shock * (rng.standard_normal((length, 2)) @ [1, 1j]), strict=True):
        states.append(state := kept * state + push)
    return np.real(states)


def at_times(rng, steps, rate=0.5):
    memory = np.exp(-rate * steps)
    return pd.Series(relaxing(rng, memory, len(steps), np.sqrt(1 - memory**2)), np.cumsum(steps))


def warnings_in(make, count):
    rng = np.random.default_rng(1)
    return sum(ews.analyze(make(rng)).warning is True for _ in range(count))


@pytest.mark.parametrize("angle", [0.0, 0.7])
def test_the_filter_gives_the_normal_density_of_the_whole_series(angle):
    rng = np.random.default_rng(1)
    steps, memory, shock, error = rng.uniform(0.2, 3, 40), 0.8, 1.3, 0.4
    values, times = rng.standard_normal(40), np.cumsum(steps)
    steps[0] = 500  # long enough to forget the filter's start
    model = np.array([memory, angle, shock, error]).reshape(4, 1, 1)
    misses, spreads = innovations(values, steps, np.zeros(40, np.int64), model, False)
    lags = np.abs(times[:, None] - times)
    covariance = shock / (1 - memory**2) * memory**lags * np.cos(angle * lags) + (error + LEAST_ERROR) * np.eye(40)
    exact = stats.multivariate_normal(cov=covariance).logpdf(values)
    assert stats.norm(scale=np.sqrt(spreads)).logpdf(misses).sum() == pytest.approx(exact)


def test_p_values_are_uniform_on_steady_noise():
    rng = np.random.default_rng(1)
    scores = stats.norm.isf([ews.analyze(relaxing(rng, 0.6, 200)).slowing_p for _ in range(150)])
    assert abs(scores.mean()) < 0.3
    assert 0.8 < scores.std() < 1.2


HARMLESS = {
    "exponential growth": lambda rng: np.exp(4 * TIME) * (1 + 0.05 * relaxing(rng, 0.5)),
    "growing counts": lambda rng: rng.poisson(5 * 40**TIME * np.exp(0.1 * relaxing(rng, 0.7))),
    "growing noise": lambda rng: relaxing(rng, 0.5) * (1 + 3 * TIME),
    "falling measurement noise": lambda rng: relaxing(rng, 0.7) + 2 * (1 - TIME) * rng.standard_normal(N),
    "growing seasons": lambda rng: relaxing(rng, 0.5) + 4 * TIME * np.sin(np.arange(N) / 2),
    "denser sampling": lambda rng: at_times(rng, (2 - 1.7 * TIME) * rng.uniform(0.7, 1.3, N)),
    "a step": lambda rng: relaxing(rng, 0.3) + 4 * (TIME > 0.85),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_harmless_change_seldom_warns(change):
    """Each of these fools a trend in the variance or in the autocorrelation most of the time."""
    assert warnings_in(HARMLESS[change], 25) <= 5


SLOWING = {
    "fold": lambda rng: relaxing(rng, 0.3 + 0.6 * TIME),
    "hopf": lambda rng: relaxing(rng, (0.6 + 0.38 * TIME) * np.exp(1.6j)),
    "flip": lambda rng: relaxing(rng, -0.3 - 0.6 * TIME),
}


@pytest.mark.parametrize("kind", SLOWING)
def test_slowing_warns_and_quickening_does_not(kind):
    rng = np.random.default_rng(1)
    batch = [SLOWING[kind](rng) for _ in range(12)]
    assert sum(bool(result.warning) and kind == result.recovery.slowing.kind for result in map(ews.analyze, batch)) >= 9
    assert not any(ews.analyze(values[::-1]).warning for values in batch)


def test_slowing_shows_through_seasons_a_trend_and_typing_errors():
    def disguised(rng):
        values = SLOWING["fold"](rng) + 5 * np.sin(np.arange(N) / 2) + 30 * TIME**2
        values[[100, 310, 399]] *= 100
        return values

    assert warnings_in(disguised, 12) >= 9


@settings(max_examples=10)
@given(st.integers(0, 99), st.floats(1e-6, 1e6), st.sampled_from([-1, 1]), st.floats(0.01, 1000))
def test_units_change_only_the_rates_unit(seed, scale, sign, step):
    values = relaxing(np.random.default_rng(seed), 0.6, 150)
    plain = ews.analyze(values)
    other = ews.analyze(pd.Series(sign * scale * (values + 50), step * np.arange(150)), window=0.5, detrend="lowess")
    assert other.slowing_p == pytest.approx(plain.slowing_p, abs=1e-3)
    assert_allclose(step * other.recovery_rate["rate"], plain.recovery_rate["rate"], rtol=0.01)


@pytest.mark.parametrize(
    ("make", "rate"),
    [
        (lambda rng: at_times(rng, rng.exponential(10, 3000), 0.03), 0.03),
        (lambda rng: relaxing(rng, np.exp(-0.2), 3000) + 1.5 * rng.standard_normal(3000), 0.2),
        (lambda rng: relaxing(rng, np.exp(-0.1 + 0.8j), 3000), 0.1),
        (lambda rng: pd.Series(relaxing(rng, np.exp(-0.4), 3000), pd.date_range("2020", periods=3000, freq="6h")), 1.6),
        (
            lambda rng: pd.Series(relaxing(rng, np.exp(-0.4), 3000), pd.period_range("1600", periods=3000, freq="M")),
            0.4 / 30.4,
        ),
    ],
    ids=["uneven times", "measurement error", "ringing", "hours", "months"],
)
def test_the_rate_is_found_in_the_datas_units(make, rate):
    found = ews.analyze(make(np.random.default_rng(1))).recovery_rate.median()
    assert found["rate"] == pytest.approx(rate, rel=0.25)
    assert rate / 2 < found["rate_low"] < found["rate"] < found["rate_high"] < 2 * rate


@pytest.mark.parametrize("power", [0.5, 1])
def test_the_intervals_hold_the_true_rate_and_tipping_time(power):
    rng, rate = np.random.default_rng(1), 0.7 * (1 - np.arange(1500) / 1600) ** power
    results = [ews.analyze(relaxing(rng, np.exp(-rate), 1500)) for _ in range(12)]
    times, bands = [ews.tipping_time(result) for result in results], [result.recovery_rate for result in results]
    assert sum(time.low <= 1600 <= time.high for time in times) >= 10
    assert np.median([time.high for time in times]) < 4000
    assert np.mean([(band["rate_low"] < rate) & (rate < band["rate_high"]) for band in bands]) > 0.85


def test_the_tipping_time_is_a_time_of_the_series_own_kind():
    values = SLOWING["fold"](np.random.default_rng(1))
    plain = ews.tipping_time(values)
    assert plain.remaining.high == pytest.approx(plain.high - (N - 1))
    dated = ews.tipping_time(pd.Series(values, pd.date_range("2020-01-01", periods=N, freq="2D")))
    assert (dated.value - pd.Timestamp("2020-01-01")).days == int(2 * plain.value)
    assert dated.remaining.value == pytest.approx(2 * plain.remaining.value)
    aged = ews.tipping_time(pd.Series(values, pd.Index(9000 - np.arange(N), name="years BP")))
    assert (aged.low, aged.value, aged.high) == pytest.approx((9000 - plain.high, 9000 - plain.value, 9000 - plain.low))


def test_the_tipping_time_is_open_ended_without_slowing():
    rng = np.random.default_rng(1)
    assert sum(ews.tipping_time(relaxing(rng, 0.5)).high == math.inf for _ in range(8)) >= 6
    quickening = ews.tipping_time(SLOWING["fold"](rng)[::-1])
    assert quickening.value == quickening.high == math.inf
    assert "never" in str(quickening)
    with pytest.raises(InputError, match="needs 30 values"):
        ews.tipping_time(rng.standard_normal(20))


def test_the_detectable_fall_is_found_about_four_times_in_five():
    rng = np.random.default_rng(1)
    quiet = [ews.analyze(relaxing(rng, np.exp(-0.6))) for _ in range(9)]
    fall = np.median([result.detectable_fall for result in quiet])
    assert 28 <= warnings_in(lambda rng: relaxing(rng, np.exp(-0.6 * (1 - fall * TIME) / (1 - fall / 2))), 50) <= 47
    said = next(result for result in quiet if not result.warning)
    assert f"a fall of {math.ceil(100 * said.detectable_fall)}%" in said.verdict
    assert "too short to show" in ews.analyze(relaxing(rng, 0.8, 50)).verdict


@pytest.mark.parametrize("values", [TIME**2, np.sin(np.arange(N) / 3), np.arange(N) % 5, np.ones(N)])
def test_a_series_without_noise_has_no_verdict(values):
    result = ews.analyze(values, surrogates=0)
    assert result.warning is None
    assert result.verdict.startswith("No verdict")
    assert result.recovery_rate.isna().all(axis=None)


@pytest.mark.parametrize("name", ["exp_growth", "poisson_growth"])
def test_growth_in_a_file_is_no_warning_though_the_variance_rises(name):
    result = ews.analyze(files.read_series(INPUTS / f"{name}.csv"), surrogates=199, rng=1)
    assert result.warning is False
    assert "variance rises more" in result.findings


def test_the_sentences_agree_with_the_tests():
    assert "ac1 falls less" in ews.analyze(files.read_series(INPUTS / "falls-but-tested-for-rise.csv"), rng=1).findings
    sparse = ews.analyze(files.read_series(INPUTS / "ever-sparser-ages.csv"))
    assert not sparse.filled.any()
    assert sparse.warning is not None
    assert ews.sentences.p_in_words(0.0499) == "p = 0.049"


def test_auto_means_the_same_everywhere():
    values = SLOWING["fold"](np.random.default_rng(1)) - 60 * (TIME > 0.8)
    found = ews.find_transition(values)
    assert 300 < found < 320
    lasts = [
        ews.analyze(values, transition="auto").series.index[-1],
        ews.regularize(values, transition="auto").data.index[-1],
        ews.analyze_many([values], transition="auto")[0].series.index[-1],
        ews.monitor(values, window=100, transition="auto").score.index[-1],
        ews.spectrum_fits(values, transition="auto").index[-1],
    ]
    assert lasts == [found] * 5
    assert ews.tipping_time(values, transition="auto") == ews.tipping_time(values[: found + 1])
    assert len(ews.analyze(values, transition="none").series) == N


def test_a_result_outlives_its_data_and_its_functions():
    series = pd.Series(SLOWING["fold"](np.random.default_rng(1)))
    options = {"indicators": {"range": lambda x: np.ptp(x)}, "stride": 20, "surrogates": 20, "rng": 1}
    expected, result = ews.analyze(series, **options).to_dict(), ews.analyze(series, **options)
    series.iloc[:200] = 0.0
    assert pickle.loads(pickle.dumps(result)).to_dict() == copy.deepcopy(result).to_dict() == expected


def test_several_variables_are_judged_by_their_slowest_mix():
    rng = np.random.default_rng(1)

    def table(hidden):
        """The hidden variable is in each column, beneath noise that they share, and in any unit."""
        shared = 3 * rng.standard_normal(N)
        return pd.DataFrame({"a": shared + hidden, "b": 1000 * (shared - hidden), "c": rng.standard_normal(N)})

    assert sum(ews.analyze_together(table(SLOWING["fold"](rng))).warning is True for _ in range(8)) >= 6
    louder = (table(relaxing(rng, 0.5)).mul(1 + 3 * TIME, axis=0) for _ in range(8))
    assert sum(ews.analyze_together(each).warning is True for each in louder) <= 2


def test_a_batch_counts_the_verdicts_of_its_series():
    rng = np.random.default_rng(1)
    batch = np.array([SLOWING["fold"](rng), HARMLESS["growing noise"](rng), np.ones(N)])
    results = ews.analyze_many(batch, surrogates=0)
    assert_allclose(results.slowing_p, [ews.analyze(values).slowing_p for values in batch])
    assert results.verdict.startswith("1 of 2 series")
    assert list(results.problems) == [2]
