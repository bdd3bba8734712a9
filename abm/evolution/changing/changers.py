"""The two ways in which a network changes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tipwatch.abm.evolution.dynamics import Changer, Varying
from tipwatch.abm.evolution.game import varies
from tipwatch.core import checks

if TYPE_CHECKING:
    from tipwatch.abm.evolution.run import Run
    from tipwatch.abm.evolution.setting import Setting


@dataclass(frozen=True)
class _Chances(Changer):
    """One whose fields are all probabilities."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not varies(value):
                object.__setattr__(self, name, checks.number(name, value, low=0, high=1))

    def start_run(self, setting: Setting, strategies: np.ndarray, *, seed: int, number: int) -> Run:
        from tipwatch.abm.evolution.changing.run import ChangingRun

        return ChangingRun(setting, strategies, seed=seed, number=number)


@dataclass(frozen=True)
class Newcomers(_Chances):
    """The `rule` of Cavaliere et al. (2012), in which each update replaces a node by a newcomer.

    A role model is drawn from everyone by fitness. The newcomer takes its strategy, or a random one if it mutates, and
    links to it and to its neighbours. A random old node leaves, unless it is committed, and passes on its label.

    Attributes:
        p: The chance of a link to the role model. Like `q`, it may be a `Schedule` or a function of the generation.
        q: The chance of a link to each of the role model's neighbours.
    """

    name: ClassVar[str] = "newcomers"
    p: Varying[float] = 0.6
    q: Varying[float] = 0.85


@dataclass(frozen=True)
class PartnerSwitching(_Chances):
    """A `rewiring` after Santos, Pacheco and Lenaerts (2006), in which nodes drop bad partners.

    A random node looks at a random neighbour. If it would earn more from some other strategy than that neighbour's, it
    moves the link to a random one of the neighbour's neighbours, unless that is itself or its neighbour already. The
    number of links stays, and a connected network stays so.

    Attributes:
        rate: The chance that an update tries this in place of a change of strategy. It may be a `Schedule` or a
            function of the generation.
    """

    name: ClassVar[str] = "partner_switching"
    uses_fitness: ClassVar[bool] = False
    rate: Varying[float] = 0.5
