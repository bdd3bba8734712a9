"""`sweep`: a grid of settings to one tidy table."""

import dataclasses
import json
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from tipwatch.abm.sweeps.execution import Outcome, compute, compute_on_cluster
from tipwatch.abm.sweeps.identity import describe
from tipwatch.abm.sweeps.plan import Cell, Plan
from tipwatch.abm.sweeps.resuming import ANSWERS, still_count
from tipwatch.abm.sweeps.store import Store, open_store
from tipwatch.abm.sweeps.users_code import file_digests
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.progress import progress_bar
from tipwatch.core.seeds import Rng, seed_from
from tipwatch.core.threads import count_workers

LONGEST_ATTRIBUTE = 10_000


def sweep(
    function: Callable[..., Any],
    *,
    grid: Mapping[str, Any],
    out: str | Path | None = None,
    keep_runs: bool = False,
    finished_cells: str = "ask",
    client: Any = None,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool = True,
    **fixed: Any,
) -> pd.DataFrame:
    """Call `function` for every combination of the grid's values, and return a row of estimates for each.

    Args:
        function: `simulate_invasions`, `simulate_evolution` or `simulate_public_goods`; a Mesa model class, with the
            arguments of `simulate` and the model's own parameters; or your own function of keywords (`rng` among
            them) that returns an ensemble, a dict for one row, or a DataFrame for several.
        grid: The values of each axis, as a list. A name such as "game.T" or "network.n" varies one field.
        out: A folder in which each cell is stored as it finishes. The same call then computes only the missing cells.
        keep_runs: Whether each cell's ensemble is stored too. The column `runs_file` names it, within `out`.
        finished_cells: What becomes of the cells in `out` if your own code has changed since: "ask" refuses to go on,
            "keep" counts them still, and "recompute" moves them into a subfolder and starts again.
        client: A `dask.distributed.Client` to compute on. The numbers are the same, and workers need no shared files.
        rng: The study's seed. By default it is fresh, or the one that `out` already holds.
        workers: The threads for one cell. The default is all cores here, and one on a cluster.
        progress: Whether long work shows a bar.
        **fixed: The arguments that all cells share. A list here is a value, never an axis.

    Returns:
        The axes, the estimates of `summarize`, and the cell's `seed`, which as `rng` repeats that cell alone. If any
        cell failed, the column `error` says why; such a cell is tried again on the next call. A result that has an
        axis's name and another value is kept as `NAME_result`.
    """
    if checks.switch("keep_runs", keep_runs) and out is None:
        raise InputError("keep_runs needs a folder to keep them in; give out= as well.")
    threads = 1 if client is not None and workers is None else count_workers(workers)
    checks.choice("finished_cells", finished_cells, ANSWERS)
    plan = Plan(function, grid, fixed)
    with nullcontext() if out is None else open_store(out, plan.study, rng) as store:
        seed = store.seed if store else seed_from(rng)
        cells = _cells(plan, store)

        def outcomes(keys: list[str]) -> Iterator[Outcome]:
            shared = {"workers": threads, "progress": progress and client is None}
            jobs = (plan.job(cells[key], rng=cells[key].seed(seed), keep_runs=keep_runs, **shared) for key in keys)
            return map(compute, jobs) if client is None else compute_on_cluster(jobs, client, count=len(keys))

        rows = {key: found for key in cells if store and (found := store.rows(key, with_runs=keep_runs)) is not None}
        if store and plan.runs_users_code:
            if not still_count(store, rows, recompute=lambda key: next(outcomes([key])), answer=finished_cells):
                store.set_aside()
                cells, rows = _cells(plan, store), {}
            store.record_code(file_digests())

        missing, errors = [key for key in cells if key not in rows], {}
        with progress_bar("Sweeping", len(missing), show=progress) as advance:
            for count, outcome in enumerate(outcomes(missing)):
                rows[outcome.key] = outcome.rows
                if outcome.error:
                    errors[outcome.key] = outcome.error
                elif store:
                    if count == len(errors) and plan.runs_users_code:
                        store.record_code(file_digests() | store.manifest["files"])  # with what the cell imported
                    store.keep(outcome.key, cells[outcome.key].labels, outcome.rows, outcome.runs)
                    if keep_runs and outcome.runs is None:
                        raise InputError("The function returns rows and no ensemble to keep; leave keep_runs out.")
                advance(1)

        notes = {key: {"runs_file": Store.runs_file(key)} for key in cells if keep_runs}
        notes |= {key: {"error": error} for key, error in errors.items()}
        table = pd.DataFrame(
            [_tidy(cell, row, seed, notes.get(key, {})) for key, cell in cells.items() for row in rows[key]]
        )
        values = {name: describe([point.value for point in points]) for name, points in plan.axes.items()}
        light = {"settings": _lightened(plan.study["settings"]), "grid": _lightened(values)}
        table.attrs = {**plan.study, **light, "axes": list(plan.axes), "seed": seed}
        if store:
            store.keep_table(table)
    if errors:
        key, error = next(iter(errors.items()))
        warnings.warn(f"{len(errors)} of {len(cells)} cells failed, such as {cells[key].labels}: {error}", stacklevel=2)
    return table


def _cells(plan: Plan, store: Store | None) -> dict[str, Cell]:
    """By key. A cell that format 1 stored under a key made from bytecode keeps that key, and with it its seed."""
    cells = plan.cells()
    if store and plan.has_code_on_axes:
        cells = (dataclasses.replace(cell, key=store.format_1_key(cell.labels) or cell.key) for cell in cells)
    return {cell.key: cell for cell in cells}


def _tidy(cell: Cell, row: dict[str, Any], seed: int, notes: dict[str, str]) -> dict[str, Any]:
    labels = cell.labels
    results = {
        f"{name}_result" if name in labels and labels[name] != each else name: each for name, each in row.items()
    }
    return {**labels, **results, "seed": row.get("seed", cell.seed(seed)), **notes, **labels}


def _lightened(settings: dict[str, Any]) -> dict[str, Any]:
    """A large setting, such as a graph, becomes JSON text, because pandas copies attrs deeply at every operation."""
    texts = {name: json.dumps(value) for name, value in settings.items()}
    return {name: text if len(text) > LONGEST_ATTRIBUTE else settings[name] for name, text in texts.items()}
