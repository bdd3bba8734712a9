"""The figure of a sweep's table."""

import functools
import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.visualization.arguments import table_with
from tipwatch.visualization.style import PALETTE, literal, new_figure

MOST_LINES, MOST_PANELS = 5, 12
SHARE, SURVIVING, HATCH = "share_", 0.01, "///"
CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


class _Levels(NamedTuple):
    """An axis's values over the whole table, so that a place or a colour means the same in every panel."""

    name: str
    values: pd.Index
    places: np.ndarray  # of each row's value


def main_estimate(table: pd.DataFrame) -> str | None:
    """The first column with an interval that differs between the cells, or failing that the first with an interval."""
    estimates = [name for name in table if f"{name}_low" in table]
    return min(estimates, key=lambda name: table[name].nunique() < 2, default=None)


def plot_sweep(
    table: pd.DataFrame, *, value: str | None = None, axes: list[str] | None = None, ax: Any = None
) -> Figure:
    """One estimate over the grid: lines with 95% intervals, or a heat map when two axes are both long.

    `value` is the column to show, by default the `main_estimate`. A sweep of `simulate_evolution` shows by default a
    phase diagram of which strategies hold over 1% in the long run, or on one axis each strategy's share. A cell with
    unfinished or unsettled runs is hollow or hatched, and on a heat map is split between the ends of its interval.

    `axes` orders the axes: along x, across lines or along y, and then across panels, of which the first 12 are drawn.
    By default the longest numeric axis comes first.
    """
    table = table_with(table).reset_index(drop=True)
    shares = [] if value else [name for name in table if str(name).startswith(SHARE) and f"{name}_low" in table]
    if (value := value or main_estimate(table)) is None:
        raise InputError("No column of the table has an interval; name the one to show as value=...")
    value = checks.choice("column of numbers", value, [name for name in table if table[name].dtype.kind in "biuf"])
    axes = _ordered_axes(table, axes)
    along, *others = (_levels(table, name) for name in axes[:2])
    across = others[0] if others else None
    panels = list(table.groupby(axes[2:], sort=False, dropna=False)) if axes[2:] else [((), table)]
    figure, places = _panels(len(panels), ax)

    as_map = across is not None and len(across.values) > MOST_LINES
    phases = _phases(table, shares) if as_map and shares else None
    ends = table.loc[_unsure(table), table.columns.intersection([f"{value}_low", f"{value}_high"])]
    shown = pd.concat([table[value], *(ends[end] for end in ends)]).astype(float).replace([-np.inf, np.inf], np.nan)
    shading = Normalize(shown.min(), shown.max())
    for axis, (values, panel) in zip(places, panels, strict=False):
        if across is None:
            for name, colour in zip(shares or [value], itertools.cycle(PALETTE)):
                _line(axis, panel, name, along, colour=colour)
        elif not as_map:
            for number, line in panel.groupby(across.places[panel.index]):
                # Side by side, a category's intervals do not hide each other.
                _line(axis, line, value, along, colour=PALETTE[number], shift=number - (len(across.values) - 1) / 2)
        elif phases is None:
            image = _heat_map(axis, panel[value], along, across, norm=shading)
            _mark_unsure(axis, panel, along, across, ends=ends, norm=shading)
        else:
            palette = ListedColormap(_phase_colours(len(phases.cat.categories)))
            codes = phases.cat.codes.where(phases.notna())[panel.index]
            _heat_map(axis, codes, along, across, cmap=palette, norm=Normalize(-0.5, palette.N - 0.5))
            _mark_unsure(axis, panel, along, across, ends=ends.iloc[:, :0], norm=shading)
        titles = [literal(f"{name} = {_text(each)}", width=60) for name, each in zip(axes[2:], values, strict=True)]
        axis.set_title(",\n".join(titles), fontsize="small")
        axis.set_xlabel(literal(along.name))
        if not as_map:
            _scale_lines(axis, along)
            name = "long-run share" if shares and across is None else value.replace("_", " ")
            axis.set_ylabel(literal(name + " (95% intervals)" * (f"{value}_low" in table)))

    if phases is not None:
        title, key = "Surviving strategies", _key(phases.cat.categories, _phase_colours(len(phases.cat.categories)))
    elif as_map:
        title, key = None, []
        figure.colorbar(image, ax=places, label=literal(value.replace("_", " ")))
    elif across:
        title, key = literal(across.name), _key(across.values, PALETTE, lines=True)
    else:
        title, key = None, _key([name.removeprefix(SHARE) for name in shares], PALETTE, lines=True)
    if _unsure(table).any():
        key.append(_unsure_key("not settled" if "settled" in table else "has unfinished runs", hatched=as_map))
    if key:
        columns = 1 if max(len(str(each.get_label())) for each in key) > 20 else MOST_LINES
        look = {"handles": key, "title": title, "frameon": ax is not None, "fontsize": "small", "ncols": columns}
        figure.legend(**look, loc="outside upper center") if ax is None else places[0].legend(**look)
    if len(places) < len(panels):
        figure.supxlabel(f"The first {len(places)} of {len(panels)} panels")
    return figure


