"""Real processes, killed in mid-sweep. Everything listens on loopback only."""

import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, LocalCluster

from tipwatch import abm, files

SELECTIONS = [step / 1000 for step in range(24)]
SCRIPTS = Path(sys.executable).parent


@pytest.fixture(scope="module")
def unbroken():
    grid = {"selection": SELECTIONS}
    return abm.sweep(abm.simulate_invasions, grid=grid, network=abm.SmallWorld(), runs=2000, window=1, rng=1)


@pytest.fixture
def launch(tmp_path):
    study = f'seed = 1\nruns = 2000\nwindow = 1\nnetwork = "small_world"\n[grid]\nselection = {SELECTIONS}'
    (tmp_path / "study.toml").write_text(study)
    processes = []

    def start(program, *arguments, cwd=tmp_path):
        cwd.mkdir(exist_ok=True)
        # A shell's background job ignores SIGINT, and its children would inherit that.
        hear = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
        processes.append(subprocess.Popen([SCRIPTS / program, *arguments], cwd=cwd, preexec_fn=hear))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def finished_cells(folder):
    return len(list(folder.glob("study/cells/[!.]*.json")))


def test_a_killed_sweep_goes_on_to_the_same_table(tmp_path, launch, unbroken):
    command = ("tipwatch", "sweep", "study.toml", "--out", "study")
    for blow, cells, status in ((signal.SIGKILL, 2, -signal.SIGKILL), (signal.SIGINT, 8, 130)):
        process = launch(*command)
        wait_for(lambda cells=cells: finished_cells(tmp_path) >= cells)
        process.send_signal(blow)
        assert process.wait(60) == status
        assert finished_cells(tmp_path) < len(SELECTIONS)
    assert launch(*command).wait(300) == 0
    pd.testing.assert_frame_equal(files.load(tmp_path / "study/summary.csv"), unbroken, check_exact=True)
    assert not list(tmp_path.glob("study/**/.partial*"))


def test_a_cluster_that_loses_a_worker_gives_the_same_table(tmp_path, launch, unbroken):
    contact, local = tmp_path / "scheduler.json", ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0")
    launch("dask", "scheduler", *local, "--no-dashboard", "--port", "0", "--scheduler-file", contact)
    wait_for(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
    address = json.loads(contact.read_text())["address"]
    options = (*local, "--no-dashboard", "--no-nanny", "--nthreads", "1")
    workers = [launch("dask", "worker", address, *options, cwd=tmp_path / name) for name in "ab"]
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=300)
    sweep = launch("tipwatch", "sweep", "study.toml", "--out", "study", "--scheduler", address)
    wait_for(lambda: finished_cells(tmp_path) >= 3)
    workers[0].kill()
    assert finished_cells(tmp_path) < len(SELECTIONS)
    assert sweep.wait(300) == 0
    pd.testing.assert_frame_equal(files.load(tmp_path / "study/summary.csv"), unbroken, check_exact=True)
    assert not list(tmp_path.glob("[ab]/study"))


def test_a_worker_that_joins_late_gets_cells(tmp_path):
    def cell(x, folder):
        """The first worker's cells last until a cell that was not yet sent has begun, which takes a second worker."""
        Path(folder, str(x)).touch()
        deadline = time.monotonic() + 60
        while x < 2 and not Path(folder, "2").exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return {"y": x}

    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        with ThreadPoolExecutor(1) as pool:
            table = pool.submit(abm.sweep, cell, grid={"x": range(6)}, folder=tmp_path, client=client)
            wait_for((tmp_path / "0").exists)
            cluster.scale(3)
        assert list(table.result()["y"]) == list(range(6))
