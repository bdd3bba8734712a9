"""A file as people save or type it gives the clean file's series, or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from tipwatch import files
from tipwatch.cli.counts import read_runs
from tipwatch.core.errors import InputError

TIMES, VALUES = [1, 2, 3, 4, 5, 6], [0.5, -1.25, 1234.5, 4.0, 0.07, 6.5]
ROWS = "".join(f"{time},{value}\n" for time, value in zip(TIMES, VALUES, strict=True))
CLEAN = "day,x\n" + ROWS
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


FORMS = {
    "clean": CLEAN,
    "no header": ROWS,
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", "    "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": EUROPEAN,
    "decimal commas between spaces": EUROPEAN.replace(";", " "),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "European thousands": EUROPEAN.replace("1234,5", "1.234,5"),
    "full-width digits": CLEAN.replace("4.0", "４"),
    "typographic minus": CLEAN.replace("-", "−"),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "comments": "# made today\n" + CLEAN.replace("3,", "# a pause, then\n3,", 1),
    "commented header": "# day x\n" + ROWS.replace(",", " "),
    "title": "Lake survey, spring\n\n" + CLEAN,
    "padded title": "Lake survey,\n,\n" + CLEAN,
    "title block": "Station,North\nExported,2024-01-05\n2020,17\n\n" + CLEAN,
    "units": "day,x\n(d),(mg/L)\n" + ROWS,
    "no units": "day,x\n,-\n" + ROWS,
    "footer": CLEAN + "Total,1244.32\n\nSource: ourselves\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "header twice": CLEAN.replace("4,4.0", "day,x\n4,4.0"),
    "pandas index": pd.DataFrame({"day": TIMES, "x": VALUES}).to_csv(),
    "pandas series": pd.Series(VALUES, TIMES).to_csv(),
    "R row names": '"day" "x"\n' + "".join(f'"{t}" {t} {x}\n' for t, x in zip(TIMES, VALUES, strict=True)),
    "time last": pd.DataFrame({"x": VALUES, "elapsed": TIMES}).to_csv(index=False),
    "other columns": pd.DataFrame({"Year": 2020, "DOY": TIMES, "x": VALUES, "who": "a, b"}).to_csv(index=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_series(write, form):
    series = files.read_series(write(FORMS[form]))
    assert (series.index.tolist(), series.tolist()) == (TIMES, VALUES)


def test_binary_forms(write, tmp_path):
    table = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=6), "x": VALUES})
    table.set_index("date").to_parquet(tmp_path / "a.parquet")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="Cover")
        table.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Survey"
    zipped = write(gzip.compress(table.to_csv(index=False).encode()), "a.csv.gz")
    for path in (tmp_path / "a.parquet", tmp_path / "a.xlsx", zipped):
        series = files.read_series(path)
        assert (series.index.tolist(), series.tolist()) == (table["date"].tolist(), VALUES)
    with pd.ExcelWriter(tmp_path / "b.xlsx") as book:
        for name in ("North", "South"):
            table.assign(x=len(name) * (name == "South")).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(InputError, match="'North', 'South'"):
        files.read_series(tmp_path / "b.xlsx")
    assert files.read_series(tmp_path / "b.xlsx", sheet="South").tolist() == [5] * 6


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "#N/A", "NaN", "null", "-", ".", "?", "-9999"])
def test_spellings_of_a_gap_keep_their_place(write, gap):
    for text in (f"t,x\n0,1.5\n1,{gap}\n2,3\n3,2\n", f"x\n1.5\n{gap}\n3\n2\n"):
        assert_array_equal(files.read_series(write(text)), [1.5, np.nan, 3, 2])


def test_a_plausible_999_is_a_value(write):
    assert files.read_series(write("x\n990\n999\n1003\n")).tolist() == [990, 999, 1003]


@pytest.mark.parametrize(
    "text", ["x\n1,5\n0,25\n1\n1,75\n", "Chlorophyll a\n1.5\n0.25\n1\n1.75\n", "1.5\n.25\n1\n175e-2"]
)
def test_a_single_column(write, text):
    assert files.read_series(write(text)).tolist() == [1.5, 0.25, 1, 1.75]


def test_a_single_row(write):
    assert files.read_series(write(",".join(map(str, VALUES * 5)))).tolist() == VALUES * 5


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", '"%B %d, %Y"', "%Y%m%d", "%Y/%m/%d 00:00"]
)
def test_dates_in_any_unambiguous_form(write, form):
    dates = pd.date_range("2020-01-05", periods=40)
    text = "when,x\n" + "".join(f"{date:{form}},{date.day**2 % 7}\n" for date in dates)
    assert files.read_series(write(text)).index.tolist() == dates.tolist()


def test_a_time_spread_over_columns(write):
    monthly = files.read_series(write("Year,Month,x\n2019,11,5\n2019,12,3\n2020,1,4\n"))
    assert monthly.index.tolist() == pd.date_range("2019-11", periods=3, freq="MS").tolist()
    named = files.read_series(write("Year,Month,x\n2019,November,5\n2019,DEC,3\n2020,Jan,4\n"))
    assert named.index.equals(monthly.index)
    hourly = files.read_series(write("date,time,x\n2020-01-01,23:00,5\n2020-01-02,0:00,3\n2020-01-02,1:00,4\n"))
    assert hourly.index.tolist() == pd.date_range("2020-01-01 23:00", periods=3, freq="h").tolist()


@pytest.mark.parametrize(
    ("header", "step", "spell"),
    [
        ("year,doy", "D", "{:%Y,%j}".format),
        ("Year,Week", "W-MON", "{:%G,%V}".format),
        ("week", "W-MON", "{:%G%V}".format),
        ("year,quarter", "QS", lambda date: f"{date.year},{date.quarter}"),
    ],
)
def test_parts_of_a_year_run_on_into_the_next(write, header, step, spell):
    dates = pd.date_range("2020-11-01", periods=90, freq=step)
    text = f"{header},x\n" + "".join(f"{spell(date)},{date.day**2 % 7}\n" for date in dates)
    assert files.read_series(write(text)).index.tolist() == dates.tolist()


def test_offsets_that_change_in_spring_keep_the_steps_even(write):
    for step in ("h", "D"):
        times = pd.date_range("2021-03-27", periods=40, freq=step, tz="Europe/Berlin")
        series = files.read_series(write(pd.Series(VALUES[0], times, name="x").to_csv()))
        assert series.index.diff().nunique() == 1


def test_options_settle_what_is_ambiguous(write):
    dated, counted = "date,x\n01/02/2020,5\n01/03/2020,3\n", 't,x\n0,"1,234"\n1,987\n'
    assert files.read_series(write(dated), dayfirst=True).index[1] == pd.Timestamp("2020-03-01")
    assert files.read_series(write(dated), dayfirst=False).index[1] == pd.Timestamp("2020-01-03")
    assert files.read_series(write(counted), decimal=".").tolist() == [1234, 987]
    assert files.read_series(write("t,°C\n0,1\n1,5\n".encode("cp1252")), encoding="cp1252").name == "°C"
    assert list(files.read_table(write("\ufeff" + CLEAN), encoding="utf-8")) == ["day", "x"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("t,x\n", "no data"),
        ("date,x\n01/02/2020,5\n01/03/2020,3\n", "Line 2.*day or the month"),
        ("date,x\n13/02/2020,5\n02/14/2020,3\n", "not a date like"),
        ("date,x\n13/02/68,5\n13/02/69,3\n", "two-digit year"),
        ('t,x\n0,"1,234"\n1,987\n', "thousands separator"),
        ("t;x\n0;1.234\n1;987\n", "thousands separator"),
        ("t;x\n0;1.234\n1;2.000\n", "thousands separator"),
        ("t\tx\n0\t1.234\n1\t987\n", "thousands separator"),
        ("t,x\n0,50%\n1,51\n2,49%\n", "Line 3.*no % sign"),
        ("t;x\n0;1.5\n1;2,5\n", "decimal marks differ"),
        ("1,5\n0,25\n1,75\n", "decimal comma"),
        (CLEAN.replace("4.0", "4.O"), "Line 5, column 'x': '4.O' is not a number"),
        (CLEAN.replace("0.5", "<0.1"), "Line 2.*not a number"),
        (CLEAN.replace("4.0", "inf"), "infinite"),
        (CLEAN.replace("4.0", "4,0"), "Line 5 has 3 fields"),
        (CLEAN.replace(".", ","), "Line 2 has 3 fields"),
        (CLEAN.replace("4,4.0", ",4.0"), "Line 5 has a value but no time"),
        (CLEAN.replace("4.0", '"4.0'), "Line 5 opens a quotation"),
        ("t a b\n0 1 2\n1 3\n2 5 6\n", "Line 3 has 2 fields"),
        ("t,a,b\n0,1,5\n1,7,2\n2,3,3\n", "Several columns.*'a', 'b'"),
        ("year\n2001\n2002\n2003\n", "No column holds values"),
        ("n,x\n1,3 kg\n2,5 kg\n3,4 kg\n", "'x' has text"),
        ("t,°C\n0,1\n".encode("cp1252"), "UTF-8"),
        ("id,t,x\n" + "".join(f"{who},{t},{t * who % 7}\n" for t in range(20) for who in (1, 2)), "group='id'"),
        ("run,x\n" + "".join(f"{who},{t * t % 7}\n" for who in (1, 2) for t in range(20)), "group='run'"),
    ],
)
def test_what_cannot_be_read_safely_names_its_cause(write, text, cause):
    with pytest.raises(InputError, match=cause):
        files.read_series(write(text))


def test_columns_groups_and_filters(write):
    path = write("site,t,Prey,hunters\n007,0,1,5\n7,0,2,6\n007,1,3,4\n7,1,9,1\n")
    grouped = files.read_series(path, column="prey", group="site")
    assert grouped.to_dict() == {("007", 0): 1, ("7", 0): 2, ("007", 1): 3, ("7", 1): 9}
    both = files.read_series(path, several=True, where={"site": "7"})
    assert both.to_dict("list") == {"Prey": [2, 9], "hunters": [6, 1]}
    for options, cause in (({"column": "huntrs"}, "Did you mean"), ({"where": {"site": "9"}}, "No row")):
        with pytest.raises(InputError, match=cause):
            files.read_series(path, **options)
    twice = write("t,x,x\n0,1,2\n1,5,3\n")
    assert "Several columns are called" in files.read_series(twice, column="x").attrs["notes"][0]
    assert [files.read_series(twice, column=name).tolist() for name in ("x", "x [2]")] == [[1, 5], [2, 3]]


def test_the_advice_on_a_long_table_can_be_followed(write):
    rows = (f"{lake},{year},{t},{t * t % 7}\n" for lake in ("Big Lake", "b") for year in (1, 2) for t in range(20))
    path = write("lake,plot,t,x\n" + "".join(rows))
    with pytest.raises(files.ReadingError, match="each lake and plot; keep one series") as refusal:
        files.read_series(path, group=False)
    assert len(files.read_series(path, where=refusal.value.cures[0].value)) == 20


def test_labels_that_look_alike_are_pointed_out(write):
    path = write("site,t,x\nNorth,0,1\nNorth,1,5\nnorth,2,3\nSouth,0,2\n")
    for options in ({"group": "site"}, {"where": {"site": "North"}}):
        assert "'north'" in files.read_series(path, **options).attrs["notes"][0]


def test_a_bad_first_cell_does_not_make_its_row_the_header(write):
    table = files.read_table(write("run,step,C\none,0,5\n" + "".join(f"1,{t},{t % 3}\n" for t in range(1, 9))))
    assert (list(table), len(table)) == (["run", "step", "C"], 9)


def test_a_measurement_named_like_a_time_is_not_the_time(write):
    series = files.read_series(write("trial,reaction time\n1,0.5\n2,0.3\n3,0.4\n4,0.2\n"))
    assert (series.index.name, series.name) == ("trial", "reaction time")


def test_a_name_in_joined_words_is_understood(write):
    series = files.read_series(write("d18O,YearsBP\n1.5,100\n0.5,130\n2.5,200\n"), column="D 18 o")
    assert series.to_dict() == {100: 1.5, 130: 0.5, 200: 2.5}


def test_a_table_says_why_a_column_stays_text(write):
    table = files.read_table(write("t,x\n0,1.5\n1,<0.1\n2,3\n"))
    assert table["x"].tolist() == ["1.5", "<0.1", "3"]
    assert "Line 3, column 'x'" in table.attrs["notes"][0]


@pytest.mark.parametrize("text", ['run,C\n007,"1,898"\n008,102\n', "run;C\n007;1.898\n008;102\n"])
def test_counts_are_whole_so_a_separator_marks_thousands(write, text):
    mark = text[3]
    others = [mark.join(["", "D", "CC", "CD", "DD"]), f"{mark}1" * 4, f"{mark}2" * 4]
    table = read_runs(write("\n".join(map(str.__add__, text.splitlines(), others, strict=True))), {})
    assert (table["run"].tolist(), table["C"].astype(int).tolist()) == (["007", "008"], [1898, 102])


def test_a_table_keeps_codes_and_labels(write):
    table = files.read_table(write("code,country,n,share\n007,NA,1,50%\n010,DE,2,NA\n011,FR,3,1%\n"))
    assert table.iloc[0].tolist() == ["007", "NA", 1, 0.5]
    assert np.isnan(table["share"][1])


@given(
    st.lists(st.floats(-1e12, 1e12).filter(lambda x: abs(x) < 90 or abs(x) > 1e6), min_size=3), st.sampled_from(",;\t ")
)
def test_floats_come_back_exactly(tmp_path_factory, values, delimiter):
    path = tmp_path_factory.mktemp("floats") / "data.txt"
    pd.Series(values, name="x").rename_axis("step").to_csv(path, sep=delimiter)
    assert files.read_series(path).tolist() == values


def test_missing_damaged_and_foreign_files(write, tmp_path):
    cases = {tmp_path / "no.csv": "does not exist", tmp_path: "folder", write("x", "a.png"): "is an image"}
    cases |= {write("x", name): "Cannot read" for name in ("a.xlsx", "a.parquet", "a.csv.gz")}
    for path, cause in cases.items():
        with pytest.raises(InputError, match=cause):
            files.read_table(path)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("step", ["MS", "QS"])
def test_a_spreadsheets_short_months_are_read_if_they_pass_a_new_year(tmp_path, step, order):
    months = pd.date_range("1998-10-01", periods=20, freq=step)[::order]
    pd.DataFrame({"month": months.strftime("%b-%y"), "algae": 1.5}).to_csv(tmp_path / "a.csv", index=False)
    assert files.read_series(tmp_path / "a.csv").index.tolist() == months.tolist()


@pytest.mark.parametrize(
    "dates",
    ["Jan-20 Jan-21 Jan-22", "Jan-15 Feb-15 Mar-15", "Jan-30 Jan-31 Feb-01", "Jan-15 Feb-15 Mar-16", "Dec-68 Jan-69"],
)
def test_short_months_that_may_be_days_are_refused(tmp_path, dates):
    pd.DataFrame({"date": dates.split(), "algae": 1.5}).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=r"Line 2.*a day or a year"):
        files.read_series(tmp_path / "a.csv")


@pytest.mark.parametrize("kind", ["date32[pyarrow]", "timestamp[us][pyarrow]"])
def test_parquet_with_arrow_dates_and_padded_text(tmp_path, kind):
    days = pd.date_range("2020-01-05", periods=3)
    pd.DataFrame({"date": days, "algae": [" 1.5", "2 ", None]}).astype({"date": kind}).to_parquet(
        tmp_path / "a.parquet"
    )
    series = files.read_series(tmp_path / "a.parquet")
    assert isinstance(series.index, pd.DatetimeIndex)
    assert series.dropna().to_dict() == {days[0]: 1.5, days[1]: 2}


@pytest.mark.parametrize(("algae", "cause"), [([], "is empty"), ([1, float("inf"), 3], "Line 2.*infinite")])
def test_parquet_is_held_to_the_same_rules_as_text(tmp_path, algae, cause):
    pd.DataFrame({"step": range(len(algae)), "algae": algae}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match=cause):
        files.read_series(tmp_path / "a.parquet")
