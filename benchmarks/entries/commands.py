"""A case for every command."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any, NamedTuple

from entries import inputs as an

# Each run gets an empty folder. The first is timed from before tipwatch is imported.
PROGRAM = """
import contextlib, json, os, pkgutil, sys, tempfile
clock, seconds = pkgutil.resolve_name(sys.argv[1]), []
for arguments in json.loads(sys.argv[2]):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.redirect_stdout(sys.stderr):
        began = clock()
        from tipwatch.cli.main import main
        assert main(arguments) == 0
        seconds.append(clock() - began)
print(seconds)
"""


class Command(NamedTuple):
    """What follows `tipwatch`, with {} where `make(size)` goes. `power` is as in a Case.

    `once` leaves out the warm run, `covers` names the function that does the work, and `compiling` hides numba's cache.
    """

    line: str
    size: int = 0
    unit: str = ""
    make: Callable[[int], Any] = int
    power: float | None = 1
    once: bool = False
    covers: str = ""
    compiling: bool = False

    @property
    def name(self) -> str:
        return f"tipwatch {self.line.replace('{}', '…')}"


COMMANDS = [
    Command("--help", power=None),
    Command("simulate --runs {}", 2000, "runs"),
    Command("simulate public-goods --runs {}", 50, "runs"),
    Command("simulate evolution --generations {}", 1000, "generations"),
    Command("inspect {}", 700, "rows", an.series_file),
    Command("sweep {} --out study", 6, "cells", an.study_file),
    Command("warn {} --out warned", 700, "rows", an.series_file),
    Command("warn {} --risk", 700, "rows", an.series_file),
    Command("train {}", 2000, "runs", an.runs_file),
    Command("predict {}", 2000, "runs", lambda n: [an.classifier_file(), an.runs_file(n)]),
    Command("forecast {} --steps 50", 150, "rows", an.series_file),
    Command("demo", power=None, once=True, covers="studies.demo.run"),
    Command("demo", unit="just after installing, when it compiles", power=None, once=True, compiling=True),
    Command("demo --network {}", 1000, "nodes", an.network_file, power=None, once=True),
]
REPRODUCTIONS = [
    Command(f"reproduce {paper.replace('_', '-')} --quick", power=None, once=True, covers=f"studies.{paper}.reproduce")
    for paper in ("graph_games", "public_goods", "lotka_volterra", "changing_networks")
]


def time_command(command: Command, clock: Callable[[], float]) -> list[float]:
    """In a new process, again in that process, and at ten times the size."""
    factors = [1] + [1] * (not command.once) + [10] * (command.power is not None)
    runs = [_arguments(command.line, command.make(command.size * factor)) for factor in factors]
    with tempfile.TemporaryDirectory() as empty:
        changed = {"PYTHONPATH": sys.path[0]} | ({"NUMBA_CACHE_DIR": empty} if command.compiling else {})
        program = [sys.executable, "-c", PROGRAM, f"{clock.__module__}:{clock.__name__}", json.dumps(runs)]
        done = subprocess.run(program, env=os.environ | changed, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command.name} failed: {done.stderr}")
    return json.loads(done.stdout)


def _arguments(line: str, filling: Any) -> list[str]:
    words = [str(word) for word in (filling if isinstance(filling, list) else [filling])]
    return [argument for word in line.split() for argument in (words if word == "{}" else [word])]
