"""The risk under a plan, from fresh runs and a given amount of work."""

import dataclasses

import numpy as np

from tipwatch.abm.risk.invasion import Invasion
from tipwatch.abm.risk.methods import chance_of
from tipwatch.abm.risk.process import HAPPENED, Allowance
from tipwatch.core.intervals import Chance
from tipwatch.core.seeds import child_seed

# No measurement goes on beyond this precision.
PRECISION = 0.003
SCOUTS = 64


def patience(invasion: Invasion, seed: int) -> int:
    """The updates after which a run is given up: many times what runs take when nothing is done."""
    n, scouts = invasion.setting.n, SCOUTS if invasion.setting.n <= 300 else SCOUTS // 4
    scouting = dataclasses.replace(invasion, limit=min(invasion.limit, max(20 * n**2, 2_000_000)))
    played = scouting.advance(scouting.start(scouts, seed).states, np.inf, child_seed(seed))
    longest = int(played.steps[np.isinf(played.scores)].max(initial=0))
    # Unless collapses were seen, they may take as long as neutral drift does.
    drift = 0 if (played.scores == HAPPENED).sum() >= 8 else 20 * n**2
    return min(invasion.limit, max(20_000, drift, 20 * longest))


def measure(invasion: Invasion, *, work: float, seed: int) -> Chance:
    """The risk, in which runs that never end count as collapses: committed nodes can hold out among defectors for ever.

    The interval still lets them end either way.
    """
    limited = dataclasses.replace(invasion, goal=Allowance(PRECISION, work))
    # Splitting may not get there within the allowance, so counting first gives a fair bound.
    risk = chance_of(limited, seed=seed, progress=False, small=0, rare_after=work / (40 * invasion.setting.n))
    if not risk.unfinished or risk.method != "runs":
        return dataclasses.replace(risk, note="")
    value = min(1.0, risk.value + risk.unfinished / risk.runs)
    return dataclasses.replace(risk, value=value, note="they count as collapses, since defectors were still there")
