import copy
import itertools
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from tipwatch import abm, files
from tipwatch.abm.evolution.general import turns
from tipwatch.core.errors import InputError

CYCLE = [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]
RPS = abm.MatrixGame(CYCLE, strategies=["R", "P", "S"])
KARATE = nx.karate_club_graph()
CASES = {
    "tabulated": {"network": abm.SmallWorld(60), "mutation": 0.02},
    "weighted": {"network": nx.les_miserables_graph(), "game": RPS, "rule": "fermi", "committed": {"P": ["Javert"]}},
    "two graphs": {
        "network": abm.SmallWorld(34),
        "interaction": KARATE,
        "rule": "birth_death",
        "placed": {"D": [0, 1]},
    },
    "drawn for play": {"network": KARATE, "interaction": abm.RandomNetwork(34), "game": RPS, "self_play": True},
    "at once": {"network": abm.Lattice(49), "game": RPS, "rule": "best", "update": "synchronous", "mutation": 0.1},
    "pieces": {"network": abm.RandomNetwork(60, mean_degree=3, connected=False), "rule": "fermi"},
    "drift": {
        "network": abm.BarabasiAlbert(50),
        "game": abm.Drift(*(abm.GroupGame.public_goods(r, cost="per_player") for r in (4, 2)), steps=9),
        "rule": "fermi",
        "mutation": 0.05,
    },
    "functions": {
        "network": abm.Lattice(64),
        "game": lambda generation: abm.Game(T=1 + generation // 3 / 10),
        "selection": abm.Schedule({0: 0.1, 4: 0.1, 7: 0.5}),
        "mutation": lambda generation: 0.05 * (generation > 1),
    },
}


@pytest.mark.parametrize("case", CASES)
def test_a_run_is_the_same_in_mesa_from_a_file_and_in_a_copy(case, tmp_path):
    runs = abm.simulate_evolution(**CASES[case], generations=12, runs=3, rng=5, workers=1)
    sparse = abm.simulate_evolution(**CASES[case], generations=12, record_every=4, runs=4, rng=5, workers=2)
    xr.testing.assert_equal(runs["shares"][:, ::4], sparse["shares"][:3])
    assert len(np.unique(runs["shares"].values, axis=0)) == 3
    files.save(runs, tmp_path / "runs.nc")
    for model in (
        abm.EvolutionModel(**CASES[case], rng=5, replicate=2),
        abm.EvolutionModel.replay(files.load(tmp_path / "runs.nc"), run=2),
    ):
        model.run_for(5)
        for each in (copy.deepcopy(model), model):
            each.run_for(7)
            np.testing.assert_array_equal(each.datacollector.get_model_vars_dataframe(), runs["shares"][2])
    with pytest.raises(InputError, match="do not replay"):
        abm.EvolutionModel.replay(runs.assign_coords(run=[1, 2, 0]), run=0)


@settings(max_examples=60, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    rule=st.sampled_from(["fermi", "birth_death"]),
    directed=st.booleans(),
    weighted=st.booleans(),
    payoff=st.sampled_from(["accumulated", "averaged"]),
    in_groups=st.booleans(),
)
def test_kept_payoffs_equal_recounted_ones(reference, seed, rule, directed, weighted, payoff, in_groups):
    graph, rng = nx.gnm_random_graph(12, 20, seed=seed, directed=directed), np.random.default_rng(seed)
    nx.set_edge_attributes(graph, {link: 10 ** rng.uniform(-3, 2) for link in graph.edges if weighted}, "weight")
    matrix = rng.normal(size=(4, 4)).tolist()

    def group(node, members, state):
        return 3.3 * np.mean([state[x] == 0 for x in members]) - (state[node] == 0)

    game, written = (
        (abm.GroupGame.public_goods(3.3), {"group": group})
        if in_groups
        else (abm.MatrixGame(matrix), {"matrix": matrix})
    )
    model = abm.EvolutionModel(graph, game=game, rule=rule, payoff=payoff, mutation=0.2, rng=seed)
    for _ in range(3):
        model.advance(500)
        model.agent_at(3).strategy = game.strategies[1]
        expected = reference.payoffs(graph, model.strategies, payoff=payoff, **written)[0]
        np.testing.assert_allclose(model.payoffs, expected, atol=1e-10)
        assert model.agent_at(5).payoff == model.payoffs[5]
        assert (
            list(model.shares.values()) == (np.bincount(model.strategies, minlength=len(game.strategies)) / 12).tolist()
        )


@pytest.mark.parametrize("recipe", [abm.Lattice, abm.BarabasiAlbert])
def test_public_goods_on_a_graph_large_enough_to_fetch_ahead(recipe):
    """Without its shortcuts, the same rule gives the same shares."""
    graph, game = recipe(turns.LARGE + 10_000), abm.GroupGame.public_goods(3.5)
    fast, plain = (
        abm.simulate_evolution(graph, game=game, rule=rule, selection=2, generations=3, runs=6, rng=1)["shares"]
        for rule in ("fermi", abm.Rule(**vars(abm.RULES["fermi"]) | {"table": None}))
    )
    assert abs(fast.mean("run") - plain.mean("run")).max() < 0.01
    assert fast[:, -1, 0].mean() < 0.42


@pytest.mark.parametrize("rule", ["death_birth", "birth_death", "fermi"])
@pytest.mark.parametrize("directed", [False, True])
def test_a_weighted_invasion_replays_and_counts_its_links(graphs, rule, directed):
    graph = graphs["directed"] if directed else KARATE
    runs = abm.simulate_invasions(graph, rule=rule, defector_fraction=0.4, runs=4, window=60, rng=2)
    model = abm.InvasionModel.replay(runs, run=3)
    for row in runs["counts"].values[3]:
        defects = model.defects.astype(int)
        links = np.bincount([defects[a] + defects[b] for a, b in graph.edges], minlength=3)
        assert (
            [model.C, model.D, model.CC, model.CD, model.DD]
            == row.tolist()
            == [*np.bincount(defects, minlength=2), *links]
        )
        model.step()
    np.testing.assert_array_equal(
        abm.window_states(runs.isel(step=[0, 59]))["defects"].sum("node"), runs["counts"][:, 59, 1]
    )


def test_cooperators_are_the_nodes_that_do_not_defect():
    by_cooperators = abm.simulate_invasions(KARATE, cooperators=[0, 33], runs=5, rng=1)
    xr.testing.assert_identical(by_cooperators, abm.simulate_invasions(KARATE, defectors=range(1, 33), runs=5, rng=1))
    assert abm.InvasionModel.replay(by_cooperators, run=0, cooperators=[4]).C == 1


def test_settings_change_in_mid_run_across_paths():
    model = abm.EvolutionModel(abm.Lattice(100), rng=1)
    for name, value in [("rule", "birth_death"), ("rule", "best"), ("game", abm.Game(2, 2, 0, 0)), ("rule", "fermi")]:
        before = model.strategies
        setattr(model, name, value)
        np.testing.assert_array_equal(model.strategies, before)
        model.step()
    model.selection = 5
    twin = pickle.loads(pickle.dumps(model))
    model.run_model()
    twin.run_model()
    assert (model.shares["C"], model.generation) == (1, twin.generation)
    with pytest.raises(InputError, match="other strategies"):
        model.game = RPS


@pytest.mark.parametrize(
    ("arguments", "counts"),
    [
        ({}, [12, 11, 11]),
        ({"shares": {"P": 0.5}}, [9, 17, 8]),
        ({"placed": {"R": [0, 1]}}, [2, 16, 16]),
        ({"placed": {"R": [0, 1]}, "committed": {"P": [2, 3]}, "shares": {"S": 1}}, [2, 2, 30]),
    ],
)
def test_the_start(arguments, counts):
    runs = abm.simulate_evolution(KARATE, game=RPS, generations=0, **arguments)
    np.testing.assert_allclose(runs["shares"][:, 0] * 34, [counts] * 8)


def test_a_labelled_matrix_is_read_by_its_labels():
    table = pd.DataFrame(CYCLE, index=list("RPS"), columns=list("RPS"))
    assert abm.MatrixGame(table[["S", "R", "P"]]) == RPS


@pytest.mark.parametrize("call", [abm.simulate_evolution, abm.EvolutionModel])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shares": {"C": 0.5, "D": 0.6}}, "add up to 1.1"),
        ({"shares": {"X": 1}}, "Unknown strategy 'X'"),
        ({"shares": {"C": 0.001}}, "rounds to none"),
        ({"shares": [0.5, 0.5]}, "by strategy"),
        ({"placed": {"C": [0], "D": [0]}}, "two strategies"),
        ({"placed": {"C": [0], "D": [1]}}, "leaves 32 nodes"),
        ({"placed": {"C": [0]}, "committed": {"D": [0]}}, "committed to another"),
        ({"committed": [0]}, "by strategy"),
        ({"interaction": nx.path_graph(35)}, "the node 34"),
        ({"rule": "birth_death", "update": "synchronous"}, "one node at a time"),
        ({"rule": "birth_death", "fitness": "exponential", "selection": 50}, "lower selection"),
        ({"game": abm.GroupGame.public_goods(3), "self_play": True}, "own group"),
        ({"game": abm.Schedule({0: abm.Game(), 5: RPS})}, "only its numbers"),
        ({"game": CYCLE}, "MatrixGame"),
        ({"selection": lambda: 0.1}, "takes the generation"),
        ({"network": nx.DiGraph([(0, 1), (2, 1)])}, "No strategy can fix"),
        ({"game": abm.Game(-1, -3, 0, -2), "selection": 1}, "exponential"),
        ({"measures": ["clustering"]}, "fixed"),
    ],
)
def test_bad_input_names_cause_and_cure(call, arguments, message):
    with pytest.raises(InputError, match=message):
        call(**{"network": KARATE} | arguments)


