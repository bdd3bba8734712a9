"""Writing files so that nothing is half written or replaced unasked."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tipwatch.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PARTIAL_PREFIX = ".partial-"
HOW = "--overwrite, or overwrite=True"


def check_writable(path: str | Path, *, overwrite: bool = False) -> Path:
    """Refuse, before any work, a file that exists already or cannot be made."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already; choose another name, or overwrite it ({HOW}).")
    _check_can_create_in(path.parent)
    return path


def output_folder(path: str | Path, *, overwrite: bool = False) -> Path:
    """Refuse, before any work, a folder that holds files already or cannot be made. The first write creates it."""
    path = Path(path).expanduser()
    _check_can_create_in(path)
    if path.exists() and not overwrite and any(path.iterdir()):
        raise InputError(f"The folder {path} is not empty; choose another, or overwrite its files ({HOW}).")
    return path


def _check_can_create_in(folder: Path) -> None:
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.lexists(place))
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"Cannot write in {folder} ({error.strerror}); choose another folder.") from error


@contextmanager
def atomic_write(path: str | Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path of the same name, which becomes `path` only once the block has written it whole."""
    path = check_writable(path, overwrite=overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=path.parent) as scratch:
        partial = Path(scratch) / path.name
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)


def csv_text(table: pd.DataFrame) -> str:
    """The table as CSV, with any index that says more than the rows' positions.

    Text that a spreadsheet would run gets a leading apostrophe.
    """
    positions = table.index.names == [None] and set(table.index.tolist()) == set(range(len(table)))
    table = table.copy() if positions else table.reset_index(allow_duplicates=True)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            table.isetitem(position, table.iloc[:, position].astype(object).map(_defuse))
    return table.rename(columns=_defuse).to_csv(index=False, lineterminator="\n")


def write_csv(table: pd.DataFrame, path: str | Path, *, overwrite: bool = False) -> None:
    """Write `csv_text(table)` to `path`."""
    with atomic_write(path, overwrite=overwrite) as partial:
        partial.write_text(csv_text(table), encoding="utf-8")


def undo_defusing(value: Any) -> Any:
    """A cell of `csv_text` as it was before."""
    return value.removeprefix("'") if _looks_like_formula(value) else value


def _defuse(value: Any) -> Any:
    return f"'{value}" if _looks_like_formula(value) else value


def _looks_like_formula(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip("' \t\r\n").startswith(("=", "+", "-", "@"))
