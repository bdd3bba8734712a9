"""A series read and analysed by the calls that `tipwatch warn` makes, with the record that repeats them."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

import pandas as pd

from tipwatch import abm, ews, files
from tipwatch.visualization.app.frame import call_source

EXAMPLE: dict[str, Any] = {"drift": {"epsilon": (0.2, 0.275)}, "noise": 0.005, "start": (1.7, 0.65)}
EXAMPLE |= {"duration": 3000, "dt": 3, "rng": 1}
MOST_FILTERS, MOST_LEVELS = 4, 200


@dataclass(frozen=True, eq=False)
class Source:
    """A series, and the code that gives it."""

    series: pd.Series
    code: str

    @classmethod
    def example(cls) -> Self:
        """A predator whose prey grows ever more crowded, until it dies out at a fold."""
        series = abm.simulate_populations("predator_prey", **EXAMPLE, progress=False)["predator"]
        return cls(series, call_source("abm.simulate_populations", "'predator_prey'", EXAMPLE) + "['predator']")

    @classmethod
    def read(cls, path: Path, options: dict[str, Any]) -> Self:
        """The series in a file."""
        return cls(files.read_series(path, **options), call_source("files.read_series", repr(path.name), options))


@dataclass(frozen=True, eq=False)
class Findings:
    """The analysis of a source with these options."""

    source: Source
    options: dict[str, Any]
    result: ews.Analysis
    with_risk: bool = False

    @classmethod
    def of(cls, source: Source, options: dict[str, Any]) -> Self:
        """Analyse."""
        return cls(source, options, ews.analyze(source.series, **options, workers=1, progress=False))

    def until(self, point: int) -> Self:
        """The findings from the data up to this point of the analysed series."""
        return self.of(self.source, self.options | {"transition": _literal(self.result.series.index[point])})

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
        """The values, trend, residuals and indicators over time."""
        return self.result.table()

    def code(self) -> str:
        """Python that prints the findings and leaves `table`."""
        packages = sorted({self.source.code.partition(".")[0], "ews", *["ml"] * self.with_risk})
        lines = [
            f"from tipwatch import {', '.join(packages)}",
            "",
            f"series = {self.source.code}",
            f"result = {call_source('ews.analyze', 'series', self.options)}",
            "table = result.table()",
            "print(result)",
        ]
        if self.with_risk:
            lines += [
                f"stretch = {self.stretch()!r}",
                "print(ml.transition_risk(series, **stretch), ml.transition_kind(series, **stretch))",
            ]
        return "\n".join(lines)


def survey(path: Path, options: dict[str, Any]) -> tuple[list[str], dict[str, list[str]]]:
    """A file's columns, and the values of those that may tell a long table's series apart."""
    table = files.read_table(path, **options)
    counts = table.nunique()
    labels = [
        name
        for name in table
        if 1 < counts[name] <= min(MOST_LEVELS, len(table) / 10) and table[name].dtype.kind not in "fM"
    ]
    levels = {
        name: [str(value) for value in table[name].dropna().unique()]
        for name in counts[labels].nsmallest(MOST_FILTERS).index
    }
    return list(table.columns), levels


def _literal(time: Any) -> float | str | None:
    """A time in a form that Python source can hold and `ews` can read."""
    if isinstance(time, Real):
        return int(time) if isinstance(time, Integral) else float(time)
    return None if time is None else str(time)
