import numpy as np
import pytest
import xarray as xr

from tipwatch import abm, ews, files, ml
from tipwatch.core.errors import InputError


def runs_of(*shares):
    cooperators = np.array(shares, float)
    both = np.stack([cooperators, 1 - cooperators], axis=2)
    coords = {"run": range(len(both)), "generation": 10 * np.arange(both.shape[1]), "strategy": ["C", "D"]}
    return xr.Dataset({"shares": (("run", "generation", "strategy"), both)}, coords)


def test_a_dip_is_no_collapse():
    events = abm.find_collapses(runs_of([0.5, 1, 0.4, 1, 0.5, 0, 0.6, 0.1, 0.9], [0.5, 0, 0, 0, 0, 0, 0, 0, 0.5]))
    assert events.values.tolist() == [[0, "collapse", 30, 50], [0, "recovery", 70, 80]]


def test_windows_are_chosen_by_their_past_and_labelled_by_their_future():
    runs = runs_of([1, 0.95, 1, 0.92, 0.5, 0, 0, 1, 1, 1, 1, 1, 0])
    windows = abm.cut_windows(runs, window=2)
    assert list(windows["end"]) == [10, 30, 90]
    assert list(windows["collapsed"]) == [False, True, False]
    assert list(windows["lead"]) == [40, 20, 30]
    assert windows["counts"].sel(feature="C").values.tolist() == [[1, 0.95], [1, 0.92], [1, 1]]
    with pytest.raises(InputError, match="No window"):
        abm.cut_windows(runs, window=4, before="recovery")


def test_signals_and_classifiers_take_the_windows(tmp_path):
    settings = {"game": abm.Game.donation(b=3, c=1), "fitness": "exponential", "selection": 0.02, "mutation": 0.01}
    runs = abm.simulate_evolution(abm.SmallWorld(40), rule=abm.Newcomers(), generations=5000, rng=1, **settings)
    windows = abm.cut_windows(runs, window=50)
    files.save(windows, tmp_path / "windows.nc")
    known, fresh = (windows.isel(run=side) for side in (windows["source_run"] < 4, windows["source_run"] >= 4))
    assert 0.01 < known["collapsed"].mean() < 0.5

    signals = ews.analyze_many(fresh["counts"].sel(feature="mean_degree")[:5], surrogates=0, rng=1)
    assert len(signals.tau) == 5
    risk = ml.Classifier(rng=1).fit(known).predict_proba(fresh)
    assert risk[fresh["collapsed"]].mean() > risk[~fresh["collapsed"]].mean()
