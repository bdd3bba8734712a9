"""The one way from a user's `rng` argument to random numbers."""

import numpy as np

from tipwatch.core import checks

type Rng = int | np.integer | np.random.Generator | None

LARGEST_SEED = 2**63 - 1
# Fifteen digits survive a spreadsheet, and readers that take every number as a float.
PORTABLE_SEEDS = 10**15


def seed_from(rng: Rng) -> int:
    """The seed that a result records: an integer as given, one drawn from a Generator, or a fresh one for None."""
    if rng is None:
        return int(np.random.default_rng().integers(PORTABLE_SEEDS))
    if isinstance(rng, np.random.Generator):
        return int(rng.integers(LARGEST_SEED))
    return checks.whole("rng (the seed)", rng, low=0, high=LARGEST_SEED)


def generator(seed: int, *key: int) -> np.random.Generator:
    """A Generator for the part of the work that `key` names, independent of every other key's."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def child_seed(seed: int, *key: int) -> int:
    """A seed for the part of the work that `key` names."""
    return seed_from(generator(seed, *key))
