"""One run from start to end. The Mesa model and the ensembles both play through `begin` and `advance`."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from tipwatch.abm.evolution.birth_death import play_birth_death, reweigh, reweigh_around
from tipwatch.abm.evolution.local_rules import play_locally
from tipwatch.abm.evolution.population import (
    Population,
    clear,
    extend_reach,
    geometric,
    inlined,
    is_frozen,
    kernel,
    settle,
    switch,
    write_counts,
)
from tipwatch.abm.evolution.tables import BIRTH_DEATH, NEVER, Tables
from tipwatch.abm.networks import Adjacency
from tipwatch.core.streams import next_below, next_uniform, open_stream

# A continuation never shares the stream of the run that it continues, even under the same seed.
RUN_STREAM, CONTINUATION_STREAM = 0, 1
STEPS_BETWEEN_LOOKS = 2**18


class Openings(NamedTuple):
    """Who defects at the start. Opening i is `nodes[bounds[i]:bounds[i + 1]]` and `drawn` more, placed uniformly."""

    bounds: np.ndarray
    nodes: np.ndarray
    drawn: int
    step: int  # steps already done, which a schedule needs to know


class Batch(NamedTuple):
    """Runs to play. Each has a number, which names its stream, a row of the stack of graphs, and an opening."""

    seed: int
    purpose: int
    number: np.ndarray
    graph: np.ndarray
    opening: np.ndarray
    record_every: int
    last_step: int


class Results(NamedTuple):
    counts: np.ndarray  # (run, row, feature)
    steps: np.ndarray
    defectors: np.ndarray  # how many at the end
    defects: np.ndarray  # (run, node) at the end, or (run, 0) if not wanted


@kernel
def begin(population: Population, graph: Adjacency, tables: Tables, openings: Openings, batch: Batch, run: int) -> None:
    """Start a run of the batch, on the graph that the population has settled on."""
    status, n = population.status[0], len(population.situation)
    reach = status.reach
    clear(population)
    status.stream = open_stream(batch.seed, batch.number[run], batch.purpose)
    status.step, status.stage = openings.step, 0
    if tables.rule == BIRTH_DEATH and reach < n and status.weighed_stage == 0:
        for index in range(reach):
            reweigh(population, graph, tables, np.int64(population.reached[index]))
    else:
        status.weighed_stage = -1
    for index in range(openings.bounds[batch.opening[run]], openings.bounds[batch.opening[run] + 1]):
        intervene(population, graph, tables, np.int64(openings.nodes[index]))
    # Floyd's sampling gives a uniform set in one draw a member.
    for last in range(n - openings.drawn, n):
        status.stream, node = next_below(status.stream, last + 1)
        intervene(population, graph, tables, last if population.situation[node] & 1 else node)
    status.due = status.next_mutation = 0


@kernel
def intervene(population: Population, graph: Adjacency, tables: Tables, node: int) -> None:
    """Switch a node from outside the rule. Waits are memoryless, so the pending one is simply drawn again."""
    switch(population, graph, uint64(node))
    extend_reach(population, graph, uint64(node))
    population.status[0].due = 0
    if tables.rule == BIRTH_DEATH:
        reweigh_around(population, graph, tables, uint64(node))


@inlined
def advance(population: Population, graph: Adjacency, tables: Tables, until: int) -> None:
    """Play until that step, or until the run freezes. Where the calls stop makes no difference to the run."""
    status = population.status[0]
    while status.step < until and not is_frozen(population, tables.mutation):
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
            _mutate(population, graph, tables)
        elif tables.rule == BIRTH_DEATH:
            play_birth_death(population, graph, tables, stop)
        else:
            play_locally(population, graph, tables, stop)


@inlined
def _mutate(population: Population, graph: Adjacency, tables: Tables) -> None:
    """In place of the update, a uniform node takes a uniform strategy."""
    status = population.status[0]
    status.stream, pick = next_below(status.stream, 2 * len(population.situation))
    if pick & 1:
        intervene(population, graph, tables, pick >> 1)
    status.step += 1
    status.due = status.next_mutation = 0


@kernel
def play_steps(population: Population, graph: Adjacency, tables: Tables, steps: int, counts: np.ndarray) -> None:
    """Play some more steps and write the counts. The clock runs on in a frozen run, which its owner may revive."""
    until = population.status[0].step + steps
    advance(population, graph, tables, until)
    population.status[0].step = until
    write_counts(population, graph, counts)


@kernel
def play_batch(
    population: Population,
    graphs: Adjacency,
    tables: Tables,
    openings: Openings,
    batch: Batch,
    results: Results,
    halt: np.ndarray,
) -> None:
    """Play every run of the batch to its end, recording the counts of its first steps."""
    status, rows = population.status[0], results.counts.shape[1]
    for run in range(len(batch.number)):
        graph = Adjacency(graphs.starts[batch.graph[run]], graphs.neighbours[batch.graph[run]])
        if run == 0 or batch.graph[run] != batch.graph[run - 1]:
            settle(population, graph, tables.first)
        begin(population, graph, tables, openings, batch, run)
        row = 0
        while row < rows or not (status.step == batch.last_step or is_frozen(population, tables.mutation)):
            if halt[0]:
                return
            goal = row * batch.record_every if row < rows else batch.last_step
            advance(population, graph, tables, min(goal, status.step + STEPS_BETWEEN_LOOKS))
            if row < rows and (status.step == goal or is_frozen(population, tables.mutation)):
                write_counts(population, graph, results.counts[run, row])
                row += 1
        results.steps[run], results.defectors[run] = status.step, status.D
        for node in range(results.defects.shape[1]):
            results.defects[run, node] = population.situation[node] & 1
