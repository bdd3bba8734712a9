import json
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from tipwatch import abm, files, visualization
from tipwatch.core.errors import InputError

FORMAT_1 = Path(__file__).parent / "format_1"
FORMAT_2 = FORMAT_1.with_name("format_2")
LABELS = ["Zoë", 7, (np.int64(1), "a"), "=cmd()", "7", 2.5]


@pytest.fixture(scope="module")
def runs():
    return abm.simulate_invasions(
        nx.cycle_graph(LABELS),
        defectors=["7", (1, "a")],
        game=abm.Drift(abm.Game(), abm.Game(T=3), steps=20, stages=4),
        fitness=lambda payoff, selection: 1 + selection * payoff**2,
        runs=20,
        window=30,
        rng=1,
    )


def assert_replays(runs):
    model = abm.InvasionModel.replay(runs, run=3)
    for _ in range(runs.sizes["step"] - 1):
        model.step()
    np.testing.assert_array_equal(model.datacollector.get_model_vars_dataframe(), runs["counts"].sel(run=3))
    return model


def test_runs_open_in_plain_xarray_and_replay_with_their_labels(runs, tmp_path):
    files.save(runs, tmp_path / "runs.nc")
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "runs.nc"), runs)
    opened = files.load(tmp_path / "runs.nc")
    assert list(assert_replays(opened).grid.G) == LABELS
    assert opened.attrs["tipwatch_format"] == 2
    assert "tipwatch_format" not in runs.attrs
    files.save(opened.isel(run=slice(5), step=slice(9)), tmp_path / "part.nc")
    assert_replays(files.load(tmp_path / "part.nc"))


texts = st.text(st.sampled_from("'\"=+-@ ,;\nNA0é"), min_size=1)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@given(rows=st.lists(st.tuples(texts, st.floats(), st.integers(-(2**63), 2**63 - 1), st.booleans()), min_size=1))
def test_tables_come_back_exactly(tmp_path_factory, suffix, rows):
    table = pd.DataFrame(rows, columns=["node", "=x", "seed", "flag"]).assign(day=pd.Timestamp("2020-03-01"))
    table = table.set_index("node")
    table.attrs["seed"] = 5
    path = tmp_path_factory.mktemp("tables") / f"table{suffix}"
    files.save(table, path)
    pd.testing.assert_frame_equal(files.load(path), table, check_exact=True)
    assert files.load(path).attrs["seed"] == 5


