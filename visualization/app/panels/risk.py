"""The live risk of any model, from copies that play in another process."""

import functools
import itertools
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import mesa
import solara

from tipwatch import abm
from tipwatch.abm.mesa_models import internals
from tipwatch.abm.mesa_models.continuing import Copies
from tipwatch.abm.mesa_models.copying import Original
from tipwatch.abm.mesa_models.playing import Condition
from tipwatch.abm.risk.collapse import conditions_for, risk_if_ended
from tipwatch.core import checks, intervals
from tipwatch.core.errors import InputError
from tipwatch.core.processes import in_processes
from tipwatch.core.seeds import Rng, child_seed, seed_from
from tipwatch.visualization.app.background import use_background
from tipwatch.visualization.app.charts import Axis, Chart, Line, band, thinned
from tipwatch.visualization.app.frame import text, use_redraw, view
from tipwatch.visualization.app.panels.parts import Panel, percent, status, steps_axis
from tipwatch.visualization.style import DEFECTOR

FEWEST_COPIES, BATCH_SECONDS = 8, 0.4


def risk_panel(
    *,
    collapsed: Condition | None = None,
    recovered: Condition | None = None,
    horizon: int | None = None,
    continuations: int = 1000,
    rng: Rng = None,
) -> Panel:
    """A SolaraViz component that shows `abm.collapse_risk` of any model, with its interval and its history.

    The arguments are those of `collapse_risk`. The figure comes early, from a few copies, and sharpens up to
    `continuations` while the model rests.
    """
    question = {"collapsed": collapsed, "recovered": recovered, "horizon": horizon}
    total, seed = checks.whole("continuations", continuations), seed_from(rng)
    span = "" if horizon is None else f" within {checks.whole('horizon', horizon):,} steps"

    @solara.component
    def RiskPanel(model: mesa.Model) -> solara.Element:
        use_redraw()
        watch = solara.use_memo(lambda: _Watch(question, total, seed), [model])
        moment = watch.look_at(model)
        live = use_background(moment and functools.partial(watch.follow, moment), [model], [moment and moment.step])
        history: list[Risk] = live.value or []
        steps = [risk.update for risk in history]
        value, low, high = ([getattr(risk.chance, part) for risk in history] for part in ("value", "low", "high"))
        lines = [
            band(steps, low, high, DEFECTOR),
            Line(steps, value, DEFECTOR, "copies, with 95% interval", width=2),
            Line(steps[-1:], value[-1:], DEFECTOR, style="dots", width=8),
        ]
        figure, basis = _in_words(history[-1]) if history else ("…", "Playing copies of this state on…")
        return view(
            text("figure", f"Collapse risk{span}: {figure}"),
            status(live, basis),
            Chart("Risk over time", lines, x=steps_axis(model), y=Axis("probability", 0, 1)),
        )

    return RiskPanel


class Risk(NamedTuple):
    """The estimate at the step `update`."""

    update: int
    chance: intervals.Chance


class _Moment(NamedTuple):
    step: int
    original: Original[mesa.Model] | Exception


class _Watch:
    """One model's risks so far. The page calls `look_at`, and the background thread `follow`."""

    def __init__(self, question: dict[str, Any], total: int, seed: int) -> None:
        self._question, self._total, self._seed = question, total, seed
        self._moment: _Moment | None = None
        self._history: list[Risk] = []
        self._elsewhere: bool | None = None
        self._batch = FEWEST_COPIES

    def look_at(self, model: mesa.Model) -> _Moment | None:
        """The last state that was seen whole. Another thread may be stepping the model."""
        step = model.steps
        if not (internals.in_a_step(model) or (self._moment and self._moment.step == step)):
            original: Original[mesa.Model] | Exception
            try:
                original = Original(model)
            except Exception as error:
                original = error
            if model.steps == step and not internals.in_a_step(model):
                self._moment = _Moment(step, original)
        return self._moment

    def follow(self, moment: _Moment) -> Iterator[list[Risk]]:
        if isinstance(moment.original, Exception):
            raise moment.original
        earlier, runs, collapses, unfinished = thinned(self._history), 0, 0, 0
        for batch in itertools.count():
            chance = self._play(moment.original, child_seed(self._seed, moment.step, batch), self._total - runs)
            if chance.runs:
                runs, unfinished = runs + chance.runs, unfinished + chance.unfinished
                collapses += round(chance.value * chance.runs)
                chance = intervals.counted(collapses, runs, unfinished=unfinished)
            self._history = [*earlier, Risk(moment.step, chance)]
            yield self._history
            if chance.runs in (0, self._total):
                return

    def _play(self, original: Original[mesa.Model], seed: int, most: int) -> intervals.Chance:
        if self._elsewhere is None:
            self._elsewhere = self._plays_alike_elsewhere(original)
        count, began = min(self._batch, most), time.monotonic()
        work = functools.partial(_risk_of_copy, original, self._question | {"continuations": count, "rng": seed})
        [(_, chance)] = in_processes(work, 1, workers=1, here=not self._elsewhere)
        if chance.runs:
            fitting = int(count * BATCH_SECONDS / (time.monotonic() - began + 1e-6))
            self._batch = max(FEWEST_COPIES, min(fitting, 4 * self._batch))
        return chance

    def _plays_alike_elsewhere(self, original: Original[mesa.Model]) -> bool:
        """In this process, copies would slow the page, and would share the global generators with the live model."""
        model = original.copy(self._seed)
        conditions = conditions_for(model, self._question["collapsed"], self._question["recovered"])
        copies = Copies(model, conditions, steps=0 if risk_if_ended(model, conditions) else 3, seed=self._seed)
        copies.trial()
        try:
            list(in_processes(abs, 1, workers=1, check=copies.trial, here=False))
        except InputError:
            return False
        return True


def _risk_of_copy(original: Original[mesa.Model], question: dict[str, Any], _: int) -> Any:
    model = original.copy(question["rng"])
    try:
        return abm.collapse_risk(model, **question, workers=1, progress=False)
    finally:
        internals.release(model)


def _in_words(risk: Risk) -> tuple[str, str]:
    chance, when = risk.chance, f"At step {risk.update:,}"
    if not chance.runs:
        return f"{chance.value:.0%}", f"{when} {'it has collapsed' if chance.value else 'it can no longer collapse'}."
    unfinished = f", of which {chance.unfinished:,} did not finish" * bool(chance.unfinished)
    return percent(chance), f"{when}, from {chance.runs:,} copies{unfinished}. The range is a 95% interval."
