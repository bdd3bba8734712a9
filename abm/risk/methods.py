"""An invasion's chance to a given precision, by the exact chain, plain runs, the martingale or splitting."""

import functools
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from tipwatch.abm.risk.counting import by_counting
from tipwatch.abm.risk.invasion import Invasion
from tipwatch.abm.risk.martingale import Martingale, Traced, by_martingale, runs_needed
from tipwatch.abm.risk.precision import sharpest, to_precision
from tipwatch.abm.risk.process import Goal, batches
from tipwatch.abm.risk.splitting import by_splitting
from tipwatch.abm.theory.exact import Chain
from tipwatch.abm.theory.neutral import reproductive_values
from tipwatch.core.errors import InputError
from tipwatch.core.intervals import Chance, Estimate
from tipwatch.core.seeds import generator, seed_from

METHODS = ("auto", "exact", "runs", "martingale", "splitting")
# Up to this size the exact chain takes about a second at most.
SMALL = 15
NEEDS = (
    "The martingale estimator needs a constant game, asynchronous updates and a rule that is a voter model without "
    "selection; leave method out."
)


def chance_of(
    invasion: Invasion, *, method: str = "auto", seed: int, progress: bool, small: int = SMALL, rare_after: float = 1000
) -> Chance:
    """The chance that the invaders take over, to the invasion's goal.

    Up to `small` nodes it is solved if it can be. At least `rare_after` runs are counted before splitting is tried.
    """
    goal, rng = invasion.goal, generator(seed)
    if not np.isfinite(score := invasion.start(1, 0).scores[0]) and not np.isnan(score):
        return Chance(*[float(score > 0)] * 3, method="exact")
    if method == "exact":
        return solved(invasion)
    if method == "runs":
        return sharpest(by_counting(invasion, goal, rng), goal, progress=progress)
    if method == "splitting":
        return sharpest(by_splitting(invasion, goal, rng), goal, progress=progress)
    if method == "martingale":
        return sharpest(_only_martingale(invasion, rng), goal, progress=progress)
    if invasion.setting.n <= small:
        with suppress(InputError):
            return solved(invasion)
    # An invader without an advantage fixes in proportion to its number, and that is not rare.
    rare_after = max(rare_after, 100 / max(invasion.start_shares().mean(), 1 / invasion.setting.n))
    shortcut = functools.partial(_shortcut, invasion)
    return to_precision(invasion, goal, seed=seed, rare_after=rare_after, shortcut=shortcut, progress=progress)


def solved(invasion: Invasion, *, with_time: bool = True) -> Chance:
    """The exact chain's answer. Its interval covers the solver's error."""
    if not invasion.is_plain:
        raise InputError("The exact chain needs a constant game and asynchronous updates; leave method out.")
    assert invasion.invader is not None
    chain = Chain(invasion.setting, resident=invasion.resident, invader=invasion.invader)
    openings = chain.openings(invasion.strategies == invasion.invader, invasion.drawn)
    value = min(1.0, float(chain.chances[openings, 0].mean()))
    time = _almost(float(chain.steps[openings, 0].mean()) / value) if value and with_time else None
    return Chance(value, _almost(value).low, min(1.0, _almost(value).high), method="exact", time=time)


def _almost(value: float) -> Estimate:
    return Estimate(value, value * (1 - 1e-9), value * (1 + 1e-9))


def martingale_for(invasion: Invasion, chance: float) -> Martingale | None:
    """The estimator, yet to be fitted, if it applies."""
    setting = invasion.setting
    if not invasion.is_plain or (setting.committed >= 0).any() or not invasion.is_traceable:
        return None
    values = reproductive_values(setting.source, setting.dynamics)
    return None if values is None else Martingale(invasion, values, chance)


def pilot(martingale: Martingale, runs: int, rng: np.random.Generator) -> Traced:
    invasion = martingale.invasion
    starts = (invasion.start(size, seed_from(rng)).states for size in batches(runs, invasion.capacity))
    return Traced(*map(np.concatenate, zip(*(martingale.trace(states, rng) for states in starts), strict=True)))


def _shortcut(invasion: Invasion, counted: Chance, rng: np.random.Generator) -> Iterator[Chance] | None:
    """The martingale's estimates, if a pilot shows that they are quicker than counting on."""
    goal, runs = invasion.goal, runs_needed(counted)
    if counted.runs * goal.shortfall(counted, 0) < 8 * runs:
        return None
    if (martingale := martingale_for(invasion, counted.value)) is None:
        return None
    gain = martingale.fit(pilot(martingale, runs, rng))
    return by_martingale(martingale, goal, rng, fewest=runs) if gain > 1.2 else None


def _only_martingale(invasion: Invasion, rng: np.random.Generator) -> Iterator[Chance]:
    if martingale_for(invasion, 0.5) is None:
        raise InputError(NEEDS)
    *_, rough = by_counting(invasion, Goal(0.5, None), rng)
    martingale = martingale_for(invasion, rough.value)
    assert martingale is not None
    martingale.fit(pilot(martingale, runs_needed(rough), rng))
    yield from by_martingale(martingale, invasion.goal, rng, fewest=runs_needed(rough))
