"""The exact probabilities of one update, found by following every way that the rule's own function can go."""

import numpy as np

from tipwatch.abm.evolution.batches import Bounds
from tipwatch.abm.evolution.general.building import new_state
from tipwatch.abm.evolution.general.engine import restart
from tipwatch.abm.evolution.general.state import State
from tipwatch.abm.evolution.rule import decide
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.starts import FREE
from tipwatch.core.errors import InputError
from tipwatch.core.structs import call, inlined, kernel, perform

MOST_CHOICES, MOST_WAYS = 32, 100_000


def switching_chances(setting: Setting, states: np.ndarray) -> np.ndarray:
    """(state, node, strategy): the chance that one update changes that node to that strategy, from (state, node)."""
    dynamics, strategies = setting.dynamics, len(setting.dynamics.strategies)
    if dynamics.varying or dynamics.changer or dynamics.update == "synchronous" or setting.varies:
        raise InputError(
            "Exact chances need one fixed graph, constant numbers and asynchronous updating; simulate instead."
        )
    states = np.ascontiguousarray(states, np.int16)
    if states.shape[1:] != (setting.n,) or not ((states >= 0) & (states < strategies)).all():
        raise ValueError("Each state needs a strategy's position for each node")
    state = new_state(setting, Bounds(), shortcuts=False)
    state.rng.path, state.rng.options = np.zeros(MOST_CHOICES, int), np.zeros(MOST_CHOICES, int)
    state.rng.tracing = True
    chances = np.zeros((*states.shape, strategies))
    _trace(state, states, chances)
    if state.rng.untraceable:
        raise InputError(
            f"The chances of the rule {dynamics.rule} cannot be worked out; let it make a few draws, with "
            "rng.chance(p), rng.integers, rng.choice or rng.weighted and not rng.random(), or simulate instead."
        )
    if mutation := dynamics.stages[0].mutation:
        chances = (1 - mutation) * chances + mutation / setting.n / strategies
    chances[:, setting.committed != FREE] = 0
    np.put_along_axis(chances, states[..., None], 0, axis=2)
    return chances


@kernel
def _trace(state: State, states: np.ndarray, chances: np.ndarray) -> None:
    rng, n, by_fitness = state.rng, state.n, len(state.tree) > 0
    restart(state)
    for row in range(len(states)):
        for node in range(n):
            if states[row, node] != state.playing[node]:
                perform(state.switch, state, node, states[row, node])
        for node in range(n):
            turn = state.tree[n + node] / state.tree[1] if by_fitness else 1 / n
            for way in range(MOST_WAYS + 1):
                rng.depth, rng.likelihood = 0, turn
                if by_fitness:
                    learner, strategy = call(state.rule, node, state, rng), state.playing[node] + 0
                else:
                    learner, strategy = node, decide(state.rule, node, state, rng)
                chances[row, learner, strategy] += rng.likelihood
                if rng.untraceable or way == MOST_WAYS:
                    rng.untraceable = True
                    return
                if not _take_next_path(state):
                    break


@inlined
def _take_next_path(state: State) -> bool:
    rng = state.rng
    for depth in range(rng.depth - 1, -1, -1):
        rng.path[depth] += 1
        if rng.path[depth] < rng.options[depth]:
            return True
        rng.path[depth] = 0
    return False
