"""Predicting from a run's first steps whether it will end in collapse."""

import math
import warnings
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from tipwatch.core import checks, seeds
from tipwatch.core.errors import InputError
from tipwatch.ml import saving, training
from tipwatch.ml.classify import ceiling, features, perceptrons, provenance
from tipwatch.ml.classify.baselines import fit_baselines
from tipwatch.ml.classify.windows import Windows, as_windows

PAPER_MODELS = ("seq_lstm", "cnn_seq_lstm", "cnn_lstm", "text_cnn", "transformer")
MODELS = ("markov", *PAPER_MODELS)
OWN_MODEL = "custom"
FEWEST_RUNS = 10
# Updates spent on soft labels by default: a few seconds.
LABELLING_UPDATES = 2.5e8
# By default training lasts about this many optimizer steps, so that a small ensemble gets more epochs.
STEPS = 600


class Classifier:
    """The probability that an invasion ends in collapse, given its first `window` steps.

    Args:
        model: "markov", our default, reads the state at the window's end: who defects where if the runs carry that,
            and otherwise the counts. "seq_lstm", "cnn_seq_lstm", "cnn_lstm", "text_cnn" and "transformer" are the
            networks of Yang, Cavaliere et al. (2025). You may also give a Keras model, or a function from the input's
            shape to one, that maps scaled (window, 5) counts to one probability. A copy of it is trained.
        points: The paper's networks read at most this many evenly spaced steps, ending with the window's last.
            None gives them every step.
        continuations: Each training state is played on this many times, and the share that collapse is learned in
            place of the one outcome. None means as many as take a few seconds for "markov", and 0 for the others.
        epochs: Passes over the training runs. None chooses by their number.
        batch_size: Runs in each optimizer step.
        learning_rate: Adam's first rate, which then falls along a cosine.
        validation: The share of runs held out to choose the best epoch and to stop early.
        rng: A seed or Generator. The same seed and runs give the same classifier.
        workers: Cores for the continuations; all by default.
        progress: Show a bar during long work.

    After `fit`, `network_` is the Keras model, `history_` its losses by epoch, and `trained_on_` a record of the runs.
    """

    history_: pd.DataFrame
    trained_on_: dict[str, Any]
    baselines_: dict[str, Any]
    seed_: int
    _stored: saving.StoredNetwork
    _perceptrons: dict[str, Any]

    def __init__(
        self,
        model: Any = "markov",
        *,
        points: int | None = 10,
        continuations: int | None = None,
        epochs: int | None = None,
        batch_size: int = 128,
        learning_rate: float = 0.01,
        validation: float = 0.15,
        rng: seeds.Rng = None,
        workers: int | None = None,
        progress: bool = True,
    ) -> None:
        self.model = model if callable(model) else checks.choice("model", model, MODELS)
        self.points, self.continuations, self.epochs = points, continuations, epochs
        self.batch_size, self.learning_rate, self.validation = batch_size, learning_rate, validation
        self.rng, self.workers, self.progress = rng, workers, progress

    def __repr__(self) -> str:
        return f"Classifier({self.name!r})"

    @property
    def name(self) -> str:
        """The model's name, or "custom" for a user's own."""
        return self.model if isinstance(self.model, str) else OWN_MODEL

    @cached_property
    def network_(self) -> Any:
        """The trained Keras model. "markov" predicts from a copy of its weights, which later changes do not reach."""
        self._check_fitted()
        return self._stored.open()

    @property
    def window(self) -> int:
        """The number of steps that the fitted classifier reads."""
        self._check_fitted()
        return self.trained_on_["window"]

    def fit(self, runs: Any, *, collapsed: Any = None, window: int | None = None) -> Self:
        """Learn from runs whose outcomes are known. Unfinished runs are left out.

        Args:
            runs: An ensemble; a DataFrame of C, D, CC, CD and DD with a `run` column, or a list with a DataCollector's
                DataFrame for each run; or an array (run, step, 5).
            collapsed: Each run's outcome. An ensemble carries it, and a table gives it in a column of this name or by
                going on until each run has frozen.
            window: Learn from this many first steps, rather than from all that there are.
        """
        windows = with_outcomes(as_windows(runs, collapsed=collapsed, window=window, trim=True))
        _check_learnable(windows)
        seed, batch_size = seeds.seed_from(self.rng), checks.whole("batch_size", self.batch_size)
        # A frozen run needs no predicting, so it is learned from only where the rest would be too few.
        undecided = windows.outcome[windows.undecided]
        enough = len(undecided) >= FEWEST_RUNS and undecided.min() != undecided.max()
        learnable = windows.undecided if enough else np.ones(len(windows.outcome), bool)
        examples = windows.where(learnable)

        x, from_counts = self._inputs(examples, states=True)
        reads_states = self.name == "markov" and x.shape[1] > from_counts
        y, continuations = self._labels(examples, seed, states=reads_states)
        epochs = int(np.clip(STEPS * batch_size / len(x), 5, 40)) if self.epochs is None else self.epochs
        self.network_, self.history_ = training.train(
            partial(self._build, x.shape[1:], from_counts),
            x=x,
            y=np.repeat(y[:, None], 1 + reads_states, axis=1),
            loss="binary_crossentropy",
            seed=seed,
            validation=self.validation,
            scale=-1,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=self.learning_rate,
            final_rate=checks.number("learning_rate", self.learning_rate, low=1e-12) / 100,
            clip=1.0,
            patience=8,
            progress=self.progress,
            description=f"Training {self.name}",
        )
        if self.name == "markov":
            self._perceptrons = perceptrons.plain(self.network_)
        self.seed_, self.baselines_ = seed, fit_baselines(windows, learnable)
        self.trained_on_ = provenance.describe(windows) | {"runs": len(windows.outcome), "continuations": continuations}
        return self

    def predict_proba(self, runs: Any, *, trim: bool = False) -> np.ndarray:
        """Each run's probability of collapse, which is 0 or 1 if it froze inside the window.

        `runs` takes the forms that `fit` does; one DataCollector's DataFrame is one run. A table's runs come in
        the order of their first rows. Runs longer than the window are refused unless `trim` is set, which uses
        their first steps.
        """
        windows = as_windows(runs, window=self.window, trim=trim)
        provenance.check_alike(self.trained_on_, windows)
        return self.predict_windows(windows)

    def predict(self, runs: Any, *, trim: bool = False) -> np.ndarray:
        """Whether collapse is the likelier end of each run."""
        return self.predict_proba(runs, trim=trim) > 0.5

    def predict_windows(self, windows: Windows) -> np.ndarray:
        """`predict_proba` for windows that have been checked already."""
        probability = np.zeros(len(windows.counts))
        if windows.undecided.any():
            probability[windows.undecided] = self._answers(windows.where(windows.undecided))
        return windows.settle(probability)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the classifier, with its scaling, baselines and training record, to a .keras file for `ml.load`."""
        names = ("points", "continuations", "epochs", "batch_size", "learning_rate", "validation")
        parameters = {"model": self.name, **{name: getattr(self, name) for name in names}}
        fitted = {"window": self.window, "trained_on": self.trained_on_, "baselines": self.baselines_}
        fitted["history"] = saving.plain_history(self.history_)
        if self.name == "markov":
            fitted["perceptrons"] = self._perceptrons
        saving.write(
            saving.Saved(self.network_, "classifier", parameters, self.seed_, fitted), path, overwrite=overwrite
        )

    @classmethod
    def from_saved(cls, saved: saving.Saved) -> Self:
        """Rebuild the classifier for `ml.load`."""
        parameters = dict(saved.parameters)
        if parameters["model"] == OWN_MODEL:
            parameters["model"] = saved.model.open().layers[-1]
        classifier = cls(**parameters, rng=saved.seed)
        classifier._stored, classifier.seed_ = saved.model, saved.seed
        classifier.trained_on_, classifier.baselines_ = saved.fitted["trained_on"], saved.fitted["baselines"]
        if classifier.name == "markov":
            classifier._perceptrons = saved.fitted.get("perceptrons") or perceptrons.plain(classifier.network_)
        classifier.history_ = saving.history_from(saved.fitted["history"])
        return classifier

    def _check_fitted(self) -> None:
        if not hasattr(self, "trained_on_"):
            raise InputError("This classifier is not trained yet; call fit first.")

    def _answers(self, windows: Windows) -> np.ndarray:
        if self.name == "markov":
            x, _ = self._inputs(windows, states=len(self._perceptrons["answers"]) == 2)
            return perceptrons.predict(self._perceptrons, x)
        return training.predict(self.network_, self._inputs(windows, states=False)[0], batch_size=512)[:, 0]

    def _inputs(self, windows: Windows, *, states: bool) -> tuple[np.ndarray, int]:
        """What the network reads, and how many of its columns come from the counts."""
        if self.name != "markov":
            steps = windows.counts.shape[1]
            whole = self.points is None or self.name == OWN_MODEL
            stride = 1 if whole else math.ceil(steps / checks.whole("points", self.points))
            return windows.counts[:, (steps - 1) % stride :: stride].astype(np.float32), 0
        x = features.count_features(windows.counts)
        if states and windows.runs is not None and windows.replayable:
            try:
                return np.hstack([x, features.state_features(windows.runs)]), x.shape[1]
            except InputError as error:
                warnings.warn(f"Only the counts are used. {error}", stacklevel=3)
        return x, x.shape[1]

    def _labels(self, windows: Windows, seed: int, *, states: bool) -> tuple[np.ndarray, int]:
        count = 0 if self.continuations is None else checks.whole("continuations", self.continuations, low=0)
        if self.continuations is None and states:
            each = ceiling.affordable(windows, updates=LABELLING_UPDATES) / len(windows.names)
            count = int(min(each, ceiling.BY_DEFAULT)) // 2 * 2
        if count == 0:
            return windows.outcome, 0
        futures = ceiling.continue_windows(
            windows, continuations=count, seed=seeds.child_seed(seed, 3), workers=self.workers, progress=self.progress
        )
        return (futures.collapses + windows.outcome) / (futures.finished + 1), count

    def _build(self, shape: tuple[int, ...], from_counts: int) -> Any:
        from tipwatch.ml.classify import networks

        if self.name == "markov":
            return networks.markov(shape, from_counts=from_counts)
        return networks.own(self.model, shape) if self.name == OWN_MODEL else getattr(networks, self.name)(shape)


def with_outcomes(windows: Windows) -> Windows:
    """The runs whose outcome is known."""
    known = ~np.isnan(windows.outcome)
    if not known.any():
        raise InputError("No run has a known outcome; give collapsed=, or runs that go on until they freeze.")
    if not known.all():
        warnings.warn(
            f"{(~known).sum():,} of {len(known):,} runs did not finish and are left out, "
            "which favours the quicker outcome.",
            stacklevel=3,
        )
    return windows.where(known)


def _check_learnable(windows: Windows) -> None:
    if windows.outcome.min() == windows.outcome.max():
        raise InputError(
            f"All {len(windows.outcome):,} training runs end in {'collapse' if windows.outcome[0] else 'recovery'}, "
            "and learning needs both outcomes; simulate more runs, or change the selection or the game."
        )
    if len(windows.outcome) < FEWEST_RUNS:
        raise InputError(f"There are only {len(windows.outcome)} training runs; give at least {FEWEST_RUNS}.")
