"""The progress bar."""

import functools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

QUIET_SECONDS = 1.0


@contextmanager
def progress_bar(description: str, total: float, *, show: bool = True) -> Iterator[Callable[[float], None]]:
    """Yield `advance(amount)`. The bar appears on a terminal or in a notebook once the work has taken a second."""
    began, done, bar = time.monotonic(), 0.0, None

    def advance(amount: float) -> None:
        nonlocal done, bar
        done += amount
        if bar is None and show and time.monotonic() - began > QUIET_SECONDS:
            from rich.markup import escape
            from rich.progress import Progress

            console = _console()
            hidden = not (console.is_terminal or console.is_jupyter)
            bar = Progress(console=console, transient=True, redirect_stdout=False, disable=hidden)
            bar.add_task(escape(description), total=total)
            bar.start()
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    try:
        yield advance
    finally:
        if bar is not None and not bar.disable:
            bar.stop()


@functools.cache
def _console() -> Console:
    """One for all bars, so that a cell's bar goes below its sweep's and not over it."""
    from rich.console import Console

    return Console(stderr=True)
