import errno
import json
import os
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from tipwatch import abm, files, visualization
from tipwatch.core.errors import InputError
from tipwatch.core.intervals import Estimate

SETTINGS = {"network": abm.SmallWorld(16), "runs": 50, "rng": 1}
CALLS = []


def sweep(grid, **changes):
    return abm.sweep(abm.simulate_invasions, grid=grid, **SETTINGS | changes)


def square(*, x, rng):
    CALLS.append(x)
    if x < 0:
        raise ArithmeticError("negative")
    return pd.DataFrame({"power": [1, 2], "value": [x, x * x]})


def test_each_row_is_its_own_ensembles_summary():
    table = sweep({"selection": [0.01, 0.3], "game.T": [1.1, 2], "network.n": [10, 20]})
    assert len(table) == table["seed"].nunique() == 8
    for _, row in table.iterrows():
        runs = abm.simulate_invasions(
            abm.SmallWorld(row["network.n"]),
            game=abm.Game(T=row["game.T"]),
            selection=row["selection"],
            runs=50,
            rng=row["seed"],
        )
        expected = abm.summarize(runs)
        assert dict(row[list(expected)]) == pytest.approx(expected, nan_ok=True)


def test_public_goods_and_kept_runs(tmp_path):
    table = abm.sweep(
        abm.simulate_public_goods, grid={"deviation": [0.04, 0.1]}, n=40, runs=9, rng=1, out=tmp_path, keep_runs=True
    )
    assert visualization.sweeps.main_estimate(table) == "tipping_round"
    assert table["tipping_round"][0] > 2 * table["tipping_round"][1]
    assert files.load(tmp_path / table["runs_file"][1])["tipping"].median() == table["tipping_round"][1]
    pd.testing.assert_frame_equal(files.load(tmp_path / "summary.csv"), table)


def test_a_donation_games_benefit_is_an_axis():
    settings = {"network": abm.SmallWorld(20), "runs": 50}
    table = abm.sweep(
        abm.simulate_invasions, grid={"game.b": [3, 9]}, game=abm.Game.donation(b=2, c=0.5), rng=1, **settings
    )
    for row in table.to_dict("records"):
        game = abm.Game(R=row["game.b"] - 0.5, S=-0.5, T=row["game.b"], P=0)
        runs = abm.simulate_invasions(game=game, rng=row["seed"], **settings)
        assert row["recovery_time"] == runs["steps"][runs["recovered"]].mean()
    for grid, game in (({"game.b": [3]}, abm.Game(T=2)), ({"game.b": [3], "game.S": [0]}, abm.Game())):
        with pytest.raises(InputError, match="donation"):
            abm.sweep(abm.simulate_invasions, grid=grid, game=game, **settings)


def test_a_list_outside_the_grid_is_a_value():
    table = sweep({"selection": [0]}, network=nx.star_graph(4), defectors=[0, 1], runs=4000)
    assert list(table["collapse_probability"]) == pytest.approx([5 / 8], abs=0.04)


def test_new_values_leave_old_numbers_alone(tmp_path):
    first = sweep({"selection": [0, 0.1], "rule": ["fermi"]}, out=tmp_path)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("cells/*")}
    grown = sweep({"rule": ["imitation", "fermi"], "selection": [0.1, 0.05, 0.0]}, out=tmp_path, rng=None)
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert len(first.merge(grown)) == len(written) == 2
    pd.testing.assert_frame_equal(grown, sweep({"rule": ["imitation", "fermi"], "selection": [0.1, 0.05, 0.0]}))


def test_a_failed_cell_is_reported_and_alone_tried_again(tmp_path):
    CALLS.clear()
    for _ in range(2):
        with pytest.warns(UserWarning, match="1 of 3 cells failed.*negative"):
            table = abm.sweep(square, grid={"x": [2, -1, 3]}, out=tmp_path)
    assert CALLS == [2, -1, 3, 3, -1]  # one finished cell is computed again, as a check
    assert list(table["value"].dropna()) == [2, 4, 3, 9]
    assert list(table.dropna(subset="error")["x"]) == [-1]


def test_a_full_disk_stops_the_sweep_and_loses_nothing(tmp_path, monkeypatch):
    grid, room = {"selection": [0.01, 0.02, 0.03, 0.04]}, iter(range(3))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="No space"):
            sweep(grid, out=tmp_path)
    assert len(list(tmp_path.glob("cells/*"))) == 2
    next(tmp_path.glob("cells/*")).write_text('{"values": ')
    pd.testing.assert_frame_equal(sweep(grid, out=tmp_path), sweep(grid))


def scaled(factor):
    return lambda payoff, selection: factor + selection * payoff


