"""The arguments that the Mesa model and the ensemble share, checked in one place."""

import warnings
from typing import NamedTuple

import numpy as np

from tipwatch.abm.networks import Adjacency, Network, Source, as_source
from tipwatch.abm.networks.converting import PACKAGE
from tipwatch.abm.public_goods.centrality import CENTRALITIES, halves
from tipwatch.abm.public_goods.kernel import Rule
from tipwatch.core import checks
from tipwatch.core.errors import InputError

DEFAULT_SIZE, DEFAULT_DEVIATION, DEFAULT_RATE, DEFAULT_ENHANCEMENT = 300, 0.04, 0.2, 1.6
MOST_AGENTS = 50_000_000
MOST_CLOSENESS_WORK = 10**11  # nodes × links
NO_GRAPH = Adjacency(np.zeros(1, np.int32), np.zeros(0, np.int32))


class Settings(NamedTuple):
    """Who plays, and by which rule. `source` is None when all play all."""

    source: Source | None
    n: int
    rule: Rule
    centrality: str | None
    rank_isolated: bool

    @property
    def series(self) -> list[str]:
        """The names of the shares that the kernel records, by row."""
        return ["cooperation"] if self.centrality is None else ["cooperation", "core", "periphery"]

    @property
    def link_count(self) -> int:
        return 0 if self.source is None else self.source.link_count

    def arena(self, seed: int, run: int) -> tuple[Adjacency, np.ndarray]:
        """One run's graph, and its agents' membership of the core and the periphery if those are asked for."""
        graph = NO_GRAPH if self.source is None else self.source.adjacency(seed, run)
        if self.centrality is None:
            return graph, np.empty((0, self.n))
        return graph, halves(graph, centrality=self.centrality, rank_isolated=self.rank_isolated)


def settings_from(
    network: Network | None,
    *,
    n: int | None,
    deviation: float,
    learning_rate: float | None,
    enhancement: float,
    revival: bool,
    start: str,
    centrality: str | None,
    rank_isolated: bool,
) -> Settings:
    """Check the arguments of `simulate_public_goods`, and fill in those that depend on the network."""
    source = None if network is None else _plain_source(network)
    if source is None:
        size = DEFAULT_SIZE if n is None else checks.whole("n", n, low=2, high=MOST_AGENTS)
    else:
        size = source.n
    if n is not None and n != size:
        raise InputError(f"n is {n}, but the network has {size:,} nodes; leave n out, or set it in the network.")
    if centrality is not None:
        checks.choice("centrality", centrality, CENTRALITIES)
        if source is None:
            raise InputError("Nobody is central when all play all; give a network, or leave centrality out.")
        if centrality == "closeness" and size * source.link_count > MOST_CLOSENESS_WORK:
            raise InputError(f"Closeness on {source} would take too long; use the eigenvector centrality.")
    if learning_rate is None:
        learning_rate = DEFAULT_RATE if source is None else calibrated_rate(2 * source.link_count / size)
    starts_low = checks.choice("start", start, ("cooperation", "defection")) == "defection"
    rule = checked(Rule(deviation, learning_rate, enhancement, revival, starts_low))
    return Settings(source, size, rule, centrality, checks.switch("rank_isolated", rank_isolated))


def _plain_source(network: Network) -> Source:
    """The paper's rule counts neighbours, and says nothing of weights or direction."""
    source = as_source(network, connected=False)
    if source.directed:
        raise InputError(
            "The graph is directed, but in this game influence is mutual; make it undirected "
            "(graph.to_undirected(), or --undirected on the command line)."
        )
    if source.weighted:
        warnings.warn("In this game, link weights are not used.", skip_file_prefixes=(PACKAGE,), stacklevel=2)
    return as_source(source, connected=False, weight=None)


def checked(rule: Rule) -> Rule:
    """The rule in the types that the kernel is compiled for."""
    deviation = checks.number("deviation", rule.deviation, low=0)
    if deviation >= 0.5:
        raise InputError(f"deviation is {deviation:g}, which starts past the tipping point; give a share below 0.5.")
    return Rule(
        deviation,
        checks.number("learning_rate", rule.learning_rate, low=0),
        checks.number("enhancement", rule.enhancement, low=0),
        checks.switch("revival", rule.revival),
        rule.starts_low,
    )


def calibrated_rate(mean_degree: float) -> float:
    """The learning rate at which a network tips about as late as all playing all do at 0.2.

    The share x of free riders grows in proportion to the rate times the mean cube of their share among k neighbours,
    which is binomial. The result, to two digits, equates the times from x = 0.04 to 0.5.
    """
    k = max(mean_degree, 1)
    x = np.linspace(DEFAULT_DEVIATION, 0.5, 1000)
    mean_cube = (x + 3 * (k - 1) * x**2 + (k - 1) * (k - 2) * x**3) / k**2
    return float(f"{DEFAULT_RATE * np.trapezoid(1 / mean_cube) / np.trapezoid(1 / x**3):.2g}")
