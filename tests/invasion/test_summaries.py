import pytest
import xarray as xr

from tipwatch import abm
from tipwatch.core.errors import InputError


@pytest.fixture(params=["step", "round"])
def runs_and_time(request):
    if request.param == "step":
        return abm.simulate_invasions(abm.SmallWorld(30), runs=40, window=20, rng=1), "step"
    return abm.simulate_public_goods(n=50, runs=12, rng=1), "round"


def test_runs_that_where_blanks_are_left_out(runs_and_time):
    runs, _ = runs_and_time
    expected = abm.summarize(runs.isel(run=slice(5, None)))
    assert abm.summarize(runs.where(runs["run"] >= 5)) == pytest.approx(expected, nan_ok=True)


def test_a_run_is_never_counted_once_for_each_moment(runs_and_time):
    runs, time = runs_and_time
    with pytest.raises(InputError, match=f"varies along {time}"):
        abm.summarize(runs.where(runs[time] < 10, drop=True))
    assert abm.summarize(runs.sel({time: slice(9)}))["runs"] == runs.sizes["run"]


def test_stacked_ensembles_are_not_pooled(runs_and_time):
    runs, _ = runs_and_time
    with pytest.raises(InputError, match="varies along setting"):
        abm.summarize(xr.concat([runs, runs], "setting"))


def test_continuations_are_no_ensemble():
    futures = abm.continue_runs(abm.simulate_invasions(abm.SmallWorld(30), runs=3, rng=1), continuations=2, rng=1)
    with pytest.raises(InputError, match="continuation"):
        abm.summarize(futures)
