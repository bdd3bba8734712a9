"""The look that all figures share. Nothing here touches Matplotlib's global settings."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from tipwatch import files

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
COOPERATOR, DEFECTOR = PALETTE[:2]
MUTED = "#777777"


def new_figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (7, 4), **sharing: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as `pyplot.subplots` gives them, but freed when the caller lets go of it."""
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(rows, columns, **sharing)
    for axis in figure.axes:
        axis.set_prop_cycle(color=PALETTE)
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes


def literal(text: object) -> str:
    """A user's text as a label: Matplotlib would read $…$ as mathematics, and hide a legend entry after _."""
    label = str(text).replace("$", r"\$")
    return f" {label}" if label.startswith("_") else label


def save_figure(figure: Figure, path: str | Path, *, overwrite: bool = False, dpi: int = 150) -> None:
    """Write a figure in the format that the name's ending asks for, such as .png, .pdf or .svg."""
    with files.atomic_write(path, overwrite=overwrite) as partial:
        figure.savefig(partial, dpi=dpi)
