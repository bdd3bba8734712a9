"""The compiled rule against a readable one, plain NumPy and closed forms."""

import runpy
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tipwatch import abm, files
from tipwatch.abm.public_goods import kernel, summarize_games
from tipwatch.core.errors import InputError

plain = runpy.run_path(Path(__file__).parents[2] / "benchmarks/baselines/plain_public_goods.py")["simulate"]
GOLDEN, MASK = 0x9E3779B97F4A7C15, 2**64 - 1


def uniforms(seed, run):
    """A run's random numbers: SplitMix64 in Python's own integers."""

    def mix(z):
        z = ((z & MASK) ^ (z & MASK) >> 30) * 0xBF58476D1CE4E5B9 & MASK
        z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
        return z ^ z >> 31

    state = mix(mix(mix(seed + GOLDEN) + (kernel.PLAY_STREAM + 1) * GOLDEN) + (run + 1) * GOLDEN)
    while True:
        state += GOLDEN
        yield (mix(state) >> 11) / 2**53


def reference(sees, *, s, g, f, reviving, rounds, draws):
    """The paper's equations, agent by agent. `sees[i]` lists those who influence i."""
    c = dict.fromkeys(sees, s if reviving else 1 - s)
    linked, before, shares = [i for i in sees if sees[i]], None, []
    for _ in range(rounds):
        invests = {i: int(next(draws) < c[i]) for i in sees}
        shares.append(sum(invests.values()) / len(sees))
        payoff = {i: 1 - invests[i] + f * shares[-1] for i in sees}
        for i in linked:
            if before and before[i] > payoff[i]:
                givers = sum(invests[j] for j in sees[i]) / len(sees[i])
                c[i] = min(1, c[i] + g * givers**3) if reviving else max(0, c[i] - g * (1 - givers) ** 3)
        if not reviving and sum(invests[i] for i in linked) <= s * len(linked):
            reviving = True
            c.update(dict.fromkeys(linked, s))
        before = payoff
    return shares


@given(
    n=st.integers(6, 45),
    networked=st.booleans(),
    s=st.floats(0.1, 0.3),
    g=st.floats(0.1, 0.8),
    start=st.sampled_from(["cooperation", "defection"]),
    seed=st.integers(0, 2**62),
)
def test_rounds_match_the_readable_rule(n, networked, s, g, start, seed):
    graph = nx.gnm_random_graph(n, n, seed=seed) if networked else None
    sees = {i: list(graph[i]) if networked else range(n) for i in range(n)}
    games = abm.simulate_public_goods(
        graph, n=n, deviation=s, learning_rate=g, enhancement=1.637, start=start, runs=2, rounds=250, rng=seed
    )
    expected = reference(sees, s=s, g=g, f=1.637, reviving=start == "defection", rounds=250, draws=uniforms(seed, 1))
    np.testing.assert_array_equal(games["cooperation"][1], expected)


def test_distribution_matches_plain_numpy():
    options = {"n": 100, "deviation": 0.1, "learning_rate": 0.2, "rounds": 500}
    theirs = np.array([plain(**options, seed=seed) for seed in range(120)])
    their_tipping = (theirs < 0.5).argmax(axis=1)
    ours = abm.simulate_public_goods(**options, revival=False, runs=1000, rng=1)
    assert stats.ks_2samp(ours["tipping"], their_tipping).pvalue > 1e-3
    for moment in (0, 150, 280, 499):
        assert stats.ks_2samp(ours["cooperation"][:, moment], theirs[:, moment]).pvalue > 1e-3
    slightly_wrong = abm.simulate_public_goods(**options | {"learning_rate": 0.22}, runs=1000, rng=1)
    assert stats.ks_2samp(slightly_wrong["tipping"], their_tipping).pvalue < 1e-3


def test_steady_series_are_independent_binomial_draws():
    shares = abm.simulate_public_goods(n=200, learning_rate=0, runs=50, rounds=2000, rng=2)["cooperation"].values
    assert shares.mean() == pytest.approx(0.96, abs=2e-4)
    assert shares.var() == pytest.approx(0.96 * 0.04 / 200, rel=0.02)
    assert abs(np.corrcoef(shares[:, 1:].ravel(), shares[:, :-1].ravel())[0, 1]) < 0.015
    assert abs(np.corrcoef(shares[1:].ravel(), shares[:-1].ravel())[0, 1]) < 0.015


