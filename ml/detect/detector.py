"""Detectors of an imminent tipping in the public goods game."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from tipwatch.core import checks, seeds
from tipwatch.core.errors import InputError
from tipwatch.ml import saving, training
from tipwatch.ml.detect.data import check_labelled, data_set
from tipwatch.ml.detect.features import FEATURES
from tipwatch.ml.detect.networks import INPUT_SHAPES, logistic_network, paper_network
from tipwatch.ml.detect.runs import steady_runs
from tipwatch.ml.detect.windows import STRIDE, WINDOW, as_shares, as_windows, residuals_of

DETECTORS = (*FEATURES, *INPUT_SHAPES)
BATCH = 4096


class TippingDetector:
    """Reads 500 rounds of the share of contributors, and gives the probability that they lead up to a tipping.

    Each window is detrended by itself, so a warning depends on no later round. The probability is that of a data set
    with as many positive windows as negative ones; `calibrate` turns it into an alarm with a known false-alarm rate.

    Args:
        kind: "drift", a logistic regression on how significantly the share is moving toward 50%; "variance", one on the
            residuals' log variance in ten blocks; "lstm", the paper's network, reading the residuals as one vector; or
            "lstm_steps", the same reading them round by round, which is far slower.
        epochs: The most passes of a network over the data. Training stops earlier once held-out runs stop improving.
        rng: A seed or a Generator, for a network's weights and batches.
        progress: Show a bar while a network trains.

    Attributes:
        threshold: The alarm level that `calibrate` found, or None.
        history: A network's loss by epoch.
    """

    def __init__(self, kind: str = "drift", *, epochs: int = 30, rng: seeds.Rng = None, progress: bool = True) -> None:
        self.kind = checks.choice("detector", kind, DETECTORS)
        self.epochs, self.seed, self.progress = checks.whole("epochs", epochs), seeds.seed_from(rng), progress
        self.threshold: float | None = None
        self.history: pd.DataFrame | None = None
        # A Keras model, or a logistic regression's weights and bias.
        self._model: Any = None

    def __repr__(self) -> str:
        return f"TippingDetector({self.kind!r})"

    def fit(self, data: xr.Dataset) -> Self:
        """Learn from a result of `data_set`, or any Dataset with `cooperation` (window, round), `label` and `run`."""
        check_labelled(data)
        labels = data["label"].values.astype(bool)
        if labels.all() or not labels.any():
            raise InputError("All the windows have one label; give both positive and negative ones.")
        x = _in_batches(FEATURES.get(self.kind, residuals_of), as_windows(data))
        if self.kind in FEATURES:
            from sklearn.linear_model import LogisticRegression

            centre = x.mean(axis=0)
            fitted = LogisticRegression(max_iter=1000).fit(x - centre, labels)
            self._model = [fitted.coef_.T, fitted.intercept_ - fitted.coef_ @ centre]
        else:
            self._model, self.history = training.train(
                functools.partial(paper_network, self.kind),
                x=x,
                y=labels,
                loss="binary_crossentropy",
                seed=self.seed,
                groups=data["run"].values,
                validation=0.1,
                scale=-1,
                epochs=self.epochs,
                batch_size=128 if self.kind == "lstm" else 32,
                patience=3,
                progress=self.progress,
            )
        self.threshold = None
        return self

    def predict_proba(self, windows: Any) -> np.ndarray:
        """One probability for each window of a data set, or each row of an array of shares with 500 columns."""
        self._check_fitted()
        windows = as_windows(windows)
        return _in_batches(self._probabilities, windows) if len(windows) else np.empty(0)

    def rolling_warning(self, series: Any, *, every: int = STRIDE, since: int = 0) -> pd.Series:
        """The probability at every `every`-th round from the 500th on, each from the 500 rounds that end there.

        A series that is still too short gives an empty result. To follow a growing series, give its former length as
        `since`: only the new warnings are computed, at a cost that does not grow with the series.
        """
        every, since = checks.whole("every", every), checks.whole("since", since, low=0)
        if isinstance(series, xr.DataArray) and series.ndim == 1:
            series = series.to_series()
        if isinstance(series, xr.Dataset | pd.DataFrame | str) or not hasattr(series, "__len__"):
            raise InputError("This is not one series; give one run's shares, such as games['cooperation'][0].")
        start = max(0, math.ceil((since - WINDOW + 1) / every)) * every
        recent = series.iloc[start:] if isinstance(series, pd.Series) else series[start:]
        shares = as_shares(recent)
        if shares.ndim != 1:
            raise InputError("These are several series; give one run's shares, such as games['cooperation'][0].")
        rounds = pd.RangeIndex(start, start + len(shares), name="round")
        if isinstance(recent, pd.Series):
            rounds = _checked_rounds(recent.index)
        windows = sliding_window_view(shares, WINDOW)[::every] if len(shares) >= WINDOW else np.empty((0, WINDOW))
        return pd.Series(self.predict_proba(windows), rounds[WINDOW - 1 :: every], name="warning")

    def calibrate(self, steady: Any, *, false_alarms: float = 0.05) -> Self:
        """Set `threshold` so that at most the share `false_alarms` of new runs like these ever pass it, on average.

        `steady` holds (run, round) shares of games without learning, as long as the runs to be watched.
        """
        false_alarms = checks.number("false_alarms", false_alarms, low=1e-6, high=0.5)
        series = np.atleast_2d(as_shares(steady["cooperation"] if isinstance(steady, xr.Dataset) else steady))
        rank = math.ceil((len(series) + 1) * (1 - false_alarms) - 1e-9)
        if rank > len(series) or series.shape[1] < WINDOW:
            raise InputError(
                f"{len(series):,} runs of {series.shape[1]:,} rounds cannot fix false alarms at {false_alarms:g}; "
                f"give at least {math.ceil(1 / false_alarms - 1):,} runs of at least {WINDOW} rounds."
            )
        self.threshold = float(sorted(self.rolling_warning(shares).max() for shares in series)[rank - 1])
        return self

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a .keras file, with the threshold, that `ml.load` opens."""
        self._check_fitted()
        model = logistic_network(*self._model) if self.kind in FEATURES else self._model
        parameters, fitted = {"kind": self.kind, "epochs": self.epochs}, {"threshold": self.threshold}
        saving.write(saving.Saved(model, "detector", parameters, self.seed, fitted), path, overwrite=overwrite)

    @classmethod
    def from_saved(cls, saved: saving.Saved) -> Self:
        """The detector in a model file; `ml.load` calls this."""
        detector = cls(**saved.parameters, rng=saved.seed)
        network = saved.model.open()
        detector._model = network.get_weights() if detector.kind in FEATURES else network
        detector.threshold = saved.fitted["threshold"]
        return detector

    def _probabilities(self, windows: np.ndarray) -> np.ndarray:
        if self.kind in FEATURES:
            weights, bias = self._model
            return expit(FEATURES[self.kind](windows) @ weights + bias)[:, 0]
        # Round by round, each window takes megabytes of activations.
        batch_size = 1024 if self.kind == "lstm" else 128
        return training.predict(self._model, residuals_of(windows), batch_size=batch_size)[:, 0].astype(float)

    def _check_fitted(self) -> None:
        if self._model is None:
            raise InputError("The detector has not been trained; call fit(ml.detect.data_set()) first.")


def ready_detector(*, rounds: int = 3000) -> TippingDetector:
    """A drift detector, fitted on the spot without TensorFlow, and always the same.

    Its threshold gives false alarms in about 5% of steady runs of `rounds` rounds.
    """
    detector = TippingDetector("drift", rng=0).fit(data_set(1, windows=3000, rng=0, progress=False))
    return detector.calibrate(steady_runs(199, rounds=rounds, rng=1))


def _in_batches(function: Callable[[np.ndarray], np.ndarray], windows: np.ndarray) -> np.ndarray:
    starts = range(0, len(windows), BATCH)
    return np.concatenate([function(windows[start : start + BATCH].astype(float)) for start in starts])


def _checked_rounds(index: pd.Index) -> pd.Index:
    steps = np.diff(index.to_numpy()) if index.dtype.kind in "iuf" else np.ones(0)
    if not (index.is_monotonic_increasing and index.is_unique and np.allclose(steps, steps[:1])):
        raise InputError("The series' index does not rise evenly; give one run, with one value a round in order.")
    return index
