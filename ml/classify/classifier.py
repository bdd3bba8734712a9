"""Predicting from a run's first steps whether it will end in collapse."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from tipwatch.core import checks, seeds
from tipwatch.core.errors import InputError
from tipwatch.ml import saving, training
from tipwatch.ml.classify import ceiling, perceptrons, provenance, reporters
from tipwatch.ml.classify.baselines import fit_baselines
from tipwatch.ml.classify.examples import correcting_network, learnable_runs, network_inputs
from tipwatch.ml.classify.inputs import as_windows, with_outcomes
from tipwatch.ml.classify.windows import Windows
from tipwatch.ml.estimator import Estimator

PAPER_MODELS = ("seq_lstm", "cnn_seq_lstm", "cnn_lstm", "text_cnn", "transformer")
MODELS = ("markov", *PAPER_MODELS)
OWN_MODEL = "custom"
# Updates spent on soft labels by default: a few seconds.
LABELLING_UPDATES = 2.5e8
# By default training lasts about this many optimizer steps, so that a small ensemble gets more epochs.
STEPS = 600
# Most of the answer is in the regression that "markov" starts from on reporters, so it is corrected this gently.
CORRECTING_RATE = 0.3


class Classifier(Estimator):
    """The probability that a run ends in collapse, given its first `window` steps.

    Args:
        model: "markov", our default, reads the state at the window's end. Of an invasion that is who defects where if
            the runs carry that, and otherwise the counts; of any other model it is each reporter's last value and
            recent course. "seq_lstm", "cnn_seq_lstm", "cnn_lstm", "text_cnn" and "transformer" are the networks of
            Yang, Cavaliere et al. (2025). You may also give a Keras model, or a function from the input's shape to
            one, that maps a scaled (window, feature) array to one probability. A copy of it is trained.
        points: The paper's networks read at most this many evenly spaced steps, ending with the window's last.
            None gives them every step. "auto" is 10 for an invasion, where more gain nothing, and otherwise None.
        continuations: Each training state is played on this many times, and the share that collapse is learned in
            place of the one outcome. None means as many as take a few seconds for "markov" on invasions, and else 0.
        epochs: Passes over the training runs. None chooses by their number.
        batch_size: Runs in each optimizer step.
        learning_rate: Adam's first rate, which then falls along a cosine.
        validation: The share of runs held out to choose the best epoch and to stop early.
        rng: A seed or Generator. The same seed and runs give the same classifier.
        workers: Cores for the continuations; all by default.
        progress: Show a bar during long work.

    After `fit`, `network_` is the Keras model, `history_` its losses by epoch, and `trained_on_` a record of the runs.
    "markov" predicts from a copy of the network's weights, without Keras.
    """

    KIND = "classifier"
    history_: pd.DataFrame
    trained_on_: dict[str, Any]
    baselines_: dict[str, Any]
    units_: reporters.Units | None
    _stride: int
    _perceptrons: dict[str, Any] | None

    def __init__(
        self,
        model: Any = "markov",
        *,
        points: int | str | None = "auto",
        continuations: int | None = None,
        epochs: int | None = None,
        batch_size: int = 128,
        learning_rate: float = 0.01,
        validation: float = 0.15,
        rng: seeds.Rng = None,
        workers: int | None = None,
        progress: bool = True,
    ) -> None:
        self.model, self.points, self.continuations, self.epochs = model, points, continuations, epochs
        self.batch_size, self.learning_rate, self.validation = batch_size, learning_rate, validation
        self.rng, self.workers, self.progress = rng, workers, progress

    @property
    def name(self) -> str:
        """The model's name, or "custom" for a user's own."""
        return OWN_MODEL if callable(self.model) else checks.choice("model", self.model, MODELS)

    @property
    def window(self) -> int:
        """The number of steps that the fitted classifier reads."""
        self._check_fitted()
        return self.trained_on_["window"]

    @property
    def features(self) -> list[str] | None:
        """The reporters that the fitted classifier reads, or None if it reads an invasion's five counts."""
        self._check_fitted()
        return self.trained_on_.get("features")

    def fit(
        self, runs: Any, *, collapsed: Any = None, window: int | None = None, features: Sequence[str] | None = None
    ) -> Self:
        """Learn from runs whose outcomes are known. Invasions that did not finish are left out.

        Args:
            runs: An ensemble from `abm.simulate`, `simulate_invasions` or `simulate_evolution`; any Dataset with
                `counts` (run, step, feature); a DataFrame with a `run` column, or a list with a DataCollector's
                DataFrame for each run; or an array (run, step, feature). Windows that share a `source_run` are kept
                on one side of every split.
            collapsed: Each run's outcome. An ensemble carries it, and a table gives it in a column of this name or,
                for invasions, by going on until each run has frozen.
            window: Learn from this many first steps, rather than from all that there are.
            features: Learn from these alone. They name an array's features, unless those are an invasion's counts.
        """
        name, seed = self.name, seeds.seed_from(self.rng)
        batch_size = checks.whole("batch_size", self.batch_size)
        rate = checks.number("learning_rate", self.learning_rate, low=1e-12)
        windows = with_outcomes(as_windows(runs, collapsed=collapsed, window=window, trim=True, features=features))
        learnable = learnable_runs(windows)
        examples, stride = windows.where(learnable), self._stride_for(windows)
        units = None if windows.features is None else reporters.Units.learn(examples.counts)
        if units is not None and np.isinf(units.spread).all():
            raise InputError("No feature varies in these runs, so there is nothing to learn from; record others.")

        x, from_counts = network_inputs(examples, units, stride=stride, states=True)
        reads_states = from_counts is not None and x.shape[1] > from_counts
        y, continuations = self._labels(examples, seed, states=reads_states)
        # A Mesa model's ensembles are small, and an epoch may then be a single step.
        epochs = int(np.clip(STEPS * batch_size / len(x), 5, 40 if units is None else 150))
        epochs = epochs if self.epochs is None else checks.whole("epochs", self.epochs)
        held = training.held_out(len(x), validation=self.validation, groups=examples.groups, seed=seed)
        corrects = name == "markov" and units is not None
        rate *= CORRECTING_RATE if corrects else 1
        self.network_, self.history_ = training.train(
            correcting_network(x, y, examples, held, seed)
            if corrects
            else partial(self._build, x.shape[1:], from_counts),
            x=x,
            y=np.repeat(y[:, None], 1 + reads_states, axis=1),
            loss="binary_crossentropy",
            seed=seed,
            validation=held,
            scale=-1,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=rate,
            final_rate=rate / 100,
            clip=1.0,
            patience=8 if units is None else max(8, epochs // 5),
            shortcut=self._shortcut(x),
            progress=self.progress,
            description=f"Training {name}",
        )
        self._perceptrons = perceptrons.plain(self.network_) if name == "markov" else None
        self.units_, self._stride, self.baselines_ = units, stride or 1, fit_baselines(windows, learnable, units)
        self.trained_on_ = provenance.describe(windows) | {"runs": len(windows.outcome), "continuations": continuations}
        self.seed_ = seed
        return self

    def predict_proba(self, runs: Any, *, trim: bool = False) -> np.ndarray:
        """Each run's probability of collapse, which is 0 or 1 if it ended inside the window.

        `runs` takes the forms that `fit` does; one DataCollector's DataFrame is one run. A table's runs come in
        the order of their first rows. Runs longer than the window are refused unless `trim` is set, which uses
        their first steps.
        """
        windows = as_windows(runs, window=self.window, trim=trim, features=self.features)
        provenance.check_alike(self.trained_on_, windows)
        return self.predict_windows(windows)

    def predict(self, runs: Any, *, trim: bool = False) -> np.ndarray:
        """Whether collapse is the likelier end of each run."""
        return self.predict_proba(runs, trim=trim) > 0.5

    def predict_windows(self, windows: Windows) -> np.ndarray:
        """`predict_proba` for windows that have been checked already."""
        probability, undecided = np.zeros(len(windows.counts)), windows.undecided
        if undecided.any():
            probability[undecided] = self._answers(windows.where(undecided))
        return windows.settle(probability)

    @classmethod
    def from_saved(cls, saved: saving.Saved) -> Self:
        """Rebuild the classifier for `ml.load`."""
        classifier = super().from_saved(saved)
        if classifier.model == OWN_MODEL:
            classifier.model = classifier.network_.layers[-1]
        return classifier

    def _saved_parameters(self) -> dict[str, Any]:
        return super()._saved_parameters() | {"model": self.name}

    def _learned(self) -> dict[str, Any]:
        learned = {"window": self.window, "trained_on": self.trained_on_, "baselines": self.baselines_}
        learned |= {"units": self.units_ and self.units_._asdict(), "stride": self._stride}
        return learned | {"history": saving.plain_history(self.history_), "perceptrons": self._perceptrons}

    def _restore(self, learned: dict[str, Any]) -> None:
        self.trained_on_, self.baselines_ = learned["trained_on"], learned["baselines"]
        self.history_, self._perceptrons = saving.history_from(learned["history"]), learned.get("perceptrons")
        self.units_ = reporters.Units.from_plain(learned["units"]) if learned.get("units") else None
        if "stride" in learned:
            self._stride = learned["stride"]
        else:  # format 1 left these to be worked out
            whole = self.points is None or self.model == OWN_MODEL
            self._stride = 1 if whole else math.ceil(self.window / checks.whole("points", self.points))
            if self.model == "markov" and self._perceptrons is None:
                self._perceptrons = perceptrons.plain(self.network_)

    def _answers(self, windows: Windows) -> np.ndarray:
        if self._perceptrons is not None:
            x, _ = network_inputs(windows, self.units_, stride=None, states=len(self._perceptrons["answers"]) == 2)
            return perceptrons.predict(self._perceptrons, x)
        x, _ = network_inputs(windows, self.units_, stride=self._stride, states=False)
        # Attention's memory grows as the square of the steps.
        size = int(np.clip(2e7 / x.shape[1] ** 2, 1, 512))
        return training.predict(self._through(self._shortcut(x)), x, batch_size=size)[:, 0]

    def _shortcut(self, x: np.ndarray) -> Callable[[Any], Any] | None:
        from tipwatch.ml.classify import shortcuts

        return shortcuts.for_windows(x.shape[1]) if self.name in PAPER_MODELS else None

    def _stride_for(self, windows: Windows) -> int | None:
        """Every how many steps the network reads, or None if it reads summaries."""
        points = (10 if windows.features is None else None) if self.points == "auto" else self.points
        if self.name not in PAPER_MODELS or points is None:
            return None if self.name == "markov" else 1
        return math.ceil(windows.counts.shape[1] / checks.whole("points", points))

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

    def _build(self, shape: tuple[int, ...], from_counts: int | None) -> Any:
        from tipwatch.ml.classify import networks

        if from_counts is not None:
            return networks.markov(shape, from_counts=from_counts)
        return networks.own(self.model, shape) if self.name == OWN_MODEL else getattr(networks, self.name)(shape)
