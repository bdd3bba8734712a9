import numpy as np
from playwright.sync_api import expect

from tipwatch import abm, ews


def test_public_goods_alarm_is_the_monitors(server, visit):
    tab = visit(server, "public-goods")
    first = tab.check_playback("Round 0\\.")
    tab.enter("Deviation", 0.7)
    tab.refuses("“Deviation”.*past the tipping point")
    tab.enter("Deviation", 0.04)
    tab.choose("Network", "None: all play all")
    tab.enter("Agents", 250)
    tab.choose("Rounds per frame", "250")
    tab.picture(showing="of 250 agents", unlike=first)
    tab.press("Play")
    tab.shows("Cooperation: 0%")
    assert tab.page.locator("[data-title=Cooperation] [data-label=tipping]").count() == 1

    repeated = tab.check_export()
    tipping = int(repeated.model.tipping)
    watch = ews.monitor(repeated.table["cooperation"][: tipping + 1], window=100, horizon=3000, surrogates=199)
    if watch.first_alarm is None:
        tab.shows(f"No alarm up to round {tipping:,}; the tipping came in round {tipping:,}")
    else:
        tab.shows(f"Alarm in round {watch.first_alarm:,}, which was {tipping - watch.first_alarm:,} rounds before")
    lines = tab.page.locator("[data-title^=Evidence]").evaluate("chart => chart.__vue__.chart.lines")
    assert (lines[0]["y"][-1], lines[1]["y"][0]) == (watch.score.iloc[-1], watch.threshold)


def test_no_deviation_is_explained_by_its_control(server, visit):
    tab = visit(server, "public-goods?deviation=0&speed=250")
    tab.press("Play")
    tab.shows("did not vary.*raise “Deviation”")
    repeated = tab.check_export()
    tab.shows(f"Round {repeated.table.index[-1]:,}\\.")


def test_populations_play_and_stay_usable_while_a_network_trains(server, visit):
    tab = visit(server, "populations")
    tab.shows("mean absolute error")
    first = tab.check_playback(" 300 steps after")
    tab.enter("Noise σ", -1)
    tab.refuses("“Noise σ” is -1")
    expect(tab.page.locator(".tw-results.tw-outdated")).to_have_count(1)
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


def test_an_extinct_species_keeps_a_sensible_axis(server, visit):
    tab = visit(server, "populations?epsilon=0.5")
    tab.shows("Died out before the time shown: predator")
    axis = tab.page.locator("[data-title='Phase portrait']").evaluate("chart => chart.__vue__.chart.y")
    assert axis["first"] <= 0 < 0.1 < axis["last"]
    tab.press("Play")
    tab.shows(" 3[1-9]\\d steps after")
    tab.shows(f" {len(tab.check_export().table) - 2000:,} steps after")
