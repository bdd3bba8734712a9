"""The study at a tiny size, and its verdicts on made-up measurements."""

import itertools
import math

import pandas as pd
import pytest

from tipwatch import ml
from tipwatch.core.intervals import Estimate
from tipwatch.studies import graph_games
from tipwatch.studies.graph_games import claims, measuring
from tipwatch.studies.sweeping import complete_sweep

METRICS = [
    "accuracy",
    "accuracy_gap",
    *map("_".join, itertools.product(("precision", "recall", "f1"), ("recovery", "collapse"))),
]
SIZE = graph_games.Size(50, 2, (0.001, 0.1), (30, 500), (30,), (0.1,), outcome_runs=400)


def test_a_setting_is_scored_for_every_predictor():
    setting = {"network": "scale_free", "selection": 0.1, "S": -0.6, "T": 1.6, "runs": 500, "continuations": 8}
    training = {"models": ("markov", "text_cnn"), "points": None, "epochs": 8, "batch_size": 32}
    scores = complete_sweep(
        measuring.score_setting, grid={"window": [500]}, **setting, **training, thinning=(("scale_free", 500),), rng=1
    )
    scores = measuring.select(scores, network=None, metric=None).set_index(["metric", "predictor"])["value"]
    assert list(scores["accuracy"].index) == [
        "markov",
        "text_cnn",
        "thinned text_cnn",
        "logistic",
        "majority",
        "ceiling",
    ]
    assert scores["accuracy"].drop("majority").between(0.7, 0.91).all()
    for metric in "accuracy", "brier":
        gaps = scores[f"{metric}_gap"]
        assert scores[f"{metric}_gain", "text_cnn"] == pytest.approx(gaps["thinned text_cnn"] - gaps["text_cnn"])


def test_the_study_resumes_and_judges_what_was_measured(tmp_path, monkeypatch):
    calls = []

    def made_up(*, network, selection, S, T, window, rng, **size):
        calls.append((network, selection, S, T, window))
        if len(calls) == 3:
            raise KeyboardInterrupt
        # T matters, S does not, and the Transformer leads.
        rows = itertools.product(("all", "undecided"), (*ml.classify.MODELS, "majority", "ceiling"), METRICS)
        table = pd.DataFrame(rows, columns=["among", "predictor", "metric"])
        value = 0.5 + T / 10 + 0.03 * (table["predictor"] == "transformer")
        return table.assign(value=value, low=value - 0.002, high=value + 0.002)

    made_up.__module__ = measuring.__name__  # or the sweep would check it as a user's code
    monkeypatch.setattr(measuring, "score_setting", made_up)
    with pytest.raises(KeyboardInterrupt):
        graph_games.reproduce(tmp_path, size=SIZE)
    verdicts = graph_games.reproduce(tmp_path, size=SIZE).set_index("claim")["verdict"]
    assert len(calls) - 1 == len(set(calls)) == 10

    def verdict(words):
        return verdicts[verdicts.index.str.contains(words)].item()

    assert verdict("higher temptation") == verdict("makes collapse likelier") == verdict("collapse soonest") == "holds"
    assert verdict("sucker") == verdict("in every game") == verdict("score alike") == "does not hold"
    table = pd.read_csv(tmp_path / "accuracy-by-T.csv")
    assert table["transformer"].tolist() == pytest.approx([0.65, 0.69, 0.73])
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("data:image/png") == 9

    calls.clear()
    with pytest.raises(KeyboardInterrupt):  # another seed computes anew in the same folder
        graph_games.reproduce(tmp_path, size=SIZE, rng=2)


@pytest.mark.parametrize(
    ("lead", "expected"),
    [
        ((0.05, 0.02, 0.08), "holds"),
        ((0.05, -0.01, 0.11), "cannot tell"),
        ((0.004, 0.002, 0.006), "does not hold"),
        ((-0.05, -0.08, -0.02), "does not hold"),
        ((math.nan,) * 3, "cannot tell"),
    ],
)
def test_verdicts(lead, expected):
    assert claims.verdict(Estimate(*lead)) == expected
