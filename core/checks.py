"""Argument checks, each returning the value as a plain Python type."""

import difflib
import math
import sys
from collections.abc import Collection
from numbers import Real
from typing import Any

from tipwatch.core.errors import InputError


def number(name: str, value: Any, *, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number from `low` to `high`, both included."""
    value = _scalar(value)
    if isinstance(value, str):
        raise InputError(f"{name} is the text {value!r}; give a finite number, without quotes.")
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    # Unlike math.isfinite, this copes with an integer too large for a float.
    if not (is_real and abs(value) <= sys.float_info.max):
        raise InputError(f"{name} is {value!r}; give a finite number.")
    if not low <= float(value) <= high:
        allowed = f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise InputError(f"{name} is {value}; give a value {allowed}.")
    return float(value)


def whole(name: str, value: Any, *, low: int = 1, high: float = 2**62) -> int:
    """A whole number from `low` to `high`. A float such as 1e6 counts as one."""
    value = _scalar(value)
    if not number(name, value, low=low).is_integer():
        raise InputError(f"{name} is {value}; give a whole number.")
    if value > high:
        raise InputError(f"{name} is {value}; give at most {int(high):,}.")
    return int(value)


def switch(name: str, value: Any) -> bool:
    """True or False. Anything else is refused, since text such as "no" would count as true."""
    value = _scalar(value)
    if not isinstance(value, Real) or value not in (0, 1):
        raise InputError(f"{name} is {value!r}; give True or False.")
    return bool(value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """One of `options`."""
    if isinstance(value, str) and value in options:
        return value
    close = difflib.get_close_matches(str(value).lower(), list(options), n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise InputError(f"Unknown {name} {value!r}; choose from {', '.join(options)}.{hint}")


def fits_in_memory(what: str, size: float, *, cure: str) -> None:
    """Refuse a request of `size` bytes before any work, rather than have the system kill the process midway."""
    from tipwatch.core.memory import free_memory

    free = free_memory()
    if size > 0.8 * free:
        raise InputError(f"{what} would need {size / 1e9:,.1f} GB of memory and {free / 1e9:,.1f} GB is free; {cure}.")


def _scalar(value: Any) -> Any:
    """Picking one value from an xarray result gives an array without dimensions."""
    return value.item() if getattr(value, "shape", None) == () else value
