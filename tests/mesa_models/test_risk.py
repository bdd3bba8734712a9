"""The risk of a live model, from its copies."""

import functools
import itertools
import pickle
import random

import mesa
import networkx as nx
import numpy as np
import pytest
from mesa import examples
from mesa.discrete_space import CellAgent, Network
from scipy import stats

from tipwatch import abm
from tipwatch.abm.mesa_models.building import Constructor
from tipwatch.abm.mesa_models.continuing import Copies
from tipwatch.abm.mesa_models.copying import Original
from tipwatch.abm.mesa_models.playing import Conditions
from tipwatch.abm.risk.climbing import Climb
from tipwatch.abm.risk.process import Goal
from tipwatch.core.errors import InputError

MODULES_OWN = np.random.default_rng(0)
SMALL = {
    examples.WolfSheep: {"width": 8, "height": 8, "initial_sheep": 30, "initial_wolves": 5},
    examples.PdGrid: {"width": 8, "height": 8},
    examples.VirusOnNetwork: {"num_nodes": 30, "initial_outbreak_size": 9},
    examples.Schelling: {"width": 8, "height": 8},
    examples.BoltzmannWealth: {},
    examples.EpsteinCivilViolence: {"width": 10, "height": 10},
    examples.SugarscapeG1mt: {"initial_population": 20},
}


def risk(model, **options):
    return abm.collapse_risk(model, **{"collapsed": "extinct", "horizon": 20, "rng": 1, "workers": 1} | options)


def test_the_risk_is_the_exact_chains_and_the_model_is_untouched(walk, exact):
    model, twin = walk(size=9, rng=5), walk(size=9, rng=5)
    for each in (model, twin):
        each.run_for(7)
        each.size = 3
    found = risk(model, continuations=3000)
    assert found.value == pytest.approx(exact(3, 20), abs=0.037)
    assert (found.runs, found.unfinished, found.high - found.low) == (3000, 0, pytest.approx(0.036, abs=0.002))
    assert risk(model, horizon=2).value == 0
    assert risk(model, horizon=3).value == pytest.approx(1 / 8, abs=0.045)
    for each in (model, twin):
        each.run_for(5)
    assert model.datacollector.model_vars == twin.datacollector.model_vars


def test_without_a_horizon_the_unfinished_widen_the_interval(walk):
    found = risk(walk(rng=1), horizon=None, max_steps=10, recovered=lambda model: model.size == 6)
    assert found.unfinished > 200
    assert found.value < 0.4 < 0.6 < found.high  # the truth is one half


def test_a_model_that_has_ended_needs_no_copies(walk):
    model = walk(size=1, birth=0, rng=1)
    model.step()
    assert (risk(model).low, risk(model).method) == (1, "exact")
    model.size, model.running = 2, False
    assert risk(model).high == 0


@pytest.mark.parametrize(
    "source",
    [
        lambda model: model.rng.random,
        lambda model: model.agents.random.random,
        lambda model: random.Random(3).random,
        lambda model: np.random.RandomState(3).rand,
        lambda model: lambda: model.rng.spawn(1)[0].random(),
        lambda model: stats.uniform().rvs,
        lambda model: lambda: random.random(),
        lambda model: random.random,
        lambda model: np.random.rand,
        lambda model: lambda: MODULES_OWN.random(),
    ],
)
def test_every_generator_gets_fresh_randomness(walk, exact, source):
    class Drawing(walk):
        def draw(self):
            return self.source()

    model = Drawing(size=2, rng=1)
    model.source = source(model)
    found = risk(model, horizon=6, continuations=150)
    assert found.value == pytest.approx(exact(2, 6), abs=0.17)
    assert risk(model, horizon=6, continuations=150) == found


def test_copies_that_are_all_alike_are_an_error_only_if_the_model_is_random(walk):
    class Reseeding(walk):
        def draw(self):
            return random.Random(self.steps).random()

        def step(self):
            self.size += 1 if self.draw() < self.birth else -1

    class Doomed(Reseeding):
        def draw(self):
            return 1

    with pytest.raises(InputError, match="came out the same"):
        risk(Reseeding(rng=1), continuations=20)
    assert risk(Doomed(rng=1), continuations=20).value == 1


