"""Feeding a rule for the next change its own output."""

from collections.abc import Callable

import numpy as np

from tipwatch.ml.forecast.scaling import Scaling, inverse, shifted

# From standardised levels (path, row, column) and the changes between them, to something for each path.
type Rule = Callable[[np.ndarray, np.ndarray], np.ndarray]

# A change this many times the largest in training means that a forecast has run away.
RUNAWAY = 10


def closed_loop(
    rule: Rule, scaling: Scaling, histories: np.ndarray, steps: int, shocks: np.ndarray | None = None
) -> np.ndarray:
    """The values (path, step, column) after `histories`. `shocks` of that shape are added to the rule's changes."""
    paths, rows, columns = histories.shape
    values = np.empty((paths, steps, columns))
    levels = np.concatenate([scaling.levels(histories), values], axis=1)
    changes = np.concatenate([scaling.changes(histories), values], axis=1)
    last, per_level, any_logged = histories[:, -1], inverse(scaling.level_sd), scaling.logged.any()
    floor, ceiling = np.where(scaling.floored & ~scaling.logged, 0, -np.inf), scaling.ceiling
    any_bound = np.isfinite([floor, ceiling]).any()
    with np.errstate(over="ignore", invalid="ignore"):
        for step in range(steps):
            change = rule(levels[:, step : step + rows], changes[:, step : step + rows - 1])
            if shocks is not None:
                change = change + shocks[:, step]
            moved = change * scaling.change_sd + scaling.change_mean
            row = shifted(scaling.logged, last, moved) if any_logged else last + moved
            if any_bound and ((row < floor) | (row > ceiling)).any():
                row = row.clip(floor, ceiling)
                change = scaling.changes(np.stack([last, row], axis=1))[:, 0]
            values[:, step] = last = row
            levels[:, step + rows], changes[:, step + rows - 1] = (row - scaling.level_mean) * per_level, change
    return values


def runs_away(scaling: Scaling, histories: np.ndarray, paths: np.ndarray, largest_change: float) -> np.ndarray:
    """Whether each row (path, step) is infinite, or a jump unlike any in training."""
    jumps = np.abs(scaling.changes(np.concatenate([histories[:, -1:], paths], axis=1)))
    return ~(np.isfinite(paths) & (jumps <= RUNAWAY * max(largest_change, 1))).all(axis=-1)
