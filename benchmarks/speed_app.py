"""The app in headless Chromium, beside Mesa's stock SpaceRenderer showing the same model under SolaraViz."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import psutil
from playwright.sync_api import Page, sync_playwright
from timing import print_table

from tipwatch.visualization.app.games.presets import PRESETS

SIZES, SECONDS, LONG_RUN = (100, 2000), 2, 200_000
STOCK_PAGE = """
import solara
from mesa.visualization import SolaraViz, SpaceRenderer
from mesa.visualization.components import AgentPortrayalStyle
from tipwatch import abm

abm.InvasionModel(rng=1).step()

def build(n):
    model = abm.InvasionModel(abm.SmallWorld(n=n), rng=1)
    portray = lambda agent: AgentPortrayalStyle(color="tab:orange" if agent.defects else "tab:blue", size=5000 / n)
    return model, SpaceRenderer(model, backend="matplotlib").render(agent_portrayal=portray)

@solara.component
def Stock():
    n = int(solara.use_router().search.partition("=")[2])
    model, renderer = solara.use_memo(lambda: build(n), [])
    SolaraViz(model, renderer, render_interval=25)

routes = [solara.Route("/", component=Stock)]
"""
# SolaraViz's own Play sleeps between frames, and with a short sleep may draw none. So its Step is pressed as soon as
# each frame is in, which is its best case.
COUNT_FRAMES = """async ([seconds, stock]) => {
    const canvas = document.querySelector("canvas");
    const shown = () => stock ? document.body.textContent.match(/Time: [\\d.]+/)[0] : canvas.dataset.drawn;
    const step = [...document.querySelectorAll("button")].find(button => button.textContent.trim() === "Step");
    const times = [], began = performance.now();
    while (times.length < 3 || times.at(-1) - times[0] < 1000 * seconds) {
        const last = shown();
        if (stock) step.click();
        while (shown() === last) {
            if (performance.now() - began > 30000) throw Error("The picture does not change.");
            await new Promise(requestAnimationFrame);
        }
        times.push(performance.now());
    }
    return 1000 * (times.length - 1) / (times.at(-1) - times[0]);
}"""


@contextlib.contextmanager
def serving(*command: str) -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    program = str(Path(sys.executable).with_name(command[0]))
    process = psutil.Popen(
        [program, *command[1:], "--no-open", "--port", str(port)],
        env=os.environ | {"SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false"},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    try:
        # Ours prints its address when a user's browser would open; Solara prints before it listens.
        process.stdout.readline()
        while not any(link.laddr.port == port for link in process.net_connections()):
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}", process
    finally:
        process.kill()


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).click()


def enter(page: Page, label: str, value: Any) -> None:
    page.get_by_label(label, exact=True).fill(str(value))
    page.get_by_label(label, exact=True).press("Tab")


def seconds_until(page: Page, selector: str, began: float) -> float:
    page.wait_for_function("selector => document.querySelector(selector)", arg=selector)
    return time.perf_counter() - began


def frame_rate(page: Page) -> float:
    press(page, "Play")
    rate = page.evaluate(COUNT_FRAMES, [SECONDS, False])
    press(page, "Pause")
    return rate


def measure_ours(page: Page, address: str, server: psutil.Process) -> tuple[dict[int, Any], dict[str, Any]]:
    """The page opens on 100 agents, so the first picture of 2,000 takes that opening and then the change of size."""
    began = time.perf_counter()
    page.goto(address)
    opening = seconds_until(page, "canvas[data-drawn]", began)
    page.get_by_label("Updates per frame").select_option("25")
    sizes = {100: (opening, frame_rate(page))}
    began = time.perf_counter()
    enter(page, "Agents", 2000)
    sizes[2000] = opening + seconds_until(page, "canvas[data-drawn*='1800 coop']", began), frame_rate(page)

    # Without selection the run lasts long enough.
    enter(page, "Selection", 0)
    enter(page, "Defectors (%)", 50)
    seconds_until(page, "canvas[data-drawn*='Update 0: 1000 coop']", began)
    more = {"frames a second, at the start of a neutral run": frame_rate(page)}
    page.get_by_label("Updates per frame").select_option("2500")
    press(page, "Play")
    page.wait_for_function(f"parseInt(document.querySelector('canvas').dataset.drawn.slice(7)) > {LONG_RUN}")
    press(page, "Pause")
    page.get_by_label("Updates per frame").select_option("25")
    more[f"frames a second, after {LONG_RUN:,} updates"] = frame_rate(page)
    page.get_by_label("Colour agents by").select_option("vulnerability")
    more["frames a second, while vulnerability is estimated too"] = frame_rate(page)
    page.get_by_label("Colour agents by").select_option("strategy")
    enter(page, "Agents", 300)
    seconds_until(page, "canvas[data-drawn*='Update 0: 150 coop']", began)
    for name, resets in {"server's memory in MB, after 20 resets of 300 agents": 20, "after 200 more": 200}.items():
        press(page, "Reset")
        seconds_until(page, "canvas[data-drawn*='Update 0:']", began)
        page.get_by_role("button", name="Reset").evaluate("(button, n) => { while (n--) button.click(); }", resets)
        press(page, "Step")
        seconds_until(page, "canvas[data-drawn*='Update 25:']", began)
        more[name] = server.memory_info().rss / 1e6
    return sizes, more


def measure_lattice(page: Page, address: str) -> dict[str, Any]:
    """A generation a frame, with the chart of shares beside the image."""
    rates = {}
    for preset in ("nowak_may", "fermi", "rock_paper_scissors"):
        page.goto(f"{address}/any-game?{urlencode(PRESETS[preset].entries | {'n': 200**2})}")
        seconds_until(page, "canvas[data-drawn]", 0)
        press(page, "Step")
        seconds_until(page, "canvas[data-drawn*='Generation 1.']", 0)
        rates[PRESETS[preset].label] = frame_rate(page)
    return rates


def measure_stock(page: Page, address: str, n: int) -> tuple[float, float]:
    began = time.perf_counter()
    page.goto(f"{address}/?n={n}")
    return seconds_until(page, "img.widget-image", began), page.evaluate(COUNT_FRAMES, [SECONDS, True])


def main() -> None:
    subprocess.run(
        [Path(sys.executable).with_name("tipwatch"), "app", "--fetch-assets"], check=True, capture_output=True
    )
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])

        def new_page() -> Page:
            page = browser.new_page(viewport={"width": 1366, "height": 680})
            page.set_default_timeout(120_000)
            return page

        with serving("tipwatch", "app") as (address, server), new_page() as page:
            ours, more = measure_ours(page, address, server)
            lattices = [
                {"game": name, "frames a second": rate} for name, rate in measure_lattice(page, address).items()
            ]
        print_table("The page for any game, on a 200 × 200 lattice", lattices)
        long_use = [{"measure": name, "value": value} for name, value in more.items()]
        print_table("The invasion page in long use, at 2,000 agents", long_use)
        script = Path(folder) / "stock.py"
        script.write_text(STOCK_PAGE)
        flags = ["--host", "127.0.0.1", "--production", "--no-check-version"]
        with serving("solara", "run", str(script), *flags) as (address, _), new_page() as page:
            stock = {n: measure_stock(page, address, n) for n in SIZES}
    rows = [
        {
            "agents": f"{n:,}",
            "first picture (s)": ours[n][0],
            "SpaceRenderer's (s)": stock[n][0],
            "frames a second": ours[n][1],
            "SpaceRenderer's": stock[n][1],
            "times as many": ours[n][1] / stock[n][1],
        }
        for n in SIZES
    ]
    print_table("The invasion page, 25 updates a frame (it asks for at most 60 frames a second)", rows)


if __name__ == "__main__":
    main()
