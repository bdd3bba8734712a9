"""The text of a user's own code, so that a sweep notices when its finished cells may have gone stale.

Only digests are stored: a study's folder is often published, and a script may hold what should not be.
"""

import ast
import functools
import hashlib
import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

# A grid written with no other names than these holds no code, and the cells' keys say all about it.
PLAIN_GRID_NAMES = {"abm", "list", "np", "numpy", "range"}
INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")


def is_users(item: Any) -> bool:
    """Whether a function, class or module comes from the user's own files or session, and not from a library."""
    name = item.__name__ if inspect.ismodule(item) else item.__module__ or ""
    if INSTALLED.search(getattr(sys.modules.get(name), "__file__", None) or ""):
        return False
    return name == "__main__" or name.partition(".")[0] not in {"tipwatch", *sys.stdlib_module_names}


def text_of(item: Any) -> str:
    """The source of a function or class, or nothing where Python has not kept it."""
    try:
        return inspect.getsource(item)
    except OSError, TypeError:
        return ""


def file_digests() -> dict[str, str]:
    """A digest of each of the user's loaded files, under its name. Comments, layout and plain grids do not count."""
    digests = {}
    for module in list(sys.modules.values()):
        place = vars(module).get("__file__") or "" if inspect.ismodule(module) else ""
        if place.endswith(".py") and is_users(module):
            with suppress(OSError, SyntaxError):
                file = Path(place)
                name = "/".join(file.parts[-1 - module.__name__.count(".") - (file.stem == "__init__") :])
                digests[name] = _digest(file.read_bytes())
    return digests


@functools.lru_cache(maxsize=1000)
def _digest(source: bytes) -> str:
    tree = ast.parse(source)
    for grid in _plain_grids(tree):
        grid.value = ast.Constant(None)
    return hashlib.sha256(ast.unparse(tree).encode()).hexdigest()[:20]


def _plain_grids(tree: ast.AST) -> Iterator[ast.keyword]:
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] == "sweep":
            for grid in (keyword for keyword in call.keywords if keyword.arg == "grid"):
                parts = list(ast.walk(grid.value))
                names = {part.id for part in parts if isinstance(part, ast.Name)}
                if names <= PLAIN_GRID_NAMES and not any(isinstance(part, ast.Lambda) for part in parts):
                    yield grid
