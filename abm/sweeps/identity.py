"""Describing a setting so that equal settings match across processes, and different ones never do."""

import dataclasses
import functools
import hashlib
import inspect
import json
import re
from collections.abc import Mapping
from numbers import Number
from pathlib import PurePath
from typing import Any

import joblib
import networkx as nx
import numpy as np

from tipwatch.abm.evolution.game import Schedule
from tipwatch.abm.evolution.groups import GroupGame
from tipwatch.abm.evolution.rule import Rule
from tipwatch.abm.networks import GivenGraph
from tipwatch.abm.sweeps.mesa_models import ModelEnsemble
from tipwatch.abm.sweeps.users_code import is_users, text_of

# The parts of a description that stand for code, or for an object whose insides are not known.
OPAQUE = {"code", "hash", "class"}
# What a function is taken to read and not to write, unlike a list or dict, which may be its log or cache.
CONSTANTS = (Number, str, bytes, range, frozenset, PurePath, np.ndarray, nx.Graph)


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
    if isinstance(value, ModelEnsemble):
        return {"type": "Model", "name": value.model.__name__, "code": fingerprint(_definition(value.model, set()))}
    if isinstance(value, Rule):
        return (
            {"type": "Rule", "function": describe(value.function), "copies": value.copies} if value.code else str(value)
        )
    if isinstance(value, GroupGame):
        stored = value.stored()
        return {"type": "GroupGame", **stored} | (
            {"payoff": describe(value.code.function)} if "payoff" in stored else {}
        )
    if isinstance(value, Schedule):
        return {"type": "Schedule", "steps": value.steps, "values": describe(value.values)}
    if isinstance(value, GivenGraph):
        kinds = {"weights": describe(value.weights), "directed": value.directed}
        plain = {"type": "Graph", "nodes": [repr(node) for node in value.labels], "links": value.links.tolist()}
        return plain | {name: kind for name, kind in kinds.items() if kind}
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
        return {"type": type(value).__name__, "name": value.__name__, "code": fingerprint(_definition(value, set()))}
    if inspect.isfunction(wrapped := getattr(value, "__wrapped__", None)):
        return describe(wrapped)
    if _is_distribution(value):
        contents = describe([value.dist.name, value.args, value.kwds])
        return {"type": type(value).__name__, "hash": fingerprint(contents)}
    return {"type": type(value).__name__, "hash": joblib.hash(value), **_code_of(type(value))}


def without_code(description: Any) -> Any:
    """What remains when code and opaque objects count by their names alone."""
    if isinstance(description, list):
        return list(map(without_code, description))
    if not isinstance(description, dict):
        return description
    skipped = OPAQUE if "type" in description else ()
    return {name: without_code(part) for name, part in description.items() if name not in skipped}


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


def _definition(item: Any, seen: set[Any]) -> list[Any]:
    """Its text, with the constants and the user's other functions that it names: a notebook has no file to compare."""
    if item in seen or not is_users(item):
        return [item.__name__]
    seen.add(item)
    if inspect.isclass(item):
        return [_definition(each, seen) for each in (*item.__bases__, *filter(inspect.isfunction, vars(item).values()))]
    text, outer = text_of(item), inspect.getclosurevars(item)
    counters = re.findall(r"\w+", " ".join(re.findall(r"\b(?:global|nonlocal) ([\w, ]+)", text)))
    named = {name: each for name, each in {**outer.globals, **outer.nonlocals}.items() if text and name not in counters}
    values = [*(item.__defaults__ or ()), *(item.__kwdefaults__ or {}).values(), *map(named.get, sorted(named))]
    code = [_definition(each, seen) for each in values if inspect.isfunction(each) or inspect.isclass(each)]
    constants = [each for each in values if isinstance(each, CONSTANTS) or _is_distribution(each)]
    return [text, code, describe(constants)]


def _is_distribution(value: Any) -> bool:
    """A frozen one of SciPy's also holds NumPy's global generator, which differs in every process."""
    return type(value).__module__.startswith("scipy.stats") and hasattr(value, "kwds")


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
