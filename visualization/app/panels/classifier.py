"""A fitted classifier that follows any model, reading the latest window of its reporters."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import mesa
import numpy as np
import solara
import xarray as xr

from tipwatch import abm, ml
from tipwatch.abm.mesa_models.reporters import history
from tipwatch.core.errors import InputError
from tipwatch.visualization.app.background import use_background
from tipwatch.visualization.app.charts import Axis, Chart, Line, thinned
from tipwatch.visualization.app.frame import text, use_redraw, view
from tipwatch.visualization.app.panels.parts import Panel, status, steps_axis
from tipwatch.visualization.style import PALETTE


def classifier_panel(classifier: ml.Classifier) -> Panel:
    """A SolaraViz component that shows a fitted classifier's chance of collapse, from the model's latest window.

    It learned from the first window of each run, so the panel says that later answers are extrapolations.
    """
    if not isinstance(classifier, ml.Classifier):
        raise InputError(f"This is a {type(classifier).__name__}; give a fitted ml.Classifier, or one from ml.load.")
    rows, every = classifier.window, int(classifier.trained_on_["every"] or 1)
    span, settings = (rows - 1) * every, classifier.trained_on_["settings"]
    ahead = f" within {settings['max_steps'] - span:,} steps" if settings.get("model") == "mesa" else ""

    @solara.component
    def ClassifierPanel(model: mesa.Model) -> solara.Element:
        use_redraw()
        # The background work is done one job at a time, and it alone changes this.
        known: list[Answer] = solara.use_memo(list, [model])

        def follow() -> list[Answer]:
            if answer := _answer(classifier, model, span, every):
                known[:] = [*thinned(known), answer]
            return list(known)

        live = use_background(follow, [model], [model.steps])
        answers: list[Answer] = live.value or []
        figure = f"{answers[-1].probability:.0%}" if answers else "…"
        if answers:
            words = _basis(answers[-1], span) + _unfamiliar(model, settings)
        else:
            words = f"It answers once it has seen {span:,} steps{'' if model.running else ', but the run has ended'}."
        dots = Line(
            [each.update for each in answers], [each.probability for each in answers], PALETTE[2], "", "dots", 5
        )
        return view(
            text("figure", f"Classifier's risk{ahead}: {figure}"),
            status(live, words),
            Chart("The classifier over time", [dots], x=steps_axis(model), y=Axis("probability", 0, 1)),
        )

    return ClassifierPanel


class Answer(NamedTuple):
    """The classifier's risk from the window that ends at the step `update`."""

    update: int
    probability: float


def _answer(classifier: ml.Classifier, model: mesa.Model, span: int, every: int) -> Answer | None:
    # Twice the window allows for a model that collects both before and after it moves.
    table, features = history(model, last=2 * span + 2).rename(columns=str), list(classifier.features or abm.FEATURES)
    if missing := [name for name in features if name not in table]:
        raise InputError(f"The classifier reads {', '.join(missing)}, which {type(model).__name__} does not report.")
    if table.empty or (last := int(table.index[-1])) - span < table.index[0]:
        return None
    rows = table[features].reindex(range(last - span, last + 1, every), method="ffill")
    window = xr.Dataset(
        {"counts": (("run", "step", "feature"), rows.to_numpy()[None])},
        coords={"step": np.arange(len(rows)) * every, "feature": features},
    )
    return Answer(last, float(classifier.predict_proba(window)[0]))


def _basis(answer: Answer, span: int) -> str:
    words = f"From steps {answer.update - span:,} to {answer.update:,}."
    return words + " It learned from the starts of runs, so this is an extrapolation." * (answer.update > span)


def _unfamiliar(model: mesa.Model, settings: Mapping[str, Any]) -> str:
    """A model need not keep its parameters, so those of the training runs are named whether or not they differ."""
    if settings.get("model") != "mesa":
        return ""
    name, parameters = settings["model_class"].rpartition(":")[2].split(".")[-1], json.loads(settings["parameters"])
    trained = f"{name}({', '.join(f'{key}={value!r}' for key, value in parameters.items())})"
    if name != type(model).__name__:
        return f" It was trained on {trained}, which is another model, so it may be wrong here."
    return f" It holds only for {trained}, on which it was trained."
