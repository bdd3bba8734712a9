"""What the classifiers learn, what they may see, and what they refuse."""

import networkx as nx
import numpy as np
import pytest
import xarray as xr
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tipwatch import abm, ml
from tipwatch.core.errors import InputError
from tipwatch.ml.classify import features

LAYERS = {
    "seq_lstm": {"LSTM": 2, "Dense": 1, "Conv1D": 0},
    "cnn_seq_lstm": {"Conv1D": 1, "MaxPooling1D": 1, "LSTM": 2, "Dense": 1},
    "cnn_lstm": {"Conv2D": 1, "MaxPooling2D": 1, "LSTM": 2, "Dense": 1},
    "text_cnn": {"Conv1D": 3, "Concatenate": 1, "Dense": 1},
    "transformer": {"Embedding": 1, "MultiHeadAttention": 3, "LayerNormalization": 6},
}


@pytest.mark.parametrize("model", ml.classify.PAPER_MODELS)
def test_each_network_has_the_papers_layers_learns_and_reopens(model, training_runs, fresh_runs, evaluation, tmp_path):
    classifier = ml.Classifier(model, rng=1, epochs=12).fit(training_runs)
    kinds = [type(layer).__name__ for layer in classifier.network_.layers[-1].layers]
    assert {kind: kinds.count(kind) for kind in LAYERS[model]} == LAYERS[model]
    probability, brier = classifier.predict_proba(fresh_runs), evaluation.table()["brier"]
    assert np.mean((probability - fresh_runs["collapsed"].values) ** 2) < brier["logistic"] + 0.015 < brier["majority"]
    classifier.save(tmp_path / "model.keras")
    assert (ml.load(tmp_path / "model.keras").predict_proba(fresh_runs) == probability).all()


def test_the_default_is_near_the_ceiling(evaluation):
    table = evaluation.table()
    assert table.loc["markov", "accuracy_gap"] < 0.01 < table.loc["majority", "accuracy_gap"]
    assert -0.001 < table.loc["markov", "brier_gap"] < min(0.005, table.loc["logistic", "brier_gap"])


def test_without_selection_the_risk_and_the_ceiling_are_the_share_of_link_ends():
    graph = nx.karate_club_graph()
    known, fresh = (
        abm.simulate_invasions(
            nx.Graph(graph.edges), selection=0, defector_fraction=0.4, runs=1500, window=30, rng=seed
        )
        for seed in (1, 2)
    )
    last = fresh["counts"].isel(step=-1)
    exact = ((2 * last.sel(feature="DD") + last.sel(feature="CD")) / (2 * graph.number_of_edges())).values
    evaluation = ml.evaluate(ml.Classifier(rng=1).fit(known), fresh)
    assert np.abs(evaluation.predictions["markov"] - exact).mean() < 0.02
    ceiling = evaluation.table().loc["ceiling"]
    assert ceiling["accuracy"] == pytest.approx(np.maximum(exact, 1 - exact).mean(), abs=0.006)
    assert ceiling["brier"] == pytest.approx((exact * (1 - exact)).mean(), abs=0.002)


def test_the_default_answers_as_its_keras_network_does(default_classifier, fresh_runs, evaluation):
    runs = fresh_runs.isel(run=evaluation.predictions["undecided"].to_numpy())
    x = np.hstack([features.count_features(runs["counts"].values), features.state_features(runs)])
    from_counts, from_states = default_classifier.network_.predict_on_batch(x).T
    assert default_classifier.predict_proba(runs["counts"].values) == pytest.approx(from_counts, abs=1e-5)
    assert default_classifier.predict_proba(runs) == pytest.approx(from_states, abs=1e-5)


def test_a_costly_ceiling_rests_on_a_random_sample_and_says_so(default_classifier, fresh_runs, evaluation, monkeypatch):
    monkeypatch.setattr("tipwatch.ml.classify.evaluation.CEILING_UPDATES", 10 * int(fresh_runs["steps"].sum()))
    sampled = ml.evaluate(default_classifier, fresh_runs.sortby("collapsed"))
    assert (sampled.continuations, evaluation.continued) == (64, 1500)
    assert 200 < sampled.continued < 400
    assert f"that of {sampled.continued} runs" in str(sampled)
    for score in ("ceiling", "accuracy"), ("ceiling", "brier"), ("majority", "accuracy_gap"):
        value, low, high = sampled.scores.loc[("all", *score)]
        assert value == pytest.approx(evaluation.table().loc[score], abs=high - low)


