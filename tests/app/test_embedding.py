"""The components outside `tipwatch app`: under `solara run`, in a user's SolaraViz page, and as Jupyter shows them."""

import gc
import json
import re
import threading
import time
import weakref
from pathlib import Path

import networkx as nx
import pytest
import solara

from tipwatch import abm, ml
from tipwatch.visualization import COOPERATOR, app

OWN_PAGE = """
import solara
from mesa.visualization import SolaraViz
from tipwatch import abm
from tipwatch.visualization import app

class Zealous(abm.InvasionModel):
    def step(self):
        self.agent_at(self.steps - 1).strategy = "D"
        self.datacollector.collect(self)

class Hasty(abm.PublicGoodsModel):
    pass

@solara.component
def Invasion():
    fixed = {"defector_fraction": 0.01, "rng": 1}
    model = solara.use_memo(lambda: Zealous(**fixed), [])
    SolaraViz(model, components=[app.InvasionNetwork, app.CollapseRisk, app.InvasionCounts], model_params=fixed)

@solara.component
def Goods():
    model = solara.use_memo(lambda: Hasty(learning_rate=1, rng=1), [])
    SolaraViz(model, components=[app.PublicGoodsNetwork, app.Cooperation, app.TippingWarnings], render_interval=99)

routes = [solara.Route("/", component=Invasion), solara.Route("goods", component=Goods)]
"""


@pytest.mark.slow
def test_solara_runs_the_app(serve, visit):
    with serve(script="tipwatch.visualization.app") as server:
        tab = visit(server)
        tab.press("Step")
        tab.picture(showing="Update 10")
        tab.page.goto("about:blank")


def test_the_views_follow_a_subclass_under_solaraviz(serve, visit, tmp_path):
    (tmp_path / "own.py").write_text(OWN_PAGE)
    with serve(script=tmp_path / "own.py") as server:
        tab = visit(server)
        first = tab.picture(showing="1 defectors")
        tab.press("Step")
        tab.picture(showing="Update 1: 98 cooperators", unlike=first)
        tab.flip_an_agent(COOPERATOR)
        tab.picture(showing="Update 1: 97 cooperators")
        # The built-in rule would often end in cooperation. This step never does.
        tab.shows("9\\d% to 100%\\s+At step 1, from [\\d,]+ copies")
        tab.press("Reset")
        tab.picture(showing="Update 0: 99 cooperators", like=first)
        tab.page.goto(f"{server.address}/goods")
        tab.picture(showing="Round 0")
        tab.press("▶")
        tab.shows("[Aa]larm (in|up to) round")
        tab.page.goto("about:blank")


class Shown:
    """An element rendered with no server, as in Jupyter."""

    def __init__(self, element):
        self.root, self.context = solara.render(element, handle_error=False)

    def widgets(self, trait, below=None):
        below = below or self.root
        found = [below] if below.has_trait(trait) else []
        children = [child for child in getattr(below, "children", ()) if not isinstance(child, str)]
        return found + [widget for child in children for widget in self.widgets(trait, child)]

    def wait_for(self, condition):
        deadline = time.monotonic() + 240
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return found

    def toolbar(self):
        return self.widgets("reply")[0]

    def advance(self):
        """As the browser does, ask again while the page is busy."""
        toolbar = self.toolbar()

        def played():
            frame = toolbar.frame
            toolbar.vue_advance(None)
            self.wait_for(lambda: toolbar.frame > frame)
            return toolbar.reply != "busy"

        self.wait_for(played)


@pytest.fixture
def show():
    shown = []
    yield lambda element: shown.append(Shown(element)) or shown[-1]
    for each in shown:
        each.context.close()


