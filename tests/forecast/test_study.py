from pathlib import Path

import pandas as pd

from tipwatch import studies
from tipwatch.studies.lotka_volterra import claims, report, trials


def invented_trial(*, case, network, replicate, epochs, series_seed, rng):
    """GRU's error is ten times HDN-LV's on the exact cases and a tenth of it on the noisy ones."""
    luck = 1 + 0.01 * replicate * len(network)
    error = 5e-4 * luck * (1 if network != trials.GRU else 0.1 if case in trials.NOISY else 10)
    methods = {"network alone": 1, "forecaster": 0.01, "linear part alone": 2, "VAR": 3, "last value": 4, "truth": 5}
    rows = [("accuracy", method, 1 - error * factor) for method, factor in methods.items()]
    for measure in ("seconds", "largest_error", "exponent", "coverage", "valid_time", "training_accuracy"):
        rows += [(measure, method, luck / factor * 10) for method, factor in methods.items()]
    rows += [("val_loss", str(epoch), luck / epoch) for epoch in range(1, epochs + 1)]
    trace = trials.series_of(case, series_seed, 0).iloc[2000:2020].reset_index()
    traces = [trace.assign(measure=name) for name in ("one_step", "closed_loop")] if replicate == 0 else []
    return pd.concat([pd.DataFrame(rows, columns=["measure", "method", "value"]), *traces])


def test_verdicts_follow_the_measurements(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "trial", invented_trial)
    monkeypatch.setattr(report, "SURVIVAL_RUNS", 2)
    monkeypatch.setattr(report, "_exponent", lambda case: pd.Series({"exponent": 0.02, "standard_error": 0.001}))
    monkeypatch.setattr(report.visualization.Report, "figure", lambda self, *_, **__: self)
    verdicts = studies.lotka_volterra.reproduce(tmp_path, quick=True).set_index("claim")["verdict"]
    assert verdicts["Accuracy on predator_prey"] == "only with our output layer"
    assert verdicts["Accuracy on two_predators"] == "reproduced"
    assert verdicts["Error ÷ GRU's on predator_prey"] == "reproduced"
    assert verdicts["Error ÷ GRU's on noisy_two_predators"] == "not reproduced"
    assert verdicts["Lyapunov exponent of predator_prey"] == "not reproduced"
    assert pd.read_csv(tmp_path / "claims.csv")["verdict"].tolist() == verdicts.tolist()
    assert claims.judge(pd.read_csv(tmp_path / "measurements.csv"))["verdict"].tolist() == verdicts.tolist()


def test_a_real_trial_measures_against_the_noise_floor():
    rows = trials.trial(
        case="noisy_predator_prey", network=trials.GRU, replicate=0, epochs=1, series_seed=1, rng=1, progress=False
    )
    accuracy = rows[rows["measure"] == "accuracy"].set_index("method")["value"]
    assert accuracy["last value"] < accuracy["forecaster"] < accuracy["noise alone"] + 0.001
    assert rows.loc[rows["measure"] == "closed_loop", "predator"].gt(0).all()


def test_the_page_gives_the_claims_of_the_stored_measurements():
    page = (Path(__file__).parents[2] / "docs" / "lotka-volterra.md").read_text(encoding="utf-8")
    for row in claims.judge(pd.read_csv(claims.STORED)).to_numpy():
        assert f"| {' | '.join(row)} |".replace("|  |", "| |") in page