def test_state_features_match_a_recount(fresh_runs):
    runs = fresh_runs.isel(run=slice(5))
    states, found = abm.window_states(runs), features.state_features(runs).reshape(5, -1, 6)
    for run in range(5):
        graph, defects = nx.Graph(states["links"].values[run].tolist()), states["defects"].values[run]
        weight = np.array([graph.degree[node] for node in range(30)]) ** 2.0
        exposure = np.array([np.mean(defects[list(graph[node])] != defects[node]) for node in range(30)])
        held = np.array([weight[~defects].sum(), weight[defects].sum()]) + weight.mean() / 2
        assert found[run, 2, 0] == pytest.approx(np.log(held[1] / held[0]))
        assert found[run, 2, 3] == pytest.approx((weight * exposure)[defects].sum() / held[1])


def test_a_prediction_uses_nothing_after_the_window(default_classifier, fresh_runs):
    probability = default_classifier.predict_proba(fresh_runs)
    blind = fresh_runs.drop_vars(["collapsed", "recovered", "finished", "steps"])
    assert (default_classifier.predict_proba(blind) == probability).all()
    longer = abm.simulate_invasions(abm.BarabasiAlbert(n=30), runs=1500, window=200, rng=2)
    assert (default_classifier.predict_proba(longer, trim=True) == probability).all()


def test_counts_alone_serve_in_any_form(default_classifier, fresh_runs, evaluation, as_table):
    from_array = default_classifier.predict_proba(fresh_runs["counts"].values)
    assert default_classifier.predict_proba(as_table(fresh_runs)) == pytest.approx(from_array)
    assert 0 < np.abs(from_array - evaluation.predictions["markov"]).mean() < 0.05
    altered = fresh_runs.assign_coords(run=fresh_runs["run"] + 1)
    with pytest.warns(UserWarning, match="Only the counts"):
        assert default_classifier.predict_proba(altered) == pytest.approx(from_array)


def test_the_default_trains_on_an_array(training_runs, fresh_runs):
    classifier = ml.Classifier(rng=1).fit(training_runs["counts"].values, collapsed=training_runs["collapsed"])
    result = ml.evaluate(classifier, fresh_runs["counts"].values, collapsed=fresh_runs["collapsed"])
    brier = result.table()["brier"]
    assert brier["markov"] < brier["logistic"] + 0.01
    assert "ceiling" not in brier
    with pytest.raises(InputError, match="were trained on"):
        ml.evaluate(classifier, training_runs.isel(run=slice(200)))


def test_frozen_runs_are_certain_and_scored_apart(evaluation):
    frozen = evaluation.predictions.query("not undecided")
    assert len(frozen) > 50
    assert (frozen["markov"] == frozen["collapsed"]).all()
    for among, size in ("all", 1500), ("undecided", 1500 - len(frozen)):
        matrix = evaluation.confusion.loc[among, "markov"].to_numpy()
        assert matrix.sum() == size
        assert evaluation.table(among).loc["markov", "accuracy"] == pytest.approx(matrix.trace() / size)


def test_the_baselines_are_fitted_on_the_training_runs(evaluation, training_runs, fresh_runs):
    last = training_runs["counts"].values[:, -1]
    open_ = last[:, :2].all(axis=1)
    peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(last[open_], training_runs["collapsed"][open_])
    undecided = evaluation.predictions.query("undecided")
    expected = peer.predict_proba(fresh_runs["counts"].values[undecided.index, -1])[:, 1]
    assert undecided["logistic"].to_numpy() == pytest.approx(expected, abs=1e-6)
    assert undecided["majority"].iloc[0] == pytest.approx(training_runs["collapsed"].mean())


