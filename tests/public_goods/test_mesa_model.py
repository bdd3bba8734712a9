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
