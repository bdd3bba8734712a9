import contextlib
import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import expect

from tipwatch import ews
from tipwatch.visualization.app.data import reading


@pytest.fixture
def lakes(tmp_path):
    """A long table with dates, gaps and markup in a name. In the lake North the noise grows ever more persistent."""
    noise, level = np.random.default_rng(1).normal(size=(2, 400)), np.zeros(400)
    for day in range(1, 400):
        level[day] = day / 420 * level[day - 1] + noise[0, day]
    level[[50, 51, 200]] = np.nan
    days = pd.date_range("2020-01-01", periods=400)
    parts = [
        pd.DataFrame({"lake": lake, "day": days, "<b>algae</b>": values, "depth": noise[1] ** 2})
        for lake, values in {"North": level, "South": noise[1]}.items()
    ]
    pd.concat(parts).to_csv(tmp_path / "my lakes.csv", index=False)
    return tmp_path / "my lakes.csv"


def test_the_example_series_replays(server, visit):
    tab = visit(server, "your-data")
    tab.shows("Warning: ")
    tipping = tab.shows("Tipping time.*: (.*)\\.")[1]
    rate = tab.page.locator("[data-title='Recovery rate']").evaluate("chart => chart.__vue__.chart.lines[1].y")
    tab.check_playback("[\\d,]+ points")
    repeated = tab.check_export()
    assert tipping == str(ews.tipping_time(repeated.result))
    assert [rate[0], rate[-1]] == repeated.table["recovery_rate"].dropna().iloc[[0, -1]].tolist()


def test_an_upload_gets_the_answers_of_tipwatch_warn(server, visit, lakes, tipwatch):
    tab = visit(server, "your-data")
    upload = tab.page.get_by_label("Series file")
    for name, content in {"empty.csv": b"", "photo.xlsx": np.random.default_rng(0).bytes(5_000_000)}.items():
        upload.set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
        assert "tipwatch-" not in tab.shows(f".*{name}.*", part=".tw-problem")[0]
        expect(tab.page.locator(".tw-verdict:visible")).to_have_count(0)
    upload.set_input_files(lakes)
    tab.refuses("a series for each lake.*“Rows by lake”")
    tab.choose("Rows by lake", "North")
    tab.choose("Values", "<b>algae</b>")
    tab.control("Window (share of the series)").fill("0.4")
    tab.control("Bandwidth (share of the series)").fill("0.3")
    tab.control("Add the neural network's risk").check()

    options = ["--column", "<b>algae</b>", "--where", "lake=North", "--window", 0.4, "--bandwidth", 0.3]
    expected = json.loads(tipwatch("warn", lakes, *options, "--risk", "--json").out)
    for name, title in {"variance": "Variance", "ac1": "autocorrelation", "skew": "Skew"}.items():
        tab.shows(f"{title}: τ = {expected['tau'][name]:.2f}, p = {expected['p_value'][name]:.3f}")
    kind = max(expected["kind"], key=expected["kind"].get).replace("_", " ")
    tab.shows(f"risk of a transition at {expected['risk']:.2f} .* kind: {kind}")
    for words in (expected["verdict"], *expected["notes"], "<b>algae</b>"):
        expect(tab.page.locator(".tw-body:visible")).to_contain_text(words)
    tab.has_no_problem()
    assert tab.check_export().result.verdict == expected["verdict"]

    tab.enter("Transition", "2020-02-10")
    tab.shows("No risk from the network: .*60")


def test_each_reading_option_keeps_the_picks(server, visit, tmp_path):
    noise = np.random.default_rng(2).normal(size=(2, 300)).round(3)
    table = pd.DataFrame({"day": range(300), "phase": ["control", "heated"] * 150, "x": noise[0], "y": noise[1]})
    table.to_csv(tmp_path / "phase.csv", index=False)
    tab = visit(server, "your-data")
    tab.upload(tmp_path / "phase.csv")
    tab.refuses("Several columns.*“Values”")
    tab.choose("Values", "x")
    tab.choose("Time", "day")
    tab.choose("Rows by", "phase")
    tab.choose("Rows by phase", "control")
    tab.shows("150 points")
    tab.control("More on reading the file").check()
    answers = {
        "direction": ("Later", "forward"),
        "serial_dates": ("No", False),
        "layout": ("plain", "plain"),
        "header": (1, 1),
        "names": ("day,phase,x,y", "day,phase,x,y"),
        "skip": (0, 0),
        "skip_lines": (301, "301"),
        "comment": ("!", "!"),
        "delimiter": (",", ","),
        "missing": ("-99", ["-99"]),
        "decimal": ("Point", "."),
        "encoding": ("cp1252", "cp1252"),
        "pad": ("Yes", True),
        "dayfirst": ("Day first", True),
    }
    for field in reading.RARE:
        entry, value = answers[field.name]
        (tab.choose if field.options else tab.enter)(field.label, entry)
        tab.press("Data and code")
        code = tab.shows(rf"[\s\S]*{re.escape(f'{field.name}={value!r}')}[\s\S]*", part="dialog")[0]
        assert all(pick in code for pick in ("column='x'", "time='day'", "where={'phase': 'control'}"))
        tab.press("Close")
        tab.shows("150 points")
    with contextlib.chdir(tmp_path):
        assert tab.check_export().series.tolist() == noise[0, ::2].tolist()


