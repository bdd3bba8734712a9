"""Saving and opening results: runs as NetCDF, tables as Parquet or CSV."""

import hashlib
import io
import json
from importlib.metadata import version
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from tipwatch.core.errors import InputError
from tipwatch.files.output import atomic_write, check_writable, csv_text, undo_defusing
from tipwatch.files.seals import check_seal, sealed

FORMAT = 2
VERSION = version("tipwatch")


def stamp() -> dict[str, Any]:
    """The versions that everything stored carries."""
    return {"tipwatch_format": FORMAT, "tipwatch_version": VERSION}


def check_format(stored: dict[Any, Any], path: Path) -> None:
    """Refuse what a later tipwatch wrote in a format that this one does not know."""
    if not isinstance(stored.get("tipwatch_format", FORMAT), Integral):
        raise InputError(f"{path} is damaged: its tipwatch_format is not a whole number; save it again.")
    if stored.get("tipwatch_format", FORMAT) > FORMAT:
        raise InputError(
            f"{path} has the newer format {stored['tipwatch_format']}, from tipwatch {stored.get('tipwatch_version')}; "
            "upgrade tipwatch to open it."
        )


def save(result: xr.Dataset | pd.DataFrame, path: str | Path, *, overwrite: bool = False) -> None:
    """Save runs as `.nc`, or a table as `.parquet` or `.csv`, together with their `attrs`.

    A CSV file stays plain, and its types and attrs go beside it in NAME.csv.json. The file appears whole or not at all.
    """
    path, suffix = Path(path).expanduser(), Path(path).suffix.lower()
    allowed = {xr.Dataset: [".nc"], pd.DataFrame: [".parquet", ".csv"]}.get(type(result))
    if allowed is None:
        raise InputError(
            f"Cannot save a {type(result).__name__}; give a Dataset or DataFrame. Models have .save(path)."
        )
    if suffix not in allowed:
        raise InputError(
            f"Cannot save a {type(result).__name__} as {path.name}; end the name in {' or '.join(allowed)}."
        )
    stamped = result.copy(deep=False)
    stamped.attrs = {**result.attrs, **stamp()}
    if suffix == ".nc":
        # Runs keep the format that they were made in, since it says how they replay: format 1 knew no weights.
        stamped.attrs["tipwatch_format"] = result.attrs.get("tipwatch_format", FORMAT)
    with atomic_write(path, overwrite=overwrite) as partial:
        if suffix == ".csv":
            _write_csv(stamped, partial, check_writable(_sidecar(path), overwrite=overwrite))
        else:
            # Through memory, also because HDF5 can crash the process when the disk fills under it.
            with partial.open("wb") as file:
                file.writelines(sealed(_as_netcdf(stamped) if suffix == ".nc" else _as_parquet(stamped)))


def load(path: str | Path) -> Any:
    """Open what `save` wrote: a Dataset from `.nc`, or a DataFrame from `.parquet` or `.csv`."""
    path = Path(path).expanduser()
    readers = {".nc": _read_netcdf, ".parquet": _read_parquet, ".csv": _read_csv}
    if path.suffix.lower() not in readers:
        raise InputError(f"Cannot open {path.name}; saved results end in .nc, .parquet or .csv (ml.load opens models).")
    if not path.is_file():
        raise InputError(f"There is no file {path}; check the name.")
    try:
        result = readers[path.suffix.lower()](path)
    except InputError, PermissionError, MemoryError:
        raise
    except Exception as error:  # each format's parser has errors of its own
        raise InputError(f"{path} is truncated or damaged, or is not what its name says; save it again.") from error
    check_format(result.attrs, path)
    return result


def _as_netcdf(runs: Any) -> memoryview:
    packed = {"zlib": True, "complevel": 1, "shuffle": True, "fletcher32": True}
    numeric = [
        name for name, values in runs.variables.items() if values.ndim and values.size and values.dtype.kind in "biuf"
    ]
    return runs.to_netcdf(engine="h5netcdf", encoding={name: packed for name in numeric if name not in runs.dims})


def _as_parquet(table: Any) -> bytes:
    try:
        return table.to_parquet(write_page_checksum=True)
    except (ValueError, TypeError) as error:
        raise InputError(f"Parquet cannot hold this table ({str(error)[:200]}); save it as .csv.") from error


def _read_netcdf(path: Path) -> xr.Dataset:
    check_seal(path.read_bytes(), path)
    return xr.load_dataset(path, engine="h5netcdf")


def _read_parquet(path: Path) -> pd.DataFrame:
    check_seal(content := path.read_bytes(), path)
    return pd.read_parquet(io.BytesIO(content), page_checksum_verification=True)


def _sidecar(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def _write_csv(table: pd.DataFrame, path: Path, sidecar: Path) -> None:
    if table.columns.nlevels > 1:
        raise InputError("The columns have several levels of names; give each one name, or save the table as .parquet.")
    if not any(table.index.names) and not table.index.equals(pd.RangeIndex(len(table))):
        table = table.rename_axis([f"index_{level}" for level in range(table.index.nlevels)])
    levels = table.index.nlevels if any(table.index.names) else 0
    flat = table.reset_index(allow_duplicates=True) if levels else table
    content, types = csv_text(flat).encode(), [str(kind) for kind in flat.convert_dtypes().dtypes]
    # Only a column of Python objects needs its true type worked out.
    types = [found if kind == "object" else str(kind) for kind, found in zip(flat.dtypes, types, strict=True)]
    layout = {
        "index_columns": levels,
        "types": types,
        "categories": {
            position: {"categories": kind.categories.tolist(), "ordered": kind.ordered}
            for position, kind in enumerate(flat.dtypes)
            if isinstance(kind, pd.CategoricalDtype)
            and kind.categories.inferred_type in ("integer", "floating", "string")
        },
        "sha256": hashlib.sha256(content).hexdigest(),
    }
    path.write_bytes(content)
    with atomic_write(sidecar, overwrite=True) as partial:
        partial.write_text(json.dumps({"attrs": table.attrs, **layout}, default=str), encoding="utf-8")


def _read_csv(path: Path) -> pd.DataFrame:
    if not _sidecar(path).is_file():
        raise InputError(f"{_sidecar(path).name} is not beside {path}; read a plain table with files.read_table.")
    layout = json.loads(_sidecar(path).read_text(encoding="utf-8"))
    check_format(layout["attrs"], path)
    if hashlib.sha256(path.read_bytes()).hexdigest() != layout["sha256"]:
        raise InputError(
            f"{path} was truncated or edited after saving; save it again, or read it with files.read_table."
        )
    table = pd.read_csv(path, dtype=object, keep_default_na=False, na_values="")
    for position, kind in enumerate(layout["types"]):
        column = table.iloc[:, position]
        column = column.map({"True": True, "False": False} if kind.startswith("bool") else undo_defusing)
        if stored := layout.get("categories", {}).get(str(position)):
            kind = pd.CategoricalDtype(**stored)
            column = column.astype(float) if kind.categories.dtype.kind in "iuf" else column
        table.isetitem(position, column.astype(kind))
    table = table.rename(columns=undo_defusing)
    if layout["index_columns"]:
        table = table.set_index(list(table.columns[: layout["index_columns"]]))
    table.attrs = layout["attrs"]
    return table
