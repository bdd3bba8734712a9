"""The command, and the plots."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tipwatch import ews, ml, visualization

VALUES = np.random.default_rng(0).standard_normal(300) * np.linspace(1, 4, 300)


@pytest.fixture
def record(tipwatch):
    table = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=300), "x": VALUES})
    table.drop(index=[40, 41])[::-1].to_csv("record.csv", index=False)
    return table.set_index("date")["x"].drop(table["date"][[40, 41]])


def test_json_holds_the_librarys_figures(tipwatch, record):
    printed = json.loads(tipwatch("warn", "record.csv", "--transition", "2020-10-01", "--seed", 7, "--json").out)
    expected = ews.analyze(record, transition="2020-10-01", rng=7)
    assert printed["tau"] == pytest.approx(expected.tau.to_dict())
    assert printed["p_value"] == pytest.approx(expected.p_value.to_dict())
    assert printed["verdict"] == expected.verdict


def test_it_says_what_it_did_and_writes_once(tipwatch, record):
    run = tipwatch("warn", "record.csv", "--out", "results")
    said = " ".join(run.out.split())
    assert "2 of 300 points were missing" in said
    assert "sorted, earliest first" in said
    assert pd.read_csv("results/indicators.csv")["filled"].sum() == 2
    assert Path("results/signals.png").read_bytes().startswith(b"\x89PNG")
    assert "not empty" in tipwatch("warn", "record.csv", "--out", "results").err


def test_it_stops_before_a_collapse_unless_told_not_to(tipwatch):
    np.savetxt("collapse.txt", np.r_[VALUES, VALUES[:50] - 60])
    assert 290 < json.loads(tipwatch("warn", "collapse.txt", "--json").out)["points"] <= 300
    assert json.loads(tipwatch("warn", "collapse.txt", "--json", "--transition", "none").out)["points"] == 350


def test_groups_are_analysed_apart(tipwatch):
    table = pd.DataFrame({"site": np.repeat(["NA", "=b", "c"], [150, 140, 10]), "x": VALUES})
    table.assign(day=table.groupby("site").cumcount()).to_csv("long.csv", index=False)
    refused = tipwatch("warn", "long.csv")
    assert (refused.status, refused.err.count("\n")) == (2, 1)
    assert "--group site" in refused.err
    first, _, last = json.loads(tipwatch("warn", "long.csv", "--group", "site", "--json", "--out", "o").out)["series"]
    assert first["group"] == {"site": "NA"}
    assert first["tau"] == pytest.approx(ews.analyze(VALUES[:150], surrogates=0).tau.to_dict())
    assert "too short" in last["error"]
    assert "\n'=b," in Path("o/summary.csv").read_text()
    assert "of 2 series" in tipwatch("warn", "long.csv", "--group", "site").out


def test_a_group_named_like_a_time_stays_the_group(tipwatch):
    table = pd.DataFrame({"round": np.repeat([1, 2], 150), "seconds": np.tile(range(150), 2), "x": VALUES})
    table.to_csv("long.csv", index=False)
    found = json.loads(tipwatch("warn", "long.csv", "--group", "round", "--surrogates", 0, "--json").out)["series"]
    assert [series["group"] for series in found] == [{"round": 1}, {"round": 2}]


def test_a_constant_series_gives_nulls_and_a_reason(tipwatch):
    Path("flat.csv").write_text("x\n" + "100\n" * 99)
    printed = json.loads(tipwatch("warn", "flat.csv", "--json", "--out", "o").out)
    assert set(printed["tau"].values()) == {None}
    assert printed["reasons"]["ac1"] == "the series is constant"


def test_risk_is_the_networks(tipwatch, record):
    printed = json.loads(tipwatch("warn", "record.csv", "--risk", "--json").out)
    assert printed["risk"] == pytest.approx(ml.transition_risk(record))
    assert printed["kind"] == pytest.approx(ml.transition_kind(record).to_dict())
    assert "No risk from the network" in tipwatch("warn", "record.csv", "--risk", "--transition", "2020-02-20").out


def test_real_records(tipwatch, shared_data):
    def warn(name, *options):
        run = tipwatch("warn", shared_data / "series" / name, "--json", *options)
        return json.loads(run.out) if run.status == 0 else run.err

    # On 2,111 points, one for each row, a bandwidth of 100 spans 46 years. SciPy and pandas then give a tau of 0.795.
    dryas = warn("younger_dryas.csv", "--window", 0.5, "--bandwidth", 46)
    assert (dryas["tau"]["ac1"], dryas["tau"]["variance"]) == pytest.approx((0.795, -0.194), abs=0.02)
    assert 195 <= warn("lakes.csv", "--column", "BGA_HYLB", "--where", "Lake=R", "--where", "Year=2019")["end"] <= 201
    assert "--group Lake --group Year" in warn("lakes.csv", "--column", "pH")
    assert len(warn("chick_heart.csv", "--group", "type,tsid", "--surrogates", 0)["series"]) == 46
    assert "too short" in warn("lynx_hare.csv", "--column", "hare")
    assert "too short" in warn("public_goods_lab.csv", "--column", "cont", "--group", "playerID")


def test_plots_show_the_results_and_keep_labels_literal():
    plots = visualization.signals
    series = pd.Series(VALUES, np.arange(900, 600, -1), name=r"$\oops$")
    result, watch = ews.analyze(series, surrogates=39, rng=1), ews.monitor(series, window=30, surrogates=99)
    grid, many = ews.sensitivity(series, surrogates=0), ews.analyze_many(VALUES.reshape(3, 100), surrogates=39)
    figures = [
        plots.plot_analysis(result),
        plots.plot_surrogates(result),
        plots.plot_alarms(watch),
        plots.plot_sensitivity(grid),
        plots.plot_many(many),
        plots.plot_analysis(ews.analyze_together(pd.DataFrame(VALUES.reshape(100, 3)), surrogates=0)),
    ]
    for figure in figures:
        figure.savefig(io.BytesIO(), dpi=30)
    assert figures[0].axes[0].xaxis_inverted()
    np.testing.assert_array_equal(figures[0].axes[3].lines[0].get_ydata(), result.indicators["ac1"])
    assert figures[1].axes[0].lines[0].get_xdata()[0] == result.tau["variance"]
    np.testing.assert_array_equal(figures[2].axes[1].lines[0].get_ydata(), watch.score)
    assert figures[3].axes[1].images[0].get_array()[0, -1] == grid.query("indicator == 'ac1'")["tau"].iloc[-5]
    assert figures[4].axes[0].collections[0].get_offsets()[:, 1].tolist() == many.tau["variance"].tolist()


def test_a_broken_link_as_the_folder_is_refused_before_any_work(tipwatch):
    Path("results").symlink_to("gone")
    assert "Cannot write in results" in tipwatch("warn", "absent.csv", "--out", "results").err
