"""Learning from any model's runs, on a walk whose risk is known exactly."""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from tipwatch import abm, files, ml
from tipwatch.cli import user_code
from tipwatch.core.errors import InputError
from tipwatch.ml.classify import as_windows

WALK = Path(__file__).parent / "data" / "walk.py"
WINDOW, HORIZON = 12, 40


def simulate(runs, rng, **changes):
    usual = {"collapsed": "extinct", "steps": HORIZON, "window": WINDOW, "workers": 1}
    return abm.simulate(user_code.load_model(f"{WALK}:Walk"), runs=runs, rng=rng, **usual | changes)


def exact_risk(runs):
    """By the backward equation of the chain."""
    chance = np.r_[1.0, np.zeros(2 * HORIZON)]
    for _ in range(HORIZON - WINDOW + 1):
        chance[1:-1] = (chance[2:] + chance[:-2]) / 2
    return chance[runs["counts"].sel(feature="size").values[:, -1].astype(int)]


@pytest.fixture(scope="module")
def known():
    return simulate(1000, 1)


@pytest.fixture(scope="module")
def fresh():
    return simulate(300, 2)


@pytest.fixture(scope="module")
def classifier(known):
    return ml.Classifier(rng=1).fit(known)


@pytest.fixture(scope="module")
def scored(classifier, fresh):
    return ml.evaluate(classifier, fresh, continuations=12, workers=1)


def test_the_classifier_and_the_copies_agree_with_the_exact_risk(scored, fresh):
    risk, ceiling = exact_risk(fresh), scored.scores.loc["all", "ceiling"]
    assert (
        np.abs(scored.predictions["markov"] - risk).mean() < 0.05 < np.abs(scored.predictions["majority"] - risk).mean()
    )
    assert ceiling.loc["accuracy", "value"] == pytest.approx(np.maximum(risk, 1 - risk).mean(), abs=0.025)
    assert ceiling.loc["brier", "value"] == pytest.approx((risk * (1 - risk)).mean(), abs=0.012)
    assert (scored.unfinished, len(scored.predictions)) == (0, 300)  # reaching the horizon is an outcome
    assert (scored.predictions["undecided"] == (risk < 1)).all()


def test_the_reporter_that_carries_the_signal_is_named(scored):
    assert "The signal is carried by: size." in str(scored)
    assert scored.importance.loc["size", "brier_rise_low"] > 0.01 > scored.importance.drop("size")["brier_rise"].max()


@pytest.mark.parametrize("model", ["cnn_lstm", "text_cnn"])
def test_the_papers_networks_take_any_features(model, known, fresh):
    probability = ml.Classifier(model, epochs=15, rng=1).fit(known).predict_proba(fresh)
    assert np.abs(probability - exact_risk(fresh)).mean() < 0.1


@given(st.floats(1e-9, 1e12), st.floats(0, 100))
def test_what_is_learned_from_does_not_depend_on_units(known, factor, shift):
    from tipwatch.ml.classify.reporters import Units

    counts = known["counts"].values[:50]
    other = (counts + shift) * factor
    np.testing.assert_allclose(Units.learn(other).scaled(other), Units.learn(counts).scaled(counts), atol=1e-6)


def test_a_live_models_table_gets_the_ensembles_answer(classifier, fresh):
    run = int(np.flatnonzero(fresh["steps"] > WINDOW)[0])
    table = abm.replay(fresh, run=run, step=WINDOW - 1).datacollector.get_model_vars_dataframe()
    assert classifier.predict_proba(table.iloc[:, ::-1]) == pytest.approx(classifier.predict_proba(fresh)[run])
    with pytest.raises(InputError, match="no column noise"):
        classifier.predict_proba(table.drop(columns="noise"))
    with pytest.raises(InputError, match="5 steps but the window is 12"):
        classifier.predict_proba(table[:5])


def test_tables_that_go_on_to_each_runs_end_are_read_as_the_ensemble_is(fresh):
    whole = simulate(40, 2, window=HORIZON + 1)
    tables = [run["counts"].to_pandas().loc[: int(run["steps"])] for run in (whole.isel(run=at) for at in range(40))]
    read, expected = as_windows(tables, collapsed=whole["collapsed"], window=WINDOW, trim=True), as_windows(fresh)
    np.testing.assert_array_equal(read.counts, expected.counts[:40])
    assert read.undecided.tolist() == expected.undecided[:40].tolist() != [True] * 40
    with pytest.raises(InputError, match="say how many rows"):
        as_windows(tables, collapsed=whole["collapsed"])
    with pytest.raises(InputError, match="5 steps but the window is 12"):  # cut off, which must not pass for ended
        as_windows([table[:5] for table in tables], collapsed=whole["collapsed"], window=WINDOW)


def test_a_bad_cell_does_not_drop_its_reporter():
    table = pd.DataFrame({"size": ["1", "2", "n/a?", "4"], "noise": 0.5, "name": "walk", "collapsed": 1})
    with pytest.raises(InputError, match=r"Row 3 has n/a\? under size"):
        as_windows(table)


