"""Who plays what at the start, from a user's arguments."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from tipwatch.abm.evolution.batches import START_STREAM, Openings
from tipwatch.abm.networks import Source
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import generator

DEFAULT_DEFECTOR_FRACTION = 0.1
FREE = -1

type Nodes = Iterable[Hashable]
type Placed = Mapping[str, Nodes]


def opening(
    source: Source, defector_fraction: float | None, defectors: Nodes | None, cooperators: Nodes | None = None
) -> Openings:
    """The one opening of an invasion that these arguments describe."""
    given = {"defector_fraction": defector_fraction, "defectors": defectors, "cooperators": cooperators}
    if len(names := [name for name, value in given.items() if value is not None]) > 1:
        raise InputError(f"Both {names[0]} and {names[1]} are given; give one of them.")
    if defectors is not None:
        return Openings.of_invaders(np.sort(positions_of(source, defectors)))
    if cooperators is not None:
        return Openings.of_invaders(np.delete(np.arange(source.n), positions_of(source, cooperators)))
    share = DEFAULT_DEFECTOR_FRACTION if defector_fraction is None else defector_fraction
    drawn = int(checks.number("defector_fraction", share, low=0, high=1) * source.n + 0.5)
    if 0 < share < 1 and drawn in (0, source.n):
        raise InputError(
            f"A defector_fraction of {share} rounds to {drawn} of {source.n} nodes; "
            f"give one from {1 / source.n:.3g} to {1 - 1 / source.n:.3g}, or name the defectors."
        )
    return Openings.of_invaders(np.zeros(0), drawn)


class Start(NamedTuple):
    """The start of an evolution: by node its strategy or FREE, and how many of the free nodes get each strategy."""

    placed: np.ndarray
    drawn: np.ndarray

    @classmethod
    def of(
        cls,
        source: Source,
        names: tuple[str, ...],
        committed: np.ndarray,
        *,
        shares: Mapping[str, float] | None,
        placed: Placed | None,
    ) -> Self:
        given = by_node("placed", placed, source, names)
        if len(torn := np.flatnonzero((given != FREE) & (committed != FREE) & (given != committed))):
            raise InputError(f"The node {source.labels[torn[0]]!r} is placed as one strategy and committed to another.")
        given = np.maximum(given, committed)
        free = int((given == FREE).sum())
        if shares is None:
            # The nodes that are not placed play the strategies that are not.
            shares = dict.fromkeys(placed or (), 0.0)
            if len(shares) == len(names) and not free:
                return cls(given, np.zeros(len(names), int))
            if len(shares) == len(names):
                raise InputError(f"placed leaves {free:,} nodes without a strategy; place them too, or give shares.")
        return cls(given, _apportion(shares, names, free))

    def draw(self, seed: int, run: int) -> np.ndarray:
        """Each node's strategy in one run."""
        strategies, drawn = self.placed.copy(), np.repeat(np.arange(len(self.drawn)), self.drawn)
        generator(seed, START_STREAM, run).shuffle(drawn)
        strategies[strategies == FREE] = drawn
        return strategies


def _apportion(shares: Mapping[str, float], names: tuple[str, ...], nodes: int) -> np.ndarray:
    """Whole numbers by largest remainder. Strategies that are not named split what is left."""
    if not hasattr(shares, "items"):
        raise InputError(f"shares is {shares!r}; give them by strategy, such as {{{names[0]!r}: 0.5}}.")
    wanted = np.full(len(names), np.nan)
    for name, share in shares.items():
        wanted[position_of(name, names)] = checks.number(f"The share of {name}", share, low=0, high=1)
    total, unnamed = np.nansum(wanted), np.isnan(wanted)
    if total > 1 + 1e-6 or (total < 1 - 1e-6 and not unnamed.any()):
        raise InputError(f"The shares add up to {total:g}; make that 1, or leave out a strategy to take the rest.")
    wanted[unnamed] = max(1 - total, 0) / max(unnamed.sum(), 1)
    exact = wanted / wanted.sum() * nodes
    counts = np.floor(exact).astype(int)
    counts[np.argsort(counts - exact, kind="stable")[: nodes - counts.sum()]] += 1
    if nodes and len(lost := np.flatnonzero((wanted > 1e-6 * unnamed) & (counts == 0) & (total > 0))):
        raise InputError(
            f"A share of {wanted[lost[0]]:.3g} for {names[lost[0]]} rounds to none of {nodes:,} nodes; "
            "raise it, or name nodes in placed."
        )
    return counts


def position_of(strategy: Any, names: tuple[str, ...]) -> int:
    """Where the strategy of this name stands in the game."""
    return names.index(checks.choice("strategy", str(strategy), names))


def by_node(argument: str, nodes: Placed | None, source: Source, names: tuple[str, ...]) -> np.ndarray:
    """Nodes listed by strategy, as each node's strategy or FREE."""
    strategies = np.full(source.n, FREE, np.int16)
    if not isinstance(nodes, Mapping | None):
        raise InputError(
            f"{argument} is a {type(nodes).__name__}; give nodes by strategy, as in {{{names[0]!r}: [0, 1]}}."
        )
    for name, labels in (nodes or {}).items():
        strategy, positions = position_of(name, names), positions_of(source, labels)
        if len(twice := positions[strategies[positions] != FREE]):
            raise InputError(f"In {argument}, the node {source.labels[twice[0]]!r} has two strategies; give it one.")
        strategies[positions] = strategy
    return strategies


def positions_of(source: Source, nodes: Nodes) -> np.ndarray:
    """The positions of the nodes with these labels."""
    if isinstance(nodes, str) or not isinstance(nodes, Iterable):
        raise InputError(f"{nodes!r} is not a list of nodes; give their labels in a list, such as [{nodes!r}].")
    if isinstance(nodes, dict) or hasattr(nodes, "iloc"):
        raise InputError(
            f"The nodes are given as a {type(nodes).__name__}, of which the keys or the values could be meant; "
            "give their labels in a list."
        )
    labels = source.labels
    find: Any = labels.index if isinstance(labels, range) else {node: i for i, node in enumerate(labels)}.__getitem__
    positions: dict[int, None] = {}
    for node in nodes:
        if isinstance(node, bool | np.bool_):
            raise InputError("The nodes are given as True and False; give the labels of those that are meant.")
        try:
            position = find(node.item() if isinstance(node, np.generic) else node)
        except KeyError, TypeError, ValueError:
            examples = ", ".join(map(repr, labels[:3]))
            raise InputError(f"The node {node!r} is not in the graph; use its labels, such as {examples}.") from None
        if position in positions:
            raise InputError(f"The node {node!r} is listed twice; list each node's label once.")
        positions[position] = None
    return np.array(list(positions), np.int32)
