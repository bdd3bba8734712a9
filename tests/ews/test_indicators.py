"""Detrenders, indicators and taus against ewstools, SciPy, statsmodels and slow references."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import signal, stats
from statsmodels.nonparametric.smoothers_lowess import lowess

from tipwatch import ews
from tipwatch.core.errors import InputError

REFERENCE = {
    "variance": lambda x: x.var(ddof=1),
    "sd": lambda x: x.std(ddof=1),
    "ac1": lambda x: np.corrcoef(x[:-1], x[1:])[0, 1],
    "ac3": lambda x: np.corrcoef(x[:-3], x[3:])[0, 1],
    "return_rate": lambda x: 1 - np.corrcoef(x[:-1], x[1:])[0, 1],
    "skew": lambda x: stats.skew(x, bias=False),
    "kurtosis": lambda x: stats.kurtosis(x, bias=False),
    "smax": lambda x: signal.welch(x, nperseg=40, return_onesided=False, scaling="spectrum")[1].max(),
    "reddening": lambda x: (
        (power := signal.welch(x, nperseg=40, return_onesided=False)[1])[1:5].sum() / power[17:21].sum()
    ),
}


def wandering(length=240, seed=0):
    rng = np.random.default_rng(seed)
    return 8 + np.sin(np.arange(length) / 50) + signal.lfilter([1], [1, -0.6], rng.standard_normal(length))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["Gaussian", "Lowess"])
def test_agrees_with_ewstools(method):
    import ewstools

    values = wandering(130)
    peer = ewstools.TimeSeries(values, transition=110)
    peer.detrend(method)
    for step in ("var", "std", "cv", "auto", "skew", "kurt", "dfa"):
        getattr(peer, f"compute_{step}")(rolling_window=0.4)
    peer.compute_ktau()
    names = ["variance", "sd", "cv", "ac1", "skew", "kurtosis", "dfa"]
    ours = ews.analyze(values, detrend=method, window=0.4, transition=110, indicators=names, surrogates=0)
    assert_allclose(ours.indicators, peer.ews[:111], rtol=0, atol=1e-9)
    assert_allclose(ours.tau, list(peer.ktau.values()), rtol=0, atol=1e-9)


def test_agrees_with_the_chick_heart_reference(shared_data):
    beats = pd.read_csv(shared_data / "series/chick_heart.csv").query("type == 'pd' and tsid == 1")
    reference = pd.read_csv(shared_data / "series/chick_heart_ewstools_reference.csv")
    names = ["variance", "ac1", "skew", "kurtosis", "cv"]
    series = beats.set_index("Beat number")["IBI (s)"]
    result = ews.analyze(series, transition=440, bandwidth=20, window=0.5, indicators=names, surrogates=0)
    assert_allclose(result.indicators, reference[names], rtol=1e-9)
    assert_allclose(result.tau, [0.984265, -0.635074, 0.422690, 0.375647, 0.977416], atol=1e-6)


@pytest.mark.parametrize(("expanding", "stride", "window"), [(False, 7, 65), (False, 1, 125), (True, 9, 50)])
def test_each_indicator_equals_its_definition(expanding, stride, window):
    values = wandering(150)
    sizes = {"window": window, "stride": stride, "expanding": expanding}
    found = ews.analyze(values, detrend="none", indicators=list(REFERENCE), surrogates=0, **sizes).indicators.dropna()
    assert list(found.index) == list(range(149, window - 2, -stride))[::-1]
    for end, row in found.iterrows():
        part = values[0 if expanding else end + 1 - window : end + 1]
        assert_allclose(row, [definition(part) for definition in REFERENCE.values()], rtol=1e-9)


def test_dfa_tells_white_noise_from_a_random_walk():
    steps = np.random.default_rng(1).standard_normal((20, 2000))
    for values, exponent in ((steps, 0.5), (steps.cumsum(axis=1), 1.5)):
        found = ews.indicators(values, indicators="dfa", detrend="none", window=1.0)["dfa"]
        assert found.mean() == pytest.approx(exponent, abs=0.06)


def test_a_users_function_sees_the_residuals_and_cannot_spoil_them():
    def spread(window):
        window.sort()
        return window.std(ddof=1)

    result = ews.analyze(wandering(), indicators=[spread, "sd"], surrogates=0)
    assert_allclose(result.indicators["spread"], result.indicators["sd"])


def test_detrenders_equal_their_references():
    values, time = wandering(), np.arange(240)
    trends = {
        "savgol": signal.savgol_filter(values, 51, 3),
        "lowess": lowess(values, time, frac=51 / 240)[:, 1],
        "linear": np.polyval(np.polyfit(time, values, 1), time),
        "difference": np.r_[np.nan, values[:-1]],
        "none": 0,
    }
    for method, trend in trends.items():
        assert_allclose(ews.detrend(values, method=method, bandwidth=51), values - trend, atol=1e-10)


def test_a_users_detrender_is_a_function_that_returns_residuals():
    own, built_in = (
        ews.analyze(wandering(), detrend=method, surrogates=39, rng=1) for method in (signal.detrend, "linear")
    )
    assert_allclose(own.indicators, built_in.indicators)
    assert own.p_value.notna().all()
    assert own.to_dict()["settings"]["detrend"] == "detrend"
    many = ews.analyze_many([wandering(), wandering()], detrend=signal.detrend, surrogates=0)
    assert_allclose(many.tau.iloc[1], built_in.tau)


def test_one_size_and_no_choice_of_indicators_will_do():
    grid = ews.sensitivity(wandering(), windows=0.5, bandwidths=0.2, indicators=None, surrogates=0)
    assert_allclose(grid["tau"], ews.analyze(wandering(), window=0.5, surrogates=0).tau)


def test_a_long_lowess_is_joined_up_closely():
    values = wandering(5200)
    exact = lowess(values, np.arange(5200), frac=1.0, delta=4)[:, 1]
    assert_allclose(values - ews.detrend(values, method="lowess", bandwidth=1.0), exact, atol=1e-4)


def test_moments_survive_a_huge_mean_and_a_spike():
    noise = np.round(wandering() * 1024) / 1024
    clean = ews.indicators(noise, detrend="none", window=30)
    spiked = noise.copy()
    spiked[59] = 1e15
    for name, found in ews.indicators(np.array([noise + 1e9, spiked]), detrend="none", window=30).items():
        assert_allclose(found[0], clean[name], rtol=1e-11)
        assert_allclose(found[1, 60:], clean[name][60:], rtol=1e-11)
    assert_allclose(ews.indicators(noise + 1e9)["variance"], ews.indicators(noise)["variance"], rtol=1e-7)


@given(st.lists(st.integers(-5, 5) | st.integers(-(10**6), 10**6), min_size=10, max_size=150))
def test_tau_is_scipys_with_ties(values):
    assert_allclose(ews.kendall_tau(values), stats.kendalltau(range(len(values)), values).statistic, atol=1e-12)


@given(st.floats(1e-20, 1e20), st.floats(-1e3, 1e3), st.integers(0, 99))
def test_taus_do_not_depend_on_units(scale, shift, seed):
    values = wandering(100, seed)
    assert_allclose(ews.analyze((values + shift) * scale, surrogates=0).tau, ews.analyze(values, surrogates=0).tau)


def test_a_batch_equals_its_series_for_any_workers():
    batch = np.random.default_rng(2).standard_normal((2, 200, 150))
    one, two = (ews.indicators(batch, workers=workers)["ac1"] for workers in (1, 2))
    assert (one == two).all()
    assert_allclose(one[1, 190], ews.analyze(batch[1, 190], surrogates=0).indicators["ac1"].dropna())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"window": 3}, "too short"),
        ({"window": 239}, "too long"),
        ({"window": 20.5}, "whole number"),
        ({"bandwidth": -1}, "bandwidth"),
        ({"bandwidth": 1e9}, "too wide"),
        ({"detrend": "lowess", "bandwidth": 2}, "too narrow"),
        ({"detrend": "gausian"}, "Did you mean 'gaussian'"),
        ({"indicators": ["varience"]}, "Did you mean 'variance'"),
        ({"detrend": np.diff}, "residual for each"),
        ({"detrend": lambda values: signal.savgol_filter(values, 51, 2)}, "smooth trend"),
        ({"indicators": 3}, "Unknown indicator"),
        ({"indicators": []}, "No indicator"),
        ({"indicators": [np.abs]}, "one number"),
        ({"surrogates": 5}, "never give"),
        ({"causal": True}, "in points"),
    ],
)
def test_bad_arguments_name_their_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        ews.analyze(wandering(), **options)


def test_analysis_loads_no_heavy_library():
    code = (
        "import sys, numpy; from tipwatch import ews; ews.analyze(numpy.arange(99) ** 2 % 7, surrogates=0);"
        "print({'tensorflow', 'solara', 'matplotlib', 'statsmodels', 'joblib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.filterwarnings("ignore")
def test_sample_entropy_and_spectrum_fits_agree_with_ewstools():
    import ewstools

    values = signal.lfilter([1], [1, 0.3, 0.4], np.random.default_rng(0).standard_normal(110))
    peer = ewstools.TimeSeries(values)
    peer.detrend()
    peer.compute_entropy(rolling_window=90)
    peer.compute_spectrum(rolling_window=90, pspec_roll_offset=10)
    peer.compute_smax()
    peer.compute_spec_type()
    ours = ews.analyze(values, window=90, indicators="sample_entropy", surrogates=0)
    assert_allclose(ours.indicators["sample_entropy"], peer.ews["sample-entropy-2"], rtol=1e-12)
    forms = ["fold", "hopf", "null"]
    assert_allclose(ews.spectrum_fits(values, window=90, stride=10)[forms], peer.ews_spec[forms], atol=0.005)


@given(st.integers(0, 99), st.integers(1, 45), st.booleans())
def test_sample_entropy_counts_every_pair(seed, stride, expanding):
    def by_definition(x):
        triples = np.lib.stride_tricks.sliding_window_view(x, 3)
        close = (np.abs(triples[:, None] - triples) <= 0.2 * x.std())[np.triu_indices(len(triples), 1)]
        return np.log(close[:, :2].all(axis=1).sum() / close.all(axis=1).sum())

    values = np.random.default_rng(seed).poisson(1.5, 130)
    asked = {"ours": "sample_entropy", "plain": by_definition}
    found = ews.indicators(values, indicators=asked, window=40, stride=stride, expanding=expanding, detrend="none")
    assert_allclose(found["ours"], found["plain"])


def test_the_spectrum_tells_a_fold_from_a_cycle():
    shocks = np.random.default_rng(1).standard_normal(20_000)
    red, ringing = (signal.lfilter([1], lags, shocks) for lags in ([1, -0.6], [1, -1.7 * np.cos(1.2), 0.85**2]))
    fold, hopf = (ews.spectrum_fits(values, window=1.0).iloc[0] for values in (red, ringing))
    assert min(fold["fold"], hopf["hopf"]) > 0.99
    assert hopf["hopf_period"] == pytest.approx(2 * np.pi / 1.2, rel=0.03)
    assert ews.spectrum_fits(np.r_[shocks[:100], np.zeros(100)]).iloc[-1].isna().all()
