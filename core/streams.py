"""Random streams for compiled code (SplitMix64). A stream is one uint64, so it lives in a register."""

import numpy as np
from numba import njit, uint64

from tipwatch.core.compiling import compiled

INCREMENT = np.uint64(0x9E3779B97F4A7C15)


@njit(inline="always")
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@njit(inline="always")
def open_stream(seed: int, run: int, purpose: int) -> np.uint64:
    """The stream of one run. `purpose` separates its uses, such as drawing the graph and playing on it."""
    stream = scramble(uint64(seed) + INCREMENT)
    stream = scramble(stream + (uint64(purpose) + uint64(1)) * INCREMENT)
    return scramble(stream + (uint64(run) + uint64(1)) * INCREMENT)


def stream_of(seed: int, run: int, purpose: int) -> np.uint64:
    """`open_stream`, for Python."""
    return np.uint64(_open_stream(seed, run, purpose))


@compiled
def _open_stream(seed: int, run: int, purpose: int) -> np.uint64:
    return open_stream(seed, run, purpose)


@njit(inline="always")
def next_bits(stream: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The advanced stream and 64 random bits."""
    stream = uint64(stream) + INCREMENT
    return stream, scramble(stream)


@njit(inline="always")
def next_uniform(stream: np.uint64) -> tuple[np.uint64, float]:
    """The advanced stream and a number in [0, 1)."""
    stream, bits = next_bits(stream)
    return stream, float(np.int64(bits >> uint64(11))) * 2.0**-53


@njit(inline="always")
def next_below(stream: np.uint64, count: int) -> tuple[np.uint64, int]:
    """The advanced stream and a whole number in [0, count)."""
    stream, uniform = next_uniform(stream)
    return stream, int(uniform * count)


@njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
def geometric(uniform: float, chance: float) -> int:
    """The number of steps up to and including the next one on which something of this chance happens."""
    failures = np.log1p(-uniform) / np.log1p(-min(chance, 1.0))
    return 1 + int(failures) if failures < 2.0**62 else 2**62
