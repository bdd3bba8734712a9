"""A user's function: compiling it, saying why that failed, and naming it in a stored result."""

import dis
import functools
import hashlib
import inspect
import itertools
import linecache
import random
import threading
from collections.abc import Callable, Iterator
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from tipwatch.core.errors import InputError
from tipwatch.core.structs import address_of

# A function in, and the compiled function with its result's and arguments' types out.
type Builder = Callable[..., tuple[Any, tuple[Any, ...]]]

_compiled: dict[tuple[Any, ...], tuple[Any, int]] = {}
_compiling = threading.RLock()
# Files hold no code, but runs whose code this process has seen can still be replayed.
_seen: dict[str, Any] = {}


class Code:
    """A user's function, in the `role` of "rule", "payoff function" or "fitness function"."""

    def __init__(self, function: Callable[..., Any], role: str) -> None:
        self.function, self.role = getattr(function, "py_func", function), role
        self.name = getattr(self.function, "__name__", type(function).__name__)

    def fingerprint(self) -> str:
        """The name, and a digest of the text and of the outer values that it uses."""
        return f"{self.name}@{hashlib.sha256(repr(_describe(self.function, set())).encode()).hexdigest()[:12]}"

    def stored(self, owner: Any) -> str:
        """The fingerprint, by which `recall` finds `owner` again."""
        _seen[fingerprint := self.fingerprint()] = owner
        return fingerprint

    def address(self, build: Builder, *details: Any) -> int:
        """Where the compiled code starts. numba freezes outer values, so it is compiled again if one has changed."""
        key = build, details, getattr(self.function, "__code__", id(self.function)), self.fingerprint()
        with _compiling:
            if key not in _compiled:
                try:
                    dispatcher, kinds = build(self.function, *details)
                    _compiled[key] = dispatcher, address_of(dispatcher, *kinds)
                except Exception as error:
                    raise InputError(self._explain(error)) from None
        return _compiled[key][1]

    def check(self, arguments: tuple[str, ...]) -> None:
        """Refuse a function that would compile, or nearly, and yet do something else than its writer meant."""
        try:
            given = inspect.signature(self.function).bind(*arguments).arguments
        except TypeError, ValueError:
            given = None
        if given is None or any(given.get(name, name) != name for name in arguments):
            raise InputError(f"The {self.role} {self.name} must take ({', '.join(arguments)}), in this order.")
        if not inspect.isfunction(self.function):
            if "rng" in arguments:
                raise InputError(f"The {self.role} is {self.function!r}; give a plain function.")
            return
        outer = _outer_values(self.function)
        for before, step in itertools.pairwise(_instructions(self.function.__code__)):
            used = outer.get(step.argval) if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF") else None
            if step.opname == "LOAD_ATTR" and before.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
                module = outer.get(before.argval)
                used = getattr(module, step.argval, None) if isinstance(module, ModuleType) else None
            if used is random or used is np.random:
                cure = "draw from rng instead" if "rng" in arguments else "leave chance to the rule"
                raise InputError(f"{self._at(step.line_number)} uses random numbers that no seed repeats; {cure}.")
            if "rng" in arguments and step.opname in ("COMPARE_OP", "CONTAINS_OP") and _is_text(before):
                raise InputError(
                    f"{self._at(step.line_number)} compares with a name; a strategy is its position, as in == 0."
                )

    def _explain(self, error: Exception) -> str:
        from rich.text import Text

        place = getattr(error, "loc", None)
        is_here = getattr(place, "filename", None) == self.function.__code__.co_filename
        lines = Text.from_ansi(str(error)).plain.splitlines()
        reasons = [line for line in lines if line.strip() and not line.startswith("Failed in")]
        reason = " ".join(reasons[: 2 if reasons and reasons[0].endswith(":") else 1])
        where = self._at(place.line if place and is_here else None)
        return (
            f"{where} cannot be compiled: {' '.join(reason.split())[:200]}\n"
            "Use numbers, loops and NumPy arrays, and put @numba.njit on any helper."
        )

    def _at(self, line: int | None) -> str:
        code = self.function.__code__
        line = line or code.co_firstlineno
        text = linecache.getline(code.co_filename, line).strip()
        return f"The {self.role} {self.name}, at line {line}{f' (`{text}`)' * bool(text)},"


def recall(fingerprint: str, argument: str) -> Any:
    """The rule, game or function that was stored under this fingerprint."""
    if fingerprint not in _seen:
        raise InputError(
            f"These runs name your code {fingerprint.split('@')[0]} but do not hold it; give {argument}= again."
        )
    return _seen[fingerprint]


@functools.cache
def source_of(code: CodeType) -> str:
    """The function's text, or "" where Python has not kept it."""
    try:
        return inspect.getsource(code)
    except OSError:
        return ""


def mentions_text(function: Any) -> bool:
    """Whether the function holds or uses a string, apart from its docstring."""
    outer = (
        each for value in _outer_values(function).values() for each in (value if isinstance(value, tuple) else [value])
    )
    return any(map(_is_text, _instructions(function.__code__))) or any(isinstance(each, str) for each in outer)


def _is_text(step: dis.Instruction) -> bool:
    value = step.argval if step.opname == "LOAD_CONST" else None
    return any(isinstance(each, str) for each in (value if isinstance(value, tuple | frozenset) else [value]))


@functools.cache
def _instructions(code: CodeType) -> list[dis.Instruction]:
    inner = (_instructions(each) for each in code.co_consts if isinstance(each, CodeType))
    return [*dis.get_instructions(code), *itertools.chain.from_iterable(inner)]


def _names(code: CodeType, operation: str) -> Iterator[str]:
    return (step.argval for step in _instructions(code) if step.opname == operation)


def _outer_values(function: Any) -> dict[str, Any]:
    code, scope = function.__code__, function.__globals__
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    values = {name: scope[name] for name in _names(code, "LOAD_GLOBAL") if name in scope}
    return values | {name: cell.cell_contents for name, cell in cells if cell != type(cell)()}


def _describe(value: Any, visited: set[int]) -> Any:
    value = getattr(value, "py_func", value)
    if isinstance(value, np.ndarray):
        return value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if not inspect.isfunction(value):
        return value.__name__ if isinstance(value, ModuleType) else repr(value)
    if id(value) in visited:
        return value.__name__
    visited.add(id(value))
    code, outer = value.__code__, _outer_values(value)
    for name, module in list(outer.items()):
        if isinstance(module, ModuleType):
            found = ((each, vars(module).get(each)) for each in _names(code, "LOAD_ATTR"))
            outer |= {f"{name}.{each}": held for each, held in found if isinstance(held, int | float | np.ndarray)}
    steps = [(step.opname, step.argrepr) for step in _instructions(code) if not isinstance(step.argval, CodeType)]
    return source_of(code) or steps, value.__defaults__, [(name, _describe(outer[name], visited)) for name in outer]
