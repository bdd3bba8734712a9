"""The scores of classifiers, as tables and as text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.ml.classify import importance

REPORTERS_SHOWN = 10


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The result of `evaluate`. In each table, `among` is "all" runs or those "undecided" at the window's end.

    Attributes:
        scores: `value` and its 95% interval `low`, `high`, by (among, predictor, metric). An undefined score is NaN.
        confusion: Runs by (among, predictor, actual outcome), with a column for each predicted outcome.
        calibration: By (among, predictor), for each tenth of the predicted risk, the share that did collapse.
        predictions: Each run's outcome and each predictor's probability of collapse. `ceiling` is NaN for a run that
            was not played on.
        continuations: How often a state was played on for the ceiling; 0 if there is no ceiling.
        unfinished: How many runs had no outcome and were left out.
        importance: Which reporters carry the signal, by the first classifier and among the undecided runs; None for
            invasions. `roc_auc_alone` is that of a regression on one reporter's window, and `brier_rise` is how much
            worse the classifier does when that reporter is shuffled among the runs. Each has `_low` and `_high`.
    """

    scores: pd.DataFrame
    confusion: pd.DataFrame
    calibration: pd.DataFrame
    predictions: pd.DataFrame
    continuations: int
    unfinished: int
    importance: pd.DataFrame | None = None

    @property
    def continued(self) -> int:
        """How many of the runs the ceiling and the gaps rest on."""
        return int(self.predictions["ceiling"].count()) if self.continuations else 0

    def table(self, among: str = "all") -> pd.DataFrame:
        """The values alone, with a row for each predictor and a column for each metric."""
        return self.scores.loc[among, "value"].unstack(sort=False)

    def summary(self, among: str = "all", *, metrics: Sequence[str] = ("accuracy", "roc_auc", "brier")) -> pd.DataFrame:
        """Some metrics as text, each with its interval."""
        rows = self.scores.loc[among].dropna(subset="value")
        text = [_with_interval(*row) for row in rows.to_numpy()]
        table = pd.Series(text, rows.index, object).unstack(sort=False)
        return table.reindex(columns=list(metrics)).dropna(how="all").astype(object).fillna("–")

    def to_dict(self) -> dict[str, Any]:
        """Everything but the single predictions, as plain records."""
        tables = {name: getattr(self, name).reset_index() for name in ("scores", "confusion", "calibration")}
        if self.importance is not None:
            tables["importance"] = self.importance.reset_index()
        sizes = {"runs": len(self.predictions), "undecided": int(self.predictions["undecided"].sum())}
        sizes |= {"unfinished": self.unfinished, "continuations": self.continuations, "continued": self.continued}
        return sizes | {name: table.to_dict("records") for name, table in tables.items()}

    def __repr__(self) -> str:
        undecided = self.predictions["undecided"]
        parts = [f"All {len(undecided):,} runs", self.summary().rename_axis(index=None, columns=None).to_string()]
        if 0 < undecided.sum() < len(undecided):
            table = self.summary("undecided").rename_axis(index=None, columns=None)
            parts += [f"\nThe {undecided.sum():,} still undecided at the window's end", table.to_string()]
        if 0 < self.continued < len(undecided):
            parts.append(f"\nThe ceiling is that of {self.continued:,} runs drawn at random.")
        if self.importance is not None:
            shown = self.importance.head(REPORTERS_SHOWN)
            text = {
                name: [_with_interval(*row) for row in shown[[name, f"{name}_low", f"{name}_high"]].to_numpy()]
                for name in ("roc_auc_alone", "brier_rise")
            }
            parts += [f"\n{importance.in_words(self.importance)}", pd.DataFrame(text, list(shown.index)).to_string()]
        return "\n".join(parts)


def _with_interval(value: float, low: float, high: float) -> str:
    return f"{value:z.3f} ({'no interval' if np.isnan(low) else f'{low:z.3f} to {high:z.3f}'})"
