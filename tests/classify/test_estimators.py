"""The contract that every estimator keeps."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted

from tipwatch import abm, ml
from tipwatch.core.errors import InputError
from tipwatch.ml.estimator import Estimator


def invasions():
    return abm.simulate_invasions(abm.BarabasiAlbert(n=30), runs=100, window=20, rng=1)


def windows():
    return ml.detect.data_set(1, windows=200, rng=1)


def cycle():
    time = np.arange(200) / 5
    return pd.DataFrame({"prey": 2 + np.sin(time), "predator": 2 + np.cos(time)})


CASES = {
    "markov": ("Classifier", {"epochs": 1}, invasions),
    "text_cnn": ("Classifier", {"model": "text_cnn", "epochs": 1}, invasions),
    "drift": ("TippingDetector", {}, windows),
    "lstm": ("TippingDetector", {"kind": "lstm", "epochs": 1}, windows),
    "auto": ("Forecaster", {}, cycle),
    "gru": ("Forecaster", {"architecture": "gru", "epochs": 1}, cycle),
}


def answer(estimator, data):
    return np.asarray(estimator.forecast(5) if hasattr(estimator, "forecast") else estimator.predict_proba(data))


def copies(estimator):
    return copy.deepcopy(estimator), pickle.loads(pickle.dumps(estimator))


@pytest.mark.parametrize(("name", "arguments", "make"), CASES.values(), ids=CASES)
def test_the_contract(name, arguments, make, tmp_path):
    estimator, data = getattr(ml, name)(**arguments, rng=3), make()
    assert isinstance(estimator, Estimator)
    estimator_checks.check_no_attributes_set_in_init(name, estimator)
    assert clone(estimator).set_params(rng="not checked yet").rng == "not checked yet"
    parameters, twins = estimator.get_params(), (clone(estimator), *copies(estimator))
    for twin in twins:
        assert twin.get_params() == parameters
        with pytest.raises(NotFittedError):
            check_is_fitted(twin)
        with pytest.raises(InputError, match="call fit"):
            answer(twin, data)

    assert estimator.fit(data) is estimator
    assert estimator.get_params() == parameters
    expected = answer(estimator, data)
    estimator.save(tmp_path / "model.keras")
    loaded = ml.load(tmp_path / "model.keras")
    for twin in (*copies(estimator), *copies(loaded), loaded, twins[-1].fit(data)):
        check_is_fitted(twin)
        assert twin.get_params() == parameters
        np.testing.assert_allclose(answer(twin, data), expected, rtol=1e-6)
    with pytest.raises(NotFittedError):
        check_is_fitted(clone(estimator))
