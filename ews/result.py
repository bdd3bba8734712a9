"""What an analysis returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tipwatch.ews import sentences
from tipwatch.ews.recovery.record import Recovery
from tipwatch.ews.sentences import LEVEL
from tipwatch.ews.transitions import last_before_change


class Ranking(NamedTuple):
    """The indicators' trends among those of surrogates."""

    p_value: pd.Series
    combined_p: float
    surrogate_tau: pd.DataFrame | None
    reasons: dict[str, str]


@dataclass(frozen=True, repr=False)
class Analysis:
    """Whether recovery from shocks is slowing, and the classic indicators with their trends.

    The verdict and the indicators' p-values are separate tests. Each is worked out when it is first read.

    Attributes:
        series: The evenly spaced values that the indicators were taken from, earliest first.
        residuals: The series less its trend.
        filled: Which points of the series were gaps.
        indicators: A column for each indicator, on the series' index; NaN where no window ends.
        tau: Kendall's tau-b of each indicator against time.
        expected: For each indicator, "rise", "fall" or "either": the trend that its test looks for.
        notes: What was done about gaps, times and the transition.
        transition: The last time that was allowed in, or None.
        settings: The methods and sizes in points, and the seed.
    """

    series: Any
    residuals: Any
    filled: np.ndarray
    indicators: pd.DataFrame
    tau: pd.Series
    expected: dict[str, str]
    transition: Any
    settings: dict[str, Any]
    notes: list[str]
    recovery: Recovery
    _rank: Callable[[], Ranking]
    _searched: bool  # the series was already cut at any transition that could be found
    _spatial: bool

    @property
    def warning(self) -> bool | None:
        """Whether `slowing_p` is below 0.05; None if there was no test, or a shift has spoilt it."""
        return None if np.isnan(self.slowing_p) or self.shift is not None else bool(self.slowing_p < LEVEL)

    @property
    def verdict(self) -> str:
        """The conclusion in plain words."""
        return sentences.verdict(self)

    @property
    def slowing_p(self) -> float:
        """The verdict's p-value, for a recovery rate that falls. Windows, detrenders and seeds do not change it.

        On a graph or grid, a rise in Moran's I is a second sign of slowing, and the smaller p-value is doubled.
        """
        signs = [self.recovery.p_value, self.p_value.get("moran", np.nan) if self._spatial else np.nan]
        tested = [p for p in signs if not np.isnan(p)]
        return float(min(len(tested) * min(tested), 1)) if tested else np.nan

    @property
    def recovery_rate(self) -> pd.DataFrame:
        """The rate at which a shock fades at each time, with its 95% interval: `rate`, `rate_low` and `rate_high`.

        A shock falls to 1/e of its size in 1/rate. The unit is the index's own, or a day for dates and durations.
        `rate_high` is infinite where recovery may be complete within one step.
        """
        return self.recovery.rate

    @property
    def detectable_fall(self) -> float:
        """The share by which the rate must fall over a series like this to give a warning four times in five.

        It is 1 if the series is too short to show even a fall to zero so often.
        """
        return self.recovery.detectable_fall

    @cached_property
    def shift(self) -> Any:
        """If the analysed stretch would give a warning but itself shifts or begins to cycle, the time before that."""
        if self._searched or not self.slowing_p < LEVEL:
            return None
        last = last_before_change(np.atleast_2d(self.series.to_numpy().T))
        return None if last is None else self.series.index[last]

    @cached_property
    def _ranking(self) -> Ranking:
        return self._rank()

    @property
    def p_value(self) -> pd.Series:
        """For each indicator, the share of surrogates with a trend at least as strong in its direction."""
        return self._ranking.p_value

    @property
    def combined_p(self) -> float:
        """One p-value for all the indicators, which allows for their number. Any change in the noise makes it small."""
        return self._ranking.combined_p

    @property
    def surrogate_tau(self) -> pd.DataFrame | None:
        """The surrogates' taus, a row each."""
        return self._ranking.surrogate_tau

    @property
    def reasons(self) -> dict[str, str]:
        """For each indicator whose tau or p-value is NaN, why."""
        return self._ranking.reasons

    @property
    def findings(self) -> str:
        """Which indicators stand out from steady noise, in plain words; "" if none does."""
        return sentences.findings(self)

    @property
    def trend(self) -> Any:
        """What detrending took away."""
        return self.series - self.residuals

    def summary(self) -> pd.DataFrame:
        """A row for each indicator: its tau, its p-value, the trend tested for, and why a figure is missing."""
        table = pd.DataFrame({"tau": self.tau, "p_value": self.p_value, "tested_for": self.expected})
        table["reason"] = [self.reasons.get(name, "") for name in table.index]
        return table.rename_axis("indicator")

    def table(self) -> pd.DataFrame:
        """A row for each time: the value, trend and residual (of a single series), indicators and recovery rate."""
        steps = {"value": self.series, "trend": self.trend, "residual": self.residuals} if self.series.ndim == 1 else {}
        values = pd.DataFrame({**steps, "filled": self.filled}, self.series.index)
        table = pd.concat([values, self.indicators, self.recovery_rate.add_prefix("recovery_")], axis=1)
        return table.rename_axis(table.index.name or "time")

    def to_dict(self) -> dict[str, Any]:
        """The findings as plain values, without the series."""
        rates = self.recovery_rate.dropna().to_dict("records")
        return {
            "tau": self.tau.to_dict(),
            "p_value": self.p_value.to_dict(),
            "combined_p": self.combined_p,
            "slowing_p": self.slowing_p,
            "detectable_fall": self.detectable_fall,
            "recovery_rate": {"start": rates[0], "end": rates[-1]} if rates else None,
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

    def __getstate__(self) -> dict[str, Any]:
        # The functions of the indicators, a user's above all, may not pickle.
        return {"_ranking": self._ranking, **vars(self), "_rank": None}

    def __repr__(self) -> str:
        table = self.summary() if self.reasons else self.summary().drop(columns="reason")
        shown = table.rename_axis(None).to_string(float_format="{:.3f}".format, na_rep="-")
        lines = [self.verdict, self.findings, *(f"Note: {note}" for note in self.notes)]
        return "\n".join([shown, "", *filter(None, lines)])
