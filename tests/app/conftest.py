"""A real server and a real browser. Tests wait on what the page shows, so they hold on a busy machine too."""

import contextlib
import io
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import pandas as pd
import platformdirs
import psutil
import pytest
from filelock import FileLock
from playwright.sync_api import expect, sync_playwright

from tipwatch.cli import assets
from tipwatch.core.errors import InputError

PATIENCE_SECONDS = 90
TIPWATCH = [sys.executable, "-c", "import sys; from tipwatch.cli.main import main; sys.exit(main())"]
SOLARA = [sys.executable, "-m", "solara", "run", "--host", "127.0.0.1", "--production", "--no-check-version"]


class Tab:
    """One browser tab, used as a person would use it."""

    def __init__(self, page):
        self.page = page

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def control(self, label):
        return self.page.get_by_label(label, exact=True).locator("visible=true")

    def enter(self, label, value):
        self.control(label).fill(str(value))
        self.control(label).press("Tab")

    def choose(self, label, option):
        self.control(label).select_option(label=option)

    def shows(self, pattern, *, part="body"):
        """Wait until the pattern is on the page, and give its match."""
        place = self.page.locator(part).locator("visible=true").first
        while True:
            expect(place).to_contain_text(re.compile(f"{pattern}|This failed with"), use_inner_text=True)
            words = place.inner_text()
            assert "This failed with" not in words, words
            if found := re.search(pattern, words):
                return found

    def upload(self, path):
        self.page.get_by_label("Series file").set_input_files(path)

    def refuses(self, pattern):
        """Wait for this refusal, which must speak of the page's controls alone, each of which must be in view."""
        self.shows(pattern, part=".tw-problem")
        message = self.page.locator(".tw-problem:visible").first.inner_text()
        for label in re.findall("“(.*?)”", message):
            expect(self.control(label)).to_have_count(1)
        assert not re.search(r"--\w|\w=|\w_\w|tipwatch-", re.sub("'.*?'|“.*?”", "", message)), message
        return message

    def has_no_problem(self):
        expect(self.page.locator(".tw-problem:visible")).to_have_count(0)

    def picture(self, *, showing="", like=None, unlike=None):
        """Wait for a drawn network, or without one for the first chart's lines, and give a digest of it."""
        return self.page.wait_for_function(
            """([showing, like, unlike]) => {
                const first = query => [...document.querySelectorAll(query)].find(part => part.offsetParent);
                const canvas = first(".tw-network canvas");
                if (first(".tw-pending, .tw-results.tw-outdated")) return false;
                if (canvas && !canvas.dataset.drawn?.includes(showing)) return false;
                const drawn = (canvas ?? first(".tw-chart canvas"))?.toDataURL() ?? "";
                const digest = String([...drawn].reduce((sum, sign) => (31 * sum + sign.charCodeAt(0)) | 0, 1));
                return drawn && digest !== unlike && (!like || digest === like) && digest;
            }""",
            arg=[showing, like, unlike],
            polling=100,
        ).json_value()

    def check_playback(self, status):
        """Step and Play change the picture, and Reset restores it. `status` tells how far the page has got."""
        start, first = self.shows(status, part=".tw-status")[0], self.picture()
        self.press("Step")
        stepped = self.picture(unlike=first)
        self.press("Play")
        self.picture(unlike=self.picture(unlike=stepped))
        self.press("Reset")
        self.shows(start, part=".tw-status")
        self.picture(like=first)
        expect(self.page.get_by_role("button", name="Play")).to_be_enabled()
        return first

    def flip_an_agent(self, colour):
        """Click inside the topmost agent of this colour, which is found from the pixels alone."""
        x, y = self.page.locator(".tw-network canvas:visible").evaluate(
            """(canvas, colour) => {
                const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
                const wanted = parseInt(colour.slice(1) + "ff", 16), pixels = new DataView(data.buffer);
                let at = 0;
                while (pixels.getUint32(4 * at) !== wanted) at++;
                return [at % canvas.width + 2, Math.floor(at / canvas.width) + 4];
            }""",
            colour,
        )
        self.page.locator(".tw-network canvas:visible").click(position={"x": x, "y": y})

    def export(self, button="Data and code"):
        """The page's code and its CSV file."""
        self.press(button)
        self.shows("table = ", part="dialog")
        with self.page.expect_download() as download:
            self.press("Download CSV")
        code = self.page.locator("dialog pre:visible").inner_text()
        self.press("Close")
        return code, download.value.path().read_text()

    def check_export(self, button="Data and code", **names):
        """Run the page's code, check that it gives the page's CSV file, and give what it defined."""
        code, csv = self.export(button)
        exec(code, names)
        repeated = pd.read_csv(io.StringIO(names["table"].to_csv()))
        pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(csv)), repeated, rtol=1e-6)
        return SimpleNamespace(**names)


