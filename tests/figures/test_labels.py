"""Users' names, however odd, stay text and stay inside the figure."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.text import Text

from tipwatch import abm, ews
from tipwatch.ml.classify import Evaluation
from tipwatch.visualization import classifiers, forecasts, invasions, literal, public_goods, signals, sweeps

# Matplotlib cannot draw the start of this as mathematics.
A, B, C = NAMES = [f"_$\\no$ <b>{'a very long name ' * 12}{end}" for end in "ABC"]


def table():
    values = np.random.default_rng(1).normal(size=(120, 3))
    return pd.DataFrame(values, pd.date_range("2020-01-01", periods=120, name=C), NAMES)


def cells(levels=2):
    found = pd.MultiIndex.from_product([[1, 2], [f"{A}{i}" for i in range(levels)], [A, B]], names=NAMES).to_frame(
        False
    )
    return found.assign(value=0.5, low=0.4, high=0.6, value_low=0.4, value_high=0.6, round=found[A], predictor=found[B])


def vulnerability():
    graph = nx.cycle_graph(NAMES)
    return invasions.plot_vulnerability(abm.vulnerability(graph, runs=20, rng=1), graph=graph)


def scores():
    index = pd.MultiIndex.from_product([["all", "undecided"], [A, B], ["accuracy"]])
    rows = pd.DataFrame({"value": 0.5, "low": 0.4, "high": 0.6}, index.set_names(["among", "predictor", "metric"]))
    predictions = pd.DataFrame({"undecided": np.ones(9, bool)})
    return classifiers.plot_scores(Evaluation(rows, None, None, predictions, continuations=0, unfinished=0))


PLOTS = {
    "analysis": lambda: signals.plot_analysis(ews.analyze(table()[A], surrogates=0)),
    "forecast": lambda: forecasts.plot_forecast(table()[:100], table()[100:]),
    "predictions": lambda: forecasts.plot_predictions(table(), dict.fromkeys(NAMES, table() / 2)),
    "portraits": lambda: forecasts.plot_phase_portraits(table(), dict.fromkeys(NAMES, table() / 2)),
    "vulnerability": vulnerability,
    "scores": scores,
    "comparison": lambda: classifiers.plot_comparison(cells(), x=A, columns=C, label=B),
    "curves": lambda: public_goods.plot_mean_curves(cells(), panels=C, lines=B),
    "halves": lambda: public_goods.plot_halves(dict.fromkeys([A, B], abm.PublicGoodsModel(abm.Goh(60), rng=1))),
    "sweep lines": lambda: sweeps.plot_sweep(cells(), axes=[B, C, A]),
    "sweep map": lambda: sweeps.plot_sweep(cells(6), axes=NAMES),
}


@pytest.mark.filterwarnings("error:constrained_layout")
@pytest.mark.parametrize("plot", PLOTS)
def test_odd_names_fit(plot):
    figure = PLOTS[plot]()
    figure.draw_without_rendering()
    labels = [text for text in figure.findobj(Text) if text.get_visible() and "<b>" in text.get_text()]
    assert labels
    for label in labels:
        assert all(figure.bbox.padded(2).contains(*corner) for corner in label.get_window_extent().corners())
    assert min(axis.get_position().width for axis in figure.axes if axis.get_label() != "<colorbar>") > 0.12


@given(st.text(max_size=300), st.integers(8, 40), st.integers(1, 3))
def test_a_label_keeps_to_its_room(text, width, lines):
    rows = literal(text, width=width, lines=lines).replace("\\$", "$").strip().split("\n")
    assert len(rows) <= lines
    assert max(map(len, rows)) <= width


def test_a_short_name_is_whole_and_a_long_one_keeps_both_ends():
    assert literal("US$ a head") == r"US\$ a head"
    assert literal("first" + "-" * 99 + "last", width=10, lines=1) == "first…last"
