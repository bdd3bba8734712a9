"""Copies of a live model, each with randomness of its own.

The model is pickled once, and each copy is one unpickling, which is many times faster than `copy.deepcopy`. Every
generator that the model can reach is replaced on the way, and those who shared one still share its replacement.
"""

import ast
import functools
import io
import itertools
import pickle
import random
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import FunctionType, GeneratorType, ModuleType
from typing import Any

import cloudpickle
import mesa
import numpy as np
from mesa.discrete_space import Cell, DiscreteSpace
from mesa.time import Event

from tipwatch.abm.base import SeededModel
from tipwatch.abm.mesa_models import internals
from tipwatch.abm.mesa_models.internals import Reduction, set_vars
from tipwatch.core.errors import InputError

STATELESS = (type, ModuleType, str, int, float, type(None))
DEEP_STACK_BYTES = 2**29


class Original[T]:
    """A model, or a model's parameters, as it was at one moment. It can travel to another process."""

    def __init__(self, target: T, *, what: str = "The model") -> None:
        try:
            try:
                self._data, self._shared = _dump(target)
            except RecursionError:
                self._data, self._shared = _on_deep_stack(functools.partial(_dump, target))
        except (TypeError, pickle.PicklingError, RecursionError) as error:
            raise InputError(
                f"{what} cannot be copied ({error}); keep open files, locks and connections out of it."
            ) from error

    def copy(self, seed: int) -> T:
        """A copy whose generators depend on `seed` alone."""
        _, copy = _Unpickler(self._data, self._shared, seed).load()
        if isinstance(copy, SeededModel):
            copy._reseed(seed % 2**63)
        return copy


def _shared(position: int) -> Any:
    """Stands in a pickle for an object that all copies share. `_Unpickler` answers in its place."""
    raise NotImplementedError


def _fresh(kind: type, *parts: Any) -> Any:
    """Stands in a pickle for a new generator. `_Unpickler` answers in its place."""
    raise NotImplementedError


class _Reference:
    def __init__(self, target: Any) -> None:
        self.target = target


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.shared: list[Any] = []
        self._reducers: dict[type, Callable[[Any], Any]] = {}

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind not in self._reducers:
            self._reducers[kind] = self._reducer_for(kind)
        return self._reducers[kind](value)

    def _reducer_for(self, kind: type) -> Callable[[Any], Any]:
        reducers: dict[Any, Callable[[Any], Any]] = {
            _Reference: lambda reference: self._share(reference.target),
            type: self._share,
            FunctionType: self._reduce_function,
            random.Random: lambda each: (_fresh, (kind,), vars(each) | {"gauss_next": None}, None, None, set_vars),
            np.random.BitGenerator | np.random.RandomState | np.random.SeedSequence: lambda _: (_fresh, (kind,)),
            np.ndarray: _reduce_array,
            itertools.count: _reduce_counter,
            GeneratorType: _reduce_iterator,
            Cell: functools.partial(internals.reduce_cell, by_reference=_Reference),
            Event: functools.partial(internals.reduce_event, newest=internals.newest_event()),
            mesa.DataCollector: functools.partial(internals.reduce_collector, by_reference=_Reference),
        }
        if kind.__module__.startswith("numba.core"):
            return self._share
        otherwise = _reduce_iterator if kind.__module__ == "itertools" else lambda _: NotImplemented
        return next((reducer for base, reducer in reducers.items() if issubclass(kind, base)), otherwise)

    def _share(self, value: Any) -> Reduction:
        self.shared.append(value)
        return _shared, (len(self.shared) - 1,)

    def _reduce_function(self, function: FunctionType) -> Any:
        """Code is shared, unless it encloses state, as `lambda _: self.count()` does. That must follow the copy."""
        if function in (_shared, _fresh):
            return NotImplemented
        enclosed = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        enclosed += [cell.cell_contents for cell in function.__closure__ or () if cell != type(cell)()]
        if all(isinstance(value, STATELESS) for value in enclosed):
            return self._share(function)
        return super().reducer_override(function)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, shared: list[Any], seed: int) -> None:
        super().__init__(io.BytesIO(data))
        seeds = itertools.count(seed << 32)
        self._stand_ins = {"_shared": shared.__getitem__, "_fresh": lambda kind: _new_generator(kind, next(seeds))}

    def find_class(self, module: str, name: str) -> Any:
        return self._stand_ins[name] if module == __name__ else super().find_class(module, name)


def _dump(target: Any) -> tuple[bytes, list[Any]]:
    file = io.BytesIO()
    pickler = _Pickler(file)
    # A space relinks its cells as it is loaded, so it must not be reached first from inside one of them.
    spaces = [each for each in getattr(target, "__dict__", {}).values() if isinstance(each, DiscreteSpace)]
    # cloudpickle's own `dump` would hide a RecursionError.
    pickle.Pickler.dump(pickler, (spaces, target))
    return file.getvalue(), pickler.shared


def _on_deep_stack[T](function: Callable[[], T]) -> T:
    """Agents that list their neighbours form chains as long as the network, which pickle follows by recursion."""
    with ThreadPoolExecutor(1) as thread:
        usual = threading.stack_size(DEEP_STACK_BYTES)
        try:
            future = thread.submit(function)
        finally:
            threading.stack_size(usual)
        return future.result()


def _new_generator(kind: Any, seed: int) -> Any:
    if issubclass(kind, random.Random):
        generator = random.Random.__new__(kind)
        random.Random.seed(generator, seed)
        return generator
    return kind(np.random.MT19937(seed)) if issubclass(kind, np.random.RandomState) else kind(seed)


def _reduce_array(array: np.ndarray) -> Any:
    """Pickle would give a view its own memory, and so cut an agent's row off from the model's table."""
    base = array.base
    if type(array) is not np.ndarray or array.dtype.hasobject:
        return NotImplemented
    if type(base) is not np.ndarray or base.dtype.hasobject or not base.flags.forc:
        # Quicker than unpickling it, which matters where each of many cells holds a small one.
        return np.ndarray.copy, (_Reference(array.copy("A")), "A")
    offset = array.__array_interface__["data"][0] - base.__array_interface__["data"][0]
    return np.ndarray, (array.shape, array.dtype, base, offset, array.strides)


def _reduce_counter(counter: Any) -> Reduction:
    """`itertools.count` cannot be pickled, and shows its state only as text."""
    return itertools.count, ast.literal_eval(repr(counter).removeprefix("count").replace(")", ",)"))


def _reduce_iterator(iterator: Any) -> Reduction:
    """Python cannot copy these. Most are leftovers, such as last step's `neighborhood.agents`, and never read again."""
    return _LostIterator, (type(iterator).__name__,)


class _LostIterator:
    def __init__(self, kind: str) -> None:
        self._kind = kind

    def __next__(self, *_: Any) -> Any:
        raise InputError(
            f"The model keeps an iterator ({self._kind}) from step to step, which Python cannot copy; "
            "keep a list and a position in it instead."
        )

    __iter__ = send = __next__
