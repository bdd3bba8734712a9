"""Playing many runs on all cores: the part that ensembles, continuations and vulnerability share."""

import functools
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from tipwatch.abm.evolution.dynamics import Dynamics
from tipwatch.abm.evolution.engine import RUN_STREAM, Batch, Openings, Results, play_batch
from tipwatch.abm.evolution.population import FEATURES, new_population
from tipwatch.abm.evolution.tables import reaches_floor, tabulate
from tipwatch.abm.networks import Source
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.threads import count_workers, in_chunks

DEFAULT_DEFECTOR_FRACTION = 0.1


def opening(source: Source, defector_fraction: float | None, defectors: Iterable[Hashable] | None) -> Openings:
    """The one opening that a user's `defector_fraction` or `defectors` describes."""
    if defectors is None:
        share = DEFAULT_DEFECTOR_FRACTION if defector_fraction is None else defector_fraction
        drawn = int(checks.number("defector_fraction", share, low=0, high=1) * source.n + 0.5)
        if 0 < share < 1 and drawn in (0, source.n):
            raise InputError(
                f"A defector_fraction of {share} rounds to {drawn} of {source.n} nodes; "
                f"give one from {1 / source.n:.3g} to {1 - 1 / source.n:.3g}, or name the defectors."
            )
        return Openings(np.zeros(2, np.int64), np.zeros(0, np.int32), drawn, 0)
    if defector_fraction is not None:
        raise InputError("Both defector_fraction and defectors are given; give one of them.")
    nodes = positions_of(source, defectors)
    return Openings(np.array([0, len(nodes)]), np.sort(nodes), 0, 0)


def positions_of(source: Source, nodes: Iterable[Hashable]) -> np.ndarray:
    """The positions of the nodes with these labels."""
    if isinstance(nodes, str) or not isinstance(nodes, Iterable):
        raise InputError(f"{nodes!r} is not a list of nodes; give their labels in a list, such as [{nodes!r}].")
    if isinstance(nodes, dict) or hasattr(nodes, "iloc"):
        raise InputError(
            f"The nodes are given as a {type(nodes).__name__}, of which the keys or the values could be meant; "
            "give their labels in a list."
        )
    labels = source.labels
    find: Any = labels.index if isinstance(labels, range) else {node: i for i, node in enumerate(labels)}.__getitem__
    positions: dict[int, None] = {}
    for node in nodes:
        if isinstance(node, bool | np.bool_):
            raise InputError("The nodes are given as True and False; give the labels of those that are meant.")
        try:
            position = find(node.item() if isinstance(node, np.generic) else node)
        except KeyError, TypeError, ValueError:
            examples = ", ".join(map(repr, labels[:3]))
            raise InputError(f"The node {node!r} is not in the graph; use its labels, such as {examples}.") from None
        if position in positions:
            raise InputError(f"The node {node!r} is listed twice; list each node's label once.")
        positions[position] = None
    return np.array(list(positions), np.int32)


def openings_from_states(defects: np.ndarray, *, step: int) -> Openings:
    """One opening for each row of `defects` (state, node)."""
    bounds = np.concatenate([[0], np.cumsum(defects.sum(axis=1))])
    return Openings(bounds, np.nonzero(defects)[1].astype(np.int32), 0, step)


def step_limit(source: Source, max_steps: int | None) -> int:
    """`max_steps`, or by default a limit that only coexisting strategies reach."""
    if max_steps is None:
        return min(max(1_000_000, 1000 * source.n**2), 2**60)
    return checks.whole("max_steps", max_steps, low=0, high=2**60)


def play(
    source: Source,
    dynamics: Dynamics,
    openings: Openings,
    *,
    total: int,
    plan: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]],
    seed: int,
    graph_seed: int,
    last_step: int,
    purpose: int = RUN_STREAM,
    rows: int = 0,
    record_every: int = 1,
    keep_states: bool = False,
    workers: int | None,
    progress: bool,
    description: str,
) -> tuple[Results, bool]:
    """Play `total` runs, and say whether the fitness floor could apply.

    `plan(items)` gives each item's stream number, the run whose graph it plays on, and its opening.
    """
    size = total * (4 * rows * len(FEATURES) + 24 + keep_states * source.n)
    size += count_workers(workers) * 100 * (source.n + source.link_count)
    what = f"{total:,} run{'s' * (total > 1)} on {source.n:,} nodes" + (f" with a window of {rows:,}" if rows else "")
    checks.fits_in_memory(what, size, cure="ask for fewer runs or nodes" + (", or a shorter window" if rows else ""))
    results = Results(
        np.empty((total, rows, len(FEATURES)), np.int32),
        np.empty(total, np.int64),
        np.empty(total, np.int32),
        np.empty((total, source.n if keep_states else 0), np.bool_),
    )
    floor = False

    @functools.lru_cache(maxsize=1)
    def prepare(graph_runs: bytes) -> Any:
        nonlocal floor
        graphs = source.stack(graph_seed, np.frombuffer(graph_runs, np.int64))
        tables = tabulate(dynamics, graphs.starts)
        if reaches_floor(tables):
            floor = True
        return graphs, tables

    def work(start: int, stop: int, halt: np.ndarray) -> None:
        numbers, graph_runs, chosen = (np.array(part, np.int64) for part in plan(np.arange(start, stop)))
        distinct, graph_rows = np.unique(graph_runs * source.varies, return_inverse=True)
        graphs, tables = prepare(distinct.tobytes())
        population = new_population(source.n, with_tree=dynamics.rule == "birth_death")
        batch = Batch(seed, purpose, numbers, graph_rows, chosen, record_every, last_step)
        play_batch(population, graphs, tables, openings, batch, Results(*(part[start:stop] for part in results)), halt)

    largest = max(1, 2**20 // source.link_count) if source.varies else 2**16
    first = 2**21 // (source.n**2 + rows * record_every)
    in_chunks(work, total, workers=workers, progress=progress, description=description, first=first, largest=largest)
    return results, floor
