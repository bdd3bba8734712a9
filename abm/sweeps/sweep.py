"""`sweep`: a grid of settings to one tidy table."""

import json
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from tipwatch.abm.sweeps.execution import Job, compute, compute_on_cluster
from tipwatch.abm.sweeps.identity import describe
from tipwatch.abm.sweeps.plan import Plan
from tipwatch.abm.sweeps.store import Store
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
    client: Any = None,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool = True,
    **fixed: Any,
) -> pd.DataFrame:
    """Call `function` for every combination of the grid's values, and return a row of estimates for each.

    Args:
        function: `simulate_invasions`, `simulate_public_goods`, or your own function of keywords (`rng` among them)
            that returns such an ensemble, a dict for one row, or a DataFrame for several.
        grid: The values of each axis, as a list. A name such as "game.T" or "network.n" varies one field.
        out: A folder in which each cell is stored as it finishes. The same call then computes only the missing cells.
        keep_runs: Whether each cell's ensemble is stored too. The column `runs_file` names it, within `out`.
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
    plan = Plan(function, grid, fixed)
    study = {"function": describe(function), "axes": sorted(plan.axes), "settings": describe(plan.fixed)}
    store = None if out is None else Store(out, study, rng)
    seed = store.seed if store else seed_from(rng)

    cells = {cell.key: cell for cell in plan.cells()}
    seeds = {key: cell.seed(seed) for key, cell in cells.items()}
    stored = {key: store.rows(key, with_runs=keep_runs) for key in cells} if store else {}
    rows = {key: found for key, found in stored.items() if found is not None}
    missing = [key for key in cells if key not in rows]

    def jobs() -> Iterator[Job]:
        for key in missing:
            offered = {"rng": seeds[key], "workers": threads, "progress": progress and client is None}
            accepted = {name: value for name, value in offered.items() if plan.accepts(name)}
            yield Job(key, function, plan.arguments(cells[key].values) | accepted, keep_runs)

    errors = {}
    outcomes = map(compute, jobs()) if client is None else compute_on_cluster(jobs(), client, count=len(missing))
    with progress_bar("Sweeping", len(missing), show=progress) as advance:
        for outcome in outcomes:
            rows[outcome.key] = outcome.rows
            if outcome.error:
                errors[outcome.key] = outcome.error
            elif store:
                store.keep(outcome.key, cells[outcome.key].labels, outcome.rows, outcome.runs)
                if keep_runs and outcome.runs is None:
                    raise InputError("The function returns rows and no ensemble to keep; leave keep_runs out.")
            advance(1)

    def tidy(key: str, row: dict[str, Any]) -> dict[str, Any]:
        notes = {"error": errors[key]} if key in errors else {"runs_file": Store.runs_file(key)} if keep_runs else {}
        labels = cells[key].labels
        results = {
            f"{name}_result" if name in labels and labels[name] != each else name: each for name, each in row.items()
        }
        return {**labels, **results, "seed": row.get("seed", seeds[key]), **notes, **labels}

    table = pd.DataFrame([tidy(key, row) for key in cells for row in rows[key]])
    values = {name: describe([point.value for point in points]) for name, points in plan.axes.items()}
    light = {"settings": _lightened(study["settings"]), "grid": _lightened(values)}
    table.attrs = {**study, **light, "axes": list(plan.axes), "seed": seed}
    if store:
        store.keep_table(table)
    if errors:
        key, error = next(iter(errors.items()))
        warnings.warn(f"{len(errors)} of {len(cells)} cells failed, such as {cells[key].labels}: {error}", stacklevel=2)
    return table


def _lightened(settings: dict[str, Any]) -> dict[str, Any]:
    """A large setting, such as a graph, becomes JSON text, because pandas copies attrs deeply at every operation."""
    texts = {name: json.dumps(value) for name, value in settings.items()}
    return {name: text if len(text) > LONGEST_ATTRIBUTE else settings[name] for name, text in texts.items()}
