"""What a user's function or class depends on, so that a sweep notices when its stored cells have gone stale."""

import dataclasses
import datetime
import dis
import functools
import inspect
import sys
from argparse import Namespace
from collections.abc import Iterator
from numbers import Number
from pathlib import PurePath
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

import networkx as nx

from tipwatch.abm.invasion.game import Schedule
from tipwatch.abm.networks import Source

DATA = (Number, str, bytes, range, set, frozenset, datetime.date, PurePath, Schedule, Source, nx.Graph)
CHANGING_METHODS = {"add", "append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}

# By id: each dict that a user's code writes to, which is kept so that the id stays its own, and its first contents.
_first_seen: dict[int, tuple[dict[Any, Any], Any]] = {}


def is_users(item: Any) -> bool:
    """Whether a function, class or module comes from the user's own files or session, and not from a library."""
    name = item.__name__ if inspect.ismodule(item) else item.__module__ or ""
    folders = PurePath(getattr(sys.modules.get(name), "__file__", None) or "").parts
    installed = "site-packages" in folders or "dist-packages" in folders
    return name == "__main__" or not (installed or name.partition(".")[0] in {"tipwatch", *sys.stdlib_module_names})


def ingredients(item: Any) -> list[Any]:
    """The code and data of a function or class, with those of the user's functions and classes that it uses.

    A variable that this code itself changes, such as a log or a counter, is left out. A dict may hold settings as well
    as a cache, so it counts as it was when a sweep first saw it.
    """
    reader = _Reader()
    definition = reader.definition(item)
    for values, found in reader.namespaces:
        for name in (reader.assigned | reader.changed) & found.keys():
            if name in reader.assigned or isinstance(values[name], list | set):
                del found[name]
            elif isinstance(values[name], dict):
                found[name] = _first_seen.setdefault(id(values[name]), (values[name], found[name]))[1]
    return definition


class _Reader:
    def __init__(self) -> None:
        self.open: list[int] = []  # the values being read, which may well refer to each other
        self.defined: set[Any] = set()
        self.assigned: set[str] = set()
        self.changed: set[str] = set()
        self.namespaces: list[tuple[dict[str, Any], dict[str, Any]]] = []

    def definition(self, item: Any) -> list[Any]:
        if item in self.defined:
            return [item.__name__]
        self.defined.add(item)
        if inspect.isclass(item):
            members = {name: each for name, each in vars(item).items() if callable(each) or not name.startswith("__")}
            return [self._namespace(members, set()), self._value(item.__bases__, set())]
        code = item.__code__
        instructions = list(_instructions(code))
        self.assigned |= {each.argval for each in instructions if each.opname == "STORE_GLOBAL"}
        self.assigned |= {each.argval for each in instructions if each.opname == "STORE_DEREF"} & {*code.co_freevars}
        self.changed |= _changed_names(instructions)
        names = {each.argval for each in instructions if each.opcode in dis.hasname}
        loaded = {each.argval for each in instructions if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        outside = _picked(item.__globals__, loaded) | dict(inspect.getclosurevars(item).nonlocals)
        defaults = self._value([item.__defaults__, item.__kwdefaults__], names)
        return [_code(code), self._namespace(outside, names), defaults]

    def _namespace(self, values: dict[str, Any], names: set[str]) -> dict[str, Any]:
        found = {name: read for name, value in values.items() if (read := self._value(value, names)) is not None}
        self.namespaces.append((values, found))
        return found

    def _value(self, value: Any, names: set[str]) -> Any:
        """The value as data, or None for a library's objects, which have no dependable description."""
        if isinstance(value, DATA) or hasattr(type(value), "__array__"):
            return value
        if id(value) in self.open:
            return None
        self.open.append(id(value))
        parts = self._parts(value, names)
        self.open.pop()
        return parts

    def _parts(self, value: Any, names: set[str]) -> Any:
        if isinstance(value, list | tuple):
            return [self._value(each, names) for each in value]
        if isinstance(value, dict):
            return {key: self._value(each, names) for key, each in value.items()}
        if isinstance(value, functools.partial):
            return self._value([value.func, value.args, value.keywords], names)
        if inspect.ismethod(value):
            return self._value([value.__self__, value.__func__], names)
        if isinstance(value, ModuleType):
            return self._namespace(_picked(vars(value), names), names) if is_users(value) else None
        if (inspect.isfunction(value) or inspect.isclass(value)) and is_users(value):
            return self.definition(value)
        if dataclasses.is_dataclass(value) and not inspect.isclass(value):
            return self._value([type(value), [getattr(value, each.name) for each in dataclasses.fields(value)]], names)
        if isinstance(value, Namespace | SimpleNamespace) or is_users(type(value)):
            return self._value([type(value), getattr(value, "__dict__", None)], names)
        if isinstance(value, property):
            return self._value([value.fget, value.fset], names)
        wrapped = getattr(value, "__wrapped__", None)
        if inspect.isfunction(wrapped):
            return self._value(wrapped, names)
        # By name, so that exchanging one of a library's functions for another is noticed, and an upgrade is not.
        return getattr(value, "__name__", None) if callable(value) else None


def _picked(namespace: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: namespace[name] for name in sorted(names & namespace.keys())}


def _code(code: CodeType) -> list[Any]:
    constants = [_code(each) if inspect.iscode(each) else each for each in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _instructions(inner)


def _changed_names(instructions: list[dis.Instruction]) -> set[str]:
    """The outer variables that begin an expression such as `log.append` or `cache[x] = y`."""

    def start(instruction: Any) -> tuple[int, int]:
        return instruction.positions.lineno, instruction.positions.col_offset

    changes = {
        start(each)
        for each in instructions
        if each.opname == "STORE_SUBSCR"
        or (each.opname in ("LOAD_METHOD", "LOAD_ATTR") and each.argval in CHANGING_METHODS)
    }
    return {
        each.argval for each in instructions if each.opname in ("LOAD_GLOBAL", "LOAD_DEREF") and start(each) in changes
    }
