"""Spreading compiled work, which releases the GIL, over the cores."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import numpy as np
from joblib import cpu_count

from tipwatch.core import checks
from tipwatch.core.progress import progress_bar

CHUNK_SECONDS = 0.05
# More gain nothing, and each costs a stack and its own arrays.
MOST_THREADS_A_CORE = 4


def count_workers(workers: int | None) -> int:
    """`workers`, or for None the cores that this process may use."""
    return cpu_count() if workers is None else checks.whole("workers", workers, high=4096)


def in_chunks(
    work: Callable[[int, int, np.ndarray], None],
    total: int,
    *,
    workers: int | None,
    progress: bool,
    description: str,
    first: int = 1,
    largest: int = 2**16,
) -> None:
    """Call `work(start, stop, halt)` on threads until items 0 … total-1 are done.

    Chunks grow from `first` to `largest` items until one takes about CHUNK_SECONDS, so results must not depend on
    their bounds. `halt[0]` turns true on Ctrl-C or an error: a kernel whose single item can be long should watch it.
    """
    threads = max(1, min(count_workers(workers), total, MOST_THREADS_A_CORE * (os.cpu_count() or 1)))
    halt = np.zeros(1, np.bool_)
    lock = threading.Lock()
    taken = finished = shown = 0

    def keep_working() -> None:
        nonlocal taken, finished
        size = max(1, first)
        while not halt[0]:
            with lock:
                # Shrinking the last chunks lets all threads finish together.
                start = taken
                share = max(1 + (total - start) // threads, min(first, total // threads))
                stop = taken = min(total, start + min(size, largest, share))
            if start == stop:
                return
            began = time.perf_counter()
            work(start, stop, halt)
            speedup = CHUNK_SECONDS / (time.perf_counter() - began + 1e-9)
            size = max(1, int((stop - start) * min(8, speedup)))
            with lock:
                finished += stop - start

    with progress_bar(description, total, show=progress) as advance, ThreadPoolExecutor(threads) as pool:
        try:
            pending = {pool.submit(keep_working) for _ in range(threads)}
            while pending:
                ended, pending = wait(pending, timeout=0.1, return_when=FIRST_EXCEPTION)
                for future in ended:
                    future.result()
                newly = finished - shown
                shown += newly
                advance(newly)
        finally:
            halt[0] = True
