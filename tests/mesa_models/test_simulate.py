"""Ensembles of a user's model."""

import gc
import itertools
import random
import weakref

import mesa
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mesa.examples import PdGrid

from tipwatch import abm, files
from tipwatch.core.errors import InputError


def simulate(model, **options):
    return abm.simulate(model, **{"collapsed": "extinct", "steps": 20, "runs": 8, "rng": 1, "workers": 1} | options)


def test_the_ensemble_and_its_continuations_agree_with_the_exact_chain(walk, exact):
    runs = simulate(walk, runs=2000, window=6)
    assert runs["feature"].values.tolist() == ["size", "noise"]
    assert abm.summarize(runs)["collapse_probability"] == pytest.approx(exact(3, 20), abs=0.045)
    futures = abm.continue_runs(runs.isel(run=slice(12)), continuations=300, rng=2, workers=1)
    truth = [exact(int(size), 15) for size in runs["counts"].sel(feature="size", step=5)[:12]]
    assert len(set(truth)) > 2
    np.testing.assert_allclose(futures["collapsed"].mean("continuation"), truth, atol=0.12)


def test_each_run_has_one_ending(walk):
    class Fickle(walk):
        def step(self):
            super().step()
            self.running = not (self.steps == 6 and self.size == 3)

    runs = simulate(Fickle, recovered=lambda model: model.size == 7, steps=9, window=10, runs=200)
    last = runs["counts"].sel(feature="size", step=9)
    endings = runs[["collapsed", "recovered", "stopped", "reached_horizon"]].to_dataarray()
    assert (endings.sum("variable") == 1).all()
    assert endings.any("run").all()
    assert (runs["collapsed"] == (last == 0)).all()
    assert (runs["recovered"] == (last == 7)).all()
    assert set(runs["steps"][runs["stopped"]].values) == {6}
    assert set(runs["steps"][~runs["finished"]].values) == {9}


def test_a_run_depends_on_the_seed_and_its_number_alone(walk):
    whole = simulate(walk, runs=12, window=11)

    @given(st.integers(2, 12), st.integers(1, 5), st.integers(1, 3))
    def check(runs, every, window):
        part = simulate(walk, runs=runs, record_every=every, window=window)
        assert part.equals(whole.isel(run=slice(runs)).sel(step=part["step"]))

    check()
    assert not simulate(walk, runs=12, window=11, rng=2)["counts"].equals(whole["counts"])


def test_mesas_examples_give_the_rows_that_they_collect(example):
    options = {"parameters": example.parameters, "collapsed": example.collapsed, "steps": example.steps}
    runs = simulate(example.model, **options, window=3, runs=20)
    assert 0 < runs["collapsed"].sum() < 20
    run = int(runs["steps"].argmax("run"))
    rows = abm.replay(runs, run=run, step=2).datacollector.get_model_vars_dataframe()
    np.testing.assert_array_equal(rows[runs["feature"].values], runs["counts"][run])
    futures = abm.continue_runs(runs.isel(run=[run]), continuations=4, rng=1, workers=1)
    assert futures["collapsed"].shape == (1, 4)


def test_the_model_seed_rebuilds_a_run_without_tipwatch():
    runs = simulate(PdGrid, parameters={"width": 6, "height": 6}, collapsed=lambda model: False, steps=4, window=5)
    model = PdGrid(6, 6, rng=int(runs["model_seed"][5]))
    model.run_for(4)
    assert model.datacollector.model_vars["Cooperating_Agents"] == runs["counts"][5, :, 0].values.tolist()


@pytest.mark.parametrize("before", [True, False])
def test_row_t_follows_step_t_wherever_the_model_collects(before):
    class Counting(mesa.Model):
        def __init__(self, rng=None):
            super().__init__(rng=rng)
            self.count, self.datacollector = 0, mesa.DataCollector({"count": "count"})

        def step(self):
            self.count += not before
            self.datacollector.collect(self)
            self.count += before

    runs = simulate(Counting, collapsed=lambda model: False, window=4)
    assert runs["counts"][0, :, 0].values.tolist() == [0, 1, 2, 3]


