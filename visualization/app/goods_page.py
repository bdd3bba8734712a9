"""The public goods page."""

import math
from typing import Any

import networkx as nx
import solara

from tipwatch import abm
from tipwatch.visualization.app.controls import SEED, Controls, choice, field
from tipwatch.visualization.app.frame import building, columns, page, use_redraw
from tipwatch.visualization.app.goods_views import Cooperation, PublicGoodsNetwork, TippingWarnings
from tipwatch.visualization.app.networks import (
    GIVEN,
    NO_NETWORK,
    OwnNetwork,
    chosen_network,
    network_fields,
    own_network,
)
from tipwatch.visualization.app.run import Run, RunToolbar, speed_field, use_run

ABOUT = (
    "Each round, agents may pay into a common pot, and they learn from the free riders around them. Cooperation wears "
    "away slowly, then tips. Press Play: the indicators see nothing after the present round, and may sound an alarm."
)
OPENING: dict[str, Any] = {
    "network": "goh",
    "n": 300,
    "mean_degree": 4,
    "deviation": 0.04,
    "learning_rate": None,
    "enhancement": 1.6,
}
OPENING |= {"centrality": "eigenvector", "revival": False, "rng": 3, "speed": "5"}
FIELDS = [
    field("number", "deviation", "Deviation", step=0.01, half=True, help="The share of free riders at the start"),
    field("number", "learning_rate", "Learning rate", step=0.01, half=True, placeholder="auto", help="0: never tips"),
    field("number", "enhancement", "Enhancement", step=0.1, half=True, help="What the pot is multiplied by"),
    SEED,
    field("switch", "revival", "Revive after the collapse"),
]
CENTRALITY = choice("centrality", "Core by", {"eigenvector": "Eigenvector centrality", "closeness": "Closeness"})


@solara.component
def PublicGoodsPage(
    *, model_class: type | None = None, network: nx.Graph | OwnNetwork | None = None, detector: Any = None
) -> solara.Element:
    """The whole public goods page: settings, play controls, the agents, cooperation and the warnings.

    Args:
        model_class: A subclass of `abm.PublicGoodsModel` that takes the same arguments.
        network: A graph, offered first in the menu of networks.
        detector: A fitted `ml.TippingDetector`, whose warning is shown beside the indicators.
    """
    own = own_network(network)
    settings = solara.use_reactive(OPENING | ({"network": GIVEN} if own else {}))
    now = settings.value
    linked = now["network"] != NO_NETWORK
    fields = network_fields(now, own, **{NO_NETWORK: "None: all play all"}) + [CENTRALITY] * linked + FIELDS

    def build() -> Run:
        names = ["centrality" if linked else "n", *(entry["name"] for entry in FIELDS)]
        arguments = {name: now[name] for name in names}
        return Run(model_class or abm.PublicGoodsModel, chosen_network(now, own), arguments, unit="round")

    run, problem = use_run(build, fields, now, model_class, network)
    body = [building(problem)]
    if run:
        body = [
            RunToolbar(run, settings, status=_status, filename="public-goods.csv"),
            _Views(run, detector),
        ]
    return page(ABOUT, [Controls([*fields, speed_field("Rounds per frame")], settings)], *body, problem=problem)


@solara.component
def _Views(run: Run, detector: Any) -> solara.Element:
    use_redraw()
    return columns(
        [PublicGoodsNetwork(run.model, rows=run.rows), Cooperation(run.model)],
        [TippingWarnings(run.model, detector=detector)],
    )


def _status(model: abm.PublicGoodsModel) -> str:
    tipping = "" if math.isnan(model.tipping) else f" It tipped in round {model.tipping:,.0f}."
    return f"Round {model.round:,}. Cooperation: {model.cooperation:.0%}.{tipping}"
