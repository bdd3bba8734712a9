"""Checks of what a plot is given."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr


def check_kind(value: Any, kind: Any, wanted: str) -> None:
    """Refuse a value that is not of this class. `wanted` tells the user what to give."""
    if not isinstance(value, kind):
        raise InputError(f"Cannot plot this {type(value).__name__}; give {wanted}.")


def table_with(data: Any, columns: Iterable[Hashable] = (), *, name: str = "The table") -> pd.DataFrame:
    """A DataFrame that has rows and these columns. A Series counts as one column."""
    check_kind(data, pd.DataFrame | pd.Series, "a pandas DataFrame or Series")
    table = data.to_frame() if isinstance(data, pd.Series) else data
    if table.empty:
        raise InputError(f"{name} is empty; give at least one row and one column.")
    if missing := [column for column in columns if column not in table]:
        raise InputError(f"{name} has no column {missing[0]!r}; it has {', '.join(map(repr, table.columns[:12]))}.")
    return table


def runs_with(runs: Any, variable: str, wanted: str) -> xr.Dataset:
    """An ensemble that has this variable. One run picked out of an ensemble counts as one."""
    if variable not in getattr(runs, "data_vars", ()):
        raise InputError(f"This {type(runs).__name__} is not an ensemble with {variable}; give {wanted}.")
    runs = runs if "run" in runs.dims else runs.expand_dims("run")
    if not runs.sizes["run"]:
        raise InputError("The ensemble has no runs; select at least one.")
    return runs


def nodes_of(graph: nx.Graph, given: Iterable[Hashable]) -> list[Hashable]:
    """These labels, each of which must be a node of the graph."""
    import networkx as nx

    check_kind(graph, nx.Graph, "a networkx graph, such as a recipe's build(seed)")
    if not graph:
        raise InputError("The graph has no nodes; give one with at least one.")
    check_kind(given, Iterable, "a list of nodes")
    for label in (labels := list(given)):
        # True and False would pass for the nodes 1 and 0.
        if isinstance(label, bool | np.bool_) or label not in graph:
            raise InputError(f"{label!r} is not a node of the graph; give its labels, such as {next(iter(graph))!r}.")
    return labels


def by_node(graph: nx.Graph, given: Any, *, name: str) -> list[Any]:
    """A value for each node in the graph's order, from a mapping by label or a sequence already in that order."""
    check_kind(given, Iterable, f"{name} as a dict by node")
    if hasattr(given, "keys"):
        for node in graph:
            if node not in given:
                raise InputError(f"{name} lacks the node {node!r}; give a value for every node.")
        return [given[node] for node in graph]
    if len(values := list(given)) != len(graph):
        raise InputError(f"{name} has {len(values):,} values for {len(graph):,} nodes; give one for every node.")
    return values