@pytest.fixture(scope="session")
def asset_folder():
    """Solara's JavaScript, fetched once and kept between runs, so that no page needs the internet."""
    folder = platformdirs.user_cache_path("tipwatch", ensure_exists=True) / "test-assets"
    with FileLock(folder.with_suffix(".lock")):
        try:
            assets.fetch(folder)
        except InputError as error:
            if shutil.which("npm"):
                raise
            pytest.skip(str(error))
    return folder


@pytest.fixture(scope="session")
def serve(tmp_path_factory, asset_folder):
    """Start `tipwatch app`, or `solara run` for a `script`. It must stop on Ctrl-C without having logged an error."""

    @contextlib.contextmanager
    def start(*arguments, script=None, cwd=None, opening=("--no-open",), **variables):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [*SOLARA, str(script)] if script else [*TIPWATCH, "app", *map(str, arguments)]
        log = tmp_path_factory.mktemp("server") / "log"
        with log.open("w") as output, pytest.MonkeyPatch.context() as environment:
            environment.setenv("SOLARA_ASSETS_PROXY_CACHE_DIR", str(asset_folder))
            # A file that the folder lacks is asked of the server itself, and never of another host.
            environment.setenv("SOLARA_ASSETS_CDN", f"http://127.0.0.1:{port}/static/public/")
            for name, value in variables.items():
                environment.setenv(name, str(value))
            if script:
                environment.setenv("SOLARA_TELEMETRY_MIXPANEL_ENABLE", "false")
            process = psutil.Popen(
                [*command, *opening, "--port", str(port)], stdout=output, stderr=subprocess.STDOUT, cwd=cwd
            )
        try:
            while not any(link.laddr.port == port for link in process.net_connections()):
                assert process.poll() is None, log.read_text()
                time.sleep(0.1)
            yield SimpleNamespace(address=f"http://127.0.0.1:{port}", port=port, process=process)
            process.send_signal(signal.SIGINT)
            process.wait(PATIENCE_SECONDS)
            assert script or "Traceback" not in log.read_text(), log.read_text()
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()

    return start


@pytest.fixture(scope="session")
def server(serve):
    with serve() as running:
        yield running


# Playwright keeps an event loop running in this thread, so it lives no longer than the file that needs it.
@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        pytest.skip("there is no Chromium on PATH")
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        permissions = ["clipboard-read", "clipboard-write"]
        yield chromium.new_context(viewport={"width": 1366, "height": 680}, permissions=permissions)
        chromium.close()


@pytest.fixture
def visit(browser):
    """Open a tab. The test fails if a console shows an error, or a page asks another host for anything."""
    pages, faults = [], []

    def open_tab(server, path=""):
        page = browser.new_page()
        pages.append(page)
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        own = (server.address, f"ws://127.0.0.1:{server.port}", "data:", "blob:")
        for event in ("request", "websocket"):
            page.on(event, lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(f"{server.address}/{path}")
        return Tab(page)

    yield open_tab
    found = list(faults)
    for page in pages:
        page.close(run_before_unload=True)
    assert found == []
