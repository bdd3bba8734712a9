"""Recipes: small frozen descriptions of a kind of graph, from which each run draws its own."""

import dataclasses
import json
import math
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from tipwatch.abm.networks import generators
from tipwatch.abm.networks.structure import Adjacency, Source, fill_adjacency
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, seed_from

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr

MOST_LINKS = 50_000_000


@dataclass(frozen=True)
class Recipe(Source):
    """A kind of graph with exactly `n` nodes.

    A draw that falls into pieces is joined up: for each smaller piece, one link that lies on a cycle is moved to
    run from a uniform node of that piece to a uniform node of the largest. The numbers of nodes and links stay.
    """

    name: ClassVar[str]
    n: int = 100
    _: KW_ONLY
    mean_degree: float = 4

    def __post_init__(self) -> None:
        self._keep("n", checks.whole("n", self.n, low=3, high=MOST_LINKS))
        self._keep("mean_degree", checks.number("mean_degree", self.mean_degree, low=0, high=self.n - 1))
        if hasattr(self, "connected"):
            object.__setattr__(self, "connected", checks.switch("connected", self.connected))
        self._check()
        if self.link_count > MOST_LINKS:
            raise InputError(f"{self} has over {MOST_LINKS:,} links; lower n or mean_degree.")
        if self.link_count < (self.n - 1 if self.is_connected else 1):
            raise InputError(f"{self} has too few links to connect its nodes; give a mean_degree of at least 2.")

    def build(self, rng: Rng = None) -> nx.Graph:
        """Draw one graph: the one that run 0 of an ensemble with the same seed plays on."""
        checks.fits_in_memory(str(self), 500 * (self.n + self.link_count), cure="lower n or mean_degree")
        return self.graph(seed_from(rng), 0)

    @property
    def link_count(self) -> int:
        return round(self.n * self.mean_degree / 2)

    def stack(self, seed: int, runs: np.ndarray) -> Adjacency:
        graphs = self._empty_stack(len(runs))
        kind, shape = self._generator()
        generators.draw_graphs(kind, float(shape), self.is_connected, seed, np.array(runs, np.int64), graphs)
        return graphs

    def record(self, dataset: xr.Dataset) -> None:
        dataset.attrs["network"] = json.dumps({"kind": self.name, **dataclasses.asdict(self)})

    def _keep(self, field: str, value: float) -> None:
        # 4 and 4.0 must describe one recipe, in a sweep's table and in a saved file alike.
        object.__setattr__(self, field, int(value) if value == int(value) else value)

    def _empty_stack(self, graphs: int) -> Adjacency:
        return Adjacency(np.empty((graphs, self.n + 1), np.int32), np.empty((graphs, 2 * self.link_count), np.int32))

    def _check(self) -> None:
        """Check what is particular to this kind."""

    def _check_even_degree(self) -> None:
        if self.mean_degree % 2 or not self.mean_degree:
            raise InputError(f"mean_degree is {self.mean_degree}; {type(self).__name__} needs an even one, such as 4.")

    def _generator(self) -> tuple[Any, float]:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class SmallWorld(Recipe):
    """Watts and Strogatz's ring, in which each link has one end moved to a uniform node with probability `rewiring`."""

    name = "small_world"
    rewiring: float = 0.2

    def _check(self) -> None:
        self._check_even_degree()
        self._keep("rewiring", checks.number("rewiring", self.rewiring, low=0, high=1))

    def _generator(self) -> tuple[Any, float]:
        return generators.small_world, self.rewiring


@dataclass(frozen=True, kw_only=True)
class RandomNetwork(Recipe):
    """Erdős and Rényi's graph of n·mean_degree/2 uniform links. `connected=False` leaves its pieces unjoined."""

    name = "random"
    connected: bool = True

    def _generator(self) -> tuple[Any, float]:
        return generators.random, 0


@dataclass(frozen=True, kw_only=True)
class BarabasiAlbert(Recipe):
    """A scale-free graph grown from a star, each newcomer linking to mean_degree/2 nodes drawn by degree."""

    name = "barabasi_albert"

    @property
    def link_count(self) -> int:
        each = int(self.mean_degree) // 2
        return each * (self.n - each)

    def _check(self) -> None:
        self._check_even_degree()

    def _generator(self) -> tuple[Any, float]:
        return generators.preferential, self.mean_degree // 2


@dataclass(frozen=True, kw_only=True)
class Goh(Recipe):
    """The static scale-free graph of Goh, Kahng and Kim.

    Node i has the weight i^−gamma, for `gamma` from 0 to 2, and both ends of each link are drawn by weight, without
    loops or repeats. `connected=False` keeps the isolated nodes that this leaves.
    """

    name = "goh"
    gamma: float = 1
    connected: bool = True

    def _check(self) -> None:
        self._keep("gamma", checks.number("gamma", self.gamma, low=0, high=2))

    def _generator(self) -> tuple[Any, float]:
        return generators.static, self.gamma


@dataclass(frozen=True, kw_only=True)
class Lattice(Recipe):
    """A grid with wrapped edges, as nearly square as n allows, numbered row by row.

    `mean_degree` is 4 (von Neumann), 6 (triangular) or 8 (Moore); 2 gives a ring.
    """

    name = "lattice"
    varies = False

    @property
    def rows(self) -> int:
        """The grid's shorter side."""
        divisors = (rows for rows in range(math.isqrt(self.n), 0, -1) if self.n % rows == 0)
        return 1 if self.mean_degree == 2 else next(divisors)

    def stack(self, seed: int, runs: np.ndarray) -> Adjacency:
        return self._graphs

    @cached_property
    def _graphs(self) -> Adjacency:
        checks.fits_in_memory(str(self), 24 * (self.n + self.link_count), cure="lower n or mean_degree")
        grid = np.arange(self.n, dtype=np.int32).reshape(self.rows, -1)
        shifts = [(0, 1), (1, 0), (1, 1), (1, -1)][: int(self.mean_degree) // 2]
        links = np.stack([np.stack([grid, np.roll(grid, shift, (0, 1))], axis=-1) for shift in shifts])
        graphs = self._empty_stack(1)
        fill_adjacency(
            links.reshape(-1, 2),
            graphs.starts[0],
            graphs.neighbours[0],
            np.empty(self.n, np.int64),
            np.empty(2 * self.link_count, np.int32),
        )
        return graphs

    def __getstate__(self) -> dict[str, float]:
        return dataclasses.asdict(self)

    def _check(self) -> None:
        if self.mean_degree not in (2, 4, 6, 8):
            raise InputError(f"mean_degree is {self.mean_degree}; a Lattice has 2, 4, 6 or 8.")
        if self.mean_degree > 2 and self.rows < 3:
            square = max(3, round(self.n**0.5)) ** 2
            raise InputError(f"{self.n} nodes do not fill a grid with sides of at least 3; try n={square}.")


RECIPES: dict[str, type[Recipe]] = {
    recipe.name: recipe for recipe in (SmallWorld, RandomNetwork, BarabasiAlbert, Goh, Lattice)
}
