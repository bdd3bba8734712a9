"""False alarms and power of the early warning tests. With the default --series 50, ten minutes of one core.

python benchmarks/ews_error_rates.py [verdict] [held_back] [alarms] [estimates] [indicators] [joint] [shifts]
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import ews_families as families
import networkx as nx
import numpy as np
import pandas as pd
from baselines.plain_signals import slowing_score
from ews_families import Maker, Rng, drifting, ramp, red
from timing import print_table

from tipwatch import ews

LENGTHS, LENGTH = (100, 500, 2000), 500
# The monitor watches ten windows after a baseline of three.
WINDOW = 50


def drawn(name: str, make: Maker, length: int, count: int) -> Iterator[Any]:
    rng = np.random.default_rng([length, *name.encode()])
    return (make(rng, length) for _ in range(count))


def percent(flags: Any) -> str:
    return f"{100 * np.mean(list(flags)):.1f}"


def family_table(title: str, makers: dict[str, Maker], count: int) -> None:
    """The verdict's warnings at each length, and the plain score's on the same series."""
    rows = []
    for name, make in makers.items():
        row = {"series": name}
        for length in LENGTHS:
            results = (
                ews.analyze(x, surrogates=0) for x in drawn(name, make, length, count // (4 if length > LENGTH else 1))
            )
            row[f"{length:,}"] = percent(result.warning is True for result in results)
        plain = (slowing_score(pd.Series(x).dropna().to_numpy(float)) for x in drawn(name, make, LENGTH, count))
        row["plain score, 500"] = percent(score > 1.645 for score in plain)
        rows.append(row)
    print_table(f"{title}: warnings in % of {count} series, or of {count // 4} of the longest", rows)


def alarmed(series: Any) -> bool:
    # The monitor's grid takes its step from the first times, so the window is a share of that grid.
    window = len(ews.regularize(series, causal=True).data) // 13
    return ews.monitor(series, window=window, progress=False).first_alarm is not None


def verdict(count: int) -> None:
    family_table("Steady noise", families.STEADY, count)
    family_table("Harmless change", families.HARMLESS, count)
    family_table("Slowing", families.SLOWING, count)


def held_back(count: int) -> None:
    family_table("Held back, steady noise", families.HELD_BACK_STEADY, count)
    family_table("Held back, harmless change", families.HELD_BACK_HARMLESS, count)
    family_table("Held back, slowing", families.HELD_BACK_SLOWING, count)


def alarms(count: int) -> None:
    for group in "HARMLESS", "HELD_BACK_HARMLESS", "STEADY", "HELD_BACK_STEADY", "SLOWING", "HELD_BACK_SLOWING":
        found = {
            name: [alarmed(x) for x in drawn(name, make, 13 * WINDOW, count // 10)]
            for name, make in getattr(families, group).items()
        }
        rows = [{"series": name, "any alarm": percent(flags)} for name, flags in found.items()]
        rows.append({"series": "all", "any alarm": percent(found.values())})
        print_table(f"Monitor, {group.lower().replace('_', ' ')}: alarms in % of {count // 10} series each", rows)


def estimates(count: int) -> None:
    """How often the intervals hold the truth, and whether a fall of `detectable_fall` is found four times in five."""
    n, time = 1000, ramp(1000)
    rates = {
        "steady": (np.full(n, 0.6), np.inf),
        "rate falls evenly": (0.6 * (1 - time / 1.2), 1.2),
        "rate falls as a root": (0.6 * np.sqrt(1 - time / 1.2), 1.2),
        "memory rises evenly": (-np.log(0.3 + 0.7 * time / 1.5), 1.5),
    }
    cases = {name: (partial(decaying, rate), rate, end) for name, (rate, end) in rates.items()}
    cases["May's fold"] = families.may_fold, None, 1 / 0.95
    cases["Hopf"] = families.hopf, ramp(n, 0.3, 0.015), 1 / 0.95
    rows = []
    for name, (make, rate, end) in cases.items():
        results = [ews.analyze(x, surrogates=0) for x in drawn(name, make, n, count)]
        times, bands = [ews.tipping_time(result) for result in results], [result.recovery_rate for result in results]
        held = (
            "" if rate is None else percent((band["rate_low"] <= rate) & (rate <= band["rate_high"]) for band in bands)
        )
        rows.append(
            {
                "series": name,
                "rate": held,
                "tipping time": percent(found.low <= end * (n - 1) <= found.high for found in times),
                "open-ended": percent(found.high == np.inf for found in times),
                "true time": end * (n - 1),
                "median estimate": float(np.median([found.value for found in times])),
            }
        )
    print_table(f"95% intervals that hold the truth, in % of {count} series of {n:,} points", rows)

    rows = []
    for length, rate in (500, 0.7), (2000, 0.7), (2000, 0.1):
        steady = drawn("steady", partial(decaying, np.full(length, rate)), length, 20)
        fall = float(np.median([ews.analyze(x, surrogates=0).detectable_fall for x in steady]))
        course = partial(decaying, rate * ramp(length, 1, 1 - fall) / (1 - fall / 2))
        found = percent(ews.analyze(x, surrogates=0).warning is True for x in drawn("falling", course, length, count))
        rows.append({"points": length, "mean rate": rate, "detectable fall": fall, "found (%)": found})
    print_table("The detectable fall", rows)


def decaying(rate: np.ndarray, rng: Rng, _length: int) -> np.ndarray:
    return drifting(rng, np.exp(-rate))


def shares(name: str, results: list[ews.Analysis]) -> dict[str, str]:
    """The percentage of results in which each p-value is below 0.05."""
    table = pd.DataFrame([{**result.p_value, "combined": result.combined_p} for result in results])
    return {"series": name, **{str(key): percent(column < 0.05) for key, column in table.items()}}


def indicators(count: int) -> None:
    every = families.STEADY | families.HARMLESS | families.SLOWING
    rows = []
    for name in "red (0.5)", "red (0.9)", "heavy-tailed (t, 3)", "sparser sampling", "growing noise", "May's fold":
        series = enumerate(drawn(name, every[name], LENGTH, count))
        rows.append(shares(name, [ews.analyze(x, surrogates=99, rng=seed, workers=1) for seed, x in series]))
    print_table(f"The indicators' own p-values below 0.05, in % of {count} series of {LENGTH} points", rows)


def forced_shift(rng: Rng) -> np.ndarray:
    """A drop over some 30 points that nothing foretells."""
    return red(rng, LENGTH) - 7 * np.tanh((np.arange(LENGTH) - rng.uniform(300, 450)) / 8)


def fold(rng: Rng, length: int = LENGTH, after: int = 0) -> np.ndarray:
    """May's harvested population, with the harvest rising from 0.15 to the fold at 0.26."""
    size, sizes = 0.82, np.empty(length + after)
    for step, shocks in enumerate(rng.standard_normal((len(sizes), 5))):
        harvest = 0.15 + 0.11 * step / length
        for shock in shocks:
            size += 0.2 * families.harvested(size, harvest) + 0.01 * 0.2**0.5 * shock
        sizes[step] = size = max(size, 0.0)
    return sizes


