"""A sweep's folder: study.json says which study it holds, and each finished cell has a file of its own."""

import functools
import itertools
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import pandas as pd
import xarray as xr

from tipwatch import files
from tipwatch.abm.sweeps.identity import fingerprint, without_code
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, seed_from
from tipwatch.files.output import PARTIAL_PREFIX
from tipwatch.files.storage import check_format, stamp

LOCK, MANIFEST = ".lock", "study.json"

type Rows = list[dict[str, Any]]


@contextmanager
def open_store(folder: str | Path, study: dict[str, Any], rng: Rng) -> Iterator[Store]:
    """The folder, for this sweep alone. The system holds the lock, and so frees it when the process dies."""
    folder = files.output_folder(folder, overwrite=True)
    others = (path for path in folder.glob("*") if not path.name.startswith((PARTIAL_PREFIX, LOCK)))
    if any(others) and not (folder / MANIFEST).exists():
        raise InputError(f"The folder {folder} holds other files and no sweep; choose an empty or new one.")
    try:
        held = filelock.FileLock(folder / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another sweep is running in {folder}; wait for it to end, or choose another.") from None
    with held:
        for leftover in [*folder.glob(f"{PARTIAL_PREFIX}*"), *folder.glob(f"*/{PARTIAL_PREFIX}*")]:
            shutil.rmtree(leftover)
        yield Store(folder, study, rng)


class Store:
    """Opening it claims an empty folder for this study, or checks that the folder holds this study already."""

    def __init__(self, folder: Path, study: dict[str, Any], rng: Rng) -> None:
        self.folder, self.study = folder, json.loads(json.dumps(study))
        self.manifest = self._stored_manifest() if (folder / MANIFEST).exists() else {}
        seed = self.manifest.get("seed") if rng is None else seed_from(rng)
        self.seed = seed_from(None) if seed is None else seed
        if not self.manifest:
            self.record_code({})
        elif differing := _differences(self.manifest, self.study | {"seed": self.seed}, by=without_code):
            raise InputError(
                f"The folder {self.folder} holds a different study (it differs in {', '.join(differing)}); "
                "choose another folder."
            )

    @property
    def knows_code(self) -> bool:
        """Format 1 knew a user's code by its bytecode, which says nothing under another Python."""
        return "files" in self.manifest

    def changed_code(self, digests: dict[str, str]) -> list[str]:
        """The user's files, functions and objects that are not as they were when the finished cells were computed."""
        if not self.knows_code:
            return []
        edited = [name for name, digest in digests.items() if self.manifest["files"].get(name, digest) != digest]
        return edited or _differences(self.manifest, self.study)

    def record_code(self, digests: dict[str, str]) -> None:
        """From now on, the finished cells count as this code's."""
        manifest = {**stamp(), "seed": self.seed, **self.study, "files": self.manifest.get("files", {}) | digests}
        if manifest != self.manifest:
            _write_json(manifest, self.folder / MANIFEST)
        self.manifest = manifest

    def set_aside(self) -> None:
        """Move the finished cells into a subfolder, so that they no longer count and yet are not lost."""
        places = (self.folder / f"superseded-{number}" for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        place.mkdir()
        shutil.copy(self.folder / MANIFEST, place)
        for part in [*self.folder.glob("cells"), *self.folder.glob("runs"), *self.folder.glob("summary.*")]:
            part.rename(place / part.name)
        vars(self).pop("_format_1_keys", None)

    def format_1_key(self, labels: dict[str, Any]) -> str | None:
        """The key of a cell with these labels that format 1 named after bytecode."""
        return self._format_1_keys.get(fingerprint(labels))

    def rows(self, key: str, *, with_runs: bool) -> Rows | None:
        """A finished cell's rows, or None if it must be computed."""
        if with_runs and not (self.folder / self.runs_file(key)).exists():
            return None
        cell = _read_cell(self._cell_file(key))
        # Format 1, whose cells lack their key, left unfinished runs out of the probability. The seed repeats the runs.
        unbounded = "key" not in cell and any(
            row.get("unfinished") and "collapse_probability" in row for row in cell.get("rows", ())
        )
        return None if unbounded else cell.get("rows")

    def keep(self, key: str, values: dict[str, Any], rows: Rows, runs: xr.Dataset | None) -> None:
        """Store a finished cell. Its rows go last, so a cell counts as done only when all of it is there."""
        if runs is not None:
            files.save(runs, self.folder / self.runs_file(key), overwrite=True)
        _write_json({"values": values, "rows": rows, "key": key}, self._cell_file(key))

    def keep_table(self, table: pd.DataFrame) -> None:
        files.save(table, self.folder / "summary.csv", overwrite=True)

    @staticmethod
    def runs_file(key: str) -> str:
        return f"runs/{key}.nc"

    def _cell_file(self, key: str) -> Path:
        return self.folder / "cells" / f"{key}.json"

    @functools.cached_property
    def _format_1_keys(self) -> dict[str, str]:
        cells = {path.stem: _read_cell(path) for path in self.folder.glob("cells/*.json")}
        return {fingerprint(cell["values"]): key for key, cell in cells.items() if cell and "key" not in cell}

    def _stored_manifest(self) -> dict[str, Any]:
        """Nothing if no cell has finished, so that a function whose every cell failed can be mended and run again."""
        path = self.folder / MANIFEST
        try:
            stored = json.loads(path.read_bytes())
            check_format(stored, path)
            whole = stored.keys() >= {"seed", "settings", "function", "axes"}
        except json.JSONDecodeError, UnicodeDecodeError, AttributeError:
            whole = False
        if not whole:
            raise InputError(f"{path} is damaged or is not a sweep's; choose another folder.")
        return stored if any(self.folder.glob("cells/*.json")) or any(self.folder.glob("runs/*.nc")) else {}


def _differences(stored: dict[str, Any], wanted: dict[str, Any], *, by: Any = lambda part: part) -> list[str]:
    before, now = stored["settings"], wanted["settings"]
    names = [name for name in wanted if name != "settings" and by(stored[name]) != by(wanted[name])]
    return names + [name for name in sorted(before | now) if by(before.get(name, ...)) != by(now.get(name, ...))]


def _read_cell(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError, ValueError:
        return {}


def _write_json(content: dict[str, Any], path: Path) -> None:
    with files.atomic_write(path, overwrite=True) as partial:
        partial.write_text(json.dumps(content), encoding="utf-8")
