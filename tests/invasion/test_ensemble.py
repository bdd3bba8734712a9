import signal
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tipwatch import abm
from tipwatch.core import intervals
from tipwatch.core.errors import InputError

SNOWDRIFT = abm.Game(R=0, S=5, T=5, P=0)


@pytest.mark.parametrize("rule", ["death_birth", "birth_death"])
@pytest.mark.parametrize("network", [abm.BarabasiAlbert(60), abm.Lattice(400)])
def test_results_depend_on_the_seed_alone(network, rule):
    def simulate(**changes):
        return abm.simulate_invasions(network, defectors=[30], rule=rule, **{"runs": 300, "rng": 1} | changes)

    runs = simulate(workers=1)
    xr.testing.assert_identical(runs, simulate(workers=3))
    xr.testing.assert_identical(runs.isel(run=slice(7)), simulate(runs=7))
    xr.testing.assert_equal(runs.isel(step=slice(0, 100, 3)), simulate(window=34, record_every=3))
    assert not runs["steps"].equals(simulate(rng=2)["steps"])


@pytest.mark.parametrize("rng", [None, np.random.default_rng(1), np.int64(5)])
def test_the_recorded_seed_repeats_the_runs(rng):
    runs = abm.simulate_invasions(abm.SmallWorld(20), runs=20, rng=rng)
    xr.testing.assert_identical(runs, abm.simulate_invasions(abm.SmallWorld(20), runs=20, rng=runs.attrs["seed"]))


def test_unfinished_runs_are_neither_outcome():
    runs = abm.simulate_invasions(abm.SmallWorld(30), runs=400, window=201, max_steps=200, rng=1)
    live = runs["counts"].sel(step=200, feature="CD") > 0
    assert 50 < live.sum() < 350
    assert (runs["finished"] != live).all()
    assert not ((runs["collapsed"] | runs["recovered"]) & live).any()
    assert (runs["steps"][live] == 200).all()
    summary = abm.summarize(runs)
    assert summary["unfinished"] == live.sum()
    assert summary["collapse_probability"] == runs["collapsed"].mean()
    assert summary["collapse_probability_high"] > (runs["collapsed"] | live).mean()


def test_intervals_cover_the_exact_answers(irregular):
    exact, covered = abm.exact_invasion(irregular, defectors=[0]), []
    runs = abm.simulate_invasions(irregular, defectors=[0], runs=400 * 500, window=1, rng=1)
    names = ["collapse_probability", "collapse_time", "recovery_time"]
    for start in range(0, 400 * 500, 500):
        row = abm.summarize(runs.isel(run=slice(start, start + 500)))
        covered.append([row[f"{name}_low"] <= getattr(exact, name) <= row[f"{name}_high"] for name in names])
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 3, abs=0.045)


def test_loops_and_repeats_do_not_play(irregular):
    messy = nx.MultiGraph(irregular)
    messy.add_edges_from([(0, 1), (3, 3), (6, 7, {"weight": 9})])
    with pytest.warns(UserWarning, match="1 self-loops.*2 repeated links count once") as caught:
        runs = abm.simulate_invasions(messy, weight=None, runs=50, rng=1)
    assert caught.pop(UserWarning).filename == __file__
    xr.testing.assert_identical(runs, abm.simulate_invasions(irregular, runs=50, rng=1))


def test_altered_runs_are_not_replayed():
    runs = abm.simulate_invasions(abm.SmallWorld(), runs=20, rng=1)
    joined = xr.concat([runs, abm.simulate_invasions(abm.SmallWorld(), runs=20, rng=2)], "run")
    with pytest.raises(InputError, match="do not replay"):
        abm.window_states(joined)
    with pytest.raises(InputError, match="do not carry their parameters"):
        abm.continue_runs(runs.drop_attrs())


