"""Play, step and reset, and the export of what a page shows."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

import pandas as pd
import solara
from reacton.core import get_render_context

from tipwatch import files
from tipwatch.visualization.app.background import use_background
from tipwatch.visualization.app.frame import box
from tipwatch.visualization.app.widgets import ExportWidget, ToolbarWidget

# After "busy" the browser asks again, so a Play or Step that comes before the page is ready is not lost.
type Reply = Literal["played", "busy", "halted"]


class Repeatable(Protocol):
    """Something shown on a page, as data and as the code that makes that data."""

    def table(self) -> pd.DataFrame: ...

    def code(self) -> str: ...


@solara.component
def Toolbar(
    shown: Repeatable | None,
    *,
    advance: Callable[[], Reply],
    reset: Callable[[], None],
    busy: bool,
    ended: bool,
    status: str,
    filename: str,
) -> solara.Element:
    """A page's toolbar. `shown` is None while no results answer to the page's controls."""
    (frame, reply), answer = solara.use_state((0, "played"))
    renderer = get_render_context()

    def next_frame(_: Any) -> None:
        # All views then render in one pass, and none does while the model is in mid-step.
        with renderer:
            outcome = advance()
            answer(lambda last: (last[0] + 1, outcome))

    buttons = ToolbarWidget(
        frame=frame, reply=reply, ended=ended, status=status, event_advance=next_frame, event_reset=lambda _: reset()
    )
    return box("row busy" if busy else "row", buttons, Export(shown, busy=busy, filename=filename))


@solara.component
def Export(shown: Repeatable | None, *, busy: bool, filename: str, label: str = "Data and code") -> solara.Element:
    """The code and the CSV file of `shown`. Opening it pauses the play."""
    explaining, saving = solara.use_reactive(False), solara.use_reactive(False)
    wanted = shown if explaining.value else None
    code = wanted.code() if wanted else ""
    csv = use_background((lambda: files.csv_text(wanted.table()).encode()) if wanted and saving.value else None, [code])

    def explain(opened: bool) -> None:
        saving.value, explaining.value = False, opened

    absence = "Waiting for the page's results…" if busy or shown else "These settings give no results to export."
    return ExportWidget(
        label=label,
        code="" if csv.problem else code,
        absence=csv.problem or absence,
        csv=csv.value,
        filename=filename,
        event_explain=explain,
        event_download=saving.set,
    )
