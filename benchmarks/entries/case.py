"""How one public name is timed."""

import contextlib
import gc
import io
import multiprocessing
import operator
import pkgutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

# Every input is of these libraries' types, so whoever calls tipwatch has imported them already.
PRELOADED = ["networkx", "numpy", "pandas", "xarray"]


class Arguments(NamedTuple):
    positional: tuple[Any, ...]
    keywords: dict[str, Any]


def given(*positional: Any, **keywords: Any) -> Arguments:
    return Arguments(positional, keywords)


class Case(NamedTuple):
    """A public name, and its usual size as a number and a unit.

    Attributes:
        make: From the size to the one argument, or to `given(...)` several.
        use: Called with the named thing and the arguments; by default it just calls it. It must be a named function.
        power: The job needs a time that grows as the size to this power. None if there is no size to grow.
        loaded: The input holds a trained network, so the case runs in the process that has trained it.
    """

    name: str
    size: int
    unit: str
    make: Callable[[int], Any]
    use: Callable[..., Any] = operator.call
    power: float | None = 1
    loaded: bool = False


def time_case(case: Case, clock: Callable[[], float]) -> list[float]:
    """The first call, a second one, and one at ten times the size."""
    made = [case.make(case.size * factor) for factor in ((1,) if case.power is None else (1, 10))]
    calls = [each if isinstance(each, Arguments) else given(each) for each in (made[0], *made)]
    if case.loaded:
        return [_time_call(case.name, case.use, call, clock) for call in calls]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    with ProcessPoolExecutor(1, context) as process:
        return [process.submit(_time_call, case.name, case.use, call, clock).result() for call in calls]


def _time_call(name: str, use: Callable[..., Any], call: Arguments, clock: Callable[[], float]) -> float:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        # A full collection's walk over all that is loaded would fall at random on one size or the other.
        gc.freeze()
        began = clock()
        result = use(pkgutil.resolve_name(f"tipwatch.{name}"), *call.positional, **call.keywords)
        # Most of a figure's cost comes when it is drawn.
        if hasattr(result, "savefig"):
            result.savefig(io.BytesIO())
        return clock() - began
