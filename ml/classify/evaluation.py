"""Scoring classifiers on fresh runs, beside the simple baselines and the ceiling."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tipwatch.core import checks, seeds
from tipwatch.core.errors import InputError
from tipwatch.ml.classify import ceiling, importance, provenance, scores
from tipwatch.ml.classify.baselines import predict_baselines
from tipwatch.ml.classify.classifier import Classifier
from tipwatch.ml.classify.inputs import as_windows, with_outcomes
from tipwatch.ml.classify.result import Evaluation
from tipwatch.ml.classify.windows import Windows

OUTCOMES = ["recovery", "collapse"]
REFERENCES = ("logistic", "majority", "ceiling")
DIFFERENCES = ("accuracy_over_logistic", "accuracy_gap", "brier_gap")
# Updates spent on the ceiling by default, a second or two, and the fewest runs that it rests on.
CEILING_UPDATES, FEWEST_CONTINUED = 5e8, 30


def evaluate(
    classifier: Classifier | Sequence[Classifier] | Mapping[str, Classifier],
    runs: Any,
    *,
    collapsed: Any = None,
    continuations: int | None = None,
    rng: seeds.Rng = 0,
    workers: int | None = None,
    progress: bool = True,
) -> Evaluation:
    """Score a classifier, or a list or dict of several, on runs that it was not trained on.

    The metrics are accuracy, `roc_auc`, `brier`, and precision, recall and F1 for each outcome (as in `f1_collapse`).
    Beside the classifiers stand `majority`, which always gives the commoner training outcome, `logistic`, a
    regression on the window's last values, and, for an ensemble, `ceiling`, the best scores that the full state at the
    window's end allows (its accuracy is the Bayes accuracy). `accuracy_over_logistic` is a paired difference.
    `accuracy_gap` and `brier_gap` are how far a predictor falls short of the ceiling, both scored on the continuations.

    With q the share of a state's continuations that collapse, the ceiling's Brier score is the unbiased mean of
    q(1 − q). Its `accuracy_plug_in`, the mean of max(q, 1 − q), is too high. `accuracy_split` chooses on half of the
    continuations and is scored on the rest, and is too low. In `accuracy` the biases cancel to first order.

    Intervals are Wilson's for proportions, DeLong's for `roc_auc` and Student's for the rest. For windows that were
    cut from long runs, a jackknife over those runs widens them. Training runs are refused: an ensemble is recognised
    by its seed and run numbers, and bare tables by fingerprints of their more eventful windows.

    Args:
        classifier: Fitted on one window length and one list of features. The baselines are those fitted with the first.
        runs: In any form that `Classifier.fit` takes.
        collapsed: The outcomes, if `runs` does not carry them.
        continuations: How often each state is played on for the ceiling. None means 64 times, for a random sample
            of the runs if all would take long, and down to 16 times for a costly model; 0 leaves the ceiling out.
        rng: The seed of the continuations.
        workers: Cores for the continuations; all by default.
        progress: Show a bar during long work.
    """
    classifiers = _by_name(classifier)
    first = next(iter(classifiers.values()))
    # A table has to go on past the window to show how its runs end.
    whole_runs = not isinstance(runs, xr.Dataset | xr.DataArray | np.ndarray)
    everything = as_windows(runs, collapsed=collapsed, window=first.window, trim=whole_runs, features=first.features)
    windows = with_outcomes(everything)
    for each in classifiers.values():
        provenance.check_unseen(each.trained_on_, windows)
        provenance.check_alike(each.trained_on_, windows)
    seed = seeds.seed_from(rng)
    futures, continuations = _continue(windows, continuations, seeds.child_seed(seed, 4), workers, progress)
    learned = {name: each.predict_windows(windows) for name, each in classifiers.items()}

    rows: dict[tuple[str, ...], scores.Score] = {}
    confusion, calibration = {}, {}
    for among, chosen in {"all": np.ones(len(windows.outcome), bool), "undecided": windows.undecided}.items():
        predictors = learned | predict_baselines(first.baselines_, windows, first.units_, among=among)
        predictors = {name: probability[chosen] for name, probability in predictors.items()}
        actual = windows.outcome[chosen] == 1
        scored = partial(_scores_among, actual, predictors, futures and futures.where(chosen))
        groups = None if (every_group := windows.groups) is None else every_group[chosen]
        found = scores.by_groups(scored, count=len(actual), groups=groups, signed=lambda key: key[1] in DIFFERENCES)
        rows |= {(among, *key): score for key, score in found.items()}
        for name, probability in predictors.items():
            confusion[among, name] = pd.DataFrame(scores.confusion(actual, probability), OUTCOMES, OUTCOMES)
            calibration[among, name] = scores.calibration(actual, probability)
    predictions = {"collapsed": windows.outcome == 1, "undecided": windows.undecided, **learned}
    predictions |= predict_baselines(first.baselines_, windows, first.units_, among="all")
    if futures:
        predictions["ceiling"] = futures.collapses / np.where(futures.finished, futures.finished, np.nan)
    return Evaluation(
        _in_given_order(pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows)), "metric"),
        _in_given_order(pd.concat(confusion).add_prefix("predicted_"), "actual"),
        _in_given_order(pd.concat(calibration), "bin"),
        pd.DataFrame(predictions, pd.Index(windows.names, name="run")),
        continuations,
        len(everything.outcome) - len(windows.outcome),
        importance.importance(first, windows, seed=seeds.child_seed(seed, 6)),
    )


def _in_given_order(table: pd.DataFrame, last_level: str) -> pd.DataFrame:
    """An index that counts as sorted in the order of first mention, so that `.loc` is quick and silent."""
    codes, levels = zip(*(table.index.get_level_values(level).factorize() for level in range(3)), strict=True)
    index = pd.MultiIndex(levels, codes, names=["among", "predictor", last_level])
    return table.set_axis(index).iloc[np.lexsort(codes[::-1])]


def _by_name(given: Any) -> dict[str, Classifier]:
    listed = list(given.values() if isinstance(given, Mapping) else given if isinstance(given, Sequence) else [given])
    if not listed or not all(isinstance(each, Classifier) for each in listed):
        raise InputError("evaluate takes a fitted ml.Classifier first, or a list or dict of them, and then the runs.")
    names = list(given) if isinstance(given, Mapping) else [each.name for each in listed]
    name, count = Counter([*names, *REFERENCES, "collapsed", "undecided"]).most_common(1)[0]
    if count > 1:
        raise InputError(f"The name {name!r} is taken; give the classifiers as a dict with names of their own.")
    if len({(each.window, *(each.features or ())) for each in listed}) > 1:
        raise InputError(
            "These classifiers read windows of different lengths or features; evaluate them one at a time."
        )
    return dict(zip(names, listed, strict=True))


def _continue(
    windows: Windows, asked: int | None, seed: int, workers: int | None, progress: bool
) -> tuple[ceiling.Futures | None, int]:
    """The futures of every run, with none finished for those outside the sample, and the continuations of each."""
    if asked is not None and (asked := checks.whole("continuations", asked, low=0)) == 1:
        raise InputError("continuations is 1; give at least 2, or 0 to leave the ceiling out.")
    try:
        count, runs = _by_default(windows) if asked is None else (asked, len(windows.names))
        if count == 0:
            return None, 0
        sampled = seeds.generator(seed, 0).permutation(len(windows.names)) < runs
        futures = ceiling.continue_windows(
            windows.where(sampled), continuations=count, seed=seed, workers=workers, progress=progress
        )
        if futures.finished.min() < 2:
            raise InputError("Some states hardly ever freeze within the step limit; simulate with a higher max_steps.")
    except InputError as error:
        if asked is not None:
            raise
        warnings.warn(f"There is no ceiling. {error}", stacklevel=3)
        return None, 0
    of_all = np.zeros((2, len(sampled)), int)
    of_all[:, sampled] = futures
    return ceiling.Futures(*of_all), count


def _by_default(windows: Windows) -> tuple[int, float]:
    """The continuations of each run, and how many runs get them."""
    if (affordable := ceiling.affordable(windows, updates=CEILING_UPDATES)) == 0:
        return 0, 0
    # Fewer runs only widen the interval, whereas fewer continuations bias the ceiling, so those are cut last.
    fewest = ceiling.FEWEST_BY_DEFAULT if windows.features is not None else ceiling.BY_DEFAULT
    count = int(np.clip(affordable / FEWEST_CONTINUED, fewest, ceiling.BY_DEFAULT))
    return count, max(FEWEST_CONTINUED, affordable / count)


def _scores_among(
    actual: np.ndarray, predictors: dict[str, np.ndarray], futures: ceiling.Futures | None, keep: np.ndarray
) -> dict[tuple[str, str], scores.Score]:
    kept = {name: probability[keep] for name, probability in predictors.items()}
    return {
        (name, metric): score for name, metric, score in _score(actual[keep], kept, futures and futures.where(keep))
    }


def _score(
    actual: np.ndarray, predictors: dict[str, np.ndarray], futures: ceiling.Futures | None
) -> Iterator[tuple[str, str, scores.Score]]:
    continued = futures.finished > 0 if futures else np.zeros(len(actual), bool)
    futures = futures and futures.where(continued)
    best = ceiling.best_scores(futures) if futures and continued.any() else None
    right = {name: ((probability > 0.5) == actual).astype(float) for name, probability in predictors.items()}
    for name, probability in predictors.items():
        for metric, score in scores.all_scores(actual, probability).items():
            yield name, metric, score
        yield name, "accuracy_over_logistic", scores.mean(right[name] - right["logistic"], low=-1)
        if futures and best:
            expected = ceiling.expected_scores(probability[continued], futures.collapses / futures.finished)
            yield name, "accuracy_gap", scores.mean(best["accuracy"] - expected["accuracy"], low=-1)
            yield name, "brier_gap", scores.mean(expected["brier"] - best["brier"], low=-1)
    for metric, values in (best or {}).items():
        yield "ceiling", metric, scores.mean(values)
