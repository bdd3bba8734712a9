"""What is in doubt is refused with the option that settles it, in Python and on the command line."""

import gzip
import inspect
import json
import shlex
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tipwatch import files
from tipwatch.cli.main import main
from tipwatch.core.errors import InputError
from tipwatch.files.source import limits, opening

SAMPLES = Path(__file__).parent / "samples"
X = np.random.default_rng(0).normal(5, 1, 40).round(2).tolist()


def rows(spell, count=40):
    return "".join(spell(step, x) + "\n" for step, x in enumerate(X[:count]))


YEARS = rows(lambda t, x: f"{1990 + t},{x}")


@pytest.fixture
def write(tmp_path):
    def write(text, name="data.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("text", "cause", "option"),
    [
        ("A BP,B BP,x\n" + rows(lambda t, x: f"{10 * t},{31 * t + 5},{x}"), "'A BP', 'B BP'", "time"),
        ("year,x,,year\n" + rows(lambda t, x: f"{1990 + t},{x},,{1950 + 2 * t}"), "'year [2]'", "time"),
        ("year,x,,step,y\n" + rows(lambda t, x: f"{1990 + t},{x},,{2 * t},1"), "2 tables side by side", "table"),
        ("Date,x\n" + rows(lambda t, x: f"{43831 + t},{x}"), "serial date", "serial_dates"),
        ("age,x\n" + rows(lambda t, x: f"{t},{x}"), "toward the past", "direction"),
        ("date,x\n" + rows(lambda t, x: f"01/{t % 12 + 1}/{2000 + t // 12},{x}"), "day or the month", "dayfirst"),
        (YEARS + "\n" + YEARS, "start again on line 42", "skip_lines"),
        (f"year,x\n{YEARS}\nyear,y\n{YEARS}", "2 tables", "table"),
        ("site,year,x\n" + "".join(rows(lambda t, x, s=s: f"{s} Pond,{t},{x}") for s in "AB"), "each site", "group"),
    ],
)
def test_the_flag_that_a_refusal_names_reads_the_series(write, capsys, text, cause, option):
    error = files.inspect(path := write(text)).refusal
    assert (cause in error.cause, error.option) == (True, option)
    assert main(["inspect", str(path)]) == 2
    flags = capsys.readouterr().err.partition(error.cause)[2].partition("(")[2].partition(")")[0]
    assert main(["inspect", str(path), "--json", *shlex.split(flags)]) == 0
    settled = files.read_series(path, **{option: error.cures[0].value})
    assert json.loads(capsys.readouterr().out)["summary"] == settled.attrs["reading"]
    assert settled.iloc[:40].tolist() == X


@pytest.mark.parametrize("code", [-1, -2, -9, -9.9, -0.99, 99, 99.99, -8888, -32768, 1e20, 9.97e36])
def test_a_suspected_code_is_never_analysed_unasked(write, code):
    path = write("t,x\n" + rows(lambda t, x: f"{t},{code if t in (3, 9, 20) else x}"))
    error = files.inspect(path).refusal
    assert (error.cause[:6], error.option) == ("Line 5", "missing")
    assert np.flatnonzero(files.read_series(path, missing=error.cures[0].value).isna()).tolist() == [3, 9, 20]


def test_counting_rows_does_not_join_two_tables(write):
    assert "start again on line 43" in files.inspect(write(f"year,x\n{YEARS}\n{YEARS}"), time="none").refusal.cause


def test_cures_add_to_what_was_given(write):
    path = write("year,x\n" + YEARS.replace("1995,", "Hiatus\n1995,").replace("2005,", "Flood\n2005,"))
    assert files.inspect(path, skip_lines=7).refusal.cures[0].value == [7, 18]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,b\n1,2\n3,4\nyear,x\n" + YEARS, {"skip": 3}),
        ("year,x\nwhen,what\n" + YEARS, {"header": 1}),
        (YEARS, {"names": "year,x"}),
        ("!a, b\nyear,x\n!5,1\n" + YEARS, {"comment": "!"}),
        ("year,x\n5,1\n6,2\n" + YEARS, {"skip_lines": "2-3"}),
        ("year:x\n" + YEARS.replace(",", ":"), {"delimiter": ":"}),
        ("year,x\n" + YEARS + "Mean,5.1\nSD,1.0\n", {}),
        ("#year x\n#yr m/s\n" + YEARS.replace(",", " "), {}),
        ("year,x,0.5\n" + YEARS.replace("\n", ",1\n"), {"column": "x"}),
    ],
)
def test_each_guess_can_be_overridden(write, text, options):
    found = files.read_series(write(text), **options)
    assert (found.name, found.index.name, found.index[0], found.tolist()) == ("x", "year", 1990, X)


def test_a_first_row_of_0_1_2_is_data(write):
    assert files.read_table(write("t,a,b\n0,1,2\n1,5,3\n")).shape == (2, 3)
    assert files.read_table(write("0,1,2\n1,5,3\n")).shape == (2, 3)


def test_a_grids_last_year_may_be_short_and_its_codes_may_touch(write):
    header = "Year Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec\n"
    for last in ("2001   1.5   2.5", "2001   1.5   2.5" + "-999.9" * 10):
        found = files.read_series(write(f"{header}2000{'   3.5' * 12}\n{last}\n"))
        assert found.dropna().tolist() == [3.5] * 12 + [1.5, 2.5]


def test_parquet_with_weekly_periods(tmp_path):
    weeks = pd.period_range("2020-01-06", periods=40, freq="W")
    pd.DataFrame({"x": X}, weeks.rename("week")).to_parquet(tmp_path / "a.parquet")
    assert files.read_series(tmp_path / "a.parquet").to_dict() == dict(zip(weeks.start_time, X, strict=True))


