"""A second process, for work that would stall the server, such as loading TensorFlow, or that must be stoppable."""

import signal
import threading
from collections.abc import Callable, Generator
from concurrent.futures import wait
from typing import Any

import solara
from joblib.externals.loky.process_executor import BrokenProcessPool, ProcessPoolExecutor, ShutdownExecutorError

IDLE_SECONDS = 120


class WorkerProcess:
    """Starts its process when first called, and keeps it for a while, so that TensorFlow loads only once."""

    def __init__(self) -> None:
        self._pool: Any = None
        self._lock = threading.Lock()

    def call(self, work: Callable[[], Any], *, abandon: bool) -> Generator[Any]:
        """Work for `use_background`, which yields the result. With `abandon`, it is killed once it is out of date."""
        with self._lock:
            # Ctrl-C is the server's to answer.
            quiet = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
            self._pool = self._pool or ProcessPoolExecutor(1, timeout=IDLE_SECONDS, **quiet)
            future = self._pool.submit(work)
        try:
            while not wait([future], timeout=0.1).done:
                if abandon:
                    yield None
        finally:
            if not future.done() or isinstance(future.exception(), BrokenProcessPool):
                self.stop()
        if not isinstance(future.exception(), ShutdownExecutorError):
            yield future.result()

    def stop(self) -> None:
        """End the process, whatever it is doing."""
        with self._lock:
            pool, self._pool = self._pool, None
        if pool:
            pool.shutdown(wait=False, kill_workers=True)


def use_worker_process() -> WorkerProcess:
    """A worker process that ends with its component."""
    worker = solara.use_memo(WorkerProcess, [])
    solara.use_effect(lambda: worker.stop, [])
    return worker