@pytest.mark.parametrize("kind", SMALL, ids=lambda kind: kind.__name__)
def test_a_copy_with_the_originals_generators_follows_it(kind):
    # VirusOnNetwork draws its graph from the global generator.
    model, twin = (random.seed(1) or Constructor(kind, SMALL[kind])(SMALL[kind], 1) for _ in range(2))
    for each in (model, twin):
        each.run_for(2)
    abm.collapse_risk(model, collapsed=lambda model: False, horizon=2, continuations=2, rng=1, workers=1)
    copy = Original(model).copy(7)
    assert copy.random.getstate() != model.random.getstate()
    copy.random.setstate(model.random.getstate())
    copy.rng.bit_generator.state = model.rng.bit_generator.state
    for each in (copy, model, twin):
        each.run_for(4)
    expected = twin.datacollector.get_model_vars_dataframe()
    assert model.datacollector.get_model_vars_dataframe().equals(expected)
    assert copy.datacollector.get_model_vars_dataframe().astype(str).equals(expected.astype(str))


def test_mesas_examples_have_the_risk_of_their_ensembles(example):
    question = {"collapsed": example.collapsed, "rng": 1, "workers": 1}
    runs = abm.simulate(example.model, parameters=example.parameters, steps=example.steps, runs=60, **question)
    models = (abm.replay(runs, run=run) for run in range(20))
    risks = [abm.collapse_risk(model, horizon=example.steps, continuations=3, **question | {"rng": 5 + run}).value
             for run, model in enumerate(models)]  # fmt: skip
    assert 0 < np.mean(risks) < 1
    assert np.mean(risks) == pytest.approx(runs["collapsed"].mean().item(), abs=0.35)


def test_a_copy_does_not_grow_with_the_run_but_can_look_back(walk):
    model = walk(size=10**6, rng=1)
    model.run_for(300)
    early = len(Original(model)._data)
    model.run_for(5000)
    assert len(Original(model)._data) < early + 50
    copy = Original(model).copy(1)
    copy.step()
    assert copy.datacollector.model_vars["size"][:-1] == model.datacollector.model_vars["size"]


def test_views_and_closures_follow_the_copy(walk):
    model = walk(rng=1)
    model.table = np.zeros((2, 2))
    model.row, model.read = model.table[1], lambda: model.size
    copy = Original(model).copy(1)
    copy.row[0], copy.size = 5, 8
    assert (copy.table[1, 0], copy.read(), model.table[1, 0], model.read()) == (5, 8, 0, 3)


def test_agents_that_list_their_neighbours_can_be_copied(walk):
    model = walk(rng=1)
    agents = list(mesa.Agent.create_agents(model, 20_000))
    for agent, following in zip(agents, agents[1:] + agents[:1], strict=True):
        agent.neighbours = [following]
    copied = list(Original(model).copy(1).agents)
    assert copied[-1].neighbours == [copied[0]]


def test_agents_that_share_a_cell_and_hold_their_space(walk):
    model = walk(rng=1)
    model.grid = Network(nx.path_graph(3), random=model.random)
    for agent in CellAgent.create_agents(model, 2):
        agent.cell, agent.space = model.grid[1], model.grid
    copy = Original(model).copy(1)
    assert list(copy.grid[1].connections.values()) == [copy.grid[0], copy.grid[2]]
    assert copy.grid[1].agents == list(copy.agents)


def test_an_iterator_is_refused_only_if_it_is_read(walk):
    model = walk(rng=1)
    model.seasons = itertools.cycle([0.4, 0.6])
    assert 0 < risk(model, continuations=40).value < 1
    model.draw = lambda: next(model.seasons)
    with pytest.raises(InputError, match=r"iterator \(cycle\)"):
        risk(model)


def test_a_removed_agents_event_is_skipped_in_a_copy_and_in_its_copy(walk):
    class Donor(mesa.Agent):
        def give(self):
            self.model.size += 100

    model = walk(size=50, birth=0, rng=1)
    for donor in Donor.create_agents(model, 2):
        model.schedule_event(donor.give, at=2)
    copy = Original(Original(model).copy(1)).copy(2)
    next(iter(copy.agents)).remove()
    copy.run_for(3)
    assert (copy.size, model.size) == (147, 50)


def test_the_original_can_still_be_pickled():
    model = examples.PdGrid(4, 4, rng=1)
    del model.datacollector.model_reporters["Cooperating_Agents"]  # a lambda
    abm.collapse_risk(model, collapsed=lambda model: False, horizon=1, continuations=2, workers=1)
    assert len(pickle.loads(pickle.dumps(model)).agents) == 16


def test_a_precision_is_met_by_counting(walk, exact):
    found = risk(walk(rng=1), precision=0.1)
    assert (found.method, found.note) == ("runs", "")
    assert found.high - found.low <= 0.2 * found.value
    assert found.value == pytest.approx(exact(3, 20), rel=0.2)


