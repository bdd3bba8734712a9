"""The paper's LSTM, reading round by round, beside the best that its windows allow."""

import itertools
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from tipwatch import ml
from tipwatch.core.seeds import child_seed
from tipwatch.ml import detect
from tipwatch.ml.detect.data import FEWEST_WINDOWS
from tipwatch.ml.detect.evaluation import share_right
from tipwatch.studies.public_goods import limits
from tipwatch.studies.public_goods.cells import detector_path, row
from tipwatch.studies.sweeping import complete_sweep

# The paper does not give its own. Each pass over a full data set takes minutes of one core.
EPOCHS = {1: 6, 2: 3}


def measure(work: Path, *, share: float, seed: int, progress: bool) -> pd.DataFrame:
    """The accuracies on both data sets. Finished parts are kept in `work`."""
    common: dict[str, Any] = {"grid": {"number": [1, 2]}, "share": share, "windows_seed": seed, "rng": seed}
    folder = str(work.resolve() / "detectors")
    network = complete_sweep(score_network, out=work / "round_by_round", folder=folder, progress=progress, **common)
    others = complete_sweep(score_limits, out=work / "limits", progress=progress, **common)
    return pd.concat([network, others]).drop(columns="seed").sort_values("number", kind="stable", ignore_index=True)


def paper_windows(number: int, *, share: float, seed: int) -> tuple[xr.Dataset, dict[str, xr.Dataset]]:
    """Training windows split off at random, as in the paper, with the rest and with as many windows of unseen runs.

    One network is scored on both, so the difference is what the overlap of windows gives away and no luck of training.
    """
    size = round(share * detect.PAPER_WINDOWS[number])
    data = detect.data_set(number, windows=size, rng=child_seed(seed, number, 0), progress=False)
    train, at_random = detect.split(data, by="window", rng=child_seed(seed, number, 1))
    size = max(FEWEST_WINDOWS, at_random.sizes["window"])
    unseen = detect.data_set(number, windows=size, rng=child_seed(seed, number, 2), progress=False)
    return train, {"at random": at_random, "by run": unseen}


def score_network(
    *, number: int, share: float, folder: str, windows_seed: int, rng: int, progress: bool = True
) -> pd.DataFrame:
    """The network's accuracy under both splits. Training takes long, so its result is kept at once."""
    train, tests = paper_windows(number, share=share, seed=windows_seed)
    if not (path := detector_path(folder, number, "lstm_steps")).exists():
        ml.TippingDetector("lstm_steps", epochs=EPOCHS[number], rng=windows_seed, progress=progress).fit(train).save(
            path
        )
    return _scores({"lstm_steps": ml.load(path).predict_proba}, tests)


def score_limits(*, number: int, share: float, windows_seed: int, rng: int) -> pd.DataFrame:
    """On the same windows: the variance baseline, the best use of the noise's size, and what all of a window allows."""
    train, tests = paper_windows(number, share=share, seed=windows_seed)
    predictors = {
        "variance": ml.TippingDetector("variance", rng=rng).fit(train).predict_proba,
        "best from the noise": limits.from_noise(train),
        "detrending undone": limits.from_everything(train),
    }
    return _scores(predictors, tests)


def _scores(predictors: dict[str, limits.Predictor], tests: dict[str, xr.Dataset]) -> pd.DataFrame:
    rows = []
    for (name, predict), (split, test) in itertools.product(predictors.items(), tests.items()):
        right = (predict(test) > 0.5) == test["label"].values
        rows.append(row(f"accuracy {split}", name, share_right(right, runs=test["run"].values)))
    return pd.DataFrame(rows)