@pytest.mark.parametrize(
    ("changes", "differing"),
    [
        ({"runs": 51}, "runs"),
        ({"rng": 2}, "seed"),
        ({"network": nx.cycle_graph(12)}, "network"),
        ({"fitness": scaled(2)}, "fitness"),
        ({"fitness": lambda payoff, selection: 1 - selection * payoff}, "fitness"),
        ({"grid": {"mutation": [0]}}, "axes"),
    ],
)
def test_a_folder_of_another_study_is_refused(tmp_path, changes, differing):
    def study():
        return {"grid": {"selection": [0.1]}, "network": nx.path_graph(12), "fitness": scaled(1), "out": tmp_path}

    assert sweep(**study()).equals(sweep(**study()))
    with pytest.raises(InputError, match=f"different study.*it differs in {differing}"):
        sweep(**study() | changes)


def test_a_folder_without_results_takes_the_mended_function(tmp_path):
    with pytest.warns(UserWarning, match="1 of 1 cells failed"):
        abm.sweep(lambda x: {"y": x / 0}, grid={"x": [4]}, out=tmp_path)
    assert abm.sweep(lambda x: {"y": x / 2}, grid={"x": [4]}, out=tmp_path)["y"][0] == 2


def test_a_cell_that_changes_its_arguments_leaves_the_others_alone():
    def pruned(graph, node):
        graph.remove_node(node)
        return {"left": len(graph)}

    assert list(abm.sweep(pruned, grid={"node": [0, 1, 2]}, graph=nx.path_graph(9))["left"]) == [8, 8, 8]


def test_other_weights_make_another_study(tmp_path):
    def total(graph, x):
        return {"weight": graph.size(weight="weight")}

    plain, weighted = nx.path_graph(20), nx.path_graph(20)
    weighted.add_edge(0, 1, weight=9)
    abm.sweep(total, grid={"x": [1]}, graph=plain, out=tmp_path)
    with pytest.raises(InputError, match="differs in graph"):
        abm.sweep(total, grid={"x": [1]}, graph=weighted, out=tmp_path)

    first = sweep({"selection": [0.1]}, network=plain, out=tmp_path / "ensemble")
    for other in (weighted, nx.cycle_graph(20, nx.DiGraph)):
        with pytest.raises(InputError, match="differs in network"):
            sweep({"selection": [0.1]}, network=other, out=tmp_path / "ensemble")
    # This is how a study from format 1, which ignored weights, goes on.
    assert sweep({"selection": [0.1]}, network=weighted, weight=None, out=tmp_path / "ensemble").equals(first)


def test_a_format_1_cell_that_hid_its_unfinished_runs_is_computed_again(tmp_path):
    right = sweep({"selection": [0.1]}, max_steps=30, window=1, out=tmp_path)
    (file,) = tmp_path.glob("cells/*.json")
    cell = json.loads(file.read_text())
    file.write_text(json.dumps({"values": cell["values"], "rows": [cell["rows"][0] | {"collapse_probability": 1.0}]}))
    assert (
        right["collapse_probability_high"][0] - right["collapse_probability_low"][0] > right["unfinished"][0] / 50 > 0
    )
    assert sweep({"selection": [0.1]}, max_steps=30, window=1, out=tmp_path).equals(right)


def test_a_large_graph_is_kept_as_text_in_the_tables_attributes():
    table = sweep({"selection": [0.1]}, network=nx.cycle_graph(2000), defectors=[], runs=1)
    assert len(json.loads(table.attrs["settings"]["network"])["links"]) == 2000


def test_what_a_function_may_return(tmp_path):
    table = abm.sweep(lambda x: {"risk": Estimate(x, 0, 1)}, grid={"x": pd.Series([0.5])})
    assert table[["risk", "risk_low", "risk_high"]].values.tolist() == [[0.5, 0, 1]]
    assert abm.sweep(lambda x: {"x": -x}, grid={"x": [2]})[["x", "x_result"]].values.tolist() == [[2, -2]]
    with pytest.warns(UserWarning, match="returned int; return an ensemble"):
        abm.sweep(lambda x: x, grid={"x": [1]})
    CALLS.clear()
    with pytest.raises(InputError, match="leave keep_runs out"):
        abm.sweep(square, grid={"x": [1, 2]}, out=tmp_path, keep_runs=True)
    abm.sweep(square, grid={"x": [1, 2]}, out=tmp_path)
    assert CALLS == [1, 1, 2]


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(InputError, match="other files"):
        sweep({"selection": [0.1]}, out=tmp_path)


