"""The agents that the user has clicked. The exported code repeats these flips, and a classifier must wait them out."""

from collections.abc import Hashable
from weakref import WeakKeyDictionary

import mesa

from tipwatch import abm

_made: WeakKeyDictionary[mesa.Model, list[tuple[int, Hashable]]] = WeakKeyDictionary()


def flip(model: abm.InvasionModel, node: Hashable) -> None:
    """Switch the strategy on this node."""
    model.agent_at(node).defects ^= True
    _made.setdefault(model, []).append((model.steps, node))


def flips_of(model: mesa.Model) -> list[tuple[int, Hashable]]:
    """Each flip's step and node, oldest first."""
    return _made.get(model, [])
