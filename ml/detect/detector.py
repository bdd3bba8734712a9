"""Detectors of an imminent tipping in the public goods game."""

import functools
import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from tipwatch.core import checks, seeds
from tipwatch.core.errors import InputError
from tipwatch.core.series.spacing import check_even
from tipwatch.ml import saving, training
from tipwatch.ml.classify import logistic
from tipwatch.ml.detect.data import check_labelled, data_set
from tipwatch.ml.detect.features import FEATURES
from tipwatch.ml.detect.runs import steady_runs
from tipwatch.ml.detect.windows import STRIDE, WINDOW, as_shares, as_windows, residuals_of
from tipwatch.ml.estimator import Estimator

# A gradient through 500 rounds now and then explodes, and few epochs can be afforded, so the rate falls over them.
TRAINING: dict[str, dict[str, Any]] = {
    "lstm": {"batch_size": 128},
    "lstm_steps": {"batch_size": 64, "clip": 1.0, "final_rate": 2e-5},
}
DETECTORS = (*FEATURES, *TRAINING)
WINDOWS_AT_ONCE = 4096


class TippingDetector(Estimator):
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

    KIND = "detector"
    threshold: float | None = None
    history: pd.DataFrame | None = None

    def __init__(self, kind: str = "drift", *, epochs: int = 30, rng: seeds.Rng = None, progress: bool = True) -> None:
        self.kind, self.epochs, self.rng, self.progress = kind, epochs, rng, progress

    def fit(self, data: xr.Dataset) -> Self:
        """Learn from a result of `data_set`, or any Dataset with `cooperation` (window, round), `label` and `run`."""
        kind, seed = checks.choice("detector", self.kind, DETECTORS), seeds.seed_from(self.rng)
        check_labelled(data)
        labels = data["label"].values.astype(bool)
        if labels.all() or not labels.any():
            raise InputError("All the windows have one label; give both positive and negative ones.")
        x = _in_batches(FEATURES.get(kind, residuals_of), as_windows(data))
        if kind in FEATURES:
            self._regression, self.network_, self.history = logistic.fit(x, labels, standardise=False), None, None
        else:
            from tipwatch.ml.detect.networks import paper_network

            self.network_, self.history = training.train(
                functools.partial(paper_network, kind),
                x=x,
                y=labels,
                loss="binary_crossentropy",
                seed=seed,
                groups=data["run"].values,
                validation=0.1,
                scale=-1,
                epochs=self.epochs,
                patience=3,
                shortcut=_shortcut(kind),
                progress=self.progress,
                **TRAINING[kind],
            )
        self.kind_, self.threshold, self.seed_ = kind, None, seed
        return self

    def predict_proba(self, windows: Any) -> np.ndarray:
        """One probability for each window of a data set, or each row of an array of shares with 500 columns."""
        self._check_fitted()
        windows = as_windows(windows)
        return _in_batches(self._probabilities, windows) if len(windows) else np.empty(0)

    def predict(self, windows: Any) -> np.ndarray:
        """Whether each window is likelier to lead up to a tipping than not. For alarms, use `threshold`."""
        return self.predict_proba(windows) > 0.5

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
            rounds = recent.index
            if not (rounds.is_monotonic_increasing and rounds.is_unique):
                raise InputError("The series' index does not rise; give one run, with one value a round in order.")
            if rounds.dtype.kind in "iuf":
                check_even(rounds, cure="give one run, with an index of one value a round")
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

    def _learned(self) -> dict[str, Any]:
        history = None if self.history is None else saving.plain_history(self.history)
        regression = self._regression if self.kind_ in FEATURES else None
        return {"kind": self.kind_, "threshold": self.threshold, "history": history, "regression": regression}

    def _restore(self, learned: dict[str, Any]) -> None:
        self.kind_ = checks.choice("detector", learned.get("kind", self.kind), DETECTORS)
        self.threshold = learned["threshold"]
        self.history = saving.history_from(learned["history"]) if learned.get("history") else None
        if "regression" in learned:
            self._regression = learned["regression"]
        elif self.kind_ in FEATURES:  # format 1 held it as a network of one unit
            slopes, intercept = self.network_.get_weights()
            self._regression, self.network_ = {"slopes": slopes[:, 0].tolist(), "intercept": intercept.item()}, None

    def _probabilities(self, windows: np.ndarray) -> np.ndarray:
        if self.kind_ in FEATURES:
            return logistic.predict(self._regression, FEATURES[self.kind_](windows))
        network, size = self._through(_shortcut(self.kind_)), TRAINING[self.kind_]["batch_size"]
        return training.predict(network, residuals_of(windows), batch_size=size)[:, 0].astype(float)


def ready_detector(*, rounds: int = 3000) -> TippingDetector:
    """A drift detector, fitted on the spot without TensorFlow, and always the same.

    Its threshold gives false alarms in about 5% of steady runs of `rounds` rounds.
    """
    detector = TippingDetector("drift", rng=0).fit(data_set(1, windows=3000, rng=0, progress=False))
    return detector.calibrate(steady_runs(199, rounds=rounds, rng=1))


def _in_batches(function: Callable[[np.ndarray], np.ndarray], windows: np.ndarray) -> np.ndarray:
    starts = range(0, len(windows), WINDOWS_AT_ONCE)
    return np.concatenate([function(windows[start : start + WINDOWS_AT_ONCE].astype(float)) for start in starts])


def _shortcut(kind: str) -> Callable[[Any], Any] | None:
    from tipwatch.ml.backend import has_shortcuts
    from tipwatch.ml.detect.networks import tabulated

    return tabulated if kind == "lstm_steps" and has_shortcuts() else None
