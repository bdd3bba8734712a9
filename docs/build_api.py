"""Rewrite api.md from the docstrings: python docs/build_api.py"""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from tipwatch import abm, ews, files, ml, studies, visualization
from tipwatch.core import errors, intervals

PAGE = Path(__file__).with_name("api.md")


def public_names(module: ModuleType) -> list[str]:
    defined = (name for name, item in vars(module).items() if getattr(item, "__module__", None) == module.__name__)
    return sorted(name for name in getattr(module, "__all__", defined) if not name.startswith("_"))


def signature(item: Any) -> str:
    """Without annotations, which each version of Python and of the libraries spells in its own way."""
    if inspect.isclass(item) and (issubclass(item, Exception | str)):
        return ""
    parameters = [each for each in inspect.signature(item).parameters.values() if each.name != "self"]
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return re.sub(r"<function (\w+) at \w+>", r"\1", str(bare))


def prose(item: Any) -> str:
    """The docstring, with its Args section as a list."""
    lines, in_arguments = [], False
    for line in inspect.cleandoc(item.__doc__ or "").splitlines():
        if line in ("Args:", "Attributes:", "Returns:", "Raises:"):
            in_arguments = line in ("Args:", "Attributes:")
            lines += [f"**{line}**", ""]
        elif in_arguments and (argument := re.match(r" {4}([\w*, ]+): (.*)", line)):
            lines.append(f"- `{argument[1]}`: {argument[2]}")
        else:
            lines.append(line.strip())
    return "\n".join(lines)


def entries(module: ModuleType, seen: set[int]) -> Iterator[str]:
    prefix = module.__name__.removeprefix("tipwatch.")
    items = {name: getattr(module, name) for name in public_names(module)}
    yield f"## {prefix}\n\n{prose(module)}"
    for name, item in items.items():
        if (inspect.isclass(item) or inspect.isroutine(item)) and id(item) not in seen:
            seen.add(id(item))
            yield f"### {prefix}.{name}\n\n`{name}{signature(item)}`\n\n{prose(item)}"
            yield from members(item, seen) if inspect.isclass(item) else ()
    for item in items.values():
        if inspect.ismodule(item):
            yield from entries(item, seen)


def members(kind: type, seen: set[int]) -> Iterator[str]:
    """Its methods and properties. Those of a base class are listed under the first class that has them."""
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("tipwatch.")]
    documented = {name: member for base in ours for name, member in vars(base).items() if member.__doc__}
    shared = []
    for name, member in documented.items():
        if name.startswith("_") or not (isinstance(member, property | classmethod) or inspect.isfunction(member)):
            continue
        if id(member) in seen:
            shared.append(f"`.{name}`")
        else:
            arguments = "" if isinstance(member, property) else signature(getattr(kind, name))
            yield f"**`.{name}{arguments}`** {prose(member)}"
        seen.add(id(member))
    if shared:
        yield f"As above: {', '.join(shared)}."


def page() -> str:
    seen: set[int] = set()
    modules = (abm, ews, ml, files, visualization, studies, intervals, errors)
    parts = [part.strip() for module in modules for part in entries(module, seen)]
    return "\n\n".join(["# API reference", "Built from the docstrings by `python docs/build_api.py`.", *parts]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
