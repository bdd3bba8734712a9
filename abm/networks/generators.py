"""Compiled random graphs. Every run gets its own, and networkx takes longer to draw one than a run takes to play."""

import math

import numpy as np
from numba import njit, uint64

from tipwatch.abm.networks.structure import fill_adjacency, find_components
from tipwatch.core.compiling import compiled
from tipwatch.core.streams import next_below, next_uniform, open_stream, scramble

SMALL_WORLD, RANDOM, PREFERENTIAL, STATIC = range(4)
GRAPH_STREAM = 100
EMPTY, REMOVED = -1, -2


@compiled
def draw_graphs(
    kind: int, shape: float, connected: bool, seed: int, runs: np.ndarray, starts: np.ndarray, neighbours: np.ndarray
) -> None:
    """Fill one row of `starts` and `neighbours` a run. `shape` is the kind's own parameter."""
    n = starts.shape[1] - 1
    links = np.empty((neighbours.shape[1] // 2, 2), np.int32)
    # A hash set of the links drawn so far, at most half full even if every link is rewired.
    present = np.empty(1 << math.ceil(math.log2(4 * len(links))), np.int64)
    for row in range(len(runs)):
        stream = open_stream(seed, runs[row], GRAPH_STREAM)
        present[:] = EMPTY
        if kind == SMALL_WORLD:
            stream = _small_world(links, present, n, shape, stream)
        elif kind == RANDOM:
            stream = _random(links, present, n, stream)
        elif kind == PREFERENTIAL:
            stream = _preferential(links, n, int(shape), stream)
        else:
            stream = _static(links, present, n, shape, stream)
        if connected:
            _join_components(links, n, stream)
        fill_adjacency(links, starts[row], neighbours[row])


@njit(inline="always")
def _locate(present: np.ndarray, a: int, b: int) -> tuple[int, np.int64]:
    """The link's key, and the slot that holds it or would."""
    key = (min(a, b) << 32) + max(a, b)
    slot = np.int64(scramble(uint64(key))) & (len(present) - 1)
    while present[slot] != key and present[slot] != EMPTY:
        slot = (slot + 1) & (len(present) - 1)
    return key, slot


@njit
def _try_link(links: np.ndarray, present: np.ndarray, link: int, a: int, b: int) -> bool:
    key, slot = _locate(present, a, b)
    if a == b or present[slot] == key:
        return False
    present[slot] = key
    links[link, 0], links[link, 1] = a, b
    return True


@njit
def _small_world(links: np.ndarray, present: np.ndarray, n: int, rewiring: float, stream: np.uint64) -> np.uint64:
    for link in range(len(links)):
        _try_link(links, present, link, link % n, (link % n + 1 + link // n) % n)
    degree = np.full(n, 2 * len(links) // n)
    for link in range(len(links)):
        stream, chance = next_uniform(stream)
        kept, dropped = int(links[link, 0]), int(links[link, 1])
        while chance < rewiring and degree[kept] < n - 1:
            stream, new = next_below(stream, n)
            if _try_link(links, present, link, kept, new):
                present[_locate(present, kept, dropped)[1]] = REMOVED
                degree[dropped] -= 1
                degree[new] += 1
                break
    return stream


@njit
def _random(links: np.ndarray, present: np.ndarray, n: int, stream: np.uint64) -> np.uint64:
    link = 0
    while link < len(links):
        stream, a = next_below(stream, n)
        stream, b = next_below(stream, n)
        link += _try_link(links, present, link, a, b)
    return stream


@njit
def _preferential(links: np.ndarray, n: int, each: int, stream: np.uint64) -> np.uint64:
    for link in range(each):
        links[link, 0], links[link, 1] = 0, link + 1
    link, last_chosen_by = each, np.zeros(n, np.int32)
    for newcomer in range(each + 1, n):
        earlier = link
        while link < earlier + each:
            # A uniform end of a uniform link is a node drawn in proportion to its degree.
            stream, end = next_below(stream, 2 * earlier)
            target = links[end // 2, end % 2]
            if last_chosen_by[target] != newcomer:
                last_chosen_by[target] = newcomer
                links[link, 0], links[link, 1] = newcomer, target
                link += 1
    return stream


@njit(error_model="numpy")
def _static(links: np.ndarray, present: np.ndarray, n: int, gamma: float, stream: np.uint64) -> np.uint64:
    """Drawing pairs by weight and discarding repeats stalls once the hubs' pairs are taken.

    The same graph results if each pair has a clock that rings at the rate w_a·w_b and the first pairs to ring are
    linked. Time passes in growing spans, and a span costs only about n plus the number of pairs that ring in it.
    """
    weight = np.arange(1.0, n + 1) ** -gamma
    link, span = 0, 2.4 * len(links) / (weight.sum() ** 2 - (weight**2).sum())
    while link < len(links):
        rung = []
        for a in range(n - 1):
            # Rates fall with b, so skip ahead at the last rate seen and then thin to the true one.
            b, bound = a, span * weight[a] * weight[a + 1]
            while True:
                stream, uniform = next_uniform(stream)
                skipped = -math.log1p(-uniform) / bound
                if skipped >= n - 1 - b:
                    break
                b += 1 + int(skipped)
                rate = span * weight[a] * weight[b]
                stream, uniform = next_uniform(stream)
                moment = -math.log1p(uniform * math.expm1(-bound)) / rate
                if moment < 1:
                    rung.append((moment, a, b))
                bound = rate
        rung.sort()
        for _, a, b in rung:
            if link < len(links):
                link += _try_link(links, present, link, a, b)
        span *= 2
    return stream


@njit
def _join_components(links: np.ndarray, n: int, stream: np.uint64) -> None:
    """For each smaller component, move a link that lies on a cycle so that it joins that component to the largest."""
    component, spare = find_components(links, n)
    if len(links) - len(spare) == n - 1:
        return
    size, member = np.zeros(n, np.int64), np.empty(n, np.int64)
    for node in range(n):
        size[component[node]] += 1
        stream, pick = next_below(stream, size[component[node]])
        if pick == 0:
            member[component[node]] = node
    largest = size.argmax()
    mainland, spares = np.flatnonzero(component == largest), len(spare)
    for island in range(n):
        if size[island] and island != largest:
            stream, pick = next_below(stream, spares)
            stream, shore = next_below(stream, len(mainland))
            links[spare[pick], 0], links[spare[pick], 1] = member[island], mainland[shore]
            spares -= 1
            spare[pick] = spare[spares]
