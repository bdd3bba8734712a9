"""The training loop, on problems whose answers are known."""

import random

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


@pytest.mark.parametrize("xla", [False, True])
def test_a_line_is_learned_from_unscaled_input(xla):
    model, _ = fit(final_rate=1e-4, xla=xla)
    assert training.predict(model, X, batch_size=100)[:, 0] == pytest.approx(Y, abs=1e-3)


def test_the_penalty_gives_ridge_regression():
    model, _ = fit(l2=1.0, validation=0, final_rate=1e-4, batch_size=512, epochs=200)
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    slopes = np.linalg.solve(scaled.T @ scaled / len(X) + np.eye(2), scaled.T @ Y / len(X))
    assert training.predict(model, X)[:, 0] == pytest.approx(scaled @ slopes + Y.mean(), abs=0.01)


def test_weights_of_zero_hide_samples():
    spoiled = np.arange(len(Y)) % 3 == 0
    model, history = fit(y=Y + 50 * spoiled, weights=~spoiled, final_rate=1e-4)
    assert training.predict(model, X)[:, 0] == pytest.approx(Y, abs=0.01)
    assert history["val_loss"].min() < 1e-3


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
