"""The mix of generated series on which the detector is trained, and to which it is calibrated."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from tipwatch.core import seeds
from tipwatch.core.progress import progress_bar
from tipwatch.core.threads import count_workers
from tipwatch.ml.transitions import backgrounds, own_models, systems
from tipwatch.ml.transitions.features import SHAPE, describe
from tipwatch.ml.transitions.polynomials import KINDS, NO_TRANSITION, UNNAMED_KIND
from tipwatch.ml.transitions.recording import draw_lengths, recorded

Family = Callable[[np.random.Generator, int], tuple[np.ndarray, int]]

CHUNK = 500


def _never(background: Callable[[np.random.Generator, int], np.ndarray]) -> Family:
    return lambda rng, length: (background(rng, length), NO_TRANSITION)


# Each family with its percentage of the mix.
APPROACHING: dict[str, tuple[Family, float]] = {
    "normal form": (partial(systems.approaching, draw=systems.normal_form), 13.5),
    "random system": (partial(systems.approaching, draw=systems.random_system), 9.47),
    "invasion": (partial(own_models.invasion, tips=True), 1),
    "public goods": (partial(own_models.public_goods, tips=True), 1),
    "predator and prey": (partial(own_models.predator_prey, tips=True), 0.03),
}
HARMLESS: dict[str, tuple[Family, float]] = {
    "steady normal form": (partial(systems.steady, draw=systems.normal_form), 15),
    "steady random system": (partial(systems.steady, draw=systems.random_system), 10),
    "receding normal form": (partial(systems.receding, draw=systems.normal_form), 3),
    "receding random system": (partial(systems.receding, draw=systems.random_system), 2),
    "harmless drift": (systems.harmless_drift, 6),
    "steady invasion": (partial(own_models.invasion, tips=False), 1.5),
    "steady public goods": (partial(own_models.public_goods, tips=False), 1.5),
    "steady predator and prey": (partial(own_models.predator_prey, tips=False), 0.03),
    "AR(1)": (_never(backgrounds.autoregressive), 18),
    "resonant noise": (_never(backgrounds.resonant), 3),
    "long memory": (_never(backgrounds.long_memory), 6),
    "cycle": (_never(backgrounds.cycle), 2.47),
    "chaos": (_never(backgrounds.chaos), 0.5),
    "counts": (_never(backgrounds.counts), 2),
    "growth": (_never(backgrounds.growth), 4),
}
FAMILIES = APPROACHING | HARMLESS
_ALLOWED = dict(zip((*range(len(KINDS)), NO_TRANSITION), np.eye(len(KINDS) + 1), strict=True))
_ALLOWED[UNNAMED_KIND] = 1 - _ALLOWED[NO_TRANSITION]
_NAMES = list(FAMILIES)
_BOUNDS = np.cumsum([percent for _, percent in FAMILIES.values()])


class Example(NamedTuple):
    """A record, the family that it came from, and its kind: an index into KINDS, UNNAMED_KIND or NO_TRANSITION."""

    values: np.ndarray
    family: str
    kind: int


def example(seed: int, index: int) -> Example:
    """Record number `index` of the mix. Its length and its recording are drawn apart from its family."""
    recorder, source = seeds.generator(seed, index, 0), seeds.generator(seed, index, 1)
    length, samples = draw_lengths(recorder)
    family = _NAMES[np.searchsorted(_BOUNDS, source.uniform(0, _BOUNDS[-1]))]
    signal, kind = FAMILIES[family][0](source, samples)
    return Example(recorded(recorder, signal, length), family, kind)


def training_set(
    count: int, *, seed: int, workers: int | None = None, progress: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The features of the first `count` examples, and for each a mask of the outcomes that its label allows."""
    features, allowed = np.empty((count, *SHAPE), np.float32), np.empty((count, len(KINDS) + 1), np.float32)
    chunks = [range(start, min(start + CHUNK, count)) for start in range(0, count, CHUNK)]
    results = Parallel(count_workers(workers), return_as="generator")(delayed(_chunk)(seed, rows) for rows in chunks)
    with progress_bar("Generating", count, show=progress) as advance:
        for rows, result in zip(chunks, results, strict=True):
            features[rows], allowed[rows] = result
            advance(len(rows))
    return features, allowed


def _chunk(seed: int, rows: range) -> tuple[np.ndarray, np.ndarray]:
    examples = [example(seed, index) for index in rows]
    return np.array([describe(each.values) for each in examples]), np.array([_ALLOWED[each.kind] for each in examples])
