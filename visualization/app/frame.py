"""What every page is made of: a side panel, a sentence or two, a toolbar and columns of views."""

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import pandas as pd
import solara
from reacton.core import get_render_context

from tipwatch import abm, files
from tipwatch.visualization.app.background import use_background
from tipwatch.visualization.app.widgets import ToolbarWidget

CSS = Path(__file__).with_name("app.css").read_text(encoding="utf-8")

# Under SolaraViz the views follow Mesa's counter. Each of our pages provides its own, so that only its views redraw.
redraws: Any = solara.create_context(None)


class Repeatable(Protocol):
    """Something shown on a page, as data and as the code that makes that data."""

    def table(self) -> pd.DataFrame: ...

    def code(self) -> str: ...


def use_redraw() -> Callable[[], None]:
    """Render this component again whenever its model has changed. The result announces such a change."""
    own = solara.use_context(redraws)
    counter = _mesas_counter() if own is None else own
    counter.get()
    return lambda: counter.set(counter.peek() + 1)


@functools.cache
def _mesas_counter() -> solara.Reactive:
    """Importing it loads Altair and pyplot, which our own pages can do without."""
    # Solara lints Mesa 3.3's own components as they are imported, and complains of one that is not used here.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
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


def building(problem: str) -> solara.Element:
    """What stands in for a page's views until its first model is ready."""
    return text("note", "" if problem else "Building the model. After an install, compiling it can take a minute.")


def call_source(function: str, first: str, keywords: Mapping[str, Any]) -> str:
    """A call as Python source, on one line if it fits. `first` is the source of the first argument."""
    arguments = [first, *(f"{name}={value_source(value)}" for name, value in keywords.items())]
    short = f"{function}({', '.join(arguments)})"
    return short if len(short) < 78 else "\n".join([f"{function}(", *(f"    {part}," for part in arguments), ")"])


def value_source(value: Any) -> str:
    """A setting as Python source."""
    return f"abm.{value!r}" if isinstance(value, abm.Game | abm.networks.Recipe) else repr(value)


@solara.component
def Toolbar(
    shown: Repeatable,
    *,
    advance: Callable[[], None],
    reset: Callable[[], None],
    ended: bool,
    status: str,
    filename: str,
    subject: Any,
    lap: int = 0,
) -> solara.Element:
    """Play, step and reset, and the data and code of `shown`. A new `subject` or `lap` pauses the play."""
    frame, epoch = solara.use_reactive(0), solara.use_ref(0)
    explaining, saving = solara.use_reactive(False), solara.use_reactive(False)
    epoch.current = solara.use_memo(lambda: epoch.current + 1, [subject, lap])
    csv = use_background((lambda: files.csv_text(shown.table()).encode()) if saving.value else None, [])

    renderer = get_render_context()

    def next_frame(_: Any) -> None:
        # All views then render in one pass, and none does while the model is in mid-step.
        with renderer:
            advance()
            frame.value += 1

    def start_again(_: Any) -> None:
        with renderer:
            reset()

    def explain(wanted: bool) -> None:
        saving.value, explaining.value = False, wanted

    return ToolbarWidget(
        frame=frame.value,
        epoch=epoch.current,
        ended=ended,
        status=csv.problem or status,
        code=shown.code() if explaining.value else "",
        csv=csv.value,
        filename=filename,
        event_advance=next_frame,
        event_reset=start_again,
        event_explain=explain,
        event_download=saving.set,
    )
