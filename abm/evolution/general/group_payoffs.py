"""The `earn` of a group game's payoff function: compiled if numba can, and otherwise asked in Python and remembered."""

import math
from typing import Any

import numpy as np
from numba import int64, njit, objmode, uint64
from numba.np.unsafe.ndarray import to_fixed_tuple

from tipwatch.abm.evolution.code import mentions_text
from tipwatch.abm.evolution.general.state import State, slots, weight
from tipwatch.core.errors import InputError
from tipwatch.core.streams import INCREMENT, scramble
from tipwatch.core.structs import inlined

REMEMBERED = 2**16


def earning_in_groups(function: Any, names: tuple[str, ...], parameters: int) -> tuple[Any, tuple[Any, ...]]:
    try:
        # numba would find a position unequal to any name, without a word.
        ask = _through_python(function, names) if mentions_text(function) else _compiled(function, parameters)
    except Exception:
        ask = _through_python(function, names)

    @njit(error_model="numpy")
    def earn(state: State, node: int) -> float:
        (start, stop), total = slots(state.earning, node), 0.0
        for slot in range(start, stop + uint64(1)):
            centre, amount = (state.earning.others[slot], weight(state.earning, slot)) if slot < stop else (node, 1.0)
            # A copy, which the function may change.
            for strategy in range(len(state.members)):
                state.members[strategy] = int(state.tally[centre, strategy])
            total += amount * ask(state, int64(state.playing[node]))
        if not math.isfinite(total):
            raise InputError("The payoff function gives nan or infinity for some group; make it finite for all.")
        return total / state.divisor[node] if len(state.divisor) else total

    return earn, (float, State, int)


def _compiled(function: Any, parameters: int) -> Any:
    payoff = njit(function, boundscheck=True, error_model="numpy")
    payoff.compile(f"float64(int64, int64[::1]{', float64' * parameters})")
    padded = parameters + 1  # `numbers` has a spare place, since numba cannot make an empty tuple this way.

    @inlined
    def ask(state: State, strategy: int) -> float:
        return payoff(strategy, state.members, *to_fixed_tuple(state.numbers, padded)[:parameters])

    return ask


def _through_python(function: Any, names: tuple[str, ...]) -> Any:
    class Position(int):
        def __eq__(self, other: object) -> bool:
            return names[self] == other if isinstance(other, str) else int(self) == other

        def __ne__(self, other: object) -> bool:
            return not self == other

        __hash__ = int.__hash__

    class Counts(np.ndarray):
        def __getitem__(self, key: Any) -> Any:
            return np.asarray(self)[names.index(key) if isinstance(key, str) else key]

    def answer(strategy: int, counts: np.ndarray, numbers: np.ndarray) -> float:
        try:
            return float(function(Position(strategy), counts.view(Counts), *numbers[:-1].tolist()))
        except Exception as error:
            question = f"{names[strategy]} in a group of {dict(zip(names, counts.tolist(), strict=True))}"
            raise InputError(f"The payoff function failed for {question}: {error!r}") from error

    @njit
    def call_python(strategy: int, counts: np.ndarray, numbers: np.ndarray) -> float:
        with objmode(payoff="float64"):
            payoff = answer(strategy, counts, numbers)
        return payoff

    @inlined
    def ask(state: State, strategy: int) -> float:
        key = scramble(uint64(strategy) + INCREMENT)
        for count in state.members:
            key = scramble(key + uint64(count))
        for number in state.numbers:
            key = scramble(key + np.float64(number).view(np.uint64))
        place = key % uint64(REMEMBERED)
        if state.questions[place] != int64(key):
            state.answers[place] = call_python(strategy, state.members.copy(), state.numbers.copy())
            state.questions[place] = int64(key)
        return state.answers[place]

    return ask
