"""The training loop of every network in the package."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.array_utils import normalize_axis_tuple

from tipwatch.core import checks, seeds
from tipwatch.core.errors import InputError
from tipwatch.core.progress import progress_bar

# Enough to hide Python's overhead, and few enough for the progress bar and Ctrl-C to respond.
BATCHES_PER_CALL = 16
# Means and deviations take three times their input's memory, and gain nothing from more values than this.
MOST_VALUES_SCALED = 200_000_000
# Only for predicting: in training the size of a batch changes what is learned, so it is the same on every device.
GPU_BATCH_FACTOR = 8


class Trained(NamedTuple):
    """A Keras model with its best weights, and its `loss` and `val_loss` by epoch."""

    model: Any
    history: pd.DataFrame


def train(
    build: Callable[[], Any],
    *,
    x: Any,
    y: np.ndarray,
    loss: Any,
    seed: int,
    validation: float | np.ndarray = 0.15,
    groups: np.ndarray | None = None,
    scale: int | tuple[int, ...] | None = None,
    epochs: int = 30,
    batch_size: int = 128,
    learning_rate: float = 1e-3,
    final_rate: float | None = None,
    l2: float = 0.0,
    clip: float | None = None,
    patience: int | None = 5,
    shortcut: Callable[[Any], Any] | None = None,
    progress: bool = True,
    description: str = "Training",
) -> Trained:
    """Train the Keras model that `build()` returns with Adam, and keep the weights of its best validation loss.

    Args:
        build: Makes the untrained model. It is called here so that `seed` fixes the initial weights too.
        x: An array with one sample a row, or a list or dict of them for a model with several inputs.
        y: The targets, shaped as the loss wants them. Soft labels are fine.
        loss: A Keras loss, its name, or a function of (y_true, y_pred) written in keras.ops.
        seed: Fixes the split, the initial weights, dropout and the order of batches.
        validation: The share of groups held out, or a boolean mask of the samples held out. With 0, nothing is held
            out and the last epoch's weights are kept.
        groups: The run that each sample comes from, so that no run is on both sides of the split.
        scale: The axes of `x` whose entries each get their own mean and deviation, taken from the training samples
            alone: -1 scales by feature, () everything alike, None nothing. The scaling becomes the first layer of
            the returned model, which therefore takes unscaled input.
        epochs: The most passes over the training samples.
        batch_size: Samples a step. Each epoch leaves out a random remainder of less than one batch.
        learning_rate: Adam's rate.
        final_rate: If given, the rate falls to this along a cosine over `epochs`.
        l2: Adds this times the sum of the squared kernel weights to the training loss.
        clip: The largest norm of a gradient.
        patience: Stop after this many epochs without a better validation loss. None never stops early.
        shortcut: From the model to a cheaper one that shares its weights and answers, and is trained in its place.
        progress: Show a bar.
        description: The bar's label.
    """
    from tipwatch.ml.backend import batch_runner, building, keras

    epochs, batch_size = checks.whole("epochs", epochs), checks.whole("batch_size", batch_size)
    learning_rate = checks.number("learning_rate", learning_rate, low=0)
    held = held_out(len(y), validation=validation, groups=groups, seed=seed)
    training_rows = np.flatnonzero(~held)
    batch_size = min(batch_size, len(training_rows))
    steps = len(training_rows) // batch_size

    with building(seeds.child_seed(seed, 1)):
        model = build() if scale is None else _behind_scaling(build(), x, training_rows, scale)
        x = keras.tree.map_structure(lambda part: np.asarray(part, model.input_dtype), x)
        working = model if shortcut is None else shortcut(model)
        # Compiling a wrapper keeps the optimizer and the loss out of the model, and so out of its file.
        inputs = keras.tree.map_structure(lambda part: keras.Input(part.shape[1:], dtype=part.dtype.name), x)
        trainer = keras.Model(inputs, working(inputs))
    for variable in model.trainable_variables:
        if l2 and variable.ndim > 1:
            variable.regularizer = keras.regularizers.L2(l2)
    rate: Any = learning_rate
    if final_rate is not None:
        rate = keras.optimizers.schedules.CosineDecay(learning_rate, epochs * steps, alpha=final_rate / learning_rate)
    trainer.compile(keras.optimizers.Adam(rate, global_clipnorm=clip), loss)

    y = np.asarray(y, model.input_dtype)
    y = y[:, None] if y.ndim == 1 else y
    run_batches = batch_runner(trainer, (x, y))
    held_x, held_y = keras.tree.map_structure(lambda part: part[held], (x, y))

    shuffler = seeds.generator(seed, 2)
    history: list[dict[str, float]] = []
    best_loss, best_epoch, best_weights = math.inf, 0, None
    with progress_bar(description, epochs * steps, show=progress) as advance:
        for epoch in range(epochs):
            trainer.reset_metrics()
            batches = shuffler.permutation(training_rows)[: steps * batch_size].reshape(steps, batch_size)
            for start in range(0, steps, BATCHES_PER_CALL):
                run_batches(batches[start : start + BATCHES_PER_CALL])
                advance(min(BATCHES_PER_CALL, steps - start))
            losses = {"loss": float(trainer.get_metrics_result()["loss"]), "val_loss": math.nan}
            if held.any():
                losses["val_loss"] = _mean_loss(loss, held_y, predict(working, held_x))
            history.append(losses)
            if losses["val_loss"] < best_loss or (not held.any() and math.isfinite(losses["loss"])):
                best_loss, best_epoch, best_weights = losses["val_loss"], epoch, model.get_weights()
            elif not math.isfinite(losses["loss"]) or (patience is not None and epoch - best_epoch >= patience):
                break
    if best_weights is None:
        raise InputError("Training gave no finite loss; remove missing or huge values, or lower the learning rate.")
    model.set_weights(best_weights)
    return Trained(model, pd.DataFrame(history, index=pd.RangeIndex(1, len(history) + 1, name="epoch")))


def predict(model: Any, x: Any, *, batch_size: int = 1024) -> np.ndarray:
    """The model's output for each row of `x`, an array or a list or dict of arrays. `batch_size` is a CPU's."""
    from tipwatch.ml.backend import keras, on_cpu, tracing_quietly

    batch_size *= 1 if on_cpu() else GPU_BATCH_FACTOR

    def rows(start: int) -> Any:
        return keras.tree.map_structure(lambda part: np.asarray(part[start : start + batch_size], model.input_dtype), x)

    count = len(keras.tree.flatten(x)[0])
    if count == 0:
        return np.empty((0, *model.output_shape[1:]), model.input_dtype)
    with tracing_quietly():
        return np.concatenate([model.predict_on_batch(rows(start)) for start in range(0, count, batch_size)])


def held_out(count: int, *, validation: float | np.ndarray, groups: np.ndarray | None, seed: int) -> np.ndarray:
    """The mask of the samples that `train` validates on: a share of the groups, or the mask given."""
    if isinstance(validation, np.ndarray):
        if validation.dtype != bool or validation.shape != (count,):
            raise InputError(f"validation must be a share, or a boolean mask of the {count:,} samples.")
        held = validation
    else:
        share = checks.number("validation", validation, low=0, high=1)
        names, group_of = np.unique(np.arange(count) if groups is None else groups, return_inverse=True)
        held = seeds.generator(seed, 0).permutation(len(names))[group_of] < math.ceil(share * len(names))
    if held.all():
        raise InputError("Nothing is left to train on once validation data is held out; give more runs.")
    return held


def moments(x: np.ndarray, rows: np.ndarray, *, scale: int | tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The means and variances by which `train` scales, when it trains on these rows."""
    x, kept = x[rows[:: math.ceil(x.size / MOST_VALUES_SCALED)]], normalize_axis_tuple(scale, x.ndim)
    pooled = tuple(axis for axis in range(x.ndim) if axis not in kept)
    mean, variance = x.mean(pooled, dtype=np.float64), x.var(pooled, dtype=np.float64)
    # An entry that never varies in training is only centred; dividing by its rounding error would blow it up later.
    return mean, np.where(variance > 1e-14 * mean**2 + 1e-30, variance, 1.0)


def _behind_scaling(model: Any, x: np.ndarray, rows: np.ndarray, scale: int | tuple[int, ...]) -> Any:
    from tipwatch.ml.backend import keras

    (mean, variance), kept = moments(x, rows, scale=scale), sorted(normalize_axis_tuple(scale, x.ndim))
    scaling = keras.layers.Normalization(
        axis=kept or None, mean=mean.tolist(), variance=variance.tolist(), dtype=model.input_dtype, name="scaling"
    )
    inputs = keras.Input(x.shape[1:], dtype=model.input_dtype)
    return keras.Model(inputs, model(scaling(inputs)))


def _mean_loss(loss: Any, y: np.ndarray, predicted: np.ndarray) -> float:
    from tipwatch.ml.backend import keras

    losses = keras.losses.get(loss)(keras.ops.convert_to_tensor(y), keras.ops.convert_to_tensor(predicted))
    return float(np.mean(keras.ops.convert_to_numpy(losses), dtype=float))
