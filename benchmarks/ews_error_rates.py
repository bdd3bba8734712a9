"""False alarms and power of the early warning tests.

python benchmarks/ews_error_rates.py [steady] [awkward] [power] [joint] [alarms] [shifts]
"""

import sys
from collections.abc import Callable
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
from scipy.signal import lfilter
from timing import print_table

from tipwatch import ews

LENGTH = 500
SURROGATES = 99
BURN_IN = 300


def autoregression(rng: np.random.Generator, memory: float = 0.5, length: int = LENGTH) -> np.ndarray:
    return lfilter([1], [1, -memory], rng.standard_normal(length + BURN_IN))[BURN_IN:]


def growing_gaps(rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(LENGTH) < np.linspace(0, 0.6, LENGTH), np.nan, autoregression(rng))


def long_gap(rng: np.random.Generator) -> np.ndarray:
    return np.where(np.abs(np.arange(LENGTH) - 430) < 40, np.nan, autoregression(rng))


def thinning_times(rng: np.random.Generator) -> pd.Series:
    fine = autoregression(rng, 0.95, 25 * LENGTH)
    times = np.cumsum(np.ceil(rng.uniform(0.3, 1.7, LENGTH) * np.linspace(5, 25, LENGTH))).astype(int)
    return pd.Series(fine[times], times)


def more_replicates(rng: np.random.Generator) -> pd.Series:
    times = np.repeat(np.arange(LENGTH), 1 + rng.poisson(np.linspace(2, 0, LENGTH)))
    return pd.Series(autoregression(rng)[times] + 0.7 * rng.standard_normal(len(times)), times)


def sticky_counts(rng: np.random.Generator) -> np.ndarray:
    """A count that moves by one in a tenth of the steps, and is drawn back toward 50."""
    counts = np.full(LENGTH + BURN_IN, 50)
    for step, (moves, draw) in enumerate(rng.random((len(counts) - 1, 2))):
        counts[step + 1] = counts[step] + (moves < 0.1) * (1 if draw < 0.5 + 0.1 * (50 - counts[step]) else -1)
    return counts[BURN_IN:]


def forced_shift(rng: np.random.Generator) -> np.ndarray:
    """A drop over some 30 points that nothing foretells."""
    return autoregression(rng) - 8 * np.tanh((np.arange(LENGTH) - rng.uniform(300, 450)) / 8)


def fold(rng: np.random.Generator, length: int = LENGTH, after: int = 0) -> np.ndarray:
    """May's harvested population, with the harvest rising from 0.15 to the fold at 0.26."""
    size, sizes = 0.82, np.empty(length + after)
    for step, shocks in enumerate(rng.standard_normal((len(sizes), 5))):
        harvest = 0.15 + 0.11 * step / length
        for shock in shocks:
            size += 0.2 * (size * (1 - size) - harvest * size**2 / (0.01 + size**2)) + 0.01 * 0.2**0.5 * shock
        sizes[step] = size = max(size, 0.0)
    return sizes


def hopf(rng: np.random.Generator, after: int = 0) -> np.ndarray:
    """The normal form, with a period of 8 to 30 points. Its growth rate rises from -0.3 to zero at point 500."""
    state, turn, states = 0j, np.exp(2j * np.pi / rng.uniform(8, 30)), np.empty(LENGTH + after)
    for step, shock in enumerate(0.01 * rng.standard_normal((len(states), 2)) @ [1, 1j]):
        state = state * turn * np.exp(0.3 * (step / LENGTH - 1) - abs(state) ** 2) + shock
        states[step] = state.real
    return states


def forced_cycle(rng: np.random.Generator) -> np.ndarray:
    """A cycle that sets in over some 20 points, and that nothing foretells."""
    since = np.arange(LENGTH) - rng.uniform(250, 400)
    return autoregression(rng) + 10 * np.clip(since / 20, 0, 1) * np.sin(2 * np.pi * since / rng.uniform(4, 20))


def coupled(rng: np.random.Generator, graph: nx.Graph, slowing: bool) -> pd.DataFrame:
    """Nodes that diffuse to their neighbours and return to zero at a steady or a falling rate."""
    laplacian, state, states = nx.laplacian_matrix(graph).toarray(), np.zeros(len(graph)), []
    for rate in np.r_[np.full(100, 0.3), np.linspace(0.3, 0.02 if slowing else 0.3, 300)]:
        state = state - rate * state - 0.1 * laplacian @ state + rng.standard_normal(len(graph))
        states.append(state)
    return pd.DataFrame(states[100:], columns=list(graph))


def rates(
    name: str, make: Callable, count: int, analyse: Callable = ews.analyze, **options: object
) -> dict[str, object]:
    """The percentage of series in which each p-value is below 0.05."""
    rng = np.random.default_rng(list(name.encode()))
    options = {"surrogates": SURROGATES, "workers": 1, **options}
    results = [analyse(make(rng), rng=rng, **options) for _ in range(count)]
    found = (pd.DataFrame([result.p_value for result in results]) < 0.05).mean().to_dict()
    found["verdict"] = np.mean([result.warning is True for result in results])
    return {"series": name, "count": count, **{key: f"{share:.1%}" for key, share in found.items()}}


