"""Short runs that show whether a model follows its seed, before an ensemble relies on it."""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import mesa
import numpy as np

from tipwatch.abm.mesa_models.experiment import Experiment
from tipwatch.abm.mesa_models.generators import states_after_use, states_held_by
from tipwatch.abm.mesa_models.reporters import is_number
from tipwatch.core.errors import InputError

TRIAL_STEPS = 20
CURE = "Pass the seed on with super().__init__(rng=rng), and draw from self.random or self.rng."


class _Trial(NamedTuple):
    values: dict[str, bytes]
    generators: int


def try_out(experiment: Experiment) -> tuple[list[str], Callable[[], Any]]:
    """The numeric reporters, and a check that must give the same in every process."""
    first, again = _trial(experiment), _trial(experiment)
    if not first.values:
        raise InputError(f"No model reporter of {experiment.name} gives a number; add one to its DataCollector.")
    changed = [repr(name) for name, values in first.values.items() if values != again.values.get(name)]
    # A model with a generator of its own may leave Mesa's unseeded, so long as it never draws from them.
    all_seeded = first.generators == again.generators
    if changed or not (all_seeded or _states_in_steps(experiment) == _states_in_steps(experiment)):
        raise InputError(
            f"{experiment.name} ignores its seed: two runs from one seed differ in "
            f"{', '.join(changed) or 'their random numbers'}. {CURE} State kept in a class or a module, and loops over "
            "a set of agents, have the same effect."
        )
    if (fixed := _mesa_seed(experiment, 0)) is not None and fixed == _mesa_seed(experiment, 1):
        raise InputError(f"{experiment.name} ignores its seed, and gives Mesa {fixed} in every run. {CURE}")
    return list(first.values), functools.partial(_trial if all_seeded else _values, experiment)


def check_seed_matters(experiment: Experiment) -> None:
    """Runs that are all alike are right if the model is deterministic, or if chance rarely matters in it."""

    def states(run: int) -> set[bytes]:
        with ExitStack() as stack:
            return states_after_use(lambda: _record(experiment, stack.enter_context(experiment.started(run))))

    if states(0) & states(1):
        raise InputError(
            f"{experiment.name} ignores its seed: all runs came out the same, because it seeds a generator with a "
            f"fixed number. {CURE}"
        )


def _record(experiment: Experiment, model: mesa.Model) -> dict[str, bytes]:
    columns = experiment.record(model, rows=1 + min(TRIAL_STEPS, experiment.horizon)).columns
    return {name: np.array(each, float).tobytes() for name, each in columns.items() if all(map(is_number, each))}


def _trial(experiment: Experiment) -> _Trial:
    with experiment.started(0) as model:
        return _Trial(_record(experiment, model), states_held_by(model))


def _values(experiment: Experiment) -> dict[str, bytes]:
    return _trial(experiment).values


def _states_in_steps(experiment: Experiment) -> set[bytes]:
    with experiment.started(0) as model:
        return states_after_use(lambda: _record(experiment, model))


def _mesa_seed(experiment: Experiment, run: int) -> int | None:
    with experiment.started(run) as model:
        return model.scenario.rng if isinstance(model.scenario.rng, int) else None
