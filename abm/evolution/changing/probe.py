"""The probe of Cavaliere, Yang, Danos and Dakos (2016): let one defector in, and watch."""

import copy
import dataclasses
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from tipwatch.abm.evolution.changing import engine
from tipwatch.abm.evolution.changing.changers import Newcomers
from tipwatch.abm.evolution.changing.run import ChangingRun
from tipwatch.abm.evolution.starts import FREE
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, child_seed, generator, seed_from
from tipwatch.core.threads import in_chunks

if TYPE_CHECKING:
    from tipwatch.abm.evolution.model import EvolutionModel

LOOKS_A_GENERATION = 10
FINDINGS = ("steps", "peak_share", "peak_mixed_links", "lowest_mean_degree", "lowest_largest_component")


def probe(
    model: EvolutionModel,
    *,
    strategy: str = "D",
    probes: int = 1000,
    settle: int = 0,
    max_generations: int = 1000,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Let one defector into copies of a model on a changing network, and follow it until it is gone or has won.

    The copies keep the model's present conditions, without mutation. The defector comes as a newcomer, or under
    another rule takes a random node. The model is left as it was.

    Args:
        model: An `EvolutionModel` in which no one plays `strategy`.
        strategy: The invader's.
        probes: The number of copies.
        settle: The generations that each copy plays first, so that each probe meets a network of its own.
        max_generations: After so many, a probe is left unfinished.
        rng: A seed or a Generator.
        workers: The number of threads. The default is all cores.
        progress: Whether long work shows a bar.

    Returns:
        A `run` for each probe, with `collapsed`, `recovered` and the `steps` (updates) that this took, for
        `abm.summarize`. From ten looks a generation come `peak_share` and `peak_mixed_links`, and `lowest_mean_degree`
        and `lowest_largest_component`.
    """
    original = getattr(model, "_run", None)
    if not isinstance(original, ChangingRun):
        raise InputError("A probe takes an EvolutionModel whose network changes; else use abm.simulate_invasions.")
    setting, seed, probes = original.setting, seed_from(rng), checks.whole("probes", probes)
    names = setting.dynamics.strategies
    invader = names.index(checks.choice("strategy", strategy, names))
    settle, longest = checks.whole("settle", settle, low=0), checks.whole("max_generations", max_generations)
    if original.counts[invader]:
        raise InputError(f"{original.counts[invader]:,} nodes play {strategy} already; probe a model that has none.")
    if (setting.committed != FREE).any():
        raise InputError("With committed nodes the invader could never win; probe a model that has none.")
    held = copy.copy(original)
    dynamics = dataclasses.replace(setting.dynamics.at(model.generation), mutation=0.0)
    held.adopt(dataclasses.replace(setting, dynamics=dynamics, measures=()))
    found, invaders = np.empty((len(FINDINGS), probes)), np.empty(probes)

    def work(first: int, stop: int, halt: np.ndarray) -> None:
        for number in range(first, stop):
            run = copy.copy(held)
            run.reseed(child_seed(seed, number))
            run.advance(run.updates + settle * setting.n)
            _admit(run, invader, seed, number)
            found[:, number], invaders[number] = _follow(run, invader, longest, halt), run.counts[invader]

    in_chunks(work, probes, workers=workers, progress=progress, description="Probing")
    ends = {"collapsed": invaders == setting.n, "recovered": invaders == 0}
    variables = ends | {"finished": ends["collapsed"] | ends["recovered"]} | dict(zip(FINDINGS, found, strict=True))
    variables["steps"] = variables["steps"].astype(int)
    attrs = {"model": "probe", "seed": seed, "generation": model.generation, "strategy": strategy}
    return xr.Dataset({name: ("run", each) for name, each in variables.items()}, {"run": np.arange(probes)}, attrs)


def _admit(run: ChangingRun, invader: int, seed: int, number: int) -> None:
    if isinstance(run.setting.dynamics.rule, Newcomers):
        run.make_room()
        engine.admit_newcomer(run.state, invader)
    else:
        run.assign(int(generator(seed, number).integers(run.setting.n)), invader)


def _follow(run: ChangingRun, invader: int, generations: int, halt: np.ndarray) -> list[float]:
    n, began, now = run.setting.n, run.updates, run.measures()
    counts = np.empty((LOOKS_A_GENERATION, len(run.counts)), np.int64)
    looks = {name: np.empty(LOOKS_A_GENERATION) for name in engine.STRUCTURE}
    peaks = np.array([1 / n, now["mixed_links"], -now["mean_degree"], -now["largest_component"]])
    while 0 < run.counts[invader] < n and run.updates - began < generations * n and not halt[0]:
        run.record(max(1, n // LOOKS_A_GENERATION), counts, looks)
        seen = np.array(
            [counts[:, invader] / n, looks["mixed_links"], -looks["mean_degree"], -looks["largest_component"]]
        )
        peaks = np.maximum(peaks, seen.max(axis=1, where=(seen[0] > 0) & (seen[0] < 1), initial=-np.inf))
    vanished, won = run.state.vanished, run.counts[invader] == n
    ended = vanished.max() if won else run.updates if run.counts[invader] else vanished[invader]
    return [ended - began, max(peaks[0], won), peaks[1], -peaks[2], -peaks[3]]
