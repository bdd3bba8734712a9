"""Whether a forecaster can be trusted on one series: train on its start, and score on its end."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from tipwatch.abm.populations import as_table
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.ml.forecast.forecaster import Forecaster, SystematicErrorsWarning
from tipwatch.ml.forecast.settings import Settings

HELD_OUT_SHARE, FEWEST_HELD_OUT = 0.2, 16
INTERVAL_STARTS, INTERVAL_PATHS = 8, 128
BASELINES = ("last value", "VAR")


class Backtest(NamedTuple):
    """Scores on a table's last `rows` rows, by (steps, method), and by steps the share that intervals covered."""

    scores: pd.DataFrame
    rows: int
    coverage: dict[int, float]
    used_network: dict[int, bool]

    def beat_baselines(self) -> dict[int, bool]:
        """For each number of steps, whether the forecaster was clearly better than both baselines."""
        verdicts = self.scores["forecaster_is"].unstack()[list(BASELINES)]
        return (verdicts == "better").all(axis=1).to_dict()

    def summary(self) -> str:
        """The outcome in a sentence or two for each number of steps."""
        lines = []
        for steps, beat in self.beat_baselines().items():
            last, var = (self.scores.loc[(steps, name), "forecaster_is"] for name in BASELINES)
            outcome = "beat both baselines" if beat else "did not beat the baselines"
            if not beat:
                outcome += f": it was {_than(last)} repeating the last value, and {_than(var)} a VAR"
            lines.append(f"{'One step ahead' if steps == 1 else f'Over {steps:,} steps'}, the forecaster {outcome}.")
        return "\n".join(lines)


def backtest(forecaster: Forecaster, table: Any, *, steps: int = 1, level: float = 0.9) -> Backtest:
    """Train a copy of `forecaster` on the first four fifths of `table`, and score it on the rest.

    It is scored one step ahead and over `steps`, or over a quarter of the held-out rows if that is fewer.
    """
    table, steps = as_table(table), checks.whole("steps", steps)
    rows = max(FEWEST_HELD_OUT, int(HELD_OUT_SHARE * len(table)))
    settings = Settings.of(forecaster)
    fewest = settings.fewest_rows()
    if len(table) - rows < fewest:
        needed = max(fewest + FEWEST_HELD_OUT, int((fewest - 1) / (1 - HELD_OUT_SHARE)) + 1)
        raise InputError(
            f"The series is too short: it has {len(table)} rows, and training a forecaster and testing it on a "
            f"held-out end takes at least {needed}. Give a longer one."
        )
    earlier, later = table.iloc[:-rows], table.iloc[-rows:]
    trained = clone(forecaster).set_params(**_without_broken_limits(settings, earlier, later))
    if settings.architecture == "auto":
        trained.set_params(methods=settings.methods_for(len(table)))
    trained.fit(earlier)
    scores = {ahead: trained.score(later, steps=ahead) for ahead in sorted({1, min(steps, rows // 4)})}
    coverage = {1: trained.predict_interval(later, level=level).coverage(later)}
    if (ahead := max(scores)) > 1:
        paths, shares = max(INTERVAL_PATHS, int(2 / (1 - level))), []
        for start in np.unique(np.linspace(len(table) - rows, len(table) - ahead, INTERVAL_STARTS).astype(int)):
            # The coverage measures what the warning about narrow intervals only suspects.
            with warnings.catch_warnings(action="ignore", category=SystematicErrorsWarning):
                interval = trained.forecast_interval(ahead, level=level, after=table.iloc[:start], paths=paths)
            # By position, since times that a file rounded need not equal the forecast's.
            shares.append(interval.coverage(table.iloc[start : start + ahead].set_axis(interval.lower.index)))
        coverage[ahead] = float(np.mean(shares))
    used = {ahead: trained.uses_network(steps=ahead) for ahead in scores}
    return Backtest(pd.concat(scores, names=["steps"]), rows, coverage, used)


def _without_broken_limits(settings: Settings, earlier: pd.DataFrame, later: pd.DataFrame) -> dict[str, Any]:
    """A bound or a logarithm that the held-out end rules out would not be applied to the whole table either."""
    changed: dict[str, Any] = {}
    if ((earlier >= 0).all() & (later < 0).any()).any():
        changed["densities"] = False
    if ((earlier <= settings.upper).all() & (later > settings.upper).any()).any():
        changed["upper"] = None
    return changed


def _than(verdict: str) -> str:
    return f"{verdict} {'from' if verdict.endswith('different') else 'than'}"
