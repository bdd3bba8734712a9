"""The study's settings and its measurements. The paper states few settings, so all but the windows are ours."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tipwatch import abm, ml
from tipwatch.core import intervals
from tipwatch.core.seeds import generator
from tipwatch.ml.classify.ceiling import expected_scores
from tipwatch.studies.sweeping import complete_sweep

NETWORKS = {"small_world": abm.SmallWorld(), "random": abm.RandomNetwork(), "scale_free": abm.BarabasiAlbert()}
# Where a setting is not the one being varied, it has this value.
USUAL: dict[str, Any] = {"network": "random", "selection": 0.1, "S": -0.6, "T": 1.6}
SETTINGS = [*USUAL, "window"]
THINNED = 10
FOR_EACH_SETTING = ("runs", "continuations", "models", "points", "epochs", "batch_size", "thinning")


@dataclass(frozen=True)
class Size:
    """How much of the study is run. `runs` is the number trained on in each setting, and also the number tested on.

    `points` is the most steps that the networks read, and None means whole windows, as in the paper. `epochs` and
    `batch_size` are theirs too. At each (network, window) in `thinning`, the default, thinned networks run as well.
    """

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
    points: int | None = None
    epochs: int | None = None
    batch_size: int = 128
    thinning: tuple[tuple[str, int], ...] = ()


SELECTIONS = (0.001, 0.005, 0.01, 0.05, 0.1)
WINDOWS = (30, 50, 100, 500, 1000)
# On a scale-free network the counts hide the most, so there the steps between have the most to add.
THINNING = (("scale_free", 100), *(("random", window) for window in WINDOWS))
FULL = Size(5000, 24, SELECTIONS, WINDOWS, side_windows=(100, 500), side_selections=SELECTIONS, thinning=THINNING)
QUICK = Size(2000, 16, (0.001, 0.01, 0.1), (30, 100, 1000), (100,), side_selections=(0.001, 0.1), points=THINNED)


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
    fixed = {name: getattr(size, name) for name in FOR_EACH_SETTING}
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
    points: int | None,
    epochs: int | None,
    batch_size: int,
    thinning: tuple[tuple[str, int], ...],
    rng: int,
) -> pd.DataFrame:
    """Train every model on one ensemble, and score them on a second."""
    seeds, training = generator(rng), {"points": points, "epochs": epochs, "batch_size": batch_size}
    known, fresh = (_invasions(network, selection, S, T, runs=runs, window=window, rng=seeds) for _ in range(2))
    # Soft labels are as many as the ceiling's continuations, so that they too follow the study's size.
    options: dict[str, dict[str, Any]] = {
        name: {"model": name} | ({"continuations": continuations} if name == "markov" else training) for name in models
    }
    usual = (selection, S, T) == (USUAL["selection"], USUAL["S"], USUAL["T"])
    paired = [name for name in models if name != "markov" and usual and (network, window) in thinning]
    options |= {f"thinned {name}": {"model": name, "points": THINNED} for name in paired}
    fitted = {name: ml.Classifier(**each, rng=seeds, progress=False).fit(known) for name, each in options.items()}
    found = ml.evaluate(fitted, fresh, continuations=continuations, rng=seeds, progress=False)
    gains = [row for name in paired for row in _gains_from_whole(found.predictions, name)]
    return pd.DataFrame([*found.scores.reset_index().to_dict("records"), *gains])


def _gains_from_whole(predictions: pd.DataFrame, model: str) -> Iterator[dict[str, Any]]:
    """By how much a network does better on whole windows than on thinned ones, scored on the same continuations."""
    risk = predictions["ceiling"].to_numpy()
    whole, thinned = (expected_scores(predictions[name].to_numpy(), risk) for name in (model, f"thinned {model}"))
    gains = {"accuracy": whole["accuracy"] - thinned["accuracy"], "brier": thinned["brier"] - whole["brier"]}
    for metric, gain in gains.items():
        value, low, high = astuple(intervals.mean(gain))[:3]
        yield {"among": "all", "predictor": model, "metric": f"{metric}_gain", "value": value, "low": low, "high": high}


def summarize_setting(*, network: str, selection: float, runs: int, rng: int) -> dict[str, float]:
    """How one ensemble's runs end."""
    return abm.summarize(_invasions(network, selection, USUAL["S"], USUAL["T"], runs=runs, window=1, rng=rng))


def select(scores: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """The rows with these values, or lists of values. A setting not named is the usual one; None means any."""
    for column, values in (USUAL | {"among": "all", "metric": "accuracy"} | wanted).items():
        if values is not None and column in scores:
            scores = scores[scores[column].isin(np.atleast_1d(values))]
    return scores


def _invasions(network: str, selection: float, S: float, T: float, **size: Any) -> xr.Dataset:
    game = abm.Game(R=1, S=S, T=T, P=0)
    return abm.simulate_invasions(NETWORKS[network], game=game, selection=selection, progress=False, **size)
