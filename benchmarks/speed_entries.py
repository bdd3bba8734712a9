"""Each main function and command in a new process: its first call, a later one, and one ten times the size."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import print_table

PRELUDE = """
import time
began = time.perf_counter()
from tipwatch import abm, ews, files, ml
def series(n):
    import numpy as np
    return np.random.default_rng(n).standard_normal(n)
def invasions(n, rng=1):
    return abm.simulate_invasions(abm.RandomNetwork(70), runs=n, rng=rng)
"""
TIMER = """
def prepare(n):
    return {prepare}
def timed(n):
    given = prepare(n)
    start = time.perf_counter()
    {call}
    return time.perf_counter() - start
timed({size})
print(time.perf_counter() - began, timed({size}), timed(10 * {size}))
"""
GRAPH = "abm.BarabasiAlbert(n).build(1)"
# What is timed, the unit and number of its usual size, what it is given, and the call.
CALLS = [
    ("abm.simulate_invasions", "runs", 2000, "None", "invasions(n)"),
    ("abm.InvasionModel and 1,000 steps", "nodes", 700, GRAPH, "m = abm.InvasionModel(given); [m.step() for _ in range(1000)]"),
    ("abm.continue_runs, 20 times each", "runs", 200, "invasions(n)", "abm.continue_runs(given, continuations=20)"),
    ("abm.vulnerability, 100 runs a node", "nodes", 50, GRAPH, "abm.vulnerability(given, runs=100)"),
    ("abm.critical_ratio", "nodes", 130, GRAPH, "abm.critical_ratio(given)"),
    ("abm.simulate_public_goods, 20 runs", "agents", 250, "None", "abm.simulate_public_goods(n=n, runs=20)"),
    ("abm.PublicGoodsModel and 1,000 steps", "agents", 250, "None", "m = abm.PublicGoodsModel(n=n); [m.step() for _ in range(1000)]"),
    ("abm.simulate_populations", "time units", 500, "None", "abm.simulate_populations('predator_prey', duration=n)"),
    ("ews.analyze, 999 surrogates", "points", 700, "series(n)", "ews.analyze(given)"),
    ("ews.monitor", "points", 700, "series(n)", "ews.monitor(given, window=70)"),
    ("ews.find_transition", "points", 700, "series(n)", "ews.find_transition(given)"),
    ("ews.sensitivity", "points", 300, "series(n)", "ews.sensitivity(given)"),
    ("files.save and load", "runs", 2000, "invasions(n)", "files.save(given, 'r.nc', overwrite=True); files.load('r.nc')"),
    ("files.read_series", "rows", 20_000, "series(n).tofile('s.csv', '\\n')", "files.read_series('s.csv')"),
    ("files.read_network", "nodes", 5000, f"open('g.txt', 'w').writelines(f'{{a}} {{b}}\\n' for a, b in {GRAPH}.edges)", "files.read_network('g.txt')"),
    ("ml.Classifier().fit", "runs", 2000, "invasions(n)", "ml.Classifier().fit(given)"),
    ("ml.evaluate", "runs", 500, "ml.Classifier(epochs=1).fit(invasions(200, 2)), invasions(n)", "ml.evaluate(*given)"),
    ("ml.transition_risk", "points", 700, "series(n)", "ml.transition_risk(given)"),
    ("ml.rolling_transition_risk", "points", 700, "series(n)", "ml.rolling_transition_risk(given)"),
]  # fmt: skip
COMMANDS = [
    "--help",
    "simulate --runs 2000 --out runs.nc",
    "simulate public-goods --out games.nc",
    "sweep study.toml --out study",
    "warn series.csv --out warned",
    "warn series.csv --risk",
    "train runs.nc --out model.keras",
    "predict model.keras runs.nc",
    "forecast series.csv --steps 50 --out forecast",
    "demo --out demo",
]


def time_call(name: str, unit: str, size: int, prepare: str, call: str) -> dict[str, object]:
    script = PRELUDE + TIMER.format(prepare=prepare, call=call, size=size)
    first, later, larger = map(float, subprocess.check_output([sys.executable, "-c", script]).split())
    return {
        "call": name,
        "size": f"{size:,} {unit}",
        "first, with imports": first,
        "later": later,
        "ten times the size": larger,
    }


def time_command(command: str, **environment: str) -> float:
    program, began = Path(sys.executable).with_name("tipwatch"), time.perf_counter()
    subprocess.run([program, *command.split()], check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print_table("Functions, in seconds", [time_call(*row) for row in CALLS])
        Path("study.toml").write_text(
            'network = "random"\n[grid]\nselection = [0.01, 0.03, 0.1]\n"game.T" = [1.3, 1.7]'
        )
        subprocess.run([sys.executable, "-c", PRELUDE + "series(700).tofile('series.csv', '\\n')"], check=True)
        rows = [{"command": f"`tipwatch {command}`", "seconds": time_command(command)} for command in COMMANDS]
        compiling = time_command("demo --out first", NUMBA_CACHE_DIR=f"{folder}/empty")
        print_table(
            "Commands", [*rows, {"command": "the demo just after installing, when it compiles", "seconds": compiling}]
        )
