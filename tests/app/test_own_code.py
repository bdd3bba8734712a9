"""A user's model and update rule, named on the command line."""

import sys

import pytest

from tipwatch import abm

LAKE = """
import random
import mesa
from tipwatch import abm

class Lake(mesa.Model):
    def __init__(self, danger=0.1, horizon=3, rng=None):
        super().__init__(rng=rng)
        self.danger, self.fish = danger, 1.0
        self.datacollector = mesa.DataCollector({"fish": "fish"})
        self.datacollector.collect(self)

    def step(self):
        # From the global generator, as in many users' models.
        self.fish = 0.0 if random.random() < self.danger else 1 + random.random()
        self.datacollector.collect(self)

class Mute(mesa.Model):
    def __init__(self, rng=None):
        super().__init__(rng=rng)

@abm.update_rule
def always_defect(node, population, rng):
    return 1
"""


@pytest.fixture
def lake(tmp_path, monkeypatch):
    (tmp_path / "app_lake.py").write_text(LAKE)
    monkeypatch.syspath_prepend(tmp_path)
    yield "app_lake.py"
    sys.modules.pop("app_lake", None)


def test_a_users_model_and_rule_are_played_and_exported(serve, visit, lake, tmp_path):
    with serve(f"{lake}:Lake", "--horizon", 2, "--rule", f"{lake}:always_defect", cwd=tmp_path) as server:
        tab = visit(server, "your-model?speed=100")
        tab.enter("danger", "much")
        tab.refuses("“danger” holds 'much'")
        tab.enter("danger", 0.3)
        tab.shows("Step 0")
        risk = tab.shows(r"Collapse risk within 2 steps: (\d+)%.*\s+At step 0, from 1,000")[1]
        assert int(risk) == pytest.approx(100 * (1 - 0.7**2), abs=7)
        tab.press("Step")
        tab.shows(r"Steps 0 to \d+")
        assert 10 < (tab.check_export().table["fish"] == 0).sum() < 50
        assert tab.page.locator("input[type=file]").count() == 0

        tab.page.goto(f"{server.address}/?speed=2500")
        tab.press("Play")
        tab.shows("Cooperation has collapsed")
        assert tab.check_export().model.rule not in abm.RULES.values()
        tab.page.goto(f"{server.address}/any-game?n=100")
        tab.press("Play")
        tab.shows("D 100.0%")
        tab.page.goto("about:blank")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["app_lake.py:Mute"], "no DataCollector"),
        (["app_lake.py:Lake", "--collapsed", "fish"], "True or False"),
        (["app_lake.py:Lake", "--parameter", "dangre=1"], "Did you mean 'danger'"),
        (["--rule", "app_lake.py:Lake"], "no update rule"),
        (["--collapsed", "gone"], "need a model"),
    ],
)
def test_what_cannot_be_shown_is_refused_before_serving(tipwatch, lake, arguments, cause):
    result = tipwatch("app", "--port", 0, "--no-open", *arguments)
    assert result.status == 2
    assert cause in result.err
