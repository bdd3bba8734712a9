"""Every form of input gives the same windows, or an error that names the cause."""

import mesa
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tipwatch import abm
from tipwatch.core.errors import InputError
from tipwatch.ml.classify import as_windows

NETWORK = abm.SmallWorld(n=12)


@pytest.fixture(scope="module")
def runs():
    return abm.simulate_invasions(NETWORK, defector_fraction=0.25, runs=12, window=25, rng=3)


def test_data_collectors_of_whole_runs_match_the_ensemble(runs):
    tables = []
    for run in range(12):
        model = abm.InvasionModel.replay(runs, run=run)
        model.run_model()
        tables.append(model.datacollector.get_model_vars_dataframe())
    assert min(map(len, tables)) < 25 < max(map(len, tables))
    windows = as_windows(tables, window=25, trim=True)
    assert (windows.counts == runs["counts"].values).all()
    assert (windows.outcome == runs["collapsed"].values).all()
    with pytest.raises(InputError, match="how many rows"):
        as_windows(tables)


def test_a_batch_run_is_read_as_it_is(runs):
    parameters = {"network": [NETWORK], "defector_fraction": 0.25, "entropy": 3, "replicate": range(4)}
    rows = mesa.batch_run(abm.InvasionModel, parameters, max_steps=30, data_collection_period=1, display_progress=False)
    windows = as_windows(pd.DataFrame(rows), window=25, trim=True)
    assert (windows.counts == runs["counts"].values[windows.names]).all()


@given(seed=st.integers(0, 1000))
def test_the_order_of_rows_and_columns_does_not_matter(runs, as_table, seed):
    table = as_table(runs).sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    windows = as_windows(table.rename(columns={"D": " #d", "step": "Step"}), window=25)
    assert (windows.counts == runs["counts"].values[windows.names]).all()


def test_features_are_matched_by_name(runs):
    turned = runs.transpose("feature", "step", "run").isel(feature=slice(None, None, -1))
    assert (as_windows(turned).counts == runs["counts"].values).all()
    assert as_windows(runs.isel(run=3)).counts.shape == (1, 25, 5)


def test_unfinished_runs_have_no_outcome(as_table):
    runs = abm.simulate_invasions(NETWORK, defector_fraction=0.25, runs=50, window=10, max_steps=40, rng=1)
    assert 0 < runs["finished"].sum() < 50
    table = as_table(runs).merge(runs[["collapsed", "finished"]].to_dataframe(), on="run")
    for windows in as_windows(runs), as_windows(runs, collapsed=runs["collapsed"]), as_windows(table):
        assert (np.isnan(windows.outcome) == ~runs["finished"].values).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop(columns="CD"), "no column CD"),
        (lambda table: table.assign(c=1), "2 columns for C"),
        (lambda table: table.drop(index=5), "step 4 is followed by 6"),
        (lambda table: table.drop(columns="run"), "column `run`"),
        (lambda table: table.assign(D=table["D"].mask(table.index == 6)), "Row 7 has no number under D"),
        (lambda table: table.rename(columns={"D": "DD", "DD": "D"}), r"C \+ D changes"),
        (lambda table: table.assign(CD=2 * table["CD"]), "each link counted once"),
        (lambda table: table.assign(collapsed="maybe"), "An outcome is maybe"),
        (lambda table: table[table["step"] < 3], "has 3 steps but the window is 25"),
        (lambda table: table.iloc[:0], "no rows"),
        (lambda table: table.to_numpy(), "shape"),
        (lambda table: "runs.nc", "Cannot read counts from a str"),
    ],
)
def test_bad_tables_are_refused(runs, as_table, spoil, message):
    with pytest.raises(InputError, match=message):
        as_windows(spoil(as_table(runs)), window=25)


def test_bad_ensembles_and_outcomes_are_refused(runs):
    with pytest.raises(InputError, match="starts at step 0"):
        as_windows(runs.isel(step=slice(5, None)))
    with pytest.raises(InputError, match="3 outcomes for 12 runs"):
        as_windows(runs, collapsed=[0, 1, 0])
    with pytest.raises(InputError, match="contradicts"):
        as_windows(runs, collapsed=runs["recovered"])


def test_outcomes_follow_a_tables_runs_by_name(runs, as_table):
    backwards, collapsed = as_table(runs).iloc[::-1], runs["collapsed"]
    assert (as_windows(backwards, collapsed=collapsed.to_series()).outcome == collapsed.values[::-1]).all()
    with pytest.raises(InputError, match="out of order"):
        as_windows(backwards, collapsed=collapsed.values)
    with pytest.raises(InputError, match="changes within a run"):
        as_windows(backwards.assign(collapsed=backwards["step"] > 3))
