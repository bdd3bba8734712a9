"""A Mesa model's class as a function that a sweep can call."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import xarray as xr

from tipwatch.core.errors import InputError


def is_mesa_model(function: Any) -> bool:
    """Whether this is a Mesa model's class. Other sweeps are spared the import of Mesa."""
    if not inspect.isclass(function):
        return False
    import mesa

    return issubclass(function, mesa.Model)


@dataclass(frozen=True)
class ModelEnsemble:
    """`abm.simulate` on this class. A keyword that `simulate` does not have is one of the model's parameters."""

    model: Any

    def __call__(
        self, *, collapsed: Any, steps: int, parameters: Mapping[str, Any] | None = None, **keywords: Any
    ) -> xr.Dataset:
        from tipwatch.abm.mesa_models.ensemble import simulate

        settings = {name: keywords.pop(name) for name in inspect.signature(simulate).parameters if name in keywords}
        if twice := sorted(keywords.keys() & (parameters or {}).keys()):
            raise InputError(f"{twice[0]} is given both in parameters and beside it; keep one of the two.")
        parameters = {**(parameters or {}), **keywords}
        return simulate(self.model, parameters=parameters, collapsed=collapsed, steps=steps, **settings)

    def check(self, **arguments: Any) -> None:
        """Build the model and take a step, which shows a misspelt name or a bad value before any work."""
        arguments.update(steps=1, window=1, runs=1, rng=0, workers=1, progress=False)
        self(**arguments)
