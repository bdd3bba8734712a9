"""The invasion page."""

from typing import Any

import networkx as nx
import solara

from tipwatch.visualization.app.controls import use_settings
from tipwatch.visualization.app.frame import columns, use_redraw
from tipwatch.visualization.app.invasion.run import OPENING, InvasionRun, invasion_form, start_invasion
from tipwatch.visualization.app.invasion.views import CollapseRisk, InvasionAgents, InvasionCounts
from tipwatch.visualization.app.networks import GIVEN, OwnNetwork, own_network
from tipwatch.visualization.app.run_page import RunPage

ABOUT = (
    "Defectors invade a network of cooperators. At each update one agent may copy a neighbour, favouring those who "
    "earn more, until all play alike. Press Play and watch the risk move; click an agent to flip it."
)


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
    settings = use_settings(OPENING | ({"network": GIVEN} if own else {}))
    vulnerability = settings.value["colour"] == "vulnerability"
    return RunPage(
        ABOUT,
        settings,
        invasion_form(settings.value, own),
        build=lambda form: start_invasion(form, own, model_class=model_class),
        views=lambda run: _Views(run, vulnerability, classifier),
        filename="invasion.csv",
        given=[model_class, network],
    )


@solara.component
def _Views(run: InvasionRun, vulnerability: bool, classifier: Any) -> solara.Element:
    use_redraw()
    return columns(
        [InvasionAgents(run.built, vulnerability=vulnerability, rows=run.rows)],
        [CollapseRisk(run.model, classifier=classifier, network=run.network.value), InvasionCounts(run.model)],
    )
