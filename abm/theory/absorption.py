"""Solving a Markov chain whose states are bit patterns, and whose every move flips one bit.

Factorising its matrix fills it in. Gauss-Seidel passes only add positive terms, which keeps tiny chances accurate, but
they need ever more passes as the graph grows. So BiCGSTAB speeds them up, in units of the answer so far.
"""

import numpy as np
from scipy.sparse import linalg

from tipwatch.core.compiling import compiled
from tipwatch.core.errors import InputError

ROUNDS, ITERATIONS_A_ROUND = 25, 60
UNSETTLED = "The two strategies coexist too long for the exact chain to settle; lower selection."


def gathered(moves: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Solve x = gains + moves·x: what a run from each state gathers, if each visit earns its `gains` (state, 2).

    `moves` (state, bit) holds the chances of the next move, which are all 0 where a run ends.
    """
    answers, nothing = np.zeros_like(gains), np.zeros_like(gains)
    known = -1
    while known < (known := int(np.count_nonzero(answers))):
        _relax(moves, gains, answers)
    for _ in range(ROUNDS):
        units = answers.copy()
        _relax(moves, gains, answers)
        per_unit = np.divide(1, units, out=np.zeros_like(units), where=units > 1e-290)
        lacking = ((answers - units) * per_unit).ravel()
        if np.abs(lacking).max() < 5e-15:
            return answers

        def left_side(relative: np.ndarray, units: np.ndarray = units, per_unit: np.ndarray = per_unit) -> np.ndarray:
            passed = relative.reshape(-1, 2) * units
            _relax(moves, nothing, passed)
            return relative - (passed * per_unit).ravel()

        system, scale = linalg.LinearOperator((gains.size,) * 2, left_side, dtype=float), np.abs(lacking).max()
        step = (
            scale
            * linalg.bicgstab(system, lacking / scale, rtol=max(1e-8, 1e-16 / scale), maxiter=ITERATIONS_A_ROUND)[0]
        )
        if np.isfinite(step).all():
            answers = units * np.maximum(1 + step.reshape(-1, 2), 0.1)
            _relax(moves, gains, answers)
    raise InputError(UNSETTLED)


@compiled
def _relax(moves: np.ndarray, gains: np.ndarray, answers: np.ndarray) -> None:
    states, bits = moves.shape
    for visit in range(1 - states, states):
        state = np.uint64(abs(visit))  # down through the states and up again
        first, second = gains[state, 0], gains[state, 1]
        for bit in range(bits):
            after = state ^ np.uint64(1 << bit)
            first += moves[state, bit] * answers[after, 0]
            second += moves[state, bit] * answers[after, 1]
        answers[state, 0], answers[state, 1] = first, second
