"""Spreading Python work, which holds the GIL, over processes.

They are loky's: each is a new interpreter and never a fork, which would hang once TensorFlow is loaded. They do not run
the user's script again, so it needs no `__main__` guard, and lambdas and a notebook's classes reach them by value.
"""

import contextvars
import functools
import multiprocessing
import os
import queue
import signal
import site
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import cloudpickle
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from tipwatch.core.errors import InputError
from tipwatch.core.threads import count_workers

# A process takes a second or more to start, so short work is done before any would be of use.
START_AFTER_SECONDS = 0.3
CHUNK_SECONDS = 0.2
IDLE_SECONDS = 120
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

_nested = contextvars.ContextVar("nested", default=False)
_idle: queue.LifoQueue[_Worker] = queue.LifoQueue()


def in_processes[T](
    work: Callable[[int], T],
    total: int,
    *,
    workers: int | None,
    check: Callable[[], Any] | None = None,
    here: bool = True,
) -> Iterator[tuple[int, T]]:
    """Yield `(item, work(item))` for items 0 … total-1, in the order in which they finish.

    This process is one of the `workers`, unless `here` is false. Another imports the user's modules afresh, and so
    misses what was changed in them since. It is used only if `check()` gives there what it gives here. Where none can
    be used, all is done here, with a warning. Work that itself calls this function stays in its process.
    """
    alone = _nested.get() or multiprocessing.current_process().daemon
    here = here or alone
    others = 0 if alone else min(count_workers(workers), total) - here
    job = _Job(work, total, check, others=others, here=here)
    try:
        for _ in range(total):
            yield job.next_result()
    except BaseException:
        job.abandon()
        raise
    finally:
        job.over.set()


class _Worker:
    """One process, kept between jobs for as long as it would import the same code."""

    def __init__(self) -> None:
        self._born, self._search_path = time.time(), (os.getcwd(), *sys.path)
        limits = {name: "1" for name in THREAD_LIMITS if name not in os.environ}
        # Ctrl-C is the parent's to answer.
        quiet = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
        self._pool = ProcessPoolExecutor(1, timeout=IDLE_SECONDS, env=limits, **quiet)

    @classmethod
    def hire(cls) -> _Worker:
        with suppress(queue.Empty):
            while True:
                worker = _idle.get_nowait()
                if worker._search_path == (os.getcwd(), *sys.path) and worker._born > _last_edit():
                    return worker
                worker.kill()
        return cls()

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._pool.submit(function, *arguments).result()

    def kill(self) -> None:
        self._pool.shutdown(wait=False, kill_workers=True)


class _Job:
    """Items that this process and a thread for each other process take from one pile."""

    def __init__(
        self, work: Callable[[int], Any], total: int, check: Callable[[], Any] | None, *, others: int, here: bool
    ) -> None:
        self.over = threading.Event()
        self._work, self._total, self._here, self._hands = work, total, here, others + here
        self._taken, self._lock, self._warned = 0, threading.Lock(), False
        self._results: queue.SimpleQueue[tuple[int, Any] | Exception] = queue.SimpleQueue()
        self._busy: set[_Worker] = set()
        self._expected = check() if check and others else None
        try:
            self._parcel: bytes | Exception = cloudpickle.dumps((work, check)) if others else b""
        except Exception as error:
            self._parcel = error
        for _ in range(others):
            threading.Thread(target=self._feed, daemon=True).start()

    def next_result(self) -> tuple[int, Any]:
        while True:
            if self._here and self._results.empty() and (items := self._take(1)):
                return _play(self._work, items)[0]
            result = self._results.get()
            if not isinstance(result, Exception):
                return result
            if not (isinstance(result, _UnusableError) and self._here):
                raise result
            if not self._warned:
                self._warned = True
                warnings.warn(f"{result} The work goes on in this process.", RuntimeWarning, stacklevel=2)

    def abandon(self) -> None:
        with self._lock:
            self.over.set()
            while self._busy:
                self._busy.pop().kill()

    def _take(self, most: int) -> range:
        with self._lock:
            # Shrinking the last chunks lets all finish together.
            start, share = self._taken, 1 + (self._total - self._taken) // (2 * self._hands)
            self._taken = min(self._total, start + min(most, share))
            return range(start, self._taken)

    def _feed(self) -> None:
        if self.over.wait(START_AFTER_SECONDS if self._here else 0):
            return
        worker = _Worker.hire()
        with self._lock:
            self._busy.add(worker)
        try:
            if not self.over.is_set():
                self._try_out(worker)
                self._keep_busy(worker)
        except Exception as error:
            self._results.put(error)
            worker.kill()
        else:
            with self._lock:
                if worker in self._busy:
                    self._busy.remove(worker)
                    _idle.put(worker)

    def _try_out(self, worker: _Worker) -> None:
        try:
            if isinstance(self._parcel, Exception):
                raise self._parcel
            found = worker.call(_check_there, self._parcel)
        except Exception as error:
            raise _UnusableError(f"Another process cannot take this work ({type(error).__name__}: {error}).") from error
        if found != self._expected:
            raise _UnusableError(
                "Another process gives other results than this one, as when a module or class has been changed since "
                "it was imported, or when the order of a set of strings matters."
            )

    def _keep_busy(self, worker: _Worker) -> None:
        size = 1
        while not self.over.is_set() and (items := self._take(size)):
            began = time.perf_counter()
            try:
                results = worker.call(_play_there, self._parcel, items)
            except BrokenProcessPool as error:
                raise InputError("A process died, perhaps for want of memory; try again with fewer workers.") from error
            size = max(1, int(len(items) * min(8, CHUNK_SECONDS / (time.perf_counter() - began))))
            for result in results:
                self._results.put(result)


class _UnusableError(InputError):
    """The work cannot be done in another process."""


def _last_edit() -> float:
    """When the newest of the loaded files that pip did not install was written."""
    installed = (os.path.dirname(os.__file__), *site.getsitepackages())
    files = (getattr(module, "__dict__", {}).get("__file__") for module in sys.modules.copy().values())
    own = (file for file in files if isinstance(file, str) and not file.startswith(installed) and os.path.exists(file))
    return max(map(os.path.getmtime, own), default=0.0)


def _play(work: Callable[[int], Any], items: range) -> list[tuple[int, Any]]:
    with _nested.set(True):
        return [(item, work(item)) for item in items]


_unpack = functools.lru_cache(maxsize=1)(cloudpickle.loads)


def _check_there(parcel: bytes) -> Any:
    _, check = _unpack(parcel)
    return check and check()


def _play_there(parcel: bytes, items: range) -> list[tuple[int, Any]]:
    return _play(_unpack(parcel)[0], items)
