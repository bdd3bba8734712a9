import copy
import gc
import weakref

import mesa
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tipwatch import abm
from tipwatch.core.errors import InputError

FEATURES = ["C", "D", "CC", "CD", "DD"]
rules = st.sampled_from(["death_birth", "birth_death", "imitation", "fermi"])
networks = st.sampled_from(
    [abm.SmallWorld(20), abm.RandomNetwork(30), abm.BarabasiAlbert(200), abm.Goh(25, gamma=2), abm.Lattice(144)]
)


def recount(model):
    defects = {agent.pos: agent.strategy == "D" for agent in model.agents}
    links = [defects[a] + defects[b] for a, b in model.grid.G.edges]
    return [len(defects) - sum(defects.values()), sum(defects.values()), *map(links.count, range(3))]


def history(model, steps):
    for _ in range(steps):
        model.step()
    return model.datacollector.get_model_vars_dataframe()


@given(
    network=networks, rule=rules, seed=st.integers(0, 2**62), mutation=st.sampled_from([0, 0.02]), run=st.integers(0, 5)
)
def test_any_run_replays_step_for_step(network, rule, seed, mutation, run):
    selection = abm.Drift(0.0, 0.3, steps=150, stages=7)
    runs = abm.simulate_invasions(
        network, rule=rule, selection=selection, defectors=[17, 18], mutation=mutation, runs=6, window=300, rng=seed
    )
    model = abm.InvasionModel.replay(runs, run=run)
    np.testing.assert_array_equal(history(model, 299)[FEATURES], runs["counts"][run])
    np.testing.assert_array_equal(model.defects, abm.window_states(runs)["defects"][run])


@pytest.mark.parametrize("rule", ["death_birth", "birth_death"])
def test_model_stops_where_the_ensemble_froze(rule):
    graph = abm.BarabasiAlbert(150).build(1)
    runs = abm.simulate_invasions(graph, rule=rule, defectors=[60], runs=25, window=1, rng=3, workers=1)
    for run in range(25):
        model = abm.InvasionModel(graph, rule=rule, defectors=[60], rng=3, replicate=run)
        model.run_model()
        assert (model.steps, model.collapsed) == (runs["steps"][run], runs["collapsed"][run])


@given(
    network=networks, rule=rules, switches=st.lists(st.tuples(st.integers(0, 19), st.sampled_from("CD")), max_size=8)
)
def test_counts_equal_a_recount_through_interventions(network, rule, switches):
    model = abm.InvasionModel(network, rule=rule, rng=1)
    for node, strategy in switches:
        model.agent_at(node).strategy = strategy
        assert model.agent_at(node).strategy == strategy
        assert [getattr(model, name) for name in FEATURES] == recount(model)
        assert list(history(model, 20).iloc[-1]) == recount(model)


@pytest.mark.parametrize("rule", ["death_birth", "birth_death"])
def test_setting_the_game_equals_scheduling_it(rule):
    before, after = abm.Game(), abm.Game.donation(b=9, c=1)
    by_hand, scheduled, unchanged = (
        abm.InvasionModel(game=game, rule=rule, defector_fraction=0.5, rng=4)
        for game in (before, abm.Schedule({0: before, 50: after}), before)
    )
    history(by_hand, 50)
    by_hand.game = after
    assert history(by_hand, 450).equals(history(scheduled, 500))
    assert not history(by_hand, 0).equals(history(unchanged, 500))


def test_a_refused_setting_leaves_the_model_as_it_was():
    model = abm.InvasionModel(rng=1)
    with pytest.raises(InputError, match="selection"):
        model.selection = 2
    with pytest.raises(InputError, match="strategy"):
        model.agent_at(0).strategy = "defect"
    assert history(model, 200).equals(history(abm.InvasionModel(rng=1), 200))


def test_agents_payoff_and_fitness():
    model = abm.InvasionModel(nx.star_graph(3), defectors=[1], selection=0.5, rng=1)
    assert [model.agent_at(node).payoff for node in range(3)] == pytest.approx([1.4, 1.6, 1])
    assert [model.agent_at(node).fitness for node in range(3)] == pytest.approx([1.2, 1.3, 1])


def test_risk_and_copies_do_not_disturb_a_run():
    model = abm.InvasionModel(rng=5)
    history(model, 40)
    model.collapse_risk(continuations=20)
    twin = copy.deepcopy(model)
    assert history(model, 200).equals(history(abm.InvasionModel(rng=5), 240))
    assert history(twin, 200).equals(history(model, 0))


