"""A plot takes whatever its analysis took, and names the cause when it cannot draw something."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from tipwatch import abm, ews
from tipwatch.core.errors import InputError
from tipwatch.visualization import Report, classifiers, forecasts, invasions, public_goods, signals, sweeps

TABLE = pd.DataFrame(np.random.default_rng(1).normal(size=(100, 2)), columns=["a", "b"])
DAYS = pd.date_range("2020-01-01", periods=100)
CELLS = pd.DataFrame({"x": [1, 2], "kind": ["p", "q"], "predictor": "one", "value": 0.5})


@pytest.mark.parametrize(
    "index",
    [
        None,
        DAYS.tz_localize("Asia/Tokyo"),
        DAYS.strftime("%Y-%m-%d"),
        pd.period_range("2001", periods=100, freq="M"),
        DAYS - DAYS[0],
        pd.Index(range(100, 0, -1), name="years ago"),
    ],
)
def test_the_record_after_the_transition_goes_on_from_the_last_analysed_point(index):
    values = TABLE["a"].to_numpy()
    record = values if index is None else pd.Series(values, index)
    result = ews.analyze(record, transition=79 if index is None else index[79], surrogates=0)
    after, before, *_ = signals.plot_analysis(result, full=record).axes[0].lines
    np.testing.assert_array_equal(after.get_ydata(), values[79:])
    np.testing.assert_array_equal(after.get_xydata()[0], before.get_xydata()[-1])


def test_a_series_counts_as_one_column():
    series = TABLE["a"]
    (panel,) = forecasts.plot_forecast(series[:90], series[90:] + 1, truth=series[90:]).axes
    assert [line.get_ydata()[-1] for line in panel.lines] == [series[89], series[99], series[99] + 1]
    np.testing.assert_allclose(forecasts.plot_predictions(series, {"m": series + 2}).axes[1].lines[0].get_ydata(), 2)
    assert "<th>a</th>" in Report("").table(series, caption="").html()


def test_one_run_out_of_an_ensemble_is_drawn():
    run = abm.simulate_invasions(abm.Lattice(25), runs=3, window=9, rng=1).isel(run=2)
    shown = invasions.plot_trajectories(run).axes[0].lines[0].get_ydata()
    np.testing.assert_allclose(shown, run["counts"].sel(feature="D") / 25)
    game = abm.simulate_public_goods(runs=2, rounds=600, rng=1).isel(run=1)
    for figure in (public_goods.plot_games(game), public_goods.plot_run(game, run=1)):
        np.testing.assert_array_equal(figure.axes[0].lines[0].get_ydata(), game["cooperation"])


def test_defectors_may_come_from_a_generator():
    nodes = invasions.plot_network(nx.path_graph(3), defectors=(node for node in [1])).axes[0].collections[1]
    first, second, third = map(tuple, nodes.get_facecolors())
    assert first == third != second


@pytest.mark.parametrize(
    ("plot", "cause"),
    [
        (lambda: forecasts.plot_forecast(TABLE.values, TABLE.values), "give a pandas"),
        (lambda: forecasts.plot_forecast(TABLE, TABLE, truth=TABLE[["a"]]), "The truth has no column 'b'"),
        (lambda: forecasts.plot_forecast(TABLE.set_axis(DAYS), TABLE), "same kind of index"),
        (lambda: forecasts.plot_predictions(TABLE, TABLE), "by name"),
        (lambda: forecasts.plot_predictions(TABLE[:50], {"m": TABLE[50:]}), "'m' shares no time"),
        (lambda: forecasts.plot_phase_portraits(TABLE, {"m": TABLE[["a"]]}), "'m' has no column 'b'"),
        (lambda: signals.plot_analysis(TABLE["a"]), "ews.analyze"),
        (lambda: signals.plot_many(ews.analyze(TABLE["a"], surrogates=0)), "ews.analyze_many"),
        (lambda: signals.plot_sensitivity(TABLE), "no column 'indicator'"),
        (lambda: invasions.plot_network(abm.Lattice()), "build"),
        (lambda: invasions.plot_network(nx.Graph()), "no nodes"),
        (lambda: invasions.plot_trajectories(TABLE), "simulate_invasions"),
        (lambda: public_goods.plot_games(abm.simulate_invasions(abm.Lattice(9), runs=1)), "simulate_public_goods"),
        (lambda: public_goods.plot_halves(abm.PublicGoodsModel()), "by name"),
        (lambda: classifiers.plot_comparison(CELLS, x="kind", columns="x"), "holds no numbers"),
        (lambda: sweeps.plot_sweep(CELLS, axes=["x"]), "name the one to show"),
        (lambda: sweeps.plot_sweep(CELLS, axes=["x"], value="kind"), "column of numbers"),
        (lambda: sweeps.plot_sweep(CELLS[:0], axes=["x"], value="value"), "empty"),
        (lambda: Report("").table(TABLE, caption="", name="a").table(CELLS, caption="", name="a"), "a.csv already"),
    ],
)
def test_what_cannot_be_drawn_is_named(plot, cause):
    with pytest.raises(InputError, match=cause):
        plot()
