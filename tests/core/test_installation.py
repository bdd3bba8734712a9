"""What depends on where tipwatch is installed and run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tipwatch import core
from tipwatch.core import checks, memory
from tipwatch.core.errors import InputError

INLINED = "from numba import njit\n@njit(inline='always')\ndef answer():\n    return {}\n"
KERNEL = """
from tipwatch.core.compiling import compiled
from tipwatch.core.inlined import answer
@compiled
def kernel():
    return answer()
"""
CALL = "from tipwatch.core.kernel import kernel; print(kernel(), sum(kernel.stats.cache_hits.values()))"


@pytest.fixture
def installed(tmp_path):
    """A copy of tipwatch.core with a kernel that inlines a function from another file, and a way to call it."""
    folder = tmp_path / "tipwatch" / "core"
    shutil.copytree(Path(core.__file__).parent, folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "kernel.py").write_text(KERNEL)
    (folder / "inlined.py").write_text(INLINED.format(1))
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}

    def call(**settings):
        settings = environment | {"PYTHONPATH": str(tmp_path)} | settings
        return subprocess.check_output([sys.executable, "-B", "-c", CALL], env=settings, text=True).split()

    return folder, call


def test_the_compiled_cache_follows_an_inlined_functions_source(installed):
    folder, call = installed
    assert [call(), call()] == [["1", "0"], ["1", "1"]]
    (folder / "inlined.py").write_text(INLINED.format(2))
    assert call() == ["2", "0"]


def test_kernels_run_where_nothing_can_be_written(installed):
    folder, call = installed
    # A file where a folder is needed stops the superuser too.
    (folder / "__pycache__").touch()
    assert call(HOME=str(folder / "__pycache__")) == ["1", "0"]


@pytest.mark.parametrize(
    ("membership", "file"),
    [
        ("0::/", "memory.max"),
        ("0::/slurm/job_7/step_0", "slurm/job_7/memory.max"),
        ("5:cpu,cpuacct:/other\n4:memory:/slurm/job_7", "memory/slurm/job_7/memory.limit_in_bytes"),
        ("4:memory:/docker/seen-from-outside", "memory/memory.limit_in_bytes"),
    ],
)
def test_the_memory_guard_sees_a_cgroups_limit(tmp_path, monkeypatch, membership, file):
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    memory.MEMBERSHIP.write_text(membership)
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("max\n")
    checks.fits_in_memory("This", 1e8, cure="ask for less")
    (tmp_path / file).write_text("100000000\n")
    with pytest.raises(InputError, match="ask for less"):
        checks.fits_in_memory("This", 1e8, cure="ask for less")


@pytest.mark.parametrize("job", [{"MEM_PER_NODE": "100"}, {"MEM_PER_CPU": "25", "CPUS_ON_NODE": "4"}])
def test_the_memory_guard_sees_a_slurm_jobs_limit(monkeypatch, job):
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    with pytest.raises(InputError, match="ask for less"):
        checks.fits_in_memory("This", 1e8, cure="ask for less")


def test_a_windows_console_gets_an_escape_for_a_sign_that_it_lacks(tmp_path):
    (tmp_path / "δ.toml").write_text('runs = 2\nnetwork = { kind = "lattice", n = 9 }\n[grid]\nselection = [0]')
    command = [Path(sys.executable).parent / "tipwatch", "sweep", "δ.toml", "--out", "δ"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert rb"Wrote \u03b4" in printed
