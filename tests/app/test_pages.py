import json

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tipwatch import abm, ews
from tipwatch.visualization import COOPERATOR, DEFECTOR


def number(text):
    return int(text.replace(",", ""))


def check_playback(tab, status):
    """Step and Play change the picture, and Reset restores it. `status` tells how far the page has got."""
    start, first = tab.shows(status, part=".tw-status")[0], tab.picture()
    tab.press("Step")
    stepped = tab.picture(unlike=first)
    tab.press("Play")
    tab.picture(unlike=tab.picture(unlike=stepped))
    tab.press("Reset")
    tab.shows(start, part=".tw-status")
    tab.picture(like=first)
    expect(tab.page.get_by_role("button", name="Play")).to_be_enabled()
    return first


def test_invasion_plays_and_follows_its_controls(server, visit):
    tab = visit(server)
    tab.shows("Collapse risk: \\d")
    first = check_playback(tab, "Update 0\\. Cooperators: 90")
    tab.choose("Colour agents by", "Vulnerability")
    tab.shows("Vulnerability from [\\d,]+ invasions at each node")
    tab.picture(unlike=first)
    tab.choose("Colour agents by", "Strategy")

    tab.enter("Mean degree", 3)
    tab.shows("needs an even one", part=".tw-problem")
    tab.enter("Agents", "")
    tab.shows("Agents is empty", part=".tw-problem")
    tab.press("Step")
    tab.shows("Update 10\\.")
    tab.enter("Mean degree", 4)
    tab.enter("Agents", 400)
    tab.choose("Network", "Lattice")
    tab.enter("Defectors (%)", 25)
    tab.picture(showing="Update 0: 300 cooperators and 100 defectors", unlike=first)
    tab.has_no_problem()


def test_a_flip_moves_the_risk_to_its_exact_value(server, visit):
    tab = visit(server)
    tab.choose("Network", "Lattice")
    for label, value in {"Agents": 9, "Selection": 0, "Defectors (%)": 0}.items():
        tab.enter(label, value)
    tab.shows("Collapse risk: 0%")
    for defectors in range(3):
        tab.picture(showing=f"{9 - defectors} cooperators and {defectors} defectors")
        tab.flip_an_agent(COOPERATOR)
    tab.picture(showing="3 defectors")
    # Without selection, on a regular graph, defectors take over with the probability of their share.
    tab.shows("Collapse risk: 3[0-7]%\\s+At update 0, from 4,000 continuations")


def test_the_exported_code_repeats_an_invasion_with_its_flips(server, visit):
    tab = visit(server)
    tab.choose("Rule", "Fermi")
    tab.enter("Defectors (%)", 30)
    tab.picture(showing="30 defectors")
    tab.flip_an_agent(COOPERATOR)
    tab.picture(showing="31 defectors")
    tab.press("Play")
    tab.shows("Update [1-9]\\d\\d")
    tab.press("Pause")
    tab.flip_an_agent(DEFECTOR)
    tab.press("Step")
    tab.flip_an_agent(COOPERATOR)
    repeated = tab.check_export()
    assert [update > 0 for update, _ in repeated.flips] == [False, True, True]
    model = repeated.model
    tab.shows(f"Update {model.steps:,}\\. Cooperators: {model.C}\\. Defectors: {model.D}\\.")


def test_tabs_do_not_share_a_model_and_a_page_keeps_its_run(server, visit):
    one, other = visit(server), visit(server)
    untouched = other.picture()
    one.press("Step")
    one.press("Step")
    one.shows("Update 20\\.")
    other.picture(like=untouched)
    other.press("Step")
    other.shows("Update 10\\.")
    one.page.get_by_role("link", name="Public goods").click()
    one.shows("Round 0\\.")
    one.page.get_by_role("link", name="Invasion").click()
    one.shows("Update 20\\.")


