"""Every network trained on the GPU and on the CPU: the seconds, whether a seed repeats, and how far the answers differ.

    python benchmarks/gpu.py

Without a GPU only the CPU's columns are printed.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from timing import print_table

from tipwatch import abm, ml

EPOCHS, COMPARED = 2, 200


def trainings() -> Iterator[tuple[str, Callable[[], Any]]]:
    """For each network, a function that trains it and returns some of its answers."""
    from tipwatch.ml import training
    from tipwatch.ml.transitions import network

    options: dict[str, Any] = {"epochs": EPOCHS, "rng": 1, "progress": False}
    runs = abm.simulate_invasions(abm.RandomNetwork(), runs=2000, window=100, rng=1)
    windows = ml.detect.data_set(1, windows=1000, rng=1, progress=False)
    time = np.arange(2000) / 10
    cycle = np.stack([2 + np.sin(time), 2 + np.cos(time) ** 3], axis=1)

    def classify(estimator: Any, data: Any) -> Any:
        return estimator.fit(data).predict_proba(data)

    def transitions() -> Any:
        chance, shapes = np.random.default_rng(1), network.build()
        x = chance.normal(size=(10_000, *shapes.input_shape[1:]))
        y = np.eye(shapes.output_shape[1])[chance.integers(shapes.output_shape[1], size=len(x))]
        trained = training.train(network.build, x=x, y=y, loss=network.loss, seed=1, epochs=EPOCHS, progress=False)
        return training.predict(trained.model, x[:COMPARED])

    for name in ml.classify.MODELS:
        yield name, partial(classify, ml.Classifier(name, points=None, continuations=0, **options), runs)
    for name in ("lstm", "lstm_steps"):
        yield f"detector {name}", partial(classify, ml.TippingDetector(name, **options), windows)
    for name in ("gru", "hdn_lv"):
        yield name, lambda name=name: ml.Forecaster(name, solve=False, **options).fit(cycle).forecast(5)
    yield "transitions, on random inputs", transitions


def measure() -> dict[str, Any]:
    from tipwatch.ml.backend import device

    found = {}
    for name, train in trainings():
        first, began = np.ravel(train()), time.perf_counter()
        again = np.ravel(train())
        found[name] = {"seconds": time.perf_counter() - began, "repeats": bool((first == again).all())}
        found[name]["answers"] = again[:COMPARED].tolist()
    return {"device": device(), "found": found}


def in_a_process(**environment: str) -> dict[str, Any]:
    """A process cannot give its GPU back, so each device has its own."""
    command = [sys.executable, __file__, "--measure"]
    return json.loads(subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    usual = in_a_process()
    has_gpu = usual["device"].startswith("GPU")
    cpu, rows = in_a_process(CUDA_VISIBLE_DEVICES="-1") if has_gpu else usual, []
    for name, on_cpu in cpu["found"].items():
        rows.append({"network": name, "CPU (s)": on_cpu["seconds"], "repeats on the CPU": on_cpu["repeats"]})
        if has_gpu:
            on_gpu = usual["found"][name]
            difference = float(np.abs(np.subtract(on_gpu["answers"], on_cpu["answers"])).max())
            rows[-1] |= {"GPU (s)": on_gpu["seconds"], "repeats on the GPU": on_gpu["repeats"]}
            rows[-1] |= {"times faster": on_cpu["seconds"] / on_gpu["seconds"], "largest difference": difference}
    print_table(
        f"A second fit of {EPOCHS} epochs, with its predictions{'' if has_gpu else ' (no GPU was found)'}", rows
    )


if __name__ == "__main__":
    print(json.dumps(measure())) if "--measure" in sys.argv else main()
