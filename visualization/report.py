"""The builder of every HTML report."""

import base64
import io
from importlib import resources
from pathlib import Path
from typing import Any, Self

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from tipwatch import files
from tipwatch.core.errors import InputError


class Report:
    """One self-contained page of text, figures and tables. All text is escaped."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._blocks: list[dict[str, Any]] = []
        self._files: dict[str, bytes] = {}

    def heading(self, text: str) -> Self:
        """Start a section."""
        self._blocks.append({"kind": "heading", "text": text})
        return self

    def text(self, text: str) -> Self:
        """Add a paragraph."""
        self._blocks.append({"kind": "text", "text": text})
        return self

    def figure(self, figure: Figure, *, caption: str, name: str | None = None) -> Self:
        """Embed a figure. With a `name` it is also written beside the page as name.png."""
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=110)
        if name:
            self._attach(f"{name}.png", picture.getvalue())
        self._blocks.append({"kind": "figure", "text": caption, "png": base64.b64encode(picture.getvalue()).decode()})
        return self

    def table(self, table: pd.DataFrame, *, caption: str, name: str | None = None, digits: int = 4) -> Self:
        """Show a table to `digits` significant digits. With a `name` it is also written in full as name.csv."""
        table = pd.DataFrame(table)
        # Row numbers say nothing, but row labels do even when their index has no name.
        if table.index.dtype.kind not in "iu":
            table = table.rename_axis([label or "row" for label in table.index.names])
        if name:
            self._attach(f"{name}.csv", files.csv_text(table).encode())
        shown = table.reset_index(allow_duplicates=True) if any(table.index.names) else table
        rows = [[_cell(value, digits) for value in row] for row in shown.itertuples(index=False)]
        self._blocks.append({"kind": "table", "text": caption, "columns": list(shown.columns), "rows": rows})
        return self

    def html(self) -> str:
        """The page."""
        template = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
        return jinja2.Template(template, autoescape=True).render(title=self.title, blocks=self._blocks)

    def write(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Write report.html and the named tables and figures into `folder`, and return the page's path."""
        contents = self._files | {"report.html": self.html().encode()}
        for name in contents:
            files.check_writable(Path(folder) / name, overwrite=overwrite)
        for name, content in contents.items():
            with files.atomic_write(Path(folder) / name, overwrite=overwrite) as partial:
                partial.write_bytes(content)
        return Path(folder).expanduser() / "report.html"

    def _attach(self, name: str, content: bytes) -> None:
        if name in self._files:
            raise InputError(f"The report has a {name} already; give this one another name.")
        self._files[name] = content


def _cell(value: Any, digits: int) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"
