"""From a setting to a State: the arrays of its graphs, and the compiled functions that its game and rule need."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tipwatch.abm.evolution.batches import NEVER, Bounds
from tipwatch.abm.evolution.dynamics import Dynamics
from tipwatch.abm.evolution.game import PairGame
from tipwatch.abm.evolution.general import fermi, payoffs, pots, turns, updating
from tipwatch.abm.evolution.general.group_payoffs import REMEMBERED, earning_in_groups
from tipwatch.abm.evolution.general.state import Links, State
from tipwatch.abm.evolution.population import equip
from tipwatch.abm.evolution.randomness import Random
from tipwatch.abm.evolution.rules import FERMI
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.evolution.starts import FREE
from tipwatch.abm.networks import Arcs
from tipwatch.core import checks
from tipwatch.core.structs import address_of

# In public goods a switch changes the payoffs of all who share a group with the node. Beyond this many, on average, it
# is cheaper to work out two payoffs when they are compared.
MOST_PAYOFFS_A_SWITCH = 45


def new_state(setting: Setting, bounds: Bounds, *, seed: int = 0, run: int = 0, shortcuts: bool = True) -> State:
    """Room for a run on that run's graphs. Its strategies must be written next, and `engine.restart` called."""
    dynamics, n, strategies = setting.dynamics, setting.n, len(setting.dynamics.strategies)
    if (plan := setting.prepared.get(shortcuts)) is None:
        plan = _plan(setting, seed, run, shortcuts)
        setting.prepared["stages"] = setting.prepared.get("stages") or stage_tables(dynamics, setting.unit)
        if not setting.varies:
            setting.prepared[shortcuts] = plan
    state = State(**plan.fields, **setting.prepared["stages"], n=n, rng=Random(), links=np.zeros(3, np.int64))
    for name, (shape, dtype) in plan.sizes.items():
        setattr(state, name, np.zeros(shape, dtype))
    state.strategy = state.playing = np.zeros(n, np.int16)
    state.counts = state.census = np.zeros(strategies, np.int64)
    state.numbers = np.zeros(len(dynamics.stages[0].game.numbers) + 1)
    state.focal, state.high = bounds.strategy, bounds.high
    state.low, state.low_by_generation = (-1, bounds.low) if bounds.by_generation else (bounds.low, -1)
    state.everyone = n if dynamics.rule.copies and not dynamics.mutates else NEVER
    equip(state, dynamics, earn=plan.earn)
    return state


def stage_tables(dynamics: Dynamics, unit: int) -> dict[str, np.ndarray]:
    """The numbers of each stage that differs from the one before, and the update at which it ends."""
    rows = [(selection, mutation, game.span or 0, *game.numbers) for _, game, selection, mutation in dynamics.stages]
    table, starts = np.array(rows, float), np.array([min(stage.step * unit, NEVER) for stage in dynamics.stages])
    differs = np.append(True, (table[1:] != table[:-1]).any(axis=1))
    return {"stages": table[differs], "stage_ends": np.append(starts[differs][1:], NEVER)}


@dataclass
class Plan:
    """The fields that runs on the same graphs share, the shape and type of each run's own arrays, and functions."""

    fields: dict[str, Any]
    sizes: dict[str, tuple[Any, Any]]
    earn: int = 0
    play: Any = updating.play_in_turn
    switch: Any = updating.switch
    refresh: Any = updating.refresh
    move: Any = None


def _plan(setting: Setting, seed: int, run: int, shortcuts: bool) -> Plan:
    dynamics, n, rule = setting.dynamics, setting.n, setting.dynamics.rule
    incoming, outgoing = setting.source.arcs(seed, run)
    earning, paying = setting.interaction_arcs(seed, run) or (incoming, outgoing)
    learning, reverse = (outgoing, incoming) if rule.by_fitness else (incoming, outgoing)
    game, averaged = dynamics.stages[0].game, dynamics.payoff == "averaged"
    reach = earning.totals() + (dynamics.self_play or not isinstance(game, PairGame))
    fields = {
        "starts": learning.starts[:-1],
        "stops": learning.starts[1:],
        "others": learning.neighbours,
        "link_weights": np.zeros(0) if learning.weights is None else learning.weights,
        "reverse": _links(reverse) if setting.source.directed else Links(),
        "earning": _links(earning),
        "paying": _links(paying),
        "committed": setting.committed != FREE,
        "reach": np.ones(n) if averaged else reach,
        "divisor": np.where(reach > 0, reach, 1) if averaged else np.zeros(0),
        "self_play": dynamics.self_play,
        "synchronous": dynamics.update == "synchronous",
    }
    plan = Plan(fields, {})
    is_fermi = shortcuts and rule.table == FERMI and not fields["synchronous"]
    if isinstance(game, PairGame):
        has_words = is_fermi and len(game.strategies) <= fermi.STRATEGY + 1
    elif game.cost:
        groups = np.diff(earning.starts) + 1
        fields["stake"] = 1 / groups if game.cost == "per_player" else np.ones(n)
        fields["portion"] = 1 / (np.diff(paying.starts) + 1)
        is_simple = earning is paying and earning.weights is None and not averaged
        has_words = is_fermi and is_simple and (reach**2).mean() <= MOST_PAYOFFS_A_SWITCH
    else:
        has_words = is_fermi = False
    (_keep_words if has_words else _keep_tallies)(plan, game, earning, paying)

    if has_words or (is_fermi and "stake" in fields):
        plan.play = fermi.play_words if has_words else pots.play_pots
        fields |= _models(learning, setting.committed != FREE)
        plan.sizes["turns"] = (4, turns.AHEAD), np.uint32
    else:
        fields["rule"] = rule.address
    if rule.by_fitness:
        plan.play, plan.switch, plan.refresh = updating.play_by_fitness, updating.switch_in_tree, updating.refresh_tree
        plan.sizes["tree"] = 2 * n, float
    elif fields["synchronous"]:
        plan.play, plan.sizes["upcoming"] = updating.play_at_once, (n, np.int16)
    fields |= {
        "play": address_of(plan.play, None, State, int),
        "switch": address_of(plan.switch, None, State, int, int),
        "refresh": address_of(plan.refresh, None, State),
        "move": address_of(plan.move, None, State, int, int, int) if plan.move else 0,
    }
    return plan