def test_splitting_finds_a_small_risk(walk, exact):
    model, out_of_reach = walk(size=5, birth=0.8, rng=1), lambda model: model.steps + model.size > 7
    found = risk(model, recovered=out_of_reach, horizon=7, precision=0.5, reporter="size", time_limit=None)
    truth = exact(5, 7, birth=0.8)
    assert truth < 1e-3
    assert (found.method, found.note) == ("splitting", "")
    assert truth / 2.5 < found.value < 2.5 * truth


@pytest.mark.parametrize("sign", [1, -1])
def test_splitting_finds_out_which_way_the_reporter_moves(walk, sign):
    copies = Copies(walk(size=5, birth=0.8, rng=1), Conditions("extinct", None), steps=9, seed=1)
    climb = Climb(copies, lambda model: sign * model.size, Goal(0.1, None), has_horizon=True, workers=1)
    climb.find_direction(np.random.default_rng(1))
    assert climb.start(1, 0).scores[0] == -5


def test_a_time_limit_gives_the_wider_interval_and_advice(walk):
    found = risk(walk(size=9, birth=0.9, rng=1), horizon=12, precision=0.2, time_limit=0.5)
    assert "time limit" in found.note
    assert found.low == 0 < found.high


def test_a_subclass_that_intervenes_gets_its_own_risk():
    class Sheltered(abm.PublicGoodsModel):
        def step(self):
            self.population.probability[:] = 0.9
            super().step()

    class Labelled(abm.PublicGoodsModel):
        label = "adds, but overrides nothing"

    settings, question = {"n": 30, "deviation": 0.2, "learning_rate": 0.5, "rng": 1}, {"horizon": 150, "rng": 1}
    plain = abm.collapse_risk(abm.PublicGoodsModel(**settings), **question)
    assert plain.value > 0.9
    assert abm.collapse_risk(Labelled(**settings), **question) == plain
    assert abm.collapse_risk(Sheltered(**settings), **question, continuations=30, workers=1).value == 0
    paused = abm.PublicGoodsModel(**settings)
    paused.pause = functools.partial(setattr, paused, "learning_rate", 0)
    paused.schedule_event(paused.pause, at=2)
    assert abm.collapse_risk(paused, **question, continuations=30, workers=1).value == 0


def test_asking_in_the_middle_of_a_step(walk):
    class Anxious(walk):
        def step(self):
            risk(self)

    with pytest.raises(InputError, match="middle of a step"):
        Anxious(rng=1).step()
    reporters = {"risk": lambda model: model.steps and abm.collapse_risk(model, horizon=150, rng=1).value}
    model = abm.PublicGoodsModel(n=30, deviation=0.2, learning_rate=0.5, model_reporters=reporters, rng=1)
    model.step()
    assert model.datacollector.model_vars["risk"][-1] == abm.collapse_risk(model, horizon=150, rng=1).value


def test_bad_questions_are_refused(walk, tmp_path):
    model = walk(rng=1)
    for options, message in [
        ({"horizon": None}, "Give horizon"),
        ({"max_steps": 5}, "Both horizon and max_steps"),
        ({"collapsed": None}, "give a function"),
        ({"reporter": "size"}, "give precision"),
        ({"reporter": "sise", "precision": 0.2}, "size"),
        ({"reporter": "name", "precision": 0.2}, "always a number"),
    ]:
        with pytest.raises(InputError, match=message):
            risk(model, **options)
    with pytest.raises(InputError, match="no live Mesa model"):
        risk(walk)
    with (tmp_path / "log").open("w") as model.log, pytest.raises(InputError, match="cannot be copied"):
        risk(model)


def test_an_invasion_that_intervenes_or_mutates_gets_its_own_risk():
    class Guarded(abm.InvasionModel):
        def step(self):
            self.agent_at(0).strategy = self.agent_at(1).strategy = "C"
            super().step()

    class Copied(abm.InvasionModel):
        def step(self):
            super().step()

    settings = {"network": nx.complete_graph(5), "selection": 0, "defectors": [2, 3], "rng": 1}
    question = {"horizon": 30, "continuations": 200, "rng": 1, "workers": 1}
    assert abm.collapse_risk(Guarded(**settings), **question).value == 0
    assert Guarded(**settings).collapse_risk(max_steps=30, continuations=20, workers=1).value == 0
    for mutation, defectors in ((0, [2, 3]), (0.4, [])):
        changed = settings | {"mutation": mutation, "defectors": defectors}
        compiled = abm.collapse_risk(abm.InvasionModel(**changed), **question | {"continuations": 4000})
        assert 0.2 < compiled.value < 0.8
        assert abm.collapse_risk(Copied(**changed), **question).value == pytest.approx(compiled.value, abs=0.14)