def test_memory_stays_flat_over_200_resets(server, visit):
    tab = visit(server)
    tab.enter("Agents", 500)
    tab.picture(showing="450 cooperators")

    def memory_after(resets):
        tab.press("Reset")
        tab.shows("Update 0\\.")
        button = tab.page.get_by_role("button", name="Reset")
        button.evaluate("(button, times) => { while (times--) button.click(); }", resets)
        tab.press("Step")
        tab.shows("Update 10\\.")
        return server.process.memory_info().rss

    before = memory_after(40)
    # Each of these models takes over half a megabyte.
    assert memory_after(200) - before < 50e6


def test_public_goods_alarm_is_the_monitors(server, visit):
    tab = visit(server, "public-goods")
    first = check_playback(tab, "Round 0\\.")
    tab.enter("Deviation", 0.7)
    tab.shows("past the tipping point", part=".tw-problem")
    tab.enter("Deviation", 0.04)
    tab.choose("Network", "None: all play all")
    tab.enter("Agents", 250)
    tab.choose("Rounds per frame", "250")
    tab.picture(showing="of 250 agents", unlike=first)
    tab.press("Play")
    alarm, lead = map(number, tab.shows("Alarm in round ([\\d,]+), which was ([\\d,]+) rounds before").groups())
    tab.shows("Cooperation: 0%")
    assert tab.page.locator("[data-title=Cooperation] [data-label=tipping]").count() == 1

    repeated = tab.check_export()
    tipping = int(repeated.model.tipping)
    watch = ews.monitor(repeated.table["cooperation"], transition=tipping, window=100, horizon=3000, surrogates=199)
    assert (alarm, lead) == (watch.first_alarm, watch.lead_time)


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
    check_playback(tab, "[\\d,]+ points")
    tab.check_export()


def test_an_upload_gets_the_answers_of_tipwatch_warn(server, visit, lakes, tipwatch):
    tab = visit(server, "your-data")
    upload = tab.page.get_by_label("Series file")
    for name, content in {"empty.csv": b"", "photo.xlsx": np.random.default_rng(0).bytes(5_000_000)}.items():
        upload.set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
        assert "tipwatch-" not in tab.shows(f".*{name}.*", part=".tw-problem")[0]
        expect(tab.page.locator(".tw-verdict:visible")).to_have_count(0)
    upload.set_input_files(lakes)
    tab.shows("a series for each lake", part=".tw-problem")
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
    for words in (expected["verdict"], *expected["notes"], "<b>algae</b>", "2020-07"):
        expect(tab.page.locator(".tw-body:visible")).to_contain_text(words)
    tab.has_no_problem()
    assert tab.check_export().result.verdict == expected["verdict"]

    tab.enter("Transition", "2020-02-10")
    tab.shows("No risk from the network: .*60")


def test_populations_play_and_stay_usable_while_a_network_trains(server, visit):
    tab = visit(server, "populations")
    tab.shows("mean absolute error")
    first = check_playback(tab, " 300 steps after")
    tab.enter("Noise σ", -1)
    tab.shows("Noise σ is -1", part=".tw-problem")
    tab.enter("Noise σ", 0.02)
    tab.choose("System", "Four competitors (chaotic)")
    tab.shows("Time 2,299:[\\s\\S]*mean absolute error")
    tab.picture(unlike=first)
    truth = abm.simulate_populations("chaotic_competition", duration=2999, dt=1, noise=0.02, rng=1)
    np.testing.assert_array_equal(tab.check_export().truth, truth)

    others = set(server.process.children())
    tab.choose("Forecaster", "HDN-LV network")
    tab.shows("Fitting the HDN-LV")
    tab.press("Step")
    tab.shows(" 301 steps after[\\s\\S]*Fitting the HDN-LV")
    helpers = []
    while not helpers:
        helpers = [child for child in set(server.process.children()) - others if "LokyProcess" in str(child.cmdline())]
    tab.choose("Forecaster", "Linear baseline (VAR)")
    tab.shows("VAR\\): mean absolute error")
    helpers[0].wait(60)