def _ordered_axes(table: pd.DataFrame, axes: list[str] | None) -> list[str]:
    if axes is None:
        axes = sorted(
            table.attrs.get("axes", []), key=lambda name: (not _is_numeric(table[name]), -table[name].nunique())
        )
    axes = [checks.choice("axis", name, list(table)) for name in axes]
    if not axes or table.duplicated(axes).any():
        raise InputError("The axes do not tell the table's rows apart; list all of them as axes=[...].")
    return axes


def _panels(count: int, ax: Any) -> tuple[Figure, list[Axes]]:
    count = min(count, MOST_PANELS)
    columns = min(3, count)
    rows = math.ceil(count / columns)
    size = (2.5 + 4.5 * columns, 0.8 + 3.7 * rows)
    figure, places = new_figure(rows, columns, size=size, ax=ax, squeeze=False, sharex=True, sharey=True)
    for unused in places.flat[count:]:
        unused.set_visible(False)
    return figure, list(places.flat[:count])


def _unsure(table: pd.DataFrame) -> pd.Series:
    """The rows whose estimate is only a bound, or may still be moving."""
    nothing = pd.Series(np.nan, table.index)
    return (table.get("unfinished", nothing) > 0) | table.get("settled", nothing).eq(False)


def _phases(table: pd.DataFrame, shares: list[str]) -> pd.Series:
    names = np.array([name.removeprefix(SHARE) for name in shares])
    phases = [" + ".join(names[alive]) or None for alive in table[shares].to_numpy() > SURVIVING]
    # The strategies alone come first, so that each has the colour that it has in other plots.
    order = [name for name in dict.fromkeys([*names, *sorted(filter(None, phases))]) if name in phases]
    return pd.Series(pd.Categorical(phases, categories=order))


def _phase_colours(count: int) -> list[Any]:
    bright = [colour for colour in PALETTE if colour != "#000000"]  # hatching would not show on black
    return bright[:count] if count <= len(bright) else list(colormaps["turbo"](np.linspace(0.05, 0.95, count)))


def _key(labels: Iterable[Any], colours: Iterable[Any], *, lines: bool = False) -> list[Artist]:
    mark: Any = functools.partial(Line2D, [], [], marker="o") if lines else Patch
    return [
        mark(color=colour, label=literal(_text(label), width=60, lines=1))
        for label, colour in zip(labels, itertools.cycle(colours))
    ]


def _unsure_key(label: str, *, hatched: bool) -> Artist:
    if hatched:
        return Patch(fill=False, hatch=HATCH, label=label)
    return Line2D([], [], marker="o", linestyle="", color="black", markerfacecolor="white", label=label)


def _levels(table: pd.DataFrame, name: str) -> _Levels:
    places, values = pd.factorize(table[name], sort=_is_numeric(table[name]), use_na_sentinel=False)
    return _Levels(name, values, places)


def _line(axis: Axes, rows: pd.DataFrame, value: str, along: _Levels, *, colour: str, shift: float = 0) -> None:
    rows, numeric = rows.iloc[np.argsort(along.places[rows.index])], _is_numeric(along.values)
    x = rows[along.name].to_numpy() if numeric else along.places[rows.index] + 0.1 * shift
    axis.plot(x, rows[value], "o-" if numeric else "o", color=colour)
    if f"{value}_low" in rows:
        axis.vlines(x, rows[f"{value}_low"], rows[f"{value}_high"], color=colour)
    if (unsure := _unsure(rows).to_numpy()).any():
        axis.scatter(x[unsure], rows[value][unsure], facecolor="white", edgecolor=colour, zorder=3)


def _scale_lines(axis: Axes, along: _Levels) -> None:
    if not _is_numeric(along.values):
        _name_places(axis.xaxis, along.values)
        axis.set_xlim(-0.5, len(along.values) - 0.5)
    elif along.values.min() > 0 and along.values.max() >= 50 * along.values.min():
        axis.set_xscale("log")
    elif along.values.dtype.kind != "f":
        axis.locator_params(axis="x", integer=True)


def _heat_map(axis: Axes, cells: pd.Series, along: _Levels, across: _Levels, **look: Any) -> AxesImage:
    grid = np.full((len(across.values), len(along.values)), np.nan)
    grid[across.places[cells.index], along.places[cells.index]] = cells
    image = axis.imshow(grid, origin="lower", aspect="auto", interpolation="nearest", **look)
    _name_places(axis.xaxis, along.values)
    _name_places(axis.yaxis, across.values)
    axis.set_ylabel(literal(across.name))
    return image


def _mark_unsure(
    axis: Axes, panel: pd.DataFrame, along: _Levels, across: _Levels, *, ends: pd.DataFrame, norm: Normalize
) -> None:
    """Hatch the unsure cells, and colour one half of each by either end of its interval."""
    rows = panel.index[_unsure(panel)]
    if rows.empty:
        return
    squares = np.column_stack([along.places[rows], across.places[rows]])[:, None] + CORNERS
    for end, corners in zip(ends, ([0, 1, 3], [1, 2, 3]), strict=False):
        axis.add_collection(PolyCollection(list(squares[:, corners]), array=ends.loc[rows, end], norm=norm))
    axis.add_collection(PolyCollection(list(squares), facecolor="none", edgecolor="0.6", hatch=HATCH, linewidth=0))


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
