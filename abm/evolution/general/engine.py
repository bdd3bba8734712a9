"""One run from start to end: its stages, its mutations and its records."""

import numpy as np

from tipwatch.abm.evolution.batches import LOOK_EVERY, NEVER, UPDATES_A_CALL, Batch, Openings, Results
from tipwatch.abm.evolution.general.state import State, check_over
from tipwatch.core.streams import geometric, open_stream
from tipwatch.core.structs import inlined, kernel, perform

SELECTION, MUTATION, SPAN, NUMBERS = range(4)


@kernel
def restart(state: State) -> None:
    """Work out all that follows from the strategies and the clock."""
    for strategy in range(len(state.census)):
        state.census[strategy] = 0
    for node in range(state.n):
        state.census[state.playing[node]] += 1
    check_over(state, state.playing[0])
    if state.counts_links:
        state.links[0] = state.links[1] = state.links[2] = 0
        for node in range(state.n):
            for slot in range(state.starts[node], state.stops[node]):
                if len(state.reverse.others) or node < state.others[slot]:
                    state.links[state.playing[node] + state.playing[state.others[slot]]] += 1
    state.stage = 0
    _enter_stage(state)


@inlined
def _enter_stage(state: State) -> None:
    while state.step >= state.stage_ends[state.stage]:
        state.stage += 1
    stages, stage = state.stages, state.stage
    state.selection, state.mutation, state.span = stages[stage, SELECTION], stages[stage, MUTATION], stages[stage, SPAN]
    for index in range(stages.shape[1] - NUMBERS):
        state.numbers[index] = stages[stage, NUMBERS + index]
    state.next_mutation = 0  # Waits are memoryless, so the pending one is simply drawn again.
    perform(state.refresh, state)


@kernel
def advance(state: State, until: int) -> None:
    """Play until that step, or until the run is over, unless its clock then runs on."""
    while state.step < until and (state.keeps_time or not state.over):
        stop = min(until, state.stage_ends[state.stage])
        if state.over:
            state.step = stop
        elif state.mutation == 0 or state.synchronous:
            perform(state.play, state, stop)
        else:
            if state.next_mutation == 0:
                state.next_mutation = state.step + geometric(state.rng.random(), state.mutation)
            if state.step < state.next_mutation - 1:
                perform(state.play, state, min(stop, state.next_mutation - 1))
            else:
                # In place of the update, a random node takes a random strategy.
                node, new = int(state.rng.random() * state.n), int(state.rng.random() * len(state.census))
                if new != state.playing[node] and not state.committed[node]:
                    perform(state.switch, state, node, new)
                state.step, state.next_mutation = state.step + 1, 0
        if state.step >= state.stage_ends[state.stage]:
            _enter_stage(state)


@kernel
def record(state: State, every: int, counts: np.ndarray) -> None:
    """For each row of `counts`, play `every` updates and write how many play each strategy."""
    for row in range(len(counts)):
        advance(state, state.step + every)
        for strategy in range(len(state.census)):
            counts[row, strategy] = state.census[strategy]


@kernel
def assign(state: State, node: int, strategy: int) -> None:
    perform(state.switch, state, node, strategy)


@kernel
def write_payoffs(state: State, first: int, payoffs: np.ndarray) -> None:
    for index in range(len(payoffs)):
        payoffs[index] = state.payoff[first + index]


@kernel
def begin(state: State, openings: Openings, batch: Batch, run: int) -> None:
    """Start a run of the batch."""
    opening, n = batch.opening[run], state.n
    state.rng.stream, state.step = open_stream(batch.seed, batch.number[run], batch.purpose), openings.steps[opening]
    for node in range(n):
        state.playing[node] = 0
    for index in range(openings.bounds[opening], openings.bounds[opening + 1]):
        state.playing[openings.nodes[index]] = openings.strategies[index]
    # Floyd's sampling gives a uniform set in one draw a member.
    for last in range(n - openings.drawn, n):
        node = int(state.rng.random() * (last + 1))
        state.playing[last if state.playing[node] else node] = 1
    restart(state)


@kernel
def play_batch(state: State, openings: Openings, batch: Batch, results: Results, halt: np.ndarray) -> None:
    """Play every run of the batch to its end, recording the FEATURES of its first steps."""
    n, rows = state.n, results.counts.shape[1]
    for run in range(len(batch.number)):
        state.counts_links = rows > 0
        begin(state, openings, batch, run)
        row, first, last = 0, state.step, state.step + batch.length[run]
        looks, floored, next_look = 0, 0, state.step if batch.watches_floor else NEVER
        while row < rows or not (state.step == last or state.over):
            if halt[0]:
                return
            if state.step == next_look:
                looks, next_look = looks + 1, next_look + LOOK_EVERY * n
                for node in range(n):
                    floored += state.fitness[node] == 0
            goal = row * batch.record_every if row < rows else last
            if state.low_by_generation >= 0:
                if (state.step - first) % n == 0 and state.census[state.focal] <= state.low_by_generation:
                    break
                goal = min(goal, state.step + n - (state.step - first) % n)
            advance(state, min(goal, next_look, state.step + UPDATES_A_CALL))
            if row < rows and (state.step == goal or state.over):
                for feature in range(5):
                    results.counts[run, row, feature] = (
                        state.census[feature] if feature < 2 else state.links[feature - 2]
                    )
                row += 1
                state.counts_links = row < rows
        results.steps[run], results.count[run] = state.step, state.census[state.focal]
        results.ended[run] = state.census[state.playing[0]] == state.everyone
        results.floored[run] = floored / n / max(looks, 1)
        for node in range(results.states.shape[1]):
            results.states[run, node] = state.playing[node]
