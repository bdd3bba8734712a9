"""Training speed: Seq-LSTM beside a plain Keras script, each network's rate, and the default predictor.

python benchmarks/speed_classifiers.py [WINDOW ...]  # the windows of the first table; 100 by default
"""

import sys
import time
from functools import partial
from typing import Any

import xarray as xr
from timing import best_seconds, print_table

from tipwatch import abm, ml

RUNS = 10_000
# The plain script is stopped as soon as it comes this close to our accuracy.
TOLERANCE, MOST_EPOCHS = 0.005, 5


def ensembles(window: int) -> list[xr.Dataset]:
    return [abm.simulate_invasions(abm.RandomNetwork(), runs=RUNS, window=window, rng=seed) for seed in (1, 2)]


def plain_keras(training: xr.Dataset, test: xr.Dataset, *, target: float) -> dict[str, Any]:
    """Two LSTM(64) layers, batches of 32, Adam's defaults and scaled inputs. Testing is off the clock."""
    from tipwatch.ml.backend import keras

    keras.utils.set_random_seed(1)
    began = time.perf_counter()
    counts = training["counts"].values.astype("float32")
    mean, deviation = counts.mean(axis=(0, 1), dtype=float), counts.std(axis=(0, 1), dtype=float)
    x, y = ((counts - mean) / deviation).astype("float32"), training["collapsed"].values.astype("float32")
    layers = [keras.layers.LSTM(64, return_sequences=True), keras.layers.LSTM(64), keras.layers.Dense(1, "sigmoid")]
    model = keras.Sequential([keras.Input(x.shape[1:]), *layers])
    model.compile("adam", "binary_crossentropy")
    seconds, accuracy, epochs = time.perf_counter() - began, 0.0, 0
    while accuracy < target - TOLERANCE and epochs < MOST_EPOCHS:
        seconds += best_seconds(partial(model.fit, x, y, batch_size=32, verbose=0), repeats=1)
        risk = model.predict((test["counts"].values - mean) / deviation, batch_size=512, verbose=0)[:, 0]
        accuracy, epochs = float(((risk > 0.5) == test["collapsed"].values).mean()), epochs + 1
    return {"plain Keras (s)": seconds, "its epochs": epochs, "its accuracy": accuracy}


def side_by_side(window: int) -> dict[str, Any]:
    training, test = ensembles(window)
    ours = ml.Classifier("seq_lstm", rng=1)
    seconds = best_seconds(partial(ours.fit, training), repeats=1)
    accuracy = float((ours.predict(test) == test["collapsed"].values).mean())
    plain = plain_keras(training, test, target=accuracy)
    ratio = plain["plain Keras (s)"] / seconds
    return {"window": window, "tipwatch (s)": seconds, "accuracy": accuracy, **plain, "times faster": ratio}


def rates(model: str, training: xr.Dataset, test: xr.Dataset) -> dict[str, Any]:
    classifier = ml.Classifier(model, rng=1)
    seconds = best_seconds(partial(classifier.fit, training), repeats=1)
    return {
        "model": model,
        "parameters": classifier.network_.count_params(),
        "whole fit (s)": seconds,
        "samples trained a second": len(classifier.history_) * RUNS * (1 - classifier.validation) / seconds,
        "runs predicted a second": RUNS / best_seconds(partial(classifier.predict_proba, test), repeats=2),
    }


def default_predictor(network: Any, window: int, runs: int = RUNS) -> dict[str, Any]:
    training, classifier = abm.simulate_invasions(network, runs=runs, window=window, rng=1), ml.Classifier(rng=1)
    seconds = best_seconds(partial(classifier.fit, training), repeats=1)
    about = {"network": type(network).__name__, "window": window, "runs": f"{runs:,}"}
    return about | {"continuations": classifier.trained_on_["continuations"], "whole fit (s)": seconds}


def main() -> None:
    first = default_predictor(abm.SmallWorld(), 30)
    first["network"] += ", first call (loads TensorFlow)"
    from tipwatch.ml.backend import device

    windows = [int(window) for window in sys.argv[1:]] or [100]
    print_table(f"Training Seq-LSTM on {RUNS:,} runs, on the {device()}", [side_by_side(window) for window in windows])
    training, test = ensembles(30)
    print_table(
        "Each network, set-up included (window 30)", [rates(model, training, test) for model in ml.classify.MODELS]
    )
    others = [default_predictor(abm.BarabasiAlbert(), 1000), default_predictor(abm.RandomNetwork(), 100, 10 * RUNS)]
    print_table("Training the default predictor", [first, *others])


if __name__ == "__main__":
    main()
