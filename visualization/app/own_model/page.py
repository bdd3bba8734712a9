"""The page for a Mesa model named on the command line."""

from typing import Any

import solara

from tipwatch.visualization.app.controls import use_settings
from tipwatch.visualization.app.form import Form
from tipwatch.visualization.app.frame import box, columns, text
from tipwatch.visualization.app.own_model.run import OwnModel, OwnRun
from tipwatch.visualization.app.panels.classifier import classifier_panel
from tipwatch.visualization.app.panels.risk import risk_panel
from tipwatch.visualization.app.panels.signals import signals_panel
from tipwatch.visualization.app.run_page import RunPage

HOW = "To see a Mesa model of your own here, with its risk and signals, start the app with its file and its class:"
ABOUT = "Press Play. The risk comes from copies of the present state, each played on with fresh randomness."


@solara.component
def OwnModelPage(*, model: OwnModel | None = None, model_classifier: Any = None) -> solara.Element:
    """The model's controls, its risk and its signals. Code comes from the command line alone."""
    if model is None:
        return box("body results", text("about", HOW), text("verdict", "tipwatch app file.py:Model"))
    return _Page(model, model_classifier)


@solara.component
def _Page(own: OwnModel, classifier: Any) -> solara.Element:
    settings = use_settings(own.opening)
    form = own.form(settings.value)
    return RunPage(
        f"{own.constructor.model.__name__}. {ABOUT}",
        settings,
        form,
        build=own.start,
        views=lambda run: _Views(run, own, form, classifier),
        filename="model.csv",
    )


@solara.component
def _Views(run: OwnRun, own: OwnModel, form: Form, classifier: Any) -> solara.Element:
    question = None if form.problem else own.question(form) | {"rng": form["rng"]}
    risk = solara.use_memo(lambda: question and risk_panel(**question), [question])
    signals = solara.use_memo(signals_panel, [])
    guess = solara.use_memo(lambda: classifier and classifier_panel(classifier), [])
    return columns([panel(run.model) for panel in (risk, guess) if panel], [signals(run.model)])
