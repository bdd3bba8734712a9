"""Values that carry the Python which gives them. A page computes through these, so its exported code cannot differ."""

import pkgutil
import textwrap
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True, eq=False)
class Recorded:
    """A value, the expression that gives it, and the statements that must come before that expression."""

    value: Any
    code: str
    preamble: tuple[str, ...] = ()

    def named(self, name: str) -> Recorded:
        """The same value as a variable."""
        return Recorded(self.value, name, (*self.preamble, f"{name} = {self.code}"))


def public(name: str) -> Recorded:
    """One of our own names, such as "abm.Game"."""
    package, _, rest = name.partition(".")
    return Recorded(pkgutil.resolve_name(f"tipwatch.{package}:{rest}"), name, (f"from tipwatch import {package}",))


def imported(thing: Any, name: str | None = None) -> Recorded:
    """A class or function, which may be the user's."""
    name, module = name or thing.__name__, thing.__module__
    if module.startswith("tipwatch."):
        return public(f"{module.split('.')[1]}.{name}")
    return Recorded(thing, name, () if module == "__main__" else (f"from {module} import {name}",))


def call(function: str | Recorded, /, *arguments: Any, unrecorded: Any = (), **keywords: Any) -> Recorded:
    """Make a call, and record it. The keywords in `unrecorded`, such as `progress`, must not change the result."""
    function = public(function) if isinstance(function, str) else function
    named = {name: _recorded(value).value for name, value in keywords.items()}
    value = function.value(*(_recorded(value).value for value in arguments), **named, **dict(unrecorded))
    return replace(call_code(function, *arguments, **keywords), value=value)


def call_code(function: Recorded, /, *arguments: Any, **keywords: Any) -> Recorded:
    """The record of a call, without its value."""
    given, named = list(map(_recorded, arguments)), {name: _recorded(value) for name, value in keywords.items()}
    parts = [part.code for part in given] + [f"{name}={part.code}" for name, part in named.items()]
    code = f"{function.code}({', '.join(parts)})"
    if len(code) > 78:
        code = "\n".join([f"{function.code}(", *(textwrap.indent(f"{part},", "    ") for part in parts), ")"])
    return Recorded(None, code, tuple(line for part in (function, *given, *named.values()) for line in part.preamble))


def script(*statements: str) -> str:
    """The statements as a program, with its imports gathered at the top."""
    ours = "from tipwatch import "
    imports = sorted({line for line in statements if line.startswith(("import ", "from "))})
    packages = [line.removeprefix(ours) for line in imports if line.startswith(ours)]
    head = [line for line in imports if not line.startswith(ours)] + [ours + ", ".join(packages)] * bool(packages)
    return "\n".join([*head, "", *(line for line in statements if line not in imports)])


def _recorded(value: Any) -> Recorded:
    return value if isinstance(value, Recorded) else Recorded(value, repr(value))
