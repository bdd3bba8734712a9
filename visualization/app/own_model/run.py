"""A user's Mesa model in play, with a control for each of its plain parameters."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import mesa
import pandas as pd

from tipwatch.abm.mesa_models.building import Constructor
from tipwatch.abm.mesa_models.generators import SharedGenerators
from tipwatch.abm.mesa_models.playing import Condition, blaming
from tipwatch.abm.mesa_models.reporters import Rows, collector_of, history, is_number
from tipwatch.abm.risk.collapse import conditions_for
from tipwatch.core.errors import InputError
from tipwatch.visualization.app.form import SEED, Entries, Field, Form, choice
from tipwatch.visualization.app.recording import Recorded, call_code, imported
from tipwatch.visualization.app.run import Run
from tipwatch.visualization.app.run_page import speed_field

# A parameter's control has this before its name, which may be that of one of the page's own.
PARAMETER = "model."
SIDES = {"at_most": operator.le, "at_least": operator.ge}
HORIZON = Field(
    "horizon", "Horizon (steps)", low=1, high=10**6, whole=True, viewing=True, help="How far the risk looks"
)


@dataclass(frozen=True)
class Level:
    """The condition that a reporter's last value has reached a level."""

    reporter: str
    side: str
    level: float

    def __call__(self, model: mesa.Model) -> bool:
        rows = Rows(model)
        value = rows.latest[list(map(str, rows.names)).index(self.reporter)]
        return value is not None and bool(SIDES[self.side](value, self.level))


class OwnModel(NamedTuple):
    """What the command line said of a model. Without `collapsed`, the page asks for a reporter and its level."""

    constructor: Constructor
    parameters: Mapping[str, Any]
    reporters: list[str]
    collapsed: Condition | None
    recovered: Condition | None
    horizon: int

    @classmethod
    def tried(cls, model_class: type, parameters: Mapping[str, Any], *, horizon: int, **conditions: Any) -> OwnModel:
        """Build and step it once, so that a model which cannot be shown is refused at the start."""
        with blaming(lambda: model_class.__name__):
            constructor = Constructor(model_class, parameters)
            model = constructor(parameters, 1)
            collector_of(model)
            model.step()
            if conditions.get("collapsed") or hasattr(model, "collapsed"):
                asked = conditions_for(model, conditions.get("collapsed"), conditions.get("recovered"))
                asked.ending(model)
                conditions = asked._asdict()
            rows = Rows(model)
        reporters = [str(name) for name, value in zip(rows.names, rows.latest, strict=True) if is_number(value)]
        if not reporters:
            raise InputError(
                f"No model reporter of {model_class.__name__} gives a number; add one to its DataCollector."
            )
        return cls(
            constructor, parameters, reporters, conditions.get("collapsed"), conditions.get("recovered"), horizon
        )

    @property
    def adjustable(self) -> dict[str, Any]:
        """The parameters that a control can hold, with their first values."""
        values = self.constructor.defaults | dict(self.parameters)
        return {name: value for name, value in values.items() if type(value) in (bool, int, float, str)}

    @property
    def opening(self) -> Entries:
        """The entries that the page starts with."""
        entries = {
            PARAMETER + name: ("no", "yes")[value] if isinstance(value, bool) else str(value)
            for name, value in self.adjustable.items()
        }
        entries |= {"reporter": self.reporters[0], "side": "at_most", "level": "0"}
        return entries | {"horizon": str(self.horizon), "rng": "1", "speed": "1"}

    def form(self, entries: Entries) -> Form:
        """The controls."""
        kinds = {bool: "switch", str: "text", int: "number", float: "text"}
        fields = [Field(PARAMETER + name, name, kinds[type(value)]) for name, value in self.adjustable.items()]
        if self.collapsed is None:
            names = {name: name for name in self.reporters}
            fields += [
                choice("reporter", "It has collapsed when", names, half=False, viewing=True),
                choice("side", "is", {"at_most": "at most", "at_least": "at least"}, viewing=True),
                Field("level", "Level", viewing=True),
            ]
        # NumPy's older generator, which many models seed, takes no more than 32 bits.
        seed = Field(SEED.name, SEED.label, low=0, high=2**32 - 1, whole=True)
        return Form([*fields, HORIZON, seed, speed_field("Steps per frame", most=100)], entries)

    def question(self, form: Form) -> dict[str, Any]:
        """The keywords of `abm.collapse_risk`."""
        collapsed = self.collapsed or Level(form["reporter"], form["side"], form["level"])
        return {"collapsed": collapsed, "recovered": self.recovered, "horizon": form["horizon"]}

    def start(self, form: Form) -> OwnRun:
        """The run that the form describes."""
        changed = {
            name: _value(form, PARAMETER + name, first)
            for name, first in self.adjustable.items()
            if form.entries[PARAMETER + name] != self.opening[PARAMETER + name]
        }
        return OwnRun(self.constructor, {**self.parameters, **changed}, form["rng"])


class OwnRun(Run):
    """The generators of `random` and `numpy.random` are seeded for each step, as the model may draw from them."""

    def __init__(self, constructor: Constructor, parameters: Mapping[str, Any], seed: int) -> None:
        self._shared, self._seed = SharedGenerators([constructor.model]), seed
        arguments = constructor.arguments(parameters, seed)
        if scenario := arguments.get("scenario"):
            arguments["scenario"] = call_code(imported(type(scenario)), **dict(scenario))
        code = call_code(imported(constructor.model), **arguments)
        with self._shared.seeded(seed << 32), blaming(lambda: constructor.model.__name__):
            super().__init__(Recorded(constructor(parameters, seed), code.code, code.preamble))
        self._building = code

    def step(self) -> None:
        with self._shared.seeded((self._seed << 32) + self.model.steps + 1), blaming(lambda: "The model's step"):
            self.model.step()

    def status(self) -> str:
        return super().status() + " The model has stopped." * (not self.model.running)

    def table(self) -> pd.DataFrame:
        return history(self.model)

    def playing(self) -> list[str]:
        return [
            *self._building.preamble,
            "from tipwatch.abm.mesa_models.generators import SharedGenerators",
            f"shared = SharedGenerators([{type(self.model).__name__}])  # such as random's and numpy.random's",
            f"with shared.seeded({self._seed} << 32):",
            "    model = " + self._building.code.replace("\n", "\n    "),
            f"while model.steps < {self.model.steps}:",
            f"    with shared.seeded(({self._seed} << 32) + model.steps + 1):\n        model.step()",
        ]

    def tabulating(self) -> list[str]:
        return ["from tipwatch.abm.mesa_models.reporters import history", "table = history(model)"]


def _value(form: Form, name: str, first: Any) -> Any:
    """A float stays one, though it is typed without a point. It may be infinite, which a number's box cannot hold."""
    if not isinstance(first, float):
        return form[name]
    try:
        return float(form[name])
    except ValueError:
        raise InputError(f"{form.field(name)} holds {form[name]!r}; give a number.") from None
