"""The indicators' error rates, transitions found from the data, and causal values."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tipwatch import ews
from tipwatch.core.errors import InputError
from tipwatch.ews.significance.noise import Autoregression
from tipwatch.ews.transitions import best_break

TIME = np.linspace(0, 1, 200)


def steady(rng, memory=0.5, length=200):
    return lfilter([1], [1, -memory], rng.standard_normal(length + 100))[100:]


def slowing(rng, length=1000, calm=0):
    values = rng.standard_normal(calm + length)
    for step, memory in enumerate(np.r_[np.zeros(calm), np.linspace(0, 0.95, length)][1:]):
        values[step + 1] += memory * values[step]
    return values


def sparser(rng):
    times = np.cumsum(rng.uniform(0.7, 1.3, 200) * (1 + 3 * TIME))
    return pd.Series(rng.standard_normal(200), times)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: steady(rng, 0.9),
        lambda rng: np.where(rng.random(200) < 0.7 * TIME, np.nan, steady(rng, 0)),
        lambda rng: steady(rng) * (TIME > 0.4),
        lambda rng: steady(rng) - 40 * TIME**3,
        lambda rng: np.exp(5 * TIME) + 0.3 * rng.standard_normal(200),
        sparser,
    ],
    ids=["persistent", "growing gaps", "constant start", "steepening trend", "faint noise", "sparser sampling"],
)
def test_steady_noise_seldom_warns(make):
    """Without surrogates that share the quirk, each of these warns most of the time."""
    rng = np.random.default_rng(1)
    results = [ews.analyze(make(rng), surrogates=59, rng=rng) for _ in range(60)]
    p_values = pd.DataFrame([{**result.p_value, "combined": result.combined_p} for result in results])
    assert (p_values < 0.05).mean().max() < 0.2
    assert p_values.mean().between(0.33, 0.75).all()


@pytest.mark.parametrize("null", ["ar", "fourier"])
def test_slowing_down_warns(null):
    result = ews.analyze(slowing(np.random.default_rng(1), 3000), null=null, surrogates=199, rng=1)
    assert result.warning
    assert result.combined_p < 0.05
    assert result.findings.startswith("Of the indicators, variance rises more and ac1 rises more")


def test_a_fall_is_no_warning_except_of_the_return_rate():
    values = slowing(np.random.default_rng(1))
    assert ews.analyze(values[::-1], indicators=["variance", "ac1"], surrogates=99, rng=1).combined_p > 0.8
    assert ews.analyze(values, indicators="return_rate", surrogates=99, rng=1).combined_p < 0.05


def test_copies_of_an_indicator_add_no_evidence():
    values = steady(np.random.default_rng(2))
    result = ews.analyze(values, indicators=["variance", "sd"], surrogates=199, rng=1)
    assert result.combined_p == result.p_value["variance"] == result.p_value["sd"]


def test_the_seed_decides_the_surrogates_and_workers_do_not():
    values = steady(np.random.default_rng(3))
    first = ews.analyze(values, workers=1)
    assert first.surrogate_tau.equals(ews.analyze(values, rng=first.settings["seed"], workers=2).surrogate_tau)
    assert not first.surrogate_tau.equals(ews.analyze(values).surrogate_tau)


def test_fourier_surrogates_refuse_uneven_times():
    with pytest.raises(InputError, match="evenly spaced"):
        ews.analyze(sparser(np.random.default_rng(1)), null="fourier")


@pytest.mark.parametrize("at", [60, 250, 390])
def test_a_shift_is_found_and_left_out(at):
    values = steady(np.random.default_rng(at), length=400) + np.linspace(0, 2, 400) - 12 * (np.arange(400) >= at)
    assert at - 6 <= ews.find_transition(values) < at
    result = ews.analyze(pd.Series(values, np.arange(9000, 8600, -1)), transition="auto", surrogates=0)
    assert at - 6 < len(result.series) <= at
    assert "found from the data" in result.notes[0]


def test_the_first_of_two_shifts_and_a_freeze_are_found():
    noise = steady(np.random.default_rng(1), length=400)
    assert 145 <= ews.find_transition(noise + np.repeat([0, 10, 10, 60], [150, 50, 100, 100])) < 150
    assert ews.find_transition(np.r_[noise, np.zeros(200)]) == 400


def test_noise_has_no_transition():
    rng = np.random.default_rng(1)
    assert [ews.find_transition(steady(rng, memory, 300)) for memory in (0, 0.5, 0.9, 0.99)] == [None] * 4
    assert sum(ews.find_transition(steady(rng, 1, 300)) is not None for _ in range(40)) < 6


def test_a_shift_inside_the_series_is_not_called_a_warning():
    values = slowing(np.random.default_rng(1)) - 40 * (np.arange(1000) > 900)
    result = ews.analyze(values, indicators=["variance", "ac1"], surrogates=199, rng=1)
    assert result.warning is None
    assert "already shifted" in result.verdict
    grid = ews.sensitivity(values, windows=[0.25], bandwidths=[0.2], indicators=["variance", "ac1"], rng=1)
    assert grid[["p_value", "combined_p"]].isna().all(axis=None)
    assert grid["reason"].str.contains("already shifted").all()
    pair = np.column_stack([values, values + np.random.default_rng(2).standard_normal(1000)])
    assert 880 < ews.analyze_together(pd.DataFrame(pair), rng=1).shift <= 900


CYCLES = {
    "alternation": lambda time: (-1.0) ** time,
    "sine": lambda time: np.sin(time / 2),
    "outbreaks": lambda time: 2 * np.exp(3 * np.sin(time / 3) - 3),
}


@pytest.mark.parametrize("shape", CYCLES)
def test_the_onset_of_a_cycle_is_found_and_is_no_warning(shape):
    time = np.arange(600)
    noise, cycle = np.random.default_rng(1).standard_normal(600), 20 * CYCLES[shape](time)
    assert 330 < ews.find_transition(noise + cycle * (time >= 400)) < 400
    assert ews.analyze(noise + cycle * (time >= 400), indicators="variance", rng=1).warning is not True
    assert ews.find_transition(noise + cycle) is None
    assert ews.find_transition((noise + cycle) * np.geomspace(1, 30, 600)) is None


def test_growing_noise_that_rings_is_seldom_taken_for_a_cycle():
    shocks = np.random.default_rng(1).standard_normal((40, 600))
    ringing = lfilter([1], [1, -1.7, 0.94], shocks) * np.geomspace(1, 20, 600)
    assert sum(ews.find_transition(values) is not None for values in ringing) < 6


@pytest.mark.parametrize("sloped", [False, True])
def test_the_best_break_is_that_of_trying_every_split(sloped):
    def squared_error(part):
        time = np.arange(len(part))
        return ((part - np.polyval(np.polyfit(time, part, int(sloped)), time)) ** 2).sum()

    for values in np.random.default_rng(1).standard_normal((10, 30)).cumsum(axis=1):
        errors = {split: squared_error(values[:split]) + squared_error(values[split:]) for split in range(2, 29)}
        assert best_break(values, sloped=sloped) == min(errors, key=errors.get)


def test_the_noise_model_recovers_known_coefficients():
    noise = lfilter([1], [1, -0.9, 0.5], np.random.default_rng(1).standard_normal(20_000))
    found = Autoregression.fitted(noise[None]).coefficients[0]
    np.testing.assert_allclose(found, np.r_[0.9, -0.5, np.zeros(len(found) - 2)], atol=0.03)


@pytest.mark.parametrize("detrend", ["gaussian", "lowess", "savgol", "linear", "difference", "none"])
def test_causal_values_ignore_later_data(detrend):
    values = steady(np.random.default_rng(1), length=300)
    values[[70, 71, 147]], values[200:] = np.nan, values[200:] * 1e6
    names = ["variance", "ac1", "cv", "smax", "dfa"]
    options = {"detrend": detrend, "window": 40, "bandwidth": 30, "stride": 3, "indicators": names}
    early, late = (ews.analyze(values[:n], causal=True, surrogates=0, **options).indicators for n in (150, 300))
    pd.testing.assert_frame_equal(early, late[:150], rtol=1e-13)


def test_the_causal_trend_is_a_fit_to_the_past():
    values = steady(np.random.default_rng(1))
    residuals = ews.detrend(values, method="savgol", bandwidth=30, order=2, causal=True)
    for end in (5, 29, 120):
        past = values[max(0, end - 29) : end + 1]
        fitted = np.polyval(np.polyfit(np.arange(len(past)), past, 2), len(past) - 1)
        assert residuals[end] == pytest.approx(values[end] - fitted)


def test_the_grid_repeats_the_analysis_and_skips_what_does_not_fit():
    values = steady(np.random.default_rng(1))
    grid = ews.sensitivity(values, windows=[0.01, 0.3, 0.5], bandwidths=[10, 40], surrogates=39, rng=1)
    assert len(grid) == 2 * 2 * 4
    cell = grid.query("window == 0.5 and bandwidth == 10").set_index("indicator")
    alone = ews.analyze(values, window=0.5, bandwidth=10, surrogates=39, rng=1)
    assert cell["tau"].tolist() == alone.tau.tolist()
    assert cell["p_value"].tolist() == alone.p_value.tolist()