def test_a_frozen_model_revives_and_a_subclass_can_stop_it():
    model = abm.InvasionModel(defectors=[], rng=1)
    assert not model.running
    model.agent_at(3).defects = True
    assert model.running
    model.running = False
    model.agent_at(4).defects = True
    assert not model.running


def test_the_users_graph_is_left_alone_and_keeps_its_attributes():
    graph = nx.florentine_families_graph()
    graph.nodes["Medici"]["wealth"] = 103
    first, _ = (abm.InvasionModel(graph, defectors=["Medici"], agent_reporters={"plays": "strategy"}) for _ in range(2))
    assert graph.nodes["Medici"] == {"wealth": 103}
    assert first.grid.G.nodes["Medici"]["wealth"] == 103
    assert len(first.grid.get_neighbors("Medici")) == 6
    assert (first.datacollector.get_agent_vars_dataframe()["plays"] == "D").sum() == 1


@pytest.mark.parametrize(("processes", "period"), [(1, -1), (1, 1), (2, -1)])
def test_batch_run_gives_the_ensembles_runs_with_their_last_state(processes, period):
    network = abm.SmallWorld(12)
    parameters = {"network": [network], "defector_fraction": 0.4, "entropy": 7, "replicate": range(8)}
    rows = mesa.batch_run(
        abm.InvasionModel,
        parameters,
        max_steps=10**6,
        number_processes=processes,
        data_collection_period=period,
        display_progress=False,
    )
    last = pd.DataFrame(rows).sort_values("Step").groupby("replicate").last()
    runs = abm.simulate_invasions(network, defector_fraction=0.4, runs=8, rng=7)
    assert list(last["Step"]) == list(runs["steps"])
    assert list(last["D"]) == list(12 * runs["collapsed"])
    assert last["Step"].nunique() > 4


def test_batch_run_records_an_end_that_an_intervention_brings():
    class Converted(abm.InvasionModel):
        def step(self):
            if self.steps == 5:
                self.agents.set("strategy", "C")
            super().step()

    (row,) = mesa.batch_run(Converted, {"entropy": 1}, display_progress=False)
    assert (row["Step"], row["D"]) == (5, 0)


def test_finished_models_are_freed_and_ids_stay_unique():
    model = abm.InvasionModel(rng=1)
    assert mesa.Agent(model).unique_id == 101
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


def test_a_snapshot_keeps_its_moment_and_its_place_in_a_schedule():
    graph, selection = nx.lollipop_graph(5, 3), abm.Schedule({0: 0, 3: 0.9})
    model = abm.InvasionModel(graph, selection=selection, defectors=[0, 1, 2, 7], rng=1)
    history(model, 3)
    snapshot, defectors = model.snapshot(), np.flatnonzero(model.defects)
    model.selection = 0
    model.agents.set("strategy", "C")
    collapsed, finished = snapshot.play_on(continuations=20_000, rng=1)
    exact = abm.exact_invasion(snapshot.network, selection=0.9, defectors=defectors)
    assert finished.all()
    assert collapsed.mean() == pytest.approx(exact.collapse_probability, abs=0.015)


def test_replay_refuses_renumbered_runs_and_takes_any_selection_of_true_ones():
    runs = abm.simulate_invasions(abm.SmallWorld(), runs=9, window=200, rng=1)
    with pytest.raises(InputError, match="do not replay"):
        abm.InvasionModel.replay(runs.isel(run=[4, 7]).assign_coords(run=[0, 1]), run=0)
    for part in (runs.sel(run=7), runs.sel(feature=["D"]), runs.isel(step=5), runs.drop_vars("counts")):
        model = abm.InvasionModel.replay(part, run=runs["run"][7])
        np.testing.assert_array_equal(history(model, 199), runs["counts"][7])
    assert abm.InvasionModel.replay(runs, run=7, defectors=[3]).D == 1


@pytest.mark.parametrize("kind", [abm.InvasionModel, abm.PublicGoodsModel])
def test_changes_of_place_that_the_rule_would_not_see_are_refused(kind):
    graph = nx.path_graph(10)
    graph.nodes[0]["wealth"] = 3
    model = kind(graph, rng=1)
    with pytest.raises(NotImplementedError, match="stays on its node"):
        model.grid.move_agent(model.agents[0], 5)
    with pytest.raises(nx.NetworkXError):
        model.grid.G.add_edge(0, 5)
    assert (model.agents[0].pos, model.grid.G.nodes[0]["wealth"]) == (0, 3)


def test_a_letter_is_not_taken_as_true():
    agent = abm.InvasionModel(defector_fraction=0, rng=1).agent_at(0)
    with pytest.raises(InputError, match="True or False"):
        agent.defects = "C"
    agent.defects = np.True_
    assert agent.strategy == "D"
