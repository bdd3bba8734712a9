"""The observation windows that a classifier reads."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from tipwatch.core.errors import InputError

INVASION_COUNTS = ("C", "D", "CC", "CD", "DD")
C, D, CC, CD, DD = range(5)
# The ensembles whose question is a collapse within a horizon, so that a run which reaches it has an outcome too.
WITH_HORIZON = ("mesa", "evolution", "windows")
# Fewer long runs than this are each cut into as many stretches, to have something to hold out.
FEWEST_SOURCES = 5


class Windows(NamedTuple):
    """The first steps of some runs, and how each ended."""

    counts: np.ndarray  # (run, step, feature)
    outcome: np.ndarray  # 1 for collapse, 0 for none, NaN where it is not known
    names: np.ndarray
    runs: xr.Dataset | None = None  # the ensemble, from which states can be replayed
    every: float | None = None  # the model's steps between rows, if the input says
    features: tuple[str, ...] | None = None  # None for the five counts of an invasion
    sources: np.ndarray | None = None  # the long run that each window was cut from
    ends: np.ndarray | None = None  # the row by which each run had ended for good; infinite if it never did

    @property
    def model(self) -> str | None:
        """The kind of ensemble, such as "mesa", if the runs say."""
        return None if self.runs is None else self.runs.attrs.get("model")

    @property
    def undecided(self) -> np.ndarray:
        """Whether each run is still going at the window's end. An invasion is while both strategies are left."""
        if self.features is None:
            return (self.counts[:, -1, C] > 0) & (self.counts[:, -1, D] > 0)
        return np.ones(len(self.counts), bool) if self.ends is None else self.ends >= self.counts.shape[1]

    @property
    def replayable(self) -> bool:
        """Whether the runs say how they were simulated, so that their states can be had."""
        if self.runs is None or "seed" not in self.runs.attrs:
            return False
        if self.features is None:
            return "network" in self.runs.attrs
        return self.model in WITH_HORIZON and "collapsed" in self.runs

    @property
    def groups(self) -> np.ndarray | None:
        """A number that windows share if they may overlap, or None if each is a run of its own."""
        if self.sources is None:
            return None
        source = np.unique(self.sources, return_inverse=True)[1]
        if source.max() + 1 >= FEWEST_SOURCES:
            return source
        order, sizes = np.argsort(source, kind="stable"), np.bincount(source)
        place = np.argsort(order) - (sizes.cumsum() - sizes)[source]
        return np.unique(FEWEST_SOURCES * source + FEWEST_SOURCES * place // sizes[source], return_inverse=True)[1]

    def settle(self, probability: np.ndarray) -> np.ndarray:
        """`probability`, with the known outcome in its place for the runs that ended inside the window."""
        ending = self.counts[:, -1, C] == 0 if self.features is None else self.outcome
        return np.where(self.undecided, probability, ending).astype(float)

    def where(self, keep: np.ndarray) -> Windows:
        if keep.all():
            return self
        return self._replace(
            counts=self.counts[keep],
            outcome=self.outcome[keep],
            names=self.names[keep],
            runs=None if self.runs is None else self.runs.isel(run=keep),
            sources=None if self.sources is None else self.sources[keep],
            ends=None if self.ends is None else self.ends[keep],
        )


def time_of(runs: xr.Dataset) -> str:
    """The dimension along which these runs go."""
    return "step" if "counts" in runs else "generation"


def check_length(length: int, window: int, *, trim: bool, what: str) -> None:
    """Refuse a run that is shorter than the window or, without `trim`, longer."""
    if length < window:
        raise InputError(
            f"{what} has {length:,} steps but the window is {window:,}; observe for longer, "
            f"or train with a window of {length:,}."
        )
    if length > window and not trim:
        raise InputError(
            f"{what} has {length:,} steps but the window is {window:,}; train with a window of {length:,}, "
            f"or use only the first {window:,} steps (trim=True, or --trim on the command line)."
        )


def check_features(wanted: tuple[str, ...], present: list[str], *, what: str) -> None:
    """Refuse input that lacks some of the features."""
    if missing := [name for name in wanted if name not in present]:
        raise InputError(f"{what} {', '.join(missing)}; give all of {', '.join(wanted)}.")
