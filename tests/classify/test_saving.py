"""The model file, in this process and in others."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tipwatch import abm, ml
from tipwatch.core.errors import InputError
from tipwatch.ml import saving

DATA = Path(__file__).parent / "data"


@pytest.fixture(scope="module")
def saved(default_classifier, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "default.keras"
    default_classifier.save(path)
    return path


def python(code, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "TF_CPP_MIN_LOG_LEVEL"}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=inherited | environment)
    assert done.returncode == 0, done.stderr
    return done


def rewritten(source, target, member, edit):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, json.dumps(edit(json.loads(old.read(name)))) if name == member else old.read(name))
    return target


@pytest.mark.slow
def test_a_new_process_predicts_the_same_and_is_quiet(saved, default_classifier, fresh_runs):
    done = python(f"""
import sys
from tipwatch import abm, ml
runs = abm.simulate_invasions(abm.BarabasiAlbert(n=30), runs=1500, window=60, rng=2)
untrained = ml.Classifier("seq_lstm", epochs=1)
print(ml.load({str(saved)!r}).predict_proba(runs).tolist())
assert "tensorflow" not in sys.modules
untrained.fit(runs)
""")
    assert json.loads(done.stdout) == pytest.approx(default_classifier.predict_proba(fresh_runs), abs=1e-12)
    assert done.stderr == ""


@pytest.mark.slow
def test_jax_opens_the_file_and_trains_each_network_without_tensorflow(saved, default_classifier):
    pytest.importorskip("jax")
    scaling = default_classifier.network_.get_layer("scaling").get_config()
    inputs = np.random.default_rng(0).normal(scaling["mean"], np.sqrt(scaling["variance"]), (30, len(scaling["mean"])))
    code = f"""
import json, sys
sys.modules["tensorflow"] = None  # as if it were not installed
import numpy as np
from tipwatch import abm, ml
from tipwatch.ml.backend import device
runs = abm.simulate_invasions(abm.BarabasiAlbert(n=30), runs=300, window=60, rng=2)
losses = [
    ml.Classifier(model, epochs=3, points=3, batch_size=32, validation=0, rng=1).fit(runs).history_["loss"].tolist()
    for model in ml.classify.MODELS
]
answers = ml.load({str(saved)!r}).network_.predict_on_batch(np.array({inputs.tolist()}))
print(json.dumps([device(), losses, answers.tolist()]))
"""
    done = python(code, KERAS_BACKEND="jax", XLA_FLAGS="--xla_backend_optimization_level=0")
    device, losses, answers = json.loads(done.stdout)
    assert device.endswith("(jax)")
    assert all(history[-1] < history[0] for history in losses)
    np.testing.assert_allclose(answers, default_classifier.network_.predict_on_batch(inputs), atol=1e-4)
    assert done.stderr == ""


def test_the_file_carries_its_settings_and_plain_keras_opens_it(saved, default_classifier):
    from tipwatch.ml.backend import keras

    opened = ml.load(saved)
    assert opened.trained_on_ == default_classifier.trained_on_
    assert opened.trained_on_["settings"]["selection"] == 0.1
    assert opened.history_.equals(default_classifier.history_)
    assert keras.saving.load_model(saved).count_params() == default_classifier.network_.count_params()
    with pytest.raises(InputError, match="exists already"):
        opened.save(saved)
    with pytest.raises(InputError, match=r"ends in \.keras"):
        opened.save(saved.with_suffix(".pkl"))


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_file_of_format_1_still_predicts_the_same(tmp_path, saved_again):
    expected = json.loads((DATA / "format-1.json").read_text())
    classifier = ml.load(DATA / "format-1.keras")
    if saved_again:
        classifier.save(tmp_path / "again.keras")
        classifier = ml.load(tmp_path / "again.keras")
    assert classifier.predict_proba(np.array(expected["counts"])) == pytest.approx(expected["from_counts"], abs=1e-5)
    runs = abm.simulate_invasions(abm.SmallWorld(n=20), runs=4, window=8, rng=2)
    assert classifier.predict_proba(runs) == pytest.approx(expected["from_states"], abs=1e-5)


def test_damaged_foreign_and_newer_files_are_named_as_such(saved, default_classifier, tmp_path):
    content = saved.read_bytes()
    middle = len(content) // 2
    (tmp_path / "cut.keras").write_bytes(content[:middle])
    (tmp_path / "flipped.keras").write_bytes(content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :])
    default_classifier.network_.save(tmp_path / "plain.keras")
    rewritten(saved, tmp_path / "newer.keras", saving.MEMBER, lambda about: about | {"format": 3})
    messages = {"cut": "cut short", "flipped": "damaged", "plain": "not saved by", "newer": "newer", "no": "is no"}
    for name, message in messages.items():
        with pytest.raises(InputError, match=message):
            ml.load(tmp_path / f"{name}.keras")


@given(st.data())
def test_any_flipped_byte_is_refused_by_name_or_changes_nothing(saved, default_classifier, data):
    content = bytearray(saved.read_bytes())
    # The archive's directory is at its end, and has no checksum.
    place = data.draw(st.integers(0, len(content) - 1) | st.integers(len(content) - 300, len(content) - 1))
    content[place] ^= data.draw(st.integers(1, 255))
    (path := saved.with_name("damaged.keras")).write_bytes(content)
    try:
        outcome = ml.load(path).network_.get_weights()[-1].tolist()
    except InputError as error:
        outcome = "damaged.keras" in str(error)
    assert outcome in (True, default_classifier.network_.get_weights()[-1].tolist())


@pytest.mark.parametrize(
    "layer",
    [
        {"module": "keras.layers", "class_name": "TFSMLayer", "config": {"filepath": "missing"}},
        {"module": "keras.layers", "class_name": "StringLookup", "config": {"vocabulary": "missing.txt"}},
        {"module": "keras.utils", "class_name": "function", "config": "get_file"},
        {"module": "their_package", "class_name": "Dense", "config": {}},
    ],
)
def test_only_listed_classes_are_built(saved, tmp_path, layer):
    changed = rewritten(saved, tmp_path / "other.keras", "config.json", lambda config: config | {"layers": [layer]})
    with pytest.raises(InputError, match="without running its code"):
        ml.load(changed)


def test_the_shipped_network_has_its_own_kind():
    from tipwatch.ml.transitions.network import WEIGHTS

    with pytest.raises(InputError, match=r"behind ml\.transition_risk"):
        ml.load(WEIGHTS)


def test_a_detector_of_format_1_still_warns_the_same(tmp_path):
    expected = json.loads((DATA / "detector-format-1.json").read_text())
    ml.load(DATA / "detector-format-1.keras").save(tmp_path / "again.keras")
    for detector in map(ml.load, (DATA / "detector-format-1.keras", tmp_path / "again.keras")):
        assert detector.threshold == expected["threshold"]
        assert detector.predict_proba(expected["windows"]) == pytest.approx(expected["warnings"], abs=1e-6)


def test_a_network_that_holds_code_is_neither_saved_nor_opened(saved, tmp_path):
    from tipwatch.ml.backend import keras

    network = keras.Sequential([keras.Input((2,)), keras.layers.Lambda(lambda x: 2 * x)])
    with pytest.raises(InputError, match="without running its code"):
        saving.write(saving.Saved(network, "classifier", {}, 1, {}), tmp_path / "lambda.keras")
    assert not list(tmp_path.iterdir())
    config = keras.saving.serialize_keras_object(network)
    with pytest.raises(InputError, match="without running its code"):
        ml.load(rewritten(saved, tmp_path / "lambda.keras", "config.json", lambda _: config)).network_.summary()
