"""The collapse risk, estimated in short batches so that it shows early, sharpens, and stops when out of date."""

import itertools
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tipwatch import abm
from tipwatch.abm.networks import Source
from tipwatch.core import intervals
from tipwatch.core.seeds import child_seed

CONTINUATIONS, FEW_CONTINUATIONS = 4000, 30
BATCH_SECONDS, PATIENCE_SECONDS = 0.15, 15


class Risk(NamedTuple):
    """The collapse risk at one update, from this many continuations, of which `undecided` never froze."""

    update: int
    estimate: intervals.Estimate
    continuations: int
    undecided: int = 0


def sharpening_risk(snapshot: abm.Snapshot, update: int, seed: int) -> Iterator[Risk]:
    """What `InvasionModel.collapse_risk` estimates, from ever more continuations. `update` is the model's step."""
    defects = snapshot.defects
    if defects.all() or not defects.any():
        yield Risk(update, intervals.Estimate(*[float(defects[0])] * 3), 0)
        return
    limit, began = step_limit(snapshot.network), time.monotonic()
    collapses = decided = total = 0
    size, shown = max(1, 50_000_000 // limit), began
    for batch in itertools.count():
        collapsed, finished = snapshot.play_on(
            continuations=min(size, CONTINUATIONS - total),
            max_steps=limit,
            rng=child_seed(seed, update, batch),
            workers=1,
        )
        collapses, decided, total = collapses + collapsed.sum(), decided + finished.sum(), total + finished.size
        now = time.monotonic()
        done = total == CONTINUATIONS or now - began > PATIENCE_SECONDS
        if done or now - shown > (BATCH_SECONDS if total >= FEW_CONTINUATIONS else 10 * BATCH_SECONDS):
            undecided = int(total - decided)
            yield Risk(update, intervals.proportion(int(collapses), int(decided), unknown=undecided), total, undecided)
            shown = now
        if done:
            return
        size = max(1, min(2 * size, int(BATCH_SECONDS * total / (now - began + 1e-9))))


def step_limit(source: Source) -> int:
    """Where coexisting strategies are given up on. It is lower than an ensemble's, to keep each batch short."""
    return int(np.clip(50 * source.n**2, 500_000, 50_000_000))
