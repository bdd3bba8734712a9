"""The invasion's estimates, made in short spells so that they show early, sharpen, and stop when out of date."""

import itertools
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tipwatch import abm
from tipwatch.abm.networks import Source
from tipwatch.core import intervals
from tipwatch.core.seeds import child_seed

CONTINUATIONS, FEW_CONTINUATIONS = 4000, 30
INVASIONS, INVASIONS_A_PASS = 2000, 100
SPELL_SECONDS, PATIENCE_SECONDS = 0.15, 15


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
    limit, began = _step_limit(snapshot.network), time.monotonic()
    collapses = decided = total = 0
    size, shown = max(1, 50_000_000 // limit), began
    for spell in itertools.count():
        collapsed, finished = snapshot.play_on(
            continuations=min(size, CONTINUATIONS - total),
            max_steps=limit,
            rng=child_seed(seed, update, spell),
            workers=1,
        )
        collapses, decided, total = collapses + collapsed.sum(), decided + finished.sum(), total + finished.size
        now = time.monotonic()
        done = total == CONTINUATIONS or now - began > PATIENCE_SECONDS
        if done or now - shown > (SPELL_SECONDS if total >= FEW_CONTINUATIONS else 10 * SPELL_SECONDS):
            undecided = int(total - decided)
            yield Risk(update, intervals.proportion(int(collapses), int(decided), unknown=undecided), total, undecided)
            shown = now
        if done:
            return
        size = max(1, min(2 * size, int(SPELL_SECONDS * total / (now - began + 1e-9))))


def sharpening_vulnerability(snapshot: abm.Snapshot, seed: int) -> Iterator[tuple[np.ndarray, str] | None]:
    """Each node's `abm.vulnerability`, NaN until it is known, and what that rests on."""
    source = snapshot.network
    rules = {name: value for name, value in snapshot.dynamics.arguments().items() if name != "mutation"}
    collapses, decided, undecided = np.zeros(source.n), np.zeros(source.n), 0
    began = shown = time.monotonic()
    parts = np.array_split(np.arange(source.n), min(source.n, math.ceil(source.n**2 / 2000)))
    for invasions in range(INVASIONS_A_PASS, INVASIONS + 1, INVASIONS_A_PASS):
        for part in parts:
            table = abm.vulnerability(
                source,
                **rules,
                nodes=[source.labels[position] for position in part],
                runs=INVASIONS_A_PASS,
                max_steps=_step_limit(source),
                rng=child_seed(seed, invasions),
                workers=1,
                progress=False,
            )
            finished = INVASIONS_A_PASS - table["unfinished"].to_numpy()
            collapses[part] += table["collapse_probability"].fillna(0).to_numpy() * finished
            decided[part] += finished
            undecided += table["unfinished"].sum()
            now, whole = time.monotonic(), part is parts[-1]
            if whole or (invasions == INVASIONS_A_PASS and now - shown > 1):
                shown, nodes = now, "each node" if whole else f"{part[-1] + 1:,} of {source.n:,} nodes so far"
                basis = f"Vulnerability from {invasions:,} invasions at {nodes}"
                basis += f"; {undecided:,} that never froze are left out." if undecided else "."
                yield np.divide(collapses, decided, out=np.full(source.n, np.nan), where=decided > 0), basis
            else:
                yield None
        if now - began > PATIENCE_SECONDS:
            return


def _step_limit(source: Source) -> int:
    """Where coexisting strategies are given up on. It is lower than an ensemble's, to keep each spell short."""
    return int(np.clip(50 * source.n**2, 500_000, 50_000_000))
