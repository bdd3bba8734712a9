"""Going on with a sweep of the user's own code."""

import runpy
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pandas as pd
import pytest
from scipy import stats

from tipwatch import abm, files
from tipwatch.core.errors import InputError

SCRIPT = """
from scipy import stats
from tipwatch import abm
import neighbour

LOG, NOISE = [], {"of": stats.norm(0, 1)}

def cell(x):
    LOG.append(x)
    return {"y": x + (NOISE["of"].std() + neighbour.OFFSET if x == 4 else 0)}

def run(**options):
    return list(abm.sweep(cell, grid={"x": [1, 2, 3, 4]}, out="study", **options)["y"])
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Write the user's two files with one edit, and load them as a new process would."""
    monkeypatch.chdir(tmp_path)

    def edited(old="", new=""):
        for name, text in (("neighbour", "OFFSET = 10"), ("script", SCRIPT)):
            module = ModuleType(name)
            module.__file__ = str(tmp_path / f"{name}.py")
            Path(module.__file__).write_text(text.replace(old, new))
            monkeypatch.setitem(sys.modules, name, module)
            exec(compile(text.replace(old, new), module.__file__, "exec"), vars(module))
        return module

    assert edited().run() == [1, 2, 3, 15]
    return edited


@pytest.mark.parametrize(("old", "new", "file"), [("(0, 1)", "(0, 2)", "script"), ("= 10", "= 11", "neighbour")])
def test_an_edit_that_the_checked_cell_cannot_show_is_asked_about(load, old, new, file):
    script = load(old, new)
    with pytest.raises(InputError, match=rf"differs in {file}\.py.*finished_cells="):
        script.run()
    assert script.run(finished_cells="recompute") == script.run() == [1, 2, 3, 16]
    assert list(files.load("study/superseded-1/summary.csv")["y"]) == [1, 2, 3, 15]


def test_kept_cells_count_from_then_on(load):
    script = load("= 10", "= 11")
    assert script.run(finished_cells="keep") == script.run() == [1, 2, 3, 15]


@pytest.mark.parametrize(("old", "new", "computed"), [("\nLOG,", "\n# mine\nLOG,", [3]), ("3, 4]", "3, 4, 5]", [3, 5])])
def test_a_comment_or_a_longer_axis_is_no_change(load, old, new, computed):
    script = load(old, new)
    assert script.run()[:4] == [1, 2, 3, 15]
    assert computed == script.LOG


def test_a_change_outside_the_text_shows_in_the_checked_cell(tmp_path):
    settings = {"noise": stats.norm(0, 1)}

    def run(**options):
        cell = lambda x: {"y": max(0, x) * settings["noise"].std()}  # noqa: E731
        return list(abm.sweep(cell, grid={"x": [1, -2, -1, 0]}, out=tmp_path, **options)["y"])

    assert run() == run() == [1, 0, 0, 0]
    settings["noise"] = stats.norm(0, 3)
    with pytest.raises(InputError, match="comes out differently"):
        run()
    with pytest.warns(UserWarning, match="kept, though"):
        assert run(finished_cells="keep") == [1, 0, 0, 0]
    assert run(finished_cells="recompute") == [3, 0, 0, 0]


def test_lambdas_on_one_line_are_different_values(tmp_path):
    grid = {"shape": [lambda x: x + 1, lambda x: x + 2]}
    for expected in ([1, 2], [2, 1]):
        assert list(abm.sweep(lambda shape: {"y": shape(0)}, grid=grid, out=tmp_path)["y"]) == expected
        grid["shape"].reverse()


def test_a_study_stored_under_another_python_goes_on(tmp_path):
    stored = Path(__file__).with_name("format_1")
    shutil.copytree(stored / "own_study", tmp_path / "study")
    before, script = files.load(tmp_path / "study/summary.csv"), runpy.run_path(str(stored / "own_study.py"))
    with pytest.warns(UserWarning, match="all are kept"):
        table = script["study"](tmp_path / "study", xs=(1, 2, 3))
    pd.testing.assert_frame_equal(table[:4], before, check_exact=True)
    assert script["CALLS"] == [2, 3, 3]
    pd.testing.assert_frame_equal(script["study"](tmp_path / "study", xs=(1, 2, 3)), table)


def test_a_second_sweep_in_the_folder_is_refused(tmp_path):
    def cell(x):
        with pytest.raises(InputError, match="Another sweep is running"):
            abm.sweep(lambda x: {"y": -x}, grid={"x": [x]}, out=tmp_path)
        return {"y": x}

    assert list(abm.sweep(cell, grid={"x": [1]}, out=tmp_path)["y"]) == [1]
