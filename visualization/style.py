"""The look that all figures share. Matplotlib's global settings are left as they were."""

import textwrap
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from tipwatch import files
from tipwatch.core.errors import InputError

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
COOPERATOR, DEFECTOR = PALETTE[:2]
MUTED = "#777777"
# The room for a label up the side of a low panel.
SIDE = {"width": 16, "lines": 3}
# A legend under bare axes.
BELOW: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "frameon": False}


def new_figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (7, 4), ax: Any = None, **sharing: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as `pyplot.subplots` gives them, but freed when the caller lets go of it.

    Given `ax`, the user's own axes are returned in the same shape, with their figure. Where several panels are wanted,
    `ax` lists one Axes for each, or is one Axes whose place in its figure is then divided.
    """
    if ax is None:
        figure = Figure(figsize=size, layout="constrained")
        return figure, _styled(figure.subplots(rows, columns, **sharing))
    given = np.ravel(np.array(ax, object))
    if not all(isinstance(axis, Axes) for axis in given):
        raise InputError(f"ax is a {type(ax).__name__}; give Matplotlib Axes, such as those of plt.subplots().")
    if len(given) == rows * columns:
        axes = given.reshape(rows, columns)
        axes = axes if sharing.get("squeeze") is False else axes.item() if axes.size == 1 else axes.squeeze()
        return given[0].get_figure(root=True), axes
    if len(given) != 1 or given[0].get_subplotspec() is None:
        raise InputError(f"This plot has {rows * columns} panels, and ax holds {len(given)}; give one Axes for each.")
    ratios = {name: sharing.pop(name) for name in ("width_ratios", "height_ratios") if name in sharing}
    figure, grid = given[0].get_figure(root=True), given[0].get_subplotspec().subgridspec(rows, columns, **ratios)
    given[0].remove()
    return figure, _styled(grid.subplots(**sharing))


def _styled(axes: Any) -> Any:
    for axis in np.ravel(axes):
        axis.set_prop_cycle(color=PALETTE)
        axis.spines[["top", "right"]].set_visible(False)
    return axes


def strategy_colours(names: Sequence[Hashable]) -> dict[Hashable, Any]:
    """A colour for each strategy. C and D always have the cooperator's and the defector's."""
    fixed: dict[Hashable, Any] = {"C": COOPERATOR, "D": DEFECTOR}
    if len(names) > len(PALETTE):
        return dict(zip(names, map(to_hex, colormaps["turbo"](np.linspace(0, 1, len(names)))), strict=True))
    spare = (colour for colour in PALETTE if colour not in [fixed.get(name) for name in names])
    return {name: fixed.get(name) or next(spare) for name in names}


def literal(text: object, *, width: int = 40, lines: int = 2) -> str:
    """A user's text as a label: Matplotlib would read $…$ as mathematics, and hide a legend entry after _.

    It is wrapped at `width` characters. What is too long for that many `lines` loses its middle, since names that
    start alike tend to differ at the end.
    """
    words = " ".join(str(text).split())
    rows, kept = textwrap.wrap(words, width), min(len(words), width * lines)
    while len(rows) > lines:
        kept -= 1
        rows = textwrap.wrap(f"{words[: kept - kept // 2]}…{words[len(words) - kept // 2 :]}", width)
    label = "\n".join(rows).replace("$", r"\$")
    return f" {label}" if label.startswith("_") else label


def figure_path(path: str | Path) -> Path:
    """The path, if its ending names a format for figures."""
    if Path(path).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"The ending of {path} names no format for figures; end it with .png, .pdf or .svg.")
    return Path(path)


def save_figure(figure: Figure, path: str | Path, *, overwrite: bool = False, dpi: int = 150) -> None:
    """Write a figure in the format that the name's ending asks for, such as .png, .pdf or .svg."""
    path = figure_path(path)
    # Many journals refuse the Type 3 fonts that Matplotlib embeds by default.
    with files.atomic_write(path, overwrite=overwrite) as partial, rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
        figure.savefig(partial, dpi=dpi)
