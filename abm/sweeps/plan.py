"""From a grid to its cells, with every key and value checked before any work."""

import dataclasses
import inspect
import itertools
import math
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import cloudpickle

from tipwatch.abm.evolution.ensemble import simulate_invasions
from tipwatch.abm.evolution.game import Game, MatrixGame
from tipwatch.abm.evolution.groups import GroupGame
from tipwatch.abm.evolution.long_runs import simulate_evolution
from tipwatch.abm.evolution.rule import Rule
from tipwatch.abm.networks import as_source
from tipwatch.abm.public_goods.ensemble import simulate_public_goods
from tipwatch.abm.sweeps.execution import Job
from tipwatch.abm.sweeps.identity import describe, fingerprint, label, without_code
from tipwatch.abm.sweeps.mesa_models import ModelEnsemble, is_mesa_model
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import PORTABLE_SEEDS, child_seed

MOST_CELLS = 1_000_000

# The sizes at which an ensemble checks all its other arguments and does next to no work.
TRIAL_SIZES: dict[Callable[..., Any], dict[str, int]] = {
    simulate_invasions: {"runs": 1, "window": 1, "max_steps": 0},
    simulate_evolution: {"runs": 1, "generations": 0},
    simulate_public_goods: {"runs": 1, "rounds": 2},
}


class Point(NamedTuple):
    """One value of an axis."""

    key: str
    value: Any
    label: Any


@dataclass(frozen=True)
class Cell:
    key: str
    values: dict[str, Any]  # by axis
    labels: dict[str, Any]

    def seed(self, study_seed: int) -> int:
        """It depends on the cell's own values alone, so a longer axis leaves it as it was."""
        return child_seed(study_seed, int(self.key, 16)) % PORTABLE_SEEDS


