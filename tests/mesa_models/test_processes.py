"""Work in other processes gives what it gives here."""

import os
import sys
import time

import pytest

from tipwatch import abm
from tipwatch.core import processes
from tipwatch.core.errors import InputError


@pytest.fixture
def elsewhere(monkeypatch):
    """Leave all the work to the other processes, which would else start too late for any."""
    plain = processes.in_processes
    for user in ("mesa_models.ensemble", "mesa_models.continuing", "risk.collapse"):
        monkeypatch.setattr(f"tipwatch.abm.{user}.in_processes", lambda *a, **k: plain(*a, **k, here=False))


def test_results_do_not_depend_on_the_process(example, request):
    def results():
        question = {"collapsed": example.collapsed, "rng": 1, "workers": 1}
        runs = abm.simulate(example.model, parameters=example.parameters, steps=example.steps, runs=6, **question)
        futures = abm.continue_runs(runs.isel(step=[0]), continuations=2, rng=1, workers=1)
        model = abm.replay(runs, run=int(runs["steps"].argmax("run")), step=1)
        return runs, futures, str(abm.collapse_risk(model, horizon=example.steps, continuations=8, **question))

    runs, futures, risk = results()
    request.getfixturevalue("elsewhere")
    again = results()
    assert (runs.equals(again[0]), futures.equals(again[1]), risk) == (True, True, again[2])


def test_an_error_elsewhere_names_its_run(walk, elsewhere):
    def collapsed(model):
        return 1 / (model.steps - 25) > 1

    with pytest.raises(InputError, match=r"At step 25, run 0 of Walk.*ZeroDivisionError"):
        abm.simulate(walk, collapsed=collapsed, steps=30, runs=2, workers=1)


def test_a_process_is_new_and_never_a_fork(monkeypatch):
    monkeypatch.setitem(sys.modules, "stands_for_tensorflow", sys)
    work = lambda _: (os.getpid(), "stands_for_tensorflow" in sys.modules)  # noqa: E731
    monkeypatch.setattr(processes, "_idle", type(processes._idle)())
    [(_, (pid, inherited))] = processes.in_processes(work, 1, workers=1, here=False)
    assert (pid != os.getpid(), inherited) == (True, False)


def test_a_process_that_would_give_other_results_is_not_used(monkeypatch):
    monkeypatch.setattr(processes, "count_workers", lambda workers: workers)
    found = set()
    with pytest.warns(RuntimeWarning, match="other results") as seen:  # noqa: PT031
        for _, pid in processes.in_processes(
            lambda _: time.sleep(0.05) or os.getpid(), 2400, workers=2, check=os.getpid
        ):
            found.add(pid)
            if len(seen):
                break
    assert found == {os.getpid()}


def test_a_process_that_dies_is_reported():
    with pytest.raises(InputError, match="process died"):
        list(processes.in_processes(os._exit, 1, workers=1, here=False))
