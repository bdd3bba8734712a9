"""Compiled random graphs. Every run gets its own, and networkx takes longer to draw one than a run takes to play."""

import math
from collections.abc import Callable

import numpy as np
from numba import int64, njit, uint64

from tipwatch.abm.networks.structure import Adjacency, fill_adjacency, label_components
from tipwatch.core.compiling import compiled
from tipwatch.core.streams import next_below, next_uniform, open_stream, scramble

GRAPH_STREAM = 100
EMPTY, REMOVED = -1, -2


def draw_graphs(
    kind: Callable[..., None], shape: float, connected: bool, seed: int, runs: np.ndarray, graphs: Adjacency
) -> None:
    """Fill one row of `graphs` a run. `shape` is the kind's own parameter.

    Each kind is a function of its own, and Python makes the arrays, so that a first call compiles little.
    """
    n, count = graphs.starts.shape[1] - 1, graphs.neighbours.shape[1] // 2
    links, streams = np.empty((len(runs), count, 2), np.int32), np.empty(len(runs), np.uint64)
    # A hash set of the links drawn so far, at most half full even if every link is rewired.
    present = np.empty(1 << math.ceil(math.log2(4 * count)), np.int64)
    _open_streams(seed, runs, streams)
    kind(links, streams, shape, present, np.empty(n, np.int64))
    _finish(
        links, streams, connected, *graphs, np.empty((5, max(n + 1, count)), np.int64), np.empty(2 * count, np.int32)
    )


@compiled
def _open_streams(seed: int, runs: np.ndarray, streams: np.ndarray) -> None:
    for row in range(len(runs)):
        streams[row] = open_stream(seed, runs[row], GRAPH_STREAM)


@compiled
def _finish(
    links: np.ndarray,
    streams: np.ndarray,
    connected: bool,
    starts: np.ndarray,
    neighbours: np.ndarray,
    room: np.ndarray,
    unsorted: np.ndarray,
) -> None:
    for row in range(len(links)):
        if connected:
            _join_components(links[row], starts.shape[1] - 1, streams[row], room)
        fill_adjacency(links[row], starts[row], neighbours[row], room[0], unsorted)


@njit(inline="always")
def _fill(values: np.ndarray, value: int) -> None:
    for index in range(len(values)):
        values[index] = value


@njit(inline="always")
def _locate(present: np.ndarray, a: int, b: int) -> tuple[int, np.int64]:
    """The link's key, and the slot that holds it or would."""
    key = (min(a, b) << 32) + max(a, b)
    slot = np.int64(scramble(uint64(key))) & (len(present) - 1)
    while present[slot] != key and present[slot] != EMPTY:
        slot = (slot + 1) & (len(present) - 1)
    return key, slot


@njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _try_link(links: np.ndarray, present: np.ndarray, link: int, a: int, b: int) -> bool:
    key, slot = _locate(present, a, b)
    if a == b or present[slot] == key:
        return False
    present[slot] = key
    links[link, 0], links[link, 1] = a, b
    return True


@compiled
def small_world(
    stack: np.ndarray, streams: np.ndarray, rewiring: float, present: np.ndarray, degree: np.ndarray
) -> None:
    for row in range(len(stack)):
        links, stream, n = stack[row], streams[row], len(degree)
        _fill(present, EMPTY)
        for link in range(len(links)):
            _try_link(links, present, link, link % n, (link % n + 1 + link // n) % n)
        _fill(degree, 2 * len(links) // n)
        for link in range(len(links)):
            stream, chance = next_uniform(stream)
            kept, dropped = int64(links[link, 0]), int64(links[link, 1])
            while chance < rewiring and degree[kept] < n - 1:
                stream, new = next_below(stream, n)
                if _try_link(links, present, link, kept, new):
                    present[_locate(present, kept, dropped)[1]] = REMOVED
                    degree[dropped] -= 1
                    degree[new] += 1
                    break
        streams[row] = stream


@compiled
def random(stack: np.ndarray, streams: np.ndarray, _: float, present: np.ndarray, nodes: np.ndarray) -> None:
    for row in range(len(stack)):
        links, stream, n = stack[row], streams[row], len(nodes)
        _fill(present, EMPTY)
        link = int64(0)
        while link < len(links):
            stream, a = next_below(stream, n)
            stream, b = next_below(stream, n)
            link += _try_link(links, present, link, a, b)
        streams[row] = stream


@compiled
def preferential(
    stack: np.ndarray, streams: np.ndarray, brought: float, _: np.ndarray, last_chosen_by: np.ndarray
) -> None:
    for row in range(len(stack)):
        links, stream, n, each = stack[row], streams[row], len(last_chosen_by), int(brought)
        _fill(last_chosen_by, 0)
        for link in range(each):
            links[link, 0], links[link, 1] = 0, link + 1
        link = each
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
        streams[row] = stream


@compiled(error_model="numpy")
def static(stack: np.ndarray, streams: np.ndarray, gamma: float, present: np.ndarray, nodes: np.ndarray) -> None:
    """Drawing pairs by weight and discarding repeats stalls once the hubs' pairs are taken.

    The same graph results if each pair has a clock that rings at the rate w_a·w_b and the first pairs to ring are
    linked. Time passes in growing spans, and a span costs only about n plus the number of pairs that ring in it.
    """
    for row in range(len(stack)):
        links, stream, n = stack[row], streams[row], len(nodes)
        _fill(present, EMPTY)
        weight = np.arange(1.0, n + 1) ** -gamma
        link, span = int64(0), 2.4 * len(links) / (weight.sum() ** 2 - (weight**2).sum())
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
        streams[row] = stream


@njit(inline="always")
def _join_components(links: np.ndarray, n: int, stream: np.uint64, room: np.ndarray) -> None:
    """For each smaller component, move a link that lies on a cycle so that it joins that component to the largest."""
    component, spare, size, member, mainland = room[0], room[1], room[2], room[3], room[4]
    spares = label_components(links, n, component, spare)
    if len(links) - spares == n - 1:
        return
    _fill(size, 0)
    for node in range(n):
        size[component[node]] += 1
        stream, pick = next_below(stream, size[component[node]])
        if pick == 0:
            member[component[node]] = node
    largest = shores = 0
    for node in range(n):
        largest = node if size[node] > size[largest] else largest
    for node in range(n):
        mainland[shores] = node
        shores += component[node] == largest
    for island in range(n):
        if size[island] and island != largest:
            stream, pick = next_below(stream, spares)
            stream, shore = next_below(stream, shores)
            links[spare[pick], 0], links[spare[pick], 1] = member[island], mainland[shore]
            spares -= 1
            spare[pick] = spare[spares]
