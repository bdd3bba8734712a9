"""The figure of a sweep's table."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.visualization.style import literal, new_figure

MOST_LINES, MOST_PANELS = 5, 12


def main_estimate(table: pd.DataFrame) -> str | None:
    """The first column with an interval that differs between the cells, or failing that the first with an interval."""
    estimates = [name for name in table if f"{name}_low" in table]
    return min(estimates, key=lambda name: table[name].nunique() < 2, default=None)


def plot_sweep(table: pd.DataFrame, *, value: str | None = None, axes: list[str] | None = None) -> Figure:
    """One estimate over the grid: lines with 95% intervals, or a heat map when two axes are both long.

    `value` is the column to show, by default the `main_estimate`. `axes` orders the axes: along x, across lines or
    along y, and then across panels, of which the first 12 are drawn. By default the longest numeric axis comes first.
    """
    value = checks.choice("column", value or main_estimate(table), list(table))
    if axes is None:
        axes = sorted(
            table.attrs.get("axes", []), key=lambda name: (not _is_numeric(table[name]), -table[name].nunique())
        )
    axes = [checks.choice("axis", name, list(table)) for name in axes]
    if not axes or table.duplicated(axes).any():
        raise InputError("The axes do not tell the table's rows apart; list all of them as axes=[...].")
    panels = list(table.groupby(axes[2:], sort=False, dropna=False)) if axes[2:] else [((), table)]
    shown = panels[:MOST_PANELS]
    columns = min(3, len(shown))
    rows = math.ceil(len(shown) / columns)
    size = (2.5 + 4.5 * columns, 0.8 + 3.7 * rows)
    figure, places = new_figure(rows, columns, size=size, squeeze=False, sharex=True, sharey=True)
    as_map = len(axes) > 1 and table[axes[1]].nunique() > MOST_LINES
    for axis, (values, panel) in zip(places.flat, shown, strict=False):
        drawn: Any = _heat_map(axis, panel, table, axes, value) if as_map else _lines(axis, panel, axes[:2], value)
        title = ",\n".join(f"{name} = {_text(each)}" for name, each in zip(axes[2:], values, strict=True))
        axis.set_title(title, fontsize="small")
        axis.set_xlabel(literal(axes[0]))
    for unused in places.flat[len(shown) :]:
        unused.set_visible(False)
    if as_map:
        figure.colorbar(drawn, ax=places, label=literal(value.replace("_", " ")))
    elif len(axes) > 1:
        figure.legend(
            handles=drawn, title=literal(axes[1]), loc="outside upper center", frameon=False, fontsize="small"
        )
    if len(shown) < len(panels):
        figure.supxlabel(f"The first {len(shown)} of {len(panels)} panels")
    return figure


def _lines(axis: Axes, panel: pd.DataFrame, axes: list[str], value: str) -> list[Any]:
    numeric, handles = _is_numeric(panel[axes[0]]), []
    for name, line in panel.groupby(axes[1], sort=False, dropna=False) if axes[1:] else [("", panel)]:
        line = line.sort_values(axes[0]) if numeric else line
        x = line[axes[0]] if numeric else [_text(each).replace("(", "\n(") for each in line[axes[0]]]
        handles += axis.plot(x, line[value], "o-" if numeric else "o", label=_text(name))
        if f"{value}_low" in line:
            axis.vlines(x, line[f"{value}_low"], line[f"{value}_high"], color=handles[-1].get_color())
    if numeric and panel[axes[0]].min() > 0 and panel[axes[0]].max() >= 50 * panel[axes[0]].min():
        axis.set_xscale("log")
    if not numeric:
        axis.tick_params(axis="x", labelsize="x-small", labelrotation=20)
    axis.set_ylabel(literal(value.replace("_", " ")) + " (95% intervals)" * (f"{value}_low" in panel))
    return handles


def _heat_map(axis: Axes, panel: pd.DataFrame, table: pd.DataFrame, axes: list[str], value: str) -> Any:
    grid = panel.pivot(index=axes[1], columns=axes[0], values=value)
    image = axis.imshow(grid, origin="lower", aspect="auto", vmin=table[value].min(), vmax=table[value].max())
    for labels, set_ticks in ((grid.columns, axis.set_xticks), (grid.index, axis.set_yticks)):
        ticks = np.arange(0, len(labels), math.ceil(len(labels) / 10))
        set_ticks(ticks, [_text(each) for each in labels[ticks]])
    axis.set_ylabel(literal(axes[1]))
    return image


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else literal(value)
