"""Many separate series, variables taken together, and values on a graph."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tipwatch import abm, ews
from tipwatch.core.errors import InputError

WIDE = pd.DataFrame(np.random.default_rng(0).standard_normal((120, 4)), columns=list("abcd")).rename_axis("step")
LONG = WIDE.reset_index().melt("step", var_name="site", value_name="x")
GAME = {"game": abm.Game(R=1, S=-0.6, T=1.6, P=0), "selection": 0.1, "defector_fraction": 0.4, "rng": 1}


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (WIDE, {}),
        (WIDE.to_numpy().T, {}),
        (WIDE.reset_index(), {"time": "step"}),
        (dict(WIDE.items()), {}),
        (LONG, {"group": "site"}),
        (LONG.set_index(["step", "site"]), {}),
    ],
)
def test_every_shape_gives_each_series_own_taus(data, options):
    results = ews.analyze_many(data, surrogates=0, window=0.5, **options)
    assert_allclose(results.tau, [ews.analyze(WIDE[name], surrogates=0, window=0.5).tau for name in WIDE])
    assert_allclose(results[results.tau.index[2]].series, WIDE["c"])


def test_an_ensemble_is_analysed_run_by_run():
    runs = abm.simulate_invasions(abm.SmallWorld(n=60, mean_degree=4), runs=6, window=200, **GAME)
    results = ews.analyze_many(runs, column="CD", surrogates=0)
    assert_allclose(results.tau.loc[4], ews.analyze(runs["counts"].sel(run=4, feature="CD"), surrogates=0).tau)


def test_one_bad_series_stops_no_other():
    results = ews.analyze_many(WIDE.assign(b=1.0), transition={"a": 99, "c": 5}, surrogates=39, rng=1)
    assert len(results["a"].series) == 100
    assert results.combined_p.notna().tolist() == [True, False, False, True]
    assert "constant" in results.problems["b"]
    assert "too short" in results.problems["c"]
    assert (results.adjusted_p.dropna() >= results.slowing_p.dropna()).all()
    assert "of 2 series" in results.verdict
    assert results.table().index.get_level_values(0).unique().tolist() == ["a", "b", "d"]


def test_a_time_column_is_never_taken_for_a_series():
    with pytest.raises(InputError, match="time="):
        ews.analyze_many(WIDE.reset_index())


@pytest.mark.parametrize("variables", [4, 45])
def test_joint_indicators_equal_their_definitions(variables):
    table = pd.DataFrame(np.random.default_rng(1).standard_normal((120, variables)) + WIDE[["a"]].to_numpy())
    result = ews.analyze_together(table, window=30, stride=1, surrogates=0)
    window = ews.detrend(table).iloc[41:71]
    assert result.indicators.loc[70, "eigenvalue"] == pytest.approx(np.linalg.eigvalsh(window.cov())[-1])
    pairs = window.corr().to_numpy()[np.triu_indices(variables, 1)]
    assert result.indicators.loc[70, "cross_correlation"] == pytest.approx(pairs.mean())


def test_a_constant_variable_changes_nothing_and_gaps_are_filled_one_by_one():
    gappy = WIDE.assign(a=WIDE["a"].mask(WIDE.index == 50))
    plain, padded = (ews.analyze_together(table, surrogates=39, rng=1) for table in (gappy, gappy.assign(e=1.0)))
    assert_allclose(plain.indicators, padded.indicators)
    assert padded.p_value.notna().all()
    assert plain.series["b"].equals(WIDE["b"])


def test_a_growing_common_cause_warns():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        rng.standard_normal((800, 5)) + rng.standard_normal((800, 1)) * np.linspace(0, 2, 800)[:, None]
    )
    assert (ews.analyze_together(table, surrogates=99, rng=1).p_value < 0.05).all()


def test_a_shared_shift_is_left_out():
    shifted = WIDE.add(20 * (WIDE.index >= 90), axis=0)
    assert 85 < ews.analyze_together(shifted, transition="auto", surrogates=0).transition < 90


def test_nodes_are_matched_by_label():
    graph = nx.Graph([("c", "a", {"weight": 9}), ("a", "d"), ("d", "b"), ("b", "b")])
    found = ews.analyze_spatial(WIDE, graph=graph, surrogates=0).indicators
    z = WIDE.sub(WIDE.mean(axis=1), axis=0)
    assert_allclose(found["moran"], 4 / 3 * (z.c * z.a + z.a * z.d + z.d * z.b) / (z**2).sum(axis=1))
    assert_allclose(found["spatial_variance"], WIDE.var(axis=1))
    for table, cause in (
        (WIDE.assign(e=0.0), "'e', which is not a node"),
        (WIDE.assign(d=np.nan), "node 'd' has no values"),
        (WIDE.drop(columns="d"), "'d' has no values"),
    ):
        with pytest.raises(InputError, match=cause):
            ews.analyze_spatial(table, graph=graph)


def test_a_datacollectors_tables_go_in_as_they_are():
    graph = nx.relabel_nodes(nx.watts_strogatz_graph(30, 4, 0.2, seed=1), lambda node: 30 - node)
    model = abm.InvasionModel(graph, agent_reporters={"strategy": "strategy", "node": "pos"}, **GAME)
    for _ in range(80):
        model.step()
    counts, agents = model.datacollector.get_model_vars_dataframe(), model.datacollector.get_agent_vars_dataframe()
    assert ews.analyze(counts["C"], surrogates=39).p_value.notna().all()
    assert ews.analyze_together(agents, column="strategy", surrogates=39).p_value.notna().any()

    # Moran's I of two kinds follows from the counts of nodes and links.
    share = counts["D"] / 30
    alike = counts["CC"] * share**2 - counts["CD"] * share * (1 - share) + counts["DD"] * (1 - share) ** 2
    for table, network in ((agents, graph), (agents[["strategy"]], model)):
        result = ews.analyze_spatial(table, graph=network, surrogates=39)
        assert result.p_value.notna().all()
        assert_allclose(result.indicators["moran"], alike / (60 * share * (1 - share)))
    # These nodes happen to be numbered like the agents, in another order.
    with pytest.raises(InputError, match="AgentID"):
        ews.analyze_spatial(agents[["strategy"]], graph=graph)


def test_a_list_of_series_keeps_their_lengths_and_times():
    listed = [WIDE["a"][::-1], WIDE["b"][:80].to_numpy()]
    found = ews.analyze_many(listed, surrogates=0).tau
    assert_allclose(found, [ews.analyze(series, surrogates=0).tau for series in (WIDE["a"], WIDE["b"][:80])])


@pytest.mark.parametrize("name", ["Year", "tick", "timeStamp"])
def test_a_column_of_times_is_not_a_variable(name):
    with pytest.raises(InputError, match=f"'{name}'; give it as time="):
        ews.analyze_together(WIDE.assign(**{name: range(1900, 2020)}))


def test_a_joint_analysis_says_where_it_stopped():
    result = ews.analyze_together(WIDE.add(20 * (WIDE.index >= 90), axis=0), transition="auto", surrogates=0)
    assert 85 <= result.transition < 90
    assert f"after {result.transition}, so only the part" in result.notes[0]


@pytest.mark.parametrize("variables", [2, 400])
def test_a_shift_that_cancels_in_the_mean_is_found(variables):
    noise = np.random.default_rng(1).standard_normal((300, variables))
    table = pd.DataFrame(noise + np.outer(np.arange(300) >= 250, np.resize([20, -20], variables)))
    assert ews.analyze_together(table, transition="auto", surrogates=0).transition == pytest.approx(247, abs=2)
    assert ews.analyze_together(pd.DataFrame(noise), transition="auto", surrogates=0).transition is None


def test_agents_that_switch_now_and_then_are_no_shift():
    strategies = (np.random.default_rng(1).random((30, 300, 50)) < 0.01).cumsum(axis=1) % 2
    results = [ews.analyze_together(pd.DataFrame(table), transition="auto", surrogates=0) for table in strategies]
    assert sum(result.transition is not None for result in results) <= 1


def test_shares_that_add_up_freeze_when_they_stop_moving():
    cooperators = np.random.default_rng(1).integers(40, 60, 300)
    cooperators[200:] = 50
    table = pd.DataFrame({"C": cooperators, "D": 100 - cooperators})
    assert ews.analyze_together(table, transition="auto", surrogates=0).transition == 200


def test_the_runs_of_any_game_are_taken_as_they_are():
    game = abm.MatrixGame([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], strategies=["R", "P", "S"])
    network = abm.SmallWorld(n=200, mean_degree=4)
    runs = abm.simulate_evolution(network, game=game, rule="fermi", mutation=0.02, generations=150, runs=3, rng=1)
    results = ews.analyze_many(runs, column="P", surrogates=0)
    alone = ews.analyze(runs["shares"].sel(run=2, strategy="P"), surrogates=0)
    assert_allclose(results.tau.loc[2], alone.tau)
    assert results.slowing_p[2] == alone.slowing_p
    assert_allclose(ews.analyze_many(runs)[1].series, runs["shares"].sel(run=1, strategy="R"))
    together = ews.analyze_together(runs.sel(run=0), surrogates=0)
    assert list(together.series) == ["R", "P", "S"]
    assert together.warning is not None
    with pytest.raises(InputError, match="analyze_many"):
        ews.analyze(runs)


def test_the_runs_of_any_mesa_model_are_taken_as_they_are():
    from mesa.examples import BoltzmannWealth

    runs = abm.simulate(
        BoltzmannWealth, parameters={"n": 15}, collapsed=lambda _: False, steps=60, window=60, runs=2, rng=1, workers=1
    )
    assert_allclose(ews.analyze_many(runs, column="Gini")[1].series, runs["counts"].sel(run=1, feature="Gini"))
