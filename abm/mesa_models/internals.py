"""All that tipwatch knows of Mesa's private state. A new Mesa release can break this file alone."""

import copyreg
import functools
from collections import UserList
from collections.abc import Callable, Iterable
from typing import Any

import mesa
from mesa.discrete_space import Cell, DiscreteSpace, Grid
from mesa.discrete_space.grid import pickle_gridcell
from mesa.time import Event

type Reduction = tuple[Any, ...]


def only_steps(model: mesa.Model) -> bool:
    """Whether a step calls the class's `step` and nothing else: no event, no observer and no stand-in."""
    is_plain = getattr(model._user_step, "__func__", None) is type(model).step and model.step == model._wrapped_step
    return is_plain and len(model._event_list) == 1 and not any(model.subscribers.values())


def in_a_step(model: mesa.Model) -> bool:
    """Whether a step is under way. Mesa schedules the next only after it, so a copy made now would never step."""
    following = model._default_schedule.next_scheduled_time
    return following is not None and following <= model.time


def times_collected(collector: mesa.DataCollector) -> list[float]:
    """The model's time at each row."""
    return collector._collection_steps


def reduce_event(event: Event, *, newest: int) -> Reduction:
    """Events at one time go by a counter of the process, which in another process may be behind. So go below zero."""
    state = event.__getstate__()
    state["unique_id"] -= newest
    agent = getattr(method := state["_fn_strong"], "__self__", None)
    if not (isinstance(agent, mesa.Agent) and type(event) is Event and getattr(agent, method.__name__, None) == method):
        return object.__new__, (type(event),), state
    # A weak method costs more than all the rest of an event. Mesa skips a removed agent's events even without one.
    del state["_fn_strong"]
    state["fn"] = functools.partial(getattr, agent, method.__name__)
    return object.__new__, (Event,), state, None, None, set_vars


def set_vars(target: Any, state: dict[str, Any]) -> None:
    """Restore an object without its own `__setstate__`."""
    target.__dict__ = state


def reduce_cell(cell: Cell, by_reference: Callable[[Any], Any]) -> Reduction:
    """Mesa would rebuild a grid's cell from its agents, who need the cell, and so pickles each many times over."""
    kind = type(cell).__bases__[0] if copyreg.dispatch_table.get(type(cell)) is pickle_gridcell else type(cell)
    state: Any = cell.__getstate__()
    # The space only reads these, as it relinks the cells.
    state[1]["connections"] = by_reference(state[1]["connections"])
    return object.__new__, (kind,), state


def newest_event() -> int:
    """A number above that of every event so far."""
    return Event(0, print).unique_id


def reduce_collector(collector: mesa.DataCollector, by_reference: Callable[[Any], Any]) -> Reduction:
    """A collector that refers to the rows so far without copying them, and has the agents' last record alone."""

    def past(rows: Any) -> _Call:
        own, earlier, count = rows.parts() if isinstance(rows, PastRows) else ((), rows, len(rows))
        return _Call(PastRows, own, by_reference(earlier), count)

    state = dict(vars(collector))
    state["model_vars"] = {name: past(rows) for name, rows in collector.model_vars.items()}
    state["tables"] = {key: {name: past(rows) for name, rows in each.items()} for key, each in collector.tables.items()}
    state["_collection_steps"] = past(collector._collection_steps)
    for name in ("_agent_records", "_agenttype_records"):
        state[name] = {time: state[name][time] for time in [next(reversed(state[name]), None)] if time is not None}
    return object.__new__, (type(collector),), state


class _Call:
    """Unpickles as `function(*arguments)`."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._call = function, arguments

    def __reduce__(self) -> Reduction:
        return self._call


class PastRows(UserList[Any]):
    """A column that goes on from the first `count` rows of another, which it copies only if the model looks back."""

    def __init__(self, rows: Iterable[Any] = (), earlier: Any = (), count: int = 0) -> None:
        self._rows, self._earlier, self._count = list(rows), earlier, count

    @property
    def data(self) -> list[Any]:  # type: ignore[override]
        if self._count:
            self._rows, self._earlier, self._count = self._earlier[: self._count] + self._rows, (), 0
        return self._rows

    def parts(self) -> tuple[list[Any], Any, int]:
        return self._rows, self._earlier, self._count

    def append(self, item: Any) -> None:
        self._rows.append(item)

    def __len__(self) -> int:
        return self._count + len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if index == -1 and len(self):
            return self._rows[-1] if self._rows else self._earlier[self._count - 1]
        return self.data[index]


def release(model: mesa.Model) -> None:
    """Take a finished model apart, so that it is freed at once.

    Mesa keeps its cells in two global tables, and through them all of it. Its cycles would be left to the garbage
    collector, which for Wolf-Sheep takes longer than making a copy does.
    """
    Cell.get_neighborhood.cache_clear()
    for space in vars(model).values():
        if isinstance(space, Grid):
            copyreg.dispatch_table.pop(space.cell_klass, None)
        for cell in space._cells.values() if isinstance(space, DiscreteSpace) else ():
            cell.connections.clear()
            cell._agents.clear()
    vars(model).clear()
