"""`train`, `predict` and `demo`, as a user runs them."""

import json
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from tipwatch import abm, files, ml, studies


@pytest.fixture
def model(default_classifier, tmp_path):
    default_classifier.save(tmp_path / "model.keras")
    return "model.keras"


@pytest.fixture
def small_demo(monkeypatch):
    monkeypatch.setattr(studies.demo, "MOST_RUNS", 600)


def test_train_then_predict_on_saved_runs(tipwatch, training_runs, fresh_runs):
    files.save(training_runs, "known.nc")
    files.save(fresh_runs, "fresh.nc")
    trained = tipwatch("train", "known.nc", "--model", "text_cnn", "--window", 40, "--epochs", 5)
    assert trained.status == 0
    assert "(tensorflow)" in trained.out
    assert "1,200 runs" in trained.out
    assert "ceiling" in trained.out
    assert "exists already" in tipwatch("train", "known.nc").err
    assert "--trim" in tipwatch("predict", "classifier.keras", "fresh.nc").err
    assert tipwatch("predict", "classifier.keras", "fresh.nc", "--trim", "--out", "risks.csv").status == 0
    expected = ml.load("classifier.keras").predict_proba(fresh_runs, trim=True)
    assert pd.read_csv("risks.csv")["collapse_probability"].to_numpy() == pytest.approx(expected)
    assert "share their seed" in tipwatch("predict", "classifier.keras", "known.nc", "--trim", "--evaluate").err


def test_train_on_a_table(tipwatch, training_runs, as_table):
    runs = training_runs.isel(run=slice(300), step=slice(20))
    as_table(runs).merge(runs["collapsed"].to_dataframe(), on="run").to_csv("counts.csv", index=False)
    result = json.loads(tipwatch("train", "counts.csv", "--json").out)
    assert (result["window"], result["training_runs"], result["evaluation"]["runs"]) == (20, 240, 60)


def test_predict_on_observed_counts(tipwatch, model, default_classifier, fresh_runs):
    counts = fresh_runs["counts"].isel(run=0)
    counts.to_pandas().to_csv("observed.csv", sep=";", index=False)
    (row,) = json.loads(tipwatch("predict", model, "observed.csv", "--json").out)["predictions"]
    assert row["collapse_probability"] == pytest.approx(default_classifier.predict_proba(counts.values)[0])
    counts.to_pandas().iloc[:5].to_csv("short.csv")
    refused = tipwatch("predict", model, "short.csv")
    assert (refused.status, refused.err.count("\n")) == (2, 1)
    assert "5 steps but the window is 60" in refused.err


def test_demo_on_a_real_network_leaves_an_earlier_report_alone(tipwatch, small_demo, shared_data):
    Path("tipwatch-demo").mkdir()
    Path("tipwatch-demo/report.html").write_text("mine")
    assert "not empty" in tipwatch("demo", "--out", "tipwatch-demo").err
    result = tipwatch("demo", "--network", shared_data / "networks" / "dolphins.gml")
    assert "6 of 62 cooperators" in result.out
    assert Path("tipwatch-demo/report.html").read_text() == "mine"
    assert Path("tipwatch-demo-2/report.html").is_file()


def test_demo_scores_and_reports(tipwatch, small_demo):
    result = json.loads(tipwatch("demo", "--json").out)
    scores = pd.DataFrame(result["evaluation"]["scores"]).query("among == 'all' and metric == 'accuracy'")
    accuracy = scores.set_index("predictor")["value"]
    assert result["settings"]["window"] == 500
    assert accuracy["majority"] + 0.08 < accuracy["seq_lstm"] < accuracy["ceiling"] + 0.06
    page = Path(result["report"]).read_text(encoding="utf-8")
    assert page.count("data:image/png") == 5
    assert f"{accuracy['ceiling']:.3f}" in page


def test_demo_changes_the_start_where_one_outcome_is_rare():
    source = abm.networks.as_source(nx.complete_graph(60))
    process = {"game": studies.demo.GAME, "selection": studies.demo.SELECTION}
    settings, (note,) = studies.demo._choose_settings(source, process, 1)
    assert "With 6 defectors" in note
    assert 0.1 < abm.simulate_invasions(source, **process, **settings, rng=2)["collapsed"].mean() < 0.9


def test_demo_says_so_when_no_run_ends(tmp_path, small_demo, monkeypatch):
    monkeypatch.setattr(studies.demo, "LONGEST_RUN", 10)
    found = studies.demo.run(tmp_path, network=abm.Lattice(n=200))
    assert found.evaluation is None
    assert "600 had not ended" in found.report.read_text(encoding="utf-8")
