"""What the default predictor reads: summaries of the state at the window's end."""

import numpy as np
import xarray as xr

from tipwatch import abm
from tipwatch.core.compiling import compiled
from tipwatch.ml.classify.windows import CC, CD, DD, C, D

# Payoffs are summed over neighbours, so under selection a hub counts for more than its degree.
DEGREE_POWERS = (0.0, 1.0, 2.0, 3.0)
NODES_AT_ONCE = 2_000_000


def count_features(counts: np.ndarray) -> np.ndarray:
    """Features of each (step, feature) window of counts.

    The first is the log odds of the defectors' share of link ends, which is the exact answer without selection. The
    history is there because it hints at what the counts hide: the degrees of the nodes that change sides.
    """
    first, last = counts[:, 0].astype(float), counts[:, -1].astype(float)
    ends = 2.0 * counts[..., DD] + counts[..., CD]
    jumps = np.diff(ends, axis=1)
    switches = np.maximum(np.count_nonzero(jumps, axis=1), 1)
    mean_degree = 2 * last[:, CC:].sum(axis=1) / last[:, :CC].sum(axis=1)
    columns = []
    for state in (last, first):
        defecting, cooperating = 2 * state[:, DD] + state[:, CD], 2 * state[:, CC] + state[:, CD]
        columns += [
            np.log((defecting + 1) / (cooperating + 1)),
            np.log((state[:, D] + 0.5) / (state[:, C] + 0.5)),
            defecting / (defecting + cooperating),
            state[:, D] / (state[:, C] + state[:, D]),
            state[:, CD] / (defecting + 1),
            state[:, CD] / (cooperating + 1),
        ]
    columns += [
        np.log1p(np.abs(jumps).max(axis=1, initial=0) / mean_degree),
        np.log1p(np.abs(jumps).sum(axis=1) / switches / mean_degree),
    ]
    return np.stack(columns, axis=1)


def state_features(runs: xr.Dataset) -> np.ndarray:
    """Features of who defects where at each run's last recorded step."""
    size = int(runs["counts"].isel(run=0, step=0).sum())
    at_once = max(1, NODES_AT_ONCE // size)
    parts = []
    for start in range(0, runs.sizes["run"], at_once):
        states = abm.window_states(runs.isel(run=slice(start, start + at_once)))
        defects = states["defects"].transpose("run", "node").values
        links = states["links"].transpose(..., "link", "end").values
        parts.append(_summarize_states(np.array(defects, bool), np.array(links, np.int32, ndmin=3)))
    return np.concatenate(parts)


@compiled
def _summarize_states(defects: np.ndarray, links: np.ndarray) -> np.ndarray:
    """For each way of weighting nodes: the defectors' share, and how exposed each side is to the other."""
    runs, nodes = defects.shape
    features = np.empty((runs, len(DEGREE_POWERS) + 1, 6))
    for run in range(runs):
        graph, state = links[run % len(links)], defects[run]
        degree, opposed, reach, opposed_reach = np.zeros((4, nodes))
        for link in range(len(graph)):
            degree[graph[link, 0]] += 1
            degree[graph[link, 1]] += 1
        for link in range(len(graph)):
            for end in range(2):
                node, neighbour = graph[link, end], graph[link, 1 - end]
                differs = state[node] != state[neighbour]
                opposed[node] += differs
                reach[node] += degree[neighbour]
                opposed_reach[node] += differs * degree[neighbour]
        for kind in range(len(DEGREE_POWERS) + 1):
            # A node's sway is its own weight or, last, its weight times its neighbours': fitness acts on both ends.
            sway = degree ** DEGREE_POWERS[kind] if kind < len(DEGREE_POWERS) else degree * reach
            held, exposed, outweighed = np.zeros((3, 2))
            for node in range(nodes):
                side = int(state[node])
                held[side] += sway[node]
                exposed[side] += sway[node] * opposed[node] / degree[node]
                outweighed[side] += sway[node] * opposed_reach[node] / reach[node]
            total = held.sum()
            held += 0.5 * total / nodes
            row = features[run, kind]
            row[0], row[1] = np.log(held[1] / held[0]), np.log(total / nodes)
            row[2:4], row[4:6] = exposed / held, outweighed / held
    return features.reshape(runs, -1)
