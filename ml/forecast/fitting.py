"""Training a forecaster."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.ml import training
from tipwatch.ml.forecast.blend import Blend, weigh
from tipwatch.ml.forecast.fitted import NETWORK, Fitted
from tipwatch.ml.forecast.identities import Identities
from tipwatch.ml.forecast.intervals import errors_of
from tipwatch.ml.forecast.methods.baselines import LastValue, Var
from tipwatch.ml.forecast.methods.protocol import Entrant, Trial
from tipwatch.ml.forecast.methods.regression import MOST_RESIDUALS
from tipwatch.ml.forecast.network.architectures import build_network
from tipwatch.ml.forecast.network.features import windows_of
from tipwatch.ml.forecast.network.method import Body, Network, parts_of
from tipwatch.ml.forecast.network.readouts import solve_readouts
from tipwatch.ml.forecast.scaling import NO_LIMIT, Scaling, histories_of, logs_predict_better
from tipwatch.ml.forecast.settings import MOST_COLUMNS, MOST_INPUTS, Settings

BATCH_SIZE, USUAL_EPOCHS = 64, 100
# Squares must not overflow.
LARGEST_VALUE = 1e120
# A network that is only one of the methods gets a shorter training.
USUAL_BATCHES = {"auto": 1000, "hdn_lv": 5000, "gru": 5000}
KEPT_ROWS = {"auto": 1200, "hdn_lv": 500, "gru": 500}
# Logs of prior odds against ETS, which holds the random walk among its models.
LAST_VALUE_PRIOR, NETWORK_PRIOR = -1.5, -4.0


class Trained(NamedTuple):
    network: Any
    history: pd.DataFrame | None
    parts: dict[str, Network]
    early: Network | None


def fit(table: pd.DataFrame, settings: Settings, *, seed: int, progress: bool) -> tuple[Fitted, Any]:
    """What is learned from a checked table, and the Keras network if one was trained."""
    _check_size(table, settings)
    values, methods = table.to_numpy(), settings.methods_for(len(table))
    scaling = _scaling(table, settings)
    trial = Trial(values, len(values) - settings.held_out(len(values)), scaling)
    trained = _train(trial, settings, seed, progress) if "network" in methods else Trained(None, None, {}, None)
    entrants = _entrants(trial, settings, methods)
    if trained.early:
        entrants[NETWORK] = Entrant(trained.early, trained.parts["combined"], NETWORK_PRIOR)
    weights, backtest_errors = weigh(trial, entrants)
    first = max(trial.split, len(values) - MOST_RESIDUALS)
    identities = Identities.of(values, scaling) if settings.architecture == "auto" else None
    held_out = Blend({name: one.early for name, one in entrants.items()}, weights, identities).predict(values, first)
    fitted = Fitted(
        blend=Blend({name: one.final for name, one in entrants.items()}, weights, identities),
        parts=trained.parts,
        var=Var.fit(values, scaling, split=trial.split, longest=settings.window),
        scaling=scaling,
        errors=errors_of(held_out, values[first:], scaling),
        backtest_errors=backtest_errors,
        reads=settings.window + 1,
        length=len(table),
        tail=table.iloc[-max(settings.window + 1, KEPT_ROWS[settings.architecture]) :].copy(),
        history=trained.history,
    )
    return fitted, trained.network


def _scaling(table: pd.DataFrame, settings: Settings) -> Scaling:
    """Our own populations are densities, and their equations give the change of the logs. Other tables show theirs."""
    values, simulated = table.to_numpy(), "equations" in table.attrs
    logged = settings.densities is not False and (simulated or logs_predict_better(values))
    floored = simulated if settings.densities is None else settings.densities
    scaling = Scaling.learn(values, logged=logged, floored=floored, upper=settings.upper or 0)
    if not scaling.level_sd.any():
        raise InputError("Every column is constant, so there is nothing to learn; give a series that varies.")
    if settings.upper != NO_LIMIT and np.isinf(scaling.ceiling).all():
        raise InputError(f"No column stays at or under {settings.upper:g}; raise upper, or leave it out.")
    return scaling


def _entrants(trial: Trial, settings: Settings, methods: Any) -> dict[str, Entrant]:
    """The methods without a network. They are imported here, so that a network by name loads none of them."""
    entrants = {"last value": Entrant(LastValue(), LastValue(), LAST_VALUE_PRIOR)} if "last_value" in methods else {}
    if "ets" in methods:
        from tipwatch.ml.forecast.methods.ets import ets_entrants

        entrants |= ets_entrants(trial, logs=settings.densities is not False)
    if "polynomial" in methods or "kernel" in methods:
        from tipwatch.ml.forecast.methods.search import autoregression_entrants

        rival = np.min([trial.loss(one) for one in (LastValue(), *(one.early for one in entrants.values()))], axis=0)
        entrants |= autoregression_entrants(
            trial, polynomial="polynomial" in methods, kernel="kernel" in methods, rival=rival.mean()
        )
    return entrants


def _train(trial: Trial, settings: Settings, seed: int, progress: bool) -> Trained:
    scaling, reads = trial.scaling, settings.window + 1
    histories, targets = histories_of(trial.values[:-1], reads), scaling.changes(trial.values)[reads - 1 :]
    windows, split = windows_of(scaling.levels(histories), scaling.changes(histories)), trial.split - reads
    architecture = "hdn_lv" if settings.architecture == "auto" else settings.architecture
    sizes: dict[str, Any] = {"depth": settings.depth, "width": settings.width, "input_scale": settings.input_scale}
    usual_epochs = min(USUAL_EPOCHS, math.ceil(USUAL_BATCHES[settings.architecture] * BATCH_SIZE / split))
    epochs = settings.epochs or usual_epochs
    network, history = training.train(
        lambda: build_network(architecture, windows.shape[1:], **sizes, batches=epochs * split // BATCH_SIZE),
        x=windows,
        y=targets,
        loss="mse",
        seed=seed,
        validation=np.arange(len(targets)) >= split,
        epochs=epochs,
        batch_size=BATCH_SIZE,
        learning_rate=settings.learning_rate,
        final_rate=settings.learning_rate / 1000 if settings.optimizer == "adam_decay" else None,
        l2=settings.l2,
        patience=None,
        progress=progress,
    )
    body = Body.of(network, scaling, float(np.abs(targets).max()), len(trial.values))
    readouts, early = solve_readouts(trial, body, solve=settings.solve)
    return Trained(network, history, parts_of(body, readouts), early)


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
    if (huge := table.abs().max() > LARGEST_VALUE).any():
        raise InputError(f"Column {huge.idxmax()!r} passes {LARGEST_VALUE:g}; give it in a larger unit, or its logs.")
    size = 40 * rows * (2 * columns * settings.window + settings.width)
    checks.fits_in_memory("Training", size, cure="train on fewer rows")
