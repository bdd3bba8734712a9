"""The metrics against scikit-learn and SciPy, and the ceiling against exact sums."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from tipwatch.ml.classify import scores
from tipwatch.ml.classify.ceiling import Futures, best_scores, expected_scores

cases = st.lists(st.tuples(st.booleans(), st.sampled_from(np.linspace(0, 1, 11).tolist())), min_size=1, max_size=40)


@given(cases)
def test_metrics_match_scikit_learn(pairs):
    actual, probability = map(np.array, zip(*pairs, strict=True))
    ours, warned = scores.all_scores(actual, probability), probability > 0.5
    theirs = {
        "accuracy": metrics.accuracy_score(actual, warned),
        "brier": metrics.brier_score_loss(actual, probability, pos_label=True),
        "roc_auc": metrics.roc_auc_score(actual, probability) if 0 < actual.mean() < 1 else np.nan,
    }
    table = metrics.precision_recall_fscore_support(
        actual, warned, labels=[False, True], average=None, zero_division=np.nan
    )
    for metric, values in zip(("precision", "recall", "f1"), table, strict=False):
        theirs |= {f"{metric}_recovery": values[0], f"{metric}_collapse": values[1]}
    assert {name: score.value for name, score in ours.items()} == pytest.approx(theirs, nan_ok=True)
    assert (scores.confusion(actual, probability) == metrics.confusion_matrix(actual, warned, labels=[0, 1])).all()
    assert not any(score.low > score.value + 1e-12 or score.high < score.value - 1e-12 for score in ours.values())
    assert scores.calibration(actual, probability)["count"].sum() == len(actual)


def test_intervals_cover_the_truth_95_times_in_100():
    rng = np.random.default_rng(0)

    def sample(size):
        probability = rng.beta(2, 3, size)
        return scores.all_scores(rng.random(size) < probability, probability)

    truth, trials = sample(400_000), [sample(400) for _ in range(600)]
    for metric, (value, _, _) in truth.items():
        coverage = np.mean([trial[metric].low <= value <= trial[metric].high for trial in trials])
        assert 0.91 < coverage < 0.985, metric


def test_calibration_finds_an_overconfident_predictor():
    rng = np.random.default_rng(0)
    table = scores.calibration(rng.random(4000) < 0.5, np.tile([0.05, 1.0], 2000))
    assert table["predicted"].tolist() == pytest.approx([0.05, 1])
    assert table["observed"].tolist() == pytest.approx([0.5, 0.5], abs=0.05)


@pytest.mark.parametrize("continuations", [31, 32, 64])
def test_ceiling_estimates_have_the_stated_biases(continuations):
    risk = stats.beta(4, 4).ppf((np.arange(2000) + 0.5) / 2000)
    collapses = np.arange(continuations + 1)
    chance = stats.binom.pmf(collapses[:, None], continuations, risk).mean(axis=1)
    best = best_scores(Futures(collapses, np.full_like(collapses, continuations)))
    expected, truth = {name: chance @ values for name, values in best.items()}, np.maximum(risk, 1 - risk).mean()
    assert expected["brier"] == pytest.approx((risk * (1 - risk)).mean(), abs=1e-12)
    assert expected["accuracy_split"] < truth - 0.005
    assert expected["accuracy_plug_in"] > truth + 0.005
    assert expected["accuracy"] == pytest.approx(truth, abs=0.001)


@pytest.mark.parametrize(("collapses", "size"), [(0, 6), (2, 6), (3, 6), (5, 8), (4, 7), (1, 2)])
def test_split_estimate_is_the_mean_over_all_splits(collapses, size):
    ends, results = np.arange(size) < collapses, []
    for half in combinations(range(size), size // 2):
        seen, rest = ends[list(half)].mean(), np.delete(ends, half).mean()
        results.append(0.5 if seen == 0.5 else rest if seen > 0.5 else 1 - rest)
    best = best_scores(Futures(np.array([collapses]), np.array([size])))
    assert best["accuracy_split"][0] == pytest.approx(np.mean(results))


def test_expected_scores_average_over_the_continuations():
    expected = expected_scores(np.array([0.8, 0.2]), np.array([0.75, 0.75]))
    assert expected["accuracy"] == pytest.approx([0.75, 0.25])
    assert expected["brier"] == pytest.approx([(3 * 0.04 + 0.64) / 4, (3 * 0.64 + 0.04) / 4])
