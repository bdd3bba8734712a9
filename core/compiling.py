"""Compiling with numba, through a disk cache that follows the source.

numba stamps a cache entry with its defining file alone, so it would go on running the old code of whatever that file
inlines from another. Here each version of a file and of all that it imports from tipwatch gets its own folder.
"""

import functools
import hashlib
import inspect
import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs

PACKAGE = Path(__file__).parents[1]
IMPORT = re.compile(r"^from tipwatch\.?([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

_choosing_folder = threading.Lock()


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit`, free of the GIL, and cached unless no folder can be written to."""
    if function is None:
        return functools.partial(compiled, **options)
    folder = _cache_folder(Path(inspect.getfile(function)))
    # numba reads its setting when it wraps a function, and the user's own functions must not see ours.
    with _choosing_folder:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder or "")
        try:
            return numba.njit(function, cache=folder is not None, nogil=True, no_cfunc_wrapper=True, **options)
        finally:
            numba.config.CACHE_DIR = users_folder


@functools.cache
def _cache_folder(file: Path) -> Path | None:
    version = hashlib.sha256("".join(_source(each) for each in sorted(_with_imports(file))).encode()).hexdigest()[:16]
    chosen = [Path(os.environ["NUMBA_CACHE_DIR"])] if os.environ.get("NUMBA_CACHE_DIR") else []
    for place in (*chosen, file.parent / "__pycache__", platformdirs.user_cache_path("tipwatch")):
        folder = place / f"{file.stem}-{version}"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def _with_imports(file: Path) -> set[Path]:
    found, pending = set(), [file]
    while pending:
        if (current := pending.pop()) not in found:
            found.add(current)
            pending += _imports(current)
    return found


def _imports(file: Path) -> Iterator[Path]:
    """The files behind each `from tipwatch.… import …`, the one form of import that the package uses."""
    for module, names in IMPORT.findall(_source(file)):
        for name in ("", *re.findall(r"\w+", names)):
            stem = PACKAGE.joinpath(*module.split("."), name)
            yield from filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py"))


@functools.cache
def _source(file: Path) -> str:
    return file.read_text(encoding="utf-8")
