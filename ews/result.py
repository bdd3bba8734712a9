"""What an analysis returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

LEVEL = 0.05


@dataclass(frozen=True, repr=False)
class Analysis:
    """Indicators, their trends, and how surprising those are.

    Attributes:
        series: The evenly spaced values that were analysed, earliest first.
        residuals: The series less its trend.
        filled: Which points of the series were gaps.
        indicators: A column for each indicator, on the series' index; NaN where no window ends.
        tau: Kendall's tau-b of each indicator against time.
        p_value: The share of surrogates with a trend at least as strong in the indicator's direction.
        combined_p: One p-value for all the indicators, which allows for their number.
        surrogate_tau: The surrogates' taus, a row each.
        expected: For each indicator, "rise", "fall" or "either": the trend that its test looks for.
        reasons: For each indicator whose tau or p-value is NaN, why.
        notes: What was done about gaps, times and the transition.
        transition: The last time that was allowed in, or None.
        shift: If the analysed stretch gives a warning but itself shifts or begins to cycle, the time before it.
        settings: The methods and sizes in points, and the seed.
    """

    series: Any
    residuals: Any
    filled: np.ndarray
    indicators: pd.DataFrame
    tau: pd.Series
    p_value: pd.Series
    combined_p: float
    surrogate_tau: pd.DataFrame | None
    expected: dict[str, str]
    reasons: dict[str, str]
    transition: Any
    settings: dict[str, Any]
    notes: list[str]
    shift: Any = None

    @property
    def trend(self) -> Any:
        """What detrending took away."""
        return self.series - self.residuals

    @property
    def warning(self) -> bool | None:
        """Whether the combined p-value is below 0.05; None if there was no test, or a shift has spoilt it."""
        return None if np.isnan(self.combined_p) or self.shift is not None else bool(self.combined_p < LEVEL)

    @property
    def verdict(self) -> str:
        """The conclusion in plain words."""
        if self.shift is not None:
            return (
                f"No verdict: the series has already shifted or begun to cycle after {self.shift}, which raises the "
                'indicators by itself. To test for a warning before it, give that time or "auto" as the transition.'
            )
        if self.warning is None:
            why = next(iter(self.reasons.values())) if self.reasons else "the trends were not tested against surrogates"
            return f"No verdict: {why}."
        combined = f"combined p = {self.combined_p:.3f}" if self.combined_p >= 0.001 else "combined p < 0.001"
        strong = list(self.p_value.index[self.p_value < LEVEL])
        if self.warning:
            moves = [f"{name} {'rises' if self.tau[name] > 0 else 'falls'}" for name in strong]
            what = f"{' and '.join(moves)} more" if moves else "together the indicators move more"
            return (
                f"Warning: {what} than steady noise would explain ({combined}). That fits an approaching transition, "
                "but does not prove one: a change in the noise itself looks the same."
            )
        alone = f" Alone, {' and '.join(strong)} would pass, but not after allowing for the number of indicators."
        return (
            f"No clear warning: the trends are within what steady noise gives ({combined}).{alone if strong else ''} "
            "That does not rule out a transition: many come without these signs."
        )

    def summary(self) -> pd.DataFrame:
        """A row for each indicator: its tau, its p-value, the trend tested for, and why a figure is missing."""
        table = pd.DataFrame({"tau": self.tau, "p_value": self.p_value, "tested_for": self.expected})
        table["reason"] = [self.reasons.get(name, "") for name in table.index]
        return table.rename_axis("indicator")

    def table(self) -> pd.DataFrame:
        """A row for each time: the value, trend and residual (of a single series), and the indicators."""
        steps = {"value": self.series, "trend": self.trend, "residual": self.residuals} if self.series.ndim == 1 else {}
        table = pd.concat([pd.DataFrame({**steps, "filled": self.filled}, self.series.index), self.indicators], axis=1)
        return table.rename_axis(table.index.name or "time")

    def to_dict(self) -> dict[str, Any]:
        """The findings as plain values, without the series."""
        return {
            "tau": self.tau.to_dict(),
            "p_value": self.p_value.to_dict(),
            "combined_p": self.combined_p,
            "warning": self.warning,
            "verdict": self.verdict,
            "tested_for": self.expected,
            "reasons": self.reasons,
            "notes": self.notes,
            "points": len(self.series),
            "start": self.series.index[0],
            "end": self.series.index[-1],
            "transition": self.transition,
            "shift": self.shift,
            "settings": {name: getattr(value, "__name__", value) for name, value in self.settings.items()},
        }

    def __repr__(self) -> str:
        table = self.summary() if self.reasons else self.summary().drop(columns="reason")
        shown = table.rename_axis(None).to_string(float_format="{:.3f}".format, na_rep="-")
        return "\n".join([shown, "", self.verdict, *(f"Note: {note}" for note in self.notes)])
