"""Long work, kept off the thread that answers the controls."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import solara

from tipwatch.core.errors import InputError

logger = logging.getLogger(__name__)

# A playing model always has a newer moment waiting. Without a rest, following it would take a whole core.
REST_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class Outcome:
    """What background work has given so far. `current` says whether `value` answers the latest request."""

    value: Any = None
    problem: str = ""
    busy: bool = False
    current: bool = False


class _Job(NamedTuple):
    work: Callable[[], Any]
    subject: object
    request: object


class _Worker:
    """Does one job at a time. Of the jobs that arrive meanwhile, only the last is done."""

    def __init__(self, publish: Callable[[tuple[_Job, Outcome]], None]) -> None:
        self._publish, self._lock = publish, threading.Lock()
        self._wanted: _Job | None = None
        self._active = False

    def submit(self, job: _Job | None) -> None:
        with self._lock:
            self._wanted = job
            if job and not self._active:
                self._active = True
                threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        done = None
        while True:
            with self._lock:
                job = self._wanted
                if job is None or job is done:
                    self._active = False
                    return
            self._do(done := job)
            if (wanted := self._wanted) and wanted is not job and wanted.subject is job.subject:
                time.sleep(REST_SECONDS)

    def _do(self, job: _Job) -> None:
        value = None
        try:
            with _apart_from_the_tab():
                result = job.work()
            if isinstance(result, Generator):
                while (partial := _next_of(result)) is not StopIteration:
                    if partial is not None:
                        value = partial
                        self._report(job, Outcome(value, busy=True))
                    if self._wanted is not job:
                        with _apart_from_the_tab():
                            result.close()
                        return
            else:
                value = result
            self._report(job, Outcome(value))
        except Exception as error:
            self._report(job, Outcome(problem=describe(error)))

    def _report(self, job: _Job, outcome: Outcome) -> None:
        wanted = self._wanted
        if wanted and wanted.subject is job.subject:
            with _between_events():
                self._publish((job, outcome))


def _between_events() -> AbstractContextManager[Any]:
    """A result is rendered on the thread that found it. Under the tab's lock, no click changes the model meanwhile."""
    server = sys.modules.get("solara.server.kernel_context")
    return server.get_current_context().lock if server and server.has_current_context() else nullcontext()


def _apart_from_the_tab() -> AbstractContextManager[None]:
    """Solara's server ties each new thread to the tab, and starting one hangs for good if the tab closes just then.

    Work done in here cannot read a tab's reactive variables, so it must be handed their values.
    """
    server = sys.modules.get("solara.server.kernel_context")
    return server.without_context() if server else nullcontext()


def _next_of(values: Generator[Any]) -> Any:
    with _apart_from_the_tab():
        return next(values, StopIteration)


def use_background(work: Callable[[], Any] | None, subject: Sequence[Any], moment: Sequence[Any] = ()) -> Outcome:
    """Run `work` on a thread whenever `subject` or `moment` changes. Its errors come back as `problem`.

    A result for an earlier subject is never returned. One for an earlier moment is, until a newer one is ready, so
    that a playing model's figures keep moving. A generator's values are returned as they come, and it is closed at
    its next `yield` once it is out of date; it may yield None just to allow that.
    """
    latest, publish = solara.use_state((_Job(object, None, None), Outcome()), eq=lambda old, new: old is new)
    worker = solara.use_memo(lambda: _Worker(publish), [])
    about = solara.use_memo(object, [work is None, *subject])
    request = solara.use_memo(object, [about, *moment])
    solara.use_effect(lambda: worker.submit(_Job(work, about, request) if work else None), [request])
    solara.use_effect(lambda: lambda: worker.submit(None), [])
    job, outcome = latest
    if job.request is request:
        return replace(outcome, current=not outcome.problem)
    return replace(outcome if job.subject is about else Outcome(), busy=work is not None)


def use_last(outcome: Outcome) -> Any:
    """The last value that the work gave, whatever has been asked or has failed since."""
    last = solara.use_ref(None)
    if outcome.value is not None:
        last.current = outcome.value
    return last.current


def describe(error: Exception) -> str:
    """One line for the page. An error that is not the input's fault also goes to the log, with its traceback."""
    if isinstance(error, InputError):
        return str(error)
    logger.error("The app met an unexpected error.", exc_info=error)
    return f"This failed with {type(error).__name__}: {error}"
