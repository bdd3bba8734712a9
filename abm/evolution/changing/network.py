"""A simple undirected graph in which a link is made, or a node replaced, without a search.

Each node's neighbours lie in a block of one pool. An entry names the life of the neighbour that it was made in, so a
node that leaves need not be struck from other blocks: its entries go stale, and are swept out before a block is read.
A full block moves to the pool's end, and when the pool runs short, Python packs it into a new one. None of this changes
the neighbours' order, so none of it changes a run.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.structs import Indices, Struct, kernel

SPARE = 8
MANY_SLOTS, MOST_SLOTS = 10**7, 2**31 - 1


class Packed(NamedTuple):
    """A ChangingNetwork without its empty slots."""

    degrees: np.ndarray
    others: np.ndarray

    def links(self) -> np.ndarray:
        """Each link once."""
        near = np.repeat(np.arange(len(self.degrees)), self.degrees)
        return np.column_stack([near, self.others])[near < self.others]


class ChangingNetwork(Struct):
    """Once swept, node x's neighbours are `others[starts[x]:stops[x]]`. Its block ends at `ends[x]`."""

    starts: Indices
    stops: Indices
    ends: Indices
    degrees: Indices
    lives: Indices  # how often each node has been replaced
    others: Indices
    stamps: Indices  # beside `others`, that neighbour's life
    used: int  # of the pool's slots
    links: int

    def degree(self, node: int) -> int:
        return int64(self.degrees[uint64(node)])

    def sweep(self, node: int) -> tuple[int, int]:
        """Drop the block's stale entries, and return its first slot and the one after its last."""
        start, stop = uint64(self.starts[uint64(node)]), uint64(self.stops[uint64(node)])
        kept = start
        if stop - start > self.degrees[uint64(node)]:
            for slot in range(start, stop):
                other, stamp = self.others[slot], self.stamps[slot]
                self.others[kept], self.stamps[kept] = other, stamp
                kept += uint64(stamp == self.lives[other])
            stop = self.stops[uint64(node)] = kept
        return start, stop

    def has_room(self) -> bool:
        """Whether every block could move, which is more than any one update needs."""
        return self.used + 6 * self.links + (SPARE + 3) * len(self.starts) <= len(self.others)

    def link(self, first: int, second: int) -> None:
        """Join two nodes that are not yet neighbours."""
        self.append(first, second)
        self.append(second, first)
        self.links += 1

    def append(self, node: int, other: int) -> None:
        node = uint64(node)
        if self.stops[node] == self.ends[node]:
            reserve(self, int64(node), self.degree(node))
        slot = self.stops[node]
        self.others[slot], self.stamps[slot], self.stops[node] = other, self.lives[uint64(other)], slot + 1
        self.degrees[node] += 1

    def cut(self, first: int, second: int) -> None:
        """Cut the link between two nodes."""
        for node, other in ((first, second), (second, first)):
            slot, last = self.find(node, other), self.stops[node] - 1
            self.others[slot], self.stamps[slot], self.stops[node] = self.others[last], self.stamps[last], last
            self.degrees[node] -= 1
        self.links -= 1

    def find(self, node: int, other: int) -> int:
        """The slot that holds this neighbour, or −1."""
        found = -1
        for slot in range(*self.sweep(node)):
            found = int64(slot) if self.others[slot] == other else found
        return found

    def replace(self, node: int) -> None:
        """Start a new life, without links. The caller lowers the old neighbours' degrees."""
        node = uint64(node)
        self.links -= self.degrees[node]
        self.lives[node] += 1
        self.stops[node], self.degrees[node] = self.starts[node], 0


@kernel
def reserve(network: ChangingNetwork, node: int, degree: int) -> None:
    """Make the node's block hold this many neighbours, and so many more that it is seldom swept."""
    start, stop = network.sweep(node)
    if 2 * (int64(network.ends[node]) - int64(start)) <= 3 * degree:
        new = network.used
        network.starts[node] = new
        for slot in range(start, stop):
            network.others[new], network.stamps[new] = network.others[slot], network.stamps[slot]
            new += 1
        network.used += 3 * degree + SPARE
        network.stops[node], network.ends[node] = new, network.used


@kernel
def largest_component(network: ChangingNetwork, queue: np.ndarray, seen: np.ndarray) -> int:
    """Its number of nodes. The two arrays are room to work in."""
    n, largest, done, found = len(network.starts), 0, 0, 0
    for node in range(n):
        seen[node] = False
    for root in range(n):
        if not seen[root]:
            before, seen[root], queue[found] = found, True, root
            found += 1
            # Once all are found, their links need no reading.
            while done < found and found < n:
                for slot in range(*network.sweep(queue[uint64(done)])):
                    other = queue[uint64(found)] = network.others[slot]
                    found += not seen[other]
                    seen[other] = True
                done += 1
            largest = max(largest, found - before)
    return largest


def unpack(packed: Packed) -> ChangingNetwork:
    """With room to grow."""
    degrees, arcs = packed.degrees.astype(np.int64), len(packed.others)
    sizes = 2 * degrees + SPARE
    ends, slots = np.cumsum(sizes), 8 * arcs + 4 * (SPARE + 3) * len(degrees)
    if slots > MOST_SLOTS:
        raise InputError(f"The network has grown to {arcs // 2:,} links, which is too many; use fewer nodes.")
    if slots > MANY_SLOTS:
        checks.fits_in_memory(f"A changing network of {arcs // 2:,} links", 8 * slots, cure="use fewer nodes")
    by_node = {"starts": ends - sizes, "stops": ends - sizes + degrees, "ends": ends, "degrees": degrees}
    arrays = {name: each.astype(np.uint32) for name, each in by_node.items()}
    for name, size in {"lives": len(degrees), "others": slots, "stamps": slots}.items():
        arrays[name] = np.zeros(size, np.uint32)
    network = ChangingNetwork(**arrays, used=ends[-1], links=arcs // 2)
    network.others[_filled_slots(network)] = packed.others
    return network


def pack(network: ChangingNetwork) -> Packed:
    """It only reads the network, so that threads may copy one at once."""
    slots = _filled_slots(network)
    others = network.others[slots]
    return Packed(network.degrees.astype(np.int64), others[network.stamps[slots] == network.lives[others]])


def _filled_slots(network: ChangingNetwork) -> np.ndarray:
    ends = np.cumsum(lengths := (network.stops - network.starts).astype(np.int64))
    return np.repeat(network.stops - ends, lengths) + np.arange(ends[-1])
