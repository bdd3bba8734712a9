"""Mesa's own examples through `abm.simulate` and `mesa.batch_run`, and the cost of a copy against that of a step.

Each ensemble runs in a new process. Its memory is the peak of that process and its workers together, less what they
take for two runs. `--runs 1000` gives the memory at full size, and takes some minutes.
"""

import argparse
import json
import subprocess
import sys
import time
from functools import partial
from statistics import median

import mesa
import psutil
from mesa.examples import PdGrid, VirusOnNetwork, WolfSheep
from mesa.examples.advanced.wolf_sheep.model import WolfSheepScenario
from timing import print_table

from tipwatch import abm
from tipwatch.abm.mesa_models import internals
from tipwatch.abm.mesa_models.copying import Original

STEPS = 50


class SeededWolfSheep(WolfSheep):
    """`batch_run` can seed only a constructor that takes `rng`."""

    def __init__(self, rng: int | None = None) -> None:
        super().__init__(WolfSheepScenario(rng=rng))


MODELS = {
    "Wolf-Sheep": (SeededWolfSheep, {}, 20),
    "Virus on a Network": (VirusOnNetwork, {"num_nodes": 100, "initial_outbreak_size": 5}, 200),
}


def never(model: mesa.Model) -> bool:
    """No run ends early, so both sides play the same number of steps, and both keep every one."""
    return False


def play(tool: str, name: str, runs: int, workers: int) -> dict[str, float]:
    model, parameters, _ = MODELS[name]
    if tool == "tipwatch":
        options = {"parameters": parameters, "collapsed": never, "steps": STEPS, "window": STEPS + 1, "runs": runs}
        call = partial(abm.simulate, model, **options, rng=1, workers=workers, progress=False)
    else:
        options = {"rng": list(range(runs)), "max_steps": STEPS, "data_collection_period": 1}
        call = partial(mesa.batch_run, model, parameters, **options, number_processes=workers, display_progress=False)
    began, cpu = time.perf_counter(), time.process_time()
    result = call()
    seconds = time.perf_counter() - began if workers > 1 else time.process_time() - cpu
    kept = result.nbytes if tool == "tipwatch" else sum(map(sys.getsizeof, result))
    return {"seconds": seconds, "kept": kept}


def measure(*job: object) -> dict[str, float]:
    process = psutil.Popen([sys.executable, __file__, "--job", json.dumps(job)], stdout=subprocess.PIPE)
    peak = 0
    while process.poll() is None:
        try:
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.05)
    return json.loads(process.stdout.read()) | {"peak": peak}


def ensembles(name: str, runs: int, workers: int) -> dict[str, object]:
    theirs, ours = (measure(tool, name, runs, workers) for tool in ("batch_run", "tipwatch"))
    row = {"model": name, "runs": runs, "processes": workers, "batch_run, s": theirs["seconds"]}
    row |= {"tipwatch, s": ours["seconds"], "times faster": theirs["seconds"] / ours["seconds"]}
    for tool, found in (("batch_run", theirs), ("tipwatch", ours)):
        row[f"{tool}, MB"] = (found["peak"] - measure(tool, name, 2, 1)["peak"]) / 1e6 if workers == 1 else ""
    return row | {"size of the result, theirs / ours": theirs["kept"] / ours["kept"]}


def copying(name: str, model: mesa.Model, after: int) -> dict[str, object]:
    """The mean includes the garbage collections that happen to fall within a copy, and the median does not."""
    model.run_for(after - model.steps)
    began = time.process_time()
    original = Original(model)
    once, copies, steps = time.process_time() - began, [], []
    for seed in range(40):
        began = time.process_time()
        twin = original.copy(seed)
        copies.append(time.process_time() - began)
        twin.run_for(5)
        steps.append((time.process_time() - began - copies[-1]) / 5)
        internals.release(twin)
    row = {"model": name, "after steps": after, "freezing it once, ms": 1e3 * once, "a copy, ms": 1e3 * median(copies)}
    return row | {"in steps, median": median(copies) / median(steps), "in steps, mean": sum(copies) / sum(steps)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int)
    parser.add_argument("--job", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.job:
        sys.exit(print(json.dumps(play(*json.loads(arguments.job)))))
    endemic = {"num_nodes": 100, "initial_outbreak_size": 20, "gain_resistance_chance": 0}
    live = {
        "Wolf-Sheep (all animals die by step 100)": SeededWolfSheep(rng=1),
        "Wolf-Sheep, with sheep that last": WolfSheep(WolfSheepScenario(wolf_gain_from_food=8, rng=1)),
        "Virus on a Network": VirusOnNetwork(**endemic, rng=1),
        "Prisoner's Dilemma, 20×20": PdGrid(20, 20, rng=1),
    }
    print_table("A copy of a live model", [copying(*each, after) for each in live.items() for after in (10, 300)])
    rows = [
        ensembles(name, arguments.runs or runs, workers) for name, (*_, runs) in MODELS.items() for workers in (1, 2)
    ]
    print_table(f"Ensembles of {STEPS} steps against mesa.batch_run", rows)
