"""From a setting to a State: the arrays of its graphs, and the compiled functions that its game and rule need."""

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
    if (shared := setting.prepared.get(shortcuts)) is None:
        shared = _shared(setting, seed, run, shortcuts)
        setting.prepared["stages"] = setting.prepared.get("stages") or stage_tables(dynamics, setting.unit)
        if not setting.varies:
            setting.prepared[shortcuts] = shared
    fields, sizes, earn = shared
    state = State(**fields, **setting.prepared["stages"], n=n, rng=Random(), links=np.zeros(3, np.int64))
    for name, (shape, dtype) in sizes.items():
        setattr(state, name, np.zeros(shape, dtype))
    state.strategy = state.playing = np.zeros(n, np.int16)
    state.counts = state.census = np.zeros(strategies, np.int64)
    state.numbers = np.zeros(len(dynamics.stages[0].game.numbers) + 1)
    state.focal, state.high = bounds.strategy, bounds.high
    state.low, state.low_by_generation = (-1, bounds.low) if bounds.by_generation else (bounds.low, -1)
    state.everyone = n if dynamics.rule.copies and not dynamics.mutates else NEVER
    equip(state, dynamics, earn=earn)
    return state


def stage_tables(dynamics: Dynamics, unit: int) -> dict[str, np.ndarray]:
    """The numbers of each stage that differs from the one before, and the update at which it ends."""
    rows = [(selection, mutation, game.span or 0, *game.numbers) for _, game, selection, mutation in dynamics.stages]
    table, starts = np.array(rows, float), np.array([min(stage.step * unit, NEVER) for stage in dynamics.stages])
    differs = np.append(True, (table[1:] != table[:-1]).any(axis=1))
    return {"stages": table[differs], "stage_ends": np.append(starts[differs][1:], NEVER)}


def _shared(setting: Setting, seed: int, run: int, shortcuts: bool) -> tuple[dict[str, Any], dict[str, Any], int]:
    """The fields that runs on the same graphs share, the shapes and types of their own arrays, and `earn`."""
    dynamics, n, rule = setting.dynamics, setting.n, setting.dynamics.rule
    game, strategies = dynamics.stages[0].game, len(dynamics.strategies)
    if (size := 8 * n * strategies) > 1e8:
        checks.fits_in_memory(f"{strategies} strategies on {n:,} nodes", size, cure="use fewer of either")
    incoming, outgoing = setting.source.arcs(seed, run)
    earning, paying = setting.interaction_arcs(seed, run) or (incoming, outgoing)
    learning, reverse = (outgoing, incoming) if rule.by_fitness else (incoming, outgoing)
    in_pairs, averaged = isinstance(game, PairGame), dynamics.payoff == "averaged"
    totals = earning.totals()
    reach = totals + (dynamics.self_play or not in_pairs)
    divisor = np.where(reach > 0, reach, 1)
    fields: dict[str, Any] = {
        "starts": learning.starts[:-1],
        "stops": learning.starts[1:],
        "others": learning.neighbours,
        "link_weights": np.zeros(0) if learning.weights is None else learning.weights,
        "reverse": _links(reverse) if setting.source.directed else Links(),
        "committed": setting.committed != FREE,
        "reach": np.ones(n) if averaged else reach,
        "divisor": divisor if averaged else np.zeros(0),
        "self_play": dynamics.self_play,
        "synchronous": dynamics.update == "synchronous",
    }
    is_fermi = shortcuts and rule == "fermi" and not fields["synchronous"]
    sizes: dict[str, Any] = {"tally": ((n, strategies), float)}
    play, switch, refresh, move = updating.play_in_turn, updating.switch, updating.refresh, None
    if not in_pairs and game.cost:
        fields |= _stakes(earning, paying, per_player=game.cost == "per_player")
        is_simple = earning is paying and earning.weights is None and not averaged
        has_words = is_fermi and is_simple and (reach**2).mean() <= MOST_PAYOFFS_A_SWITCH
    else:
        has_words = is_fermi and in_pairs and strategies <= fermi.STRATEGY + 1
    if has_words:
        if averaged:
            earning = _divided(earning, np.repeat(divisor, np.diff(earning.starts)))
            paying = _divided(paying, divisor[paying.neighbours])
        fields["heaviest"] = 1 if averaged else max(reach.max(), 1)
        fields["symmetric"] = earning is paying and not dynamics.self_play
        sizes = {"words": (n, int), "bars": (turns.BINS + 1, int)}
        for name, kind in {"scaled": float, "scaled_given": float, "whole": int, "whole_given": int}.items():
            sizes[name] = len(game.numbers), kind
        play, switch, refresh, earn = fermi.play_words, fermi.switch_words, fermi.refresh_words, fermi.earn_from_words
    elif in_pairs:
        paying = _on_grid(paying, totals)
        fields["blank"] = totals if paying.weights is None else np.bincount(paying.neighbours, paying.weights, n)
        earn, move = payoffs.earn_in_pairs, payoffs.move_in_pairs
    elif game.cost:
        fields["blank"] = _full_pots(earning, fields["stake"], fields["portion"])
        sizes = {"tally": ((n, 1), float), "members": (strategies, int)}
        earn, move = payoffs.earn_public_goods, payoffs.move_public_goods
        play = pots.play_pots if is_fermi else play
    else:
        fields["blank"], sizes["members"] = np.diff(paying.starts) + 1.0, (strategies, int)
        sizes |= {"questions": (REMEMBERED, int), "answers": (REMEMBERED, float)}
        earn, move = None, payoffs.move_in_groups

    if play is not updating.play_in_turn:
        fields |= _models(learning, fields["committed"])
        sizes["turns"] = (4, turns.AHEAD), np.uint32
    else:
        fields["rule"] = rule.address
    if rule.by_fitness:
        play, switch, refresh = updating.play_by_fitness, updating.switch_in_tree, updating.refresh_tree
        sizes["tree"] = 2 * n, float
    elif fields["synchronous"]:
        play, sizes["upcoming"] = updating.play_at_once, (n, np.int16)
    fields |= {
        "earning": _links(earning),
        "paying": _links(paying),
        "play": address_of(play, None, State, int),
        "switch": address_of(switch, None, State, int, int),
        "refresh": address_of(refresh, None, State),
        "move": address_of(move, None, State, int, int, int) if move else 0,
    }
    return (
        fields,
        sizes,
        address_of(earn, float, State, int) if earn else game.code.address(earning_in_groups, game.strategies),
    )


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


def _stakes(earning: Arcs, paying: Arcs, *, per_player: bool) -> dict[str, np.ndarray]:
    groups = np.diff(earning.starts) + 1
    return {"stake": 1 / groups if per_player else np.ones(len(groups)), "portion": 1 / (np.diff(paying.starts) + 1)}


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
