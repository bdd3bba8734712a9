import re

import pytest
from playwright.sync_api import expect

from tipwatch.visualization import COOPERATOR, DEFECTOR


def check_export_ends_as_the_page(tab):
    repeated = tab.check_export()
    last = repeated.table.iloc[-1]
    tab.shows(f"Update {last.name:,}\\. Cooperators: {last['C']:,}\\. Defectors: {last['D']:,}\\.")
    return repeated


def test_invasion_plays_and_follows_its_controls(server, visit):
    tab = visit(server)
    tab.shows("Collapse risk: \\d.*\\d% to \\d+%")
    first = tab.check_playback("Update 0\\. Cooperators: 90")
    tab.enter("Agents", 400)
    tab.choose("Network", "Lattice")
    tab.enter("Defectors (%)", 25)
    tab.picture(showing="Update 0: 300 cooperators and 100 defectors", unlike=first)
    tab.has_no_problem()


def test_a_refusal_names_a_control_and_leaves_nothing_to_play_or_export(server, visit):
    tab = visit(server)
    for label, bad, good, words in [
        ("Mean degree", 3, 4, "“Mean degree” is 3.*needs an even one"),
        ("Agents", "", 100, "“Agents” is empty"),
        ("Agents", 4, 100, "“Mean degree” is 4; give less than “Agents”"),
        ("Defectors (%)", 0.1, 10, r"“Defectors \(%\)” is 0.1, which is 0 of the 100 agents; give 1 to 99"),
        ("Selection", 2, 0.1, "“Selection” is 2"),
        ("Seed", 1.5, 1, "“Seed” is 1.5; give a whole number"),
    ]:
        tab.shows("Update 0")
        tab.enter(label, bad)
        tab.refuses(words)
        expect(tab.page.locator(".tw-results.tw-outdated")).to_have_count(1)
        tab.press("Data and code")
        tab.shows("no results to export", part="dialog")
        tab.press("Close")
        tab.enter(label, good)


def test_a_game_that_no_fitness_survives_is_refused(server, visit):
    tab = visit(server, "?R=-1&S=-3&T=0&P=-2&selection=1")
    tab.refuses("no fitness is above 0.*“Fitness” = Exponential.*lower “Selection”")
    tab.choose("Fitness", "Exponential")
    tab.shows("Collapse risk: \\d")


def test_play_straight_after_typing_plays_with_the_new_value(server, visit):
    tab = visit(server, "?defectors=50")
    tab.picture()
    tab.control("Selection").fill("0.02")
    tab.press("Play")
    tab.shows("Update [1-9]\\d\\d")
    assert check_export_ends_as_the_page(tab).model.selection == 0.02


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
    tab.shows("Collapse risk: 3[0-7]% \\(3\\d% to 3\\d%\\)\\s+At update 0, from 4,000 continuations")


def test_the_export_is_the_screen_playing_paused_and_busy(server, visit):
    tab = visit(server, "?rule=fermi&defectors=30")
    tab.picture(showing="30 defectors")
    tab.flip_an_agent(COOPERATOR)
    tab.picture(showing="31 defectors")
    assert check_export_ends_as_the_page(tab).table["D"].tolist() == [31]
    tab.press("Play")
    tab.shows("Update [1-9]\\d\\d")
    model = check_export_ends_as_the_page(tab).model
    for flips in (0, 1):
        tab.picture(showing=f"Update {model.steps}: {model.C + flips} cooperators")
        tab.flip_an_agent(DEFECTOR)
    tab.picture(showing=f"{model.C + 2} cooperators")
    repeated = check_export_ends_as_the_page(tab)
    assert [update for update, _ in repeated.flips] == [0, model.steps, model.steps]
    assert repeated.table["C"].iloc[-1] == model.C + 2

    tab.enter("Agents", 6000)
    tab.page.wait_for_selector(".tw-busy, .tw-pending", state="attached")
    assert check_export_ends_as_the_page(tab).table[["C", "D"]].values.tolist() == [[4200, 1800]]


def test_copying_the_code_is_confirmed(server, visit):
    tab = visit(server)
    tab.press("Data and code")
    tab.shows("table = ", part="dialog")
    tab.press("Copy the code")
    tab.shows("Copied", part="dialog")
    assert tab.page.evaluate("navigator.clipboard.readText()") == tab.page.locator("dialog[open] pre").inner_text()


def test_vulnerability_is_ranked_exported_and_zoomed(server, visit):
    tab = visit(server, "?n=20&network=barabasi_albert")
    plain = tab.picture()
    tab.choose("Colour agents by", "Vulnerability")
    tab.shows("Vulnerability from about 2,000 invasions")
    whole = tab.picture(unlike=plain)
    table = tab.check_export("Export the ranking").table
    rows = [row.split("\t") for row in tab.page.locator("table[aria-label=Vulnerability] tbody tr").all_inner_texts()]
    assert [row[1] for row in rows] == list(map(str, table.index))
    assert table["collapse_probability"].is_monotonic_decreasing
    shown = [float(number) for row in rows for number in re.findall(r"\d\.\d+", " ".join(row[3:5]))]
    assert shown == pytest.approx(table.filter(like="collapse_probability").values.ravel(), abs=6e-4)
    tab.press("Zoom in")
    tab.picture(unlike=whole)
    tab.press("Zoom out")
    tab.picture(like=whole)


@pytest.mark.parametrize("remedy", ["Cut links", "Convert agents"])
def test_a_plan_is_shown_and_applied(server, visit, remedy):
    tab = visit(server, "?n=10&defectors=40&speed=1&budget=2")
    tab.choose("Remedy", remedy)
    tab.press("Step")
    plain = tab.picture(showing="Update 1")
    tab.press("What would help?")
    tab.shows("The plan lowers the risk")
    tab.picture(unlike=plain)
    before = tab.check_export("Export the plan")
    plan = before.plan
    tab.shows(rf"2\. {plan.describe(plan.choices[1])}\s+{plan.after.value:.3g}")
    tab.press("Apply the plan")
    tab.shows("It looks for the best use")
    model = check_export_ends_as_the_page(tab).model
    if remedy == "Cut links":
        assert set(before.model.grid.G.edges) - set(model.grid.G.edges) == set(plan.choices)
        assert model.defects.tolist() == before.model.defects.tolist()
    else:
        assert (model.steps, model.D) == (1, before.model.D - 2)
    risk = int(tab.shows(rf"Collapse risk: (\d+)%.*\s+At update {model.steps}, from 4,000")[1])
    assert risk == pytest.approx(100 * plan.after.value, abs=4)
