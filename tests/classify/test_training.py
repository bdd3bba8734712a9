"""The training loop, on problems whose answers are known."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock, call

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tipwatch.core.errors import InputError
from tipwatch.ml import training

X = np.random.default_rng(0).normal([100, -5], [20, 0.1], (512, 2))
Y = (X[:, 0] - 100) / 20 + (X[:, 1] + 5) * 5


def linear(dropout=0.0):
    from tipwatch.ml.backend import keras

    return keras.Sequential([keras.Input((2,)), keras.layers.Dropout(dropout), keras.layers.Dense(1)])


def fit(build=linear, **changes):
    usual = {"x": X, "y": Y, "loss": "mse", "seed": 1, "scale": -1, "batch_size": 32, "learning_rate": 0.1}
    return training.train(build, **usual | changes)


def test_a_line_is_learned_from_unscaled_input():
    model, _ = fit(final_rate=1e-4)
    assert training.predict(model, X, batch_size=100)[:, 0] == pytest.approx(Y, abs=1e-3)


def test_the_penalty_gives_ridge_regression():
    model, _ = fit(l2=1.0, validation=0, final_rate=1e-4, batch_size=512, epochs=200)
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    slopes = np.linalg.solve(scaled.T @ scaled / len(X) + np.eye(2), scaled.T @ Y / len(X))
    assert training.predict(model, X)[:, 0] == pytest.approx(scaled @ slopes + Y.mean(), abs=0.01)


def test_seeded_training_repeats_in_two_threads():
    def slowly_built():
        time.sleep(0.05)  # lets the other thread start on its network
        return linear(0.2)

    def weights(seed):
        return fit(slowly_built, seed=seed, epochs=1).model.get_weights()[-2]

    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_array_equal(list(pool.map(weights, (1, 2))), [weights(1), weights(2)])


@pytest.mark.parametrize("chosen", [None, "TF_FORCE_GPU_ALLOW_GROWTH", "NVIDIA_TF32_OVERRIDE", "TF_DETERMINISTIC_OPS"])
def test_a_mock_gpu_gets_each_setting_that_the_user_has_not_chosen(chosen, monkeypatch):
    from tipwatch.ml import backend

    config = Mock(
        **{"list_physical_devices.return_value": ["gpu"], "get_logical_device_configuration.return_value": []}
    )
    monkeypatch.setattr("tensorflow.config", config)
    calls = {
        "TF_FORCE_GPU_ALLOW_GROWTH": call.set_memory_growth("gpu", True),
        "NVIDIA_TF32_OVERRIDE": call.enable_tensor_float_32_execution(False),
        "TF_DETERMINISTIC_OPS": call.enable_op_determinism(),
    }
    monkeypatch.setattr("os.environ", {chosen: "0"})
    backend.prepare_device.__wrapped__()
    assert config.experimental.mock_calls == [made for name, made in calls.items() if name != chosen]


def test_the_seed_fixes_the_model_and_leaves_global_generators_alone():
    before = random.getstate(), np.random.get_state()[1].copy()  # noqa: NPY002
    first, again, other = (fit(lambda: linear(0.2), seed=seed, epochs=1).model.get_weights()[-2] for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()
    assert random.getstate() == before[0]
    assert (np.random.get_state()[1] == before[1]).all()  # noqa: NPY002


def test_training_stops_early_and_keeps_the_best_weights():
    held = np.arange(len(Y)) >= 400
    x, y = X + 30 * held[:, None] * [1, 0], np.where(held, -Y, Y + 5)
    model, history = fit(x=x, y=y, validation=held, patience=2, learning_rate=0.03)
    assert len(history) == history["val_loss"].idxmin() + 2 < 30
    assert np.mean((training.predict(model, x[held])[:, 0] - y[held]) ** 2) == pytest.approx(history["val_loss"].min())
    assert np.ravel(model.get_layer("scaling").mean) == pytest.approx(X[~held].mean(axis=0))


def test_a_loss_that_is_never_finite_is_an_error():
    with pytest.raises(InputError, match="no finite loss"):
        fit(y=Y * np.nan)


@given(st.lists(st.integers(0, 9), min_size=2).filter(lambda groups: len(set(groups)) > 1), st.integers(0, 99))
def test_no_group_is_on_both_sides(groups, seed):
    groups = np.array(groups)
    held = training.held_out(len(groups), validation=0.3, groups=groups, seed=seed)
    assert 0 < held.sum() < len(held)
    assert not set(groups[held]) & set(groups[~held])
