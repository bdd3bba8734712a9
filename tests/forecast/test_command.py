import json

import numpy as np
import pandas as pd
import pytest

from tipwatch.visualization import forecasts, new_figure

SMALL = ("--model", "gru", "--window", 2, "--epochs", 2)


def write(values, times, name="time"):
    pd.Series(values, pd.Index(times, name=name), name="$x_").to_csv("series.csv")


def test_a_chaotic_map_in_years_before_present_beats_the_baselines(tipwatch, tmp_path):
    values = [0.3]
    for _ in range(600):
        values.append(3.9 * values[-1] * (1 - values[-1]))
    write(values[:-3][::-1], 100 + 2 * np.arange(598), "years_bp")
    result = tipwatch("forecast", "series.csv", "--steps", 3, "--json", *SMALL)
    answer, written = json.loads(result.out), pd.read_csv("forecast/forecast.csv", index_col="years_bp")
    assert answer["beat_baselines"] == answer["used_network"] == {"1": True, "3": True}
    assert written.index.tolist() == [98, 96, 94]
    np.testing.assert_allclose(written["$x_"], values[-3:], atol=0.05)
    assert (tmp_path / "forecast" / "forecast.png").stat().st_size > 10_000
    assert "not empty" in tipwatch("forecast", "series.csv").err


def test_a_random_walk_with_a_gap_does_not(tipwatch):
    walk = np.random.default_rng(1).normal(size=300).cumsum()
    walk[100] = np.nan
    write(walk, pd.date_range("2001-01-01", periods=300, freq="MS"), "date")
    assert "has a gap (a missing or infinite value) at 2009-05-01" in tipwatch("forecast", "series.csv").err
    result = tipwatch("forecast", "series.csv", "--steps", 1, "--interpolate")
    assert "One step ahead, the forecaster did not beat the baselines" in result.out
    date, value, lower, upper = pd.read_csv("forecast/forecast.csv").iloc[0]
    assert date == "2026-01-01"
    assert lower < value < upper
    assert upper - lower == pytest.approx(2 * 1.645, rel=0.35)


def test_a_share_stops_at_1_only_if_told_and_the_method_is_named(tipwatch):
    write(0.95 * np.exp(-np.random.default_rng(1).normal(0.02, 0.01, 120).cumsum()[::-1]), range(120))
    assert "The forecast uses ETS in logs" in tipwatch("forecast", "series.csv", "--steps", 30, "--out", "free").out
    assert pd.read_csv("free/forecast.csv").iloc[-1, 1] == pytest.approx(0.95 * np.exp(0.6), rel=0.1)
    tipwatch("forecast", "series.csv", "--steps", 30, "--upper", 1)
    assert pd.read_csv("forecast/forecast.csv", index_col="time").max().tolist() == pytest.approx([1] * 3, abs=0.03)


@pytest.mark.parametrize(
    ("times", "message"),
    [(range(21), "too short: it has 21 rows"), ([*range(50), *range(55, 120)], "49 to 55 is 6 usual steps")],
)
def test_unusable_series_are_refused_before_anything_is_written(tipwatch, tmp_path, times, message):
    write(np.sin(times), times)
    result = tipwatch("forecast", "series.csv")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err
    assert not (tmp_path / "forecast").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [("lynx_hare", "too short"), ("younger_dryas", "--interpolate"), ("lakes", "Year; keep one series (--where")],
)
def test_real_records_get_their_cause_named(tipwatch, shared_data, name, message):
    assert message in tipwatch("forecast", shared_data / "series" / f"{name}.csv").err


def test_plots_draw_the_numbers_given():
    truth = pd.DataFrame({"a": [1.0, 2, 3], "b": [3.0, 1, 2], "c": [0.0, 1, 0]})
    errors = forecasts.plot_predictions(truth, {"mine": truth - 0.5}).axes[1]
    assert errors.lines[0].get_ydata().tolist() == [0.5] * 3
    portraits = forecasts.plot_phase_portraits(truth).axes
    assert [axis.get_xlabel() + axis.get_ylabel() for axis in portraits] == ["ab", "ac", "bc"]
    assert portraits[2].lines[0].get_xydata().tolist() == truth[["b", "c"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("plot", "panels"),
    [
        (lambda table, ax: forecasts.plot_forecast(table[:2], table[2:], ax=ax), 2),
        (lambda table, ax: forecasts.plot_predictions(table, {"mine": table + 1}, ax=ax), 4),
        (lambda table, ax: forecasts.plot_phase_portraits(table, ax=ax), 1),
    ],
)
def test_plots_draw_on_the_axes_given_and_leave_the_rest_alone(plot, panels):
    figure, (other, *own) = new_figure(1 + panels)
    assert plot(pd.DataFrame({"a": [1.0, 2, 3], "b": [3.0, 1, 2]}), own) is figure
    assert all(axis.lines for axis in own)
    assert own[0].get_legend()
    assert not other.lines
    assert not figure.legends
