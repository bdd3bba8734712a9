import pytest
from playwright.sync_api import expect

from tipwatch.visualization.app.site import PAGES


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


def test_the_address_restores_a_run(server, visit):
    tab = visit(server)
    tab.choose("Network", "Random")
    tab.enter("Seed", 7)
    tab.enter("Defectors (%)", 40)
    tab.picture(showing="40 defectors")
    tab.press("Step")
    stepped = tab.picture(showing="Update 10")
    tab.page.get_by_role("link", name="Populations").click()
    tab.enter("Noise σ", 0.01)
    expect(tab.page).to_have_url(f"{server.address}/populations?noise=0.01")
    tab.page.go_back()
    expect(tab.page).to_have_url(f"{server.address}/?network=random&defectors=40&rng=7")
    tab.page.reload()
    expect(tab.control("Seed")).to_have_value("7")
    tab.press("Step")
    tab.picture(like=stepped)


def test_a_wrong_address_leads_back(server, visit):
    tab = visit(server, "no/such-page")
    tab.shows("Update 0\\.")
    expect(tab.page).to_have_url(f"{server.address}/")
    tab.page.goto(f"{server.address}/?network=<b>web</b>&unknown=1")
    tab.refuses("“Network” has no choice '<b>web</b>'")
    tab.choose("Network", "Random")
    tab.picture()


@pytest.mark.parametrize("path", PAGES)
def test_a_page_fits_a_phone(server, visit, path):
    tab = visit(server, path[1:])
    tab.page.set_viewport_size({"width": 360, "height": 740})
    tab.shows("\\S", part=".tw-results")
    tab.page.wait_for_function(
        """() => [...document.querySelectorAll(".tw-site :is(a, button, input, select, canvas, .tw-verdict)")]
            .every(part => !part.offsetParent || part.getBoundingClientRect().right <= 360)"""
    )


@pytest.mark.slow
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
