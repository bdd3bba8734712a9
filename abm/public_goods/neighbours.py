"""Counting each agent's neighbours who took the rarer action, without a branch that depends on chance."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types, uint64
from numba.extending import intrinsic

from tipwatch.core.compiling import compiled

# The agents whose actions fit in one word, and the numbers that are copied at once.
BLOCK = 8
# Multiplying eight bytes, each 0 or 1, by this gathers them as the bits of the top byte.
GATHER_BITS = np.uint64(0x0102040810204080)
BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
BIT_COUNTS = BITS.sum(axis=1).astype(np.uint8)
SET_BITS = np.argsort(1 - BITS, axis=1, kind="stable").astype(np.uint32).ravel()


class Scratch(NamedTuple):
    """The graph's neighbours with room for a last block, and the lists that a round fills."""

    neighbours: np.ndarray
    takers: np.ndarray
    reached: np.ndarray


@compiled
def new_scratch(neighbours: np.ndarray, n: int) -> Scratch:
    padded = np.zeros(len(neighbours) + BLOCK, np.uint32)
    for slot in range(len(neighbours)):
        padded[slot] = neighbours[slot]
    return Scratch(padded, np.empty(n + 2 * BLOCK, np.uint32), np.empty_like(padded))


@compiled
def count_neighbours(
    starts: np.ndarray, actions: np.ndarray, action: bool, scratch: Scratch, tally: np.ndarray
) -> None:
    """Put into `tally` how many of each agent's neighbours took `action`. `actions` is padded to whole eights."""
    neighbours, takers, reached = scratch
    eights, flip = actions.view(np.uint64), uint64(0 if action else 255)
    found = listed = uint64(0)
    for eight in range(len(eights)):
        bits = (eights[eight] * GATHER_BITS >> uint64(56)) ^ flip
        _copy_block(takers, found, SET_BITS, bits * uint64(BLOCK), BLOCK * eight)
        found += BIT_COUNTS[bits]
    while found and takers[found - uint64(1)] >= len(tally):
        found -= uint64(1)
    # A loop as long as a degree is mispredicted, so neighbours are listed in whole blocks, and the excess overwritten.
    for index in range(found):
        start, stop = uint64(starts[takers[index]]), uint64(starts[takers[index] + uint64(1)])
        slot, place = start, listed
        while True:
            _copy_block(reached, place, neighbours, slot, 0)
            slot, place = slot + uint64(BLOCK), place + uint64(BLOCK)
            if slot >= stop:
                break
        listed += stop - start
    tally[:] = 0
    for index in range(listed):
        tally[reached[index]] += 1


@intrinsic
def _copy_block(_: Any, target: Any, place: Any, source: Any, slot: Any, offset: Any) -> Any:
    """`target[place : place + BLOCK] = source[slot : slot + BLOCK] + offset` for uint32, in one vector register.

    Written as a loop it moves one number at a time, since the compiler must allow for the arrays to overlap.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        block = ir.VectorType(ir.IntType(32), BLOCK)

        def at(array: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, values[array]).data
            return builder.bitcast(builder.gep(data, [values[array + 1]]), block.as_pointer())

        one = builder.insert_element(block(None), values[4], ir.IntType(32)(0))
        offsets = builder.shuffle_vector(one, one, block(None))
        builder.store(builder.add(builder.load(at(2), align=4), offsets), at(0), align=4)

    return types.void(target, types.uint64, source, types.uint64, types.uint32), generate


@intrinsic
def prefer_wide_vectors(_: Any) -> Any:
    """Let the calling function use all of an AVX-512 register, of which LLVM takes half on Intel's processors.

    On a Xeon, this plays 3,000 agents 1.2 to 1.4 times as fast. llvmlite's own `add` does not know the attribute.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return types.void(), generate
