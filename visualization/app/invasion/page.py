"""The invasion page."""

from collections.abc import Sequence
from typing import Any

import networkx as nx
import solara

from tipwatch import abm
from tipwatch.visualization.app.controls import use_settings
from tipwatch.visualization.app.form import Form
from tipwatch.visualization.app.frame import columns, use_redraw
from tipwatch.visualization.app.invasion.prevention import AdviceView, marks, use_advice
from tipwatch.visualization.app.invasion.run import OPENING, InvasionRun, invasion_form, start_invasion
from tipwatch.visualization.app.invasion.views import CollapseRisk, InvasionAgents, InvasionCounts
from tipwatch.visualization.app.networks import OwnNetwork, own_network
from tipwatch.visualization.app.rules import given_entries
from tipwatch.visualization.app.run_page import RunPage

ABOUT = (
    "Defectors invade a network of cooperators. At each update one agent may copy a neighbour, favouring those who "
    "earn more, until all play alike. Press Play and watch the risk move; click an agent to flip it."
)


@solara.component
def InvasionPage(
    *,
    model_class: type | None = None,
    network: nx.Graph | OwnNetwork | None = None,
    rules: Sequence[abm.Rule] = (),
    classifier: Any = None,
) -> solara.Element:
    """The whole invasion page: settings, play controls, the network, the counts and the collapse risk.

    Args:
        model_class: A subclass of `abm.InvasionModel` that takes the same arguments.
        network: A graph, offered first in the menu of networks.
        rules: Rules made by `abm.update_rule`, offered first in the menu of rules.
        classifier: A fitted `ml.Classifier`, whose estimate is shown beside the risk.
    """
    own = own_network(network)
    settings = use_settings(OPENING | given_entries(own, rules))
    form = invasion_form(settings.value, own, rules)
    return RunPage(
        ABOUT,
        settings,
        form,
        build=lambda form: start_invasion(form, own, rules, model_class),
        views=lambda run: _Views(run, form, classifier),
        filename="invasion.csv",
        given=[model_class, network, *rules],
    )


@solara.component
def _Views(run: InvasionRun, form: Form, classifier: Any) -> solara.Element:
    redraw = use_redraw()
    advice, ask = use_advice(run, form)
    shown_at = run.moment

    def apply() -> None:
        if run.moment == shown_at:
            run.apply(advice.value.recorded)
            redraw()

    agents = InvasionAgents(
        run.built,
        vulnerability=form.entries["colour"] == "vulnerability",
        rows=run.rows,
        marked=advice.value and marks(advice.value.plan),
        laid_out_as=run.laid_out_as,
    )
    risk = CollapseRisk(run.model, classifier=classifier, network=run.network and run.network.value)
    return columns([agents, AdviceView(advice, form, on_ask=ask, on_apply=apply)], [risk, InvasionCounts(run.model)])
