"""The Kalman filter of a fluctuation that decays, and perhaps turns, in continuous time, and is measured with error.

The state is a point of the plane. In a step it keeps the share `memory` of its distance from the level, turns through
an angle and takes a shock; its first coordinate is observed. Without turning this is an Ornstein-Uhlenbeck process.
Several sets of parameters run side by side, which gives their derivatives for little more than the cost of one.
"""

import numpy as np

from tipwatch.core.compiling import compiled

# Keeps two values at the same time from being impossible.
LEAST_ERROR = 1e-6


@compiled(error_model="numpy", fastmath={"contract", "arcp"})
def innovations(
    values: np.ndarray, steps: np.ndarray, blocks: np.ndarray, model: np.ndarray, whole_steps: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each value's miss of its forecast, and the variance expected of it, both as (point, set of parameters).

    `model` is (memory | angle | shock variance | error variance, block, set), each for one step. `steps[i]` lead up to
    point i, which lies in `blocks[i]`. A negative memory, which alternates, needs `whole_steps`.
    """
    n, sets = len(values), model.shape[2]
    misses, spreads, work = np.empty((n, sets)), np.empty((n, sets)), np.zeros((9, sets))
    seen, hidden, seen_doubt, cross_doubt, hidden_doubt = work[0], work[1], work[2], work[3], work[4]
    cosine, sine, shock, error = work[5], work[6], work[7], work[8]
    for i in range(n):
        block, step = blocks[i], steps[i]
        if i == 0 or block != blocks[i - 1] or step != steps[i - 1]:
            for k in range(sets):
                memory, angle, gathered = model[0, block, k], model[1, block, k] * step, 1.0
                kept = memory
                if step != 1:
                    kept = abs(memory) ** step
                    gathered = (1 - kept * kept) / (1 - memory * memory) if abs(abs(memory) - 1) > 1e-9 else step
                    if whole_steps and memory < 0 and step % 2 == 1:
                        kept = -kept
                cosine[k], sine[k] = (kept * np.cos(angle), kept * np.sin(angle)) if angle else (kept, 0.0)
                shock[k], error[k] = model[2, block, k] * gathered, model[3, block, k] + LEAST_ERROR
                if i == 0:
                    seen_doubt[k] = hidden_doubt[k] = shock[k] / np.hypot(1 - memory * memory, 4 / n)
        for k in range(sets):
            c, s = cosine[k], sine[k]
            first, second = c * seen[k] + s * hidden[k], c * hidden[k] - s * seen[k]
            mixed = 2 * c * s * cross_doubt[k]
            first_doubt = c * c * seen_doubt[k] + mixed + s * s * hidden_doubt[k] + shock[k]
            second_doubt = s * s * seen_doubt[k] - mixed + c * c * hidden_doubt[k] + shock[k]
            both_doubt = (c * c - s * s) * cross_doubt[k] + c * s * (hidden_doubt[k] - seen_doubt[k])
            miss, spread = values[i] - first, first_doubt + error[k]
            weight = 1 / spread
            seen[k], hidden[k] = first + first_doubt * weight * miss, second + both_doubt * weight * miss
            seen_doubt[k], cross_doubt[k] = first_doubt * error[k] * weight, both_doubt * error[k] * weight
            hidden_doubt[k] = second_doubt - both_doubt * both_doubt * weight
            misses[i, k], spreads[i, k] = miss, spread
    return misses, spreads
