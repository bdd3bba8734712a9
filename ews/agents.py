"""A DataCollector's agent table as one series a place, and a Mesa space as a graph.

Mesa is not imported: spaces, cells and agents are known by their attributes.
"""

from collections.abc import Hashable, Sequence
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.core.series.panels import as_panel, as_wide

AGENT = "AgentID"
PLACE_COLUMNS = ("node", "cell", "coordinate", "coordinates", "pos", "position")
REPORT_PLACES = 'add the agent reporter {"cell": lambda agent: agent.cell.coordinate}, or {"node": "pos"}'
SUMMED = (
    "Agents move, share places, or come and go, so each place's series is the sum of {} over the agents on it, and 0 "
    "where there are none."
)


def is_agent_table(table: Any) -> bool:
    """Whether this comes from `get_agent_vars_dataframe`, or has an index of time and agent like it."""
    return isinstance(table, pd.DataFrame | pd.Series) and table.index.nlevels == 2 and AGENT in table.index.names


def space_of(model: Any) -> Any:
    """The model's space, or the argument itself if it is a graph or a space."""
    held = [model, getattr(model, "grid", None), *getattr(model, "__dict__", {}).values()]
    for space in held:
        if any(hasattr(type(space), sign) for sign in ("adj", "all_cells", "get_cell_list_contents")):
            return space
    raise InputError(f"graph is a {type(model).__name__}; give a networkx graph, or a model with a grid or a network.")


def graph_of(space: Any) -> Any:
    """The places of a space, linked to their neighbours. On an older rectangular grid, these are the nearest four."""
    import networkx as nx

    if hasattr(type(space), "adj"):
        return space
    if hasattr(type(space), "all_cells"):
        return nx.Graph({cell.coordinate: [each.coordinate for each in cell.connections.values()] for cell in space})
    if hasattr(space, "G"):
        return space.G
    return nx.Graph({place: space.get_neighborhood(place, False) for _, place in space.coord_iter()})


def by_place(table: Any, *, column: Any, group: Any, state: Any, space: Any) -> pd.DataFrame:
    """A column for each place of the space. Without a column of places, the agents must never have moved."""
    values, places = _split(table, column, group, state)
    if places is None:
        places = _fixed_places(values.index.get_level_values(AGENT), space)
    return _summed(values, places, list(graph_of(space)))


def by_agent(table: Any, *, column: Any, state: Any) -> pd.DataFrame:
    """A column for each agent, or for each place if agents are born or die. Failing that, for those who last."""
    values, places = _split(table, column, None, state)
    rows, length = values.groupby(level=AGENT).size(), len(_times(values))
    if (rows >= length).all():
        return as_wide(as_panel(values, None, None, None)).dropna(axis=1, how="all")
    if places is not None:
        return _summed(values, places, [])
    lasting = values[values.index.get_level_values(AGENT).isin(rows.index[rows >= length])].dropna()
    if (count := lasting.index.get_level_values(AGENT).nunique()) < 2:
        raise InputError(f"Hardly any agent lives through these steps; to follow places instead, {REPORT_PLACES}.")
    wide = as_wide(as_panel(lasting, None, None, None))
    note = f"Only the {count:,} of {len(rows):,} agents who live throughout were used; to use all, {REPORT_PLACES}."
    wide.attrs["notes"] = [note]
    return wide


def _split(table: Any, column: Any, group: Any, state: Any) -> tuple[pd.Series, pd.Series | None]:
    """The values as numbers, and each row's place if the table has it. With places alone, each agent counts 1."""
    table = table.to_frame(table.name or "value") if table.ndim == 1 else table
    naming = _place_columns(table, column) if group is None else list(group) if isinstance(group, list) else [group]
    others = [name for name in table if name not in naming]
    for name in (*naming, *[column] * (column is not None)):
        if name not in table:
            raise InputError(f"The table has no column {name!r}; choose from {', '.join(map(str, table))}.")
    if column is None and len(others) > 1:
        raise InputError(f"Give the column of values as column=; choose from {', '.join(map(str, others))}.")
    column = others[0] if column is None and others else column
    values = pd.Series(1.0, table.index, name="1") if column is None else _as_numbers(table[column], state)
    if not naming:
        return values, None
    if len(naming) > 1:
        return values, pd.Series(list(table[naming].itertuples(index=False, name=None)), table.index)
    return values, table[naming[0]].map(_label) if table[naming[0]].dtype == object else table[naming[0]]


