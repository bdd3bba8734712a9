"""Describing a setting so that equal settings match across processes, and different ones never do."""

import dataclasses
import functools
import hashlib
import inspect
import json
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import joblib
import networkx as nx
import numpy as np

from tipwatch.abm.invasion.game import Schedule
from tipwatch.abm.networks import GivenGraph


def describe(value: Any) -> Any:
    """The setting as plain JSON data."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, list | tuple | range):
        return [describe(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(describe, value), key=json.dumps)
    if isinstance(value, Mapping):
        return {str(key): describe(item) for key, item in value.items()}
    if isinstance(value, Schedule):
        return {"type": "Schedule", "steps": value.steps, "values": describe(value.values)}
    if isinstance(value, GivenGraph):
        value = value.graph(0, 0)
    if isinstance(value, nx.Graph):
        position = {node: index for index, node in enumerate(value)}
        links = sorted(sorted([position[a], position[b]]) for a, b in value.edges())
        return {"type": "Graph", "nodes": [repr(node) for node in value], "links": links}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: describe(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return {"type": type(value).__name__, **fields}
    if isinstance(value, functools.partial):
        return describe([value.func, value.args, value.keywords])
    if inspect.isfunction(value):
        return _describe_function(value)
    return {"type": type(value).__name__, "hash": joblib.hash(value)}


def fingerprint(description: Any) -> str:
    """A short name for a description."""
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:20]


def label(value: Any) -> Any:
    """The setting as a table's cell: a number or text as it is, and anything else in words."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, nx.Graph):
        return value.name or f"Graph({len(value)} nodes, {value.number_of_edges()} links)"
    return getattr(value, "__name__", None) or repr(value)


def _describe_function(function: Any) -> Any:
    if function.__module__.startswith("tipwatch."):
        return function.__name__  # so that a study goes on after an upgrade
    # Results of a user's function are stale once its code, or a constant that it reads, has changed.
    outside = inspect.getclosurevars(function)
    constants = {
        name: value
        for name, value in {**outside.globals, **outside.nonlocals}.items()
        if isinstance(value, int | float | str | tuple | np.ndarray | nx.Graph) or dataclasses.is_dataclass(value)
    }
    reads = describe([constants, function.__defaults__, function.__kwdefaults__])
    return {"type": "function", "name": function.__name__, "code": fingerprint([_code(function.__code__), reads])}


def _code(code: Any) -> Any:
    constants = [_code(constant) if inspect.iscode(constant) else describe(constant) for constant in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]
