"""The figure of a sweep's table."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.visualization.arguments import table_with
from tipwatch.visualization.style import PALETTE, literal, new_figure

MOST_LINES, MOST_PANELS = 5, 12


class _Levels(NamedTuple):
    """An axis's values over the whole table, so that a place or a colour means the same in every panel."""

    name: str
    values: pd.Index
    places: np.ndarray  # of each row's value


def main_estimate(table: pd.DataFrame) -> str | None:
    """The first column with an interval that differs between the cells, or failing that the first with an interval."""
    estimates = [name for name in table if f"{name}_low" in table]
    return min(estimates, key=lambda name: table[name].nunique() < 2, default=None)


def plot_sweep(table: pd.DataFrame, *, value: str | None = None, axes: list[str] | None = None) -> Figure:
    """One estimate over the grid: lines with 95% intervals, or a heat map when two axes are both long.

    `value` is the column to show, by default the `main_estimate`. `axes` orders the axes: along x, across lines or
    along y, and then across panels, of which the first 12 are drawn. By default the longest numeric axis comes first.
    """
    table = table_with(table)
    if (value := value or main_estimate(table)) is None:
        raise InputError("No column of the table has an interval; name the one to show as value=...")
    value = checks.choice("column of numbers", value, [name for name in table if table[name].dtype.kind in "biuf"])
    if axes is None:
        axes = sorted(
            table.attrs.get("axes", []), key=lambda name: (not _is_numeric(table[name]), -table[name].nunique())
        )
    axes = [checks.choice("axis", name, list(table)) for name in axes]
    if not axes or table.duplicated(axes).any():
        raise InputError("The axes do not tell the table's rows apart; list all of them as axes=[...].")
    table = table.reset_index(drop=True)
    along, *across = (_levels(table, name) for name in axes[:2])
    panels = list(table.groupby(axes[2:], sort=False, dropna=False)) if axes[2:] else [((), table)]
    shown = panels[:MOST_PANELS]
    columns = min(3, len(shown))
    rows = math.ceil(len(shown) / columns)
    size = (2.5 + 4.5 * columns, 0.8 + 3.7 * rows)
    figure, places = new_figure(rows, columns, size=size, squeeze=False, sharex=True, sharey=True)
    as_map = bool(across) and len(across[0].values) > MOST_LINES
    shading = Normalize(table[value].min(), table[value].max())
    for axis, (values, panel) in zip(places.flat, shown, strict=False):
        if as_map:
            image = _heat_map(axis, panel[value], along, across[0])
            image.set_norm(shading)
        else:
            _lines(axis, panel, value, along, across[0] if across else None)
        titles = [literal(f"{name} = {_text(each)}", width=60) for name, each in zip(axes[2:], values, strict=True)]
        axis.set_title(",\n".join(titles), fontsize="small")
        axis.set_xlabel(literal(along.name))
    for unused in places.flat[len(shown) :]:
        unused.set_visible(False)
    if as_map:
        figure.colorbar(image, ax=places, label=literal(value.replace("_", " ")))
    elif across:
        labels = [literal(_text(each), width=60, lines=1) for each in across[0].values]
        handles = [Line2D([], [], marker="o", color=colour) for colour in PALETTE[: len(labels)]]
        look = {"frameon": False, "fontsize": "small", "ncols": 1 if max(map(len, labels)) > 12 else MOST_LINES}
        figure.legend(handles, labels, title=literal(axes[1]), loc="outside upper center", **look)
    if len(shown) < len(panels):
        figure.supxlabel(f"The first {len(shown)} of {len(panels)} panels")
    return figure


def _levels(table: pd.DataFrame, name: str) -> _Levels:
    places, values = pd.factorize(table[name], sort=_is_numeric(table[name]), use_na_sentinel=False)
    return _Levels(name, values, places)


def _lines(axis: Axes, panel: pd.DataFrame, value: str, along: _Levels, across: _Levels | None) -> None:
    numeric, count = _is_numeric(along.values), len(across.values) if across else 1
    panel = panel.iloc[np.argsort(along.places[panel.index])]
    for number in range(count):
        line = panel[across.places[panel.index] == number] if across else panel
        # Side by side, a category's intervals do not hide each other.
        x = line[along.name] if numeric else along.places[line.index] + 0.1 * (number - (count - 1) / 2)
        axis.plot(x, line[value], "o-" if numeric else "o", color=PALETTE[number])
        if f"{value}_low" in line:
            axis.vlines(x, line[f"{value}_low"], line[f"{value}_high"], color=PALETTE[number])
    if not numeric:
        _name_places(axis.xaxis, along.values)
        axis.set_xlim(-0.5, len(along.values) - 0.5)
    elif along.values.min() > 0 and along.values.max() >= 50 * along.values.min():
        axis.set_xscale("log")
    elif along.values.dtype.kind != "f":
        axis.locator_params(axis="x", integer=True)
    axis.set_ylabel(literal(value.replace("_", " ") + " (95% intervals)" * (f"{value}_low" in panel)))


def _heat_map(axis: Axes, cells: pd.Series, along: _Levels, across: _Levels) -> AxesImage:
    grid = np.full((len(across.values), len(along.values)), np.nan)
    grid[across.places[cells.index], along.places[cells.index]] = cells
    image = axis.imshow(grid, origin="lower", aspect="auto")
    _name_places(axis.xaxis, along.values)
    _name_places(axis.yaxis, across.values)
    axis.set_ylabel(literal(across.name))
    return image


def _name_places(scale: Any, values: pd.Index) -> None:
    """Every category gets its name, and numbers at most ten."""
    if _is_numeric(values):
        ticks = np.arange(0, len(values), math.ceil(len(values) / 10))
        scale.set_ticks(ticks, [_text(each) for each in values[ticks]])
        return
    upright = scale.axis_name == "x" and len(values) > 4
    room = {"width": 30, "lines": 1} if len(values) > 8 else {"width": 18, "lines": 3}
    # A recipe or game then wraps after its name, and not inside a number.
    labels = [literal(_text(each).replace("(", " ("), **room) for each in values]
    scale.set_ticks(range(len(values)), labels, fontsize="x-small", rotation=90 * upright)


def _is_numeric(column: pd.Series | pd.Index) -> bool:
    return column.dtype.kind in "iuf"


def _text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
