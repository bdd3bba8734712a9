"""Mesa's own examples through `abm.simulate` and `mesa.batch_run`, and the cost of a copy against that of a step.

The memory for 1,000 runs is projected from a few: Python's peak allocation, plus what each further run keeps.
"""

import gc
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from statistics import median

import mesa
from mesa.examples import PdGrid, VirusOnNetwork, WolfSheep
from mesa.examples.advanced.wolf_sheep.model import WolfSheepScenario
from timing import best_seconds, print_table

from tipwatch import abm
from tipwatch.abm.mesa_models import internals
from tipwatch.abm.mesa_models.copying import Original

STEPS = 50


class SeededWolfSheep(WolfSheep):
    """`batch_run` can seed only a constructor that takes `rng`."""

    def __init__(self, rng: int | None = None) -> None:
        super().__init__(WolfSheepScenario(rng=rng))


MODELS = {
    "Wolf-Sheep": (SeededWolfSheep, {}, 80),
    "Virus on a Network": (VirusOnNetwork, {"num_nodes": 100, "initial_outbreak_size": 5}, 120),
}


def never(model: mesa.Model) -> bool:
    """No run ends early, so both sides play the same number of steps, and both keep every one."""
    return False


def with_tipwatch(name: str, runs: int, workers: int) -> object:
    model, parameters, _ = MODELS[name]
    options = {"collapsed": never, "steps": STEPS, "window": STEPS + 1, "runs": runs, "workers": workers}
    return abm.simulate(model, parameters=parameters, **options, rng=1, progress=False)


def with_batch_run(name: str, runs: int, workers: int) -> object:
    model, parameters, _ = MODELS[name]
    options = {"rng": list(range(runs)), "max_steps": STEPS, "data_collection_period": 1}
    return mesa.batch_run(model, parameters, **options, number_processes=workers, display_progress=False)


def megabytes_for_1000(play: Callable[[int], object]) -> float:
    play(1)
    held = []
    for runs in (2, 6):
        gc.collect()
        tracemalloc.start()
        result = play(runs)
        gc.collect()
        held.append(tracemalloc.get_traced_memory())
        tracemalloc.stop()
        del result
    return (held[1][1] + (held[1][0] - held[0][0]) / 4 * 994) / 1e6


def memory(name: str) -> dict[str, object]:
    theirs, ours = (megabytes_for_1000(partial(tool, name, workers=1)) for tool in (with_batch_run, with_tipwatch))
    return {"model": name, "batch_run, MB": theirs, "tipwatch, MB": ours, "times less": theirs / ours}


def speed(name: str, workers: int) -> dict[str, object]:
    runs = MODELS[name][2]
    theirs, ours = (
        best_seconds(partial(tool, name, runs, workers), repeats=1) for tool in (with_batch_run, with_tipwatch)
    )
    row = {"model": name, "runs": runs, "processes": workers}
    return row | {"batch_run, s": theirs, "tipwatch, s": ours, "times faster": theirs / ours}


def copying(name: str, model: mesa.Model, after: int) -> dict[str, object]:
    """The mean includes the garbage collections that happen to fall within a copy, and the median does not."""
    model.run_for(after - model.steps)
    began = time.process_time()
    original = Original(model)
    once, copies, steps = time.process_time() - began, [], []
    for seed in range(30):
        began = time.process_time()
        twin = original.copy(seed)
        copies.append(time.process_time() - began)
        twin.run_for(5)
        steps.append((time.process_time() - began - copies[-1]) / 5)
        internals.release(twin)
    row = {"model": name, "after steps": after, "freezing it once, ms": 1e3 * once, "a copy, ms": 1e3 * median(copies)}
    return row | {"in steps, median": median(copies) / median(steps), "in steps, mean": sum(copies) / sum(steps)}


if __name__ == "__main__":
    endemic = {"num_nodes": 100, "initial_outbreak_size": 20, "gain_resistance_chance": 0}
    live = {
        "Wolf-Sheep (all animals die by step 100)": SeededWolfSheep(rng=1),
        "Wolf-Sheep, with sheep that last": WolfSheep(WolfSheepScenario(wolf_gain_from_food=8, rng=1)),
        "Virus on a Network": VirusOnNetwork(**endemic, rng=1),
        "Prisoner's Dilemma, 20×20": PdGrid(20, 20, rng=1),
    }
    print_table("A copy of a live model", [copying(*each, after) for each in live.items() for after in (10, 300)])
    print_table(f"1,000 runs of {STEPS} steps: projected memory", [memory(name) for name in MODELS])
    print_table(f"Ensembles of {STEPS} steps", [speed(name, workers) for name in MODELS for workers in (1, 2)])
