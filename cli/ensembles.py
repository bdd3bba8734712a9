"""The two models by name, and their summaries in words."""

import math
from collections.abc import Callable
from typing import Any

from tipwatch import abm
from tipwatch.cli.networks import normal_name
from tipwatch.core import checks
from tipwatch.core.intervals import Estimate

FUNCTIONS = {"invasion": "simulate_invasions", "public_goods": "simulate_public_goods"}


def ensemble_function(model: Any) -> Callable[..., Any]:
    """The function that simulates the model of this name."""
    return getattr(abm, FUNCTIONS[checks.choice("model", normal_name(model), FUNCTIONS)])


def summary_lines(summary: dict[str, Any]) -> list[str]:
    """A line for each estimate of `abm.summarize` that is defined."""
    lines = []
    for name, value in summary.items():
        if f"{name}_low" in summary and not math.isnan(value):
            estimate = Estimate(value, summary[f"{name}_low"], summary[f"{name}_high"])
            digits = ".3g" if name.endswith("probability") else ",.0f"
            lines.append(f"{name.replace('_', ' ').capitalize()}: {estimate:{digits}}")
    if summary.get("unfinished"):
        lines.append(f"{summary['unfinished']:,} runs did not freeze, and count as neither collapse nor recovery.")
    return lines