def test_global_generators_are_seeded_and_put_back(walk):
    class Careless(walk):
        def draw(self):
            return (random.random() + np.random.rand()) % 1  # noqa: NPY002

    before = random.getstate()
    assert simulate(Careless).equals(simulate(Careless))
    assert random.getstate() == before


def test_each_run_gets_its_own_parameters(walk):
    class Pruning(walk):
        def __init__(self, graph, **kwargs):
            graph.remove_node(0)
            super().__init__(size=len(graph), **kwargs)

    graph = nx.path_graph(5)
    assert (simulate(Pruning, parameters={"graph": graph})["counts"].sel(step=0, feature="size") == 4).all()
    assert len(graph) == 5


def test_faults_of_the_model_are_named(walk):
    ticks = itertools.count()

    class Unseeded(walk):
        def __init__(self, rng=None):
            super().__init__()

    class Fixed(walk):
        def __init__(self, rng=None):
            super().__init__(rng=42)

    class OwnGenerator(walk):
        def draw(self):
            return np.random.default_rng().random()

    class Remembering(walk):
        def __init__(self, rng=None):
            super().__init__(size=next(ticks) + 3, rng=rng)

    class Seedless(walk):
        def __init__(self):
            super().__init__()

    class Silent(walk):
        def __init__(self, rng=None):
            super().__init__(rng=rng)
            del self.datacollector

    class Fragile(walk):
        def draw(self):
            return super().draw() + 0 / (self.size - 9)

    for model in (Unseeded, Fixed, OwnGenerator, Remembering):
        with pytest.raises(InputError, match=f"{model.__name__} ignores its seed"):
            simulate(model)
    for model, options, message in [
        (Seedless, {}, "takes no seed"),
        (Silent, {}, "no DataCollector"),
        (Fragile, {"parameters": {"birth": 0.9}}, r"At step \d+, run \d+ of Fragile\(birth=0.9\).*ZeroDivisionError"),
        (walk(), {}, "give its class"),
        (walk, {"parameters": {"brith": 1}}, "birth"),
        (walk, {"parameters": {"rng": 1}}, "all runs alike"),
        (walk, {"collapsed": "size"}, "True or False"),
        (walk, {"collapsed": "extint"}, "extint"),
        (walk, {"window": 30}, "shorten the window"),
        (mesa.examples.WolfSheep, {"parameters": {"wolves": 3}}, "initial_wolves"),
    ]:
        with pytest.raises(InputError, match=message):
            simulate(model, **options)


def test_saved_runs_need_their_code_again(walk, tmp_path, monkeypatch):
    runs = simulate(walk, parameters={"size": 4}, runs=30)
    expected = abm.continue_runs(runs, continuations=3, rng=1, workers=1)
    files.save(runs, tmp_path / "runs.nc")
    monkeypatch.setattr("tipwatch.abm.mesa_models.replay._experiments", {})
    loaded = files.load(tmp_path / "runs.nc")
    assert abm.summarize(loaded)["collapse_probability"] == runs["collapsed"].mean()
    with pytest.raises(InputError, match="attach_model"):
        abm.replay(loaded, run=0)
    with pytest.raises(InputError, match=r"ends otherwise|does not replay"):
        abm.attach_model(loaded, model=walk, collapsed=lambda model: model.size == 1)
    abm.attach_model(loaded, model=walk, collapsed="extinct")
    assert abm.continue_runs(loaded, continuations=3, rng=1, workers=1).equals(expected)
    with pytest.raises(InputError, match="does not replay"):
        abm.continue_runs(loaded.assign_coords(run=loaded["run"] + 1), workers=1)


def test_finished_models_are_freed():
    alive = weakref.WeakSet()
    simulate(PdGrid, parameters={"width": 5, "height": 5}, collapsed=lambda model: bool(alive.add(model)), steps=2)
    for _ in range(3):
        gc.collect()
    assert not alive
