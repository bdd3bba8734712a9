"""Copies and model files. format_1 holds two forecasters that version 0.1.0 saved, and what they gave there."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from tipwatch import ml
from tipwatch.core.errors import InputError

SAMPLES = Path(__file__).parent / "format_1"


@pytest.mark.filterwarnings("ignore:The errors are systematic")
@pytest.mark.parametrize("name", ["cycle", "mixed"])
def test_a_format_1_file_gives_what_it_gave_and_can_be_saved_again(name, tmp_path):
    gave, opened = json.loads((SAMPLES / f"{name}.json").read_text()), ml.load(SAMPLES / f"{name}.keras")
    opened.save(tmp_path / "again.keras")
    for forecaster in (opened, ml.load(tmp_path / "again.keras")):
        future = forecaster.forecast(10)
        assert future.index.map(str).tolist() == gave["times"]
        later = pd.DataFrame(gave["later"], future.index, future.columns)
        gives = {
            "predict": forecaster.predict(later),
            "forecast": forecaster.forecast(40),
            "network": forecaster.forecast(10, part="network"),
            "interval": forecaster.forecast_interval(10),
            "predict_interval": forecaster.predict_interval(later),
        }
        # That version computed in single precision.
        for key, values in gives.items():
            np.testing.assert_allclose(np.array(values), gave[key], rtol=2e-5, atol=1e-5, err_msg=key)
        assert forecaster.score(later)["error"].to_dict() == pytest.approx(gave["errors"], rel=1e-4, abs=1e-5)


@pytest.fixture(scope="module")
def blended():
    times, noise = np.arange(330), np.random.default_rng(1).normal(size=(2, 330))
    henon = [0.1, 0.1]
    while len(henon) < 330:
        henon.append(1 - 1.4 * henon[-1] ** 2 + 0.3 * henon[-2])
    columns = {"map": henon, "season": np.exp(0.01 * times + np.sin(times * np.pi / 6) + 0.1 * noise[0])}
    table = pd.DataFrame(columns | {"walk": noise[1].cumsum()}, pd.period_range("1990-01", periods=330, freq="M"))
    return ml.Forecaster(rng=1).fit(table.iloc[:300]), table


@pytest.mark.parametrize("kind", ["blended", "noisy"])
def test_a_copy_a_pickle_and_a_file_give_the_same_numbers(kind, request, tmp_path):
    forecaster, table = request.getfixturevalue(kind)
    forecaster.save(tmp_path / "f.keras")
    for other in (ml.load(tmp_path / "f.keras"), copy.deepcopy(forecaster), pickle.loads(pickle.dumps(forecaster))):
        pd.testing.assert_frame_equal(other.score(table), forecaster.score(table))
        pd.testing.assert_frame_equal(other.forecast(20), forecaster.forecast(20))
        pd.testing.assert_frame_equal(other.forecast_interval(5).upper, forecaster.forecast_interval(5).upper)
        assert other.summary() == forecaster.summary()
        assert other.history_ is forecaster.history_ is None or other.history_.equals(forecaster.history_)
    with pytest.raises(InputError, match="exists already"):
        forecaster.save(tmp_path / "f.keras")


def test_a_clone_is_untrained_and_trains_to_the_same_forecaster(blended):
    forecaster, table = blended
    other = clone(forecaster)
    with pytest.raises(InputError, match="call fit first"):
        other.forecast()
    pd.testing.assert_frame_equal(other.fit(table.iloc[:300]).forecast(20), forecaster.forecast(20))
