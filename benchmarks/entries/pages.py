"""A case for every page of the app, in headless Chromium."""

import shutil
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

from entries import inputs as an
from speed_app import enter, serving


class Page(NamedTuple):
    """The page at `path` is ready once it has `picture`. `enlarge` gives it ten times the size, and waits."""

    path: str
    size: int
    unit: str
    picture: str
    enlarge: Callable[[Any, int], None] | None

    @property
    def name(self) -> str:
        return f"tipwatch app, /{self.path.strip('/')}"

    @property
    def power(self) -> int | None:
        return 1 if self.enlarge else None


def more_invaders(tab: Any, agents: int) -> None:
    enter(tab, "Agents", agents)
    tab.wait_for_selector(f"canvas[data-drawn*=' {agents // 10} defectors']")


def more_players(tab: Any, agents: int) -> None:
    enter(tab, "Agents", agents)
    tab.wait_for_selector(f"canvas[data-drawn*=' {agents} agents']")


def longer_series(tab: Any, points: int) -> None:
    tab.get_by_label("Series file").set_input_files(an.series_file(points))
    tab.get_by_text(f"{points:,} points").wait_for()


PAGES = [
    Page("/", 100, "agents", "canvas[data-drawn]", more_invaders),
    Page("public-goods", 300, "agents", "canvas[data-drawn]", more_players),
    Page("your-data", 1000, "points", "[data-title*='τ =']", longer_series),
    Page("populations", 3000, "rows", "text=mean absolute error", None),
]


def time_page(page: Page, _: Callable[[], float]) -> list[float]:
    """From the command to the first picture, a second tab, and a change to ten times the size; always by the wall."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        window = browser.new_context(viewport={"width": 1366, "height": 680})
        window.set_default_timeout(120_000)
        moments = [time.perf_counter()]
        with serving("tipwatch", "app") as (address, _server):
            for _ in range(2):
                tab = window.new_page()
                tab.goto(f"{address}/{page.path.strip('/')}")
                tab.wait_for_selector(page.picture)
                moments.append(time.perf_counter())
            if page.enlarge:
                page.enlarge(tab, 10 * page.size)
                moments.append(time.perf_counter())
    return [later - earlier for earlier, later in pairwise(moments)]
