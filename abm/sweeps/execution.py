"""Computing cells, here or on a Dask cluster."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from tipwatch.abm.summaries import summarize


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
        result = job.function(**job.arguments)
        runs = result if job.keep_runs and isinstance(result, xr.Dataset) else None
        return Outcome(job.key, _as_rows(result), runs)
    except Exception as error:
        return _failure(job.key, error)


def compute_on_cluster(jobs: Iterable[Job], client: Any) -> Iterator[Outcome]:
    """Outcomes as they finish. Only a few cells a thread are out at once, so memory does not grow with the grid."""
    from distributed import KilledWorker, as_completed

    waiting = iter(jobs)
    keys: dict[Any, str] = {}
    running = as_completed(loop=client.loop)

    def top_up() -> None:
        # Asked anew each time, since a batch system's workers may come and go.
        room = 3 * max(1, sum(client.nthreads().values())) - len(keys)
        for job in itertools.islice(waiting, max(0, room)):
            future = client.submit(_Sealed(job), pure=False)
            keys[future] = job.key
            running.add(future)

    try:
        top_up()
        for future in running:
            key = keys.pop(future)
            top_up()
            try:
                outcome = future.result()
            except KilledWorker as error:
                outcome = _failure(key, error)
            yield outcome
    finally:
        client.cancel(list(keys))


class _Sealed:
    """A job that Dask passes on as it is, without searching its arguments for tasks."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def __call__(self) -> Outcome:
        return compute(self.job)


def _failure(key: str, error: Exception) -> Outcome:
    return Outcome(key, [{}], error=f"{type(error).__name__}: {error}")


def _as_rows(result: Any) -> list[dict[str, Any]]:
    if isinstance(result, pd.DataFrame):
        rows = (result.reset_index() if any(result.index.names) else result).to_dict("records")
    elif isinstance(result, Mapping | pd.Series) and not isinstance(result, xr.Dataset):
        rows = [dict(result.items())]
    else:
        rows = [summarize(result)]
    # Through JSON at once, so that a fresh cell and one read back from the folder give the same row.
    return json.loads(
        json.dumps(rows, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    )
