"""The fixation probability, for any graph, game and rule."""

import dataclasses
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from tipwatch.abm.evolution.dynamics import DEFAULT_GAME, Fitness
from tipwatch.abm.evolution.rule import Rule
from tipwatch.abm.evolution.runner import positions_of, step_limit
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.networks import Network, one_graph
from tipwatch.abm.risk.invasion import Invasion
from tipwatch.abm.risk.methods import METHODS, SMALL, chance_of
from tipwatch.abm.risk.process import Goal
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.intervals import Chance
from tipwatch.core.seeds import Rng, seed_from


def fixation_probability(
    graph: Network,
    *,
    game: Any = DEFAULT_GAME,
    rule: str | Rule = "death_birth",
    selection: Any = 0.1,
    mutant: str = "D",
    resident: str | None = None,
    nodes: Iterable[Hashable] | None = None,
    precision: float = 0.05,
    time_limit: float | None = 60,
    method: str = "auto",
    payoff: str = "accumulated",
    fitness: Fitness = "linear",
    update: str = "asynchronous",
    self_play: bool = False,
    interaction: Network | None = None,
    weight: str | None = "weight",
    max_steps: int | None = None,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool = True,
) -> Chance:
    """The chance that a mutant strategy takes over a population of residents.

    The arguments not listed here are those of `simulate_evolution`. A schedule's keys count updates.

    Args:
        graph: One graph, which may be weighted and directed.
        mutant: The name of the mutant's strategy.
        resident: The name of everyone else's. A game of two strategies needs none.
        nodes: The nodes on which mutants start, all at once. The default is one mutant on a random node.
        precision: The 95% interval's half-width, as a share of the value.
        time_limit: The seconds after which the wider interval is returned, with a note that says so.
        method: "auto" solves the "exact" chain up to 15 nodes. Otherwise it counts "runs", and turns to the
            "martingale" estimator if a pilot shows that to be quicker, or to "splitting" if fixation is rare.
        max_steps: The updates after which a run is left unfinished. The interval lets such runs end either way.

    Returns:
        An Estimate, with its `method` and the mean `time` to fixation in updates, given that it happens. The same
        `rng` gives the same result, unless the time limit comes first.
    """
    goal, method = Goal(precision, time_limit), checks.choice("method", method, METHODS)
    dynamics = {"game": game, "rule": rule, "selection": selection, "payoff": payoff, "fitness": fitness}
    setting = Setting.of(
        one_graph(graph, weight=weight),
        weight=weight,
        interaction=interaction,
        update=update,
        self_play=self_play,
        invasion=False,
        **dynamics,
    )
    if setting.dynamics.changer or setting.dynamics.has_functions or setting.varies:
        raise InputError("A fixation probability needs fixed graphs, and numbers that are constant or on a Schedule.")
    # Two of the game's strategies make an invasion, however many it has.
    setting = dataclasses.replace(setting, invasion=True)
    invader, invaded = _positions(list(setting.dynamics.strategies), mutant, resident)
    strategies = np.full(setting.n, invaded, np.int16)
    if nodes is not None:
        strategies[positions_of(setting.source, nodes)] = invader
    invasion = Invasion(
        setting=setting,
        strategies=strategies,
        drawn=int(nodes is None),
        resident=invaded,
        invader=invader,
        limit=step_limit(setting.source, max_steps),
        goal=goal,
        workers=workers,
    )
    small = SMALL if max_steps is None else 0
    return chance_of(invasion, method=method, seed=seed_from(rng), progress=progress, small=small)


def _positions(names: list[str], mutant: str, resident: str | None) -> tuple[int, int]:
    invader = names.index(checks.choice("mutant", mutant, names))
    others = [name for name in names if name != mutant]
    if resident is None and len(others) > 1:
        raise InputError(f"The game has {len(names)} strategies; name the one invaded, as in resident={others[0]!r}.")
    return invader, names.index(others[0] if resident is None else checks.choice("resident", resident, others))
