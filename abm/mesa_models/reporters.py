"""Reading the numeric reporters of a model's DataCollector."""

import math
from functools import partial
from numbers import Real
from types import FunctionType
from typing import Any

import mesa
import numpy as np
import pandas as pd

from tipwatch.abm.mesa_models import internals
from tipwatch.core.errors import InputError


def collector_of(model: mesa.Model) -> mesa.DataCollector:
    """The model's `datacollector`, or under another name its only DataCollector with model reporters."""
    usual = getattr(model, "datacollector", None)
    held = [usual] if isinstance(usual, mesa.DataCollector) else vars(model).values()
    found = [each for each in held if isinstance(each, mesa.DataCollector) and each.model_reporters]
    if len(found) != 1:
        raise InputError(
            f"{type(model).__name__} has no DataCollector with model reporters under the name datacollector; add "
            'self.datacollector = mesa.DataCollector({"cooperators": "cooperators"}) or the like to its constructor.'
        )
    return found[0]


def history(model: mesa.Model, *, last: int | None = None) -> pd.DataFrame:
    """The numeric reporters that the model has collected, by the step of collection. `last` keeps so many rows."""
    collector = collector_of(model)
    # Another thread may be stepping the model, and it adds a row's time last.
    times = internals.times_collected(collector)
    stop = len(times)
    rows = slice(0 if last is None else max(0, stop - last), stop)
    columns = {name: values[rows] for name, values in collector.model_vars.items()}
    numeric = {name: np.array(values, float) for name, values in columns.items() if all(map(is_number, values))}
    steps = np.array(times[rows], float)
    table = pd.DataFrame(numeric, index=pd.Index(steps if (steps % 1).any() else steps.astype(int), name="step"))
    return table[~table.index.duplicated(keep="last")]


def is_number(value: Any) -> bool:
    """Whether a reporter's value is a number. None counts as a missing one."""
    return value is None or isinstance(value, Real | np.bool_)


def report(model: mesa.Model, reporter: Any) -> Any:
    """What one reporter says now, in any of the forms that a DataCollector takes."""
    match reporter:
        case str():
            return getattr(model, reporter, None)
        case FunctionType() | partial():
            return reporter(model)
        case [function, arguments]:
            return function(*arguments)
    return reporter()


class Rows:
    """The reporters' values after each step, whenever in its step the model collects them.

    Most models collect on construction and at the end of each step, and their own last row serves. The others collect
    before they move, or have no row for the start, so their reporters are asked here too.
    """

    def __init__(self, model: mesa.Model) -> None:
        self._model, self._collector = model, collector_of(model)
        self.names = list(self._collector.model_reporters)
        self._columns = [self._collector.model_vars[name] for name in self.names]
        self._collects_start = len(self._columns[0]) > 0
        self.latest = self._collected() if self._collects_start else self._ask(may_fail=True)
        self._asked, self._count = self.latest, len(self._columns[0])

    def update(self) -> None:
        """Take in the step just played."""
        count, self._count = self._count, len(self._columns[0])
        if self._collects_start:
            self.latest = self._collected()
            return
        before, self._asked = self._asked, self._ask()
        # A new row that does not repeat the state before the step was collected after the move. It is the better one,
        # since the model may have reset a tally since.
        moved = self._count > count and not np.array_equal(_floats(self._collected()), _floats(before), equal_nan=True)
        self.latest = self._collected() if moved else self._asked

    def _collected(self) -> list[Any]:
        return [column[-1] for column in self._columns]

    def _ask(self, *, may_fail: bool = False) -> list[Any]:
        values = []
        for reporter in self._collector.model_reporters.values():
            try:
                values.append(report(self._model, reporter))
            except Exception:
                # The model itself never asks before its first step, so there may be no value yet.
                if not may_fail:
                    raise
                values.append(None)
        return values


def _floats(values: list[Any]) -> list[float]:
    return [math.nan if value is None else float(value) for value in values if is_number(value)]
