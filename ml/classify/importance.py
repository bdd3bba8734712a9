"""Which reporters carry the signal."""

import numpy as np
import pandas as pd

from tipwatch.core.seeds import generator
from tipwatch.ml.classify import scores
from tipwatch.ml.classify.baselines import predict_alone
from tipwatch.ml.classify.classifier import Classifier
from tipwatch.ml.classify.windows import Windows

# About how many shuffled windows are predicted for each reporter.
SHUFFLED = 2000


def importance(classifier: Classifier, windows: Windows, *, seed: int) -> pd.DataFrame | None:
    """For each reporter, what it tells alone and what the classifier loses without it, among the undecided runs.

    Both are needed: reporters that say the same can stand in for each other, and one may matter only with another.
    """
    windows = windows.where(windows.undecided)._replace(runs=None, ends=None)
    if classifier.units_ is None or windows.features is None or len(windows.outcome) < 2:
        return None
    actual, count = windows.outcome == 1, len(windows.outcome)
    error = (classifier.predict_windows(windows) - actual) ** 2
    shuffles = [generator(seed, turn).permutation(count) for turn in range(min(10, 1 + SHUFFLED // count))]
    again, rows = np.tile(np.arange(count), len(shuffles)), {}
    repeated = Windows(windows.counts[again], windows.outcome[again], again, features=windows.features)
    for column, alone in enumerate(predict_alone(classifier.baselines_, windows, classifier.units_)):
        shuffled = repeated.counts.copy()
        shuffled[..., column] = windows.counts[np.concatenate(shuffles), :, column]
        probability = classifier.predict_windows(repeated._replace(counts=shuffled)).reshape(-1, count)
        rise = ((probability - actual) ** 2).mean(axis=0) - error

        def scored(keep: np.ndarray, alone: np.ndarray = alone, rise: np.ndarray = rise) -> dict[str, scores.Score]:
            return {
                "roc_auc_alone": scores.roc_auc(actual[keep], alone[keep]),
                "brier_rise": scores.mean(rise[keep], low=-1),
            }

        found = scores.by_groups(scored, count=count, groups=windows.groups, signed=lambda name: name == "brier_rise")
        rows[windows.features[column]] = {
            name + end: value
            for name, score in found.items()
            for end, value in zip(("", "_low", "_high"), score, strict=True)
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("feature")
    return table.sort_values(["roc_auc_alone", "brier_rise"], ascending=False, kind="stable")


def in_words(table: pd.DataFrame) -> str:
    """The reporters whose signal is beyond doubt."""
    carrying = table.index[(table["roc_auc_alone_low"] > 0.5) | (table["brier_rise_low"] > 0)]
    if carrying.empty:
        return "No reporter shows a clear signal in these runs."
    return f"The signal is carried by: {', '.join(carrying)}."