def _keep_words(plan: Plan, game: Any, earning: Arcs, paying: Arcs) -> None:
    fields, divisor = plan.fields, plan.fields["divisor"]
    if len(divisor):
        fields["earning"] = _links(_divided(earning, np.repeat(divisor, np.diff(earning.starts))))
        fields["paying"] = _links(_divided(paying, divisor[paying.neighbours]))
    fields["heaviest"] = fields["reach"].max()
    fields["symmetric"] = earning is paying and not fields["self_play"] and not len(divisor)
    tables = {"scaled": float, "scaled_given": float, "whole": int, "whole_given": int}
    plan.sizes |= {name: (len(game.numbers), kind) for name, kind in tables.items()}
    plan.sizes |= {"words": (len(fields["reach"]), int), "bars": (turns.BINS + 1, int)}
    plan.switch, plan.refresh = fermi.switch_words, fermi.refresh_words
    plan.earn = address_of(fermi.earn_from_words, float, State, int)


def _keep_tallies(plan: Plan, game: Any, earning: Arcs, paying: Arcs) -> None:
    fields, n, strategies = plan.fields, len(earning.starts) - 1, len(game.strategies)
    if (size := 8 * n * strategies) > 1e8:
        checks.fits_in_memory(f"{strategies} strategies on {n:,} nodes", size, cure="use fewer of either")
    plan.sizes["tally"] = (n, strategies), float
    if isinstance(game, PairGame):
        paying = _on_grid(paying, earning.totals())
        fields |= {"paying": _links(paying), "blank": np.bincount(paying.neighbours, paying.weights, n).astype(float)}
        plan.earn, plan.move = address_of(payoffs.earn_in_pairs, float, State, int), payoffs.move_in_pairs
    elif game.cost:
        fields["blank"] = _full_pots(earning, fields["stake"], fields["portion"])
        plan.sizes |= {"tally": ((n, 1), float), "members": (strategies, int)}
        plan.earn, plan.move = address_of(payoffs.earn_public_goods, float, State, int), payoffs.move_public_goods
    else:
        fields["blank"] = np.diff(paying.starts) + 1.0
        plan.sizes |= {"members": (strategies, int), "questions": (REMEMBERED, int), "answers": (REMEMBERED, float)}
        plan.earn = game.code.address(earning_in_groups, game.strategies, len(game.parameters))
        plan.move = payoffs.move_in_groups


def _links(arcs: Arcs) -> Links:
    weights = np.zeros(0) if arcs.weights is None else arcs.weights
    return Links(starts=arcs.starts.view(np.uint32), others=arcs.neighbours.view(np.uint32), weights=weights)


def _divided(arcs: Arcs, divisors: np.ndarray) -> Arcs:
    return arcs._replace(weights=(1 if arcs.weights is None else arcs.weights) / divisors)


def _on_grid(paying: Arcs, totals: np.ndarray) -> Arcs:
    """Each weight rounded to the last bit of its receiver's total, which makes all sums of them exact."""
    if paying.weights is None:
        return paying
    grid = np.spacing(2 * totals)[paying.neighbours]
    return paying._replace(weights=np.round(paying.weights / grid) * grid)


def _full_pots(earning: Arcs, stake: np.ndarray, portion: np.ndarray) -> np.ndarray:
    paid = np.repeat(stake, np.diff(earning.starts)) * portion[earning.neighbours] + payoffs.GRID - payoffs.GRID
    return np.bincount(earning.neighbours, paid, len(stake)) + (stake * portion + payoffs.GRID - payoffs.GRID)


def _models(learning: Arcs, committed: np.ndarray) -> dict[str, Any]:
    """Whom each node looks at under the Fermi rule. One that is committed, or has no neighbour, looks at itself."""
    starts, others, weights = learning
    degrees = np.diff(starts)
    if committed.any():
        others = np.where(
            np.repeat(committed, degrees), np.repeat(np.arange(len(degrees), dtype=np.int32), degrees), others
        )
    if len(alone := np.flatnonzero(degrees == 0)):
        others, degrees = np.insert(others, starts[alone], alone), np.maximum(degrees, 1)
        weights = None if weights is None else np.insert(weights, starts[alone], 1)
        starts = np.append(0, np.cumsum(degrees)).astype(np.int32)
    models, aliases = _links(Arcs(starts, others)), np.empty((0 if weights is None else len(others), 3), np.uint32)
    if weights is not None:
        turns.fill_aliases(models.starts, models.others, weights, aliases)
    return {"models": models, "aliases": aliases, "regular": degrees[0] if (degrees == degrees[0]).all() else 0}
