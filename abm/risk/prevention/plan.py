"""The result of `abm.prevent`."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import networkx as nx
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.core.intervals import Chance, Estimate

BASELINES = {"degree": "by degree", "betweenness": "by betweenness", "random": "at random"}


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """What to do, and what it does to the risk. Printing it gives the whole report.

    Attributes:
        action: "cut_links", "add_links", "commit" or "convert".
        steps: A row a step, strongest first: its `choice`, and the `risk` after it with `risk_low` and `risk_high`.
        graph: A new networkx graph, with the plan's links cut or added. Committed or converted nodes have the attribute
            "committed" or "converted".
        before: The risk without the plan.
        after: The risk with all of it, on runs that played no part in choosing it.
        baselines: The risk when the whole budget goes by "degree", by "betweenness" or at "random".
        defectors: The nodes that defect before the plan, if they are known.
        seed: What `rng` repeats this plan.
    """

    action: str
    steps: pd.DataFrame
    graph: nx.Graph
    before: Chance
    after: Chance
    baselines: dict[str, Chance]
    defectors: list[Hashable]
    seed: int

    @property
    def choices(self) -> list[Any]:
        """The nodes, or the links as pairs of nodes, in the order of the steps."""
        return self.steps["choice"].tolist()

    @property
    def helps(self) -> bool:
        """Whether the risk falls by more than noise."""
        return bool(self.choices) and is_lower(self.after, self.before)

    @property
    def verdict(self) -> str:
        """The result in a sentence."""
        if self.helps:
            return f"The plan lowers the risk of collapse from {_brief(self.before)} to {_brief(self.after)}."
        if self.before.method == "exact":
            return f"Nothing helps: no plan within the budget lowers the risk of {_brief(self.before)}."
        found = f", and {_brief(self.after)} with the best plan found" * bool(self.choices)
        return f"Nothing helps beyond noise: the risk is {_brief(self.before)} as it is{found}."

    def apply(self, model: Any) -> None:
        """Convert the plan's defectors in a live model."""
        if self.action != "convert":
            cure = "committed={'C': plan.choices}" if self.action == "commit" else "plan.graph"
            raise InputError(f"A live model's links and commitments are fixed; make a new model with {cure}.")
        for node in self.choices:
            model.agent_at(node).strategy = model.strategy_names[model.snapshot().setting.cooperation]

    def __repr__(self) -> str:
        lines = [self.verdict, f"before: {self.before:.3g}"]
        for step, choice, *risk in self.steps.itertuples():
            shown = risk[0] if self.before.method == "exact" else Estimate(*risk)
            lines.append(f"{step:>4}. {self.describe(choice)}: {shown:.3g}")
        lines += [f"after: {self.after:.3g}"] * bool(self.choices)
        return "\n".join(lines + [f"instead {BASELINES[name]}: {risk:.3g}" for name, risk in self.baselines.items()])

    def describe(self, choice: Any) -> str:
        """One step in words."""
        verb, _, links = self.action.partition("_")
        return (
            f"{verb} {choice[0]} {'→' if self.graph.is_directed() else '–'} {choice[1]}"
            if links
            else f"{verb} {choice}"
        )


def _brief(risk: Estimate) -> str:
    return f"{risk.value:.3g}" if risk.value or not risk.high else f"below {risk.high:.2g}"


def is_lower(first: Estimate, second: Estimate, *, margin: float = 1) -> bool:
    """Whether the 95% interval of the difference between two independent estimates, times `margin`, is below 0."""
    reach = math.hypot(first.high - first.value, second.value - second.low)
    return second.value - first.value > margin * reach
