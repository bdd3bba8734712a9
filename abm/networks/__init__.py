"""Networks: recipes for random graphs, and the arrays that the compiled rules play on."""

from tipwatch.abm.networks.given import GivenGraph
from tipwatch.abm.networks.recipes import RECIPES, BarabasiAlbert, Goh, Lattice, RandomNetwork, Recipe, SmallWorld
from tipwatch.abm.networks.sources import Network, as_source, largest_component, network_of, one_graph
from tipwatch.abm.networks.structure import Adjacency, Arcs, Source

__all__ = [
    "RECIPES",
    "Adjacency",
    "Arcs",
    "BarabasiAlbert",
    "GivenGraph",
    "Goh",
    "Lattice",
    "Network",
    "RandomNetwork",
    "Recipe",
    "SmallWorld",
    "Source",
    "as_source",
    "largest_component",
    "network_of",
    "one_graph",
]