@pytest.mark.parametrize("call", [abm.simulate_invasions, abm.InvasionModel])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"network": nx.Graph([(0, 1), (2, 3)])}, "disconnected.*largest component"),
        ({"network": abm.Goh(connected=False)}, "connected=True"),
        ({"network": nx.DiGraph([(0, 1), (2, 1)])}, "No strategy can fix.*2 roots"),
        ({"network": nx.Graph()}, "empty"),
        ({"network": nx.empty_graph(3)}, "empty"),
        ({"network": "dolphins.gml"}, "read_network"),
        ({"defectors": ["3"]}, "'3' is not in the graph"),
        ({"defectors": [-1]}, "-1 is not in the graph"),
        ({"defectors": [1, 1]}, "twice"),
        ({"defectors": 5}, "list"),
        ({"defectors": [True, False]}, "labels"),
        ({"defectors": {0: False, 1: True}}, "keys or the values"),
        ({"defectors": pd.Series({7: 3, 8: 2})}, "keys or the values"),
        ({"network": abm.SmallWorld}, "call it"),
        ({"selection": "0.1"}, "without quotes"),
        ({"fitness": lambda selection, payoff: 1 + selection * payoff}, "payoff, selection"),
        ({"fitness": lambda payoff, selection: None}, "gives None"),
        ({"defectors": [1], "defector_fraction": 0.1}, "one of them"),
        ({"defector_fraction": 10}, "from 0 to 1"),
        ({"defector_fraction": 0.001}, "rounds to 0"),
        ({"selection": -0.1}, "from 0 to 1"),
        ({"selection": float("nan")}, "finite"),
        ({"game": (1, 0, 2, 0)}, "abm.Game"),
        ({"rule": "death-birth"}, "Did you mean 'death_birth'"),
        ({"fitness": lambda payoff, selection: float("nan")}, "fitness function gives nan"),
        ({"fitness": lambda payoff: payoff}, "payoff, selection"),
        ({"rule": "birth_death", "fitness": "exponential", "selection": 500}, "lower selection"),
        ({"rng": 1.5}, "whole number"),
    ],
)
def test_bad_input_names_cause_and_cure(call, arguments, message):
    with pytest.raises(InputError, match=message):
        call(**{"network": abm.SmallWorld()} | arguments)


def test_nan_payoff_and_huge_requests_are_refused():
    with pytest.raises(InputError, match="payoff T is nan"):
        abm.Game(T=float("nan"))
    with pytest.raises(InputError, match="give a dict"):
        abm.Schedule([0.01, 0.1])
    with pytest.raises(InputError, match=r"GB of memory.*fewer runs"):
        abm.simulate_invasions(abm.SmallWorld(), runs=10**9, window=10**4)


def test_ctrl_c_stops_an_endless_run():
    script = f"""
import os, signal, threading
from tipwatch import abm
from tipwatch.abm import Game
abm.simulate_invasions(abm.Lattice(), runs=1)
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
signal.signal(signal.SIGINT, signal.default_int_handler)
abm.simulate_invasions(abm.Lattice(2500), game={SNOWDRIFT}, runs=2, max_steps=10**15)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.returncode == -signal.SIGINT


def test_a_second_process_loads_no_heavy_library_and_compiles_nothing():
    script = """
import sys
from numba.core import event
from tipwatch import abm, ews
with event.install_recorder("numba:run_pass") as passes:
    abm.simulate_invasions(abm.SmallWorld(), runs=5)
    model = abm.InvasionModel(defector_fraction=0.5)
    for _ in range(200):
        model.step()
    ews.analyze(model.datacollector.get_model_vars_dataframe()["CD"], surrogates=0)
print(len(passes.buffer), [name for name in ("tensorflow", "keras", "solara") if name in sys.modules])
"""
    for _ in range(2):
        printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == "0 []"


def test_a_mean_times_interval_holds_for_few_runs_of_a_long_tail():
    runs = abm.simulate_invasions(abm.SmallWorld(30), defectors=[0], selection=0.01, runs=30_000, window=1, rng=1)
    times = runs["steps"].values[runs["recovered"].values]
    found = [intervals.mean_duration(part) for part in np.array_split(times, len(times) // 30)]
    assert all(each.low > 0 for each in found)
    assert 0.87 < np.mean([each.low < times.mean() < each.high for each in found]) < 0.99
    assert abm.summarize(runs)["recovery_time_high"] == intervals.mean_duration(times).high
