"""A model class with its parameters, conditions and seed: all that is needed to play run i, again and again."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import mesa
import numpy as np

from tipwatch.abm.mesa_models import internals
from tipwatch.abm.mesa_models.building import Constructor
from tipwatch.abm.mesa_models.copying import Original
from tipwatch.abm.mesa_models.generators import SharedGenerators
from tipwatch.abm.mesa_models.playing import Conditions, Ending, blaming
from tipwatch.abm.mesa_models.reporters import Rows, is_number
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import child_seed

RUN_STREAM = 210
# Odd, so that no two runs share a seed, and large, so that a model's `seed + 1` is no other run's seed.
SEED_STRIDE = 0x9E3779B1


class Window(NamedTuple):
    """A run's first steps: the reporters' values by name, and the run's ending if it came among them."""

    columns: dict[str, list[Any]]
    ending: Ending | None
    steps: int

    def table(self, features: Sequence[str]) -> np.ndarray:
        """These reporters' values by row and feature."""
        for name in features:
            if name not in self.columns or not all(map(is_number, self.columns[name])):
                raise InputError(f"The reporter {name!r} is missing or no number in some runs; let it give None there.")
        return np.array([self.columns[name] for name in features], float).T


class Experiment:
    """Plays the runs of one ensemble."""

    def __init__(
        self, model: Any, parameters: Mapping[str, Any] | None, conditions: Conditions, *, seed: int, horizon: int
    ) -> None:
        if not isinstance(parameters, Mapping | None):
            raise InputError(f"parameters is {parameters!r}; give a dict of the model's arguments by name.")
        parameters = dict(parameters or {})
        self.conditions, self.horizon = conditions, horizon
        self._shown = ", ".join(f"{name}={reprlib.repr(value)}" for name, value in parameters.items())
        # Each run gets its own, since a model may change a graph or a list that it is given.
        self._parameters = Original(parameters, what="A parameter")
        with SharedGenerators([]).seeded(seed), blaming(lambda: f"{model.__name__}({self._shown})"):
            self._construct = Constructor(model, self._parameters.copy(seed))
        self._generators = SharedGenerators([model])
        self._first_seed = child_seed(seed, RUN_STREAM)

    @property
    def name(self) -> str:
        return self._construct.model.__name__

    def model_seed(self, run: int) -> int:
        """What the constructor gets. It has 32 bits, which every generator takes."""
        return (self._first_seed + run * SEED_STRIDE) % 2**32

    @contextmanager
    def started(self, run: int, *, keep: bool = False) -> Iterator[mesa.Model]:
        """The model of this run, with the shared generators seeded for it. `keep` it to use it afterwards."""
        seed, model = self.model_seed(run), None

        def culprit() -> str:
            when = "On construction" if model is None else f"At step {model.steps}"
            return f"{when}, run {run} of {self.name}({self._shown}), whose seed is {seed},"

        with self._generators.seeded(seed), blaming(culprit):
            model = self._construct(self._parameters.copy(seed), seed)
            yield model
        if not keep:
            internals.release(model)

    def record(self, model: mesa.Model, *, rows: int, every: int = 1) -> Window:
        """Play a new model to its last row. A run that ends before repeats its final values."""
        reporters, ending, steps = Rows(model), self.conditions.ending(model), 0
        table = [reporters.latest]
        while len(table) < rows:
            while ending is None and steps < len(table) * every:
                model.step()
                reporters.update()
                ending, steps = self.conditions.ending(model), steps + 1
            table.append(reporters.latest)
        columns = {str(name): [row[place] for row in table] for place, name in enumerate(reporters.names)}
        return Window(columns, ending, steps)

    def finish(self, model: mesa.Model, window: Window) -> tuple[Ending, int]:
        """Play on from the window's end. Return how the run ended, and at which step."""
        if window.ending is not None:
            return window.ending, window.steps
        ending, more = self.conditions.play(model, self.horizon - window.steps)
        return ending, window.steps + more
