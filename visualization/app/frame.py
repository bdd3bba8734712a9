"""What every page is made of: a side panel, a sentence or two, and columns of views."""

import functools
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import solara

from tipwatch.visualization.app.widgets import TableWidget

CSS = Path(__file__).with_name("app.css").read_text(encoding="utf-8")

# Under SolaraViz the views follow Mesa's counter. Each of our pages provides its own, so that only its views redraw.
redraws: Any = solara.create_context(None)


def use_redraw() -> Callable[[], None]:
    """Render this component again whenever its model has changed. The result announces such a change."""
    own = solara.use_context(redraws)
    counter = _mesas_counter() if own is None else own
    counter.get()
    return lambda: counter.set(counter.peek() + 1)


@functools.cache
def _mesas_counter() -> solara.Reactive:
    """Importing it loads Altair and pyplot, which our own pages can do without."""
    from mesa.visualization.utils import update_counter

    return update_counter


def text(style: str, words: str) -> solara.Element:
    """Plain text in one of the styles of app.css, which takes no room when it is empty."""
    return solara.Text(words, classes=[f"tw-{name}" for name in style.split()] if words else ["tw-hidden"])


def box(style: str, *children: solara.Element) -> solara.Element:
    """A container in one of the styles of app.css."""
    return solara.Div(children=list(children), classes=[f"tw-{name}" for name in style.split()])


def view(*children: solara.Element) -> solara.Element:
    """A view's parts, with the styles that they need outside our own pages."""
    return box("view", solara.Style(CSS), *children)


def columns(*stacks: Sequence[solara.Element]) -> solara.Element:
    """Stacks of views, side by side."""
    return box("columns", *(box("column", *stack) for stack in stacks))


def page(about: str, side: Sequence[solara.Element], *body: solara.Element, problem: str) -> solara.Element:
    """A whole page."""
    main = box("body", text("about", about), text("problem", problem), *body)
    return box("page", solara.Style(CSS), box("side", *side), main)


def results(*children: solara.Element, outdated: bool) -> solara.Element:
    """A page's results, dimmed while they do not answer to its controls."""
    return box("results outdated" if outdated else "results", *children)


def table(title: str, names: Sequence[str], rows: Iterable[Sequence[str]]) -> solara.Element:
    """Rows of plain text, which scroll."""
    return TableWidget(title=title, table=json.dumps({"columns": names, "rows": list(rows)}))
