"""Our models by name, and their summaries in words."""

import math
from collections.abc import Callable
from typing import Any

from tipwatch import abm
from tipwatch.cli.networks import normal_name
from tipwatch.core import checks
from tipwatch.core.intervals import Estimate

FUNCTIONS = {
    "invasion": "simulate_invasions",
    "evolution": "simulate_evolution",
    "public_goods": "simulate_public_goods",
}


def ensemble_function(model: Any) -> Callable[..., Any]:
    """The function that simulates the model of this name."""
    return getattr(abm, FUNCTIONS[checks.choice("model", normal_name(model), FUNCTIONS)])


def summary_lines(summary: dict[str, Any]) -> list[str]:
    """A line for each estimate of `abm.summarize` that is defined."""
    lines = []
    for name, value in summary.items():
        if f"{name}_low" in summary and not math.isnan(value):
            estimate = Estimate(value, summary[f"{name}_low"], summary[f"{name}_high"])
            title = (
                name.replace("share_", "long-run share of ", 1) if name.startswith("share_") else name.replace("_", " ")
            )
            lines.append(f"{title[0].upper()}{title[1:]}: {estimate:{',.0f' if abs(value) >= 100 else '.3g'}}")
    if summary.get("unfinished"):
        lines.append(f"{summary['unfinished']:,} runs did not finish. The interval lets them end either way.")
    if summary.get("reached_horizon"):
        lines.append(f"{summary['reached_horizon']:,} runs reached the horizon without a collapse.")
    if summary.get("floored"):
        lines.append(f"Fitness was floored at 0 for {summary['floored']:.2%} of nodes; try --fitness exponential.")
    if not summary.get("settled", True):
        lines.append("The shares have not settled; run more generations.")
    return lines
