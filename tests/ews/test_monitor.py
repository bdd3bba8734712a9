"""The alarm: its rate on steady noise, its silence on harmless change, and that it never looks ahead."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tipwatch import ews
from tipwatch.ews import monitoring


def steady(rng, length=400):
    return lfilter([1], [1, -0.5], rng.standard_normal(length))


def slowing(rng, length=600, calm=300):
    values = rng.standard_normal(calm + length)
    for step, memory in enumerate(np.r_[np.zeros(calm), np.linspace(0, 0.95, length)][1:]):
        values[step + 1] += memory * values[step]
    return values


def exact_score(times, values):
    """A quick stand-in for the test, which is exactly standard normal on standard normal values."""
    centred = times - times.mean()
    return SimpleNamespace(z=centred @ values / np.linalg.norm(centred))


def alarm_rate(count, false_alarms):
    rng = np.random.default_rng(1)
    options = {"window": 20, "false_alarms": false_alarms, "surrogates": 99, "indicators": "variance"}
    return np.mean([ews.monitor(rng.standard_normal(260), **options).alarms.any() for _ in range(count)])


def test_alarms_on_steady_noise_come_at_nearly_the_rate_asked_for(monkeypatch):
    """The margin and the skipped looks leave about 0.37 of a requested 0.5, with a standard error of 0.028."""
    monkeypatch.setattr(monitoring, "slowing_test", exact_score)
    assert 0.3 < alarm_rate(300, 0.5) < 0.5


@pytest.mark.parametrize(
    "wrong",
    [
        lambda right, baseline, horizon, stride, *rest: right(baseline, 0, stride, *rest),
        lambda right, *given: right(*given[:3], 0.05, *given[4:]),
    ],
    ids=["no allowance for many looks", "the request is ignored"],
)
def test_that_bound_catches_a_wrong_threshold(monkeypatch, wrong):
    right = monitoring._threshold
    monkeypatch.setattr(monitoring, "slowing_test", exact_score)
    monkeypatch.setattr(monitoring, "_threshold", lambda *given: wrong(right, *given))
    assert not 0.2 < alarm_rate(40, 0.5) < 0.7


def test_an_alarm_comes_before_the_transition_and_never_changes():
    values = slowing(np.random.default_rng(1))
    values[[350, 351, 420]] = np.nan
    watch = ews.monitor(values, window=100, transition=899)
    assert 300 < watch.first_alarm < 899
    assert watch.lead_time == 899 - watch.first_alarm
    earlier = ews.monitor(values[: watch.first_alarm + 1], window=100)
    assert earlier.first_alarm == watch.first_alarm
    pd.testing.assert_series_equal(earlier.score, watch.score[: watch.first_alarm + 1])


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: steady(rng) * np.repeat([1, 4], [250, 150]),
        lambda rng: np.geomspace(1, 50, 400) * (1 + 0.05 * steady(rng)),
        lambda rng: steady(rng) + 25 * (np.arange(400) == 250),
        lambda rng: rng.standard_normal(400).cumsum(),
    ],
    ids=["louder noise", "growth", "an outlier", "a random walk"],
)
def test_harmless_change_seldom_sounds_the_alarm(make):
    rng = np.random.default_rng(1)
    assert sum(ews.monitor(make(rng), window=60).alarms.any() for _ in range(10)) <= 2


def test_the_work_grows_in_proportion_to_the_series(monkeypatch):
    tested = []
    monkeypatch.setattr(
        monitoring, "slowing_test", lambda _, values: tested.append(len(values)) or SimpleNamespace(z=0)
    )
    ews.monitor(steady(np.random.default_rng(1), 20_000), window=50)
    assert sum(tested) < 14 * 20_000
