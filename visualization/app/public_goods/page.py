"""The public goods page."""

import math
from typing import Any

import networkx as nx
import solara

from tipwatch import abm
from tipwatch.visualization.app.controls import use_settings
from tipwatch.visualization.app.form import SEED, Entries, Field, Form, choice
from tipwatch.visualization.app.frame import columns, use_redraw
from tipwatch.visualization.app.networks import (
    GIVEN,
    NO_NETWORK,
    OwnNetwork,
    chosen_network,
    network_fields,
    own_network,
)
from tipwatch.visualization.app.public_goods.views import Cooperation, PublicGoodsNetwork, TippingWarnings
from tipwatch.visualization.app.recording import call, imported
from tipwatch.visualization.app.run import Run
from tipwatch.visualization.app.run_page import RunPage, speed_field

ABOUT = (
    "Each round, agents may pay into a common pot, and they learn from the free riders around them. Cooperation wears "
    "away slowly, then tips. Press Play: the indicators see nothing after the present round."
)
OPENING = {"network": "goh", "n": "300", "mean_degree": "4", "centrality": "eigenvector", "deviation": "0.04"}
OPENING |= {"learning_rate": "", "enhancement": "1.6", "revival": "no", "rng": "3", "speed": "5"}
CENTRALITIES = {"eigenvector": "Eigenvector centrality", "closeness": "Closeness"}
FIELDS = [
    Field("deviation", "Deviation", step=0.01, help="The share of free riders at the start, below 0.5"),
    Field("learning_rate", "Learning rate", step=0.01, placeholder="auto", help="At 0 it never tips"),
    Field(
        "enhancement",
        "Enhancement",
        step=0.1,
        half=False,
        note="What the pot is multiplied by. Agents ask only if their payoff fell, so below 5 it hardly matters.",
    ),
    Field(
        "revival",
        "Revive after the collapse",
        "switch",
        half=False,
        note="Once cooperation has all but gone, agents learn from contributors instead, and it tips back up.",
    ),
    SEED,
    speed_field("Rounds per frame"),
]


class PublicGoodsRun(Run):
    """A PublicGoodsModel in play."""

    unit = "round"

    def status(self) -> str:
        model = self.model
        tipping = "" if math.isnan(model.tipping) else f" It tipped in round {model.tipping:,.0f}."
        return f"Round {model.round:,}. Cooperation: {model.cooperation:.0%}.{tipping}"


def public_goods_form(entries: Entries, own: OwnNetwork | None = None) -> Form:
    """The controls that these entries call for."""
    core = [choice("centrality", "Core by", CENTRALITIES, half=False)] * (entries["network"] != NO_NETWORK)
    return Form([*network_fields(entries, own, {NO_NETWORK: "None: all play all"}), *core, *FIELDS], entries)


def start_public_goods(form: Form, own: OwnNetwork | None = None, model_class: type | None = None) -> PublicGoodsRun:
    """The run that the form describes."""
    network = chosen_network(form, own)
    names = ["n" if network.value is None else "centrality", "deviation", "learning_rate", "enhancement", "revival"]
    built = call(imported(model_class or abm.PublicGoodsModel), network, **form.values([*names, "rng"]))
    return PublicGoodsRun(built, network)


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
    settings = use_settings(OPENING | ({"network": GIVEN} if own else {}))
    return RunPage(
        ABOUT,
        settings,
        public_goods_form(settings.value, own),
        build=lambda form: start_public_goods(form, own, model_class),
        views=lambda run: _Views(run, detector),
        filename="public-goods.csv",
        given=[model_class, network],
    )


@solara.component
def _Views(run: Run, detector: Any) -> solara.Element:
    use_redraw()
    return columns(
        [PublicGoodsNetwork(run.model, rows=run.rows), Cooperation(run.model)],
        [TippingWarnings(run.model, detector=detector)],
    )