def test_a_game_that_the_floor_erases_is_refused_and_a_partial_floor_is_measured():
    with pytest.raises(InputError, match="exponential"):
        abm.simulate_invasions(abm.SmallWorld(), game=abm.Game(-1, -3, 0, -2), selection=1)
    # Defectors earn 0 here, so the floor holds just them.
    settings = {"game": abm.Game(1, 1, 0, 0), "selection": 1, "defectors": [0, 1, 2], "max_steps": 1, "window": 1}
    for graph in (nx.cycle_graph(100), nx.cycle_graph(100, nx.DiGraph)):
        assert abm.summarize(abm.simulate_invasions(graph, **settings))["floored"] == pytest.approx(0.03)
    runs = abm.simulate_evolution(KARATE, game=settings["game"], selection=1, shares={"C": 1}, committed={"D": [11]})
    assert abm.summarize(runs)["floored"] == pytest.approx(1 / 34)


@pytest.mark.parametrize("graph", ["plain", "weighted"])
def test_the_risk_under_mutation_is_that_of_this_model(reference, graphs, graph):
    model = abm.InvasionModel(graphs[graph], defectors=[3], mutation=0.3, selection=0.3, rng=1)
    dynamics = {"matrix": abm.Game().matrix.tolist(), "rule": "death_birth", "selection": 0.3, "mutation": 0.3}
    moves = np.eye(32)
    for row, state in enumerate(list(itertools.product((0, 1), repeat=5))[:-1]):
        leaving = 1 - reference.next_strategies(graphs[graph], state, 2, **dynamics)[range(5), state]
        moves[row, row ^ 2 ** np.arange(5)[::-1]], moves[row, row] = leaving / 5, 1 - leaving.mean()
    risk = model.collapse_risk(horizon=60, continuations=40_000)
    assert risk.value == pytest.approx(np.linalg.matrix_power(moves, 60)[0b00010, -1], abs=0.012)
    with pytest.raises(InputError, match="horizon"):
        model.collapse_risk()