def arcs(graph):
    return sorted(graph.to_directed().edges(data="weight", default=1))


@pytest.mark.parametrize(
    ("text", "option", "expected"),
    [
        ("from,to,weight\n1,2,1\n2,1,3\n", "directed", [(1, 2, 1), (2, 1, 3)]),
        ("from,to,weight\n1,2,1\n1,2,3\n", "repeats", [(1, 2, 4), (2, 1, 4)]),
        ("from,to,weight\n1,2,4\n2,3,\n", "fill_weight", [(1, 2, 4), (2, 1, 4), (2, 3, 1), (3, 2, 1)]),
        ("1 2 1100000000\n2 3 1100000001\n", "weight", [(1, 2, 1), (2, 1, 1), (2, 3, 1), (3, 2, 1)]),
        (",1,2,3\n1,0,2,0\n2,2,0,NA\n3,0,NA,0\n", "fill_weight", [(1, 2, 2), (2, 1, 2)]),
        ('*Vertices 3\n*Arcs :1 "likes"\n1 2\n*Arcs :2 "hates"\n2 3\n', "table", [(1, 2, 1)]),
        ("DL N=2 NM=2\nDATA:\n0 5\n0 0\n0 1\n1 0\n", "table", [(1, 2, 5)]),
    ],
)
def test_the_first_cure_reads_the_network(write, text, option, expected):
    error = files.inspect(path := write(text), network=True).refusal
    assert error.option == option
    assert arcs(files.read_network(path, **{option: error.cures[0].value})) == expected


def test_opposite_arcs_add_up_unless_all_are_equal(write):
    assert arcs(files.read_network(write("from,to,w\n1,2,1\n2,1,3\n"), undirected=True)) == [(1, 2, 4), (2, 1, 4)]
    assert arcs(files.read_network(write("from,to,w\n1,2,3\n2,1,3\n"), undirected=True)) == [(1, 2, 3), (2, 1, 3)]


@pytest.mark.parametrize(
    "text",
    [
        "Ties\n\n,a,b,c\n,(n),(n),(n)\na,0,2,0\nb,2,0,3\nc,0,3,0\nSource: us\n",
        ",a,b,c,Total\na,0,2,0,2\nb,2,0,3,5\nc,0,3,0,3\nTotal,2,5,3,10\n",
        "id,C,A,B,sex\na,0,0,2,f\nb,3,2,0,m\nc,0,0,3,f\n",
        ",a,b,c\na,,,\nb,2,,\nc,0,3,\n",
        ",a,b,c\na,x,2,0\nb,,x,3\nc,,,x\n",
        "a,b,c\n0,2,0\n2,0,3\n0,3,0\n",
        "a,0,2,0\nb,2,0,3\nc,0,3,0\n",
        '"","a","b","c"\n"1",0,2,0\n"2",2,0,3\n"3",0,3,0\n',
        "Friends of ours, 2020\n\na b 2,0\nb c 3\n",
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><key id="w" for="all" attr.name="Weight" '
        'attr.type="int"><default>3</default></key><graph edgedefault="undirected"><edge source="a" target="b">'
        '<data key="w">2</data></edge><edge source="b" target="c"/></graph></graphml>',
    ],
)
def test_one_weighted_path_as_people_write_it(write, text):
    assert arcs(files.read_network(write(text))) == [("a", "b", 2), ("b", "a", 2), ("b", "c", 3), ("c", "b", 3)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",e1,e2,e3\na,0,1,1\nb,1,0,0\nc,1,1,0\n", "neither a square matrix"),
        ("year,x\n" + YEARS, "neither a square matrix"),
        (",a,b,c\na,0,2,0\nb,2,0,3\nd,0,3,0\n", "only a row or only a column"),
        ("#x y\ny z\nz w\n", "comment or a row"),
        ("DL N=3\nDATA:\n0 1\n1 0\n", "4 numbers where 9"),
    ],
)
def test_what_is_no_network_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        files.read_network(write(text))


def test_archives(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("one.txt", "1 2\n2 3\n")
        archive.writestr("two.txt", "1 2\n" * 1000)
    assert files.inspect(tmp_path / "a.zip", network=True).refusal.choices == ["one.txt", "two.txt"]
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"1 2\n" * 1000))
    for module in (limits, opening):
        monkeypatch.setattr(module, "LARGEST_BYTES", 1000)
    assert len(files.read_network(tmp_path / "a.zip", member="one.txt")) == 3
    for name, options in (("a.zip", {"member": "two.txt"}), ("a.gz", {})):
        with pytest.raises(InputError, match="holds over"):
            files.read_network(tmp_path / name, **options)


def test_inspect_says_how_a_file_was_read(capsys):
    assert main(["inspect", str(SAMPLES / "missing-code-minus-9.99.txt")]) == 0
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("header on line 2", "'year', forward", "45 values", "4 gaps", "0.46"))
    assert main(["inspect", str(SAMPLES / "labelled-matrix.csv")]) == 0
    assert "4 nodes and 3 links, weighted" in capsys.readouterr().out
    seen = files.inspect(SAMPLES / "merged-site-label.xlsx")
    assert (seen.result, seen.refusal.option, seen.levels["site"]) == (None, "group", ["A", "B"])


def test_the_table_of_options_is_the_readers_keywords():
    readers = {files.read_table: files.TABLE_OPTIONS, files.read_network: files.NETWORK_OPTIONS}
    for read, options in (readers | {files.read_series: files.SERIES_OPTIONS}).items():
        assert inspect.signature(read).parameters.keys() - {"path", "several"} == options.keys()
