"""Starting one run, and playing many on all cores, each by the path that suits its setting."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tipwatch.abm.evolution.batches import CONTINUATION_STREAM, FEATURES, NEVER, RUN_STREAM, Batch, Bounds, Results
from tipwatch.abm.evolution.batches import Openings as Openings
from tipwatch.abm.evolution.run import Run
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.starts import opening as opening
from tipwatch.abm.evolution.starts import positions_of as positions_of
from tipwatch.abm.networks import Source
from tipwatch.core import checks
from tipwatch.core.threads import count_workers, in_chunks


class Ends(NamedTuple):
    """Where continuations stopped, each by (opening, repeat)."""

    count: np.ndarray  # type: ignore[assignment]
    steps: np.ndarray  # the clock, in updates
    ended: np.ndarray  # whether nothing can change any more
    states: np.ndarray  # (opening, repeat, node), with no nodes unless they were asked for


def _path(is_tabulated: bool) -> tuple[Any, Any]:
    # Imported on use, since wrapping a path's functions takes a noticeable time.
    if is_tabulated:
        from tipwatch.abm.evolution.tabulated import run as tabulated

        return tabulated.TabulatedRun, tabulated.play_batch
    from tipwatch.abm.evolution.general import run as general

    return general.GeneralRun, general.play_batch


def start_run(setting: Setting, start: Openings | np.ndarray, *, seed: int, number: int) -> Run:
    """Run number `number` of the ensemble with this seed, from one opening or from each node's strategy."""
    setting = setting.pinned(seed, number)
    if isinstance(start, np.ndarray):
        if changer := setting.dynamics.changer:
            run = changer.start_run(setting, start, seed=seed, number=number)
            run.catch_up()
            return run
        start = Openings.of_states(start[None])
    return _path(setting.is_tabulated)[0](setting, start, seed=seed, number=number)


def step_limit(source: Source, max_steps: int | None) -> int:
    """`max_steps`, or by default a limit that only coexisting strategies reach."""
    if max_steps is None:
        return min(max(1_000_000, 1000 * source.n**2), 2**60)
    return checks.whole("max_steps", max_steps, low=0, high=2**60)


def play_on(
    setting: Setting,
    openings: Openings,
    *,
    repeats: int = 1,
    strategy: int = 1,
    low: int = 0,
    high: int | None = None,
    by_generation: bool = False,
    max_updates: int | np.ndarray | None = None,
    keep_states: bool = False,
    seed: int,
    names: np.ndarray | None = None,
    graph_seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
) -> Ends:
    """Continue each opening `repeats` times, with mutation and schedules, on a network that stays as it is.

    A run stops once the count of `strategy` is at or below `low` or at or above `high` (by default everyone), once
    nothing can change, or after `max_updates`, which may be an array by opening. `names` gives each opening a number
    in place of its position, which picks its streams, and its graph under `graph_seed`.
    """
    known = np.arange(len(openings.steps)) if names is None else np.asarray(names, np.int64)
    results, _ = play(
        setting,
        openings,
        total=len(known) * repeats,
        plan=lambda items: (
            known[items // repeats] * repeats + items % repeats,
            known[items // repeats],
            items // repeats,
        ),
        bounds=Bounds(int(strategy), int(low), setting.n if high is None else int(min(high, NEVER)), by_generation),
        seed=seed,
        graph_seed=graph_seed,
        length=max_updates if isinstance(max_updates, np.ndarray) else step_limit(setting.source, max_updates),
        purpose=CONTINUATION_STREAM,
        keep_states=keep_states,
        workers=workers,
        progress=progress,
        description="Continuing runs",
    )
    parts = results.count, results.steps, results.ended, results.states
    return Ends(*(part.reshape(len(known), repeats, *part.shape[1:]) for part in parts))


def play(
    setting: Setting,
    openings: Openings,
    *,
    total: int,
    plan: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]],
    bounds: Bounds,
    seed: int,
    graph_seed: int,
    length: int | np.ndarray,
    purpose: int = RUN_STREAM,
    rows: int = 0,
    record_every: int = 1,
    keep_states: bool = False,
    watch_floor: bool = False,
    workers: int | None,
    progress: bool,
    description: str,
) -> tuple[Results, bool]:
    """Play `total` runs for at most `length` updates each, and say whether the fitness floor could apply.

    `plan(items)` gives each item's stream number, the run whose graph it plays on, and its opening.
    """
    source, play_batch = setting.source, _path(setting.is_tabulated and not bounds.by_generation)[1]
    size = total * (4 * rows * len(FEATURES) + 32 + 2 * keep_states * source.n)
    size += count_workers(workers) * 100 * (source.n + source.link_count)
    if size > 1e7:
        what = f"{total:,} run{'s' * (total > 1)} on {source.n:,} nodes" + f" with a window of {rows:,}" * bool(rows)
        checks.fits_in_memory(what, size, cure="ask for fewer runs or nodes" + ", or a shorter window" * bool(rows))
    results = Results(
        counts=np.empty((total, rows, len(FEATURES)), np.int32),
        steps=np.empty(total, np.int64),
        count=np.empty(total, np.int32),
        ended=np.empty(total, np.bool_),
        floored=np.empty(total),
        states=np.empty((total, source.n if keep_states else 0), np.int16),
    )
    floors, lengths = set(), np.full(len(openings.steps), length, np.int64)

    def work(start: int, stop: int, halt: np.ndarray) -> None:
        numbers, graphs, chosen = (np.array(part, np.int64) for part in plan(np.arange(start, stop)))
        batch = Batch(seed, purpose, numbers, graphs, chosen, lengths[chosen], record_every, watch_floor)
        part = Results(*(column[start:stop] for column in results))
        floors.add(play_batch(setting, openings, batch, bounds, part, halt, graph_seed=graph_seed))

    largest = max(1, 2**20 // source.link_count) if setting.varies else 2**16
    first = 2**21 // (min(source.n**2, int(lengths.max(initial=0))) + source.n + rows * record_every)
    in_chunks(work, total, workers=workers, progress=progress, description=description, first=first, largest=largest)
    return results, any(floors)
