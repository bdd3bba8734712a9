"""Describing a setting so that equal settings match across processes, and different ones never do."""

import dataclasses
import functools
import hashlib
import inspect
import json
from collections.abc import Mapping
from numbers import Number
from pathlib import PurePath
from typing import Any

import joblib
import networkx as nx
import numpy as np

from tipwatch.abm.invasion.game import Schedule
from tipwatch.abm.networks import GivenGraph
from tipwatch.abm.sweeps.users_code import ingredients, is_users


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
        return {"type": "Graph", "nodes": [repr(node) for node in value.labels], "links": value.links.tolist()}
    if isinstance(value, nx.Graph):
        return _describe_graph(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: describe(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return {"type": type(value).__name__, **fields, **_code_of(type(value))}
    if isinstance(value, functools.partial):
        return describe([value.func, value.args, value.keywords])
    if inspect.ismethod(value):
        return describe([value.__self__, value.__func__])
    if inspect.isfunction(value) and str(value.__module__).startswith("tipwatch."):
        return value.__name__  # so that a study goes on after an upgrade
    if inspect.isfunction(value) or (inspect.isclass(value) and is_users(value)):
        return {"type": type(value).__name__, "name": value.__name__, "code": fingerprint(describe(ingredients(value)))}
    if inspect.isfunction(wrapped := getattr(value, "__wrapped__", None)):
        return describe(wrapped)
    return {"type": type(value).__name__, "hash": joblib.hash(value), **_code_of(type(value))}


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


def _code_of(kind: type) -> dict[str, Any]:
    return {"class": describe(kind)} if is_users(kind) else {}


def _describe_graph(graph: nx.Graph) -> dict[str, Any]:
    """With its weights and other plain attributes, which a user's function may read."""
    position = {node: index for index, node in enumerate(graph)}
    order = list if graph.is_directed() else sorted
    links = [(order([position[a], position[b]]), data) for a, b, data in graph.edges(data=True)]
    links.sort(key=lambda link: link[0])
    description = {"type": type(graph).__name__, "nodes": list(map(repr, graph)), "links": [ends for ends, _ in links]}
    attributes = [
        {name: value for name, value in data.items() if isinstance(value, Number | str | tuple | np.ndarray)}
        for _, data in (*graph.nodes(data=True), *links)
    ]
    return description | ({"attributes": fingerprint(describe(attributes))} if any(attributes) else {})
