"""The Forecaster's arguments, checked."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.ml.forecast.network.architectures import ARCHITECTURES
from tipwatch.ml.forecast.scaling import NO_LIMIT

OPTIMIZERS = ("adam_decay", "adam")
METHODS = ("last_value", "ets", "polynomial", "kernel", "network")
# 20 held-out errors are the fewest from which a 90% interval can be read.
FEWEST_TRAINING, FEWEST_HELD_OUT = 30, 20
USUAL_VALIDATION, SHORT_VALIDATION, SHORT_HELD_OUT = 0.2, 0.4, 100
MOST_COLUMNS, MOST_INPUTS = 50, 500
FEWEST_FOR_NETWORK = 500


class Settings(NamedTuple):
    architecture: str
    methods: Sequence[str] | None
    window: int
    depth: int
    width: int
    input_scale: float
    l2: float
    optimizer: str
    learning_rate: float
    epochs: int | None
    validation: float | None
    solve: bool
    densities: bool | None
    upper: float | None

    @classmethod
    def of(cls, forecaster: Any) -> Settings:
        return cls(*(getattr(forecaster, name) for name in cls._fields))._checked()

    def _checked(self) -> Settings:
        for name in ("learning_rate", "input_scale"):
            if checks.number(name, getattr(self, name), low=0) == 0:
                raise InputError(f"{name} is 0; give a value above 0.")
        architecture = checks.choice("architecture", self.architecture, ("auto", *ARCHITECTURES))
        methods = [self.methods] if isinstance(self.methods, str) else self.methods
        if methods is not None and (architecture != "auto" or not len(methods)):
            raise InputError(f"methods lists what 'auto' backtests; give it some of {', '.join(METHODS)}, and no name.")
        upper = NO_LIMIT if self.upper in (None, math.inf) else checks.number("upper", self.upper, low=0)
        densities = None if self.densities is None else checks.switch("densities", self.densities)
        return Settings(
            architecture,
            None if methods is None else [checks.choice("method", method, METHODS) for method in methods],
            checks.whole("window", self.window, high=MOST_INPUTS),
            checks.whole("depth", self.depth, low=0, high=64),
            checks.whole("width", self.width, high=1024),
            float(self.input_scale),
            checks.number("l2", self.l2, low=0),
            checks.choice("optimizer", self.optimizer, OPTIMIZERS),
            float(self.learning_rate),
            None if self.epochs is None else checks.whole("epochs", self.epochs),
            None if self.validation is None else checks.number("validation", self.validation, low=0, high=0.9),
            checks.switch("solve", self.solve),
            True if densities is None and upper < NO_LIMIT else densities,
            upper,
        )

    def methods_for(self, rows: int) -> Sequence[str]:
        if self.architecture != "auto":
            return ("network",)
        return self.methods or (METHODS if rows >= FEWEST_FOR_NETWORK or self.epochs else METHODS[:-1])

    def fewest_rows(self) -> int:
        return self.window + 1 + FEWEST_TRAINING + FEWEST_HELD_OUT

    def held_out(self, rows: int) -> int:
        """The rows at a table's end that are held out. Comparing methods takes more of a short one."""
        share = USUAL_VALIDATION if self.validation is None else self.validation
        count = int(share * (rows - self.window - 1))
        if self.architecture == "auto" and self.validation is None:
            count = max(count, min(SHORT_HELD_OUT, int(SHORT_VALIDATION * rows)))
        return max(FEWEST_HELD_OUT, min(count, rows - self.window - 1 - FEWEST_TRAINING))
