import pandas as pd
import pytest

from tipwatch.studies.changing_networks import report, signals


@pytest.mark.slow
def test_the_study_finds_cycles_and_a_signal_that_warns(tipwatch, monkeypatch):
    monkeypatch.setattr(report, "QUICK", report.Size(generations=100, watched=2000, collapses=6, copies=4, probes=20))
    monkeypatch.setattr(report, "PROBED_QS", [0.8, 0.9])
    done = tipwatch("reproduce", "changing-networks", "--quick", "--out", "study")
    assert done.status == 0, done.err
    assert pd.read_csv("study/claims.csv")["verdict"][0] == "reproduced"
    rates = pd.read_csv("study/signals.csv").set_index(["signal", "lead"])["rate"]
    assert rates["share of defectors", 5] > 0.8 > 0.5 > rates["share of defectors", 0]
    assert rates[signals.CEILING, 5] > rates[signals.CEILING, 0]
