"""The page of any Mesa model: its form builds a Run, which the toolbar plays and the views show."""

from collections.abc import Callable, Sequence
from typing import Any

import solara

from tipwatch.visualization.app.background import use_background, use_last
from tipwatch.visualization.app.controls import Controls, enter
from tipwatch.visualization.app.form import Field, Form, choice
from tipwatch.visualization.app.frame import page, redraws, results, use_redraw
from tipwatch.visualization.app.run import Run
from tipwatch.visualization.app.toolbar import Reply, Toolbar

BUILDING = "Building the model. After an install, compiling it can take a minute."


def speed_field(label: str, *, most: int = 2500) -> Field:
    """The menu of steps in a frame."""
    speeds = (steps for steps in (1, 2, 5, 10, 25, 100, 250, 1000, 2500) if steps <= most)
    return choice("speed", label, {str(steps): f"{steps:,}" for steps in speeds}, viewing=True)


@solara.component
def RunPage(
    about: str,
    settings: solara.Reactive,
    form: Form,
    *,
    build: Callable[[Form], Run],
    views: Callable[[Any], solara.Element],
    filename: str,
    given: Sequence[Any] = (),
    on_change: Callable[[str, str], None] | None = None,
) -> solara.Element:
    """The run is built in the background, again whenever `form` or `given` changes. Until then the last is dimmed."""
    redraws.provide(solara.use_reactive(0))
    resets = solara.use_reactive(0)
    entries, reset_count = settings.value, resets.value

    def checked() -> Run:
        form.values([field.name for field in form.fields if not field.viewing])
        return build(form)

    built = use_background(checked, [form.subject, reset_count, *given])
    run, problem = use_last(built), form.reworded(built.problem) or form.problem
    current = run if built.current and not problem else None

    def advance() -> Reply:
        # A change may have come in since this page was last rendered.
        if built.busy or (entries, reset_count) != (settings.peek(), resets.peek()):
            return "busy"
        if current:
            current.advance(int(form["speed"]))
        return "played" if current and not current.ended else "halted"

    toolbar = _RunToolbar(
        current, advance=advance, reset=lambda: resets.set(resets.peek() + 1), busy=built.busy, filename=filename
    )
    side = [Controls(form, on_change or enter(settings), problem=problem)]
    return page(about, side, toolbar, results(*([views(run)] if run else []), outdated=not current), problem=problem)


@solara.component
def _RunToolbar(run: Run | None, *, advance: Callable[[], Reply], busy: bool, **rest: Any) -> solara.Element:
    redraw = use_redraw()

    def play() -> Reply:
        if (reply := advance()) != "busy":
            redraw()
        return reply

    status = (run.problem or run.status()) if run else BUILDING if busy else "These settings give no run."
    return Toolbar(run, advance=play, busy=busy, ended=run.ended if run else not busy, status=status, **rest)
