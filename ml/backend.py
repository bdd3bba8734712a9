"""Keras, loaded without TensorFlow's log noise. Import it from here: `from tipwatch.ml.backend import keras`.

The backend is TensorFlow unless the KERAS_BACKEND variable or Keras's own settings name another.
"""

import functools
import importlib
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np


@contextmanager
def _native_log_held_back() -> Iterator[None]:
    """TensorFlow writes its first lines before it reads any setting. They are shown only if loading fails."""
    with tempfile.TemporaryFile() as held, os.fdopen(os.dup(2), "wb") as terminal:
        sys.stderr.flush()
        os.dup2(held.fileno(), 2)
        try:
            yield
        except Exception:
            held.seek(0)
            terminal.write(held.read())
            raise
        finally:
            os.dup2(terminal.fileno(), 2)


def device() -> str:
    """Where networks run, such as 'CPU (tensorflow)' or 'GPU (jax)'."""
    kinds = {name.split(":")[0].upper() for name in keras.distribution.list_devices()}
    return f"{min(kinds - {'CPU'}, default='CPU')} ({keras.backend.backend()})"


@functools.cache
def quieten_xla() -> None:
    """TensorFlow announces its first compilation with XLA whatever its settings, so let that be one out of sight."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        with _native_log_held_back():
            tf.function(tf.negative, jit_compile=True, autograph=False)(tf.constant(1.0))


def batch_runner(model: Any, data: tuple[Any, ...], *, xla: bool) -> Callable[[np.ndarray], None]:
    """A function that takes one optimizer step of a compiled model for each row of an array of indices into `data`."""
    if keras.backend.backend() != "tensorflow":

        def run_one_by_one(batches: np.ndarray) -> None:
            for batch in batches:
                model.train_on_batch(*keras.tree.map_structure(lambda part, rows=batch: part[rows], data))

        return run_one_by_one

    import tensorflow as tf

    # Keras's own `fit` spends longer on its input pipeline and on tracing than a small network does on learning.
    tensors = keras.tree.map_structure(tf.convert_to_tensor, data)
    model.optimizer.build(model.trainable_variables)
    if xla:
        quieten_xla()
    # XLA would replace cuDNN's recurrent kernels with slower ones.
    step = tf.function(model.train_step, jit_compile=xla and device().startswith("CPU"), autograph=False)

    @tf.function(autograph=False)
    def run(tensors: Any, batches: Any, count: Any) -> None:
        def body(index: Any) -> Any:
            step(keras.tree.map_structure(lambda part: tf.gather(part, batches[index]), tensors))
            return [index + 1]

        tf.while_loop(lambda index: index < count, body, [0], parallel_iterations=1)

    traced = None

    def run_in_one_call(batches: np.ndarray) -> None:
        nonlocal traced
        traced = traced or run.get_concrete_function(
            tensors, tf.TensorSpec((None, batches.shape[1]), tf.int64), tf.TensorSpec((), tf.int32)
        )
        traced(tensors, tf.constant(batches, tf.int64), tf.constant(len(batches)))

    return run_in_one_call


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
with _native_log_held_back():
    import keras

    # Other backends need no TensorFlow, but if it is installed Keras loads it sooner or later, noise and all.
    with suppress(ImportError):
        importlib.import_module("tensorflow")
    device()  # the search for GPUs is the other source of noise

# Each new network is traced anew, which TensorFlow mistakes for a fault when several are trained in a row.
logging.getLogger("tensorflow").addFilter(lambda record: "retracing" not in record.getMessage())

__all__ = ["batch_runner", "device", "keras", "quieten_xla"]
