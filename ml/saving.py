"""The model file: a .keras archive that plain Keras opens, with one more member, tipwatch.json.

An estimator saves itself by calling `write`, and has a class method `from_saved(saved: Saved)` for `load` to call.
There `saved.model` is a `StoredNetwork`.
"""

import json
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from tipwatch import files, ml
from tipwatch.core.errors import InputError

FORMAT = 1
MEMBER = "tipwatch.json"
# The file names only a kind, so it cannot make `load` import anything of its own choosing.
ESTIMATORS = {"classifier": "Classifier", "detector": "TippingDetector", "forecaster": "Forecaster"}
LARGEST_UNPACKED = 2 * 10**9


class Saved(NamedTuple):
    """What a model file holds. `parameters` are the constructor's, and `fitted` is whatever else `fit` learned."""

    model: Any
    kind: str
    parameters: dict[str, Any]
    seed: int
    fitted: dict[str, Any]


class StoredNetwork(NamedTuple):
    """A model file's network, unopened, because that loads Keras. The file itself may be replaced in the meantime."""

    content: bytes
    shown: Path

    def open(self) -> Any:
        """The Keras model."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model.keras"
            path.write_bytes(self.content)
            return _open_network(path, shown=self.shown)


def check_path(path: str | Path, *, overwrite: bool = False) -> Path:
    """Refuse, before any training, a name that `write` would refuse."""
    if Path(path).suffix != ".keras":
        raise InputError(f"Cannot save a model as {path}; give a name that ends in .keras.")
    return files.check_writable(path, overwrite=overwrite)


def write(saved: Saved, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a model file. NumPy arrays and numbers among the parameters and fitted values come back as lists."""
    about = {"format": FORMAT, "tipwatch": metadata.version("tipwatch"), **saved._asdict()}
    del about["model"]
    text = json.dumps(about, indent=1, default=lambda value: value.tolist())
    with files.atomic_write(check_path(path, overwrite=overwrite), overwrite=overwrite) as partial:
        saved.model.save(partial)
        with zipfile.ZipFile(partial, "a") as archive:
            archive.writestr(MEMBER, text)
        # Found now, a layer that cannot be opened safely costs a moment; found later, it costs the model.
        _open_network(partial, shown=Path(path))


def read(path: str | Path) -> Saved:
    """The contents of a model file, opened without running any code from it."""
    saved = _read_unopened(Path(path))
    return saved._replace(model=saved.model.open())


def load(path: str | Path) -> Any:
    """Open a saved Classifier, TippingDetector or Forecaster, which then predicts as it did when it was saved."""
    saved = _read_unopened(Path(path))
    try:
        return getattr(ml, ESTIMATORS[saved.kind]).from_saved(saved)
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} lacks the settings of a {saved.kind}; train and save it again.") from error


def plain_history(history: pd.DataFrame) -> dict[str, list[float | None]]:
    """The losses by epoch in JSON's types."""
    return history.astype(object).where(history.abs() < float("inf"), None).to_dict("list")


def history_from(plain: dict[str, list[float | None]]) -> pd.DataFrame:
    """The inverse of `plain_history`."""
    history = pd.DataFrame(plain, dtype=float)
    return history.set_axis(pd.RangeIndex(1, len(history) + 1, name="epoch"))


def _read_unopened(path: Path) -> Saved:
    if not path.is_file():
        raise InputError(f"There is no model file {path}; check the name.")
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if MEMBER not in archive.namelist():
                raise InputError(f"{path} was not saved by tipwatch; give a file from an estimator's save method.")
            if sum(member.file_size for member in members) > LARGEST_UNPACKED:
                raise InputError(f"{path} unpacks to over {LARGEST_UNPACKED // 10**9} GB; give a smaller model.")
            if archive.testzip():
                raise zipfile.BadZipFile
            about = json.loads(archive.read(MEMBER))
        if about["format"] > FORMAT or about["kind"] not in ESTIMATORS:
            raise InputError(f"{path} was saved by a newer tipwatch ({about['tipwatch']}); upgrade to open it.")
        fields = [about[name] for name in Saved._fields[1:]]
    except InputError:
        raise
    except (zipfile.BadZipFile, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is cut short, damaged or no model file; copy or save it again.") from error
    return Saved(StoredNetwork(path.read_bytes(), path), *fields)


def _open_network(path: Path, *, shown: Path) -> Any:
    from tipwatch.ml.backend import keras

    try:
        return keras.saving.load_model(path.absolute(), compile=False, safe_mode=True)
    except (ValueError, TypeError, KeyError, OSError, NotImplementedError) as error:
        raise InputError(
            f"The network of {shown} cannot be opened without running its code; build it from keras.layers and "
            f"keras.ops without Lambda, or register its layers with Keras first. ({str(error).splitlines()[0][:150]})"
        ) from error
