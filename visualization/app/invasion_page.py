"""The invasion page."""

from typing import Any

import networkx as nx
import solara

from tipwatch import abm
from tipwatch.visualization.app.controls import SEED, Controls, choice, field
from tipwatch.visualization.app.frame import building, columns, page, use_redraw
from tipwatch.visualization.app.invasion_views import CollapseRisk, InvasionCounts, InvasionNetwork
from tipwatch.visualization.app.networks import GIVEN, OwnNetwork, chosen_network, network_fields, own_network
from tipwatch.visualization.app.run import Run, RunToolbar, speed_field, use_run

ABOUT = (
    "Defectors invade a network of cooperators. At each update one agent may copy a neighbour, favouring those who "
    "earn more, until all play alike. Press Play and watch the risk move; click an agent to flip it."
)
OPENING: dict[str, Any] = {"network": "small_world", "n": 100, "mean_degree": 4, "R": 1, "S": -0.6, "T": 1.6, "P": 0}
OPENING |= {"rule": "death_birth", "selection": 0.1, "defectors": 10, "rng": 1, "speed": "10", "colour": "strategy"}
RULES = {"death_birth": "Death-birth", "birth_death": "Birth-death", "imitation": "Imitation", "fermi": "Fermi"}
FIELDS = [
    field("number", "R", "Reward R", step=0.1, half=True, help="What a cooperator earns from a cooperator"),
    field("number", "S", "Sucker's payoff S", step=0.1, half=True, help="What a cooperator earns from a defector"),
    field("number", "T", "Temptation T", step=0.1, half=True, help="What a defector earns from a cooperator"),
    field("number", "P", "Punishment P", step=0.1, half=True, help="What a defector earns from a defector"),
    choice("rule", "Rule", RULES, half=True),
    field("number", "selection", "Selection", step=0.01, half=True, help="How much payoffs matter; 0 is pure chance"),
    field("number", "defectors", "Defectors (%)", low=0, high=100, half=True, help="Their share at the start"),
    SEED,
]
VIEWING = [
    speed_field("Updates per frame"),
    choice("colour", "Colour agents by", {"strategy": "Strategy", "vulnerability": "Vulnerability"}),
]


@solara.component
def InvasionPage(
    *, model_class: type | None = None, network: nx.Graph | OwnNetwork | None = None, classifier: Any = None
) -> solara.Element:
    """The whole invasion page: settings, play controls, the network, the counts and the collapse risk.

    Args:
        model_class: A subclass of `abm.InvasionModel` that takes the same arguments.
        network: A graph, offered first in the menu of networks.
        classifier: A fitted `ml.Classifier`, whose estimate is shown beside the risk.
    """
    own = own_network(network)
    settings = solara.use_reactive(OPENING | ({"network": GIVEN} if own else {}))
    now: dict[str, Any] = settings.value
    fields = network_fields(now, own) + FIELDS

    def build() -> Run:
        arguments = {
            "game": abm.Game(**{name: now[name] for name in "RSTP"}),
            "selection": now["selection"],
            "rule": now["rule"],
            "defector_fraction": round(now["defectors"] / 100, 12),
            "rng": now["rng"],
        }
        return Run(model_class or abm.InvasionModel, chosen_network(now, own), arguments, unit="update")

    run, problem = use_run(build, fields, now, model_class, network)
    body = [building(problem)]
    if run:
        body = [
            RunToolbar(run, settings, status=_status, filename="invasion.csv"),
            _Views(run, now["colour"] == "vulnerability", classifier),
        ]
    return page(ABOUT, [Controls(fields + VIEWING, settings)], *body, problem=problem)


@solara.component
def _Views(run: Run, vulnerability: bool, classifier: Any) -> solara.Element:
    use_redraw()
    network = run.network.graph if isinstance(run.network, OwnNetwork) else run.network
    return columns(
        [InvasionNetwork(run.model, vulnerability=vulnerability, rows=run.rows)],
        [CollapseRisk(run.model, classifier=classifier, network=network), InvasionCounts(run.model)],
    )


def _status(model: abm.InvasionModel) -> str:
    ending = "" if model.C and model.D else " Cooperation has collapsed." if model.D else " Defection has died out."
    return f"Update {model.steps:,}. Cooperators: {model.C:,}. Defectors: {model.D:,}.{ending}"