@pytest.mark.parametrize(
    "network", [None, abm.Lattice(n=225), abm.Goh(n=300, gamma=2, connected=False), nx.complete_graph(60)], ids=str
)
def test_defaults_tip_down_within_a_few_thousand_rounds_and_then_up(network):
    games = abm.simulate_public_goods(network, runs=5, rounds=15_000, rng=3)
    assert ((games["tipping"] > 1200) & (games["tipping"] < 5000)).all()
    for shares, down, turn, up in zip(
        *(games[name].values for name in ("cooperation", "tipping", "turn", "tipping_up")), strict=True
    ):
        assert down == np.argmax(shares < 0.5)
        assert up == turn + 1 + np.argmax(shares[int(turn) + 1 :] > 0.5)


def test_a_run_that_starts_low_tips_up_only():
    games = abm.simulate_public_goods(start="defection", runs=5, rng=1)
    np.testing.assert_array_equal(games["tipping"], (games["cooperation"] > 0.5).argmax("round"))
    assert games["tipping_down"].isnull().all()


def test_runs_that_never_tip_say_so():
    mostly_alone = nx.disjoint_union(nx.cycle_graph(10), nx.empty_graph(90))
    lucky_draws = {"n": 4, "deviation": 0.4, "learning_rate": 0}
    for options in ({"rounds": 500}, lucky_draws, {"deviation": 0}, {"network": mostly_alone}):
        games = abm.simulate_public_goods(**options, runs=10, rng=1)
        assert not games["tipped"].any()
        assert games["tipping"].isnull().all()
        assert games["tipping_up"].isnull().all()
        assert summarize_games(games)["tipping_probability"] == 0


def test_a_run_depends_only_on_the_seed_and_its_number():
    options = {"network": abm.Goh(n=60), "centrality": "closeness", "rng": 4}
    many = abm.simulate_public_goods(**options, runs=30, rounds=300, workers=3)
    few = abm.simulate_public_goods(**options, runs=7, rounds=200, workers=1)
    assert many.isel(run=slice(7), round=slice(200)).equals(few)


def test_summary_is_not_biased_by_runs_cut_short():
    whole = abm.simulate_public_goods(deviation=0.1, runs=200, rounds=600, rng=5)
    cut = abm.simulate_public_goods(deviation=0.1, runs=200, rounds=int(whole["tipping"].quantile(0.7)), rng=5)
    row, times = summarize_games(cut), np.sort(whole["tipping"].values)
    assert row["tipping_round"] == np.median(times)
    assert (row["tipping_round_low"], row["tipping_round_high"]) == (times[85], times[114])  # ranks 86 and 115 of 200
    assert row["tipping_probability_low"] < cut["tipped"].mean() < row["tipping_probability_high"] < 0.8
    assert np.isnan(row["tipping_up_round"])


def test_saved_games_replay(tmp_path):
    graph = nx.florentine_families_graph()
    games = abm.simulate_public_goods(graph, centrality="closeness", revival=False, runs=4, rounds=50, rng=6)
    files.save(games, tmp_path / "games.nc")
    model = abm.PublicGoodsModel.replay(files.load(tmp_path / "games.nc").isel(run=[2, 3]), run=3)
    for _ in range(49):
        model.step()
    np.testing.assert_array_equal(model.datacollector.get_model_vars_dataframe()["core"], games["core"][3])
    assert {agent.pos for agent in model.agents} == set(graph)
    assert model.revival is False


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"deviation": 4}, "deviation"),
        ({"learning_rate": -1}, "learning_rate"),
        ({"n": 1}, "n is"),
        ({"network": abm.Goh(n=50), "n": 60}, "50 nodes"),
        ({"centrality": "closeness"}, "give a network"),
        ({"network": abm.Goh(n=50), "centrality": "eigen"}, "eigenvector"),
        ({"revival": "no"}, "revival"),
        ({"runs": 10**9}, "memory"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        abm.simulate_public_goods(**options)
