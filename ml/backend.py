"""Keras, loaded without TensorFlow's log noise. Import it from here: `from tipwatch.ml.backend import keras`.

The backend is TensorFlow unless the KERAS_BACKEND variable or Keras's own settings name another. Everything that is
particular to a backend or a device is in this file, and loading it leaves no setting of the process changed.
"""

import functools
import importlib
import logging
import os
import random
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

_one_at_a_time = threading.RLock()


@contextmanager
def building(seed: int | None = None) -> Iterator[None]:
    """Build or open a network inside this. With a seed, its initial weights and its dropout repeat.

    Keras seeds each layer from Python's global generator, so threads take turns, and the generator is put back.
    """
    with _one_at_a_time:
        prepare_device()
        state = random.getstate()
        if seed is not None:
            random.seed(seed)
        try:
            yield
        finally:
            random.setstate(state)


@functools.cache
def prepare_device() -> None:
    """Make TensorFlow take GPU memory as it needs it, compute in full precision, and repeat a seed.

    Each is left alone if the user has set its variable: TF_FORCE_GPU_ALLOW_GROWTH, NVIDIA_TF32_OVERRIDE or
    TF_DETERMINISTIC_OPS. Without a GPU nothing is changed.
    """
    if keras.backend.backend() != "tensorflow":
        return
    import tensorflow as tf

    gpus, settings = tf.config.list_physical_devices("GPU"), tf.config.experimental
    for gpu in gpus:
        if "TF_FORCE_GPU_ALLOW_GROWTH" not in os.environ and not tf.config.get_logical_device_configuration(gpu):
            with suppress(RuntimeError):  # the user's own code has started the GPU, and its choice stands
                settings.set_memory_growth(gpu, True)
    if gpus and "NVIDIA_TF32_OVERRIDE" not in os.environ:
        settings.enable_tensor_float_32_execution(False)
    if gpus and "TF_DETERMINISTIC_OPS" not in os.environ:
        settings.enable_op_determinism()


@functools.cache
def device() -> str:
    """Where networks run, such as 'CPU (tensorflow)' or 'GPU (jax)'."""
    prepare_device()
    with _native_log_held_back():
        kinds = {name.split(":")[0].upper() for name in keras.distribution.list_devices()}
    return f"{min(kinds - {'CPU'}, default='CPU')} ({keras.backend.backend()})"


def on_cpu() -> bool:
    """Whether there is no accelerator. On one, a recurrent layer must not be unrolled, or it leaves cuDNN's path."""
    return device().startswith("CPU")


@contextmanager
def tracing_quietly() -> Iterator[None]:
    """Each new network is traced anew, which TensorFlow mistakes for a fault when several are called in a row."""

    def wanted(record: logging.LogRecord) -> bool:
        return "retracing" not in record.getMessage()

    logging.getLogger("tensorflow").addFilter(wanted)
    try:
        yield
    finally:
        logging.getLogger("tensorflow").removeFilter(wanted)


def batch_runner(model: Any, data: tuple[Any, ...]) -> Callable[[np.ndarray], None]:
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
    step = tf.function(model.train_step, autograph=False)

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


def has_shortcuts() -> bool:
    """Whether NumPy's kernels stand in for slow layers. A GPU has cuDNN's, and JAX compiles its own loops."""
    return device() == "CPU (tensorflow)"


def with_gradient(kernel: Callable[..., Any], *, constants: int = 0) -> Callable[..., Any]:
    """A TensorFlow operation from a function of arrays that returns its output and the function for its gradients.

    The first `constants` inputs have no gradient. The others and the output are single precision.
    """
    import tensorflow as tf

    latest = {}  # a model's steps of training follow one another, so the gradient is always that of the latest call

    def forward(*inputs: np.ndarray) -> np.ndarray:
        output, latest["gradients"] = kernel(*inputs)
        return output

    @tf.custom_gradient
    def operation(*inputs: Any) -> Any:
        def backward(upstream: Any) -> list[Any]:
            varying = inputs[constants:]
            found = tf.numpy_function(lambda of: latest.pop("gradients")(of), [upstream], [tf.float32] * len(varying))
            return [None] * constants + list(map(tf.reshape, found, map(tf.shape, varying), strict=True))

        return tf.numpy_function(forward, inputs, tf.float32), backward

    return lambda *inputs: operation(*map(tf.convert_to_tensor, inputs))


@contextmanager
def _native_log_held_back() -> Iterator[None]:
    """TensorFlow writes its first lines before it reads any setting. They are shown only if loading fails."""
    with _one_at_a_time, tempfile.TemporaryFile() as held, os.fdopen(os.dup(2), "wb") as terminal:
        sys.stderr.flush()
        os.dup2(held.fileno(), 2)
        # TensorFlow reads this once, as it loads.
        chosen = "TF_CPP_MIN_LOG_LEVEL" in os.environ
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        try:
            yield
        except Exception:
            held.seek(0)
            terminal.write(held.read())
            raise
        finally:
            os.dup2(terminal.fileno(), 2)
            if not chosen:
                del os.environ["TF_CPP_MIN_LOG_LEVEL"]


with _native_log_held_back():
    import keras

    # Other backends need no TensorFlow, but if it is installed Keras loads it sooner or later, noise and all. The
    # search for GPUs, which starts none of them, is the other source of noise.
    with suppress(ImportError):
        importlib.import_module("tensorflow").config.list_physical_devices()

__all__ = ["keras"]
