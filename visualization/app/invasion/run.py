"""An invasion in play: its settings, and the flips that its export must repeat."""

import textwrap
from collections.abc import Sequence
from typing import Any

import networkx as nx
import pandas as pd

from tipwatch import abm
from tipwatch.core.errors import InputError
from tipwatch.visualization.app.form import SEED, Entries, Field, Form, choice
from tipwatch.visualization.app.invasion.flips import flip, flips_of
from tipwatch.visualization.app.networks import OwnNetwork, chosen_network, network_fields
from tipwatch.visualization.app.recording import Recorded, call, imported
from tipwatch.visualization.app.rules import rule_arguments, rule_fields
from tipwatch.visualization.app.run import Run
from tipwatch.visualization.app.run_page import speed_field

OPENING = {"network": "small_world", "n": "100", "mean_degree": "4", "R": "1", "S": "-0.6", "T": "1.6", "P": "0"}
OPENING |= {"rule": "death_birth", "selection": "0.1", "fitness": "linear", "defectors": "10", "rng": "1"}
OPENING |= {"speed": "10", "colour": "strategy", "action": "cut_links", "budget": "5"}
PAYOFFS = [
    Field("R", "Reward R", step=0.1, help="What a cooperator earns from a cooperator"),
    Field("S", "Sucker's payoff S", step=0.1, help="What a cooperator earns from a defector"),
    Field("T", "Temptation T", step=0.1, help="What a defector earns from a cooperator"),
    Field("P", "Punishment P", step=0.1, help="What a defector earns from a defector"),
]
DEFECTORS = Field("defectors", "Defectors (%)", low=0, high=100, step=1, help="Their share at the start")
ACTIONS = {"cut_links": "Cut links", "add_links": "Add links", "convert": "Convert agents"}
ACTION = choice("action", "Remedy", ACTIONS, viewing=True, help="What a plan may do")
VIEWING = [
    speed_field("Updates per frame"),
    choice("colour", "Colour agents by", {"strategy": "Strategy", "vulnerability": "Vulnerability"}, viewing=True),
    ACTION,
    Field("budget", "Budget", low=1, high=100, whole=True, viewing=True, help="The most links or agents in a plan"),
]


class InvasionRun(Run):
    """An InvasionModel in play, built by calling `model_class` on `network` with `arguments`."""

    unit = "update"
    # The graph before any plan, whose layout the picture keeps.
    laid_out_as: nx.Graph | None = None

    def __init__(self, model_class: type, network: Recorded, arguments: dict[str, Any]) -> None:
        super().__init__(call(imported(model_class), network, **arguments), network)
        self.model_class, self.arguments = model_class, arguments

    @property
    def moment(self) -> tuple[Any, ...]:
        """What changes whenever the state does."""
        return self.model, self.model.steps, len(flips_of(self.model))

    def apply(self, plan: Recorded) -> None:
        """Carry out a plan. A model's links are fixed, so with other links a new one goes on from these strategies."""
        if plan.value.action == "convert":
            for node in plan.value.choices:
                flip(self.model, node)
            return
        self.laid_out_as = self.laid_out_as or self.model.grid.G
        self.network = Recorded(plan.value.graph, "plan.graph", plan.preamble)
        arguments = {name: value for name, value in self.arguments.items() if name != "defector_fraction"}
        defectors = Recorded(plan.value.defectors, "plan.defectors")
        self.built = call(imported(self.model_class), self.network, **arguments, defectors=defectors).named("model")

    def status(self) -> str:
        model = self.model
        ending = " Cooperation has collapsed." if model.collapsed else "" if model.D else " Defection has died out."
        ending += " Counted from the plan's change of links." * bool(self.laid_out_as)
        return f"Update {model.steps:,}. Cooperators: {model.C:,}. Defectors: {model.D:,}.{ending}"

    def playing(self) -> list[str]:
        *building, playing = super().playing()
        flips = flips_of(self.model)
        if not flips:
            return [*building, playing]
        pairs = "\n".join(f"{flip!r}," for flip in flips)
        return [
            *building,
            f"flips = {flips!r}" if len(pairs) < 70 else f"flips = [\n{textwrap.indent(pairs, '    ')}\n]",
            "for update, node in flips:\n    while model.steps < update:\n        model.step()",
            "    model.agent_at(node).defects ^= True",
            playing,
        ]

    # The DataCollector sees a flip only with the next update, and the page shows it at once.
    def table(self) -> pd.DataFrame:
        table = super().table()
        table.loc[table.index[-1], list(abm.FEATURES)] = [getattr(self.model, name) for name in abm.FEATURES]
        return table

    def tabulating(self) -> list[str]:
        present = "table.loc[table.index[-1], list(abm.FEATURES)] = [getattr(model, name) for name in abm.FEATURES]"
        return [*super().tabulating(), *[present] * bool(flips_of(self.model))]


def invasion_form(entries: Entries, own: OwnNetwork | None = None, rules: Sequence[Any] = ()) -> Form:
    """The controls that these entries call for."""
    fields = [*network_fields(entries, own), *PAYOFFS, *rule_fields(entries, rules), DEFECTORS, SEED, *VIEWING]
    return Form(fields, entries)


def start_invasion(
    form: Form, own: OwnNetwork | None = None, rules: Sequence[Any] = (), model_class: type | None = None
) -> InvasionRun:
    """The run that the form describes."""
    network, percent = chosen_network(form, own), form["defectors"]
    n = form["n"] if "n" in form else len(network.value)
    if 0 < percent < 100 and round(percent / 100 * n) in (0, n):
        raise InputError(
            f"{DEFECTORS} is {percent}, which is {round(percent / 100 * n):,} of the {n:,} agents; "
            f"give {100 / n:.3g} to {100 - 100 / n:.6g}."
        )
    arguments = {"game": call("abm.Game", **form.values("RSTP")), **rule_arguments(form, rules)}
    arguments |= {"defector_fraction": round(percent / 100, 12), "rng": form["rng"]}
    return InvasionRun(model_class or abm.InvasionModel, network, arguments)
