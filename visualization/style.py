"""The look that all figures share. Matplotlib's global settings are left as they were."""

import textwrap
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from tipwatch import files
from tipwatch.core.errors import InputError

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
COOPERATOR, DEFECTOR = PALETTE[:2]
MUTED = "#777777"
# The room for a label up the side of a low panel.
SIDE = {"width": 16, "lines": 3}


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


def save_figure(figure: Figure, path: str | Path, *, overwrite: bool = False, dpi: int = 150) -> None:
    """Write a figure in the format that the name's ending asks for, such as .png, .pdf or .svg."""
    if Path(path).suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise InputError(f"The ending of {path} names no format for figures; end it with .png, .pdf or .svg.")
    # Many journals refuse the Type 3 fonts that Matplotlib embeds by default.
    with files.atomic_write(path, overwrite=overwrite) as partial, rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
        figure.savefig(partial, dpi=dpi)
