import gc
import weakref

import mesa
import networkx as nx
import numpy as np
import pandas as pd
import pytest

from tipwatch import abm
from tipwatch.core.errors import InputError

FAST = {"deviation": 0.2, "learning_rate": 0.3}


def played(model, rounds):
    for _ in range(rounds):
        model.step()
    return model.datacollector.get_model_vars_dataframe()


@pytest.mark.parametrize(
    "options", [{"n": 50}, {"network": abm.Goh(n=60, gamma=2, connected=False), "centrality": "eigenvector"}]
)
def test_model_replays_a_run_through_both_tippings(options):
    games = abm.simulate_public_goods(**options, **FAST, runs=3, rounds=600, rng=1)
    table = played(abm.PublicGoodsModel.replay(games, run=2), 599)
    for name in table:
        np.testing.assert_array_equal(table[name] if "round" in games[name].dims else table[name][599], games[name][2])
    assert table["tipping_up"][599] > table["tipping"][599]
    assert table["tipping"].first_valid_index() == games["tipping"][2]


def test_replay_refuses_renumbered_games():
    games = abm.simulate_public_goods(n=50, **FAST, runs=3, rounds=40, rng=1)
    assert abm.PublicGoodsModel.replay(games.sel(run=2), run=2).cooperation == games["cooperation"][2, 0]
    with pytest.raises(InputError, match="do not replay"):
        abm.PublicGoodsModel.replay(games.isel(run=[2]).assign_coords(run=[0]), run=0)


def test_agents_are_views_of_the_round_just_played():
    model = abm.PublicGoodsModel(nx.florentine_families_graph(), **FAST, enhancement=2, rng=1)
    played(model, 5)
    assert np.mean(model.agents.get("contributes")) == model.cooperation
    for agent in model.agents:
        assert agent.payoff == pytest.approx(1 - agent.contributes + 2 * model.cooperation)
    assert len(model.grid.get_neighbors("Medici")) == 6


def test_setting_a_probability_takes_effect():
    model = abm.PublicGoodsModel(n=40, deviation=0, rng=1)
    for agent in model.agents[:10]:
        agent.probability = 0
    model.step()
    assert model.cooperation == 0.75
    assert model.agents[-1].probability == 1 - 0.2 * 0.25**3
    with pytest.raises(InputError, match="probability"):
        model.agents[0].probability = 1.5


def test_setting_parameters_takes_effect():
    model = abm.PublicGoodsModel(n=50, deviation=0.2, learning_rate=0, rng=1)
    played(model, 100)
    assert set(model.agents.get("probability")) == {0.8}
    model.learning_rate, model.enhancement, model.revival = 1, 3, False
    model.step()
    assert min(model.agents.get("payoff")) == 3 * model.cooperation
    assert played(model, 200)["cooperation"].iloc[-1] == 0
    assert not model.running
    model.revival, model.deviation = True, 0.25
    assert model.running
    model.step()
    assert set(model.agents.get("probability")) == {0.25}
    with pytest.raises(InputError, match="learning_rate"):
        model.learning_rate = float("nan")
    with pytest.raises(AttributeError):
        model.n = 60


def test_batch_run_gives_the_ensemble_with_its_last_state():
    parameters = {"n": 30, **FAST, "entropy": 7, "replicate": range(4)}
    rows = mesa.batch_run(abm.PublicGoodsModel, parameters, max_steps=2000, display_progress=False)
    table = pd.DataFrame(rows).sort_values("replicate")
    games = abm.simulate_public_goods(n=30, **FAST, runs=4, rounds=2000, rng=7)
    np.testing.assert_array_equal(table["tipping_up"], games["tipping_up"])
    assert table["tipping_up"].nunique() > 1
    assert (table["cooperation"] == 1).all()
    assert (table["Step"] < 1000).all()


def test_a_finished_model_is_freed():
    model = abm.PublicGoodsModel(abm.Goh(n=30), agent_reporters={"c": "probability"}, rng=1)
    model.step()
    assert model.datacollector.get_agent_vars_dataframe().shape == (60, 1)
    watcher = weakref.ref(model)
    del model
    gc.collect()
    gc.collect()
    assert watcher() is None


def test_batch_runs_own_seeds_name_the_runs():
    rows = mesa.batch_run(abm.PublicGoodsModel, {"n": 30, **FAST}, rng=[4, 5], max_steps=20, display_progress=False)
    for row in rows:
        games = abm.simulate_public_goods(n=30, **FAST, runs=1, rounds=21, rng=row["rng"])
        assert row["cooperation"] == games["cooperation"][0, 20]


def test_model_reporters_add_columns_and_seed_is_called_rng():
    model = abm.PublicGoodsModel(n=20, model_reporters={"mean": lambda m: m.population.probability.mean()}, rng=1)
    assert played(model, 1).loc[0, ["mean", "cooperation"]].tolist() == pytest.approx([0.96, 0.96], abs=0.2)
    with pytest.raises(InputError, match="rng=3"):
        abm.PublicGoodsModel(seed=3)


def test_enhancement_cancels_until_the_share_can_jump_by_its_inverse():
    def shares(enhancement):
        return abm.simulate_public_goods(enhancement=enhancement, runs=3, rounds=3000, rng=1)["cooperation"]

    assert shares(1.6).equals(shares(0.1))
    assert shares(1.6).equals(shares(5))
    assert not shares(1.6).equals(shares(100))


def test_the_risk_of_tipping_agrees_with_the_ensemble_compiled_and_copied():
    class Watched(abm.PublicGoodsModel):
        def step(self):
            super().step()

    tipping = abm.simulate_public_goods(n=30, **FAST, runs=4000, rounds=41, rng=1)["tipping_down"].to_pandas()
    risks = [abm.collapse_risk(abm.PublicGoodsModel(n=30, **FAST, rng=seed), horizon=40, rng=1) for seed in range(30)]
    assert 0.2 < tipping.notnull().mean() < 0.8
    assert np.mean([risk.value for risk in risks]) == pytest.approx(tipping.notnull().mean(), abs=0.04)
    copied = abm.collapse_risk(Watched(n=30, **FAST, rng=0), horizon=40, continuations=200, rng=1, workers=1)
    assert copied.value == pytest.approx(risks[0].value, abs=0.14)


def test_weights_are_left_out_aloud_and_arcs_are_refused():
    with pytest.warns(UserWarning, match="weights are not used"):
        weighted = abm.simulate_public_goods(nx.karate_club_graph(), runs=2, rounds=50, rng=1)
    plain = nx.Graph()
    plain.add_nodes_from(range(34))
    plain.add_edges_from(nx.karate_club_graph().edges())
    assert weighted.identical(abm.simulate_public_goods(plain, runs=2, rounds=50, rng=1))
    with pytest.raises(InputError, match="directed"):
        abm.PublicGoodsModel(nx.cycle_graph(5, nx.DiGraph))
