"""The random generators that a model draws from without holding them, and finding one that no seed reaches."""

import pickle
import random
import sys
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from inspect import isfunction
from typing import Any

import mesa
import numpy as np

GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
# The generators behind the functions of `random` and `numpy.random`. networkx draws from these unless it is given one.
GLOBAL = {"random": random.seed.__self__, "numpy.random": np.random.rand.__self__}  # type: ignore[attr-defined]

_seeding = threading.RLock()


class SharedGenerators:
    """The global generators, and those that a model's modules and classes hold."""

    def __init__(self, classes: Iterable[type]) -> None:
        self._classes = list(classes)
        self._generators = sorted((GLOBAL | dict(_held_by(self._classes))).items())

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process has generators of its own under these names.
        return SharedGenerators, (self._classes,)

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Let each depend on `seed` alone for a while, and then put it back as it was."""
        with _seeding:
            before = [_state(generator) for _, generator in self._generators]
            try:
                for name, generator in self._generators:
                    _seed(generator, seed << 32 | zlib.crc32(name.encode()))
                yield
            finally:
                for (_, generator), state in zip(self._generators, before, strict=True):
                    _restore(generator, state)


def states_after_use(play: Callable[[], Any]) -> set[bytes]:
    """The final state of each generator on which `play` calls a method, wherever that generator comes from."""
    events, used, thread = sys.monitoring.events, {}, threading.get_ident()

    def note(code: Any, offset: int, function: Any, first: Any) -> None:
        for owner in (first, getattr(function, "__self__", None)):
            if isinstance(owner, GENERATORS) and threading.get_ident() == thread:
                used[id(owner)] = owner

    with _seeding:
        tool = next(tool for tool in range(5, -1, -1) if sys.monitoring.get_tool(tool) is None)
        sys.monitoring.use_tool_id(tool, "tipwatch")
        try:
            sys.monitoring.register_callback(tool, events.CALL, note)
            sys.monitoring.set_events(tool, events.CALL)
            play()
        finally:
            sys.monitoring.free_tool_id(tool)
    return {pickle.dumps(_state(each)) for each in used.values() if not isinstance(each, random.SystemRandom)}


def states_held_by(model: mesa.Model) -> int:
    """A checksum of the model's own generators, which shows whether two runs drew alike."""
    held = [_state(value) for value in vars(model).values() if _can_be_seeded(value)]
    return zlib.crc32(repr(held).encode())


def _held_by(classes: Iterable[type]) -> Iterator[tuple[str, Any]]:
    """Search these classes, the modules of their methods, and the agents' classes that those modules name."""
    pending, seen = [base for each in classes for base in each.__mro__], set()
    while pending:
        owner = pending.pop()
        if owner in seen or owner.__module__.startswith(("mesa.", "tipwatch.")):
            continue
        seen.add(owner)
        # A class that reached this process by value has globals that belong to no module.
        modules = {id(each.__globals__): each.__globals__ for each in vars(owner).values() if isfunction(each)}
        for space in (vars(owner), *modules.values()):
            for name, value in list(space.items()):
                if _can_be_seeded(value):
                    yield f"{space.get('__name__', owner.__qualname__)}.{name}", value
                elif isinstance(value, type) and issubclass(value, mesa.Agent):
                    pending += value.__mro__


def _can_be_seeded(value: Any) -> bool:
    return isinstance(value, GENERATORS) and not isinstance(value, random.SystemRandom)


def _seed(generator: Any, seed: int) -> None:
    if isinstance(generator, random.Random):
        generator.seed(seed)
    elif isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    else:
        generator.seed([seed >> shift & 0xFFFFFFFF for shift in (0, 32, 64, 96)])


def _state(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    return generator.bit_generator.state if isinstance(generator, np.random.Generator) else generator.get_state(False)


def _restore(generator: Any, state: Any) -> None:
    if isinstance(generator, random.Random):
        generator.setstate(state)
    elif isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    else:
        generator.set_state(state)
