"""The panels, rendered without a server as in Jupyter. tests/app has them in a browser."""

import random
import re
import time

import pytest
import solara
from mesa.visualization.utils import force_update

from tipwatch import abm, ml
from tipwatch.core.errors import InputError
from tipwatch.visualization import app
from tipwatch.visualization.app.panels.risk import _Watch


class Shown:
    def __init__(self, element):
        self.root, self.context = solara.render(element, handle_error=False)

    def parts(self, below=None):
        for child in getattr(below or self.root, "children", ()):
            yield child
            yield from () if isinstance(child, str) else self.parts(child)

    def words(self):
        parts = (part if isinstance(part, str) else getattr(part, "drawing", "") for part in self.parts())
        return " ".join(filter(None, parts))

    def shows(self, pattern):
        deadline = time.monotonic() + 240
        while not (found := re.search(pattern, words := self.words())):
            assert time.monotonic() < deadline, words
            assert "This failed" not in words
            time.sleep(0.05)
        return found


@pytest.fixture
def show():
    shown = []
    yield lambda element: shown.append(Shown(element)) or shown[-1]
    for each in shown:
        each.context.close()


def test_the_risk_is_the_exact_chains_and_follows_the_model(show, walk, exact):
    model, shared = walk(birth=0.4, rng=1), random.getstate()
    page = show(app.risk_panel(collapsed="extinct", horizon=8, continuations=600, rng=1)(model))
    shown = page.shows(r"within 8 steps: (\d+)% \(.*\) At step 0, from 600 copies")
    assert int(shown[1]) / 100 == pytest.approx(exact(3, 8, birth=0.4), abs=0.085)
    assert (model.steps, random.getstate()) == (0, shared)
    model.birth = 0
    model.run_for(3)
    force_update()
    page.shows("100% At step 3 it has collapsed")


def test_mesas_examples_get_a_risk(show, example):
    runs = abm.simulate(
        example.model, parameters=example.parameters, collapsed=example.collapsed, steps=1, runs=1, rng=1
    )
    page = show(app.risk_panel(collapsed=example.collapsed, horizon=5, continuations=9)(abm.replay(runs, run=0)))
    page.shows("At step 0, from 9 copies")


def test_a_problem_is_shown_in_place_of_a_risk(show, walk):
    show(app.risk_panel(collapsed="size", horizon=5)(walk(rng=1))).shows("make it return True or False")


def test_a_model_is_never_copied_in_the_middle_of_a_step(walk):
    watch = _Watch({}, 10, 1)

    class Watched(walk):
        def step(self):
            assert watch.look_at(self).step == self.steps - 1

    model = Watched(rng=1)
    for step in range(3):
        assert watch.look_at(model).step == step
        model.step()


def test_the_signals_wait_for_rows_and_follow_the_menu(show, walk):
    model = walk(size=500, rng=1)
    page = show(app.signals_panel("noise", rows=120)(model))
    page.shows("need 50 rows, and there are 1")
    model.run_for(200)
    force_update()
    page.shows(r"Steps 81 to 200\. ")
    [menu] = [part for part in page.parts() if getattr(part, "label", "") == "Reporter"]
    assert (menu.items, menu.v_model) == (["size", "noise"], "noise")
    menu.v_model = "size"
    page.shows('"title": "size"')


def test_the_classifiers_panel_needs_a_classifier():
    with pytest.raises(InputError, match=r"fitted ml\.Classifier"):
        app.classifier_panel("model.keras")


def test_the_classifier_gives_its_answer_for_the_run(show, example):
    question = {"parameters": example.parameters, "collapsed": example.collapsed, "steps": example.steps}
    runs = abm.simulate(example.model, **question, window=2, runs=40, rng=1, workers=1)
    classifier, run = ml.Classifier(epochs=2, rng=1).fit(runs), int(runs["steps"].argmax("run"))
    model = abm.replay(runs, run=run)
    page = show(app.classifier_panel(classifier)(model))
    page.shows("once it has seen")
    model.step()
    force_update()
    expected = classifier.predict_proba(runs.isel(run=[run]))[0]
    page.shows(f"within {example.steps - 1} steps: {expected:.0%} From steps 0 to 1. It holds only for")
