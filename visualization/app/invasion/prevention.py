"""`abm.prevent`'s plan for the state on the page."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
import solara

from tipwatch import abm
from tipwatch.abm.risk.collapse import has_compiled_dynamics
from tipwatch.abm.risk.prevention.plan import BASELINES
from tipwatch.core.errors import InputError
from tipwatch.visualization.app.background import Outcome, use_background
from tipwatch.visualization.app.form import Form
from tipwatch.visualization.app.frame import box, table, text
from tipwatch.visualization.app.invasion.run import ACTION, InvasionRun
from tipwatch.visualization.app.recording import Recorded, call, script
from tipwatch.visualization.app.toolbar import Export
from tipwatch.visualization.app.widgets import ButtonWidget

# A share of the library's usual number of runs, so that a plan takes seconds.
EFFORT = 0.2


@dataclass(frozen=True, eq=False)
class Advice:
    """A plan, with the code that plays the run to its state and finds it."""

    recorded: Recorded

    @property
    def plan(self) -> abm.Plan:
        """What `abm.prevent` gave."""
        return self.recorded.value

    def table(self) -> pd.DataFrame:
        """The steps, each with the risk after it."""
        return self.plan.steps

    def code(self) -> str:
        """Python that prints the plan and leaves `table`."""
        return script(*self.recorded.preamble, "print(plan)", "table = plan.steps")


def use_advice(run: InvasionRun, form: Form) -> tuple[Outcome, Callable[[], None]]:
    """The advice for the present state, once it has been asked for by the function. A step or a flip ends it."""
    options = form.values(["action", "budget"]) if not form.problem else {}
    asked, ask = solara.use_state((None, None))

    def seek() -> None:
        ask((run.moment, Recorded(run.model.snapshot(), "model.snapshot()", tuple(run.playing()))))

    moment, state = asked
    is_asked = moment == run.moment and bool(options)
    return use_background((lambda: _advise(run.model, state, options)) if is_asked else None, [state, options]), seek


def _advise(model: abm.InvasionModel, state: Any, options: dict[str, Any]) -> Advice:
    if not has_compiled_dynamics(model):
        raise InputError(f"{type(model).__name__} has a step of its own, which a plan cannot follow.")
    if state.value.defects.all() or not state.value.defects.any():
        raise InputError("The run has ended, so there is nothing to prevent; press Reset, or flip an agent.")
    quietly = {"workers": 1, "progress": False}
    plan = call("abm.prevent", state, **options, effort=EFFORT, rng=model.entropy, unrecorded=quietly)
    return Advice(plan.named("plan"))


def marks(plan: abm.Plan) -> dict[str, list[int]]:
    """The plan's nodes or links, by position, for the picture."""
    position = {node: index for index, node in enumerate(plan.graph)}
    if plan.action == "convert":
        return {"nodes": [position[node] for node in plan.choices], "links": []}
    return {"nodes": [], "links": [position[end] for link in plan.choices for end in link]}


def AdviceView(
    advice: Outcome, form: Form, *, on_ask: Callable[[], None], on_apply: Callable[[], None]
) -> solara.Element:
    """The button that asks, and then the plan with the button that applies it."""
    if advice.value is None:
        words = (
            "Trying plans on copies of this state…" if advice.busy else f"It looks for the best use of the {ACTION}."
        )
        button = ButtonWidget(label="What would help?", event_press=lambda _: on_ask())
        row = box("row", button, text("note" + " working" * advice.busy, words))
        return box("stack", row, text("problem", form.reworded(advice.problem)))
    plan = advice.value.plan
    rows = [["Nothing", *_cells(plan.before.value, plan.before.low, plan.before.high)]]
    rows += [[f"{step}. {plan.describe(choice)}", *_cells(*risk)] for step, choice, *risk in plan.steps.itertuples()]
    rows += [
        [f"Instead, {BASELINES[name]}", *_cells(risk.value, risk.low, risk.high)]
        for name, risk in plan.baselines.items()
    ]
    buttons = [ButtonWidget(label="Apply the plan", event_press=lambda _: on_apply())] * bool(plan.choices)
    export = Export(advice.value, busy=False, filename="plan.csv", label="Export the plan")
    steps = table("Plan", ["What is done", "Risk", "95% interval"], rows)
    return box("stack", box("row", text("note", plan.verdict), *buttons, export), steps)


def _cells(value: float, low: float, high: float) -> list[str]:
    return [f"{value:.3g}", f"{low:.3g} to {high:.3g}"]
