"""Two-variable cubic flows and maps whose coefficients drift: where they lose stability, and noisy runs of them."""

from typing import NamedTuple

import numpy as np
from numba import njit

from tipwatch.core.compiling import compiled

KINDS = ("fold", "hopf", "transcritical", "period_doubling")
FOLD, HOPF, TRANSCRITICAL, PERIOD_DOUBLING = range(len(KINDS))
NO_TRANSITION, UNNAMED_KIND, LOST = -1, -2, -3

# The columns of a table of coefficients, which has a row for each variable.
ONE, X, Y, XX, XY, YY, XXX, XXY, XYY, YYY = range(10)

Pair = tuple[float, float]


class System(NamedTuple):
    """At position u the coefficients are `start + u * drift`. At 0, the origin is a stable equilibrium."""

    start: np.ndarray
    drift: np.ndarray
    is_map: bool


class Forcing(NamedTuple):
    """Noise: a matrix that mixes two sources, their correlation from one sample to the next, and its growth with x."""

    mixing: np.ndarray
    colour: float
    gain: float


@compiled
def boundary(system: System) -> tuple[float, int]:
    """The first position up to 1 at which the equilibrium loses stability, and how: one of KINDS, by index.

    The kind is NO_TRANSITION if it stays stable, and LOST if it runs away or was never stable.
    """
    position, step, x, y = 0.0, 0.02, 0.0, 0.0
    while step > 1e-7 and position < 1:
        table = system.start + (position + step) * system.drift
        next_x, next_y = _equilibrium(table, system.is_map, x, y)
        if np.hypot(next_x - x, next_y - y) < 0.1 and _rates(table, system.is_map, next_x, next_y)[0] > 0:
            position, x, y = position + step, next_x, next_y
        else:
            step /= 2
    if position == 0 or np.hypot(x, y) > 3:
        return position, LOST
    if position >= 1:
        return 1.0, NO_TRANSITION
    table = system.start + position * system.drift
    if _rates(table, system.is_map, x, y)[0] > 0.02:
        return position, LOST
    leading = _eigenvalues(table, system.is_map, x, y)[0]
    if leading.imag != 0:
        return position, HOPF
    if system.is_map and leading.real < 0:
        return position, PERIOD_DOUBLING
    # Past a fold there is no equilibrium nearby; past a transcritical point there still is.
    next_x, next_y = _equilibrium(table + 1e-3 * system.drift, system.is_map, x, y)
    return position, TRANSCRITICAL if np.hypot(next_x - x, next_y - y) < 0.05 else FOLD


@compiled
def branch(system: System, positions: np.ndarray) -> np.ndarray:
    """At positions that rise closely from 0: the equilibrium's x and y, its recovery rate and its fastest rate."""
    rows = np.empty((len(positions), 4))
    x = y = 0.0
    for index, position in enumerate(positions):
        table = system.start + position * system.drift
        x, y = _equilibrium(table, system.is_map, x, y)
        rows[index, 0], rows[index, 1] = x, y
        rows[index, 2], rows[index, 3] = _rates(table, system.is_map, x, y)
    return rows


@compiled(fastmath={"contract"})
def run(
    system: System, positions: np.ndarray, state: Pair, dt: float, forcing: Forcing, shocks: np.ndarray
) -> np.ndarray:
    """The states (sample, variable) from `state` on, driven by `shocks` (sample, substep, source) of variance 1.

    A flow takes a Runge-Kutta step of `dt` before each shock. A map is applied once instead.
    """
    states = np.empty((len(positions), 2))
    table = np.empty_like(system.start)
    memory = forcing.colour ** (1 / shocks.shape[1])
    fresh = np.sqrt(1 - memory**2)
    (x, y), first, second = state, 0.0, 0.0
    for sample, position in enumerate(positions):
        for row in range(2):
            for term in range(10):
                table[row, term] = system.start[row, term] + position * system.drift[row, term]
        size = np.exp(forcing.gain * np.tanh(x)) if forcing.gain else 1.0
        for substep in range(shocks.shape[1]):
            x, y = _field(table, x, y) if system.is_map else _runge_kutta(table, x, y, dt)
            first = memory * first + fresh * shocks[sample, substep, 0]
            second = memory * second + fresh * shocks[sample, substep, 1]
            x += size * (forcing.mixing[0, 0] * first + forcing.mixing[0, 1] * second)
            y += size * (forcing.mixing[1, 0] * first + forcing.mixing[1, 1] * second)
        states[sample, 0], states[sample, 1] = x, y
    return states


@njit(inline="always")
def _cubic(c: np.ndarray, row: int, x: float, y: float) -> float:
    in_x = c[row, ONE] + x * (c[row, X] + x * (c[row, XX] + x * c[row, XXX]))
    in_y = y * (c[row, Y] + y * (c[row, YY] + y * c[row, YYY]))
    return in_x + in_y + x * y * (c[row, XY] + x * c[row, XXY] + y * c[row, XYY])


@njit(inline="always")
def _field(table: np.ndarray, x: float, y: float) -> Pair:
    return _cubic(table, 0, x, y), _cubic(table, 1, x, y)


@njit(inline="always")
def _runge_kutta(table: np.ndarray, x: float, y: float, dt: float) -> Pair:
    slope_x = slope_y = sum_x = sum_y = 0.0
    for ahead, weight in ((0.0, 1.0), (0.5, 2.0), (0.5, 2.0), (1.0, 1.0)):
        slope_x, slope_y = _field(table, x + ahead * dt * slope_x, y + ahead * dt * slope_y)
        sum_x, sum_y = sum_x + weight * slope_x, sum_y + weight * slope_y
    return x + dt * sum_x / 6, y + dt * sum_y / 6


@compiled
def _gradient(c: np.ndarray, x: float, y: float) -> Pair:
    by_x = c[X] + 2 * c[XX] * x + c[XY] * y + 3 * c[XXX] * x * x + 2 * c[XXY] * x * y + c[XYY] * y * y
    by_y = c[Y] + c[XY] * x + 2 * c[YY] * y + c[XXY] * x * x + 2 * c[XYY] * x * y + 3 * c[YYY] * y * y
    return by_x, by_y


@compiled
def _eigenvalues(table: np.ndarray, is_map: bool, x: float, y: float) -> tuple[complex, complex]:
    """The Jacobian's eigenvalues, the less stable first."""
    (a, b), (c, d) = _gradient(table[0], x, y), _gradient(table[1], x, y)
    root = np.sqrt(complex((a - d) ** 2 / 4 + b * c))
    if is_map and a + d < 0:
        root = -root
    return (a + d) / 2 + root, (a + d) / 2 - root


@compiled
def _rates(table: np.ndarray, is_map: bool, x: float, y: float) -> Pair:
    """The rate of recovery, negative if unstable, and the fastest rate, which limits a flow's step."""
    leading, other = _eigenvalues(table, is_map, x, y)
    return (1 - abs(leading), 1.0) if is_map else (-leading.real, max(abs(leading), abs(other)))


@compiled(error_model="numpy")
def _equilibrium(table: np.ndarray, is_map: bool, x: float, y: float) -> Pair:
    """The equilibrium that Newton's method finds from (x, y), or NaN."""
    for _ in range(25):
        f, g = _field(table, x, y)
        (a, b), (c, d) = _gradient(table[0], x, y), _gradient(table[1], x, y)
        if is_map:
            f, g, a, d = f - x, g - y, a - 1, d - 1
        if abs(f) + abs(g) < 1e-13:
            return x, y
        x, y = x - (d * f - b * g) / (a * d - b * c), y - (a * g - c * f) / (a * d - b * c)
    return np.nan, np.nan