def test_another_question_or_process_is_pointed_out(classifier, training_runs):
    with pytest.warns(UserWarning, match="max_steps 20 instead of 40"):
        classifier.predict_proba(simulate(3, 3, steps=20))
    with pytest.warns(UserWarning, match="birth"):
        classifier.predict_proba(simulate(3, 3, parameters={"birth": 0.6}))
    with pytest.raises(InputError, match="no feature size"):
        classifier.predict_proba(training_runs, trim=True)
    with pytest.raises(InputError, match="share their seed"):
        ml.evaluate(classifier, simulate(3, 1))


def test_windows_of_one_long_run_stay_together_and_widen_the_intervals():
    chance = np.random.default_rng(1)

    def windows(sources):
        # A source's level says nothing of its outcome, but all 40 of its windows share both.
        source = np.repeat(sources, 40)
        level, collapsed = chance.normal(size=100)[source], source % 2 == 0
        counts = level[:, None, None] + chance.normal(0, 0.01, (len(source), 4, 1))
        variables = {"counts": (("run", "step", "feature"), counts), "collapsed": ("run", collapsed)}
        return xr.Dataset(variables, {"feature": ["level"], "source_run": ("run", source)})

    known, tested = ml.classify.split(windows(np.arange(40)), test=0.5, rng=1)
    assert not set(known["source_run"].values) & set(tested["source_run"].values)
    classifier = ml.Classifier(epochs=1, rng=1).fit(known)
    grouped, naive = (
        ml.evaluate(classifier, each).scores.loc["all", "markov", "accuracy"]
        for each in (tested, tested.drop_vars("source_run"))
    )
    assert grouped["high"] - grouped["low"] > 4 * (naive["high"] - naive["low"])


def test_the_command_trains_on_a_users_model(tipwatch, fresh):
    own = "--collapsed", "extinct", "--steps", HORIZON, "--window", WINDOW, "--workers", 1
    done = tipwatch(
        "train", f"{WALK}:Walk", *own, "--runs", 150, "--parameter", "birth=0.5", "--feature", "size", "--json"
    )
    result = json.loads(done.out)
    assert (result["features"], result["training_runs"], result["evaluation"]["continued"]) == (["size"], 120, 30)
    fresh["counts"].isel(run=0).to_pandas().to_csv("observed.csv")
    (row,) = json.loads(tipwatch("predict", "classifier.keras", "observed.csv", "--json").out)["predictions"]
    assert row["collapse_probability"] == pytest.approx(exact_risk(fresh)[0], abs=0.25)

    files.save(fresh.assign_attrs(fingerprint="of another process", parameters='{"birth": 0.5}'), "fresh.nc")
    done = tipwatch("predict", "classifier.keras", "fresh.nc", "--evaluate")
    assert (done.status, "no ceiling" in done.err, "majority" in done.out) == (0, True, True)
    assert "needs --collapsed" in tipwatch("train", f"{WALK}:Walk", "--overwrite").err
    assert "--steps is for a model" in tipwatch("train", "fresh.nc", "--steps", 5, "--overwrite").err


def test_an_evolutions_ceiling_is_the_neutral_risk():
    # Without selection on a regular graph, C is lost with the chance 1 − its share. 300 generations settle that.
    known, fresh = (
        abm.simulate_evolution(nx.complete_graph(12), selection=0, generations=300, runs=runs, rng=runs)
        for runs in (600, 100)
    )
    found = ml.evaluate(ml.Classifier(rng=1).fit(known, window=4), fresh, continuations=32).predictions
    risk = fresh["shares"].sel(generation=3, strategy="D").values
    assert np.abs(found["markov"] - risk).mean() < 0.07
    assert np.mean((found["ceiling"] - risk) ** 2) == pytest.approx(np.mean(risk * (1 - risk)) / 32, rel=0.6)
    with pytest.raises(InputError, match="holds each run's end"):
        ml.Classifier().fit(known, window=301)


@pytest.mark.parametrize("before", ["collapse", "recovery"])
def test_copies_of_cut_windows_collapse_as_often_as_the_runs_did(before):
    settings = {"selection": 0, "mutation": 0.01, "generations": 3000, "record_every": 2, "runs": 6}
    long_runs = (abm.simulate_evolution(abm.SmallWorld(12), **settings, rng=seed) for seed in (1, 2))
    known, fresh = (abm.cut_windows(runs, window=8, horizon=48, before=before) for runs in long_runs)
    classifier = ml.Classifier(epochs=3, rng=1).fit(known)
    found = ml.evaluate(classifier, fresh, continuations=8).predictions
    risk, happened = found["ceiling"], found["collapsed"]
    assert 0.1 < risk.mean() < 0.9
    assert risk.mean() == pytest.approx(happened.mean(), abs=0.11)  # neighbouring windows share their luck
    with pytest.raises(InputError, match="share their seed"):
        ml.evaluate(classifier, known)
    with pytest.raises(InputError, match="shortened"):
        abm.continue_runs(fresh.isel(step=slice(3)))
