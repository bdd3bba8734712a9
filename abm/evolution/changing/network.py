"""A simple undirected graph in which a link is made or cut in constant time.

Each node's neighbours lie in a block of one pool. A full block moves to the pool's end at twice its size, and when the
pool runs short, Python packs it into a new one. Neither changes the neighbours' order, so neither changes a run.
"""

from typing import NamedTuple, Self

import numpy as np
from numba import int64

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.structs import Indices, Struct, inlined

SPARE = 4
MANY_SLOTS, MOST_SLOTS = 10**7, 2**31 - 1


class Packed(NamedTuple):
    """A ChangingNetwork without its empty slots."""

    degrees: np.ndarray
    others: np.ndarray
    twins: np.ndarray

    @classmethod
    def of(cls, starts: np.ndarray, neighbours: np.ndarray) -> Self:
        """From rows of ascending neighbours, in which a stable sort by neighbour puts each arc in its twin's place."""
        return cls(np.diff(starts), neighbours, np.argsort(neighbours, kind="stable") - starts[neighbours])

    def links(self) -> np.ndarray:
        """Each link once, in ascending order."""
        n = len(self.degrees)
        near = np.repeat(np.arange(n), self.degrees)
        return np.column_stack(np.divmod(np.sort((near * n + self.others)[near < self.others]), n)).astype(np.int32)


class ChangingNetwork(Struct):
    """Node x's neighbours are `others[starts[x]:stops[x]]`, and its block ends at `ends[x]`."""

    starts: Indices
    stops: Indices
    ends: Indices
    others: Indices
    twins: Indices  # the same link's place within the neighbour's block
    used: int  # of the pool's slots
    links: int

    def degree(self, node: int) -> int:
        return int64(self.stops[node]) - int64(self.starts[node])

    def neighbour(self, node: int, place: int) -> int:
        return int64(self.others[self.starts[node] + place])

    def has_room(self) -> bool:
        """Whether every block could move, which is more than any one update needs."""
        return self.used + 4 * self.links + (SPARE + 2) * (len(self.starts) + 1) <= len(self.others)

    def reserve(self, node: int, degree: int) -> None:
        """Make the node's block hold this many neighbours."""
        if self.starts[node] + degree > self.ends[node]:
            _move(self, node, 2 * degree + SPARE - 2)

    def link(self, first: int, second: int) -> None:
        """Join two nodes that are not yet neighbours."""
        first_place, second_place = self.degree(first), self.degree(second)
        _append(self, first, first_place, second, second_place)
        _append(self, second, second_place, first, first_place)
        self.links += 1

    def cut(self, node: int, place: int) -> None:
        """Cut the link at this place among the node's neighbours."""
        slot = self.starts[node] + place
        _remove(self, int64(self.others[slot]), int64(self.twins[slot]))
        _remove(self, node, place)
        self.links -= 1

    def cut_last(self, node: int) -> int:
        """Cut the link to the node's last neighbour, and return that neighbour."""
        slot = self.stops[node] = np.uint32(self.stops[node] - 1)
        other = int64(self.others[slot])
        _remove(self, other, int64(self.twins[slot]))
        self.links -= 1
        return other

    def are_linked(self, first: int, second: int) -> bool:
        if self.degree(second) < self.degree(first):
            first, second = second, first
        found = False
        for place in range(self.degree(first)):
            found |= self.neighbour(first, place) == second
        return found

    def largest_component(self, queue: np.ndarray, seen: np.ndarray) -> int:
        """Its number of nodes. The two arrays are room to work in."""
        n, largest, done, found = len(self.starts), 0, 0, 0
        for node in range(n):
            seen[node] = False
        for root in range(n):
            if not seen[root]:
                before, seen[root], queue[found] = found, True, root
                found += 1
                # Once all are found, their links need no reading.
                while done < found < n:
                    for slot in range(int64(self.starts[queue[done]]), int64(self.stops[queue[done]])):
                        other = queue[found] = self.others[slot]
                        found += not seen[other]
                        seen[other] = True
                    done += 1
                largest = max(largest, found - before)
        return largest


@inlined
def _append(network: ChangingNetwork, node: int, place: int, other: int, twin: int) -> None:
    network.reserve(node, place + 1)
    slot = network.stops[node]
    network.others[slot], network.twins[slot], network.stops[node] = other, twin, slot + 1


@inlined
def _remove(network: ChangingNetwork, node: int, place: int) -> None:
    """The last neighbour takes the place."""
    slot, last = np.uint32(network.starts[node] + place), np.uint32(network.stops[node] - 1)
    moved, twin = network.others[last], network.twins[last]
    if slot != last:
        network.others[slot], network.twins[slot] = moved, twin
        network.twins[network.starts[moved] + twin] = place
    network.stops[node] = last


@inlined
def _move(network: ChangingNetwork, node: int, size: int) -> None:
    old, new, degree = int64(network.starts[node]), network.used, network.degree(node)
    for place in range(degree):
        network.others[new + place], network.twins[new + place] = (
            network.others[old + place],
            network.twins[old + place],
        )
    network.starts[node], network.stops[node], network.ends[node] = new, new + degree, new + size
    network.used += size


def unpack(packed: Packed) -> ChangingNetwork:
    """With room to grow."""
    degrees, arcs = packed.degrees.astype(np.int64), len(packed.others)
    sizes = degrees + degrees // 2 + SPARE
    ends = np.cumsum(sizes)
    slots = 6 * arcs + 4 * (SPARE + 2) * (len(degrees) + 1)
    if slots > MOST_SLOTS:
        raise InputError(f"The network has grown to {arcs // 2:,} links, which is too many; use fewer nodes.")
    if slots > MANY_SLOTS:
        checks.fits_in_memory(f"A changing network of {arcs // 2:,} links", 8 * slots, cure="use fewer nodes")
    bounds = {"starts": ends - sizes, "stops": ends - sizes + degrees, "ends": ends}
    pools = {name: np.zeros(slots, np.uint32) for name in ("others", "twins")}
    bounds = {name: each.astype(np.uint32) for name, each in bounds.items()}
    network = ChangingNetwork(**bounds, **pools, used=ends[-1], links=arcs // 2)
    filled = _filled_slots(network)
    network.others[filled], network.twins[filled] = packed.others, packed.twins
    return network


def pack(network: ChangingNetwork) -> Packed:
    filled = _filled_slots(network)
    return Packed((network.stops - network.starts).astype(np.int64), network.others[filled], network.twins[filled])


def _filled_slots(network: ChangingNetwork) -> np.ndarray:
    degrees = (network.stops - network.starts).astype(np.int64)
    return np.repeat(network.stops - np.cumsum(degrees), degrees) + np.arange(2 * network.links)
