import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from tipwatch import abm, ml
from tipwatch.core.errors import InputError
from tipwatch.visualization import DEFECTOR, Report, classifiers, forecasts, invasions, new_figure, save_figure, sweeps


def test_the_history_shows_each_epochs_losses():
    classifier = ml.Classifier(epochs=3, continuations=0, rng=1)
    with pytest.raises(InputError, match="not trained"):
        classifiers.plot_history(classifier)
    classifier.fit(abm.simulate_invasions(abm.Lattice(25), runs=200, window=5, rng=1))
    lines = {line.get_label(): line for line in classifiers.plot_history(classifier).axes[0].lines}
    for label, column in {"training": "loss", "validation": "val_loss"}.items():
        assert list(lines[label].get_xdata()) == [1, 2, 3]
        assert list(lines[label].get_ydata()) == classifier.history_[column].tolist()


def test_the_network_marks_the_named_defectors_and_refuses_other_names():
    graph = nx.path_graph(4)
    links, nodes = invasions.plot_network(graph, defectors=[3]).axes[0].collections
    assert [to_hex(colour) == DEFECTOR.lower() for colour in nodes.get_facecolors()] == [False, False, False, True]
    assert [to_hex(colour) == DEFECTOR.lower() for colour in links.get_colors()] == [False, False, True]
    for wrong in (["3"], np.arange(4) == 3):
        with pytest.raises(InputError, match="not a node"):
            invasions.plot_network(graph, defectors=wrong)


def test_vulnerability_is_drawn_on_its_own_nodes():
    graph = nx.star_graph(3)
    table = abm.vulnerability(graph, nodes=[2, 0], runs=2000, rng=1)
    shown = invasions.plot_vulnerability(table, graph=graph).axes[0].collections[1].get_array().filled(np.nan)
    np.testing.assert_array_equal(shown, table["collapse_probability"].reindex(range(4)))
    with pytest.raises(InputError, match="not a node"):
        invasions.plot_vulnerability(table.rename(index=str), graph=graph)


def test_noise_is_not_drawn_as_a_ranking():
    graph = nx.cycle_graph(12)
    network = invasions.plot_vulnerability(abm.vulnerability(graph, runs=300, rng=1), graph=graph).axes[0]
    assert "No node differs" in network.get_title()
    assert network.collections[1].get_array().mask.all()


def grid(levels):
    """The second panel lacks the first level."""
    table = pd.MultiIndex.from_product([[2, 1], range(levels), ["p", "q"]], names=list("xyz")).to_frame(index=False)
    return table.assign(value=10 * table["y"] + table["x"]).query("y > 0 or z == 'p'")


def test_a_sweeps_colours_mean_the_same_in_every_panel():
    figure = sweeps.plot_sweep(grid(3), value="value", axes=list("xyz"))
    legend = figure.legends[0]
    named = {
        line.get_color(): int(text.get_text()) for line, text in zip(legend.get_lines(), legend.texts, strict=True)
    }
    drawn = [line for axis in figure.axes for line in axis.lines if len(line.get_xdata())]
    assert len(drawn) == 5
    for line in drawn:
        assert list(line.get_ydata()) == [10 * named[line.get_color()] + x for x in (1, 2)]


def test_a_sweeps_map_keeps_each_cell_in_its_place():
    cells = sweeps.plot_sweep(grid(7), value="value", axes=list("xyz")).axes[1].images[0].get_array().filled(np.nan)
    np.testing.assert_array_equal(cells, [[np.nan] * 2] + [[10 * y + 1, 10 * y + 2] for y in range(1, 7)])


@pytest.mark.parametrize(
    ("index", "label", "inverted"),
    [
        (pd.period_range("2001", periods=9, freq="M"), "time", False),
        (pd.timedelta_range("1h", periods=9, freq="h"), "time (seconds)", False),
        (pd.Index(range(9, 0, -1), name="age"), "age", True),
    ],
)
def test_any_kind_of_time_runs_in_the_order_of_the_rows(index, label, inverted):
    table = pd.DataFrame({"a": np.arange(9.0)}, index)
    for figure in (forecasts.plot_forecast(table[:6], table[6:]), forecasts.plot_predictions(table, {"b": table + 1})):
        assert (figure.axes[0].get_xlabel(), figure.axes[0].xaxis_inverted()) == (label, inverted)


def test_a_saved_figure_needs_a_format_and_embeds_truetype(tmp_path):
    figure, _ = new_figure()
    for name in ("figure", "figure.docx"):
        with pytest.raises(InputError, match="names no format"):
            save_figure(figure, tmp_path / name)
    save_figure(figure, tmp_path / "figure.PDF")
    assert [path.name for path in tmp_path.iterdir()] == ["figure.PDF"]
    assert b"/FontFile2" in (tmp_path / "figure.PDF").read_bytes()


def test_a_report_keeps_unnamed_row_labels(tmp_path):
    table = pd.DataFrame({"size": [1e300, None], "kind": [None, "x"]}, ["north", "south"])
    page = Report("").table(table, caption="", name="lakes").write(tmp_path).read_text(encoding="utf-8")
    assert "<td>north</td><td>1e+300</td><td>–</td>" in page
    assert pd.read_csv(tmp_path / "lakes.csv")["row"].tolist() == ["north", "south"]