@pytest.mark.parametrize("name", ["runs.nc", "table.parquet", "table.csv"])
@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_truncated_files_are_named_as_such(runs, tmp_path, name, share):
    path = tmp_path / name
    files.save(runs if name == "runs.nc" else runs[["steps"]].to_dataframe(), path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated"):
        files.load(path)


def test_a_newer_format_is_refused(runs, tmp_path):
    runs.assign_attrs(tipwatch_format=3, tipwatch_version="9.0").to_netcdf(tmp_path / "runs.nc")
    with pytest.raises(InputError, match=r"newer format 3, from tipwatch 9\.0"):
        files.load(tmp_path / "runs.nc")


def test_a_failed_write_leaves_the_old_file(runs, tmp_path):
    files.save(runs, tmp_path / "runs.nc")
    with pytest.raises(InputError, match="exists already"):
        files.save(runs.isel(run=[0]), tmp_path / "runs.nc")
    with pytest.raises(TypeError):
        files.save(runs.assign_attrs(bad={}), tmp_path / "runs.nc", overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["runs.nc"]
    xr.testing.assert_equal(files.load(tmp_path / "runs.nc"), runs)


def test_a_tilde_is_the_home_folder(runs, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    files.save(runs, "~/runs.nc")
    assert (tmp_path / "runs.nc").is_file()
    xr.testing.assert_equal(files.load("~/runs.nc"), runs)


def test_an_unnamed_index_is_written_unless_it_only_numbers_the_rows():
    table = pd.DataFrame({"x": [5, 3]})
    assert files.csv_text(table.sort_values("x")) == "x\n3\n5\n"
    assert files.csv_text(table.set_axis([1990, 1991])) == "index,x\n1990,5\n1991,3\n"


def test_users_text_stays_text():
    table = pd.DataFrame({"<b>=": ["=1+1", "<script>"], "@x": [-1.5, 2]})
    assert files.csv_text(table) == "<b>=,'@x\n'=1+1,-1.5\n<script>,2.0\n"
    page = visualization.Report("<i>").table(table, caption="<u>").html()
    assert not any(tag in page for tag in ("<i>", "<u>", "<b>", "<script>"))
    assert "&lt;script&gt;" in page


def test_format_1_runs_still_open_and_replay():
    assert list(assert_replays(files.load(FORMAT_1 / "invasions.nc")).grid.G) == LABELS
    for recipe in abm.networks.RECIPES:
        assert_replays(files.load(FORMAT_1 / f"invasions_{recipe}.nc"))
    games = files.load(FORMAT_1 / "games.nc")
    model = abm.PublicGoodsModel.replay(games, run=1)
    for _ in range(games.sizes["round"] - 1):
        model.step()
    np.testing.assert_array_equal(model.datacollector.model_vars["cooperation"], games["cooperation"][1])


def test_format_2_still_opens():
    model = assert_replays(files.load(FORMAT_2 / "invasions.nc"))
    assert model.grid.G.size("weight") == 23
    assert files.load(FORMAT_2 / "table.parquet")["x"].tolist() == [1.5, 2]


def test_format_1_runs_say_so_even_after_saving_them_again(tmp_path):
    files.save(files.load(FORMAT_1 / "invasions.nc").isel(run=[3]), tmp_path / "part.nc")
    assert files.load(tmp_path / "part.nc").attrs["tipwatch_format"] == 1


@pytest.mark.parametrize("name", ["runs.nc", "table.parquet"])
def test_any_flipped_byte_is_refused_by_name(runs, tmp_path, name):
    path = tmp_path / name
    files.save(runs if name == "runs.nc" else runs[["steps"]].to_dataframe(), path)
    content = path.read_bytes()
    # The seal and Parquet's footer lie near the end.
    for place in {*range(0, len(content), len(content) // 150), *range(len(content) - 90, len(content))}:
        path.write_bytes(content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :])
        with pytest.raises(InputError, match=f"{name} is .*damaged"):
            files.load(path)


def test_other_programs_can_read_and_rewrite_a_sealed_file(runs, tmp_path):
    files.save(runs, tmp_path / "runs.nc")
    xr.Dataset({"mine": 1}).to_netcdf(tmp_path / "runs.nc", mode="a", engine="h5netcdf")
    assert files.load(tmp_path / "runs.nc")["mine"] == 1
    files.save(table := pd.DataFrame({"x": [1.5, 2]}), tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "a.parquet"), table)


def test_format_1_sweep_still_opens_and_goes_on(tmp_path):
    stored = files.load(FORMAT_1 / "sweep" / "summary.csv")
    pd.testing.assert_frame_equal(files.load(FORMAT_1 / "summary.parquet"), stored)
    folder = shutil.copytree(FORMAT_1 / "sweep", tmp_path / "sweep")
    grid = {"selection": [0.01, 0.1, 0.2]}
    grown = abm.sweep(abm.simulate_invasions, grid=grid, network=abm.SmallWorld(12), runs=50, out=folder)
    pd.testing.assert_frame_equal(grown[:2][list(stored)], stored)
    assert len(list(folder.glob("cells/*"))) == 3
    assert json.loads((folder / "study.json").read_text())["seed"] == 1


def test_categories_keep_their_type_and_order_in_csv(tmp_path):
    table = pd.DataFrame(
        {
            "n": pd.Categorical([10, 2, None]),
            "selection": pd.Categorical([0.1, 1 / 3, 1e-7]),
            "level": pd.Categorical(["low", "=high", None], ["low", "unseen", "=high"], ordered=True),
        }
    )
    files.save(table, tmp_path / "a.csv")
    pd.testing.assert_frame_equal(files.load(tmp_path / "a.csv"), table)


@pytest.mark.parametrize(
    ("table", "name", "cause"),
    [
        (pd.DataFrame({("x", "mean"): [1], ("x", "max"): [2]}), "a.csv", "several levels"),
        (pd.DataFrame({"node": [1, "Ann"]}), "a.parquet", "Parquet cannot hold"),
    ],
)
def test_a_table_that_could_not_be_loaded_again_is_not_saved(tmp_path, table, name, cause):
    with pytest.raises(InputError, match=cause):
        files.save(table, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_damaged_format_number_is_refused(tmp_path):
    table = pd.DataFrame({"x": [1]})
    table.attrs["tipwatch_format"] = "1"
    table.to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match="damaged"):
        files.load(tmp_path / "a.parquet")
