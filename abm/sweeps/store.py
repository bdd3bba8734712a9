"""A sweep's folder: study.json says which study it holds, and each finished cell has a file of its own."""

import json
import shutil
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from tipwatch import files
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, seed_from
from tipwatch.files.output import PARTIAL_PREFIX
from tipwatch.files.storage import check_format, stamp


class Store:
    """Opening it claims an empty folder for this study, or checks that the folder holds this study already."""

    def __init__(self, folder: str | Path, study: dict[str, Any], rng: Rng) -> None:
        self.folder = files.output_folder(folder, overwrite=True)
        manifest = self.folder / "study.json"
        if not manifest.exists() and any(not path.name.startswith(PARTIAL_PREFIX) for path in self.folder.glob("*")):
            raise InputError(f"The folder {self.folder} holds other files and no sweep; choose an empty or new one.")
        seed = self._stored_seed(manifest, study, rng) if manifest.exists() else None
        self.seed = seed_from(rng) if seed is None else seed
        if seed is None:
            _write_json({**stamp(), "seed": self.seed, **study}, manifest)
        for leftover in [*self.folder.glob(f"{PARTIAL_PREFIX}*"), *self.folder.glob(f"*/{PARTIAL_PREFIX}*")]:
            shutil.rmtree(leftover)

    def rows(self, key: str, *, with_runs: bool) -> list[dict[str, Any]] | None:
        """A finished cell's rows, or None if it must be computed."""
        if with_runs and not (self.folder / self.runs_file(key)).exists():
            return None
        try:
            return json.loads(self._cell_file(key).read_bytes())["rows"]
        except FileNotFoundError, ValueError:
            return None

    def keep(self, key: str, values: dict[str, Any], rows: list[dict[str, Any]], runs: xr.Dataset | None) -> None:
        """Store a finished cell. Its rows go last, so a cell counts as done only when all of it is there."""
        if runs is not None:
            files.save(runs, self.folder / self.runs_file(key), overwrite=True)
        _write_json({"values": values, "rows": rows}, self._cell_file(key))

    def keep_table(self, table: pd.DataFrame) -> None:
        files.save(table, self.folder / "summary.csv", overwrite=True)

    @staticmethod
    def runs_file(key: str) -> str:
        return f"runs/{key}.nc"

    def _cell_file(self, key: str) -> Path:
        return self.folder / "cells" / f"{key}.json"

    def _stored_seed(self, manifest: Path, study: dict[str, Any], rng: Rng) -> int | None:
        """None if no cell has finished, so that a function whose every cell failed can be mended and run again."""
        try:
            stored = json.loads(manifest.read_bytes())
            check_format(stored, manifest)
            seed, settings, *_ = (stored[name] for name in ("seed", "settings", "function", "axes"))
        except (json.JSONDecodeError, UnicodeDecodeError, AttributeError, KeyError) as error:
            raise InputError(f"{manifest} is damaged or is not a sweep's; choose another folder.") from error
        if not any(self.folder.glob("cells/*.json")) and not any(self.folder.glob("runs/*.nc")):
            return None
        wanted = json.loads(json.dumps({**study, "seed": seed if rng is None else seed_from(rng)}))
        differing = [name for name in ("function", "axes", "seed") if stored[name] != wanted[name]]
        names = sorted(settings.keys() | wanted["settings"].keys())
        differing += [name for name in names if settings.get(name, ...) != wanted["settings"].get(name, ...)]
        if differing:
            raise InputError(
                f"The folder {self.folder} holds a different study (it differs in {', '.join(differing)}); "
                "choose another folder."
            )
        return seed


def _write_json(content: dict[str, Any], path: Path) -> None:
    with files.atomic_write(path, overwrite=True) as partial:
        partial.write_text(json.dumps(content), encoding="utf-8")
