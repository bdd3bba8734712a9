import functools
import http.client
import http.server
import socket
import sys
import threading
import time

import networkx as nx
import pytest

from tipwatch import abm, files, ml
from tipwatch.visualization import COOPERATOR


def refusal(result):
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "The app is at" not in result.out
    return result.err


def test_a_port_in_use_is_refused(tipwatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in refusal(tipwatch("app", "--port", taken.getsockname()[1]))
    assert "65535" in refusal(tipwatch("app", "--port", 70000))


def test_a_bad_network_or_model_is_refused_before_serving(tipwatch, tmp_path):
    (tmp_path / "pieces.txt").write_text("1 2\n3 4\n")
    (tmp_path / "cut.keras").write_text("not a model")
    nx.write_edgelist(nx.path_graph(20_001), tmp_path / "long.txt", data=False)
    for option, name, cause in [
        ("--network", "missing.gml", "missing.gml"),
        ("--network", "pieces.txt", "--largest-component"),
        ("--network", "long.txt", "at most 20,000"),
        ("--model", "missing.keras", "no model file"),
        ("--model", "cut.keras", "damaged"),
    ]:
        assert cause in refusal(tipwatch("app", "--port", 0, "--no-open", option, name))


def test_the_server_listens_on_loopback_alone_and_calls_nobody(server, visit):
    visit(server).shows("Collapse risk: \\d")
    links = server.process.net_connections()
    assert {link.laddr for link in links if link.status == "LISTEN"} == {("127.0.0.1", server.port)}
    assert {link.raddr.ip for link in links if link.raddr} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("header", "status"), [({}, 101), ({"Origin": "http://other.invalid"}, 403), ({"Host": "other.invalid"}, 403)]
)
def test_only_the_apps_own_pages_may_connect(server, header, status):
    opening = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    opening |= {"Sec-WebSocket-Key": "dGlwd2F0Y2ggdGVzdGluZw==", **header}
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", "/jupyter/api/kernels/one/channels?session_id=one", headers=opening)
    assert connection.getresponse().status == status
    connection.close()


def test_a_first_start_opens_the_browser_and_downloads_solaras_assets_once(serve, visit, asset_folder, tmp_path):
    asked, opened, browser = [], tmp_path / "opened.html", tmp_path / "browser.py"
    browser.write_text(
        "import pathlib, sys, urllib.request as web\n"
        f"pathlib.Path({str(opened)!r}).write_bytes(web.build_opener(web.ProxyHandler({{}})).open(sys.argv[1]).read())"
    )

    class StandIn(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path[1:])

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(StandIn, directory=asset_folder)) as cdn:
        threading.Thread(target=cdn.serve_forever, daemon=True).start()
        with serve(
            opening=(),
            BROWSER=f"{sys.executable} {browser} %s",
            SOLARA_ASSETS_CDN=f"http://127.0.0.1:{cdn.server_port}/",
            SOLARA_ASSETS_PROXY_CACHE_DIR=tmp_path / "cache",
        ) as server:
            tab = visit(server, "populations")
            tab.picture()
            cdn.shutdown()
            assert any(name.endswith(".js") for name in asked)
            for name in asked:
                assert (tmp_path / "cache" / name).read_bytes() == (asset_folder / name).read_bytes()
            tab.page.reload()
            tab.picture()
            tab.page.goto("about:blank")
            deadline = time.monotonic() + 60
            while not (opened.exists() and "<title>tipwatch" in opened.read_text()):
                assert time.monotonic() < deadline
                time.sleep(0.1)


@pytest.mark.slow
def test_a_given_network_classifier_and_detector_are_shown(serve, visit, tipwatch, tmp_path):
    (tmp_path / "ring.csv").write_text("source,target\n" + "".join(f"<i>{i},<i>{(i + 1) % 30}\n" for i in range(30)))
    runs = abm.simulate_invasions(files.read_network("ring.csv"), selection=0.02, runs=200, window=10, rng=1)
    classifier = ml.Classifier(epochs=1, continuations=0, rng=1).fit(runs)
    classifier.save("classifier.keras")
    detector = ml.TippingDetector("drift").fit(ml.detect.data_set(1, windows=300, rng=1))
    detector.save("detector.keras")
    twice = tipwatch("app", "--port", 0, "--no-open", "--model", "detector.keras", "--model", "detector.keras")
    assert "second detector" in refusal(twice)

    with serve("--network", "ring.csv", "--model", "classifier.keras", "--model", "detector.keras") as server:
        tab = visit(server)
        tab.shows("Classifier: it answers once it has seen update 9")
        tab.press("Step")
        tab.shows("Update 10\\.")
        expected = classifier.predict_proba(tab.check_export().table.iloc[1:].reset_index(drop=True))[0]
        tab.shows(f"Classifier: {expected:.0%}, from the counts of updates 1 to 10.* with another selection, so")
        tab.picture()
        tab.flip_an_agent(COOPERATOR)
        tab.shows("Classifier: it answers once it has seen update 20, a whole window after the last flip")
        tab.press("Step")
        tab.shows("Update 20\\.")
        expected = classifier.predict_proba(tab.check_export().table.iloc[11:].reset_index(drop=True))[0]
        tab.shows(f"Classifier: {expected:.0%}, from the counts of updates 11 to 20")
        tab.page.get_by_role("link", name="Public goods").click()
        tab.shows("Round 0\\.")
        tab.choose("Network", "Small world")
        tab.picture(showing="of 300 agents")
        tab.choose("Rounds per frame", "250")
        for rounds in ("250", "500", "750"):
            tab.press("Step")
            tab.shows(f"Round {rounds}\\.")
        expected = detector.rolling_warning(tab.check_export().table["cooperation"])
        tab.shows(f"Detector: {expected.iloc[-1]:.0%} in round {expected.index[-1]}")
        tab.page.goto("about:blank")
