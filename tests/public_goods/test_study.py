import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from tipwatch import abm, ml
from tipwatch.core.errors import InputError
from tipwatch.studies.public_goods import claims, limits, round_by_round, study
from tipwatch.visualization import public_goods as plots


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(study, "QUICK", (0.02, 10, 0.004))
        patch.setattr(round_by_round, "EPOCHS", {1: 1, 2: 1})
        patch.setattr(study, "NETWORKS", ["Goh, γ = 0.2"])
        patch.setattr(study, "SLOWER_RATES", [0.1])
        verdicts = study.reproduce(out, quick=True, rng=1, progress=False)
    return (
        out,
        verdicts,
        [pd.read_csv(out / f"{name}.csv") for name in ("detectors", "runs", "halves", "round-by-round")],
    )


@pytest.mark.slow
def test_a_tiny_study_writes_its_report_and_finds_the_clear_effects(reproduced):
    out, verdicts, (detectors, watched, halves, _) = reproduced
    assert list(verdicts) == ["claim", "measured", "verdict"]
    assert all(claim in (out / "report.html").read_text(encoding="utf-8") for claim in verdicts["claim"])
    assert ml.load(next(out.rglob("set-2-lstm.keras"))).threshold > 0
    assert detectors.query("of == 'drift' and measure == 'accuracy by run'")["value"].min() > 0.98
    taus = watched.query("topology == 'all play all' and measure == 'tau'").set_index("of")["value"]
    assert taus["sd"] > 0.5 > abs(taus["ac1"])
    assert (halves.query("of == 'variance'")["low"] > 0).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("value", "accuracy", "periphery"), [(0.99, claims.YES, claims.YES), (-0.5, claims.NO, claims.NO)]
)
def test_verdicts_follow_the_measurements(reproduced, value, accuracy, periphery):
    _, watched, halves, networks = reproduced[2]
    made_up = {"value": value, "low": value - 0.001, "high": value + 0.001}
    verdicts = claims.judge(networks.assign(**made_up), watched, halves.assign(**made_up))["verdict"].tolist()
    assert verdicts[:2] == [accuracy] * 2
    assert verdicts[-2:] == [periphery] * 2


def test_the_residuals_give_the_shares_back_and_their_size_alone_does_not_suffice():
    train, test = (ml.detect.data_set(1, windows=size, rng=size) for size in (1500, 600))
    errors = np.diff(limits.retrended(test["residuals"].values[:50]) - test["cooperation"].values[:50])
    assert (np.abs(errors) < 0.5 / 500).mean() > 0.995  # within half an agent, but for a few steps at the edges
    assert 0.85 < np.mean((limits.from_noise(train)(test) > 0.5) == test["label"].values) < 0.995


def test_the_panel_of_a_run_shows_its_indicators_away_from_the_jumps():
    games = abm.simulate_public_goods(abm.Goh(n=100), centrality="closeness", runs=2, rng=1)
    figure = plots.plot_run(games, run=1, series="core")
    rounds, shown = figure.axes[1].lines[0].get_data()
    shares, shown = games["core"].values[1], pd.Series(shown, rounds)
    assert shown[999] == pytest.approx(np.corrcoef(shares[500:999], shares[501:1000])[0, 1])
    assert np.isnan(shown[int(games["tipping"][1])])
    with pytest.raises(InputError, match="periphery"):
        plots.plot_run(games, series="edge")


def test_plots_say_when_nothing_tipped():
    games = abm.simulate_public_goods(runs=3, rounds=600, rng=1)
    assert plots.plot_games(games).axes[0].get_title().startswith("0 of 3 runs tipped")
    assert len(plots.plot_run(games).axes[0].lines) == 1


def test_every_plot_draws_in_the_users_axes():
    games = abm.simulate_public_goods(deviation=0.1, runs=2, rounds=800, rng=1)
    curves = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "round": 1, "value": 1, "low": 0, "high": 2})
    model = abm.PublicGoodsModel(nx.path_graph(6), rng=1)
    figure = Figure()
    axes = figure.subplots(4)
    assert plots.plot_games(games, ax=axes[0]) is figure
    assert plots.plot_run(games, ax=axes[1]) is figure
    assert plots.plot_mean_curves(curves, panels="a", lines="b", columns=2, ax=axes[2]) is figure
    assert plots.plot_halves({"path": model}, pos={node: (node, 2 * node) for node in range(6)}, ax=axes[3]) is figure
    assert (len(figure.axes), figure.legends) == (1 + len(plots.plot_run(games).axes) + 2 + 1, [])
    core = next(dots for dots in axes[3].collections if dots.get_label() == "core").get_offsets()
    assert core.tolist() == [[2, 4], [3, 6]]