def test_a_page_takes_a_subclass_and_a_graph_and_survives_its_errors(show):
    class Fragile(abm.InvasionModel):
        def step(self):
            super().step()
            assert self.steps < 3, "too far"

    page = show(app.InvasionPage(model_class=Fragile, network=nx.florentine_families_graph()))
    page.advance()
    page.wait_for(lambda: "AssertionError: too far" in page.toolbar().status and page.toolbar().ended)
    page.toolbar().vue_reset(None)
    page.wait_for(lambda: page.toolbar().status == "Update 0. Cooperators: 13. Defectors: 2.")
    assert not page.toolbar().ended


@pytest.mark.filterwarnings("ignore:.*ComponentsView")  # Solara's lint of Mesa
def test_the_tutorials_page_opens_and_its_risk_has_a_horizon_under_mutation(show):
    tutorial = (Path(__file__).parents[2] / "docs" / "tutorial-intervention.md").read_text(encoding="utf-8")
    subclass, *_, page = re.findall(r"^```python\n(.*?)^```", tutorial, re.DOTALL | re.MULTILINE)
    exec(subclass + page, names := {})
    show(names["page"])
    risk = show(app.CollapseRisk(names["Policed"](mutation=0.1, rng=1)))
    assert "Collapse risk within 10,000 steps" in str(risk.root)


def test_a_classifier_from_another_graph_of_the_same_size_is_doubted(show):
    trained, other = (nx.random_regular_graph(4, 20, seed) for seed in (1, 2))
    runs = abm.simulate_invasions(trained, runs=200, window=5, rng=1)
    classifier = ml.Classifier(epochs=1, continuations=0, rng=1).fit(runs)
    for graph in (trained, other):
        model = abm.InvasionModel(graph, rng=1)
        for _ in range(4):
            model.step()
        view = show(app.CollapseRisk(model, classifier=classifier, network=graph))
        view.wait_for(lambda view=view: "from the counts of updates 0 to 4." in str(view.root))
        assert re.findall("trained with another (.*?),", str(view.root)) == ["graph"] * (graph is other)


@pytest.mark.slow
def test_a_reset_lets_go_of_the_model(show):
    alive = weakref.WeakSet()

    class Counted(abm.InvasionModel):
        def __init__(self, *arguments, **keywords):
            super().__init__(*arguments, **keywords)
            alive.add(self)

    page = show(app.InvasionPage(model_class=Counted))
    for _ in range(60):
        page.toolbar().vue_reset(None)
        page.advance()
    gc.collect()
    assert 1 <= len(alive) <= 10


def test_a_frame_does_not_grow_with_the_run(show):
    model = abm.InvasionModel(mutation=0.1, rng=1)
    for _ in range(20_000):
        model.step()
    lines = json.loads(show(app.InvasionCounts(model)).widgets("drawing")[0].drawing)["lines"][::2]
    table = model.datacollector.get_model_vars_dataframe()
    assert [line["label"] for line in lines] == list(table)
    for line in lines:
        assert 250 <= len(line["x"]) <= 502
        assert line["x"][-1] == 20_000
        assert line["y"] == table[line["label"]].iloc[list(map(int, line["x"]))].tolist()


def test_a_slow_build_blocks_nothing_and_a_stale_one_is_dropped(show):
    entered, gate, built = threading.Event(), threading.Event(), []

    class Slow(abm.InvasionModel):
        def __init__(self, network, **keywords):
            built.append(network.n)
            if network.n == 200:
                entered.set()
                gate.wait()
            super().__init__(network, **keywords)

    page = show(app.InvasionPage(model_class=Slow))
    page.advance()
    statuses = []
    page.toolbar().observe(lambda change: statuses.append(change.new), "status")
    for n in (200, 300, 400):
        page.widgets("form")[0].vue_change({"name": "n", "text": str(n), "number": n})
        entered.wait()
    page.toolbar().vue_advance(None)
    page.wait_for(lambda: page.toolbar().reply == "busy")
    gate.set()
    page.wait_for(lambda: len(statuses) > 1)
    assert statuses[0].startswith("Building")
    assert statuses[1:] == ["Update 0. Cooperators: 360. Defectors: 40."]
    assert built == [100, 200, 400]
