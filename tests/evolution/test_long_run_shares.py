import numpy as np
import pytest
import xarray as xr
from scipy.signal import lfilter

from tipwatch import abm
from tipwatch.core.errors import InputError


def as_runs(share):
    labels = {"run": range(len(share)), "generation": range(share.shape[1]), "strategy": ["C", "D"]}
    return xr.Dataset({"shares": (tuple(labels), np.stack([share, 1 - share], axis=2))}, labels)


def test_intervals_cover_the_stationary_share(reference, graphs):
    dynamics = {"rule": "fermi", "selection": 0.5, "mutation": 0.1}
    states, moves = reference.chain(graphs["weighted"], 2, matrix=abm.Game().matrix.tolist(), **dynamics)
    exact = np.linalg.matrix_power(moves, 4096)[0] @ (1 - states.mean(axis=1))
    runs = abm.simulate_evolution(graphs["weighted"], generations=1000, runs=800, rng=1, workers=1, **dynamics)
    rows = [abm.summarize(runs.isel(run=slice(first, first + 8))) for first in range(0, 800, 8)]
    assert np.mean([row["share_C_low"] <= exact <= row["share_C_high"] for row in rows]) > 0.86
    assert np.mean([row["share_C_high"] - row["share_C_low"] for row in rows]) < 0.05
    assert np.mean([row["settled"] for row in rows]) > 0.9


def test_a_few_runs_that_all_fix_one_way_do_not_make_that_certain():
    row = abm.summarize(as_runs(np.ones((8, 100))))
    assert (row["share_C"], row["settled"]) == (1, True)
    assert row["share_C_low"] == pytest.approx(0.676, abs=0.001)


@pytest.mark.parametrize("runs", [1, 8])
def test_drifting_and_wandering_shares_have_not_settled(runs):
    rng = np.random.default_rng(1)

    def settled(make):
        return np.mean([abm.summarize(as_runs(make(rng.normal(size=(runs, 400)))))["settled"] for _ in range(40)])

    assert settled(lambda noise: 0.4 + 0.01 * lfilter([1], [1, -0.6], noise)) > 0.85
    assert settled(lambda noise: 0.4 + 0.004 * noise + np.linspace(0, 0.05, 400)) < 0.15
    assert settled(lambda noise: 0.5 + 0.004 * noise.cumsum(axis=1)) < (0.25 if runs > 1 else 0.85)


def test_selections_count_each_run_once():
    runs = abm.simulate_evolution(abm.Lattice(100), mutation=0.1, generations=40, runs=6, rng=1)
    assert abm.summarize(runs.where(runs["run"] > 1)) == pytest.approx(abm.summarize(runs.isel(run=slice(2, None))))
    assert abm.summarize(runs.where(runs["generation"] < 30)) == pytest.approx(
        abm.summarize(runs.isel(generation=slice(30)))
    )
    with pytest.raises(InputError, match="by run, generation and strategy"):
        abm.summarize(xr.concat([runs, runs], "setting"))