@pytest.mark.parametrize("options", [{}, {"mutation": 0.2}, {"committed": {"C": [3]}}])
def test_an_evolutions_risk_counts_the_generations_that_end_collapsed(reference, graphs, options):
    model = abm.EvolutionModel(graphs["weighted"], rule="fermi", selection=1, placed={"D": [0, 4]}, rng=1, **options)
    dynamics = {"mutation": options.get("mutation", 0), "committed": [3] * ("committed" in options)}
    _, moves = reference.chain(
        graphs["weighted"], 2, matrix=abm.Game().matrix.tolist(), rule="fermi", selection=1, **dynamics
    )
    collapsed = 0b11101 if "committed" in options else 0b11111
    moves[collapsed] = np.eye(32)[collapsed]
    risk = model.collapse_risk(horizon=3, continuations=20_000)
    assert risk.value == pytest.approx(np.linalg.matrix_power(moves, 3)[0b10001, collapsed], abs=0.017)


def test_payoffs_that_differ_by_rounding_alone_tie():
    """The hub earns 3·0.1 − 0.3, and each defector 0."""
    game, placed = abm.Game(0.1, -0.3, 0, 0), {"D": [4]}
    graph = nx.star_graph(4)
    runs = abm.simulate_evolution(graph, game=game, rule="best", placed=placed, generations=20, runs=1)
    assert (runs["shares"].sel(strategy="D") == 0.2).all()
