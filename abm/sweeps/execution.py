"""Computing cells, here or on a Dask cluster."""

import copy
import itertools
import json
import math
import queue
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
import xarray as xr

from tipwatch.abm.summaries import summarize
from tipwatch.core.errors import InputError
from tipwatch.core.intervals import Estimate

TASK_SECONDS = LOOK_SECONDS = 0.5
CHANGEABLE = (nx.Graph, list, dict, set, np.ndarray, pd.DataFrame, pd.Series)


class Job(NamedTuple):
    key: str
    function: Callable[..., Any]
    arguments: dict[str, Any]
    keep_runs: bool


class Outcome(NamedTuple):
    key: str
    rows: list[dict[str, Any]]
    runs: xr.Dataset | None = None
    error: str | None = None


def compute(job: Job) -> Outcome:
    """One cell's rows. A failure is returned and not raised, so that the other cells go on."""
    try:
        # Copies, so that a function that prunes its graph, say, does not prune that of every later cell.
        own = {name: copy.deepcopy(value) for name, value in job.arguments.items() if isinstance(value, CHANGEABLE)}
        result = job.function(**job.arguments | own)
        runs = result if job.keep_runs and isinstance(result, xr.Dataset) else None
        return Outcome(job.key, _as_rows(result), runs)
    except Exception as error:
        return _failure(job.key, error)


def compute_on_cluster(jobs: Iterator[Job], client: Any, *, count: int) -> Iterator[Outcome]:
    """Outcomes as they finish. Only a few tasks a thread are out at once, so memory does not grow with the grid.

    A task costs Dask several milliseconds, so once cells have proved quick they travel a few at a time.
    """
    from distributed import KilledWorker

    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    sent: dict[Any, list[Job]] = {}

    def send(parcel: list[Job]) -> None:
        future = client.submit(_Parcel(parcel), pure=False)
        sent[future] = parcel
        future.add_done_callback(finished.put)

    def top_up(size: int) -> None:
        nonlocal count
        # Asked anew each time, since a batch system's workers may come and go.
        room = 2 * max(1, sum(client.nthreads().values()))
        while count and len(sent) < room:
            parcel = list(itertools.islice(jobs, max(1, min(size, count // room))))
            count -= len(parcel)
            send(parcel)

    def finishing() -> Iterator[Any]:
        while sent:
            try:
                yield finished.get(timeout=LOOK_SECONDS)
            except queue.Empty:
                top_up(1)  # for workers that have joined while the others are busy

    try:
        top_up(1)
        for future in finishing():
            parcel = sent.pop(future)
            try:
                outcomes, seconds = future.result()
            except KilledWorker as error:
                # One cell that crashes its worker must not fail those that it travelled with.
                outcomes, seconds = [_failure(parcel[0].key, error)] if len(parcel) == 1 else [], math.inf
                for job in parcel if len(parcel) > 1 else ():
                    send([job])
            top_up(min(2 * len(parcel), int(len(parcel) * TASK_SECONDS / seconds)))
            yield from outcomes
    finally:
        client.cancel(list(sent))


class _Parcel:
    """Jobs that Dask passes on as they are, without searching their arguments for tasks."""

    def __init__(self, jobs: list[Job]) -> None:
        self.jobs = jobs

    def __call__(self) -> tuple[list[Outcome], float]:
        began = time.perf_counter()
        return [compute(job) for job in self.jobs], time.perf_counter() - began


def _failure(key: str, error: Exception) -> Outcome:
    return Outcome(key, [{}], error=f"{type(error).__name__}: {error}")


def _as_rows(result: Any) -> list[dict[str, Any]]:
    if isinstance(result, pd.DataFrame):
        rows = (result.reset_index() if any(result.index.names) else result).to_dict("records")
    elif isinstance(result, Mapping | pd.Series) and not isinstance(result, xr.Dataset):
        rows = [{}]
        for name, value in result.items():
            rows[0] |= value.columns(str(name)) if isinstance(value, Estimate) else {name: value}
    elif isinstance(result, xr.Dataset):
        rows = [summarize(result)]
    else:
        raise InputError(
            f"The function returned {type(result).__name__}; return an ensemble, a DataFrame or a dict of results."
        )
    # Through JSON at once, so that a fresh cell and one read back from the folder give the same row.
    return json.loads(
        json.dumps(rows, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    )