@pytest.mark.parametrize(
    ("grid", "changes", "message"),
    [
        ({"selecton": [0.1]}, {}, "Did you mean 'selection'"),
        ({"selection": [0.1]}, {"windw": 5}, "Did you mean 'window'"),
        ({"selection": [0.1, 7]}, {}, "selection is 7"),
        ({"selection": [0.1, 0.1]}, {}, "twice"),
        ({"selection": 0.1}, {}, "not a list"),
        ({"rule": "fermi"}, {}, "not a list"),
        ({"network": nx.path_graph(3)}, {}, "network"),
        ({"game.X": [1]}, {}, "field of game"),
        ({"window": [10, 0]}, {}, "window is 0"),
        ({"selection": [0.1]}, {"runs": -4}, "runs is -4"),
        ({"selection": [0.1]}, {"selection": 0.2}, "both"),
    ],
)
def test_mistakes_are_reported_before_any_work(tmp_path, grid, changes, message):
    with pytest.raises(InputError, match=message):
        sweep(grid, out=tmp_path / "study", **changes)
    assert not list(tmp_path.iterdir())


def test_plots_show_the_tables_numbers():
    table = sweep({"rule": ["fermi", "imitation"], "selection": [0.3, 0.1, 0.2]})
    line = visualization.sweeps.plot_sweep(table).axes[0].lines[1]
    assert list(line.get_ydata()) == list(table["collapse_probability"][[4, 5, 3]])
    table = sweep({"game.T": list(range(7)), "game.S": list(range(-6, 0))}, runs=10)
    image = visualization.sweeps.plot_sweep(table).axes[0].images[0].get_array()
    assert image.T.ravel().tolist() == list(table["collapse_probability"])


STUDY = """
seed = 3
runs = 40
game = { b = 3, c = 1 }
[grid]
network = [{ kind = "small-world", n = 12, Mean-Degree = 4 }, "ring.gml"]
game.P = [0, 0.5]
"""


def test_study_file(tipwatch):
    nx.write_gml(nx.cycle_graph(10), "ring.gml")
    Path("study.toml").write_text(STUDY, encoding="utf-8-sig", newline="\r\n")
    assert tipwatch("sweep", "study.toml", "--out", "study").status == 0
    grid = {"network": [abm.SmallWorld(12), files.read_network("ring.gml")], "game.P": [0, 0.5]}
    expected = abm.sweep(abm.simulate_invasions, grid=grid, game=abm.Game.donation(b=3, c=1), runs=40, rng=3)
    table = files.load("study/summary.csv")
    pd.testing.assert_frame_equal(table.drop(columns="network"), expected.drop(columns="network"))
    assert table["network"][3] == "ring.gml"
    assert Path("study/summary.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("runs", "run", "Did you mean 'runs'"),
        ("seed", "sead", "sead"),
        ("n = 12", "size = 12", "size"),
        ('"ring.gml"', '{ file = "ring.gml", undirected = "no" }', "true or false"),
        ("runs = 40", "runs = [40, 50]", "move it under [grid]"),
        ("runs = 40", "runs = forty", "line 3"),
        ("[grid]", "[gird]", "no [grid]"),
        ("b = 3", "q = 3", "payoff"),
        ("runs = 40", "runs = 40\nRuns = 50", "runs is given twice"),
        ("game.P", '"game.p" = [1]\ngame.P', "game.P is given twice"),
        ("seed", "function", "no setting of a study"),
    ],
)
def test_study_file_mistakes(tipwatch, old, new, message):
    nx.write_gml(nx.cycle_graph(10), "ring.gml")
    Path("study.toml").write_text(STUDY.replace(old, new))
    done = tipwatch("sweep", "study.toml", "--out", "study")
    assert (done.status, Path("study").exists()) == (2, False)
    assert message in done.err


@abm.update_rule
def copy_anyone(node, population, rng):
    return population.strategy[population.random_neighbour(node, rng)]


@pytest.mark.parametrize(
    ("axis", "value", "whole"),
    [
        ("game.r", 6, {"game": abm.GroupGame.public_goods(r=6)}),
        ("rule", copy_anyone, {"rule": copy_anyone}),
        ("rule.q", 0.3, {"rule": abm.Newcomers(p=0.9, q=0.3)}),
    ],
)
def test_an_evolution_is_swept_and_resumed(tmp_path, axis, value, whole):
    game, rule = abm.GroupGame.public_goods(r=2), abm.Newcomers(p=0.9)
    bases = {"game.r": {"game": game, "rule": "fermi"}, "rule": {}, "rule.q": {"rule": rule}}[axis]
    settings = {"network": abm.Lattice(36), "generations": 10, **bases}
    table = abm.sweep(abm.simulate_evolution, grid={axis: [value]}, out=tmp_path, rng=1, **settings)
    alone = abm.simulate_evolution(**settings | whole, rng=int(table["seed"][0]))
    assert table["share_C"][0] == abm.summarize(alone)["share_C"]
    assert abm.sweep(abm.simulate_evolution, grid={axis: [value]}, out=tmp_path, **settings).equals(table)
    assert len(list(tmp_path.glob("cells/*"))) == 1
