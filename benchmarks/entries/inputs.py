"""What the timed calls are given. Each is made once for each size, and never while a clock runs."""

import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import xarray as xr

from tipwatch import abm, ews, files, ml, visualization


@cache
def _folder() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory()


def place(name: str) -> Path:
    return Path(_folder().name) / name


def noise(points: int, columns: int) -> pd.DataFrame:
    values = np.random.default_rng(points).standard_normal((points, columns))
    return pd.DataFrame(values, columns=[f"x{column}" for column in range(columns)])


def series(points: int) -> pd.Series:
    return noise(points, 1)["x0"]


def gappy(points: int) -> pd.Series:
    return (
        series(points).set_axis(pd.date_range("2001-01-01", periods=points, freq="h")).sample(frac=0.9, random_state=1)
    )


@cache
def graph(nodes: int) -> nx.Graph:
    return nx.barabasi_albert_graph(nodes, 2, seed=nodes)


@cache
def invasions(runs: int, seed: int = 1) -> xr.Dataset:
    return abm.simulate_invasions(abm.RandomNetwork(70), runs=runs, rng=seed, progress=False)


@cache
def games(runs: int, rounds: int = 8000) -> xr.Dataset:
    return abm.simulate_public_goods(n=250, runs=runs, rounds=rounds, rng=1, progress=False)


@cache
def populations(rows: int) -> pd.DataFrame:
    return abm.simulate_populations("one_prey_two_predators", duration=rows / 10, noise=0.01, rng=1, progress=False)


@cache
def analysis(points: int) -> ews.Analysis:
    return ews.analyze(series(points), rng=1, progress=False)


@cache
def classifier() -> ml.Classifier:
    return ml.Classifier(epochs=3, continuations=0, rng=1, progress=False).fit(invasions(300, 2))


@cache
def evaluation(runs: int) -> ml.classify.Evaluation:
    return ml.evaluate(classifier(), invasions(runs), continuations=4, progress=False)


@cache
def forecaster() -> ml.Forecaster:
    return ml.Forecaster(epochs=1, rng=1, progress=False).fit(populations(300))


@cache
def labelled_windows(windows: int) -> xr.Dataset:
    return ml.detect.data_set(windows=windows, rng=1, progress=False)


@cache
def detector() -> ml.TippingDetector:
    return ml.detect.ready_detector()


@cache
def tipping(runs: int) -> xr.Dataset:
    return ml.detect.tipping_runs(runs, rng=1)


@cache
def steady(runs: int) -> xr.Dataset:
    return ml.detect.steady_runs(runs, rng=2)


def cells(count: int) -> pd.DataFrame:
    """A table like a sweep's, which also has the columns that the plots of curves and scores read."""
    cell, value = np.arange(count), np.random.default_rng(count).random(count)
    axes = {"round": 1 + cell // 6, "predictor": np.where(cell % 2, "one", "other"), "panel": cell % 3}
    ends = {"low": value - 0.1, "high": value + 0.1}
    table = pd.DataFrame(axes | {"value": value} | ends | {f"value_{name}": end for name, end in ends.items()})
    table.attrs["axes"] = list(axes)
    return table


def line_figure(points: int) -> Any:
    figure, axis = visualization.new_figure()
    axis.plot(series(points))
    return figure


@cache
def runs_file(runs: int) -> Path:
    files.save(invasions(runs), path := place(f"runs-{runs}.nc"))
    return path


@cache
def series_file(rows: int) -> Path:
    dated = series(rows).set_axis(pd.date_range("2001-01-01", periods=rows, freq="h", name="time"))
    dated.to_csv(path := place(f"series-{rows}.csv"))
    return path


@cache
def network_file(nodes: int) -> Path:
    nx.write_edgelist(graph(nodes), path := place(f"network-{nodes}.txt"), data=False)
    return path


@cache
def classifier_file() -> Path:
    classifier().save(path := place("classifier.keras"))
    return path


def study_file(cells: int) -> Path:
    path = place(f"study-{cells}.toml")
    path.write_text(f'network = "random"\n[grid]\nselection = {np.linspace(0.01, 0.1, cells).tolist()}')
    return path


def evolution(generations: int) -> xr.Dataset:
    settings = {"game": abm.Game.donation(b=3, c=1), "fitness": "exponential", "selection": 0.03, "mutation": 0.02}
    return abm.simulate_evolution(graph(40), rule=abm.Newcomers(q=0.9), generations=generations, rng=1, **settings)


def virus_model() -> type:
    from mesa.examples import VirusOnNetwork

    return VirusOnNetwork


def overrun(model: Any) -> bool:
    return model.datacollector.model_vars["Infected"][-1] >= 5
