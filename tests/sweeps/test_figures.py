import itertools

import pandas as pd
from matplotlib.figure import Figure

from tipwatch.visualization.sweeps import plot_sweep


def table(cell):
    rows = [{"x": x, "y": y, **cell(x, y)} for x, y in itertools.product(range(8), range(6))]
    made = pd.DataFrame(rows)
    made.attrs["axes"] = ["x", "y"]
    return made


def estimate(name, value, low=None, high=None):
    return {name: value, f"{name}_low": value if low is None else low, f"{name}_high": value if high is None else high}


def test_shares_are_drawn_as_phases():
    def cell(x, y):
        share = min(max((x + y - 3) / 6, 0), 1)
        return estimate("share_C", share) | estimate("share_D", 1 - share) | {"settled": x + y != 4}

    figure = plot_sweep(table(cell))
    assert [text.get_text() for text in figure.legends[0].texts] == ["C", "D", "C + D", "not settled"]
    phases = figure.axes[0].images[0].get_array()
    assert [phases[0, 0], phases[2, 3], phases[5, 7]] == [1, 2, 0]


def test_a_heat_map_shows_both_bounds_of_a_cell_with_unfinished_runs():
    def cell(x, y):
        stuck = (x, y) == (2, 3)
        return estimate("collapse_probability", 0.5, *((0.1, 0.9) if stuck else ())) | {"unfinished": 40 * stuck}

    axis = Figure().subplots()
    plot_sweep(table(cell), ax=axis)
    low, high, _ = axis.collections
    assert [list(low.get_array()), list(high.get_array())] == [[0.1], [0.9]]
    assert low.get_paths()[0].contains_point((1.8, 2.8))
