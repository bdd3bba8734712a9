"""One run from start to end. The Mesa model and the ensembles both play through `begin` and `advance`."""

from typing import Any

import numpy as np
from numba import uint64

from tipwatch.abm.evolution.batches import LOOK_EVERY, NEVER, UPDATES_A_CALL, Batch, Openings, Results
from tipwatch.abm.evolution.tabulated.birth_death import play_birth_death, reweigh, reweigh_around
from tipwatch.abm.evolution.tabulated.local_rules import play_locally
from tipwatch.abm.evolution.tabulated.state import (
    State,
    clear,
    extend_reach,
    inlined,
    is_over,
    kernel,
    settle,
    switch,
    write_counts,
)
from tipwatch.abm.evolution.tabulated.tables import Tables
from tipwatch.abm.networks import Adjacency
from tipwatch.core.streams import geometric, next_below, next_uniform, open_stream


@kernel
def begin(state: State, graph: Adjacency, tables: Tables, openings: Openings, batch: Batch, run: int) -> None:
    """Start a run of the batch, on the graph that the population has settled on."""
    status, n = state.status[0], len(state.situation)
    reach = status.reach
    clear(state)
    status.stream = open_stream(batch.seed, batch.number[run], batch.purpose)
    status.step, status.stage = openings.steps[batch.opening[run]], 0
    _clear_tree(state.tree, state, graph, tables, reach)
    for index in range(openings.bounds[batch.opening[run]], openings.bounds[batch.opening[run] + 1]):
        intervene(state, graph, tables, np.int64(openings.nodes[index]))
    # Floyd's sampling gives a uniform set in one draw a member.
    for last in range(n - openings.drawn, n):
        status.stream, node = next_below(status.stream, last + 1)
        intervene(state, graph, tables, last if state.situation[node] & 1 else node)
    status.due = status.next_mutation = 0


@kernel
def intervene(state: State, graph: Adjacency, tables: Tables, node: int) -> None:
    """Switch a node from outside the rule. Waits are memoryless, so the pending one is simply drawn again."""
    switch(state, graph, uint64(node))
    extend_reach(state, graph, uint64(node))
    state.status[0].due = 0
    _keep_tree(state.tree, state, graph, tables, uint64(node))


# numba leaves out a branch that tests an argument of the type None.
@inlined
def _clear_tree(tree: Any, state: State, graph: Adjacency, tables: Tables, reach: int) -> None:
    if tree is not None:
        if reach < len(state.situation) and state.status[0].weighed_stage == 0:
            for index in range(reach):
                reweigh(state, graph, tables, np.int64(state.reached[index]))
        else:
            state.status[0].weighed_stage = -1


@inlined
def _keep_tree(tree: Any, state: State, graph: Adjacency, tables: Tables, node: int) -> None:
    if tree is not None:
        reweigh_around(state, graph, tables, node)


@inlined
def _play(tree: Any, state: State, graph: Adjacency, tables: Tables, until: int) -> None:
    if tree is None:
        play_locally(state, graph, tables, until)
    else:
        play_birth_death(state, graph, tables, until)


@kernel
def advance(state: State, graph: Adjacency, tables: Tables, until: int) -> None:
    """Play until that step, or until the run is over. Where the calls stop makes no difference to the run."""
    status = state.status[0]
    while status.step < until and not is_over(state):
        while status.step >= tables.stage_ends[status.stage]:
            status.stage += 1
            status.due = 0
        if status.next_mutation == 0:
            status.next_mutation = NEVER + 1
            if tables.mutation > 0:
                status.stream, uniform = next_uniform(status.stream)
                status.next_mutation = status.step + geometric(uniform, tables.mutation)
        stop = min(until, tables.stage_ends[status.stage], status.next_mutation - 1)
        if stop == status.step:
            _mutate(state, graph, tables)
        else:
            _play(state.tree, state, graph, tables, stop)


@inlined
def _mutate(state: State, graph: Adjacency, tables: Tables) -> None:
    """In place of the update, a uniform node takes a uniform strategy."""
    status = state.status[0]
    status.stream, pick = next_below(status.stream, 2 * len(state.situation))
    if pick & 1:
        intervene(state, graph, tables, pick >> 1)
    status.step += 1
    status.due = status.next_mutation = 0


@kernel
def play_until(state: State, graph: Adjacency, tables: Tables, until: int, counts: np.ndarray) -> None:
    """Play and write the counts. The clock runs on in a run that is over, which its owner may revive."""
    advance(state, graph, tables, until)
    state.status[0].step = until
    write_counts(state, graph, counts)


@kernel
def record(state: State, graph: Adjacency, tables: Tables, every: int, counts: np.ndarray) -> None:
    """For each row of `counts`, play `every` steps and write the five FEATURES."""
    for row in range(len(counts)):
        play_until(state, graph, tables, state.status[0].step + every, counts[row])


@kernel
def play_batch(
    state: State,
    graphs: Adjacency,
    tables: Tables,
    openings: Openings,
    batch: Batch,
    results: Results,
    halt: np.ndarray,
) -> None:
    """Play every run of the batch to its end, recording the counts of its first steps."""
    status, n, rows = state.status[0], len(state.situation), results.counts.shape[1]
    for run in range(len(batch.number)):
        graph = Adjacency(graphs.starts[batch.graph[run]], graphs.neighbours[batch.graph[run]])
        if run == 0 or batch.graph[run] != batch.graph[run - 1]:
            settle(state, graph, tables.first)
        begin(state, graph, tables, openings, batch, run)
        row, last = 0, status.step + batch.length[run]
        looks, floored, next_look = 0, 0.0, status.step if batch.watches_floor else NEVER
        while row < rows or not (status.step == last or is_over(state)):
            if halt[0]:
                return
            if status.step == next_look:
                looks, floored, next_look = looks + 1, floored + _at_floor(state, tables), next_look + LOOK_EVERY * n
            goal = row * batch.record_every if row < rows else last
            advance(state, graph, tables, min(goal, next_look, status.step + UPDATES_A_CALL))
            if row < rows and (status.step == goal or is_over(state)):
                write_counts(state, graph, results.counts[run, row])
                row += 1
        results.steps[run], results.count[run] = status.step, status.D
        results.ended[run] = tables.mutation == 0 and (status.D == 0 or n == status.D)
        results.floored[run] = floored / max(looks, 1)
        for node in range(results.states.shape[1]):
            results.states[run, node] = state.situation[node] & 1


@inlined
def _at_floor(state: State, tables: Tables) -> float:
    """The share of nodes whose fitness is 0. Those that the invasion has not reached are left out, if they may be."""
    status, n, count = state.status[0], len(state.situation), 0
    everyone = status.reach == n or tables.floors_cooperation
    for index in range(n if everyone else status.reach):
        node = uint64(index if everyone else state.reached[index])
        count += tables.situations[status.stage, state.situation[node]].log_fitness == -np.inf
    return count / n