class Plan:
    """A function, its fixed arguments, and the axes along which the others vary."""

    def __init__(self, function: Callable[..., Any], grid: Mapping[str, Any], fixed: dict[str, Any]) -> None:
        if not callable(function):
            raise InputError(
                f"{function!r} is no function; give one such as abm.simulate_invasions, or a model's class."
            )
        if not isinstance(grid, Mapping):
            raise InputError('grid must map each axis to its values, as in grid={"selection": [0.01, 0.1]}.')
        self.function = ModelEnsemble(function) if is_mesa_model(function) else function
        self.parameters = inspect.signature(self.function, annotation_format=Format.FORWARDREF).parameters
        self.trial_sizes = TRIAL_SIZES.get(function, {}) if inspect.isfunction(function) else {}
        self.converts_graphs = bool(self.trial_sizes) and "weight" not in grid
        self.weight = fixed.get("weight", "weight")
        self.fixed = {name: self._prepared(name, value) for name, value in fixed.items()}
        self._check_names(grid)
        self.axes = {name: self._axis(name, values) for name, values in grid.items()}
        if math.prod(map(len, self.axes.values())) > MOST_CELLS:
            raise InputError(f"The grid has over {MOST_CELLS:,} cells; shorten its axes.")
        self._try_values()
        # A converted graph shows by itself which weights count.
        settings = {name: value for name, value in self.fixed.items() if name != "weight" or not self.converts_graphs}
        self.study = {"function": describe(self.function), "axes": sorted(self.axes), "settings": describe(settings)}
        on_axes = describe([[point.value for point in points] for points in self.axes.values()])
        self.has_code_on_axes = without_code(on_axes) != on_axes
        self.runs_users_code = self.has_code_on_axes or without_code(self.study) != self.study

    def cells(self) -> Iterator[Cell]:
        """The cells, with the last axis varying fastest."""
        for points in itertools.product(*self.axes.values()):
            by_axis = dict(zip(self.axes, points, strict=True))
            yield Cell(
                fingerprint({axis: point.key for axis, point in by_axis.items()}),
                {axis: point.value for axis, point in by_axis.items()},
                {axis: point.label for axis, point in by_axis.items()},
            )

    def job(self, cell: Cell, *, keep_runs: bool, **offered: Any) -> Job:
        """A cell's call, with those of the `offered` keywords that the function takes."""
        accepted = {name: value for name, value in offered.items() if self.accepts(name)}
        return Job(cell.key, self.function, self.arguments(cell.values) | accepted, keep_runs)

    def arguments(self, values: dict[str, Any]) -> dict[str, Any]:
        """The function's keywords at these values of the axes. The axis "game.T" sets the field T of `game`."""
        arguments = self.fixed | values
        changes: dict[str, dict[str, Any]] = {}
        for name in [name for name in arguments if "." in name]:
            whole, field = name.split(".", 1)
            changes.setdefault(whole, {})[field] = arguments.pop(name)
        for whole, fields in changes.items():
            base = arguments.get(whole, getattr(self.parameters.get(whole), "default", None))
            arguments[whole] = _with_fields(whole, base, fields)
        return arguments

    def accepts(self, name: str) -> bool:
        """Whether the function takes this keyword."""
        return name in self.parameters or any(each.kind is each.VAR_KEYWORD for each in self.parameters.values())

    def _prepared(self, name: str, value: Any) -> Any:
        """Convert a graph once rather than in every cell, and keep a generator from running dry in the first."""
        if self.converts_graphs and name in ("network", "interaction") and value is not None:
            return as_source(value, connected=False, weight=self.weight)
        return list(value) if isinstance(value, Iterator) else value

    def _axis(self, name: str, values: Any) -> list[Point]:
        values = values.tolist() if hasattr(values, "tolist") else values
        if not isinstance(values, list | tuple | range) or not values:
            raise InputError(f"The axis {name} is not a list of values; give a list, or move {name} out of the grid.")
        if len(values) > MOST_CELLS:
            raise InputError(f"The axis {name} has over {MOST_CELLS:,} values; shorten it.")
        labels, values = list(map(label, values)), [self._prepared(name, value) for value in values]
        keys = [fingerprint(describe(value)) for value in values]
        if len(set(keys)) < len(keys) and any(map(callable, values)):
            # Lambdas on one line share their text, and closures their definition.
            keys = [fingerprint(cloudpickle.dumps(value).hex()) for value in values]
        if len(set(keys)) < len(keys):
            raise InputError(f"The axis {name} lists a value twice; list each once.")
        if len(set(labels)) < len(labels):
            labels = [f"{text} #{key[:6]}" for text, key in zip(labels, keys, strict=True)]
        elif len({isinstance(text, str) for text in labels if text is not None}) > 1:
            labels = [str(text) for text in labels]  # a table's column has one type
        return list(map(Point, keys, values, labels, strict=False))

    def _check_names(self, grid: Mapping[str, Any]) -> None:
        if twice := sorted(grid.keys() & self.fixed.keys()):
            raise InputError(f"{twice[0]} is both an axis and a fixed setting; keep one of the two.")
        if reserved := sorted(grid.keys() & {"rng", "workers", "progress"}):
            raise InputError(f"{reserved[0]} cannot be an axis; each cell gets its own seed from the sweep's rng.")
        given = {str(name).split(".")[0] for name in (*grid, *self.fixed)}
        for name in sorted(given):
            if not self.accepts(name):
                checks.choice("setting", name, self.parameters)
        for name, parameter in self.parameters.items():
            optional = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
            if parameter.default is parameter.empty and not optional and name not in {*given, "rng"}:
                raise InputError(f"The setting {name} is missing; give it as a fixed setting or as an axis.")

    def _try_values(self) -> None:
        """Try each value once, beside the first of every other axis."""
        firsts = {name: points[0].value for name, points in self.axes.items()}
        others = ({name: point.value} for name, points in self.axes.items() for point in points[1:])
        for change in itertools.chain([{}], others):
            arguments = self.arguments(firsts | change)
            if isinstance(self.function, ModelEnsemble):
                self.function.check(**arguments)
            elif sizes := self.trial_sizes:
                for name, least in sizes.items():
                    if arguments.get(name) is not None:
                        checks.whole(name, arguments[name], low=min(least, 1))
                self.function(**arguments | sizes, rng=0, workers=1, progress=False)


def _with_fields(name: str, base: Any, fields: dict[str, Any]) -> Any:
    """The setting with these fields changed. A donation game has its benefit b and cost c as fields too."""
    if isinstance(base, Mapping) or (base is None and name == "parameters"):
        return {**(base or {}), **fields}
    if isinstance(base, GroupGame):
        changed = {checks.choice(f"parameter of {name}", field, base.parameters): fields[field] for field in fields}
        return base.with_numbers((base.parameters | changed).values())
    if not dataclasses.is_dataclass(base) or isinstance(base, type | MatrixGame | Rule):
        raise InputError(
            f"{name}.{next(iter(fields))} needs a {name} with fields; or list whole ones as the axis {name}."
        )
    if isinstance(base, Game) and fields.keys() & {"b", "c"}:
        if fields.keys() - {"b", "c"} or base.P or not math.isclose(base.R - base.S, base.T):
            raise InputError(f"{name}.b and {name}.c are a donation game's; give one, and vary none of R, S, T and P.")
        return Game.donation(**{"b": base.T, "c": -base.S} | fields)
    for field in fields:
        checks.choice(f"field of {name}", field, [known.name for known in dataclasses.fields(base)])
    return dataclasses.replace(base, **fields)
