import networkx as nx
import numpy as np
import pytest
import xarray as xr
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from tipwatch import abm
from tipwatch.core.errors import InputError
from tipwatch.visualization import COOPERATOR, DEFECTOR, evolution, invasions, new_figure
from tipwatch.visualization.layout import lattice_cells


@pytest.mark.parametrize("degree", [4, 6, 8])
def test_a_wrapped_lattice_is_drawn_as_a_grid_without_links_across_it(degree):
    graph = abm.Lattice(35, mean_degree=degree).build(1)
    links, nodes = invasions.plot_network(graph).axes[0].collections
    np.testing.assert_allclose(3 * nodes.get_offsets(), [(x % 7 - 3, 2 - x // 7) for x in range(35)], atol=1e-9)
    assert max(np.ptp(line, axis=0).max() for line in links.get_segments()) == pytest.approx(1 / 3)


@pytest.mark.parametrize("graph", [nx.cycle_graph(36), abm.SmallWorld(100).build(1), nx.complete_graph(16)])
def test_other_graphs_are_no_lattice(graph):
    assert lattice_cells(graph) is None


def test_positions_weights_and_directions_are_shown():
    graph = nx.DiGraph([("a", "b", {"weight": 1}), ("b", "c", {"weight": 3})])
    pos = {"c": (2, 0), "b": (1, 0), "a": (0, 0)}
    links, heads, nodes = invasions.plot_network(graph, pos=pos).axes[0].collections
    assert nodes.get_offsets().tolist() == [[0, 0], [1, 0], [2, 0]]
    assert links.get_linewidths()[1] == pytest.approx(3 * links.get_linewidths()[0])
    tip, *base = heads.get_paths()[0].vertices[:3, 0]
    assert tip > max(base)
    assert len(set(invasions.plot_network(graph, weight=None).axes[0].collections[0].get_linewidths())) == 1
    with pytest.raises(InputError, match="lacks the node 'b'"):
        invasions.plot_network(graph, pos={"a": (0, 0)})


def test_plots_draw_on_the_users_axes():
    figure = Figure()
    first, second = figure.subplots(2)
    assert invasions.plot_network(nx.path_graph(3), defectors=[1], ax=first) is figure
    assert len(first.collections) == 2
    assert not second.collections
    _, panels = new_figure(1, 3, ax=second, sharey=True)
    assert figure.axes == [first, *panels]
    with pytest.raises(InputError, match="2 panels"):
        new_figure(2, ax=panels)


def test_a_state_on_a_lattice_is_an_image_of_its_cells():
    graph = nx.grid_2d_graph(3, 4, periodic=True)
    played = dict.fromkeys(graph, "L") | {(0, 1): "C", (2, 3): "D"}
    axis = evolution.plot_state(graph, strategies=played).axes[0]
    cells = np.apply_along_axis(to_hex, 2, axis.images[0].get_array().data)
    assert (cells[0, 1], cells[2, 3]) == (COOPERATOR.lower(), DEFECTOR.lower())
    assert (cells == cells[0, 0]).sum() == 10
    assert [text.get_text() for text in axis.get_legend().texts] == ["C", "D", "L"]


def test_shares_show_each_strategys_mean():
    shares = np.random.default_rng(1).dirichlet([1, 1, 1], size=(4, 6))
    coords = {"generation": 10 * np.arange(6), "strategy": ["R", "P", "S"]}
    runs = xr.Dataset({"shares": (("run", "generation", "strategy"), shares)}, coords)
    lines = {line.get_label(): line for line in evolution.plot_shares(runs).axes[0].lines}
    np.testing.assert_allclose(lines["P"].get_xydata().T, [coords["generation"], shares[..., 1].mean(axis=0)])
    alone = evolution.plot_shares(runs.isel(run=2).sel(strategy="S")).axes[0].lines
    np.testing.assert_allclose([line.get_ydata() for line in alone], [shares[2, :, 2]])
