# /// script
# requires-python = "==3.12.*"
# dependencies = ["egttools>=0.1.14.2"]
# ///
"""The Fermi rule in EGTtools, whose builds stop at Python 3.12. Cases come as JSON on stdin, and results go out so."""

import json
import sys
import time

import numpy as np
from egttools.behaviors.NormalForm.TwoActions import Cooperator, Defector
from egttools.games import NormalFormNetworkGame
from egttools.numerical import NetworkEvolver
from egttools.numerical.structure import Network

strategies, results = [Defector(), Cooperator()], []
game = NormalFormNetworkGame(1, np.array([[0, 1.6], [-0.6, 1]]), strategies)
for case in json.load(sys.stdin):
    n = len(case["neighbours"])
    structure = Network(2, case["beta"], 0.0, dict(enumerate(case["neighbours"])), game)
    start, began = np.array([n // 10, n - n // 10], np.uint64), time.perf_counter()
    ends = [NetworkEvolver.evolve(case["updates"], start, structure)[0] for _ in range(case["runs"])]
    results.append({"seconds": time.perf_counter() - began, "defectors": float(np.mean(ends))})
json.dump(results, sys.stdout)
