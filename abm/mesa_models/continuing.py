"""Playing copies of a model on, from a live one or from the end of each run's window."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import mesa
import numpy as np
import xarray as xr

from tipwatch.abm.mesa_models import internals
from tipwatch.abm.mesa_models.copying import Original
from tipwatch.abm.mesa_models.experiment import Experiment
from tipwatch.abm.mesa_models.generators import SharedGenerators, states_after_use, states_held_by
from tipwatch.abm.mesa_models.playing import Conditions, Ending, blaming
from tipwatch.abm.mesa_models.replay import StoredWindows, experiment_of, replay_window
from tipwatch.abm.mesa_models.reporters import is_number
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.processes import in_processes
from tipwatch.core.progress import progress_bar
from tipwatch.core.seeds import Rng, child_seed, seed_from

CONTINUATION_STREAM = 211
TRIAL_STEPS, WATCHED_STEPS = 10, 200


class Outcome(NamedTuple):
    """How a copy ended. `last_row` only tells copies apart."""

    ending: Ending
    steps: int
    last_row: bytes


class Copies:
    """The futures of one model's present state. Copy i depends on the seed and i alone."""

    def __init__(self, model: mesa.Model, conditions: Conditions, *, steps: int, seed: int) -> None:
        self.conditions, self.steps, self.seed = conditions, steps, seed
        self.original, self.name = Original(model), type(model).__name__
        self._generators = SharedGenerators([type(model), *model.agent_types])

    @contextmanager
    def of(self, original: Original[mesa.Model], seed: int) -> Iterator[mesa.Model]:
        """A copy of this or a later state, with the shared generators seeded for it."""
        with self._generators.seeded(seed), blaming(lambda: f"A copy of {self.name}"):
            model = original.copy(seed)
            yield model
        internals.release(model)

    def play(self, copy: int) -> Outcome:
        return self.play_from(self.original, steps=self.steps, seed=self.seed + copy)

    def play_from(self, original: Original[mesa.Model], *, steps: int, seed: int) -> Outcome:
        with self.of(original, seed) as model:
            return Outcome(*self.conditions.play(model, steps), _last_row(model))

    def trial(self) -> tuple[bytes, int]:
        """The start of one copy, in a form that can be compared between processes."""
        with self.of(self.original, self.seed) as model:
            self.conditions.play(model, min(TRIAL_STEPS, self.steps))
            return _last_row(model), states_held_by(model)

    def check_variety(self, outcomes: set[Outcome]) -> None:
        """Copies that are all alike are right if the model is deterministic, or if chance rarely matters from here."""
        if len(outcomes) > 1:
            return
        if self._states_used(0) & self._states_used(1):
            raise InputError(
                f"All copies of {self.name} came out the same, though it draws random numbers: it seeds a generator "
                "while it runs, so fresh randomness cannot reach it. Draw from self.random or self.rng, and leave "
                "their seeds alone."
            )

    def _states_used(self, copy: int) -> set[bytes]:
        with self.of(self.original, self.seed + copy) as model:
            return states_after_use(lambda: self.conditions.play(model, min(WATCHED_STEPS, self.steps)))


def continue_model_runs(
    runs: xr.Dataset, *, continuations: int = 100, rng: Rng = None, workers: int | None = None, progress: bool = True
) -> xr.Dataset:
    """Play each run of `abm.simulate` on from its window's last step to the horizon, with fresh randomness.

    Returns `collapsed` and `finished` (run, continuation). A run that ended within its window keeps that ending.
    """
    experiment, stored = experiment_of(runs), StoredWindows(runs)
    continuations, total = checks.whole("continuations", continuations), len(stored.runs)
    checks.fits_in_memory("The continuations", 3 * total * continuations, cure="ask for fewer")
    work = functools.partial(_continue_run, experiment, stored, continuations, seed_from(rng))
    check = functools.partial(_replay_first, experiment, stored)
    endings = np.empty((total, continuations), np.int8)
    with progress_bar("Continuing runs", total, show=progress) as advance:
        for row, futures in in_processes(work, total, workers=workers, check=check):
            endings[row] = futures
            advance(1)
    found = {"collapsed": endings == Ending.COLLAPSED, "finished": endings != Ending.REACHED_HORIZON}
    variables = {name: (("run", "continuation"), values) for name, values in found.items()}
    return xr.Dataset(variables, coords={"run": stored.runs}, attrs={"model": "mesa"})


def _continue_run(experiment: Experiment, stored: StoredWindows, count: int, seed: int, row: int) -> list[Ending]:
    with experiment.started(stored.runs[row]) as model:
        window = replay_window(experiment, model, stored, row)
        if window.ending is not None:
            return [window.ending] * count
        seed = child_seed(seed, CONTINUATION_STREAM, stored.runs[row])
        copies = Copies(model, experiment.conditions, steps=experiment.horizon - window.steps, seed=seed)
    outcomes = [copies.play(copy) for copy in range(count)]
    if count > 1:
        copies.check_variety(set(outcomes))
    return [outcome.ending for outcome in outcomes]


def _replay_first(experiment: Experiment, stored: StoredWindows) -> None:
    with experiment.started(stored.runs[0]) as model:
        replay_window(experiment, model, stored, 0)


def _last_row(model: mesa.Model) -> bytes:
    collectors = [value for value in vars(model).values() if isinstance(value, mesa.DataCollector)]
    values = [rows[-1] for collector in collectors for rows in collector.model_vars.values() if len(rows)]
    return np.array([value for value in values if is_number(value)], float).tobytes()
