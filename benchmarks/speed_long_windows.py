"""Whole windows on a CPU: our stand-ins for LSTM and attention, beside the Keras layers that they replace."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from timing import print_table

from tipwatch.ml.backend import batch_runner, keras
from tipwatch.ml.classify import networks, shortcuts
from tipwatch.ml.detect.networks import paper_network, tabulated

BATCH, BATCHES = 64, 2


def windows_a_second(model: Any) -> float:
    """By CPU time, once the step has been traced."""
    x = np.random.default_rng(1).normal(size=(BATCH, *model.input_shape[1:])).astype("float32")
    model.compile("adam", "binary_crossentropy")
    run, batches = batch_runner(model, (x, np.ones((BATCH, 1), "float32"))), np.tile(np.arange(BATCH), (BATCHES, 1))
    run(batches[:1])
    began = time.process_time()
    run(batches)
    return BATCH * BATCHES / (time.process_time() - began)


def compare(name: str, network: Any, shortcut: Callable[[Any], Any]) -> dict[str, Any]:
    ours, plain = windows_a_second(shortcut(network)), windows_a_second(network)
    about = {"network": name, "steps": network.input_shape[1]}
    return about | {"tipwatch (windows/s)": ours, "Keras's layers": plain, "times faster": ours / plain}


if __name__ == "__main__":
    cases = ("seq_lstm", 30), ("seq_lstm", 500), ("transformer", 500)
    rows = [compare(name, getattr(networks, name)((steps, 5)), shortcuts.with_stand_ins) for name, steps in cases]
    window = keras.Input((500,))
    unscaled = keras.Model(window, paper_network("lstm_steps")(keras.layers.Identity()(window)))
    print_table(
        f"Training on whole windows, in batches of {BATCH}", [*rows, compare("lstm_steps", unscaled, tabulated)]
    )
