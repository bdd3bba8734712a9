"""Scoring classifiers on fresh runs, beside the simple baselines and the ceiling."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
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
from tipwatch.ml.classify.windows import Windows

OUTCOMES = ["recovery", "collapse"]
REFERENCES = ("logistic", "majority", "ceiling")
DIFFERENCES = ("accuracy_over_logistic", "accuracy_gap", "brier_gap")
REPORTERS_SHOWN = 10
# Updates spent on the ceiling by default, a second or two, and the fewest runs that it rests on.
CEILING_UPDATES, FEWEST_CONTINUED = 5e8, 30


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The result of `evaluate`. In each table, `among` is "all" runs or those "undecided" at the window's end.

    Attributes:
        scores: `value` and its 95% interval `low`, `high`, by (among, predictor, metric). An undefined score is NaN.
        confusion: Runs by (among, predictor, actual outcome), with a column for each predicted outcome.
        calibration: By (among, predictor), for each tenth of the predicted risk, the share that did collapse.
        predictions: Each run's outcome and each predictor's probability of collapse. `ceiling` is NaN for a run that
            was not played on.
        continuations: How often a state was played on for the ceiling; 0 if there is no ceiling.
        unfinished: How many runs had no outcome and were left out.
        importance: Which reporters carry the signal, by the first classifier and among the undecided runs; None for
            invasions. `roc_auc_alone` is that of a regression on one reporter's window, and `brier_rise` is how much
            worse the classifier does when that reporter is shuffled among the runs. Each has `_low` and `_high`.
    """

    scores: pd.DataFrame
    confusion: pd.DataFrame
    calibration: pd.DataFrame
    predictions: pd.DataFrame
    continuations: int
    unfinished: int
    importance: pd.DataFrame | None = None

    @property
    def continued(self) -> int:
        """How many of the runs the ceiling and the gaps rest on."""
        return int(self.predictions["ceiling"].count()) if self.continuations else 0

    def table(self, among: str = "all") -> pd.DataFrame:
        """The values alone, with a row for each predictor and a column for each metric."""
        return self.scores.loc[among, "value"].unstack(sort=False)

    def summary(self, among: str = "all", *, metrics: Sequence[str] = ("accuracy", "roc_auc", "brier")) -> pd.DataFrame:
        """Some metrics as text, each with its interval."""
        rows = self.scores.loc[among].dropna(subset="value")
        text = [_with_interval(*row) for row in rows.to_numpy()]
        table = pd.Series(text, rows.index, object).unstack(sort=False)
        return table.reindex(columns=list(metrics)).dropna(how="all").astype(object).fillna("–")

    def to_dict(self) -> dict[str, Any]:
        """Everything but the single predictions, as plain records."""
        tables = {name: getattr(self, name).reset_index() for name in ("scores", "confusion", "calibration")}
        if self.importance is not None:
            tables["importance"] = self.importance.reset_index()
        sizes = {"runs": len(self.predictions), "undecided": int(self.predictions["undecided"].sum())}
        sizes |= {"unfinished": self.unfinished, "continuations": self.continuations, "continued": self.continued}
        return sizes | {name: table.to_dict("records") for name, table in tables.items()}

    def __repr__(self) -> str:
        undecided = self.predictions["undecided"]
        parts = [f"All {len(undecided):,} runs", self.summary().rename_axis(index=None, columns=None).to_string()]
        if 0 < undecided.sum() < len(undecided):
            table = self.summary("undecided").rename_axis(index=None, columns=None)
            parts += [f"\nThe {undecided.sum():,} still undecided at the window's end", table.to_string()]
        if 0 < self.continued < len(undecided):
            parts.append(f"\nThe ceiling is that of {self.continued:,} runs drawn at random.")
        if self.importance is not None:
            shown = self.importance.head(REPORTERS_SHOWN)
            text = {
                name: [_with_interval(*row) for row in shown[[name, f"{name}_low", f"{name}_high"]].to_numpy()]
                for name in ("roc_auc_alone", "brier_rise")
            }
            parts += [f"\n{importance.in_words(self.importance)}", pd.DataFrame(text, list(shown.index)).to_string()]
        return "\n".join(parts)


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
    window's end allows (its accuracy is the Bayes accuracy).
    `accuracy_over_logistic` is a paired difference. `accuracy_gap` and `brier_gap` are how far
    a predictor falls short of the ceiling, with both scored on the continuations.

    Args:
        classifier: Fitted on one window length and one list of features. The baselines are those fitted with the first.
        runs: In any form that `Classifier.fit` takes.
        collapsed: The outcomes, if `runs` does not carry them.
        continuations: How often each state is played on for the ceiling. None means 64 times, for a random sample
            of the runs if all would take long, and down to 16 times for a costly Mesa model; 0 leaves the ceiling out.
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


def _with_interval(value: float, low: float, high: float) -> str:
    return f"{value:z.3f} ({'no interval' if np.isnan(low) else f'{low:z.3f} to {high:z.3f}'})"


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
