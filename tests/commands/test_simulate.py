import json
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest
import xarray as xr

from tipwatch import abm, files


def test_simulate_saves_what_python_gives(tipwatch):
    done = tipwatch(
        "simulate", "--network", "Barabasi-Albert", "--n", 30, "--game", "1,-0.2,1.3,0", "--seed", 4, "--json"
    )
    expected = abm.simulate_invasions(abm.BarabasiAlbert(30), game=abm.Game(1, -0.2, 1.3, 0), rng=4)
    xr.testing.assert_equal(files.load("runs.nc"), expected)
    assert json.loads(done.out)["collapse_probability"] == expected["collapsed"].mean()


def test_simulate_public_goods(tipwatch):
    done = tipwatch("simulate", "public-goods", "--n", 50, "--runs", 8, "--seed", 1, "--out", "games")
    xr.testing.assert_equal(files.load("games/runs.nc"), abm.simulate_public_goods(n=50, runs=8, rng=1))
    assert "Tipping round" in done.out


def test_simulate_public_goods_on_pieces_and_without_revival(tipwatch):
    options = "--network goh --n 60 --gamma 2 --no-connected --no-revival --centrality closeness --no-rank-isolated"
    tipwatch("simulate", "public-goods", *options.split(), "--runs", 3, "--seed", 1)
    expected = abm.simulate_public_goods(
        abm.Goh(60, gamma=2, connected=False), revival=False, centrality="closeness", rank_isolated=False, runs=3, rng=1
    )
    xr.testing.assert_equal(files.load("runs.nc"), expected)


def test_network_file_with_named_defectors(tipwatch):
    Path("ties.csv").write_text("source,target,weight\nann,bob,2\nbob,cy,1\ncy,ann,1\ndee,eve,1\n")
    refused = tipwatch("simulate", "--network", "ties.csv", "--defector", "bob")
    assert refused.status == 2
    assert "--largest-component" in refused.err
    done = tipwatch("simulate", "--network", "ties.csv", "--defector", "bob", "--largest-component")
    assert "3 weighted links" in done.out
    assert list(files.load("runs.nc")["link_weights"]) == [2, 1, 1]
    model = abm.InvasionModel.replay(files.load("runs.nc"), run=0)
    assert {agent.pos: agent.strategy for agent in model.agents} == {"ann": "C", "bob": "D", "cy": "C"}


def test_directed_file_is_taken_as_mutual_only_when_asked(tipwatch):
    nx.write_gml(nx.cycle_graph(10, nx.DiGraph), "ring.gml")
    assert "10 directed links" in tipwatch("simulate", "--network", "ring.gml").out
    assert "10 links" in tipwatch("simulate", "--network", "ring.gml", "--undirected", "--overwrite").out


def test_results_are_not_replaced_unasked(tipwatch):
    tipwatch("simulate", "--runs", 5)
    assert tipwatch("simulate", "--runs", 6).status == 2
    assert files.load("runs.nc").sizes["run"] == 5
    assert tipwatch("simulate", "--runs", 6, "--overwrite").status == 0
    assert files.load("runs.nc").sizes["run"] == 6


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("simulate --selection 3", "from 0 to 1"),
        ("simulate --selection strong", "Invalid value for '--selection'"),
        ("simulate --selecton 0.1", "--selection"),
        ("simulate --game 1,nan,2,0", "payoff S"),
        ("simulate --game 1,2", "four payoffs"),
        ("simulate --rounds 10", "no rounds"),
        ("simulate --no-revival", "no revival"),
        ("simulate --network random --largest-component", "for a network file"),
        ("simulate --gamma 1", "gamma"),
        ("simulate --network missing.gml", "missing.gml"),
        ("simulate --network smallworld", "small_world"),
        ("simulate --defector 100", "not in the graph"),
        ("simulate --runs 1000000000 --window 10000", "memory"),
        ("simulate --out runs.csv", ".nc"),
        ("simulate --out /dev/null/runs.nc", "Cannot write"),
        ("reproduce graphs", "graph_games"),
        ("sweep missing.toml --out study", "missing.toml"),
    ],
)
def test_wrong_input_gets_one_line_and_writes_nothing(tipwatch, arguments, cause):
    done = tipwatch(*arguments.split())
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err
    assert not list(Path().iterdir())


def test_help_loads_no_scientific_library():
    script = "import sys; from tipwatch.cli.main import main; main(['--help']); print('numpy' in sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "simulate" in printed
    assert printed.endswith("False\n")


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("--game r=4.5 --rule Fermi", {"game": abm.GroupGame.public_goods(r=4.5), "rule": "fermi"}),
        (
            "--game 0,-1,1;1,0,-1;-1,1,0 --strategies R,P,S --shares R=0.5 --committed P=3 --update synchronous",
            {
                "game": abm.MatrixGame([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], strategies=list("RPS")),
                "shares": {"R": 0.5},
                "committed": {"P": [3]},
                "update": "synchronous",
            },
        ),
        (
            "--rule newcomers --q 0.7 --game b=3,c=1",
            {"rule": abm.Newcomers(q=0.7), "game": abm.Game.donation(b=3, c=1)},
        ),
        ("--partner-switching 0.4", {"rewiring": abm.PartnerSwitching(0.4)}),
    ],
)
def test_simulate_evolution(tipwatch, options, settings):
    done = tipwatch("simulate", "evolution", "--n", 30, "--generations", 20, "--seed", 1, *options.split())
    assert "Long-run share of" in done.out, done.err
    expected = abm.simulate_evolution(abm.SmallWorld(30), generations=20, rng=1, **settings)
    xr.testing.assert_equal(files.load("runs.nc"), expected)
