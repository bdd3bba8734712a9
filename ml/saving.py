"""The model file: a .keras archive that plain Keras opens, with one more member, tipwatch.json.

An estimator that has no network writes that member alone. Format 2 added such files, classifiers of any features,
and a kind for the network behind `transition_risk`.
"""

import io
import json
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from tipwatch import files, ml
from tipwatch.core.errors import InputError
from tipwatch.ml import allowed

FORMAT = 2
MEMBER = "tipwatch.json"
CONFIG, WEIGHTS = "config.json", "model.weights.h5"
# The file names only a kind, so it cannot make `load` import anything of its own choosing.
ESTIMATORS = {"classifier": "Classifier", "detector": "TippingDetector", "forecaster": "Forecaster"}
TRANSITIONS = "transitions"
LARGEST_UNPACKED = 2 * 10**9


class Saved(NamedTuple):
    """What a model file holds. `parameters` are the constructor's, and `fitted` is whatever else `fit` learned.

    `model` is a Keras model or None. In what `from_saved` is given, a `StoredNetwork` takes the model's place.
    """

    model: Any
    kind: str
    parameters: dict[str, Any]
    seed: int
    fitted: dict[str, Any]
    format: int = FORMAT


class StoredNetwork(NamedTuple):
    """A model file's network, unopened, because that loads Keras. The file itself may be replaced in the meantime."""

    content: bytes
    shown: Path

    def open(self) -> Any:
        """The Keras model."""
        from tipwatch.ml.backend import building, keras

        with tempfile.TemporaryDirectory() as folder, building():
            path = Path(folder) / "model.keras"
            path.write_bytes(self.content)
            try:
                return keras.saving.load_model(path, compile=False, safe_mode=True)
            except Exception as error:  # Keras and HDF5 report a bad file with errors of every class
                cause = str(error).partition("\n")[0][:150]
                raise InputError(
                    f"The network of {self.shown} is damaged, or Keras cannot rebuild it ({cause}); "
                    "copy or save it again, and give each layer class of your own a get_config."
                ) from error


def check_path(path: str | Path, *, overwrite: bool = False) -> Path:
    """Refuse, before any training, a name that `write` would refuse."""
    if Path(path).suffix != ".keras":
        raise InputError(f"Cannot save a model as {path}; give a name that ends in .keras.")
    return files.check_writable(path, overwrite=overwrite)


def write(saved: Saved, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a model file. NumPy arrays and numbers among the parameters and fitted values come back as lists."""
    about = {"format": FORMAT, "tipwatch": metadata.version("tipwatch"), **saved._asdict()}
    del about["model"]
    text = as_json(about)
    with files.atomic_write(check_path(path, overwrite=overwrite), overwrite=overwrite) as partial:
        if saved.model is not None:
            saved.model.save(partial)
        with zipfile.ZipFile(partial, "w" if saved.model is None else "a") as archive:
            archive.writestr(MEMBER, text)
        # Found now, a layer that cannot be opened safely costs a moment; found later, it costs the model.
        _opened(_unpacked(partial.read_bytes(), Path(path)))


def read(path: str | Path) -> Saved:
    """The contents of a model file, opened without running any code from it."""
    return _opened(_unopened(Path(path)))


def load(path: str | Path) -> Any:
    """Open a saved Classifier, TippingDetector or Forecaster, which then predicts as it did when it was saved.

    No code in the file is run. Its network may hold only Keras's arithmetic layers, and those that you have registered
    with Keras in this process. Plain Keras opens it too, with the scaling as its first layer, unless there is none.

    The member tipwatch.json holds the `format` (a newer one is refused), the `tipwatch` version, the `kind` of
    estimator, its `parameters` and `seed`, and all else that was `fitted`.
    """
    saved = _unopened(Path(path))
    if saved.kind == TRANSITIONS:
        raise InputError(f"{path} holds the network behind ml.transition_risk and no estimator; call that function.")
    try:
        return getattr(ml, ESTIMATORS[saved.kind]).from_saved(saved)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} lacks the settings of a {saved.kind}; train and save it again.") from error


def as_json(values: dict[str, Any]) -> str:
    """JSON, with lists and plain numbers in place of NumPy's types."""
    return json.dumps(values, indent=1, default=lambda value: value.tolist())


def plain_history(history: pd.DataFrame) -> dict[str, list[float | None]]:
    """The losses by epoch in JSON's types."""
    return history.astype(object).where(history.abs() < float("inf"), None).to_dict("list")


def history_from(plain: dict[str, list[float | None]]) -> pd.DataFrame:
    """The inverse of `plain_history`."""
    history = pd.DataFrame(plain, dtype=float)
    return history.set_axis(pd.RangeIndex(1, len(history) + 1, name="epoch"))


def _opened(saved: Saved) -> Saved:
    return saved if saved.model is None else saved._replace(model=saved.model.open())


def _unopened(path: Path) -> Saved:
    if not path.is_file():
        raise InputError(f"There is no model file {path}; check the name.")
    if path.stat().st_size > LARGEST_UNPACKED:
        raise InputError(f"{path} is over {LARGEST_UNPACKED // 10**9} GB; give a smaller model.")
    return _unpacked(path.read_bytes(), path)


def _unpacked(content: bytes, path: Path) -> Saved:
    try:
        about, config = _members(content, path)
        if about["format"] > FORMAT or about["kind"] not in (*ESTIMATORS, TRANSITIONS):
            raise InputError(f"{path} was saved by a newer tipwatch ({about['tipwatch']}); upgrade to open it.")
        saved = Saved(config and StoredNetwork(content, path), *(about[name] for name in Saved._fields[1:]))
        stranger = next(allowed.strangers(config), None)
    except InputError:
        raise
    except Exception as error:  # one wrong byte in a zip file's headers raises any of seven unrelated classes
        raise InputError(f"{path} is cut short, damaged or no model file; copy or save it again.") from error
    if stranger is not None:
        raise InputError(
            f"The network of {path} holds {stranger:.60}, and cannot be opened without running its code; build it "
            "from Keras's arithmetic layers and keras.ops, without Lambda, or register your layers with Keras first."
        )
    return saved


def _members(content: bytes, path: Path) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """Our own member and the network's config, from an archive whose checksums hold."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_UNPACKED:
            raise InputError(f"{path} unpacks to over {LARGEST_UNPACKED // 10**9} GB; give a smaller model.")
        names = set(archive.namelist())
        if archive.testzip() or (CONFIG in names) != (WEIGHTS in names):
            raise zipfile.BadZipFile
        if MEMBER not in names:
            raise InputError(f"{path} was not saved by tipwatch; give a file from an estimator's save method.")
        return json.loads(archive.read(MEMBER)), json.loads(archive.read(CONFIG)) if CONFIG in names else None