def test_every_question_about_a_file_has_its_control(server, visit, tmp_path):
    values = np.random.default_rng(3).normal(size=(2, 120)).round(3)
    dates = pd.date_range("2000-01-01", periods=120, freq="MS").strftime("%d/%m/%Y")
    pd.DataFrame({"date": dates, "chl": values[0], "temp": values[1]}).to_csv(tmp_path / "monthly.csv", index=False)
    with pd.ExcelWriter(tmp_path / "cores.xlsx") as book:
        for sheet, rows, name in [("Short", 4, "d18O"), ("North", 120, "d18O"), ("South", 100, "Ca")]:
            core = pd.DataFrame({"year": range(120), name: values[0], "Ti": values[1]})
            core[:rows].to_excel(book, sheet_name=sheet, index=False)
    doses = pd.DataFrame({"dose": np.repeat([0.1, 0.25], 60), "t": [*range(60)] * 2, "y": values[0]})
    doses.to_csv(tmp_path / "dose.csv", index=False)

    tab = visit(server, "your-data")
    tab.upload(tmp_path / "monthly.csv")
    tab.refuses("“Dates”")
    tab.choose("Values", "chl")
    tab.choose("Time", "date")
    tab.choose("Dates", "Day first")
    tab.shows("120 points, up to 2009-12-01[\\s\\S]*How the file was read.*120 values of 'chl'")
    tab.enter("Transition", "2008-01-01")
    tab.shows("97 points")
    tab.control("Window (share of the series)").fill("0.05")
    tab.refuses(r"Change “Window \(share of the series\)”; here 10 points are a share of 0.1\.")
    tab.control("Window (share of the series)").fill("0.25")

    tab.upload(tmp_path / "cores.xlsx")
    tab.refuses("'Short', 'North', 'South'.*“Sheet”")
    expect(tab.control("Transition")).to_have_value("auto")
    tab.choose("Sheet", "North")
    tab.choose("Values", "d18O")
    tab.shows("120 points")
    tab.choose("Sheet", "South")
    tab.refuses("no column 'd18O'.*“Values”")
    tab.choose("Values", "Ca")
    tab.shows("100 points")

    tab.upload(tmp_path / "dose.csv")
    tab.refuses("“Rows by dose”")
    tab.choose("Time", "Row number")
    tab.choose("Values", "y")
    tab.refuses("a series for each dose")
    tab.choose("Rows by dose", "0.25")
    tab.shows("60 points")


def test_the_last_upload_gives_the_cause(server, visit, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(100_000_001)
    Figure().savefig(tmp_path / "plot.png")
    tab = visit(server, "your-data")
    tab.upload(tmp_path / "huge.csv")
    tab.refuses("huge.csv is over 100 MB")
    tab.upload(tmp_path / "plot.png")
    tab.refuses("^plot.png is an image")


def test_the_export_is_the_screen_while_analysing_and_replaying(server, visit, tmp_path):
    pd.DataFrame({"t": range(3000), "x": np.random.default_rng(4).normal(size=3000)}).to_csv(
        tmp_path / "long.csv", index=False
    )
    tab = visit(server, "your-data")
    tab.shows("points, up to")
    tab.upload(tmp_path / "long.csv")
    tab.shows("long.csv", part=".tw-upload")
    with contextlib.chdir(tmp_path):
        assert len(tab.check_export().table) == 3000
        tab.press("Play")
        tab.shows("[12],\\d+ points")
        result = tab.check_export().result
    assert len(result.series) < 3000
    tab.shows(f"{len(result.series):,} points[\\s\\S]*{re.escape(result.verdict)}")


@pytest.mark.parametrize(("groups", "kind"), [(250, "choice"), (400, "choice"), (2500, "text")])
def test_any_column_can_choose_the_rows(tmp_path, groups, kind):
    rows = np.arange(4 * groups)
    labels = {name: np.array(["p", "q"])[rows % 2] for name in "abcd"}
    pd.DataFrame({**labels, "plot": rows // 4, "t": rows % 4, "y": np.sin(rows)}).to_csv(
        tmp_path / "f.csv", index=False
    )
    picks = reading.picked({"column": "y"}, "by", "plot")
    assert reading.read(tmp_path / "f.csv", picks).form(picks).field("where plot").kind == kind
    found = reading.read(tmp_path / "f.csv", reading.picked(picks, "where plot", "7"))
    np.testing.assert_allclose(found.series.value, np.sin([28, 29, 30, 31]))
