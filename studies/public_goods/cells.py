"""The study's measurements. Each function is one cell of a sweep, and gives rows of one layout.

A row says what was `measure`d, `of` which detector or indicator, and gives the `value` with its interval from `low` to
`high`. The rows of a curve have a `round` too.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tipwatch import abm, ews, ml
from tipwatch.core import intervals
from tipwatch.core.intervals import Estimate
from tipwatch.core.seeds import generator
from tipwatch.ml import detect

KINDS = ("lstm", "variance", "drift")
INDICATORS = ("ac1", "sd", "skew", "kurtosis", "cv", "reddening", "dfa")
ALL_PLAY_ALL = "all play all"
TOPOLOGIES = {ALL_PLAY_ALL: None, "Goh, γ = 0.2": 0.2, "Goh, γ = 1": 1, "Goh, γ = 2": 2}
# Isolated nodes never freeze, so runs on networks cost all their rounds. The slowest tip after about 5,000.
LIMITS = dict.fromkeys(TOPOLOGIES, 10_000) | {ALL_PLAY_ALL: 50_000}
# Long enough to watch nearly every run on a network from its start.
HALVES_ROUNDS = 5000
# The indicators stop short of the tipping, as in the paper, since the fall itself would swamp them.
MARGIN = 50


def detector_path(folder: str | Path, number: int, kind: str) -> Path:
    """Where the detector that was trained on one data set is kept."""
    return Path(folder) / f"set-{number}-{kind}.keras"


def score_detectors(
    *, number: int, share: float, runs: int, folder: str, rng: int, progress: bool = True
) -> pd.DataFrame:
    """Train each detector on `share` of a data set, score it under both splits and on whole runs, and save it."""
    chance = generator(rng)
    data = detect.data_set(number, windows=round(share * detect.PAPER_WINDOWS[number]), rng=chance, progress=progress)
    by_run, at_random = (detect.split(data, by=by, rng=chance) for by in ("run", "window"))
    calibration, steady = (detect.steady_runs(4 * runs - 1 + extra, rng=chance) for extra in (0, 1))
    tipping, noisier = detect.tipping_runs(2 * runs, rng=chance), detect.steady_runs(runs, deviation=0.1, rng=chance)
    rows, right = [], {}
    for kind in KINDS:
        leaky = ml.TippingDetector(kind, rng=chance, progress=progress).fit(at_random[0])
        detector = ml.TippingDetector(kind, rng=chance, progress=progress).fit(by_run[0]).calibrate(calibration)
        detector.save(detector_path(folder, number, kind), overwrite=True)
        right[kind] = (detector.predict_proba(by_run[1]) > 0.5) == by_run[1]["label"].values
        scores = {
            "accuracy at random": detect.accuracy(leaky, at_random[1]),
            "accuracy by run": detect.accuracy(detector, by_run[1]),
            **detect.alarm_scores(detector, tipping=tipping, steady=steady),
            "false_alarms at deviation 0.1": detect.false_alarm_rate(detector, noisier),
        }
        if kind != "lstm":
            scores["gain over lstm"] = detect.mean_by_run(
                1.0 * right[kind] - right["lstm"], runs=by_run[1]["run"].values
            )
        rows += [row(measure, kind, score) for measure, score in scores.items()]

    told = ml.TippingDetector("variance").fit(_times_size(by_run[0]))
    positive = data.isel(window=data["label"].values)
    rows += [
        row("accuracy by run", "variance times n", detect.accuracy(told, _times_size(by_run[1]))),
        row("overlap at random", "windows", _overlap(*at_random)),
        row(
            "past the tipping", "windows", detect.mean_by_run(positive["lead"].values <= 0, runs=positive["run"].values)
        ),
    ]
    return pd.DataFrame(rows)


def score_slower_learning(*, learning_rate: float, share: float, rng: int, progress: bool = True) -> pd.DataFrame:
    """Accuracy on data set 1, split by run, at another value of the g that the paper leaves out."""
    chance, windows = generator(rng), round(share * detect.PAPER_WINDOWS[1])
    data = detect.data_set(1, windows=windows, learning_rate=learning_rate, rng=chance, progress=progress)
    train, test = detect.split(data, rng=chance)
    fitted = (ml.TippingDetector(kind, rng=chance, progress=progress).fit(train) for kind in KINDS)
    return pd.DataFrame([row("accuracy by run", each.kind, detect.accuracy(each, test)) for each in fitted])


def watch_runs(*, topology: str, runs: int, folder: str, rng: int) -> pd.DataFrame:
    """Mean warnings and indicators before the tipping of unseen runs, with lead times and trends."""
    shares = detect.tipping_runs(runs, limit=LIMITS[topology], rng=rng, **_network(topology))["cooperation"]
    rows = []
    for number, kind in ((1, "lstm"), (2, "lstm"), (1, "variance"), (1, "drift")):
        detector, name = ml.load(detector_path(folder, number, kind)), f"{kind}, set {number}"
        curves = detect.warning_curves(detector, shares)
        leads = detect.lead_times(curves, threshold=detector.threshold)
        rows += [row("lead", name, intervals.median(leads.to_numpy())), *_warning_curve(name, curves)]

    # Mirroring the runs that tip up keeps skew and CV from cancelling between the two directions.
    recent = shares.dropna("round").values[:, :-MARGIN]
    falling = np.where(recent[:, :1] > 0.5, recent, 1 - recent)
    smoothing: dict[str, Any] = {"detrend": "savgol", "bandwidth": 101, "order": 5}
    found = ews.indicators(falling, indicators=INDICATORS, window=detect.WINDOW, stride=detect.STRIDE, **smoothing)
    for name, values in found.items():
        rounds = -MARGIN - 1 - detect.STRIDE * np.arange(values.shape[1])[::-1]
        rows += [row("tau", name, intervals.mean(ews.kendall_tau(values))), *_curve(name, rounds, values.T)]
    return pd.DataFrame(rows)


def compare_halves(
    *, topology: str, centrality: str, rank_isolated: bool, runs: int, folder: str, rng: int
) -> pd.DataFrame:
    """How many rounds earlier the periphery raises an alarm than the core does in the same run."""
    chance = generator(rng)
    options: dict[str, Any] = _network(topology) | {"centrality": centrality, "rank_isolated": rank_isolated}
    options |= {"rounds": HALVES_ROUNDS, "rng": chance}
    tipping, steady = detect.tipping_runs(runs, limit=LIMITS[topology], **options), detect.steady_runs(runs, **options)
    rows = []
    for number, kind in ((2, "lstm"), (1, "variance"), (1, "drift")):
        # Half a population is noisier than a whole one, and needs its own threshold.
        detector = ml.load(detector_path(folder, number, kind)).calibrate(
            np.concatenate([steady["core"], steady["periphery"]])
        )
        curves = {half: detect.warning_curves(detector, tipping[half]) for half in ("core", "periphery")}
        core, periphery = (detect.lead_times(each, threshold=detector.threshold) for each in curves.values())
        rows.append(row("periphery's advance", kind, intervals.mean((periphery - core).to_numpy())))
        if kind == "lstm":
            rows += [point for half, each in curves.items() for point in _warning_curve(half, each)]
    return pd.DataFrame(rows)


def _network(topology: str) -> dict[str, Any]:
    gamma = TOPOLOGIES[topology]
    return {} if gamma is None else {"network": partial(abm.Goh, gamma=gamma, connected=False)}


def _times_size(data: xr.Dataset) -> xr.Dataset:
    """The windows with their noise rescaled to that of the largest population, so that it no longer depends on n."""
    return data.assign(cooperation=data["cooperation"] * np.sqrt(data["n"] / 500).astype(np.float32))


def _overlap(train: xr.Dataset, test: xr.Dataset) -> Estimate:
    """The share of test windows that have nine tenths of their rounds in common with some training window."""
    seen, asked = (part[["run", "end"]].to_dataframe().sort_values("end") for part in (train, test))
    near = pd.merge_asof(
        asked, seen.assign(found=1), on="end", by="run", direction="nearest", tolerance=detect.WINDOW // 10
    )
    return detect.mean_by_run(near["found"].notna().to_numpy(), runs=near["run"].to_numpy())


def _warning_curve(name: str, curves: pd.DataFrame) -> Iterator[dict[str, Any]]:
    covered = curves.dropna()
    for each in _curve(name, covered.index.to_numpy(), covered.to_numpy()):
        yield each | {"low": max(each["low"], 0), "high": min(each["high"], 1)}


def _curve(name: str, rounds: np.ndarray, by_round: np.ndarray) -> Iterator[dict[str, Any]]:
    for moment, values in zip(rounds, by_round, strict=True):
        yield row("curve", name, intervals.mean(values)) | {"round": moment}


def row(measure: str, of: str, estimate: Estimate) -> dict[str, Any]:
    """One measurement, in the layout of all the tables."""
    return {"measure": measure, "of": of, "value": estimate.value, "low": estimate.low, "high": estimate.high}
