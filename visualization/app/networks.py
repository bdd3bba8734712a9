"""The networks that a page offers."""

from collections.abc import Mapping
from typing import NamedTuple

import networkx as nx

from tipwatch import abm
from tipwatch.core.errors import InputError
from tipwatch.visualization.app.form import Entries, Field, Form, choice
from tipwatch.visualization.app.recording import Recorded, call

MOST_AGENTS, MOST_LINKS = 20_000, 200_000
# A large lattice is drawn as an image, a pixel an agent, so it may be larger.
MOST_LATTICE_AGENTS = 90_000
KINDS = {
    "small_world": "Small world",
    "random": "Random",
    "barabasi_albert": "Scale-free (Barabási-Albert)",
    "goh": "Scale-free (Goh)",
    "lattice": "Lattice",
}
GIVEN, NO_NETWORK = "given", "none"


class OwnNetwork(NamedTuple):
    """A user's graph with the code that gives it, and its name in the menu."""

    graph: Recorded
    name: str


def own_network(network: nx.Graph | OwnNetwork | None) -> OwnNetwork | None:
    """A page's `network` argument in one form."""
    if network is None or isinstance(network, OwnNetwork):
        return network
    return OwnNetwork(Recorded(network, "network"), "Your network")


def network_fields(entries: Entries, own: OwnNetwork | None, more: Mapping[str, str] = {}) -> list[Field]:
    """The menu of networks, and the sizes that the chosen one takes."""
    kind = entries["network"]
    fields = [
        choice("network", "Network", {**({GIVEN: own.name} if own else {}), **KINDS, **more}, half=False),
        Field("n", "Agents", low=3, high=MOST_LATTICE_AGENTS if kind == "lattice" else MOST_AGENTS, whole=True),
        Field("mean_degree", "Mean degree", low=2, step=1, help="Links for each agent"),
    ]
    return fields[: {GIVEN: 1, NO_NETWORK: 2}.get(kind, 3)]


def chosen_network(form: Form, own: OwnNetwork | None) -> Recorded:
    """The recipe or the user's graph that the form names, or None if all play all."""
    if form["network"] == NO_NETWORK:
        return Recorded(None, "None")
    if own and form["network"] == GIVEN:
        check_drawable(len(own.graph.value), own.graph.value.number_of_edges())
        return own.graph
    if form["mean_degree"] >= form["n"]:
        raise InputError(f"{form.field('mean_degree')} is {form['mean_degree']}; give less than {form.field('n')}.")
    recipe = call(f"abm.{abm.networks.RECIPES[form['network']].__name__}", **form.values(["n", "mean_degree"]))
    if lattice_rows(recipe.value) is None:
        check_drawable(recipe.value.n, recipe.value.link_count, cure=f"lower {form.field('mean_degree')}")
    return recipe


def lattice_rows(network: object) -> int | None:
    """The number of rows, if the network is a lattice that has several."""
    return network.rows if isinstance(network, abm.Lattice) and network.rows > 1 else None


def check_drawable(agents: int, links: int, *, cure: str = "give a smaller one") -> None:
    """Refuse a network that would swamp the browser."""
    if agents > MOST_AGENTS or links > MOST_LINKS:
        raise InputError(
            f"The network has {agents:,} agents and {links:,} links, and the app draws at most {MOST_AGENTS:,} and "
            f"{MOST_LINKS:,}; {cure}, or use tipwatch simulate."
        )
