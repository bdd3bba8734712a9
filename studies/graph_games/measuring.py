"""The study's settings and its measurements. The paper states few settings, so all but the windows are ours."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tipwatch import abm, ml
from tipwatch.core.seeds import generator
from tipwatch.studies.sweeping import complete_sweep

NETWORKS = {"small_world": abm.SmallWorld(), "random": abm.RandomNetwork(), "scale_free": abm.BarabasiAlbert()}
# Where a setting is not the one being varied, it has this value.
USUAL: dict[str, Any] = {"network": "random", "selection": 0.1, "S": -0.6, "T": 1.6}
SETTINGS = [*USUAL, "window"]


@dataclass(frozen=True)
class Size:
    """How much of the study is run. `runs` is the number trained on in each setting, and also the number tested on."""

    runs: int
    continuations: int
    selections: tuple[float, ...]
    windows: tuple[int, ...]
    # The comparisons of games and of networks use fewer windows and selections.
    side_windows: tuple[int, ...]
    side_selections: tuple[float, ...]
    S: tuple[float, ...] = (-1.0, -0.6, -0.2)
    T: tuple[float, ...] = (1.2, 1.6, 2.0)
    outcome_runs: int = 20_000
    models: tuple[str, ...] = ml.classify.MODELS


SELECTIONS = (0.001, 0.005, 0.01, 0.05, 0.1)
FULL = Size(5000, 24, SELECTIONS, (30, 50, 100, 500, 1000), side_windows=(100, 500), side_selections=SELECTIONS)
QUICK = Size(2000, 16, (0.001, 0.01, 0.1), (30, 100, 1000), side_windows=(100,), side_selections=(0.001, 0.1))


def measure_scores(size: Size, *, out: Path, rng: int, progress: bool) -> pd.DataFrame:
    """Every metric of every predictor, with a row for each setting, subset of runs, predictor and metric."""
    side = {"window": list(size.side_windows)}
    grids: list[dict[str, list[Any]]] = [
        {"selection": list(size.selections), "window": list(size.windows)},
        side | {"S": list(size.S)},
        side | {"T": list(size.T)},
        side | {"network": list(NETWORKS), "selection": list(size.side_selections)},
    ]
    # The grids share a folder, so a setting that is in several of them is computed once.
    common = {"out": out, "rng": rng, "progress": progress}
    fixed = {"runs": size.runs, "continuations": size.continuations, "models": size.models}
    usual = {name: [value] for name, value in USUAL.items()}
    tables = [complete_sweep(score_setting, grid=usual | grid, **common, **fixed) for grid in grids]
    return pd.concat(tables).drop_duplicates([*SETTINGS, "among", "predictor", "metric"], ignore_index=True)


def measure_outcomes(size: Size, *, out: Path, rng: int, progress: bool) -> pd.DataFrame:
    """The collapse probability and the times to freeze, by network and selection."""
    grid = {"network": list(NETWORKS), "selection": list(SELECTIONS)}
    return complete_sweep(summarize_setting, grid=grid, out=out, rng=rng, progress=progress, runs=size.outcome_runs)


def score_setting(
    *,
    network: str,
    selection: float,
    S: float,
    T: float,
    window: int,
    runs: int,
    continuations: int,
    models: tuple[str, ...],
    rng: int,
) -> pd.DataFrame:
    """Train every model on one ensemble, and score them on a second."""
    seeds, game = generator(rng), abm.Game(R=1, S=S, T=T, P=0)
    settings: dict[str, Any] = {"game": game, "selection": selection, "runs": runs, "window": window, "progress": False}
    known, fresh = (abm.simulate_invasions(NETWORKS[network], **settings, rng=seeds) for _ in range(2))
    # Soft labels are as many as the ceiling's continuations, so that they too follow the study's size.
    soft = {model: continuations if model == "markov" else 0 for model in models}
    classifiers = [ml.Classifier(model, continuations=soft[model], rng=seeds, progress=False) for model in models]
    classifiers = [classifier.fit(known) for classifier in classifiers]
    return ml.evaluate(classifiers, fresh, continuations=continuations, rng=seeds, progress=False).scores.reset_index()


def summarize_setting(*, network: str, selection: float, runs: int, rng: int) -> dict[str, float]:
    """How one ensemble's runs end."""
    game = abm.Game(R=1, S=USUAL["S"], T=USUAL["T"], P=0)
    settings: dict[str, Any] = {"game": game, "selection": selection, "runs": runs, "window": 1, "progress": False}
    return abm.summarize(abm.simulate_invasions(NETWORKS[network], **settings, rng=rng))


def select(scores: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """The rows with these values, or lists of values. A setting not named is the usual one; None means any."""
    for column, values in (USUAL | {"among": "all", "metric": "accuracy"} | wanted).items():
        if values is not None and column in scores:
            scores = scores[scores[column].isin(np.atleast_1d(values))]
    return scores
