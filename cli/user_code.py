"""Loading what a user names as `file.py:Name`. Code comes from the command line and study files, never from data."""

import functools
import importlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from tipwatch.core import checks
from tipwatch.core.errors import InputError


def names_code(text: Any) -> bool:
    """Whether this has the form `file.py:Name` or `package.module:Name`, or is a Python file that lacks its name."""
    place, _, name = str(text).rpartition(":")
    return str(text).endswith(".py") or (len(place) > 1 and name.isidentifier())


def load(reference: str, *, beside: str | None = None, folder: Path = Path()) -> Any:
    """The object named. A bare name is looked up in the file of the reference `beside`; paths start from `folder`."""
    place, _, name = reference.rpartition(":")
    place = place or (beside or "").rpartition(":")[0]
    if not place or not name.isidentifier():
        raise InputError(f"{reference} does not say what to take from which file; write it as file.py:Name.")
    module = _module(place, folder)
    if not hasattr(module, name):
        offered = [each for each, item in vars(module).items() if callable(item) and not each.startswith("_")]
        checks.choice(f"name in {place}", name, offered)
    return getattr(module, name)


def load_model(reference: str, *, folder: Path = Path()) -> type:
    """The Mesa model class named."""
    import mesa

    model = load(reference, folder=folder)
    if not (isinstance(model, type) and issubclass(model, mesa.Model)):
        raise InputError(f"{reference} is no subclass of mesa.Model; name the model's class.")
    return model


def load_condition(reference: Any, *, model: str, folder: Path = Path()) -> Any:
    """A function in the model's file or in another, or failing that the name, as one of the model's own attributes."""
    place, name = model.rpartition(":")[0], str(reference)
    if name.isidentifier() and not hasattr(_module(place, folder), name):
        return name
    return load(name, beside=model, folder=folder)


def _module(place: str, folder: Path) -> ModuleType:
    return _run_file((folder / place).resolve()) if place.endswith(".py") else _import(place)


def _import(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except (ImportError, TypeError) as error:
        raise InputError(f"Cannot import {name} ({error}); name an installed module, or a file.py.") from error


@functools.cache
def _run_file(path: Path) -> ModuleType:
    import cloudpickle

    if not path.is_file():
        raise InputError(f"There is no file {path}; check that path.")
    sys.path.append(str(path.parent))  # for the files that it imports from beside it
    taken = getattr(sys.modules.get(path.stem), "__file__", None)
    if taken and Path(taken).resolve() == path:
        return sys.modules[path.stem]
    shadows = path.stem in sys.modules or path.stem in sys.stdlib_module_names
    spec = importlib.util.spec_from_file_location(f"users_{path.stem}" if shadows else path.stem, path)
    assert spec and spec.loader  # noqa: PT018
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        del sys.modules[spec.name]
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f" at line {lines[-1]}" if lines else ""
        raise InputError(f"{path.name} fails{where} ({type(error).__name__}: {error}); correct it there.") from error
    cloudpickle.register_pickle_by_value(module)  # a cluster's workers do not have the file
    return module