def _place_columns(table: pd.DataFrame, column: Any) -> list[Hashable]:
    named = {str(name).lower(): name for name in table if name != column and table[name].notna().any()}
    if found := [named[name] for name in PLACE_COLUMNS if name in named]:
        return found[:1]
    return [named["x"], named["y"]] if {"x", "y"} <= named.keys() else []


def _label(place: Any) -> Hashable:
    place = getattr(place, "coordinate", place)
    return tuple(place) if isinstance(place, list | np.ndarray) else place


def _as_numbers(values: pd.Series, state: Any) -> pd.Series:
    """Numbers as they are. Labels become 1 for `state` and 0 for the others; of two, the later is 1 by default."""
    labels = values.dropna().unique()
    is_label = values.dtype.kind == "O" and any(isinstance(label, str | Enum) for label in labels)
    if state is None and not is_label:
        try:
            return values.astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{values.name} holds neither numbers nor labels; choose another column.") from error
    names = {getattr(label, "name", label): label for label in sorted(labels, key=str)}
    if state is None and len(labels) <= 2:
        state = list(names)[-1]
    if (state := names.get(state, state)) not in list(labels):
        shown = ", ".join(map(repr, list(names)[:12]))
        raise InputError(f"Give the label of {values.name} to follow as state=; choose from {shown}.")
    named = f"{values.name} == {getattr(state, 'name', state)}"
    return (values == state).astype(float).where(values.notna()).rename(named)


def _times(values: pd.Series) -> pd.Index:
    return values.index.droplevel(AGENT).unique()


def _fixed_places(agents: pd.Index, space: Any) -> pd.Series:
    """Where the agents are now, which is where they always were if they are fixed, or fill the space one a place."""
    if hasattr(type(space), "all_cells"):
        contents = {cell.coordinate: cell.agents for cell in space}
    elif hasattr(type(space), "adj"):
        contents = {node: held or () for node, held in space.nodes(data="agent")}
    else:
        contents = {place: space.get_cell_list_contents([place]) for place in graph_of(space)}
    reported = set(agents.unique())
    found = [(agent, place) for place, held in contents.items() for agent in held if agent.unique_id in reported]
    if not any(contents.values()):
        raise InputError(f"An AgentID is not a node's label; give the model as the graph, or {REPORT_PLACES}.")
    fixed = all("FixedAgent" in [base.__name__ for base in type(agent).__mro__] for agent, _ in found)
    full = len(found) == len({place for _, place in found}) == len(contents)
    if len(found) < len(reported) or not (fixed or full):
        raise InputError(f"These agents move or die, and the table does not say where they were; {REPORT_PLACES}.")
    place_of = {agent.unique_id: place for agent, place in found}
    return pd.Series([place_of[agent] for agent in agents])


def _summed(values: pd.Series, places: pd.Series, known: Sequence[Hashable]) -> pd.DataFrame:
    """A column for each place that is `known` or visited. Rows without a place are left out."""
    times = _times(values)
    codes, visited = pd.factorize(places)
    labels = list(dict.fromkeys([*visited, *known]))
    cells = (times.get_indexer(values.index.droplevel(AGENT)) * len(labels) + codes)[codes >= 0]
    numbers, size = values.to_numpy()[codes >= 0], len(times) * len(labels)
    one_each = (np.bincount(cells, minlength=size) == 1).all()
    # With one agent a place, a missing value is a gap. Among several, it is an agent of another kind.
    totals = np.bincount(cells, numbers if one_each else np.nan_to_num(numbers), size).reshape(len(times), -1)
    wide = pd.DataFrame(totals, times, pd.Index(labels, tupleize_cols=False, name="node"))
    wide.attrs["notes"] = [] if one_each else [SUMMED.format(values.name)]
    return wide
