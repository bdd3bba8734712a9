"""Training a forecaster."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.ml import training
from tipwatch.ml.forecast.baselines import fit_var
from tipwatch.ml.forecast.coding import NO_LIMIT, Coding, histories_of
from tipwatch.ml.forecast.fitted import Fitted
from tipwatch.ml.forecast.networks import ARCHITECTURES, build_network, regressor_model
from tipwatch.ml.forecast.readouts import Samples, solve_readouts
from tipwatch.ml.forecast.rollout import Rollout

OPTIMIZERS = ("adam_decay", "adam")
# 20 validation errors are the fewest from which a 90% interval can be read.
FEWEST_TRAINING, FEWEST_VALIDATION, VALIDATION_SHARE = 30, 20, 0.2
MOST_COLUMNS, MOST_INPUTS = 50, 500
BATCH_SIZE, USUAL_EPOCHS, USUAL_BATCHES = 64, 100, 5000
KEPT_ROWS = 500


class Settings(NamedTuple):
    """The Forecaster's arguments."""

    architecture: str
    window: int
    depth: int
    width: int
    l2: float
    optimizer: str
    learning_rate: float
    epochs: int | None
    solve: bool
    densities: bool
    upper: float | None

    def checked(self) -> Settings:
        if checks.number("learning_rate", self.learning_rate, low=0) == 0:
            raise InputError("learning_rate is 0; give a rate above 0.")
        upper = self.upper
        if upper is not None:
            upper = checks.number("upper", NO_LIMIT if upper == math.inf else upper, low=0)
            if upper < NO_LIMIT and not self.densities:
                raise InputError("upper limits only densities; leave it out, or leave out densities=False (--signed).")
        return Settings(
            checks.choice("architecture", self.architecture, ARCHITECTURES),
            checks.whole("window", self.window, high=MOST_INPUTS),
            checks.whole("depth", self.depth, low=0, high=64),
            checks.whole("width", self.width, high=1024),
            checks.number("l2", self.l2, low=0),
            checks.choice("optimizer", self.optimizer, OPTIMIZERS),
            float(self.learning_rate),
            None if self.epochs is None else checks.whole("epochs", self.epochs),
            bool(self.solve),
            bool(self.densities),
            upper,
        )

    def upper_for(self, table: pd.DataFrame) -> float:
        """Values from 0 to 1 are taken for shares, unless they are known to be a simulation's densities."""
        if self.upper is not None:
            return self.upper
        return NO_LIMIT if "equations" in table.attrs else 1.0

    def fewest_rows(self) -> int:
        return self.window + 1 + FEWEST_TRAINING + FEWEST_VALIDATION


def fit(table: pd.DataFrame, settings: Settings, *, seed: int, progress: bool) -> Fitted:
    """Train on the first four fifths of a checked table, and use the rest to choose an epoch and the readouts."""
    values, rows = table.to_numpy(), settings.window + 1
    _check_size(table, settings)
    coding = Coding.learn(values, densities=settings.densities, upper=settings.upper_for(table))
    if not coding.level_sd.any():
        raise InputError("Every column is constant, so there is nothing to learn; give a series that varies.")
    if settings.densities and settings.upper not in (None, NO_LIMIT) and np.isinf(coding.ceiling).all():
        raise InputError(f"No column stays between 0 and {settings.upper:g}; raise upper, or leave it out.")
    histories, targets = histories_of(values[:-1], rows), coding.changes(values)[rows - 1 :]
    windows = coding.windows(histories)
    split = len(targets) - max(FEWEST_VALIDATION, int(VALIDATION_SHARE * len(targets)))
    network, history = training.train(
        lambda: build_network(settings.architecture, windows.shape[1:], depth=settings.depth, width=settings.width),
        x=windows,
        y=targets,
        loss="mse",
        seed=seed,
        validation=np.arange(len(targets)) >= split,
        epochs=settings.epochs or min(USUAL_EPOCHS, math.ceil(USUAL_BATCHES * BATCH_SIZE / split)),
        batch_size=BATCH_SIZE,
        learning_rate=settings.learning_rate,
        final_rate=settings.learning_rate / 1000 if settings.optimizer == "adam_decay" else None,
        l2=settings.l2,
        patience=None,
        progress=progress,
    )
    regressors = regressor_model(network)
    rollout = Rollout(regressors, coding)
    samples = Samples(histories, training.predict(regressors, windows).astype(float), targets, values, split)
    readouts = solve_readouts(samples, network.get_layer("change").get_weights(), rollout, solve=settings.solve)
    var = fit_var(values, coding, split=split + rows, longest=settings.window)
    tail = table.iloc[-max(rows, KEPT_ROWS) :].copy()
    largest_change = float(np.abs(targets).max())
    return Fitted(network, regressors, rollout, coding, readouts, var, largest_change, len(table), tail, history)


def _check_size(table: pd.DataFrame, settings: Settings) -> None:
    rows, columns = table.shape
    if rows < settings.fewest_rows():
        raise InputError(
            f"The series is too short to train on: it has {rows} rows, and a window of {settings.window} needs "
            f"{settings.fewest_rows()}. Give a longer one."
        )
    if columns > MOST_COLUMNS or columns * settings.window > MOST_INPUTS:
        raise InputError(
            f"{columns:,} columns and a window of {settings.window} are too many; keep at most {MOST_COLUMNS} columns, "
            f"and columns × window within {MOST_INPUTS}."
        )
    size = 32 * rows * (2 * columns * settings.window + settings.width)
    checks.fits_in_memory("Training", size, cure="train on fewer rows")