def hopf(rng: Rng, after: int = 0) -> np.ndarray:
    """The normal form, with a period of 8 to 30 points. Its growth rate rises from -0.3 to zero at point 500."""
    state, turn, states = 0j, np.exp(2j * np.pi / rng.uniform(8, 30)), np.empty(LENGTH + after)
    for step, shock in enumerate(0.01 * rng.standard_normal((len(states), 2)) @ [1, 1j]):
        state = state * turn * np.exp(0.3 * (step / LENGTH - 1) - abs(state) ** 2) + shock
        states[step] = state.real
    return states


def forced_cycle(rng: Rng) -> np.ndarray:
    """A cycle that sets in over some 20 points, and that nothing foretells."""
    since = np.arange(LENGTH) - rng.uniform(250, 400)
    return red(rng, LENGTH) + 10 * np.clip(since / 20, 0, 1) * np.sin(2 * np.pi * since / rng.uniform(4, 20))


def coupled(graph: nx.Graph, last_rate: float, last_noise: float, rng: Rng, length: int) -> pd.DataFrame:
    """Nodes that diffuse to their neighbours and return to zero, at a rate that starts at 0.3."""
    laplacian, state, states = nx.laplacian_matrix(graph).toarray(), np.zeros(len(graph)), []
    for time in np.r_[np.zeros(100), ramp(length)]:
        rate, noise = 0.3 + time * (last_rate - 0.3), 1 + time * (last_noise - 1)
        state = state - rate * state - 0.1 * laplacian @ state + noise * rng.standard_normal(len(graph))
        states.append(state)
    return pd.DataFrame(states[100:], columns=list(graph))


def joint(count: int) -> None:
    graph, rows = nx.watts_strogatz_graph(16, 4, 0.2, seed=1), []
    analyses: dict[str, Callable] = {
        "together": ews.analyze_together,
        "spatial": partial(ews.analyze_spatial, graph=graph),
    }
    for name, ends in {"steady": (0.3, 1), "growing noise": (0.3, 3), "slowing": (0.02, 1)}.items():
        row = {"series": name}
        for title, analyse in analyses.items():
            tables = enumerate(drawn(name, partial(coupled, graph, *ends), 300, count))
            results = [analyse(table, surrogates=99, rng=seed, workers=1) for seed, table in tables]
            row[f"{title}, verdict"] = percent(result.warning is True for result in results)
            row[f"{title}, indicators"] = shares(name, results)["combined"]
        rows.append(row)
    print_table(f"Warnings in % of {count} records of 16 coupled nodes over 300 steps", rows)


def shifts(count: int) -> None:
    rng = np.random.default_rng(1)
    makers = {
        "AR(1) at 0.9": partial(red, n=LENGTH, memory=0.9),
        "random walk": partial(red, n=LENGTH, memory=1),
        "counts that seldom move": partial(families.sticky_counts, n=LENGTH),
        "fold, stopped before its collapse": lambda rng: fold(rng)[:475],
        "a forced shift": forced_shift,
        "fold with its collapse": partial(fold, after=150),
        "noise that grows tenfold": lambda rng: red(rng, LENGTH) * np.geomspace(1, 10, LENGTH),
        "Hopf, stopped before its cycle": lambda rng: hopf(rng)[:475],
        "a forced cycle": forced_cycle,
        "Hopf with its cycle": partial(hopf, after=150),
    }
    rows = []
    for name, make in makers.items():
        found = percent(ews.find_transition(make(rng)) is not None for _ in range(count))
        rows.append({"series": name, "transition found": found})
    print_table(f"Finding the transition, in % of {count} series", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (verdict, held_back, alarms, estimates, indicators, joint, shifts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--series", type=int, default=50)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.series)
