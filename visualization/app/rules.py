"""The controls of an update rule. Which of them are shown is for the rule to say."""

from collections.abc import Mapping, Sequence
from typing import Any

from tipwatch.abm import RULES, Rule
from tipwatch.visualization.app.form import Entries, Field, Form, choice
from tipwatch.visualization.app.networks import GIVEN, OwnNetwork
from tipwatch.visualization.app.recording import Recorded, imported

SELECTION = Field("selection", "Selection", step=0.01, help="How much payoffs matter; 0 is pure chance")
FITNESS = choice(
    "fitness",
    "Fitness",
    {"linear": "Linear", "exponential": "Exponential"},
    help="Linear: 1 + selection × (payoff − 1). Exponential: exp(selection × payoff)",
)


def given_entries(network: OwnNetwork | None, own: Sequence[Rule]) -> dict[str, str]:
    """A page opens on the user's network and first rule."""
    return ({"network": GIVEN} if network else {}) | ({"rule": own[0].name} if own else {})


def rule_fields(entries: Entries, own: Sequence[Rule], more: Mapping[str, str] = {}) -> list[Field]:
    """The menu of rules, the user's `own` first, and the settings that the chosen one uses."""
    rules = {rule.name: rule for rule in own} | RULES
    titles = {name: rule.title if name in RULES else f"Yours: {name}" for name, rule in rules.items()}
    menu = choice("rule", "Rule", titles | dict(more))
    rule = rules.get(entries["rule"])
    return [menu, *[SELECTION] * (not rule or rule.uses_selection), *[FITNESS] * (not rule or rule.uses_fitness)]


def rule_arguments(form: Form, own: Sequence[Rule]) -> dict[str, Any]:
    """The keywords that give a model this rule."""
    arguments = form.values(["rule", "selection", "fitness"])
    for rule in own:
        if rule.name == form["rule"] and rule.name not in RULES:
            function = imported(rule.function)
            arguments["rule"] = Recorded(rule, function.code, function.preamble)
    return arguments