def test_scoring_on_training_runs_is_refused(default_classifier, training_runs, as_table):
    same_seed = abm.simulate_invasions(abm.BarabasiAlbert(n=30), runs=1700, window=60, rng=1)
    with pytest.raises(InputError, match="1,500 of these runs share their seed"):
        ml.evaluate(default_classifier, same_seed)
    with pytest.raises(InputError, match="were trained on"):
        ml.evaluate(default_classifier, as_table(training_runs), collapsed=training_runs["collapsed"])
    later = ml.evaluate(default_classifier, same_seed.isel(run=slice(1500, None)), continuations=0)
    assert len(later.predictions) == 200


def test_unfinished_runs_are_left_out(default_classifier):
    runs = abm.simulate_invasions(abm.BarabasiAlbert(n=30), runs=300, window=60, max_steps=400, rng=5)
    with pytest.warns(UserWarning, match="did not finish"):
        result = ml.evaluate(default_classifier, runs, continuations=0)
    assert result.predictions.index.tolist() == np.flatnonzero(runs["finished"]).tolist()
    assert result.unfinished == 300 - len(result.predictions) > 0


def test_runs_that_have_all_frozen_can_be_scored(default_classifier, fresh_runs, evaluation):
    result = ml.evaluate(default_classifier, fresh_runs.isel(run=~evaluation.predictions["undecided"].to_numpy()))
    assert result.table().loc[["markov", "ceiling"], "accuracy"].tolist() == [1, 1]
    assert result.table("undecided").isna().all(axis=None)
    assert "1.000" in str(result)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"window": 59}, "59 steps but the window is 60"),
        ({"window": 61}, "61 steps but the window is 60"),
        ({"record_every": 2}, "2 updates apart"),
        ({"network": abm.BarabasiAlbert(n=40)}, "of 40 nodes"),
    ],
)
def test_runs_that_it_cannot_read_are_refused(default_classifier, changes, message):
    runs = abm.simulate_invasions(**{"network": abm.BarabasiAlbert(n=30), "runs": 5, "window": 60, "rng": 9} | changes)
    with pytest.raises(InputError, match=message):
        default_classifier.predict_proba(runs)


def test_another_process_is_pointed_out(default_classifier):
    runs = abm.simulate_invasions(abm.BarabasiAlbert(n=30), selection=0.01, runs=5, window=60, rng=9)
    with pytest.warns(UserWarning, match=r"selection 0\.01 instead of 0\.1"):
        default_classifier.predict_proba(runs)


def test_what_cannot_be_learned_is_refused(training_runs):
    with pytest.raises(InputError, match="end in recovery, and learning needs both"):
        ml.Classifier().fit(training_runs.isel(run=training_runs["recovered"].values))
    with pytest.raises(InputError, match="No run has a known outcome"):
        ml.Classifier().fit(xr.Dataset({"counts": training_runs["counts"]}))
    with pytest.raises(InputError, match="varies along step"):
        ml.Classifier().fit(training_runs.where(training_runs["step"] < 10, drop=True))
    with pytest.raises(InputError, match="Did you mean 'seq_lstm'"):
        ml.Classifier("Seq-LSTM").fit(training_runs)
    with pytest.raises(InputError, match="call fit first"):
        ml.Classifier().predict_proba(training_runs)


def test_a_users_own_model_is_trained_as_a_copy(training_runs, fresh_runs, evaluation, tmp_path):
    from tipwatch.ml.backend import keras

    layers = keras.layers
    own = keras.Sequential(
        [keras.Input((60, 5)), layers.Cropping1D((59, 0)), layers.Flatten(), layers.Dense(1, activation="sigmoid")]
    )
    own.set_weights([np.zeros((5, 1)), np.zeros(1)])
    ml.Classifier(own, rng=1).fit(training_runs).save(tmp_path / "own.keras")
    assert not own.get_weights()[0].any()
    probability = ml.load(tmp_path / "own.keras").predict_proba(fresh_runs)
    assert np.abs(probability - evaluation.predictions["logistic"]).mean() < 0.05
    with pytest.raises(InputError, match="one probability a run"):
        ml.Classifier(lambda shape: keras.Sequential([layers.Flatten(), layers.Dense(1)])).fit(training_runs)
    with pytest.raises(InputError, match="does not accept windows"):
        ml.Classifier(own).fit(training_runs, window=30)
