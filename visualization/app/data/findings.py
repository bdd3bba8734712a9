"""A series analysed by the calls that `tipwatch warn` makes, with the record that repeats them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

import pandas as pd

from tipwatch import ews
from tipwatch.core.errors import InputError
from tipwatch.visualization.app.form import Field, Form, choice
from tipwatch.visualization.app.recording import Recorded, call, script

# Of the seeds 1 to 21, this one has the median p-value, and 18 give a warning.
EXAMPLE: dict[str, Any] = {"drift": {"epsilon": (0.2, 0.12)}, "noise": 0.005, "start": (1.77, 0.646)}
EXAMPLE |= {"duration": 1000, "dt": 1, "rng": 18}
OPENING = {"transition": "auto", "detrend": "gaussian", "window": "0.25", "bandwidth": "0.2", "risk": "no"}
DETRENDERS = {"gaussian": "Gaussian", "lowess": "Lowess", "savgol": "Savitzky-Golay", "linear": "Linear"}
DETRENDERS |= {"difference": "Differences", "none": "None"}
TRANSITION = Field("transition", "Transition", "text", placeholder="none", help="The last time to use, auto, or none")
FIELDS = [
    TRANSITION,
    choice("detrend", "Detrending", DETRENDERS),
    Field("window", "Window (share of the series)", "slider", low=0.05, high=0.75, step=0.01, half=False),
    Field("bandwidth", "Bandwidth (share of the series)", "slider", low=0.02, high=0.9, step=0.01, half=False),
    Field("risk", "Add the neural network's risk", "switch", half=False, viewing=True),
]


def example() -> Recorded:
    """A predator whose prey is ever less crowded, so that the two would begin to cycle at time 1,025."""
    table = call("abm.simulate_populations", "predator_prey", **EXAMPLE, unrecorded={"progress": False})
    return Recorded(table.value["predator"], f"{table.code}['predator']", table.preamble)


@dataclass(frozen=True, eq=False)
class Findings:
    """The analysis of a series with these options, and its `tipping` time in words if it has one."""

    series: Recorded
    options: dict[str, Any]
    analysis: Recorded
    tipping: str
    with_risk: bool = False

    @classmethod
    def of(cls, series: Recorded, options: dict[str, Any]) -> Self:
        """Analyse."""
        quietly = {"workers": 1, "progress": False}
        analysis = call("ews.analyze", series.named("series"), **options, unrecorded=quietly)
        # Results are worked out when first read, which must not be while the page is drawn.
        analysis.value.to_dict()
        tipping = "" if analysis.value.recovery.obstacle else format(ews.tipping_time(analysis.value), "")
        return cls(series, options, analysis, tipping)

    @classmethod
    def asked_by(cls, series: Recorded, form: Form) -> Self:
        """Analyse as the form says."""
        transition = form["transition"].strip()
        options = form.values(["detrend", "window", "bandwidth"])
        options |= {"transition": None if transition.lower() in ("", "none") else transition, "rng": 1}
        try:
            return cls.of(series, options)
        except InputError as error:
            raise InputError(f"{error} {_remedy(series.value, options, form)}".strip()) from error

    @property
    def result(self) -> ews.Analysis:
        """What `ews.analyze` gave."""
        return self.analysis.value

    def until(self, point: int) -> Self:
        """The findings from the data up to this point of the analysed series."""
        return self.of(self.series, self.options | {"transition": _literal(self.result.series.index[point])})

    def stretch(self) -> dict[str, Any]:
        """The keywords that give the shipped detector the part of the series that was analysed."""
        times = self.result.series.index
        return {
            "transition": _literal(self.result.transition),
            "direction": "backward" if times[0] > times[-1] else "forward",
        }

    def asking_risk(self, asked: bool) -> Self:
        """The same, with or without the detector in its code."""
        return replace(self, with_risk=asked)

    def table(self) -> pd.DataFrame:
        """The values, trend, residuals, indicators and recovery rate over time."""
        return self.result.table()

    def code(self) -> str:
        """Python that prints the findings and leaves `table`."""
        lines = [*self.analysis.named("result").preamble, "table = result.table()", "print(result)"]
        lines += ["print(ews.tipping_time(result))"] * bool(self.tipping)
        if self.with_risk:
            lines += [
                "from tipwatch import ml",
                f"stretch = {self.stretch()!r}",
                "print(ml.transition_risk(series, **stretch), ml.transition_kind(series, **stretch))",
            ]
        return script(*lines)


def _remedy(series: pd.Series, options: dict[str, Any], form: Form) -> str:
    """The control to change, which is the one with whose safest value the analysis goes through."""
    safest: dict[str, Any] = {"window": 0.5, "bandwidth": 0.5, "transition": None}
    for names in (["window"], ["bandwidth"], ["window", "bandwidth"], ["transition"]):
        with suppress(InputError):
            others = options | {name: safest[name] for name in names}
            points = len(ews.analyze(series, **others, surrogates=0, workers=1, progress=False).series)
            units = f"; here 10 points are a share of {10 / points:.2g}" * (names != ["transition"])
            return f"Change {' and '.join(str(form.field(name)) for name in names)}{units}."
    return ""


def _literal(time: Any) -> float | str | None:
    """A time in a form that Python source can hold and `ews` can read."""
    if isinstance(time, Real):
        return int(time) if isinstance(time, Integral) else float(time)
    return None if time is None else str(time)