def steady() -> None:
    noises = {"white noise": 0.0, "AR(1) at 0.5": 0.5, "AR(1) at 0.9": 0.9}
    rows = [
        rates(name, partial(autoregression, memory=memory), 1000, surrogates=199) for name, memory in noises.items()
    ]
    print_table(f"False alarms on steady noise of {LENGTH} points", rows)


def awkward() -> None:
    time = np.linspace(0, 1, LENGTH)
    makers = {
        "60 points, AR(1) at 0.5": partial(autoregression, length=60),
        "random walk": partial(autoregression, memory=1.0),
        "heavy tails (t, 3 degrees)": lambda rng: rng.standard_t(3, LENGTH),
        "on a steepening trend": lambda rng: autoregression(rng) - 30 * time**3,
        "faint noise on exponential growth": lambda rng: np.exp(5 * time) + 0.1 * rng.standard_normal(LENGTH),
        "on a cycle of 50 points": lambda rng: autoregression(rng) + 3 * np.sin(20 * np.pi * time + 7 * rng.random()),
        "gaps growing to 60%": growing_gaps,
        "a late gap of 80 points": long_gap,
        "sampled ever more sparsely": thinning_times,
        "ever fewer replicates": more_replicates,
        "rare events (Poisson, 0.05)": lambda rng: rng.poisson(0.05, LENGTH),
        "counts that seldom move": sticky_counts,
        "constant for the first 40%": lambda rng: autoregression(rng) * (time > 0.4),
        "constant for the last 30%": lambda rng: autoregression(rng) * (time < 0.7),
    }
    rows = [rates(name, make, 200) for name, make in makers.items()]
    rows.append(rates("AR(1) at 0.9, Fourier surrogates", partial(autoregression, memory=0.9), 200, null="fourier"))
    rows.append(rates("AR(1) at 0.9, differenced", partial(autoregression, memory=0.9), 200, detrend="difference"))
    rows.append(rates("a forced shift, transition found", forced_shift, 200, transition="auto"))
    rows.append(rates("a forced cycle, transition found", forced_cycle, 200, transition="auto"))
    print_table("False alarms on awkward series", rows)


def power() -> None:
    rows = [rates(f"{n:,} points", partial(fold, length=n), 200, transition=int(0.95 * n)) for n in (500, 1500)]
    rows.append(rates("500 points, transition found", partial(fold, after=150), 200, transition="auto"))
    print_table("Warnings before a drifting fold", rows)


def joint() -> None:
    graph = nx.watts_strogatz_graph(16, 4, 0.2, seed=1)
    for analyse in (ews.analyze_together, partial(ews.analyze_spatial, graph=graph)):
        cases = {"steady": (False, 200), "slowing": (True, 50)}
        rows = [
            rates(name, partial(coupled, graph=graph, slowing=slowing), count, analyse)
            for name, (slowing, count) in cases.items()
        ]
        print_table("Warnings from 16 coupled nodes over 300 steps", rows)


def alarms() -> None:
    rng, rows = np.random.default_rng(1), []
    makers = {f"AR(1) at {memory}": partial(autoregression, memory=memory, length=1300) for memory in (0, 0.5, 0.9)}
    makers["drifting fold"] = partial(fold, length=1370)
    makers["random walk"] = partial(autoregression, memory=1.0, length=1300)
    makers["heavy tails (t, 3 degrees)"] = lambda rng: rng.standard_t(3, 1300)
    makers["AR(1) at 0.97"] = partial(autoregression, memory=0.97, length=1300)
    makers["skewed (lognormal)"] = lambda rng: rng.lognormal(size=1300)
    makers["noise that doubles"] = lambda rng: autoregression(rng, length=1300) * np.repeat([1, 2], [800, 500])
    for name, make in makers.items():
        watches = [ews.monitor(make(rng), window=100, transition=1299, surrogates=199, rng=rng) for _ in range(200)]
        leads = [watch.lead_time for watch in watches if watch.lead_time is not None]
        lead = f"{np.median(leads):.0f}" if "fold" in name else ""
        rows.append({"series": name, "count": 200, "any alarm": f"{len(leads) / 200:.1%}", "median lead time": lead})
    print_table("Alarms over 1,000 points after a baseline of 300", rows)


def shifts() -> None:
    rng = np.random.default_rng(1)
    makers = {
        "AR(1) at 0.9": partial(autoregression, memory=0.9),
        "random walk": partial(autoregression, memory=1.0),
        "counts that seldom move": sticky_counts,
        "fold, stopped before its collapse": lambda rng: fold(rng)[:475],
        "a forced shift": forced_shift,
        "fold with its collapse": partial(fold, after=150),
        "noise that grows tenfold": lambda rng: autoregression(rng) * np.geomspace(1, 10, LENGTH),
        "Hopf, stopped before its cycle": lambda rng: hopf(rng)[:475],
        "a forced cycle": forced_cycle,
        "Hopf with its cycle": partial(hopf, after=150),
    }
    rows = []
    for name, make in makers.items():
        found = [ews.find_transition(make(rng)) is not None for _ in range(200)]
        rows.append({"series": name, "count": len(found), "transition found": f"{np.mean(found):.1%}"})
    print_table("Finding the transition", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (steady, awkward, power, joint, alarms, shifts)}
    for name in sys.argv[1:] or parts:
        parts[name]()
