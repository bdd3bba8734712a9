"""Small invented files in the layouts that people have, each with its right answer."""

from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from tipwatch import abm, files
from tipwatch.core.errors import InputError

SAMPLES = Path(__file__).parent / "samples"
Day = pd.Timestamp


def series(name, **options):
    return files.read_series(SAMPLES / name, **options)


def refusal(name, **options):
    with pytest.raises(files.ReadingError) as caught:
        series(name, **options)
    return caught.value


@pytest.mark.parametrize(
    ("name", "options", "called", "length", "first_time", "first_value"),
    [
        ("r-write-table-subset.tsv", {"column": "share"}, "share", 45, 51, 0.6),
        ("r-write-table-subset.tsv", {"column": "payoff"}, "payoff", 45, 51, 12.6),
        ("two-row-header-depth.txt", {}, "Isotope", 45, 10, -30.02),
        ("two-row-header-units.csv", {"column": "Cover"}, "Cover", 45, Day("2011-03-01"), 8.43),
        ("depth-beats-age.txt", {}, "isotope", 45, 0, -402.3),
        ("hash-inside-header.txt", {"column": "Volume"}, "Volume", 45, Day("2001-12-07"), 21.26),
        ("quoted-line-like-a-comment.csv", {}, "x", 20, 2000, 0.5),
        ("year-by-month-grid.txt", {}, "value", 72, Day("2001-01"), 24.79),
        ("stars-for-missing.csv", {}, "Anomaly", 45, 1980, 0.02),
        ("unnamed-year-month.txt", {"column": "4"}, "4", 45, Day("1990-01"), 349.79),
        ("repeated-column-names.txt", {"column": "Anomaly,"}, "Anomaly", 45, Day("1900-01"), -0.85),
        ("unit-after-space-header.txt", {}, "Temperature (C)", 45, 0, -31.05),
    ],
)
def test_a_series(name, options, called, length, first_time, first_value):
    found = series(name, **options)
    assert (found.name, len(found), found.index[0], found.iloc[0]) == (called, length, first_time, first_value)


def test_an_age_beats_a_depth():
    assert series("depth-beats-age.txt").index.name == "Ice age (model B)"
    assert "time 'Age (yrs BP)', backward" in series("two-row-header-depth.txt").attrs["reading"]


def test_codes_and_stars_are_gaps():
    def gaps(found):
        return found.index[found.isna()].tolist()

    assert gaps(series("missing-code-minus-9.99.txt")) == [2000, 2007, 2011, 2013]
    assert gaps(series("stars-for-missing.csv")) == [2024]
    as_gap, as_value = refusal("missing-code-minus-1.csv").cures
    assert as_gap[1:] == ("missing", [-1])
    assert len(gaps(series("missing-code-minus-1.csv", missing=as_gap.value))) == 6
    assert (series("missing-code-minus-1.csv", missing=as_value.value) == -1).sum() == 6


def test_experiments_give_a_series_for_each_player():
    long = series("otree-app-export.csv", group="participant.code", column="contribution").unstack()
    assert (long.shape, long.loc["aa11", 1], long.loc["bb22", 2]) == ((5, 3), 1, 3)
    wide = series("otree-wide.csv", group="participant.code").unstack()
    assert (wide.shape, wide.loc["p00x"].tolist()) == ((45, 4), [3, 3, 14, 1])
    subjects = series("ztree-session.xls", group="Subject", column="Contribution").unstack()
    assert subjects.to_numpy().tolist() == [[11, 9, 7], [12, 10, 8], [13, 11, 9]]
    netlogo = series("behaviorspace-spreadsheet.csv")
    assert (netlogo.name, netlogo.index.tolist()) == ("count helpers", list(range(42)))


def test_the_world_banks_table():
    table = files.read_table(SAMPLES / "world-bank-wide.csv")
    assert len(table) == 26
    assert "header on line 5" in table.attrs["reading"]
    found = series("world-bank-wide.csv", group="Country Name").unstack()
    assert (len(found), list(found), found.loc["Land B", 1991]) == (26, list(range(1990, 2002)), 4.95)
    assert found.isna().all().tolist() == [False] * 10 + [True] * 2


def test_workbooks():
    assert refusal("two-tables-one-sheet.xlsx", time="none").choices == [1, 2]
    assert [len(series("two-tables-one-sheet.xlsx", table=table, several=True)) for table in (1, 2)] == [10, 10]
    assert refusal("short-first-sheet.xlsx").choices == ["Annual means", "Logger calibration"]
    assert len(series("merged-site-label.xlsx", where={"site": "A"})) == 20
    assert len(series("long-sheet-of-text.xlsx")) == 80
    assert series("long-durations.xlsx").index.tolist() == [pd.Timedelta(hours=6 * step) for step in range(20)]
    with pytest.raises(InputError, match="open the workbook in a spreadsheet program and save it"):
        series("formulas-never-computed.xlsx")


@pytest.mark.parametrize(
    ("name", "column", "cause", "length", "first"),
    [
        ("hdr-prefixed-remarks.txt", "2", "start with 'HDR'", 45, 3.37),
        ("hiatus-remark-row.txt", None, "Line 22 ('Hiatus') is a remark", 44, 20.5),
        ("stars-run-together.txt", "Jan", "run together", 11, -3),
        ("latin1-title.txt", None, "not text in UTF-8", 45, 4.77),
    ],
)
def test_the_first_cure_of_a_refusal_reads_the_file(name, column, cause, length, first):
    error = refusal(name, column=column)
    assert cause in error.cause
    found = series(name, column=column, **{error.option: error.cures[0].value})
    assert (len(found), found.iloc[0]) == (length, first)


@pytest.mark.parametrize(
    ("name", "links"),
    [
        ("r-write-table-links.txt", "Ada Bo, Ada Cy, Bo Cy, Cy Di, Di Eve"),
        ("hash-node-names.txt", "cats #dogs, #dogs #birds, #birds cats, cats fish, fish newt"),
        ("weight-with-exponent.gml", "a b 1e-05, b c 1"),
        ("default-weight.graphml", "a b 2, b c 3"),
        ("labelled-matrix.csv", "Ada Bo 2, Ada Cy 1, Cy Di 4"),
        ("ucinet-matrix.dat", "ADA BO, ADA CY"),
        ("pajek-matrix.mat", "a b, a c"),
        ("pajek-project.paj", "a b, b c"),
        ("single-percent-banner.mtx", "1 2, 2 3, 3 4, 4 5, 5 1"),
        ("one-network.zip", "1 2, 2 3, 3 1"),
    ],
)
def test_a_network(name, links):
    expected = nx.parse_edgelist(links.split(", "), comments=None, data=[("weight", float)])
    assert nx.relabel_nodes(files.read_network(SAMPLES / name), str).adj == expected.adj


def test_a_files_weights_reach_the_theory():
    graph = files.read_network(SAMPLES / "weighted-links.csv")
    assert abm.critical_ratio(graph, payoff="averaged") == pytest.approx(2.113576615)
