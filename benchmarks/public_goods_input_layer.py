"""A small trial of both readings of the paper's input layer, on the same windows of data set 1, split by run."""

import time

from timing import print_table

from tipwatch import ml

WINDOWS = 8000
# Reading round by round is too slow for more passes.
EPOCHS = {"variance": 1, "lstm": 30, "lstm_steps": 3}

if __name__ == "__main__":
    train, test = ml.detect.split(ml.detect.data_set(1, windows=WINDOWS, rng=1), rng=1)
    ml.TippingDetector("lstm", epochs=1).fit(test)  # loads TensorFlow outside the timings
    rows = []
    for kind, epochs in EPOCHS.items():
        began = time.process_time()
        detector = ml.TippingDetector(kind, epochs=epochs, rng=1).fit(train)
        seconds = time.process_time() - began
        passes = "–" if detector.history is None else len(detector.history)
        accuracy = f"{ml.detect.accuracy(detector, test):.1%}"
        rows.append({"detector": kind, "epochs": passes, "CPU seconds": seconds, "accuracy": accuracy})
    print_table(f"Both readings of the input layer, {WINDOWS:,} windows", rows)
