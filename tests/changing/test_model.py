import copy
import pickle

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tipwatch import abm, files
from tipwatch.abm.evolution.changing.network import pack
from tipwatch.core.errors import InputError

CYCLING = {"game": abm.Game.donation(b=3, c=1), "fitness": "exponential", "selection": 0.02, "mutation": 0.01}
CHANGES = [{"rule": abm.Newcomers(0.6, 0.85)}, {"rule": "fermi", "rewiring": abm.PartnerSwitching(0.5)}]
chances = st.floats(0, 1)


def links(graph):
    return {frozenset(link) for link in graph.edges}


@given(
    graph=st.builds(nx.gnp_random_graph, st.integers(4, 30), st.floats(0.5, 1), st.integers(0, 99)),
    matrix=st.integers(2, 4).flatmap(lambda size: st.lists(st.integers(-9, 9), min_size=size**2, max_size=size**2)),
    rule=st.builds(abm.Newcomers, chances, chances) | st.sampled_from(["imitation", "birth_death", "replicator"]),
    rate=chances,
    averaged=st.booleans(),
    self_play=st.booleans(),
    updates=st.integers(0, 3000),
)
def test_the_graph_stays_simple_and_the_payoffs_true(graph, matrix, rule, rate, averaged, self_play, updates):
    graph.add_edge(0, 1)
    table = np.reshape(matrix, (round(len(matrix) ** 0.5), -1)) / 10
    settings = {"payoff": "averaged" if averaged else "accumulated", "self_play": self_play, "mutation": 0.1}
    rules = {"rule": rule, "rewiring": abm.PartnerSwitching(rate), "fitness": "exponential"}
    model = abm.EvolutionModel(graph, game=abm.MatrixGame(table), rng=1, **rules, **settings)
    model.advance(updates)

    degrees, others = pack(model._run.state.network)
    rows = [row.tolist() for row in np.split(others, np.cumsum(degrees)[:-1])]
    assert [sorted(row) for row in rows] == [sorted(model.grid.G[node]) for node in graph]
    assert not nx.number_of_selfloops(model.grid.G)
    plays = model.strategies
    earned = [table[plays[node], plays[row + [node] * self_play]] for node, row in enumerate(rows)]
    assert model.payoffs == pytest.approx([each.sum() / (max(1, len(each)) if averaged else 1) for each in earned])


def test_a_graph_that_grows_dense_loses_no_link():
    model = abm.EvolutionModel(nx.path_graph(150), rule=abm.Newcomers(1, 1), selection=0, rng=1)
    model.advance(400_000)
    # With p = q = 1 a newcomer joins its role model's whole clique, and in the end one clique holds everyone.
    assert nx.density(model.grid.G) > 0.5
    assert all(
        nx.density(model.grid.G.subgraph(piece)) > 0.95
        for piece in nx.connected_components(model.grid.G)
        if len(piece) > 1
    )


@pytest.mark.parametrize("change", [*CHANGES, {"rule": abm.Newcomers(q=lambda generation: 0.5 + generation / 100)}])
def test_a_stored_run_replays_in_mesa_on_the_true_graph(change, tmp_path):
    settings = {"generations": 30, "runs": 3, "measures": ["clustering"], "rng": 4}
    files.save(abm.simulate_evolution(abm.SmallWorld(40), **CYCLING, **change, **settings), tmp_path / "runs.nc")
    runs = files.load(tmp_path / "runs.nc")
    reporters = {"seen": lambda model: nx.average_clustering(model.grid.G)}
    model = abm.EvolutionModel.replay(runs, run=2, model_reporters=reporters)
    first = links(model.grid.G)
    for _ in range(30):
        model.step()
    table, run = model.datacollector.get_model_vars_dataframe(), runs.sel(run=2)
    assert list(table["C"]) == list(run["shares"].sel(strategy="C"))
    assert list(table["mean_degree"]) == list(run["mean_degree"])
    assert list(table["seen"]) == pytest.approx(run["clustering"].values)
    assert links(model.grid.G) != first
    assert {agent.pos for agent in model.grid.get_neighbors(0)} == set(model.grid.G[0])
    assert [agent.degree for agent in model.agents] == [degree for _, degree in model.grid.G.degree]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_goes_the_same_way(change, clone):
    model = abm.EvolutionModel(abm.SmallWorld(40), **CYCLING, **change, rng=1)
    model.advance(777)
    twin = clone(model)
    model.advance(2000)
    twin.advance(1)
    twin.advance(1999)
    assert links(twin.grid.G) == links(model.grid.G)
    assert list(twin.strategies) == list(model.strategies)


def neutral(**settings):
    return abm.EvolutionModel(abm.SmallWorld(20), rule=abm.Newcomers(), selection=0, rng=1, **settings)


def test_without_selection_the_risk_is_the_defectors_share():
    model = neutral(shares={"C": 0.7, "D": 0.3})
    before = links(model.grid.G)
    counted = abm.collapse_risk(model, continuations=1000, rng=1)
    assert (counted.value, counted.unfinished) == (pytest.approx(0.3, abs=0.06), 0)
    assert abm.collapse_risk(model, precision=0.15, rng=1).value == pytest.approx(0.3, abs=0.1)
    assert abm.collapse_risk(model, horizon=1, continuations=100, rng=1).value < 0.05
    assert links(model.grid.G) == before


def test_a_neutral_probe_wins_once_in_n():
    probes = abm.probe(neutral(shares={"C": 1, "D": 0}, mutation=0.5), probes=1500, rng=1)
    assert probes["finished"].all()
    assert abm.summarize(probes)["collapse_probability"] == pytest.approx(1 / 20, abs=0.023)
    # The Moran process gives n(n − 1) updates to fixation, and a lone mutant the chance (n − 1)/n² of going at once.
    assert probes["steps"][probes["collapsed"]].mean() == pytest.approx(380, rel=0.3)
    assert (probes["steps"] == 1).mean() == pytest.approx(19 / 400, abs=0.023)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"network": nx.karate_club_graph()}, "weight=None"),
        ({"network": nx.cycle_graph(9, nx.DiGraph)}, "undirected"),
        ({"game": abm.GroupGame.public_goods(r=3)}, "game on links"),
        ({"update": "synchronous"}, "one update at a time"),
        ({"rule": abm.PartnerSwitching()}, "as rewiring="),
        ({"measures": ["clusterin"]}, "Did you mean 'clustering'"),
        ({"rule": abm.Newcomers(q=lambda generation: generation / 2)}, "q is 1.5"),
    ],
)
def test_what_cannot_change_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        abm.simulate_evolution(**{"network": nx.cycle_graph(9), "rule": abm.Newcomers(), "generations": 5} | settings)
